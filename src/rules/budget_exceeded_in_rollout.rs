//! Only the rollout surge breaks a DownstreamBudget.

use super::prelude::*;
use super::spending::{self, replicas_at};
use crate::model::workload::Surge;

pub static RULE: Rule = Rule {
    id: "budget-exceeded-in-rollout",
    severity: Severity::Warning,
    summary: "The maximum fits a DownstreamBudget, but the rollout surge on top of it does not",
    page: r#"
A rollout starts new pods before it stops old ones: 25% more by default, rounded up. If it happens at peak load, the extra pods
draw on the budget too. A blue-green Rollout, a canary with traffic routing and a Flagger release double the pods.
One consumer is taken to roll out at a time, with the others at their maximums.
Worse: this consumer's own demand during a rollout grows.

Bad:
```yaml
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: orders-db}
spec: {capacity: 120, consumers: [{namespace: shop, kind: Deployment, name: api, perReplica: 20}]}
```

Good:
```yaml
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: orders-db}
spec: {capacity: 120, consumers: [{namespace: shop, kind: Deployment, name: api, perReplica: 20}]}
---
kind: Deployment
spec: {strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}}
```
"#,
    params: &[],
    symptom_of: &[],
    checks: &[Check::Unit(check)],
};

fn check<'a>(cx: &Context<'a>, scaled: &Scaled<'a>, sink: &mut Sink) {
    let unit = &scaled.unit;
    for spending in spending::of(cx, unit, sink) {
        let Some(workload) = unit.workload else { return sink.unchecked(format!("{} was not found", unit.id)) };
        let peak = unit.peak(spending.replicas);
        let demand = spending.claim.at(peak);
        if !spending.budget.admits(&unit.id.namespace) || spending.own() > spending.room() || demand <= spending.room() {
            continue;
        }
        let Some((at, field)) = replicas_at(unit, format!("in a rollout, {}", spending.product(peak, "pod"))) else { continue };
        let spare = spending.pods_that_fit() - spending.replicas;
        let surge = match workload.surge {
            Surge::Rolling(_) if peak == workload.surge.peak(spending.replicas) => {
                format!("roll out with maxSurge: {spare}{}", if spare == 0 { " and maxUnavailable: 1" } else { "" })
            }
            _ => "use a strategy that does not run two full copies".into(),
        };
        let help = match spending.replicas_that_fit_a_rollout() {
            0 => surge,
            fit => format!("set {field} to {fit} or less, or {surge}"),
        };
        let finding = sink.report(at, spending.overspent(demand, " during a rollout"), help);
        finding.guarded = true;
        finding.subject(spending.budget.id().name.clone()).magnitude(demand).see(spending.places());
        finding.see([Place::new(
            workload.object,
            slot::pointer("spec/strategy"),
            format!("a surge of {}", words::count(peak - spending.replicas, "pod")),
        )]);
    }
}
