//! A VerticalPodAutoscaler.

use super::id::Id;
use crate::text::Text;

#[derive(Clone, Debug, PartialEq)]
pub struct Vpa {
    pub target: Id,
    /// Whether it changes pods, and does not only recommend.
    pub active: bool,
    pub policies: Vec<ContainerPolicy>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ContainerPolicy {
    pub container: Text,
    /// The resources whose requests it sets. Empty for `mode: Off`.
    pub controls: Vec<Text>,
    pub has_maximum: bool,
}

impl Vpa {
    /// An exact name beats `*`, and the two are not merged.
    fn policy(&self, container: &str) -> Option<&ContainerPolicy> {
        [container, "*"].iter().find_map(|name| {
            self.policies
                .iter()
                .find(|policy| policy.container == *name)
        })
    }

    pub fn controls(&self, container: &str, resource: &str) -> bool {
        self.active
            && self.policy(container).is_none_or(|policy| {
                policy
                    .controls
                    .iter()
                    .any(|controlled| controlled == resource)
            })
    }

    pub fn is_unbounded(&self, container: &str) -> bool {
        self.active
            && self
                .policy(container)
                .is_none_or(|policy| !policy.controls.is_empty() && !policy.has_maximum)
    }
}
