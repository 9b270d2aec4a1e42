//! Builds document trees, with spans, from the YAML parser's events.

use foldhash::{HashMap, HashSet};
use granit_parser::{Event, Parser, ScalarStyle};

use super::scalar;
use super::value::{Data, Span, Value};
use crate::text::Text;

/// The deepest nesting. A CRD's schema, the deepest real manifest, stays below 50.
pub const MAX_DEPTH: usize = 128;
/// The most YAML nodes that aliases may add to one document.
pub const MAX_ALIASED_NODES: usize = 200_000;
/// A long text counts as one node for each this many bytes.
const BYTES_PER_NODE: usize = 64;

/// The parser's anchor id for a value that has no anchor.
const NO_ANCHOR: usize = 0;

#[derive(Debug)]
pub struct SyntaxError {
    /// A byte offset into the text.
    pub offset: usize,
    pub message: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("holds a NUL byte: save it as UTF-8, or as UTF-16 with a byte-order mark")]
    NulByte,
    #[error("this is an unrendered template ({{{{ }}}}): render it first, or exclude the file")]
    UnrenderedTemplate,
    #[error("a tab is used for indentation: YAML allows only spaces")]
    TabIndentation,
    /// Holds the parser's own words.
    #[error("invalid YAML: {0}")]
    Invalid(String),
    #[error("invalid YAML: a key must be a scalar")]
    CollectionAsKey,
    #[error("an alias refers to the node that holds it")]
    RecursiveAlias,
    #[error("aliases expand to more than {MAX_ALIASED_NODES} nodes")]
    TooManyAliasedNodes,
    #[error(
        "with the documents before this one, aliases expand to more than {MAX_ALIASED_NODES} nodes"
    )]
    TooManyAliasedNodesInAll,
    #[error("nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("a merge key (<<) needs a map or a list of maps")]
    InvalidMerge,
}

/// Parses the documents in `text`. Spans are byte ranges in it.
pub fn parse(text: &str) -> Result<Vec<Value>, SyntaxError> {
    if let Some(offset) = text.find('\0') {
        return Err(SyntaxError {
            offset,
            message: Problem::NulByte,
        });
    }
    let mut builder = Builder::default();
    let options = granit_parser::options! { emit_comments: false };
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event.map_err(|error| {
            let offset = error.marker().byte_offset().unwrap_or(0);
            explain(text, offset, Problem::Invalid(error.info().to_string()))
        })?;
        let range = span.byte_range().unwrap_or_default();
        let span = Span {
            start: range.start as u32,
            end: range.end as u32,
        };
        builder.handle(event, span).map_err(|message| SyntaxError {
            offset: range.start,
            message,
        })?;
    }

    // A values file or a workflow may hold templates. It has no `kind`, and so is skipped anyway.
    let has_kind = |document: &Value| !document.get("kind").is_null();
    if let Some(key) = builder.collection_as_key
        && builder.documents.iter().any(has_kind)
    {
        return Err(explain(text, key.start as usize, Problem::CollectionAsKey));
    }
    Ok(builder.documents)
}

/// Bounds what aliases add to all the documents that are in memory together.
#[derive(Default)]
pub struct AliasAllowance {
    spent: usize,
}

impl AliasAllowance {
    /// `roots` were parsed from so many bytes. Without aliases, a document has fewer nodes than bytes.
    pub fn spend(&mut self, roots: &[Value], bytes: usize) -> Result<(), Problem> {
        let nodes = roots
            .iter()
            .map(|root| count_nodes(root, 0))
            .sum::<Result<usize, _>>()?;
        self.spent += nodes.saturating_sub(bytes);
        if nodes > bytes && self.spent > MAX_ALIASED_NODES {
            return Err(Problem::TooManyAliasedNodesInAll);
        }
        Ok(())
    }
}

pub fn has_alias(text: &str) -> bool {
    let mut events = Parser::new_from_str(text).map_while(Result::ok);
    events.any(|(event, _)| matches!(event, Event::Alias { .. }))
}

/// Names the likely cause of a syntax error, where `problem` is only its effect.
fn explain(text: &str, offset: usize, problem: Problem) -> SyntaxError {
    let offset = text.floor_char_boundary(offset.min(text.trim_end().len()));
    let line_start = text[..offset].rfind('\n').map_or(0, |newline| newline + 1);
    let line = text[line_start..].lines().next().unwrap_or_default();
    let indentation = &line[..line.len() - line.trim_start().len()];
    let is_json = text.trim_start().starts_with('{');

    let error = |offset, message| SyntaxError { offset, message };
    if line.contains("{{") {
        error(offset, Problem::UnrenderedTemplate)
    } else if indentation.contains('\t') && !is_json {
        error(offset, Problem::TabIndentation)
    } else if let Some(directive) = first_template_directive(text)
        && directive <= offset
    {
        error(directive, Problem::UnrenderedTemplate)
    } else {
        error(offset, problem)
    }
}

/// The offset of the first `{{` that starts a line.
fn first_template_directive(text: &str) -> Option<usize> {
    text.match_indices("{{")
        .map(|(at, _)| at)
        .find(|at| *at == 0 || text[..*at].trim_end_matches(' ').ends_with('\n'))
}

#[derive(Default)]
struct Builder {
    /// From the outermost to the innermost.
    open: Vec<OpenCollection>,
    anchors: HashMap<usize, Value>,
    /// How many nodes have been copied for anchors and aliases.
    copied: usize,
    /// The first key that is no scalar, which is how `{{ x }}` parses.
    collection_as_key: Option<Span>,
    documents: Vec<Value>,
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
    fn handle(&mut self, event: Event, span: Span) -> Result<(), Problem> {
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

/// The number of YAML nodes in a tree that is to stand at `depth`.
pub fn count_nodes(tree: &Value, depth: usize) -> Result<usize, Problem> {
    if depth > MAX_DEPTH {
        return Err(Problem::TooDeep);
    }
    let mut count = 1 + tree.as_str().map_or(0, |text| text.len() / BYTES_PER_NODE);
    for item in tree.items() {
        count += count_nodes(item, depth + 1)?;
    }
    for (key, child) in tree.entries() {
        count += key.len() / BYTES_PER_NODE + count_nodes(child, depth + 1)?;
    }
    Ok(count)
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
