//! Finds the values in a text that may be passwords.

use std::ops::Range;

use super::value::{Data, Value};
use super::{placeholders, stream};
use crate::redact;

/// The fields of a kustomization whose strings may be documents in turn.
const HOLD_DOCUMENTS: [&str; 4] = [
    "patch",
    "patchesStrategicMerge",
    "generators",
    "transformers",
];
/// By these a tool's error says which Secret it is about.
const IDENTIFYING: [&str; 4] = ["apiVersion", "kind", "name", "namespace"];

#[derive(Default)]
pub struct PrivateValues {
    /// Where they are written, in bytes. These may overlap.
    pub places: Vec<Range<usize>>,
    pub values: Vec<String>,
}

struct Search<'a> {
    document: &'a str,
    found: PrivateValues,
}

impl PrivateValues {
    pub fn in_text(text: &str) -> PrivateValues {
        let mut all = PrivateValues::default();
        for document in stream::split(text) {
            let start = document.range.start;
            let found = in_document(&text[document.range]);
            let places = found.places.into_iter();
            all.places
                .extend(places.map(|place| start + place.start..start + place.end));
            all.values.extend(found.values);
        }
        all
    }

    pub fn overlap(&self, bytes: &Range<usize>) -> bool {
        let mut places = self.places.iter();
        places.any(|place| place.start < bytes.end && bytes.start < place.end)
    }
}

fn in_document(document: &str) -> PrivateValues {
    let mut search = Search {
        document,
        found: PrivateValues::default(),
    };
    match placeholders::parse(document) {
        Ok(roots) => roots
            .iter()
            .for_each(|root| search.visit(root, &mut Vec::new(), false)),
        // Nothing tells which fields it has.
        Err(_) => search.found.places.push(0..document.len()),
    }
    search.found
}

impl Search<'_> {
    fn visit<'v>(&mut self, value: &'v Value, path: &mut Vec<&'v str>, is_in_a_secret: bool) {
        match &value.data {
            Data::Null => {}
            Data::List(items) => {
                for item in items {
                    self.visit(item, path, is_in_a_secret);
                }
            }
            Data::Map(entries) => {
                let is_in_a_secret = is_in_a_secret || value.get("kind").as_str() == Some("Secret");
                // In a JSON patch, `path` says which field the value is for.
                let patched = value.get("op").present().and(value.get("path").as_str());
                for (key, child) in entries {
                    let depth = path.len();
                    match patched {
                        Some(field) if key == "value" => path.extend(field.split('/')),
                        _ => path.push(key),
                    }
                    self.visit(child, path, is_in_a_secret);
                    path.truncate(depth);
                }
            }
            _ => self.visit_scalar(value, path, is_in_a_secret),
        }
    }

    fn visit_scalar(&mut self, value: &Value, path: &[&str], is_in_a_secret: bool) {
        let text = value.to_text();
        let key = path.last().copied().unwrap_or_default();
        let place = value.span.start as usize..value.span.end as usize;
        if redact::is_private(path, &text) || (is_in_a_secret && !IDENTIFYING.contains(&key)) {
            if self.document[place.clone()].starts_with('*') {
                self.add_places_of(&text, 0..self.document.len());
            }
            self.found.places.push(place);
            self.found.values.push(text.into());
        } else if is_in_a_secret {
            self.found.places.push(place);
        } else if HOLD_DOCUMENTS.contains(&key) {
            for inner in PrivateValues::in_text(&text).values {
                self.add_places_of(&inner, place.clone());
                self.found.values.push(inner);
            }
        }
    }

    /// For a value whose place is not known. If it is escaped or folded, all of `within` counts.
    fn add_places_of(&mut self, value: &str, within: Range<usize>) {
        let text = &self.document[within.clone()];
        for line in value.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let starts = text.match_indices(line).map(|(at, _)| within.start + at);
            let places: Vec<_> = starts.map(|start| start..start + line.len()).collect();
            if places.is_empty() {
                self.found.places.push(within.clone());
            }
            self.found.places.extend(places);
        }
    }
}
