//! A field that a finding may point at or set, whether or not the manifest has it.

use jsonptr::PointerBuf;
use serde_json::{Value as Json, json};

use super::edit::Edit;
use crate::document::Value;
use crate::text::Text;

#[derive(Clone, Debug, PartialEq)]
pub struct FieldPath {
    /// The keys, separated by `/`.
    pub path: Text,
    /// How many leading keys of `path` the manifest has.
    pub present: u8,
}

impl FieldPath {
    pub fn find(root: &Value, path: &'static str) -> FieldPath {
        let mut value = root;
        let mut present = 0;
        for key in path.split('/') {
            value = value.get(key);
            if value.is_null() {
                break;
            }
            present += 1;
        }
        FieldPath {
            path: Text::new_static(path),
            present,
        }
    }

    pub fn is_written(&self) -> bool {
        usize::from(self.present) == self.path.split('/').count()
    }

    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn pointer(&self) -> PointerBuf {
        pointer(&self.path)
    }

    /// The edit that gives the field `value`, adding any parents that are missing.
    pub fn set(&self, value: impl Into<Json>) -> Edit {
        // A patch can add only the first missing key, so the keys below that go into the value.
        let keys: Vec<_> = self.path.split('/').collect();
        let (path, below) = keys.split_at(keys.len().min(usize::from(self.present) + 1));
        let mut value = value.into();
        for key in below.iter().rev() {
            value = json!({ *key: value });
        }
        let path = PointerBuf::from_tokens(path.iter().copied());
        if self.is_written() {
            Edit::Replace { path, value }
        } else {
            Edit::Add { path, value }
        }
    }

    pub fn parent(&self) -> FieldPath {
        let (parent, _) = self.path.rsplit_once('/').unwrap_or_default();
        FieldPath {
            path: parent.into(),
            present: self.present.min(parent.split('/').count() as u8),
        }
    }

    /// Another field of the same map, which is taken to be absent. To add a field that is there replaces it.
    pub fn sibling(&self, key: &str) -> FieldPath {
        let parent = self.parent();
        FieldPath {
            path: format!("{}/{key}", parent.path).into(),
            ..parent
        }
    }
}

/// A pointer from keys that are separated by `/` and hold none themselves.
pub fn pointer(path: &str) -> PointerBuf {
    PointerBuf::from_tokens(path.split('/').filter(|key| !key.is_empty()))
}

/// The pointer to one of an object's annotations.
pub fn annotation(key: &str) -> PointerBuf {
    PointerBuf::from_tokens(["metadata", "annotations", key])
}
