//! Builds document trees, with spans, from the YAML parser's events.

use foldhash::{HashMap, HashSet};
use granit_parser::{Event, ScalarStyle};

use super::scalar;
use super::value::{Data, Span, Value};
use super::yaml_limits::{MAX_ALIASED_NODES, MAX_DEPTH, Problem, count_nodes};
use crate::text::Text;

/// The parser's anchor id for a value that has no anchor.
const NO_ANCHOR: usize = 0;

#[derive(Default)]
pub struct Builder {
    /// From the outermost to the innermost.
    open: Vec<OpenCollection>,
    anchors: HashMap<usize, Value>,
    /// How many nodes have been copied for anchors and aliases.
    copied: usize,
    /// The first key that is no scalar, which is how `{{ x }}` parses.
    pub collection_as_key: Option<Span>,
    pub documents: Vec<Value>,
}

/// A map or list that is still being filled.
struct OpenCollection {
    collection: Value,
    anchor: usize,
    /// The key whose value comes next.
    key: Option<Key>,
}

enum Key {
    Named {
        name: Text,
        span: Span,
    },
    /// `<<`
    Merge,
}

impl Builder {
    pub fn handle(&mut self, event: Event, span: Span) -> Result<(), Problem> {
        match event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => {
                let is_plain = match tag {
                    Some(tag) => {
                        matches!(tag.core_suffix(), Some("int" | "float" | "bool" | "null"))
                    }
                    None => matches!(style, ScalarStyle::Plain { .. }),
                };
                let is_key = self.expects_key();
                let is_merge_key = is_key && is_plain && value == "<<";
                let value = if is_plain && !is_key {
                    scalar::resolve(&value)
                } else {
                    Data::Text(value.into())
                };
                self.add(Value { data: value, span }, anchor_id)?;
                if is_merge_key && let Some(map) = self.open.last_mut() {
                    map.key = Some(Key::Merge);
                }
                Ok(())
            }
            Event::Alias { anchor_id, .. } => self.add_alias(anchor_id, span),
            Event::SequenceStart { anchor_id, .. } => {
                self.start_collection(Data::List(Vec::new()), span, anchor_id)
            }
            Event::MappingStart { anchor_id, .. } => {
                self.start_collection(Data::Map(Vec::new()), span, anchor_id)
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end_collection(),
            _ => Ok(()),
        }
    }

    fn expects_key(&self) -> bool {
        self.open
            .last()
            .is_some_and(|open| open.collection.is_map() && open.key.is_none())
    }

    fn add_alias(&mut self, anchor: usize, span: Span) -> Result<(), Problem> {
        let original = self.anchors.get(&anchor).ok_or(Problem::RecursiveAlias)?;
        self.count_copies(count_nodes(original, self.open.len())?)?;
        let value = self.anchors[&anchor].data.clone();
        self.add(Value { data: value, span }, NO_ANCHOR)
    }

    fn count_copies(&mut self, nodes: usize) -> Result<(), Problem> {
        self.copied += nodes;
        if self.copied > MAX_ALIASED_NODES {
            return Err(Problem::TooManyAliasedNodes);
        }
        Ok(())
    }

    fn start_collection(&mut self, value: Data, span: Span, anchor: usize) -> Result<(), Problem> {
        if self.open.len() >= MAX_DEPTH {
            return Err(Problem::TooDeep);
        }
        self.open.push(OpenCollection {
            collection: Value { data: value, span },
            anchor,
            key: None,
        });
        Ok(())
    }

    fn end_collection(&mut self) -> Result<(), Problem> {
        let Some(mut open) = self.open.pop() else {
            return Ok(());
        };
        if let Data::Map(entries) = &mut open.collection.data {
            keep_last_of_equal_keys(entries);
        }
        self.add(open.collection, open.anchor)
    }

    /// Puts a finished value into its parent.
    fn add(&mut self, mut child: Value, anchor: usize) -> Result<(), Problem> {
        if anchor != NO_ANCHOR {
            self.count_copies(count_nodes(&child, 0)?)?;
            self.anchors.insert(anchor, child.clone());
        }
        let Some(parent) = self.open.last_mut() else {
            self.documents.push(child);
            return Ok(());
        };
        let is_collection = matches!(child.data, Data::Map(_) | Data::List(_));
        match (&mut parent.collection.data, parent.key.take()) {
            (Data::List(items), _) => items.push(child),
            // No key is waiting for a value, so the child is a key.
            (Data::Map(entries), None) => {
                if is_collection {
                    self.collection_as_key.get_or_insert(child.span);
                }
                if entries.is_empty() {
                    parent.collection.span = child.span;
                }
                parent.key = Some(Key::Named {
                    name: child.to_text(),
                    span: child.span,
                });
            }
            (Data::Map(entries), Some(Key::Merge)) => merge(entries, child)?,
            (Data::Map(entries), Some(Key::Named { name, span })) => {
                if is_collection || child.is_null() {
                    child.span = span;
                }
                entries.push((name, child));
            }
            _ => {}
        }
        Ok(())
    }
}

/// kubectl merges in the order written, so a merge also overrides the keys above it.
fn merge(entries: &mut Vec<(Text, Value)>, merged: Value) -> Result<(), Problem> {
    match merged.data {
        Data::Map(more) => entries.extend(more),
        Data::List(maps) if maps.iter().all(Value::is_map) => {
            entries.extend(maps.iter().rev().flat_map(Value::entries).cloned())
        }
        _ => return Err(Problem::InvalidMerge),
    }
    Ok(())
}

fn keep_last_of_equal_keys(entries: &mut Vec<(Text, Value)>) {
    // Most maps are small, and for those comparing every pair is cheaper than hashing.
    if entries.len() <= 16 && has_distinct_keys(entries) {
        return;
    }
    let mut seen = HashSet::default();
    entries.reverse();
    entries.retain(|(key, _)| seen.insert(key.clone()));
    entries.reverse();
}

fn has_distinct_keys(entries: &[(Text, Value)]) -> bool {
    entries
        .iter()
        .enumerate()
        .all(|(at, (key, _))| entries[..at].iter().all(|(earlier, _)| earlier != key))
}
