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
    /// `controlledValues: RequestsOnly`. Otherwise limits move with requests.
    pub keeps_limits: bool,
}

impl Vpa {
    /// An exact name beats `*`, and the two are not merged.
    fn policy(&self, container: &str) -> Option<&ContainerPolicy> {
        let named = |name: &str| self.policies.iter().find(|policy| policy.container == name);
        named(container).or_else(|| named("*"))
    }

    pub fn controls(&self, container: &str, resource: &str) -> bool {
        if !self.active {
            return false;
        }
        match self.policy(container) {
            Some(policy) => policy.controls.iter().any(|name| name == resource),
            None => true,
        }
    }

    pub fn moves_limit(&self, container: &str, resource: &str) -> bool {
        self.controls(container, resource)
            && !self
                .policy(container)
                .is_some_and(|policy| policy.keeps_limits)
    }

    pub fn is_unbounded(&self, container: &str) -> bool {
        if !self.active {
            return false;
        }
        match self.policy(container) {
            Some(policy) => !policy.controls.is_empty() && !policy.has_maximum,
            None => true,
        }
    }
}
