//! Limits keep usage from ever passing the target.

use crate::hpa::ratio::{Tolerance, ratio, utilization};
use crate::model::autoscaler::ResourceMetric;
use crate::model::quantity::Milli;
use crate::rules::context::Pods;
use crate::rules::prelude::*;
use crate::rules::support::requests;

pub static RULE: Rule = Rule {
    id: Text::new_static("target-unreachable"),
    severity: Severity::Error,
    summary: "Limits keep usage from ever passing the target plus tolerance",
    page: r#"
The controller adds pods only when usage exceeds the target by more than the tolerance (10%). With the limit equal to the
request, a saturated pod reads 100%: a target of 90 scales up, and a target of 91 never does. The pods are throttled or
killed instead. AverageValue targets are compared with the limit in the same way.

A pod-wide metric is unchecked where a mesh injects a proxy, since the proxy's own limit raises the ceiling.
Worse: the target grows against the limit.

Bad:
```yaml
kind: Deployment
spec: {template: {spec: {containers: [{name: app, resources: {requests: {cpu: 500m}, limits: {cpu: 500m}}}]}}}
---
kind: HorizontalPodAutoscaler
spec: {metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 95}}}]}
```

Good:
```yaml
kind: Deployment
spec: {template: {spec: {containers: [{name: app, resources: {requests: {cpu: 500m}, limits: {cpu: 500m}}}]}}}
---
kind: HorizontalPodAutoscaler
spec: {metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]}
```
"#,
    params: &[],
    symptom_of: &["quantity-suspicious"],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::Autoscaler(check)],
};

fn check(
    cx: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    for metric in autoscaler.resource_metrics() {
        let Some(pods) = reporter.pods(resolved) else {
            return;
        };
        if let Some(mesh) = pods
            .mesh
            .filter(|mesh| metric.container.is_none_or(|name| name == mesh.proxy()))
        {
            reporter.unchecked(format!(
                "{} injects a proxy, so the template is not the whole pod",
                mesh.name()
            ));
        } else if cx.settings.cluster.requests_injected {
            reporter.unchecked(requests::INJECTED);
        } else if pods.effective_pod.is_ambiguous(metric.resource) {
            reporter.unchecked("LimitRanges with different defaults apply in no fixed order");
        } else if let Some(ceiling) = pods
            .effective_pod
            .ceiling(metric.resource, metric.container)
        {
            check_ceiling(
                metric,
                ceiling,
                cx.tolerance(&autoscaler),
                pods,
                autoscaler,
                reporter,
            );
        }
    }
}

fn check_ceiling(
    metric: ResourceMetric,
    ceiling: Milli,
    tolerance: Tolerance,
    pods: &Pods,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    let request = pods
        .effective_pod
        .metric_request(metric.resource, metric.container);
    let Some(saturated) =
        ratio(metric.target, ceiling, request).filter(|ratio| !tolerance.scales_up(*ratio))
    else {
        return;
    };
    let show = |amount: Milli| amount.of(metric.resource);
    let (reach, highest) = match request
        .filter(|_| metric.percent().is_some())
        .and_then(|request| Some((request, utilization(ceiling, request)?)))
    {
        Some((request, percent)) => {
            let estimate = (percent as f64 / (1.0 + tolerance.up)) as i64;
            let highest = (1..=estimate.saturating_add(1))
                .rev()
                .find(|target| tolerance.scales_up(percent as f64 / *target as f64));
            (
                format!(
                    "{percent}% ({} limit / {} request)",
                    show(ceiling),
                    show(request)
                ),
                highest.map(|target| format!("to {target} or less")),
            )
        }
        None => (
            show(ceiling),
            Some(format!(
                "to {} or less",
                show(Milli(
                    (ceiling.0 as f64 * 0.99 / (1.0 + tolerance.up)) as i64
                ))
            )),
        ),
    };
    let needed = Milli(
        (ceiling.0 as f64 * (1.0 + tolerance.up) * 1.02 / saturated.max(0.001)).ceil() as i64,
    );
    let message = format!(
        "{} can never scale up on {metric}: limits stop usage at {reach}, which does not pass the target of {} plus {:.0}% tolerance",
        autoscaler.id(),
        metric.target_text(),
        tolerance.up * 100.0
    );
    let lower = highest
        .map(|highest| format!("lower the target {highest}, or "))
        .unwrap_or_default();
    let pod = pods.effective_pod.pod;
    let read = pod
        .counted()
        .filter(|container| metric.container.is_none_or(|name| container.name == name));
    let limits = read.map(|container| {
        FieldRef::new(
            pods.workload,
            pod.container_at(container, &format!("resources/limits/{}", metric.resource)),
            "the limit",
        )
    });
    reporter
        .report(
            FieldRef::new(
                autoscaler.object,
                metric.at.clone(),
                format!("usage stops at {reach}"),
            ),
            message,
            format!("{lower}raise the limit to {}", show(needed)),
        )
        .subject(metric.subject())
        .magnitude((1000.0 * (1.0 + tolerance.up) / saturated.max(1e-9)) as i128)
        .add_related(limits);
}
