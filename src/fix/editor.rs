//! Edits one YAML or JSON document as text. `yaml-edit` finds, adds and removes the entries, and `layout` writes the new values.
//!
//! The result is parsed again and compared with the intended one, so a slip of the editor becomes a refusal.

use std::ops::Range;

use jsonptr::Pointer;
use serde_json::{Value as Json, json};
use yaml_edit::{Mapping, MappingEntry, YamlFile, YamlNode};

use super::comments;
use super::layout::{Layout, indentation};
use super::refusal::Refusal;
use crate::document::{placeholders, yaml};
use crate::model::edit::Edit;

/// Stands where a value is about to be written.
const MARKER: &str = "scaleguardNewValue";
/// Each edit parses its document several times.
const LARGEST_KIB: usize = 256;

/// `None` unless the text is one document.
pub fn tree(text: &str) -> Option<Json> {
    match &placeholders::parse(text).ok()?[..] {
        [root] => Some(root.to_json()),
        _ => None,
    }
}

pub fn edit(text: &str, edits: &[Edit]) -> Result<String, Refusal> {
    if text.len() > LARGEST_KIB << 10 {
        return Err(Refusal::TooLarge(LARGEST_KIB));
    }
    let intended = tree(text)
        .and_then(|tree| Edit::applied(edits, &tree))
        .ok_or(Refusal::NotWritten)?;
    if edits
        .iter()
        .any(|edit| overwrites_a_placeholder(text, edit))
    {
        return Err(Refusal::Template);
    }
    let layout = Layout::of(text);
    let edited = edits
        .iter()
        .try_fold(text.to_owned(), |text, edit| apply(&text, edit, &layout));
    match edited.map(|edited| comments::restore(text, &edited, layout.line_end)) {
        Some(edited)
            if tree(&edited) == Some(intended) && comments::lost(text, &edited).is_empty() =>
        {
            Ok(edited)
        }
        _ if yaml::has_alias(text) => Err(Refusal::Alias),
        _ => Err(Refusal::Layout),
    }
}

/// Edits the document that the block scalar at `at` holds, as a kustomization's inline patch does.
pub fn edit_inline(text: &str, at: &Pointer, edits: &[Edit]) -> Result<String, Refusal> {
    let file: YamlFile = text.parse().map_err(|_| Refusal::Layout)?;
    let scalar = range_of(&node_at(&file, at).ok_or(Refusal::Layout)?);
    if !text[scalar.clone()].starts_with('|') {
        return Err(Refusal::Layout);
    }
    let start = scalar.start + text[scalar.clone()].find('\n').ok_or(Refusal::Layout)? + 1;
    let end = start + text[start..scalar.end].trim_end().len();
    let lines = || text[start..end].split_inclusive('\n');
    let margin = lines()
        .find(|line| !line.trim().is_empty())
        .map_or(0, indentation);
    // A line of only white space keeps its own.
    let inner: String = lines()
        .map(|line| {
            if line.trim().is_empty() {
                line
            } else {
                &line[margin.min(indentation(line))..]
            }
        })
        .collect();
    let line_end = Layout::of(text).line_end;
    let edited = edit(&(inner + line_end), edits)?;
    let indent = |line: &str| {
        if line.trim().is_empty() {
            line.into()
        } else {
            " ".repeat(margin) + line
        }
    };
    let indented: String = edited
        .trim_end()
        .split_inclusive('\n')
        .map(indent)
        .collect();
    Ok(spliced(text, start..end, &indented))
}

/// The tree has the default of `${MAX:=9}`, so only the text shows that a value is a placeholder.
fn overwrites_a_placeholder(text: &str, edit: &Edit) -> bool {
    let old = text
        .parse()
        .ok()
        .and_then(|file| node_at(&file, edit.path()));
    old.is_some_and(|old| placeholders::is_in(&text[range_of(&old)]))
}

fn apply(text: &str, edit: &Edit, layout: &Layout) -> Option<String> {
    match edit {
        Edit::Add { path, value } | Edit::Replace { path, value } => set(text, path, value, layout),
        Edit::Remove { path } => remove(text, path, layout),
        Edit::Move { from, path } if from.parent() == path.parent() => {
            let file: YamlFile = text.parse().ok()?;
            let (map, key) = entry_at(&file, from)?;
            let range = range_of(&entry(&map, &key)?.key_node()?);
            let new_key = text[range.clone()].replace(&key, &path.last()?.decoded());
            Some(spliced(text, range, &new_key))
        }
        Edit::Move { from, path } => remove(&copy(text, from, path, layout)?, from, layout),
    }
}

/// Of two entries with one key, the last counts.
fn entry(map: &Mapping, key: &str) -> Option<MappingEntry> {
    let is_key = |node: YamlNode| {
        node.as_scalar()
            .is_some_and(|scalar| scalar.as_string() == key)
    };
    map.entries()
        .filter(|entry| entry.key_node().is_some_and(is_key))
        .last()
}

/// `None` where the way leads through an alias or a merge key.
fn node_at(file: &YamlFile, pointer: &Pointer) -> Option<YamlNode> {
    let document = file.document()?;
    let root = document.as_mapping().map(YamlNode::Mapping);
    let mut node = root.or_else(|| document.as_sequence().map(YamlNode::Sequence))?;
    for token in pointer.tokens() {
        node = match &node {
            YamlNode::Mapping(map) => entry(map, &token.decoded())?.value_node()?,
            YamlNode::Sequence(list) => list.get(token.decoded().parse().ok()?)?,
            _ => return None,
        };
    }
    Some(node)
}

/// The map that holds the field, or would hold it, and the field's key.
fn entry_at(file: &YamlFile, pointer: &Pointer) -> Option<(Mapping, String)> {
    let (parent, key) = pointer.split_back()?;
    Some((
        node_at(file, parent)?.as_mapping()?.clone(),
        key.decoded().into_owned(),
    ))
}

fn range_of(node: &YamlNode) -> Range<usize> {
    let range = node.byte_range();
    range.start as usize..range.end as usize
}

fn spliced(text: &str, range: Range<usize>, new: &str) -> String {
    [&text[..range.start], new, &text[range.end..]].concat()
}

fn start_of_line(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |newline| newline + 1)
}

fn end_of_line(text: &str, at: usize) -> usize {
    text[at..]
        .find(['\r', '\n'])
        .map_or(text.len(), |length| at + length)
}

/// A document with [`MARKER`] as the value of one field.
struct Marked {
    text: String,
    marker: Range<usize>,
    is_in_flow: bool,
    /// That of the field's key, counted from 0.
    column: usize,
}

impl Marked {
    fn at(text: &str, path: &Pointer) -> Option<Marked> {
        let file: YamlFile = text.parse().ok()?;
        let (map, key) = entry_at(&file, path)?;
        let is_inherited = !map.contains_key(key.as_str())
            && tree(text).is_some_and(|tree| path.resolve(&tree).is_ok());
        if is_inherited || map.get(key.as_str()).is_some_and(|old| old.is_alias()) {
            return None;
        }
        let is_in_flow = map.is_flow_style();
        map.set(key.as_str(), MARKER);

        let text = file.to_string();
        let (map, _) = entry_at(&text.parse().ok()?, path)?;
        let entry = entry(&map, &key)?;
        let key_start = range_of(&entry.key_node()?).start;
        Some(Marked {
            marker: range_of(&entry.value_node()?),
            is_in_flow,
            column: key_start - start_of_line(&text, key_start),
            text,
        })
    }

    fn with(&self, value: &str) -> String {
        spliced(&self.text, self.marker.clone(), value)
    }

    /// The value goes on lines of its own, after any comment on the key's line.
    fn with_lines(&self, lines: &[String], layout: &Layout) -> String {
        let after_colon = self.text[..self.marker.start].trim_end_matches(' ').len();
        let line_end = end_of_line(&self.text, self.marker.end);
        let mut below = String::from(&self.text[self.marker.end..line_end]);
        for line in lines {
            below += layout.line_end;
            below += line;
        }
        spliced(&self.text, after_colon..line_end, &below)
    }
}

fn set(text: &str, path: &Pointer, value: &Json, layout: &Layout) -> Option<String> {
    let old = node_at(&text.parse().ok()?, path);
    let old_scalar = old.as_ref().filter(|old| {
        old.as_scalar()
            .is_some_and(|old| !old.is_block() && !old.is_null())
    });
    if let Some(old) = old_scalar.filter(|_| !value.is_object() && !value.is_array()) {
        let range = range_of(old);
        let new = match (text[range.clone()].chars().next(), value.as_str()) {
            (Some('\''), Some(new)) => format!("'{}'", new.replace('\'', "''")),
            (Some('"'), Some(_)) => value.to_string(),
            _ => layout.flow(value),
        };
        return Some(spliced(text, range, &new));
    }

    let marked = Marked::at(text, path)?;
    let line = &marked.text[start_of_line(&marked.text, marked.marker.start)..];
    let lines = layout.block(value, marked.column);
    Some(if layout.is_json && marked.column == indentation(line) {
        marked.with(&layout.spread(value, &line[..marked.column]))
    } else if marked.is_in_flow || lines.is_empty() {
        marked.with(&layout.flow(value))
    } else {
        marked.with_lines(&lines, layout)
    })
}

/// Takes the value along as it is written, with the comment at the end of its line.
fn copy(text: &str, from: &Pointer, to: &Pointer, layout: &Layout) -> Option<String> {
    let node = node_at(&text.parse().ok()?, from).filter(|node| !node.is_alias())?;
    let range = range_of(&node);
    let written = text[range.clone()].trim_end();
    let marked = Marked::at(text, to)?;
    if marked.is_in_flow && (written.contains('\n') || !node.is_scalar()) {
        return set(text, to, from.resolve(&tree(text)?).ok()?, layout);
    }
    let (map, key) = entry_at(&text.parse().ok()?, from)?;
    let key_line_end = end_of_line(text, range_of(&entry(&map, &key)?.key_node()?).end);
    let end = range.start + written.len();
    if range.start > key_line_end && !marked.is_in_flow {
        let old_margin = range.start - start_of_line(text, range.start);
        let margin = " ".repeat(marked.column + layout.step());
        let lines = text[key_line_end..end_of_line(text, end)].lines().skip(1);
        let lines: Vec<_> = lines
            .map(|line| margin.clone() + &line[old_margin.min(indentation(line))..])
            .collect();
        let (_, beside_the_key) =
            text[start_of_line(text, key_line_end)..key_line_end].split_once(':')?;
        let commented = Marked {
            text: marked.with(&format!("{MARKER}{beside_the_key}")),
            ..marked
        };
        return Some(commented.with_lines(&lines, layout));
    }
    let rest_of_line = &text[end..end_of_line(text, end)];
    let has_comment = rest_of_line.trim_start().starts_with('#') && !marked.is_in_flow;
    Some(marked.with(&format!(
        "{written}{}",
        if has_comment { rest_of_line } else { "" }
    )))
}

fn remove(text: &str, path: &Pointer, layout: &Layout) -> Option<String> {
    let file: YamlFile = text.parse().ok()?;
    let (map, key) = entry_at(&file, path)?;
    // A key with nothing below it would be null, which a patch takes as an order to delete.
    if map.len() == 1 && !map.is_flow_style() {
        return set(text, path.parent()?, &json!({}), layout);
    }
    map.remove(key.as_str())?;
    Some(file.to_string())
}
