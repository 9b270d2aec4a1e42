//! Peak demand needs more replicas than the maximum.

use crate::model::{Replicas, Seconds};
use crate::rules::prelude::*;
use crate::rules::support::autoscaler_fields::maximum_at;
use crate::rules::support::evidence::{self, Evidence};
use crate::rules::support::replica_limits::most_allowed;
use crate::rules::support::usage_history::{self, MAX_AGE};

const MIN_HISTORY: Param<Option<Seconds>> = usage_history::min_history(3600);

pub static RULE: Rule = Rule {
    id: Text::new_static("usage-exceeds-max"),
    severity: Severity::Warning,
    summary: "Peak demand needs more than the maximum replicas at this target",
    page: r#"
A working autoscaler holds each pod near its target whatever the load, so only the sum over all
pods shows the demand. The rule divides the peak of that sum (`total.p99`, its 99th percentile) by
what one pod uses at the target.

In the bad example, a pod is on target at 300m, which is 60% of 500m. The peak of 2400m needs 8
replicas, but the maximum is 6. The rule never advises a maximum that a DownstreamBudget or a
`scaleguard.dev/max-replicas` annotation would refuse. Nor does it advise one for memory that is the
same in every pod whatever the load; see `memory-never-scales-down`.

The rule reads observed usage, from a WorkloadUsage object, Prometheus or the metrics API. Without
enough of it, the rule is *unchecked* (neither passed nor failed).

An existing finding counts as worse when the maximum falls short by more replicas.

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
    perPod: {p5: 200m, p50: 300m, p95: 390m, p99: 400m}
    total: {p5: 400m, p50: 1200m, p95: 2340m, p99: 2400m}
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
    perPod: {p5: 200m, p50: 300m, p95: 390m, p99: 400m}
    total: {p5: 400m, p50: 1200m, p95: 2340m, p99: 2400m}
---
kind: HorizontalPodAutoscaler
spec: {maxReplicas: 8}
```
"#,
    params: &[AnyParam::Duration(MIN_HISTORY), AnyParam::Duration(MAX_AGE)],
    symptom_of: &["quantity-suspicious", "memory-scaling-jvm"],
    needs: &[Fact::Metrics, Fact::Resources, Fact::MaxReplicas],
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
    let max = autoscaler.max;
    for evidence in evidence::gather(cx, resolved, autoscaler, &MIN_HISTORY, reporter) {
        let peak = evidence.series.total.p99;
        let needed = evidence.demand().maximum(evidence.at_target);
        if needed <= max || max == 0 {
            continue;
        }
        let message = format!(
            "{} peaks at {} {}, which at {} needs {needed} replicas, but the maximum is {max}",
            resolved.target.id.name,
            evidence.show(peak),
            evidence.metric,
            evidence.target_text()
        );
        let remedies = remedies(cx, resolved, &evidence, needed);
        let at = maximum_at(autoscaler, format!("the peak needs {needed}"));
        let target_at = evidence.target_at();
        evidence
            .report(at, Some(target_at), message, &remedies, reporter)
            .magnitude(needed - max);
    }
}

fn remedies<'a>(
    cx: &Context<'a>,
    resolved: &ResolvedTarget<'a>,
    evidence: &Evidence,
    needed: Replicas,
) -> Vec<String> {
    // More pods would each bring the same memory again, and so ask for more still.
    if evidence.is_flat_memory() {
        return vec![evidence.advice_to_drop_the_metric()];
    }
    let mut remedies = evidence.remedies_for(cx, evidence.least_that_settles(cx));
    if most_allowed(cx, &resolved.target).is_none_or(|allowed| needed <= allowed) {
        remedies.insert(
            0,
            format!("set {} to {needed}", evidence.autoscaler.max_at.name()),
        );
    } else {
        remedies
            .push("get a larger budget: the declared one has no room for enough replicas".into());
    }
    remedies
}
