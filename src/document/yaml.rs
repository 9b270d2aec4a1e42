//! Builds document trees, with spans, from the YAML parser's events.

use foldhash::{HashMap, HashSet};
use granit_parser::{Event, Parser, ScalarStyle};

use super::scalar;
use super::value::{Data, Span, Value};
use crate::text::Text;

/// The deepest nesting. A CRD's schema, the deepest real manifest, stays below 50.
pub const MAX_DEPTH: usize = 128;
/// The most nodes that aliases may add to one document.
pub const MAX_ALIASED_NODES: usize = 200_000;

const UNRENDERED: &str =
    "this is an unrendered template ({{ }}): render it first, or exclude the file";

#[derive(Debug)]
pub struct SyntaxError {
    /// A byte offset into the text.
    pub offset: usize,
    pub message: String,
}

/// A map or list that is still being filled.
struct Open {
    node: Value,
    anchor: usize,
    key: Option<Key>,
}

struct Key {
    text: Text,
    span: Span,
    merges: bool,
}

#[derive(Default)]
struct Builder {
    open: Vec<Open>,
    anchors: HashMap<usize, Value>,
    copied: usize,
    /// The first key that is no scalar, which is how `{{ x }}` parses.
    template: Option<Span>,
    documents: Vec<Value>,
}

/// Parses the documents in `text`. Spans are byte ranges in it.
pub fn parse(text: &str) -> Result<Vec<Value>, SyntaxError> {
    if let Some(offset) = text.find('\0') {
        return Err(SyntaxError {
            offset,
            message: "holds a NUL byte: save it as UTF-8, or as UTF-16 with a byte-order mark"
                .into(),
        });
    }
    let mut builder = Builder::default();
    for event in
        Parser::new_from_str_with_options(text, granit_parser::options! { emit_comments: false })
    {
        let (event, span) = event.map_err(|error| {
            explain(
                text,
                error.marker().byte_offset().unwrap_or(0),
                &error.info(),
            )
        })?;
        let range = span.byte_range().unwrap_or_default();
        let taken = builder.take(
            event,
            Span {
                start: range.start as u32,
                end: range.end as u32,
            },
        );
        taken.map_err(|message| SyntaxError {
            offset: range.start,
            message,
        })?;
    }
    // A values file or a workflow may hold templates; it is skipped anyway.
    match builder.template.filter(|_| {
        builder
            .documents
            .iter()
            .any(|document| !document.get("kind").is_null())
    }) {
        Some(span) => Err(explain(text, span.start as usize, "a key must be a scalar")),
        None => Ok(builder.documents),
    }
}

/// Names the likely cause of a syntax error, where the parser names only its effect.
fn explain(text: &str, offset: usize, problem: &str) -> SyntaxError {
    let offset = text.floor_char_boundary(offset.min(text.trim_end().len()));
    let line = text[text[..offset].rfind('\n').map_or(0, |newline| newline + 1)..]
        .lines()
        .next()
        .unwrap_or_default();
    let directive = text
        .match_indices("{{")
        .map(|(at, _)| at)
        .find(|at| text[..*at].trim_end_matches(' ').ends_with('\n') || *at == 0);
    let (offset, message) = match directive {
        _ if line.contains("{{") => (offset, UNRENDERED.into()),
        _ if line[..line.len() - line.trim_start().len()].contains('\t')
            && !text.trim_start().starts_with('{') =>
        {
            (
                offset,
                "a tab is used for indentation: YAML allows only spaces".into(),
            )
        }
        Some(at) if at <= offset => (at, UNRENDERED.into()),
        _ => (offset, format!("invalid YAML: {problem}")),
    };
    SyntaxError { offset, message }
}

impl Builder {
    fn take(&mut self, event: Event, span: Span) -> Result<(), String> {
        match event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => {
                let plain = tag.map_or(matches!(style, ScalarStyle::Plain { .. }), |tag| {
                    tag.core_suffix()
                        .is_some_and(|suffix| ["int", "float", "bool", "null"].contains(&suffix))
                });
                let is_key = self
                    .open
                    .last()
                    .is_some_and(|open| open.node.is_map() && open.key.is_none());
                let merges = is_key && plain && value == "<<";
                let value = if plain && !is_key {
                    scalar::resolve(&value)
                } else {
                    Data::Text(value.into())
                };
                self.close(Value { value, span }, anchor_id, merges)
            }
            Event::Alias { anchor_id, .. } => {
                let node = self
                    .anchors
                    .get(&anchor_id)
                    .ok_or("an alias refers to the node that holds it")?;
                self.copied += weigh(node, self.open.len())?;
                self.within_budget()?;
                let node = Value {
                    span,
                    ..self.anchors[&anchor_id].clone()
                };
                self.close(node, 0, false)
            }
            Event::SequenceStart { anchor_id, .. } => {
                self.start(Data::List(Vec::new()), span, anchor_id)
            }
            Event::MappingStart { anchor_id, .. } => {
                self.start(Data::Map(Vec::new()), span, anchor_id)
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(Open {
                    mut node, anchor, ..
                }) = self.open.pop()
                else {
                    return Ok(());
                };
                if let Data::Map(entries) = &mut node.value {
                    keep_last_of_equal_keys(entries);
                }
                self.close(node, anchor, false)
            }
            _ => Ok(()),
        }
    }

    fn within_budget(&self) -> Result<(), String> {
        if self.copied > MAX_ALIASED_NODES {
            Err(format!(
                "aliases expand to more than {MAX_ALIASED_NODES} nodes"
            ))
        } else {
            Ok(())
        }
    }

    fn start(&mut self, value: Data, span: Span, anchor: usize) -> Result<(), String> {
        if self.open.len() >= MAX_DEPTH {
            return Err(too_deep());
        }
        self.open.push(Open {
            node: Value { value, span },
            anchor,
            key: None,
        });
        Ok(())
    }

    /// Puts a finished node into its parent.
    fn close(&mut self, mut node: Value, anchor: usize, merges: bool) -> Result<(), String> {
        if anchor != 0 {
            self.copied += weigh(&node, 0)?;
            self.within_budget()?;
            self.anchors.insert(anchor, node.clone());
        }
        let Some(parent) = self.open.last_mut() else {
            self.documents.push(node);
            return Ok(());
        };
        let is_collection = matches!(node.value, Data::Map(_) | Data::List(_));
        match (&mut parent.node.value, parent.key.take()) {
            (Data::List(items), _) => items.push(node),
            (Data::Map(entries), None) => {
                if is_collection {
                    self.template.get_or_insert(node.span);
                }
                if entries.is_empty() {
                    parent.node.span = node.span;
                }
                parent.key = Some(Key {
                    text: node.to_text(),
                    span: node.span,
                    merges,
                });
            }
            // kubectl merges in the order written, so a merge also overrides the keys above it.
            (Data::Map(entries), Some(Key { merges: true, .. })) => match node.value {
                Data::Map(merged) => entries.extend(merged),
                Data::List(maps) if maps.iter().all(Value::is_map) => {
                    entries.extend(maps.iter().rev().flat_map(Value::entries).cloned())
                }
                _ => return Err("a merge key (<<) needs a map or a list of maps".into()),
            },
            (Data::Map(entries), Some(key)) => {
                if is_collection || node.is_null() {
                    node.span = key.span;
                }
                entries.push((key.text, node));
            }
            _ => {}
        }
        Ok(())
    }
}

fn too_deep() -> String {
    format!("nested more than {MAX_DEPTH} levels deep")
}

/// The number of nodes in a tree that is to stand at `depth`.
fn weigh(node: &Value, depth: usize) -> Result<usize, String> {
    if depth > MAX_DEPTH {
        return Err(too_deep());
    }
    let mut children = node
        .items()
        .iter()
        .chain(node.entries().iter().map(|(_, child)| child));
    children.try_fold(1, |sum, child| Ok(sum + weigh(child, depth + 1)?))
}

fn keep_last_of_equal_keys(entries: &mut Vec<(Text, Value)>) {
    let few_and_distinct = entries.len() <= 16
        && entries
            .iter()
            .enumerate()
            .all(|(at, (key, _))| entries[..at].iter().all(|(other, _)| other != key));
    if !few_and_distinct {
        let mut seen = HashSet::default();
        entries.reverse();
        entries.retain(|(key, _)| seen.insert(key.clone()));
        entries.reverse();
    }
}
