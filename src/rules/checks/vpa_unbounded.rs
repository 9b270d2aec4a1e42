//! A VPA beside an autoscaler has no upper bound.

use crate::model::vpa::Vpa;
use crate::rules::prelude::*;
use crate::rules::support::autoscaler_fields::maximum_at;
use crate::rules::support::vpa_requests::{
    changes_request, container_names, has_policy_for_a_named_container,
};

pub static RULE: Rule = Rule {
    id: Text::new_static("vpa-unbounded"),
    severity: Severity::Warning,
    summary: "An active VPA on an autoscaled workload has no `maxAllowed`",
    page: r#"
The autoscaler raises the number of pods, and the VerticalPodAutoscaler (VPA) raises the requests
of each. Without `maxAllowed`, the workload's total requests have no limit that anyone chose. A
single pod may also grow too large for every node.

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
  resourcePolicy:
    containerPolicies:
      - {containerName: "*", controlledResources: [memory], maxAllowed: {memory: 2Gi}}
```
"#,
    needs: &[Fact::MaxReplicas],
    reads: &[&kinds::VPA],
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
        // `vpa-conflict` reports these.
        let mut metrics = autoscaler.resource_metrics();
        if metrics.any(|metric| changes_request(&vpa, metric, resolved)) {
            continue;
        }
        let containers = container_names(resolved);
        if !containers.iter().any(|name| vpa.is_unbounded(name)) {
            continue;
        }
        if has_policy_for_a_named_container(&vpa) && reporter.pods(resolved).is_none() {
            continue;
        }
        report(vpa, autoscaler, reporter);
    }
}

fn report(vpa: Typed<Vpa>, autoscaler: Typed<Autoscaler>, reporter: &mut Reporter) {
    let pointer = field::pointer("spec/resourcePolicy");
    let at = FieldRef::new(vpa.object, pointer, "no maxAllowed");
    let message = format!(
        "{} may raise the requests of {} without limit, on each of up to {}",
        vpa.id(),
        vpa.target,
        text::count(autoscaler.max, "replica")
    );
    let help = "set maxAllowed in resourcePolicy.containerPolicies; an entry for a named container inherits nothing from \"*\"";
    let finding = reporter
        .report(at, message, help)
        .subject(vpa.id().name.clone())
        .add_related([maximum_at(autoscaler, "replicas grow too")]);
    finding.exemptable_on.push(vpa.object.clone());
}
