//! What identifies an object, whatever its API version.

use std::fmt;

use super::kinds::{ALL, Kind};
use crate::text::Text;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id {
    /// Empty for a cluster-scoped object, and for one whose manifest omits it.
    pub namespace: Text,
    pub name: Text,
    pub kind: Text,
    pub group: Text,
}

/// The group of an `apiVersion`. The core group is empty.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

impl Id {
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Id {
        Id { group: group.into(), kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    /// The object that a reference such as `scaleTargetRef` names. Kubernetes ignores its version.
    pub fn referenced(api_version: &str, kind: &str, namespace: &str, name: &str) -> Id {
        let group = group_of(api_version);
        // The API server also maps a kind written all in lower case.
        let lower_case = |known: &&Kind| known.name.eq_ignore_ascii_case(kind) && !kind.contains(char::is_uppercase);
        Id::new(group, ALL.iter().copied().find(lower_case).map_or(kind, |known| known.name), namespace, name)
    }

    pub fn in_namespace(&self, namespace: &Text) -> Id {
        Id { namespace: namespace.clone(), ..self.clone() }
    }

    /// `namespace/name`, or the name alone where there is no namespace.
    pub fn path(&self) -> String {
        if self.namespace.is_empty() { self.name.to_string() } else { format!("{}/{}", self.namespace, self.name) }
    }
}

/// The short form that messages use: `HPA api`, `Deployment api`.
impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind.as_str() {
            "HorizontalPodAutoscaler" => "HPA",
            "VerticalPodAutoscaler" => "VPA",
            kind => kind,
        };
        write!(f, "{kind} {}", self.name)
    }
}
