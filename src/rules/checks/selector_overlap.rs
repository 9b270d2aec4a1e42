//! The target's selector matches another workload's pods.

use crate::index::ScaleTarget;
use crate::model::autoscaler::{ResourceMetric, Source, resource_word};
use crate::rules::prelude::*;
use crate::rules::support::requests::containers_without_request;

pub static RULE: Rule = Rule {
    id: Text::new_static("selector-overlap"),
    severity: Severity::Warning,
    summary: "The target's selector also matches another workload's pods",
    page: r#"
The HPA controller finds pods by the workload's selector, whoever owns them. In the bad example,
the selector of `api` is `app: api`, which also matches the pods of `api-worker`. Their usage is
averaged in, and if one of their containers lacks a request, the metric cannot be computed.
The finding says which of the two happens. The cure is to relabel the newcomer's pods, since the
selector of a workload cannot be edited.

If both workloads are autoscaled, `autoscaler-conflict` is reported instead. A Helm hook does not
count, since its pods are gone within moments.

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
        if other.workload.is_some_and(|it| it.is_a_helm_hook.0) {
            continue;
        }
        let Some((other_workload, other_pod)) = other.template() else {
            continue;
        };
        let at = FieldRef::new(workload, field::pointer("spec/selector"), "matches both");
        let effect = match metric_that_fails(cx, &autoscaler, &other) {
            Some((metric, container)) => format!(
                "whose container {container} has no {} request, so the metric of {} fails",
                resource_word(metric.resource),
                autoscaler.id()
            ),
            None => format!("so {} averages them in", autoscaler.id()),
        };
        let message = format!(
            "the selector of {} also matches the pods of {}, {effect}",
            target.id, other.id
        );
        let help = format!(
            "relabel the pods of {}, so that the selector of {} no longer matches them; if its own selector changes too, it must be deleted and created again",
            other.id.name, target.id.name
        );
        let labels = other_pod.at("metadata/labels");
        let labels_at = FieldRef::new(other_workload, labels, "matched too");
        reporter
            .report(at, message, help)
            .subject(format!("{}/{}", other.id.kind, other.id.name))
            .add_related([labels_at, autoscaler_at(autoscaler)]);
    }
}

/// The controller needs the request of every pod that the selector matches. This also gives the container that lacks it.
fn metric_that_fails<'a>(
    cx: &Context,
    autoscaler: &'a Autoscaler,
    other: &ScaleTarget,
) -> Option<(ResourceMetric<'a>, Text)> {
    if cx.settings.cluster.requests_injected {
        return None;
    }
    let pods = cx.resolve(&other.id).pods.ok()?;
    let mut metrics = autoscaler
        .resource_metrics()
        .filter(|metric| metric.percent().is_some());
    metrics.find_map(|metric| {
        let lacking = containers_without_request(&pods, metric.resource, metric.container);
        Some((metric, lacking.first()?.name.clone()))
    })
}
