//! The target's selector matches another workload's pods.

use crate::model::autoscaler::Source;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("selector-overlap"),
    severity: Severity::Warning,
    summary: "The target's selector also matches another workload's pods",
    page: r#"
The HPA controller finds pods by the workload's selector, whoever owns them. In the bad example,
the selector of `api` is `app: api`, which also matches the pods of `api-worker`. Their usage is
averaged in, and if one of their containers lacks a request, the metric cannot be computed.

If both workloads are autoscaled, `autoscaler-conflict` is reported instead.

Bad:
```yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: api-worker}
spec:
  selector: {matchLabels: {app: api, role: worker}}
  template: {metadata: {labels: {app: api, role: worker}}, spec: {containers: [{name: worker}]}}
```

Good:
```yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: api-worker}
spec:
  selector: {matchLabels: {app: api-worker}}
  template: {metadata: {labels: {app: api-worker}}, spec: {containers: [{name: worker}]}}
```
"#,
    params: &[],
    symptom_of: &[],
    needs: &[],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::Autoscaler(check)],
};

fn check(
    cx: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    let reads_pods = autoscaler
        .metrics
        .iter()
        .any(|metric| matches!(metric.source, Source::Resource { .. } | Source::Pods { .. }));
    if !reads_pods {
        return;
    }
    let target = &resolved.target;
    let Some((workload, _)) = target.selector() else {
        return;
    };
    for other in cx.view.counted_with(target) {
        // `autoscaler-conflict` reports these.
        if !other.autoscalers.is_empty() {
            continue;
        }
        let Some((other_workload, other_pod)) = other.template() else {
            continue;
        };
        let at = FieldRef::new(workload, field::pointer("spec/selector"), "matches both");
        let message = format!(
            "the selector of {} also matches the pods of {}, so {} averages them in",
            target.id,
            other.id,
            autoscaler.id()
        );
        let help = format!(
            "give the two a label that differs, and select on it; a selector cannot be edited, so {} must be created anew",
            target.id.name
        );
        let labels = other_pod.at("metadata/labels");
        let labels_at = FieldRef::new(other_workload, labels, "matched too");
        reporter
            .report(at, message, help)
            .subject(format!("{}/{}", other.id.kind, other.id.name))
            .add_related([labels_at, autoscaler_at(autoscaler)]);
    }
}
