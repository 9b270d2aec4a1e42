//! Splits a stream into documents before parsing, as kubectl does, so that one broken document spoils no other.

use std::ops::Range;

use serde::de::IgnoredAny;

use super::value::Value;

pub struct Document {
    pub range: Range<usize>,
    /// Counted from 1.
    pub line: u32,
}

pub fn split(text: &str) -> Vec<Document> {
    let mut starts = json_starts(text).unwrap_or_else(|| yaml_starts(text));
    starts.push(text.len());
    let mut documents = Vec::with_capacity(starts.len() - 1);
    let mut line = 1;
    for pair in starts.windows(2) {
        let range = pair[0]..pair[1];
        let lines = newlines(&text[range.clone()]);
        documents.push(Document { range, line });
        line += lines;
    }
    documents
}

pub fn newlines(text: &str) -> u32 {
    text.bytes().filter(|byte| *byte == b'\n').count() as u32
}

fn yaml_starts(text: &str) -> Vec<usize> {
    let mut starts = vec![0];
    for (newline, marker) in text.match_indices("\n---") {
        let next = text[newline + marker.len()..].chars().next();
        if next.is_none_or(char::is_whitespace) {
            starts.push(newline + 1);
        }
    }
    // A directive such as `%YAML 1.1` belongs to the document after it.
    if starts.len() > 1 && ends_with_directive(&text[..starts[1]]) {
        starts.remove(1);
    }
    starts
}

fn ends_with_directive(text: &str) -> bool {
    let last_line = text.lines().rfind(|line| !line.trim().is_empty());
    last_line.is_some_and(|line| line.starts_with('%'))
}

/// Where each value of a JSON stream starts. `None` if the text is not one.
fn json_starts(text: &str) -> Option<Vec<usize>> {
    if !text.trim_start().starts_with('{') {
        return None;
    }
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let mut starts = vec![0];
    while let Some(value) = values.next() {
        value.ok()?;
        starts.push(values.byte_offset());
    }
    starts.pop();
    Some(starts)
}

/// The objects in some documents, with every `List` opened.
pub fn items(documents: &[Value]) -> Vec<&Value> {
    let mut objects = Vec::new();
    for document in documents {
        if is_list(document) {
            objects.extend(items(document.get("items").items()));
        } else if !document.is_null() {
            objects.push(document);
        }
    }
    objects
}

fn is_list(document: &Value) -> bool {
    let kind = document.get("kind").as_str().unwrap_or_default();
    kind.ends_with("List") && !document.get("items").is_null()
}
