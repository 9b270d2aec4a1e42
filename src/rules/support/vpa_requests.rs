//! Which requests a VPA changes.

use crate::model::autoscaler::ResourceMetric;
use crate::model::vpa::Vpa;
use crate::rules::prelude::*;

/// The containers that a VPA may act on. With no template, `*` stands for them all.
pub fn container_names<'a>(resolved: &ResolvedTarget<'a>) -> Vec<&'a str> {
    resolved.target.template().map_or(vec!["*"], |(_, pod)| {
        pod.counted()
            .map(|container| container.name.as_str())
            .collect()
    })
}

pub fn moves_request(vpa: &Vpa, metric: ResourceMetric, resolved: &ResolvedTarget) -> bool {
    metric.percent().is_some()
        && metric
            .container
            .map_or_else(|| container_names(resolved), |name| vec![name])
            .iter()
            .any(|name| vpa.controls(name, metric.resource))
}
