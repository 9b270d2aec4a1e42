//! A VPA changes the request that a Utilization metric divides by.

use crate::model::autoscaler::{ResourceMetric, resource_word};
use crate::model::vpa::Vpa;
use crate::rules::prelude::*;
use crate::rules::support::autoscaler_fields::metric_at;
use crate::rules::support::vpa_requests::{changes_request, has_policy_for_a_named_container};

pub static RULE: Rule = Rule {
    id: Text::new_static("vpa-conflict"),
    severity: Severity::Error,
    summary: "An active VPA changes the request that a Utilization metric divides by",
    page: r#"
A VerticalPodAutoscaler (VPA) and an HPA that act on the same resource undo each other. The VPA
raises the request because the pods are busy. Utilization is usage divided by the request, so it
falls, and the HPA removes pods. The rest get busier, and the VPA raises the request again.

A VPA that sets no `updateMode` is active. There is no conflict if it has `updateMode: "Off"`, if
it controls only another resource, or if the HPA scales on an AverageValue, custom or external
metric.

A paused ScaledObject has no HPA, so a conflict with one is only a warning. An existing finding
counts as worse when the ScaledObject resumes.

Bad:
```yaml
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata: {name: api}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
```

Good:
```yaml
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata: {name: api}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  resourcePolicy: {containerPolicies: [{containerName: "*", controlledResources: [memory]}]}
```
"#,
    reads: &[&kinds::VPA],
    about: About::MisleadingMetric,
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

fn check(
    cx: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    for vpa in cx.view.vpas(&resolved.target) {
        if !vpa.active {
            continue;
        }
        for metric in autoscaler.resource_metrics() {
            let needs_template =
                metric.container.is_none() && has_policy_for_a_named_container(&vpa);
            if needs_template && reporter.pods(resolved).is_none() {
                continue;
            }
            if changes_request(&vpa, metric, resolved) {
                report(vpa, metric, autoscaler, reporter);
            }
        }
    }
}

fn report(
    vpa: Typed<Vpa>,
    metric: ResourceMetric,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    let pointer = field::pointer("spec/updatePolicy/updateMode");
    let at = FieldRef::new(vpa.object, pointer, "active");
    let message = format!(
        "{} changes the {} request of {}, which {} divides by, so each undoes the other",
        vpa.id(),
        resource_word(metric.resource),
        vpa.target,
        autoscaler.id()
    );
    let finding = reporter
        .report(at, message, help(metric, &autoscaler))
        .subject(format!("{}/{}", vpa.id().name, metric.subject()))
        .add_related([metric_at(autoscaler, metric, "a share of that request")]);
    finding.exemptable_on.push(vpa.object.clone());
    // The magnitude stays 0 while a ScaledObject is paused, so that resuming it counts as worse.
    if autoscaler.is_paused() {
        finding.downgrade(Downgrade::Uncertain);
    } else {
        finding.magnitude(1);
    }
}

fn help(metric: ResourceMetric, autoscaler: &Autoscaler) -> String {
    let mut help = String::from("set the VPA's updateMode to \"Off\"");
    let other_resource = match metric.resource {
        "cpu" => "memory",
        _ => "cpu",
    };
    let scales_on_both = autoscaler.utilization_metrics(other_resource).count() > 0;
    if !scales_on_both {
        help += &format!(", limit it to controlledResources: [{other_resource}]");
    }
    help + ", or scale on an AverageValue or custom metric"
}
