//! The check that the two request rules share.

use crate::model::autoscaler::{ResourceMetric, resource_word};
use crate::model::pod::Container;
use crate::rules::context::Pods;
use crate::rules::prelude::*;

pub const INJECTED: &str = "the policy says that a mutating webhook gives pods their requests";

/// The subject of a finding about a total of zero. No container can have this name.
const ZERO_TOTAL: &str = "(total)";

pub fn check(
    resource: &str,
    cx: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    // An AverageValue target needs no request, but it does need the container that it names.
    let names_no_container = |metric: &ResourceMetric| {
        let absent = |name| {
            resolved
                .target
                .template()
                .is_some_and(|(_, pod)| pod.container(name).is_none())
        };
        metric.container.is_some_and(absent)
    };
    let of_resource = autoscaler
        .resource_metrics()
        .filter(|metric| metric.resource == resource);
    let mut metrics = of_resource
        .filter(|metric| metric.percent().is_some() || names_no_container(metric))
        .peekable();
    if metrics.peek().is_none() {
        return;
    }
    if cx.settings.cluster.requests_injected {
        return reporter.unchecked(INJECTED);
    }
    let Some(pods) = reporter.pods(resolved) else {
        return;
    };
    for metric in metrics {
        check_metric(metric, pods, autoscaler, reporter);
    }
}

/// The containers that a metric on `container`, or on the whole pod, reads and that will have no request.
pub fn lacking<'a>(pods: &'a Pods, resource: &str, container: Option<&str>) -> Vec<&'a Container> {
    if pods
        .effective_pod
        .metric_request(resource, container)
        .is_some()
    {
        return Vec::new();
    }
    let read = pods
        .effective_pod
        .pod
        .counted()
        .filter(|candidate| container.is_none_or(|name| candidate.name == name));
    let own = read.filter(|candidate| !pods.mesh.is_some_and(|mesh| mesh.completes(candidate)));
    own.filter(|candidate| {
        pods.effective_pod
            .request(&candidate.resources, resource)
            .is_none()
    })
    .collect()
}

pub fn request_at(
    pods: &Pods,
    container: &Container,
    resource: &str,
    label: impl Into<String>,
) -> FieldRef {
    FieldRef::new(
        pods.workload,
        pods.effective_pod
            .pod
            .container_at(container, &format!("resources/requests/{resource}")),
        label,
    )
}

fn check_metric(
    metric: ResourceMetric,
    pods: &Pods,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    let (resource, word) = (metric.resource, resource_word(metric.resource));
    let (pod, scaler, workload) = (
        pods.effective_pod.pod,
        autoscaler.id(),
        &pods.workload.meta.id,
    );
    if pods
        .mesh
        .is_some_and(|mesh| metric.container == Some(mesh.proxy()))
    {
        return;
    }
    let metric_at = |label: &str| FieldRef::new(autoscaler.object, metric.at.clone(), label);
    let divides = || {
        [metric_at(&format!(
            "{} of the {word} request",
            metric.target_text()
        ))]
    };
    if let Some(name) = metric
        .container
        .filter(|name| pod.container(name).is_none())
    {
        let names: Vec<_> = pod
            .counted()
            .map(|container| container.name.as_str())
            .collect();
        let message = format!(
            "{scaler} scales on the {word} of container {name}, which {workload} does not run"
        );
        reporter
            .report(
                metric_at("no such container"),
                message,
                text::suggest(name, &names),
            )
            .subject(name)
            .add_related([FieldRef::new(
                pods.workload,
                pod.at("spec/containers"),
                "its containers",
            )]);
        return;
    }
    for container in lacking(pods, resource, metric.container) {
        let message = format!(
            "{scaler} cannot compute {word} utilization: container {} of {workload} has no {word} request",
            container.name
        );
        let other_way = if metric.container.is_none() && pod.counted().count() > 1 {
            "scale on one container with a ContainerResource metric"
        } else {
            "use an AverageValue target"
        };
        let example = if resource == "cpu" { "100m" } else { "256Mi" };
        let help = format!(
            "set resources.requests.{resource} on {} to what it uses under normal load (such as {example}), or {other_way}",
            container.name
        );
        reporter
            .report(
                request_at(pods, container, resource, format!("no {word} request")),
                message,
                help,
            )
            .subject(container.name.clone())
            .add_related(divides());
    }
    let proxy_may_add = pods.mesh.is_some() && metric.container.is_none();
    let first = metric
        .container
        .map_or_else(|| pod.counted().next(), |name| pod.container(name));
    if let Some(container) = first.filter(|_| {
        !proxy_may_add
            && pods
                .effective_pod
                .metric_request(resource, metric.container)
                .is_some_and(|total| total.0 == 0)
    }) {
        let message =
            format!("{scaler} cannot compute {word} utilization: {workload} requests a total of 0");
        let help = format!(
            "set resources.requests.{resource} on {} above zero, or use an AverageValue target",
            container.name
        );
        // Zero in place of nothing is the same fault, so a lone container keeps its identity.
        let alone = metric.container.is_some() || pod.counted().count() == 1;
        reporter
            .report(
                request_at(pods, container, resource, "nothing to divide by"),
                message,
                help,
            )
            .subject(if alone { &container.name } else { ZERO_TOTAL })
            .add_related(divides());
    }
}
