//! An object as reports name it.

use serde::Serialize;

use super::object::Object;
use crate::text::Text;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reference {
    pub api_version: Text,
    pub kind: Text,
    pub namespace: Text,
    pub name: Text,
}

impl Reference {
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
