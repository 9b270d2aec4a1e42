//! How a stored object belongs to a Helm release.

use super::declarations::Declarations;
use super::pod::Resources;
use crate::text::Text;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ReleaseId {
    pub namespace: Text,
    pub name: Text,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RevisionId {
    pub release: ReleaseId,
    pub number: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Membership {
    pub release: ReleaseId,
    /// `helm.sh/resource-policy: keep`: Helm leaves the object in place when the chart drops it.
    pub is_kept: bool,
    /// What someone other than Helm has declared. An upgrade leaves that as it is.
    pub others_declared: Declarations,
    /// The same for requests and limits, by the container's name.
    pub others_resources: Vec<(Text, Resources)>,
    /// The same for environment variables: the name of each container and variable.
    pub others_variables: Vec<(Text, Text)>,
    /// The same for the keys of a ConfigMap.
    pub others_keys: Vec<Text>,
    /// Whether someone other than Helm has set a field of a custom resource's spec.
    pub has_drifted: bool,
}

/// Whether a field manager is Helm itself, or a controller built on it such as Flux's.
pub fn is_helm(field_manager: &str) -> bool {
    field_manager.contains("helm") || field_manager.contains("Helm")
}
