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
    let mut line = 1;
    let documents = starts.windows(2).map(|pair| {
        let document = Document {
            range: pair[0]..pair[1],
            line,
        };
        line += newlines(&text[document.range.clone()]);
        document
    });
    documents.collect()
}

pub fn newlines(text: &str) -> u32 {
    text.bytes().filter(|byte| *byte == b'\n').count() as u32
}

fn yaml_starts(text: &str) -> Vec<usize> {
    let markers = text
        .match_indices("\n---")
        .map(|(at, _)| at + 1)
        .filter(|at| {
            text[at + 3..]
                .chars()
                .next()
                .is_none_or(char::is_whitespace)
        });
    let mut starts: Vec<_> = std::iter::once(0).chain(markers).collect();
    // A directive such as `%YAML 1.1` belongs to the document after it.
    if starts.len() > 1
        && text[..starts[1]]
            .lines()
            .rfind(|line| !line.trim().is_empty())
            .is_some_and(|line| line.starts_with('%'))
    {
        starts.remove(1);
    }
    starts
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
    let is_list = |node: &Value| {
        node.get("kind")
            .as_str()
            .is_some_and(|kind| kind.ends_with("List"))
            && !node.get("items").is_null()
    };
    documents
        .iter()
        .filter(|node| !node.is_null())
        .flat_map(|node| {
            if is_list(node) {
                items(node.get("items").items())
            } else {
                vec![node]
            }
        })
        .collect()
}
