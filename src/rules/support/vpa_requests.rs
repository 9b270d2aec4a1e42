//! Which requests a VPA changes.

use crate::model::autoscaler::ResourceMetric;
use crate::model::pod::Role;
use crate::model::vpa::Vpa;
use crate::rules::prelude::*;

/// The `containerName` of a policy that applies to every container.
const ANY_CONTAINER: &str = "*";

/// The containers that a VPA may act on, which native sidecars are not. If the pod template is not known, `*` stands for them all.
pub fn container_names<'a>(resolved: &ResolvedTarget<'a>) -> Vec<&'a str> {
    let Some((_, pod)) = resolved.target.template() else {
        return vec![ANY_CONTAINER];
    };
    pod.containers
        .iter()
        .filter(|container| container.role == Role::Main)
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
    let mut containers = containers_read(metric, resolved).into_iter();
    metric.percent().is_some() && containers.any(|name| vpa.controls(name, metric.resource))
}

/// Whether the VPA changes a limit that caps what `metric` reads.
pub fn changes_limit(vpa: &Vpa, metric: ResourceMetric, resolved: &ResolvedTarget) -> bool {
    let mut containers = containers_read(metric, resolved).into_iter();
    containers.any(|name| vpa.moves_limit(name, metric.resource))
}

/// Those of [`container_names`] that `metric` reads.
fn containers_read<'a>(metric: ResourceMetric<'a>, resolved: &ResolvedTarget<'a>) -> Vec<&'a str> {
    let Some(name) = metric.container else {
        return container_names(resolved);
    };
    let container = resolved
        .target
        .template()
        .and_then(|(_, pod)| pod.container(name));
    match container {
        Some(container) if container.role != Role::Main => Vec::new(),
        _ => vec![name],
    }
}
