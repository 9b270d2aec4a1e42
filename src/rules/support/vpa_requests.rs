//! Which requests a VPA changes.

use crate::model::autoscaler::ResourceMetric;
use crate::model::vpa::Vpa;
use crate::rules::prelude::*;

/// The `containerName` of a policy that applies to every container.
const ANY_CONTAINER: &str = "*";

/// The containers that a VPA may act on. If the pod template is not known, `*` stands for them all.
pub fn container_names<'a>(resolved: &ResolvedTarget<'a>) -> Vec<&'a str> {
    let Some((_, pod)) = resolved.target.template() else {
        return vec![ANY_CONTAINER];
    };
    pod.running_containers()
        .map(|container| container.name.as_str())
        .collect()
}

/// If so, only the pod template can tell which containers the VPA acts on.
pub fn has_policy_for_a_named_container(vpa: &Vpa) -> bool {
    vpa.policies
        .iter()
        .any(|policy| policy.container != ANY_CONTAINER)
}

/// Whether the VPA changes a request that `metric` divides by.
pub fn changes_request(vpa: &Vpa, metric: ResourceMetric, resolved: &ResolvedTarget) -> bool {
    if metric.percent().is_none() {
        return false;
    }
    match metric.container {
        Some(name) => vpa.controls(name, metric.resource),
        None => container_names(resolved)
            .iter()
            .any(|name| vpa.controls(name, metric.resource)),
    }
}
