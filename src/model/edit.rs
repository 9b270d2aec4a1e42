//! A change to one field of a manifest.

use jsonptr::{Pointer, PointerBuf};
use serde::Serialize;
use serde_json::Value as Json;

/// One operation of a JSON Patch (RFC 6902).
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "op", rename_all = "lowercase")]
pub enum Edit {
    Add { path: PointerBuf, value: Json },
    Replace { path: PointerBuf, value: Json },
    Remove { path: PointerBuf },
    Move { from: PointerBuf, path: PointerBuf },
}

impl Edit {
    /// Sets a field of a map, whether or not it is there.
    pub fn add(path: PointerBuf, value: impl Into<Json>) -> Edit {
        Edit::Add {
            path,
            value: value.into(),
        }
    }

    pub fn replace(path: PointerBuf, value: impl Into<Json>) -> Edit {
        Edit::Replace {
            path,
            value: value.into(),
        }
    }

    /// Gives a field another key in the same map.
    pub fn rename(from: PointerBuf, key: &str) -> Edit {
        let path = from
            .parent()
            .unwrap_or(Pointer::root())
            .with_trailing_token(key);
        Edit::Move { from, path }
    }

    pub fn path(&self) -> &Pointer {
        match self {
            Edit::Add { path, .. }
            | Edit::Replace { path, .. }
            | Edit::Remove { path }
            | Edit::Move { path, .. } => path,
        }
    }

    /// The field that it takes away.
    pub fn removed(&self) -> Option<&Pointer> {
        match self {
            Edit::Remove { path } | Edit::Move { from: path, .. } => Some(path),
            Edit::Add { .. } | Edit::Replace { .. } => None,
        }
    }

    /// `None` if the edits do not fit the document.
    pub fn applied(edits: &[Edit], document: &Json) -> Option<Json> {
        let patch: json_patch::Patch =
            serde_json::from_value(serde_json::to_value(edits).ok()?).ok()?;
        let mut edited = document.clone();
        json_patch::patch(&mut edited, &patch).ok()?;
        Some(edited)
    }
}
