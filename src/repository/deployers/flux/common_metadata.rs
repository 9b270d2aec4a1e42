//! A HelmRelease's `commonMetadata`, which Flux puts on each object that Helm has rendered.

use serde_json::Value as Json;

use crate::document::{stream, yaml};
use crate::repository::root::AfterRendering;

/// Its labels and annotations win over an object's own.
#[derive(Debug)]
pub struct CommonMetadata(pub Json);

impl AfterRendering for CommonMetadata {
    fn apply(&self, output: &str) -> String {
        let mut result = String::new();
        for document in stream::split(output) {
            let document = &output[document.range];
            match with_metadata(document, &self.0) {
                Some(object) => result += &format!("\n---\n{}{object}\n", comments(document)),
                None => result += document,
            }
        }
        result
    }
}

/// `None` for a document that is empty, or whose error is reported when it is read.
fn with_metadata(document: &str, metadata: &Json) -> Option<Json> {
    let parsed = yaml::parse(document).ok()?;
    let mut object = parsed.first().filter(|root| root.is_map())?.to_json();
    let add = |object: &mut Json| {
        if let Some(own) = object.get_mut("metadata") {
            json_patch::merge(own, metadata);
        }
    };
    match object.get_mut("items").and_then(Json::as_array_mut) {
        Some(items) => items.iter_mut().for_each(add),
        None => add(&mut object),
    }
    Some(object)
}

/// They say which template, and which autoscaler in it, the document comes from.
fn comments(document: &str) -> String {
    let all = document.lines().filter_map(|line| match line.find(" #") {
        _ if line.starts_with('#') => Some(line),
        at => Some(&line[at?..]),
    });
    all.map(|comment| format!("{comment}\n")).collect()
}
