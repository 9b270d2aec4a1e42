//! A VPA moves the request that a Utilization metric divides by.

use crate::model::autoscaler::resource_word;
use crate::rules::prelude::*;
use crate::rules::support::vpa_requests::moves_request;

pub static RULE: Rule = Rule {
    id: Text::new_static("vpa-conflict"),
    severity: Severity::Error,
    summary: "An active VPA changes the request that a Utilization metric divides by",
    page: r#"
The VPA raises the request because pods are busy, so utilization falls and the HPA removes pods; the rest get busier, and the VPA
raises it again. A VPA with no `updateMode` is active. It is fine on another resource, with `updateMode: "Off"`,
or beside an AverageValue, custom or external metric. A paused ScaledObject has no HPA, so it only warns. Worse: it resumes.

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
    params: &[],
    symptom_of: &[],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::Autoscaler(check)],
};

fn check<'a>(
    cx: &Context<'a>,
    resolved: &ResolvedTarget<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    reporter: &mut Reporter,
) {
    for vpa in cx.view.vpas(&resolved.target) {
        let names_containers = vpa.policies.iter().any(|policy| policy.container != "*");
        for metric in autoscaler.resource_metrics() {
            if (vpa.active
                && names_containers
                && metric.container.is_none()
                && reporter.pods(resolved).is_none())
                || !moves_request(&vpa, metric, resolved)
            {
                continue;
            }
            let (word, other) = (
                resource_word(metric.resource),
                if metric.resource == "cpu" {
                    "memory"
                } else {
                    "cpu"
                },
            );
            let message = format!(
                "{} changes the {word} request of {}, which {} divides by, so each undoes the other",
                vpa.id(),
                vpa.target,
                autoscaler.id()
            );
            let limit = if autoscaler.utilization_metrics(other).next().is_none() {
                format!(", limit it to controlledResources: [{other}]")
            } else {
                String::new()
            };
            let help = format!(
                "set the VPA's updateMode to \"Off\"{limit}, or scale on an AverageValue or custom metric"
            );
            let finding = reporter.report(
                FieldRef::new(
                    vpa.object,
                    field::pointer("spec/updatePolicy/updateMode"),
                    "active",
                ),
                message,
                help,
            );
            // Resuming a paused ScaledObject makes the fault worse.
            if autoscaler.is_paused() {
                finding.downgrade(Downgrade::Uncertain);
            } else {
                finding.magnitude(1);
            }
            finding.exemptable_on.push(vpa.object.clone());
            finding
                .subject(format!("{}/{}", vpa.id().name, metric.subject()))
                .add_related([FieldRef::new(
                    autoscaler.object,
                    metric.at.clone(),
                    "a share of that request",
                )]);
        }
    }
}
