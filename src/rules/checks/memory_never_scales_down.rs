//! Memory that does not fall as pods are added keeps the replicas up.

use crate::hpa::ratio::{Tolerance, ratio};
use crate::model::{Replicas, Seconds};
use crate::rules::prelude::*;
use crate::rules::support::evidence;
use crate::rules::support::usage_history::{self, MAX_AGE};

const MIN_HISTORY: Param<Option<Seconds>> = usage_history::min_history(3600);

pub static RULE: Rule = Rule {
    id: Text::new_static("memory-never-scales-down"),
    severity: Severity::Warning,
    summary: "Memory per pod hardly moves, and keeps the replicas from returning to the minimum",
    page: r#"
Many runtimes keep the memory that they once took. A pod then uses the same amount whatever the
load, and however many pods there are. Such memory does not measure load: more pods do not lower it.

Above the target, it takes the replicas to the maximum. A little below, it keeps them where they
are: at 58% against a target of 60%, 7 pods ask for 7 again. Even at 45%, 3 pods ask for 3.

The rule fires if the average pod's memory varies by less than a tenth (`perPod.p5` to `perPod.p95`),
and the controller, starting from the maximum, would stop above the minimum. It does not fire if
memory follows the load, or is far enough below the target for the extra pods to go.

The rule reads observed usage, from a WorkloadUsage object, Prometheus or the metrics API. Without
enough of it, the rule is *unchecked* (neither passed nor failed).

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
  memory:
    perPod: {p5: 595Mi, p50: 600Mi, p95: 604Mi, p99: 606Mi}
    total: {p5: 3570Mi, p50: 3600Mi, p95: 3624Mi, p99: 3636Mi}
---
kind: HorizontalPodAutoscaler
spec:
  metrics:
    - {type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 620Mi}}}
```

Good:
```yaml
kind: HorizontalPodAutoscaler
spec:
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}
```
"#,
    params: &[AnyParam::Duration(MIN_HISTORY), AnyParam::Duration(MAX_AGE)],
    symptom_of: &["quantity-suspicious", "memory-scaling-jvm"],
    needs: &[
        Fact::Metrics,
        Fact::Resources,
        Fact::MinReplicas,
        Fact::MaxReplicas,
    ],
    reads: &[&kinds::USAGE],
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
    let metrics = autoscaler
        .spec()
        .resource_metrics()
        .filter(|metric| metric.resource == "memory");
    for evidence in evidence::gather_for(metrics, cx, resolved, autoscaler, &MIN_HISTORY, reporter)
    {
        let metric = evidence.metric;
        let lowest = evidence.series.per_pod.p5;
        let Some(ratio) = ratio(metric.target, lowest, evidence.request) else {
            continue;
        };
        let stays_at = lowest_reached(autoscaler.max, ratio, cx.tolerance(&autoscaler));
        if !evidence.is_flat_memory() || stays_at <= min {
            continue;
        }
        let message = format!(
            "a pod of {} holds about {} of {metric} whatever the load, against a target of {}, so after a peak up to {stays_at} replicas stay, not {min}",
            resolved.target.id.name,
            evidence.show(evidence.series.per_pod.p50),
            evidence.target_text()
        );
        let remedies = [evidence.advice_to_drop_the_metric()];
        let at = evidence.target_at();
        evidence.report(at, None, message, &remedies, reporter);
    }
}

/// Where the controller stops on its way down from `max`, if each pod stays at `ratio` of the target.
fn lowest_reached(max: Replicas, ratio: f64, tolerance: Tolerance) -> Replicas {
    if ratio >= 1.0 || tolerance.holds(ratio) {
        return max;
    }
    // The proposal is rounded up, so it is the current count once a pod fewer would be over the target.
    let highest_that_stays = (1.0 / (1.0 - ratio)).ceil() as Replicas;
    let stays = |replicas: &Replicas| (ratio * *replicas as f64).ceil() as Replicas >= *replicas;
    (1..=max.min(highest_that_stays))
        .rev()
        .find(stays)
        .unwrap_or(0)
}
