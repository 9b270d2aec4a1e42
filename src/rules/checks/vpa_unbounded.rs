//! A VPA beside an autoscaler has no upper bound.

use crate::rules::prelude::*;
use crate::rules::support::vpa_requests::{container_names, moves_request};

pub static RULE: Rule = Rule {
    id: Text::new_static("vpa-unbounded"),
    severity: Severity::Warning,
    summary: "An active VPA on an autoscaled workload has no `maxAllowed`",
    page: r#"
Replicas and requests can then both grow, and their product has no limit that anyone chose. A pod may also outgrow every node.

Bad:
```yaml
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata: {name: api}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  resourcePolicy: {containerPolicies: [{containerName: "*", controlledResources: [memory]}]}
```

Good:
```yaml
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata: {name: api}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  resourcePolicy: {containerPolicies: [{containerName: "*", controlledResources: [memory], maxAllowed: {memory: 2Gi}}]}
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
        if autoscaler
            .resource_metrics()
            .any(|metric| moves_request(&vpa, metric, resolved))
            || !container_names(resolved)
                .iter()
                .any(|name| vpa.is_unbounded(name))
        {
            continue;
        }
        if vpa.policies.iter().any(|policy| policy.container != "*")
            && reporter.pods(resolved).is_none()
        {
            continue;
        }
        let message = format!(
            "{} may raise the requests of {} without limit, on each of up to {}",
            vpa.id(),
            vpa.target,
            text::count(autoscaler.max, "replica")
        );
        let help = "set maxAllowed in resourcePolicy.containerPolicies; an entry for a named container inherits nothing from \"*\"";
        let finding = reporter.report(
            FieldRef::new(
                vpa.object,
                field::pointer("spec/resourcePolicy"),
                "no maxAllowed",
            ),
            message,
            help,
        );
        finding.exemptable_on.push(vpa.object.clone());
        finding
            .subject(vpa.id().name.clone())
            .add_related([FieldRef::new(
                autoscaler.object,
                autoscaler.max_at.pointer(),
                "replicas grow too",
            )]);
    }
}
