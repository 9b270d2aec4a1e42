//! Pods run above the target even at rest.

use crate::hpa::ratio::{ratio, utilization};
use crate::model::Seconds;
use crate::rules::prelude::*;
use crate::rules::support::evidence;
use crate::rules::support::usage_history::{self, MAX_AGE};

const MIN_HISTORY: Param<Option<Seconds>> = usage_history::min_history(3600);

pub static RULE: Rule = Rule {
    id: Text::new_static("usage-above-target"),
    severity: Severity::Warning,
    summary: "Even at its quietest, a pod runs above the target",
    page: r#"
A Utilization target is a percentage of the request: a pod that requests 100m and uses 80m at rest
already reads as 80%. If that is above the target, the autoscaler adds pods that relieve nothing,
and never returns to its minimum.

The rule fires when both of these hold at quiet times, which it takes to be the 5th percentile:

- The average pod (`perPod.p5`) is above the target plus the HPA controller's tolerance of 10%.
- All pods together (`total.p5`) use enough to need more than the minimum replicas.

In the bad example, a pod is on target at 300m, which is 60% of 500m. It uses 400m, and the total
of 1600m needs 6 replicas where the minimum is 2.

The rule reads observed usage, from a WorkloadUsage object, Prometheus or the metrics API. Without
enough of it, the rule is *unchecked* (neither passed nor failed).

An existing finding counts as worse when the usage at quiet times needs more replicas.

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
    perPod: {p5: 400m, p50: 410m, p95: 420m, p99: 430m}
    total: {p5: 1600m, p50: 1640m, p95: 1680m, p99: 1720m}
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
    perPod: {p5: 400m, p50: 410m, p95: 420m, p99: 430m}
    total: {p5: 1600m, p50: 1640m, p95: 1680m, p99: 1720m}
---
kind: Deployment
spec: {template: {spec: {containers: [{name: app, resources: {requests: {cpu: 700m}}}]}}}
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
    let tolerance = cx.tolerance(&autoscaler);
    for evidence in evidence::gather(cx, resolved, autoscaler, &MIN_HISTORY, reporter) {
        let metric = evidence.metric;
        let quiet_per_pod = evidence.series.per_pod.p5;
        let quiet_total = evidence.series.total.p5;
        let needed = evidence.replicas_for(quiet_total);
        let is_above_target = ratio(metric.target, quiet_per_pod, evidence.request)
            .is_some_and(|ratio| tolerance.scales_up(ratio));
        if !is_above_target || needed <= autoscaler.min.max(1) {
            continue;
        }

        let mut usage = format!("{} {metric}", evidence.show(quiet_per_pod));
        if let Some(request) = evidence.request
            && let Some(percent) = utilization(quiet_per_pod, request)
        {
            usage += &format!(" ({percent}% of {})", evidence.show(request));
        }
        let message = format!(
            "at rest a pod of {} uses {usage}, above the {} target; {} in all asks for {needed} replicas, not {}",
            resolved.target.id.name,
            metric.target_text(),
            evidence.show(quiet_total),
            autoscaler.min
        );
        let remedies = if evidence.is_flat_memory() {
            vec![evidence.advice_to_drop_the_metric()]
        } else {
            evidence.remedies_for(
                cx,
                evidence.least_that_settles(cx).max(quiet_per_pod.0 as f64),
            )
        };
        let at = evidence.target_at();
        evidence
            .report(at, None, message, &remedies, reporter)
            .magnitude(needed);
    }
}
