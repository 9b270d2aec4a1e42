//! Even peak demand stays far under the target.

use crate::model::Seconds;
use crate::model::quantity::Milli;
use crate::rules::prelude::*;
use crate::rules::support::evidence;
use crate::rules::support::usage_history::{self, MAX_AGE};

const MIN_HISTORY: Param<Option<Seconds>> = usage_history::min_history(86_400);

pub static RULE: Rule = Rule {
    id: Text::new_static("usage-far-below-target"),
    severity: Severity::Warning,
    summary: "Peak demand on the minimum replicas stays under half the target",
    page: r#"
If the pods stay far below the target even at peak load, the request or the minimum is too large. The cluster
reserves resources that the pods do not use, and the metric never causes any scaling. Or the
pods wait on something other than CPU, and need another metric.

The rule takes the peak usage of all pods together (`total.p99`, its 99th percentile), and spreads
it over the minimum replicas. In the bad example, 100m over 2 pods is 50m each. That is under half
of the target of 300m, which is 60% of 500m.

The rule reads observed usage, from a WorkloadUsage object, Prometheus or the metrics API. Without
enough of it, the rule is *unchecked* (neither passed nor failed).

An existing finding counts as worse when the peak is a smaller share of the target.

Bad:
```yaml
apiVersion: scaleguard.dev/v1alpha1
kind: WorkloadUsage
metadata: {name: api}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  from: "2026-12-01T00:00:00Z"
  to: "2026-12-08T00:00:00Z"
  samples: 2016
  cpu:
    perPod: {p5: 20m, p50: 30m, p95: 45m, p99: 50m}
    total: {p5: 40m, p50: 60m, p95: 90m, p99: 100m}
```

Good:
```yaml
apiVersion: scaleguard.dev/v1alpha1
kind: WorkloadUsage
metadata: {name: api}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  from: "2026-12-01T00:00:00Z"
  to: "2026-12-08T00:00:00Z"
  samples: 2016
  cpu:
    perPod: {p5: 20m, p50: 30m, p95: 45m, p99: 50m}
    total: {p5: 40m, p50: 60m, p95: 90m, p99: 100m}
---
kind: Deployment
spec: {template: {spec: {containers: [{name: app, resources: {requests: {cpu: 100m}}}]}}}
```
"#,
    params: &[AnyParam::Duration(MIN_HISTORY), AnyParam::Duration(MAX_AGE)],
    symptom_of: &["quantity-suspicious", "memory-scaling-jvm"],
    needs: &[Fact::Metrics, Fact::Resources, Fact::MinReplicas],
    reads: &[&kinds::USAGE],
    about: About::WrongSize,
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

fn check<'a>(
    cx: &Context<'a>,
    resolved: &ResolvedTarget<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    reporter: &mut Reporter,
) {
    let min = autoscaler.min.max(1);
    for evidence in evidence::gather(cx, resolved, autoscaler, &MIN_HISTORY, reporter) {
        let peak = evidence.series.total.p99;
        let peak_per_pod = peak.0 as f64 / min as f64;
        let share_of_target = peak_per_pod / evidence.at_target;
        if share_of_target >= 0.5 {
            continue;
        }
        let message = format!(
            "{} peaks at {} {}, or {} a pod on {}, under half its target of {}",
            resolved.target.id.name,
            evidence.show(peak),
            evidence.metric,
            evidence.show(Milli(peak_per_pod.ceil() as i64)),
            text::count(min, "replica"),
            evidence.target_text()
        );
        // A smaller request would put flat memory on target, where it holds every pod that is added.
        let mut remedies = if evidence.is_flat_memory() {
            vec![evidence.advice_to_drop_the_metric()]
        } else {
            evidence.remedies_for(cx, peak_per_pod)
        };
        if evidence.metric.resource == "cpu" {
            if let Some(lower) =
                evidence
                    .demand()
                    .lower_minimum(evidence.at_target, min, cx.view, &resolved.target)
            {
                let mut remedy = format!("set {} to {lower}", autoscaler.min_at.name());
                let per_pod = peak.0 as f64 / lower as f64;
                if per_pod / evidence.at_target < 0.5 {
                    remedy += &format!(" and {}", evidence.remedies_for(cx, per_pod)[0]);
                }
                remedies.insert(0, remedy);
            }
            remedies.push("scale on another metric, such as requests or a queue's length, if the pods are busy while their CPU is not".into());
        }
        let percent_unused = 100 - (share_of_target * 100.0) as i64;
        let at = evidence.target_at();
        evidence
            .report(at, None, message, &remedies, reporter)
            .magnitude(percent_unused);
    }
}
