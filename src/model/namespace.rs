//! What a namespace does to its pods.

use super::Replicas;
use super::pod::{Resources, Sized};
use super::quantity::{Amounts, Milli};
use super::selector::{Requirement, Selector};
use super::workload::Share;

/// The defaults that a LimitRange gives containers, after it has defaulted itself.
#[derive(Clone, Debug, PartialEq)]
pub struct LimitRange {
    pub defaults: Resources,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Quota {
    pub hard: Amounts,
    /// `scopes` and `scopeSelector`, of which every entry must match.
    pub scopes: Vec<Requirement>,
}

/// What one entry of a quota counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Charge<'a> {
    Pods,
    Request(&'a str),
    Limit(&'a str),
}

impl<'a> Charge<'a> {
    /// `None` for an entry that pods do not use up.
    pub fn of(key: &'a str) -> Option<Charge<'a>> {
        match key.split_once('.') {
            _ if key == "pods" || key == "count/pods" => Some(Charge::Pods),
            Some(("requests", resource)) if resource != "storage" => Some(Charge::Request(resource)),
            Some(("limits", resource)) => Some(Charge::Limit(resource)),
            None if ["cpu", "memory", "ephemeral-storage"].contains(&key) || key.starts_with("hugepages-") => {
                Some(Charge::Request(key))
            }
            _ => None,
        }
    }

    pub fn for_pod(self, sized: &Sized) -> Milli {
        match self {
            Charge::Pods => Milli(1000),
            Charge::Request(resource) => sized.pod_request(resource).unwrap_or_default(),
            Charge::Limit(resource) => sized.pod_limit(resource).unwrap_or_default(),
        }
    }
}

impl Quota {
    pub fn covers(&self, sized: &Sized) -> bool {
        let best_effort = || ["cpu", "memory"].iter().all(|resource| sized.pod_request(resource).unwrap_or_default().0 == 0);
        self.scopes.iter().all(|scope| match scope.key.as_str() {
            "Terminating" => sized.pod.has_deadline,
            "NotTerminating" => !sized.pod.has_deadline,
            "BestEffort" => best_effort(),
            "NotBestEffort" => !best_effort(),
            "PriorityClass" => scope.holds_for(Some(sized.pod.priority_class.as_str()).filter(|class| !class.is_empty())),
            _ => false,
        })
    }
}

/// A PodDisruptionBudget.
#[derive(Clone, Debug, PartialEq)]
pub struct Disruption {
    pub selector: Option<Selector>,
    pub min_available: Option<Share>,
    pub max_unavailable: Option<Share>,
}

impl Disruption {
    pub fn allows_eviction(&self, pods: Replicas) -> bool {
        self.min_available.is_none_or(|share| share.of(pods) < pods)
            && self.max_unavailable.is_none_or(|share| share.of(pods) > 0)
    }
}
