//! What the decoders of several kinds share.

use crate::document::{Read, Value};
use crate::model::id::Id;
use crate::model::kinds;
use crate::text;

pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Where a document comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Provenance {
    /// As its author wrote it.
    Manifest,
    /// Defaulted and validated by an API server.
    Cluster,
}

/// Whether a manifest is the output of `kubectl get`.
pub fn is_exported(root: &Value) -> bool {
    ["resourceVersion", "uid"]
        .iter()
        .all(|key| !root.at(&["metadata", key]).is_null())
}

pub fn has_condition(root: &Value, condition_type: &str) -> bool {
    let conditions = root.at(&["status", "conditions"]).items();
    conditions.iter().any(|condition| {
        condition.get("type").as_str() == Some(condition_type)
            && condition.get("status").as_str() == Some("True")
    })
}

/// The object that a map of `apiVersion`, `kind` and `name` refers to.
pub fn reference(value: &Value, namespace: &str) -> Id {
    let text = |key| value.get(key).as_str().unwrap_or_default();
    kinds::referenced(text("apiVersion"), text("kind"), namespace, text("name"))
}

/// Refuses a key that is not among `known`, so that a slip cannot pass for an absent field.
pub fn only_keys<'a>(value: &'a Value, known: &[&str]) -> Read<'a, &'a Value> {
    for (key, child) in value.map()?.entries() {
        if !known.contains(&key.as_str()) {
            let suggestion = text::suggest(key, known);
            return Err(child.mismatch(format!("is not a known key; {suggestion}")));
        }
    }
    Ok(value)
}
