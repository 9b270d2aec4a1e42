//! Pods run above the target even at rest.

use crate::hpa::ratio::{ratio, utilization};
use crate::model::Seconds;
use crate::rules::prelude::*;
use crate::rules::support::evidence::{self, MAX_AGE};

const MIN_HISTORY: Param<Option<Seconds>> = evidence::min_history(3600);

pub static RULE: Rule = Rule {
    id: Text::new_static("usage-above-target"),
    severity: Severity::Warning,
    summary: "Even at its quietest, a pod runs above the target",
    page: r#"
A target is a share of the request: a pod that requests 100m and uses 80m at rest already reads as 80%. The autoscaler then adds
pods that relieve nothing, and never returns to its minimum. The rule fires when `perPod.p5` is above the target plus tolerance,
and quiet-time demand (`total.p5`) asks for more than the minimum. Worse: quiet-time demand asks for more replicas.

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
    symptom_of: &["quantity-suspicious"],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::Autoscaler(check)],
};

fn check<'a>(
    cx: &Context<'a>,
    resolved: &ResolvedTarget<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    reporter: &mut Reporter,
) {
    for evidence in evidence::gather(cx, resolved, autoscaler, &MIN_HISTORY, reporter) {
        let (metric, each, total) = (
            evidence.metric,
            evidence.series.per_pod.p5,
            evidence.series.total.p5,
        );
        let wanted = evidence.replicas_for(total);
        if wanted <= autoscaler.min.max(1)
            || !ratio(metric.target, each, evidence.request)
                .is_some_and(|ratio| cx.tolerance(&autoscaler).scales_up(ratio))
        {
            continue;
        }
        let share = evidence
            .request
            .and_then(|request| {
                Some(format!(
                    " ({}% of {})",
                    utilization(each, request)?,
                    evidence.show(request)
                ))
            })
            .unwrap_or_default();
        let message = format!(
            "at rest a pod of {} uses {} {metric}{share}, above the {} target; {} in all asks for {wanted} replicas, not {}",
            resolved.target.id.name,
            evidence.show(each),
            metric.target_text(),
            evidence.show(total),
            autoscaler.min
        );
        let ways = evidence.ways_to_settle_at(cx, each.0 as f64);
        evidence
            .report(None, message, &ways, reporter)
            .magnitude(wanted);
    }
}
