//! The check that `cpu-request-missing` and `memory-request-missing` share.

use super::autoscaler_fields::metric_at;
use crate::model::autoscaler::{ResourceMetric, resource_word};
use crate::model::pod::Container;
use crate::model::quantity::Milli;
use crate::rules::prelude::*;

/// Why a rule that reads requests is unchecked when the policy sets `cluster.requestsInjected`.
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
    for metric in autoscaler.resource_metrics() {
        if metric.resource != resource {
            continue;
        }
        // An AverageValue target needs no request, but it does need the container that it names.
        let missing_container = missing_container(metric, resolved);
        if metric.percent().is_none() && missing_container.is_none() {
            continue;
        }
        if cx.settings.cluster.requests_injected {
            return reporter.unchecked(INJECTED);
        }
        let Some(pods) = reporter.pods(resolved) else {
            return;
        };
        // The proxy is not in the template. `sidecar-request-missing` checks it.
        if pods
            .mesh
            .is_some_and(|mesh| metric.container == Some(mesh.proxy()))
        {
            continue;
        }
        if let Some(name) = missing_container {
            report_missing_container(name, metric, pods, autoscaler, reporter);
            continue;
        }
        for container in containers_without_request(pods, resource, metric.container) {
            report_missing_request(container, metric, pods, autoscaler, reporter);
        }
        check_zero_total(metric, pods, autoscaler, reporter);
    }
}

/// The containers that will have no request, among those that a metric on the `named` one, or on the whole pod, reads.
pub fn containers_without_request<'a>(
    pods: &Pods<'a>,
    resource: &str,
    named: Option<&str>,
) -> Vec<&'a Container> {
    let effective_pod = &pods.effective_pod;
    if effective_pod.metric_request(resource, named).is_some() {
        return Vec::new();
    }
    pods.containers_read(named)
        .filter(|container| !pods.is_mesh_proxy(container))
        .filter(|container| {
            effective_pod
                .request(&container.resources, resource)
                .is_none()
        })
        .collect()
}

/// The container that the metric names, if the pod template is known and lacks it.
fn missing_container<'a>(metric: ResourceMetric<'a>, resolved: &ResolvedTarget) -> Option<&'a str> {
    let name = metric.container?;
    let (_, pod) = resolved.target.template()?;
    match pod.container(name) {
        Some(_) => None,
        None => Some(name),
    }
}

fn report_missing_container(
    name: &str,
    metric: ResourceMetric,
    pods: &Pods,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    let at = metric_at(autoscaler, metric, "no such container");
    let message = format!(
        "{} scales on the {} of container {name}, which {} does not run",
        autoscaler.id(),
        resource_word(metric.resource),
        pods.workload.meta.id
    );
    let containers = pods.effective_pod.pod.running_containers();
    let names: Vec<_> = containers
        .map(|container| container.name.as_str())
        .collect();
    reporter
        .report(at, message, text::suggest(name, &names))
        .subject(name)
        .add_related([pods.template_at("spec/containers", "its containers")]);
}

fn report_missing_request(
    container: &Container,
    metric: ResourceMetric,
    pods: &Pods,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    let resource = metric.resource;
    let word = resource_word(resource);
    let at = pods.request_at(container, resource, format!("no {word} request"));
    let message = format!(
        "{} cannot compute {word} utilization: container {} of {} has no {word} request",
        autoscaler.id(),
        container.name,
        pods.workload.meta.id
    );
    let alternative = if reads_several_containers(metric, pods) {
        "scale on one container with a ContainerResource metric"
    } else {
        "use an AverageValue target"
    };
    let example = if resource == "cpu" { "100m" } else { "256Mi" };
    let help = format!(
        "set resources.requests.{resource} on {} to what it uses under normal load (such as {example}), or {alternative}",
        container.name
    );
    reporter
        .report(at, message, help)
        .subject(container.name.clone())
        .add_related([utilization_target_at(autoscaler, metric)]);
}

fn check_zero_total(
    metric: ResourceMetric,
    pods: &Pods,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    // An injected proxy may bring a request that lifts the pod's total above zero.
    if pods.mesh.is_some() && metric.container.is_none() {
        return;
    }
    let resource = metric.resource;
    if pods
        .effective_pod
        .metric_request(resource, metric.container)
        != Some(Milli(0))
    {
        return;
    }
    let Some(container) = pods.containers_read(metric.container).next() else {
        return;
    };
    let at = pods.request_at(container, resource, "nothing to divide by");
    let message = format!(
        "{} cannot compute {} utilization: {} requests a total of 0",
        autoscaler.id(),
        resource_word(resource),
        pods.workload.meta.id
    );
    let help = format!(
        "set resources.requests.{resource} on {} above zero, or use an AverageValue target",
        container.name
    );
    // For a single container, a request of zero is the same problem as no request, so it has the same subject.
    let subject = if reads_several_containers(metric, pods) {
        ZERO_TOTAL
    } else {
        &container.name
    };
    reporter
        .report(at, message, help)
        .subject(subject)
        .add_related([utilization_target_at(autoscaler, metric)]);
}

fn reads_several_containers(metric: ResourceMetric, pods: &Pods) -> bool {
    metric.container.is_none() && pods.effective_pod.pod.running_containers().count() > 1
}

fn utilization_target_at(autoscaler: Typed<Autoscaler>, metric: ResourceMetric) -> FieldRef {
    let word = resource_word(metric.resource);
    let label = format!("{} of the {word} request", metric.target_text());
    metric_at(autoscaler, metric, label)
}
