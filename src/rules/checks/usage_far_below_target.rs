//! Even peak demand stays far under the target.

use crate::model::Seconds;
use crate::model::quantity::Milli;
use crate::rules::prelude::*;
use crate::rules::support::evidence::{self, MAX_AGE};

const MIN_HISTORY: Param<Option<Seconds>> = evidence::min_history(86_400);

pub static RULE: Rule = Rule {
    id: Text::new_static("usage-far-below-target"),
    severity: Severity::Warning,
    summary: "Peak demand on the minimum replicas stays under half the target",
    page: r#"
If peak demand (`total.p99`), spread over the minimum, never comes near the target, the request is oversized: the cluster
reserves what the pods do not use, and the metric never acts. Worse: the peak is a smaller share of the target.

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
        let (peak, min) = (evidence.series.total.p99, autoscaler.min.max(1));
        let each = peak.0 as f64 / min as f64;
        let share = each / evidence.at_target;
        if share >= 0.5 {
            continue;
        }
        let message = format!(
            "{} peaks at {} {}, or {} a pod on {}, under half its target of {}",
            resolved.target.id.name,
            evidence.show(peak),
            evidence.metric,
            evidence.show(Milli(each.ceil() as i64)),
            text::count(min, "replica"),
            evidence.target_text()
        );
        let ways = evidence.ways_to_settle_at(cx, each);
        evidence
            .report(None, message, &ways, reporter)
            .magnitude(100 - (share * 100.0) as i64);
    }
}
