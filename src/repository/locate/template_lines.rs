//! Reads a Helm template as lines of YAML, with the named templates that it includes put in place, and the values that each line prints.

use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashMap;
use itertools::Itertools;
use regex::{Match, Regex};

use crate::repository::render::helm::values::Keys;
use crate::repository::source::Source;
use crate::text::Text;

/// Named templates can include each other without end.
const DEEPEST_INCLUDE: usize = 6;
const MOST_LINES: usize = 5000;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

static ACTION: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?s)\{\{-?\s*/\*.*?\*/\s*-?\}\}|\{\{.*?\}\}"));
static KEY: LazyLock<Regex> = LazyLock::new(|| regex(r#"^["']?([\w./-]+)["']?:(?:\s|\{|$)"#));
static INCLUDE: LazyLock<Regex> = LazyLock::new(|| regex(r#"(?:include|template)\s+"([^"]+)""#));
static INDENT: LazyLock<Regex> = LazyLock::new(|| regex(r"indent\s+(\d+)"));
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| regex(r"^(\$\w+)\s*:?="));
/// A string, which refers to nothing, or a chain of fields that starts at a variable or at the dot.
static CHAIN: LazyLock<Regex> = LazyLock::new(|| regex(r#""[^"]*"|(?:\$\w*|\.\w*)(?:\)*\.\w+)*"#));

pub struct Line<'a> {
    pub source: &'a Source,
    /// From its key, or its dash, to its end.
    pub bytes: Range<usize>,
    pub indentation: usize,
    pub kind: Kind<'a>,
    /// The values that it prints, as far as they can be told.
    pub values: Vec<Keys>,
    /// The `with` and `range` actions around it.
    pub scope: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind<'a> {
    Key(&'a str),
    /// The dash. What follows it is a line of its own.
    Item,
    /// An action that prints whole lines, or any other text.
    Other,
    Separator,
}

impl<'a> Line<'a> {
    pub fn text(&self) -> &'a str {
        &self.source.text[self.bytes.clone()]
    }

    /// What follows its key.
    pub fn value(&self) -> &'a str {
        let (_, value) = self.text().split_once(':').unwrap_or_default();
        value
            .split(" #")
            .next()
            .unwrap_or_default()
            .trim()
            .trim_matches(['"', '\''])
    }
}

/// `all` are the chart's templates, which hold the named ones.
pub fn of<'a>(template: &'a Source, all: &'a [Source]) -> Vec<Line<'a>> {
    let mut reader = Reader {
        all,
        lines: Vec::new(),
        blocks: Vec::new(),
        variables: HashMap::default(),
    };
    reader.read(template, 0..template.text.len(), 0, 0);
    reader.lines
}

/// An `if`, a `with` or a `range` that is open.
#[derive(Clone, Default)]
struct Block {
    /// The value that the dot stands for.
    dot: Option<Keys>,
    scope: String,
}

struct Reader<'a> {
    all: &'a [Source],
    lines: Vec<Line<'a>>,
    blocks: Vec<Block>,
    variables: HashMap<&'a str, Keys>,
}

fn inside<'a>(action: &Match<'a>) -> &'a str {
    action
        .as_str()
        .trim_matches(['{', '}', '-', ' ', '\t', '\r', '\n'])
}

fn keyword(action: &str) -> &str {
    action.split([' ', '(', '\n']).next().unwrap_or_default()
}

fn opens_a_block(action: &str) -> bool {
    ["if", "with", "range", "define", "block"].contains(&keyword(action))
}

impl<'a> Reader<'a> {
    fn read(&mut self, source: &'a Source, bytes: Range<usize>, margin: usize, depth: usize) {
        let text = &source.text[..bytes.end];
        let end_of_line = |from: usize| text[from..].find('\n').map_or(text.len(), |it| from + it);
        let mut start = bytes.start;
        let mut next = ACTION.find_at(text, start);
        while start < text.len() && self.lines.len() < MOST_LINES {
            let mut end = end_of_line(start);
            let mut printing = Vec::new();
            let mut values = Vec::new();
            while let Some(action) = next.filter(|action| action.start() < end) {
                end = end_of_line(action.end());
                next = ACTION.find_at(text, action.end());
                if !self.steers(inside(&action)) {
                    values.extend(self.values_in(inside(&action)));
                    printing.push(inside(&action));
                }
            }
            let printed = printing.join(" ");
            let indented = INDENT
                .captures(&printed)
                .and_then(|it| it[1].parse::<usize>().ok());
            let line = &text[start..end];
            let is_only_actions = ACTION.replace_all(line, "").trim().is_empty();
            let own = line.len() - line.trim_start().len();
            let included = INCLUDE.captures(&printed).and_then(|it| self.named(&it[1]));
            let included = included
                .filter(|_| depth < DEEPEST_INCLUDE && (is_only_actions || indented.is_some()));
            let argument = values.iter().exactly_one().ok().cloned();
            if !is_only_actions {
                self.push(source, start + own..end, margin + own, values);
            } else if !printing.is_empty() && included.is_none() {
                self.push(
                    source,
                    start + own..end,
                    margin + indented.unwrap_or(own),
                    values,
                );
            }
            if let Some((source, body)) = included {
                self.blocks.push(Block {
                    dot: argument,
                    ..self.block()
                });
                self.read(source, body, margin + indented.unwrap_or(0), depth + 1);
                self.blocks.pop();
            }
            start = end + 1;
        }
    }

    fn push(
        &mut self,
        source: &'a Source,
        bytes: Range<usize>,
        indentation: usize,
        values: Vec<Keys>,
    ) {
        let text = &source.text[bytes.clone()];
        let kind = match KEY.captures(text).and_then(|it| it.get(1)) {
            _ if text.starts_with('#') => return,
            _ if text.starts_with("---") => Kind::Separator,
            _ if text.split_whitespace().next() == Some("-") => Kind::Item,
            Some(key) => Kind::Key(key.as_str()),
            None => Kind::Other,
        };
        self.lines.push(Line {
            source,
            bytes: bytes.clone(),
            indentation,
            kind,
            values: if kind == Kind::Item {
                Vec::new()
            } else {
                values.clone()
            },
            scope: self.block().scope,
        });
        if kind == Kind::Item {
            let width = text.len() - text[1..].trim_start().len();
            self.push(
                source,
                bytes.start + width..bytes.end,
                indentation + width,
                values,
            );
        }
    }

    fn block(&self) -> Block {
        self.blocks.last().cloned().unwrap_or_default()
    }

    /// Takes in an action that prints nothing. False for any other.
    fn steers(&mut self, action: &'a str) -> bool {
        let only_value = |reader: &Self, text| match &reader.values_in(text)[..] {
            [only] => Some(only.clone()),
            _ => None,
        };
        match keyword(action) {
            "end" => drop(self.blocks.pop()),
            "else" => {
                self.blocks.pop();
                let rest = action["else".len()..].trim_start();
                self.steers(if opens_a_block(rest) { rest } else { "if" });
            }
            word @ ("with" | "range") => self.blocks.push(Block {
                dot: if word == "with" {
                    only_value(self, action)
                } else {
                    None
                },
                scope: format!("{} {action}", self.block().scope),
            }),
            _ if opens_a_block(action) => self.blocks.push(self.block()),
            _ => match ASSIGNMENT.captures(action).and_then(|it| it.get(1)) {
                Some(name) => drop(match only_value(self, &action[name.end()..]) {
                    Some(keys) => self.variables.insert(name.as_str(), keys),
                    None => self.variables.remove(name.as_str()),
                }),
                None => return action.starts_with("/*"),
            },
        }
        true
    }

    fn values_in(&self, action: &str) -> Vec<Keys> {
        let value = |chain: Match| {
            let chain = chain.as_str().replace(')', "");
            let mut fields = chain.split('.');
            let start = match fields.next()? {
                "" => self.block().dot,
                string if string.starts_with('"') => return None,
                variable => self.variables.get(variable).cloned(),
            };
            let fields: Keys = fields.filter(|it| !it.is_empty()).map(Text::from).collect();
            match fields.iter().position(|field| field == "Values") {
                Some(position) => Some(fields[position + 1..].into()),
                None => Some([start?, fields].concat()),
            }
        };
        let values = CHAIN.find_iter(action).filter_map(value);
        values.filter(|keys| !keys.is_empty()).collect()
    }

    /// The file and the body of a named template.
    fn named(&self, name: &str) -> Option<(&'a Source, Range<usize>)> {
        let definition = format!("define \"{name}\"");
        let mut sources = self.all.iter();
        let (source, at) = sources.find_map(|it| Some((it, it.text.find(&definition)?)))?;
        let start = at + source.text[at..].find("}}")? + 2;
        let mut open = 0;
        for action in ACTION.find_iter(&source.text[start..]) {
            match keyword(inside(&action)) {
                "end" if open == 0 => return Some((source, start..start + action.start())),
                "end" => open -= 1,
                _ => open += usize::from(opens_a_block(inside(&action))),
            }
        }
        None
    }
}
