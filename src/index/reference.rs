//! An object as reports name it.

use serde::Serialize;

use super::scale_target::ScaleTarget;
use crate::model::kinds;
use crate::model::object::Object;
use crate::text::Text;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reference {
    pub api_version: Text,
    pub kind: Text,
    pub namespace: Text,
    pub name: Text,
}

impl Reference {
    /// The workload itself may be missing, and its API version is then that of its kind.
    pub fn to_target(target: &ScaleTarget) -> Reference {
        let id = target.id.clone();
        let usual = || {
            kinds::of(&target.id)
                .map(|kind| kind.api_version().into())
                .unwrap_or_default()
        };
        Reference {
            api_version: target
                .object
                .map_or_else(usual, |object| object.meta.api_version.clone()),
            kind: id.kind,
            namespace: id.namespace,
            name: id.name,
        }
    }

    pub fn to(object: &Object) -> Reference {
        let id = object.meta.id.clone();
        Reference {
            api_version: object.meta.api_version.clone(),
            kind: id.kind,
            namespace: id.namespace,
            name: id.name,
        }
    }
}

impl std::fmt::Display for Reference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.namespace.is_empty() {
            write!(f, "{} {}", self.kind, self.name)
        } else {
            write!(f, "{} {}/{}", self.kind, self.namespace, self.name)
        }
    }
}
