//! Follows a field of a rendered object through the lines of its template.

use std::ops::Range;

use serde_json::Value as Json;

use super::template_lines::{Kind, Line};
use crate::document::placeholders;
use crate::repository::render::helm::values::value_at;
use crate::text::Text;

/// A key or a list item, with the lines that lie under it.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub line: &'a Line<'a>,
    below: &'a [Line<'a>],
}

fn entries<'a>(mut lines: &'a [Line<'a>]) -> Vec<Entry<'a>> {
    let mut entries = Vec::new();
    while let Some((line, rest)) = lines.split_first() {
        let is_below = |other: &&Line| match (line.kind, other.kind) {
            (Kind::Other, _) => false,
            // A list may start in its key's own column.
            (Kind::Key(_), Kind::Item) => other.indentation >= line.indentation,
            _ => other.indentation > line.indentation,
        };
        let below;
        (below, lines) = rest.split_at(rest.iter().take_while(is_below).count());
        entries.push(Entry { line, below });
    }
    entries
}

impl<'a> Entry<'a> {
    fn children(self, key: &str) -> Vec<Entry<'a>> {
        with_key(self.below, key)
    }

    /// Its own line, and the actions straight under it, such as a `toYaml`.
    pub fn printing(self) -> Vec<&'a Line<'a>> {
        let below = entries(self.below).into_iter().map(|entry| entry.line);
        let others = below.filter(|line| line.kind == Kind::Other);
        [self.line].into_iter().chain(others).collect()
    }

    /// Whether the template says all of it, whatever the values.
    pub fn is_literal(self) -> bool {
        self.printing()
            .iter()
            .all(|line| !line.text().contains("{{"))
    }

    /// The bytes to mark. `rest` are the keys that were not found as lines, and may stand between braces on this one.
    pub fn bytes(self, rest: &[Text]) -> (&'a Line<'a>, Range<usize>) {
        let (line, mut found) = match self.line.kind {
            Kind::Key(key) => (self.line, 0..key.len()),
            _ => match self.children("name").first() {
                Some(name) => (name.line, 0.."name".len()),
                None => (self.line, 0..1),
            },
        };
        let text = line.text();
        if text.starts_with(['"', '\'']) {
            found = 1..found.end + 1;
        }
        for key in rest {
            let starts = text[found.end..]
                .match_indices(&format!("{key}:"))
                .map(|(at, _)| found.end + at)
                .collect::<Vec<_>>();
            if let Some(start) = starts
                .into_iter()
                .find(|at| text[..*at].trim_end().ends_with(['{', ',']))
            {
                found = start..start + key.len();
            }
        }
        (
            line,
            line.bytes.start + found.start..line.bytes.start + found.end,
        )
    }
}

fn with_key<'a>(lines: &'a [Line<'a>], key: &str) -> Vec<Entry<'a>> {
    let mut all = entries(lines);
    all.retain(|entry| entry.line.kind == Kind::Key(key));
    all
}

/// The entry for each of `keys`, as far as the template has them.
pub fn follow<'a>(lines: &'a [Line<'a>], object: &Json, keys: &[Text]) -> Vec<Entry<'a>> {
    let documents = lines.split(|line| line.kind == Kind::Separator);
    let fit = |lines: &&'a [Line<'a>]| {
        let names = with_key(lines, "metadata")
            .into_iter()
            .flat_map(|it| it.children("name"));
        let kind = agreement(with_key(lines, "kind"), &object["kind"]);
        (
            kind,
            agreement(names.collect(), &object["metadata"]["name"]),
            lines.len(),
        )
    };
    documents
        .max_by_key(fit)
        .map_or(Vec::new(), |lines| follow_from(lines, object, keys))
}

fn follow_from<'a>(lines: &'a [Line<'a>], rendered: &Json, keys: &[Text]) -> Vec<Entry<'a>> {
    let Some((key, rest)) = keys.split_first() else {
        return Vec::new();
    };
    let child = value_at(rendered, &keys[..1]).unwrap_or(&Json::Null);
    let candidates = match key.parse::<usize>() {
        Ok(position) => Vec::from_iter(item(lines, child, position)),
        Err(_) => with_key(lines, key),
    };
    // The branches of an `if` may each have the key.
    let way = |entry: Entry<'a>| [vec![entry], follow_from(entry.below, child, rest)].concat();
    let fit = |way: &Vec<Entry>| {
        let field = value_at(rendered, &keys[..way.len()]).unwrap_or(&Json::Null);
        (
            agreement(Vec::from_iter(way.last().copied()), field).is_some(),
            way.len(),
        )
    };
    candidates
        .into_iter()
        .rev()
        .map(way)
        .max_by_key(fit)
        .unwrap_or_default()
}

/// Conditions leave items out, so a container or a metric is known by its name before its position.
fn item<'a>(lines: &'a [Line<'a>], rendered: &Json, position: usize) -> Option<Entry<'a>> {
    let items = entries(lines)
        .into_iter()
        .filter(|it| it.line.kind == Kind::Item);
    let fit = |item: Entry<'a>| {
        let mut fit = agreement(item.children("name"), &rendered["name"])?;
        fit += agreement(item.children("type"), &rendered["type"])?;
        for source in ["resource", "containerResource"] {
            let sources = item.children(source).into_iter();
            let in_braces = sources.clone().any(|it| {
                rendered[source]["name"]
                    .as_str()
                    .is_some_and(|name| it.line.value().contains(name))
            });
            let names = sources.flat_map(|it| it.children("name")).collect();
            fit += agreement(names, &rendered[source]["name"])? + usize::from(in_braces);
        }
        // An item in braces is all on one line.
        let line = item.below.first().map_or("", Line::text);
        let names = [&rendered["name"], &rendered["resource"]["name"]];
        let names = names.into_iter().filter_map(Json::as_str);
        Some(
            fit + names
                .filter(|it| line.starts_with('{') && line.contains(&format!("name: {it}")))
                .count(),
        )
    };
    let fitting = items.enumerate().filter_map(|(at, item)| {
        Some(((fit(item)?, std::cmp::Reverse(at.abs_diff(position))), item))
    });
    fitting.max_by_key(|(fit, _)| *fit).map(|(_, item)| item)
}

/// How many characters of a rendered scalar the best of these entries spells out. `None` if they all contradict it.
fn agreement(entries: Vec<Entry>, rendered: &Json) -> Option<usize> {
    let text = match rendered {
        _ if entries.is_empty() => return Some(0),
        Json::String(text) => text.clone(),
        Json::Number(_) | Json::Bool(_) => rendered.to_string(),
        _ => return Some(0),
    };
    let written = entries.iter().map(|entry| entry.line.value());
    let fitting = written.filter(|it| {
        *it == text || it.is_empty() || (it.contains("{{") && placeholders::may_become(it, &text))
    });
    fitting
        .map(|it| placeholders::literal_parts(it).map(str::len).sum())
        .max()
}
