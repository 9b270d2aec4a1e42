//! Matches the containers that were observed with those of the pod template, so that usage and request cover the same ones.

use crate::model::autoscaler::ResourceMetric;
use crate::model::pod::Container;
use crate::model::quantity::Milli;
use crate::model::usage::{Observed, Series};
use crate::rules::prelude::*;

/// The usage and the request of the same containers.
pub struct Matched {
    pub series: Series,
    pub request: Milli,
    /// Each container's request field.
    pub requests_at: Vec<FieldRef>,
    /// Whether the HPA controller also counts containers that are left out here.
    pub omits_containers: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Unmatched {
    #[error("the observed usage includes a mesh proxy, and lists no containers to tell it apart")]
    ProxyIncluded,
    #[error("the observed usage lists none of the template's containers")]
    NoneInCommon,
    #[error("there is no {0} request to compare with")]
    NoRequest(Text),
}

/// `series` is the usage of all that the metric reads: one container, or the whole pod.
pub fn match_containers(
    metric: ResourceMetric,
    pods: &Pods,
    observed: &Observed,
    mut series: Series,
) -> Result<Matched, Unmatched> {
    let effective_pod = &pods.effective_pod;
    let resource = metric.resource;
    let mut request = effective_pod.metric_request(resource, metric.container);
    let mut containers: Vec<_> = pods.containers_read(metric.container).collect();
    let mut omits_containers = false;

    let sums_containers = metric.container.is_none() && !effective_pod.has_pod_level_requests();
    if sums_containers && let Some(common) = common_if_different(&containers, pods, observed)? {
        series = common
            .iter()
            .filter_map(|container| observed.container(&container.name))
            .reduce(|sum, next| sum + next)
            .ok_or(Unmatched::NoneInCommon)?;
        request = common
            .iter()
            .map(|container| effective_pod.request(&container.resources, resource))
            .sum();
        containers = common;
        omits_containers = true;
    }

    let request = match request {
        Some(request) if request.0 > 0 => request,
        _ => return Err(Unmatched::NoRequest(resource.into())),
    };
    let requests_at = containers
        .iter()
        .map(|container| pods.request_at(container, resource, "the request"))
        .collect();
    Ok(Matched {
        series,
        request,
        requests_at,
        omits_containers,
    })
}

/// The template's containers that were also observed, without a mesh proxy. `None` if the figures for the whole pod will do.
fn common_if_different<'a>(
    in_template: &[&'a Container],
    pods: &Pods,
    observed: &Observed,
) -> Result<Option<Vec<&'a Container>>, Unmatched> {
    if observed.containers.is_empty() {
        return match pods.mesh {
            Some(_) => Err(Unmatched::ProxyIncluded),
            None => Ok(None),
        };
    }
    let mut common = in_template.to_vec();
    common.retain(|container| {
        observed.container(&container.name).is_some() && !pods.is_mesh_proxy(container)
    });
    let differs = common.len() < in_template.len() || common.len() < observed.containers.len();
    if differs || pods.mesh.is_some() {
        Ok(Some(common))
    } else {
        Ok(None)
    }
}
