//! What identifies an object, whatever its API version.

use std::fmt;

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
    /// Whether it is of one of KEDA's kinds, in KEDA's group or in one that was meant to be, such as the retired `keda.k8s.io`.
    pub fn is_meant_for_keda(&self) -> bool {
        let kinds = [
            "ScaledObject",
            "ScaledJob",
            "TriggerAuthentication",
            "ClusterTriggerAuthentication",
        ];
        self.group.contains("keda") && kinds.contains(&self.kind.as_str())
    }

    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Id {
        Id {
            group: group.into(),
            kind: kind.into(),
            namespace: namespace.into(),
            name: name.into(),
        }
    }

    pub fn in_namespace(&self, namespace: &Text) -> Id {
        Id {
            namespace: namespace.clone(),
            ..self.clone()
        }
    }

    /// An omitted namespace fits any.
    pub fn may_share_namespace_with(&self, other: &Id) -> bool {
        self.namespace == other.namespace || self.namespace.is_empty() || other.namespace.is_empty()
    }

    /// `namespace/name`, or the name alone where there is no namespace.
    pub fn path(&self) -> String {
        if self.namespace.is_empty() {
            self.name.to_string()
        } else {
            format!("{}/{}", self.namespace, self.name)
        }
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
