//! ResourceQuotas and PodDisruptionBudgets, which govern the pods of a namespace.

use super::effective_pod::EffectivePod;
use super::quantity::{Amounts, Milli};
use super::selector::{Requirement, Selector};
use super::units::Replicas;
use super::workload::IntOrPercent;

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
        if key == "pods" || key == "count/pods" {
            return Some(Charge::Pods);
        }
        match key.split_once('.') {
            Some(("requests", resource)) if resource != "storage" => {
                Some(Charge::Request(resource))
            }
            Some(("limits", resource)) => Some(Charge::Limit(resource)),
            None if ["cpu", "memory", "ephemeral-storage"].contains(&key)
                || key.starts_with("hugepages-") =>
            {
                Some(Charge::Request(key))
            }
            _ => None,
        }
    }

    pub fn for_pod(self, effective_pod: &EffectivePod) -> Milli {
        match self {
            Charge::Pods => Milli(1000),
            Charge::Request(resource) => effective_pod.pod_request(resource).unwrap_or_default(),
            Charge::Limit(resource) => effective_pod.pod_limit(resource).unwrap_or_default(),
        }
    }
}

impl Quota {
    pub fn covers(&self, effective_pod: &EffectivePod) -> bool {
        let best_effort = || {
            ["cpu", "memory"]
                .iter()
                .all(|resource| effective_pod.pod_request(resource).unwrap_or_default().0 == 0)
        };
        self.scopes.iter().all(|scope| match scope.key.as_str() {
            "Terminating" => effective_pod.pod.has_deadline,
            "NotTerminating" => !effective_pod.pod.has_deadline,
            "BestEffort" => best_effort(),
            "NotBestEffort" => !best_effort(),
            "PriorityClass" => match effective_pod.pod.priority_class.as_str() {
                "" => scope.holds_for(None),
                class => scope.holds_for(Some(class)),
            },
            _ => false,
        })
    }
}

/// A PodDisruptionBudget.
#[derive(Clone, Debug, PartialEq)]
pub struct DisruptionBudget {
    pub selector: Option<Selector>,
    pub min_available: Option<IntOrPercent>,
    pub max_unavailable: Option<IntOrPercent>,
}

impl DisruptionBudget {
    pub fn allows_eviction(&self, pods: Replicas) -> bool {
        self.min_available.is_none_or(|share| share.of(pods) < pods)
            && self.max_unavailable.is_none_or(|share| share.of(pods) > 0)
    }
}
