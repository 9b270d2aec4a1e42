//! A workload fits a DownstreamBudget, except for the extra pods of a rollout.

use crate::model::Replicas;
use crate::model::workload::Surge;
use crate::rules::prelude::*;
use crate::rules::support::consumer::{self, Consumer, Exceeded, replicas_at};

pub static RULE: Rule = Rule {
    id: Text::new_static("budget-exceeded-in-rollout"),
    severity: Severity::Warning,
    summary: "The maximum fits a DownstreamBudget, but the rollout surge on top of it does not",
    page: r#"
A rolling update starts new pods before it stops old ones: by default 25% more, rounded up. If
that happens at peak load, the extra pods draw on the DownstreamBudget too. In the bad example, 6
replicas with 20 connections each just fit a budget of 120. A rollout adds 2 pods, and 8 x 20 =
160.

Three strategies double the pods: a blue-green Argo Rollout, a canary with traffic routing, and a
Flagger release. The rule assumes that one workload rolls out at a time, while the others that
share the budget are at their maximum replicas, or with `overcommit` also at their minimums.

An existing finding counts as worse when this workload can use more of the budget during a
rollout.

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
    needs: &[Fact::MaxReplicas, Fact::Budget, Fact::Surge],
    checks: &[Check::ScaleTarget(check)],
    ..DEFAULTS
};

fn check<'a>(cx: &Context<'a>, resolved: &ResolvedTarget<'a>, reporter: &mut Reporter) {
    let target = &resolved.target;
    for consumer in consumer::all(cx, target, reporter) {
        let Some(workload) = target.object else {
            return reporter.unchecked(format!("{} was not found", target.id));
        };
        // `budget-exceeded` reports these.
        if !consumer.is_admitted() || consumer.own_demand() > consumer.room() {
            continue;
        }
        let peak = target.peak(consumer.bound.replicas);
        let demand = consumer.claim.at(peak);
        if demand <= consumer.room() {
            continue;
        }

        let label = format!("in a rollout, {}", consumer.demand_text(peak, "pod"));
        let at = replicas_at(consumer.bound, label);
        let message = consumer.exceeded_message(consumer.tightest(), demand, Exceeded::InRollout);
        let smaller_surge = smaller_surge_remedy(&consumer, peak);
        let help = match consumer.replicas_that_fit_a_rollout() {
            0 => smaller_surge,
            fit => format!("{}, or {smaller_surge}", consumer.bound.remedy(fit)),
        };
        let surge = format!(
            "a surge of {}",
            text::count(peak - consumer.bound.replicas, "pod")
        );
        let strategy_at = FieldRef::new(workload, field::pointer("spec/strategy"), surge);
        reporter
            .report(at, message, help)
            .basis(Basis::SharedLimit)
            .subject(consumer.budget.id().name.clone())
            .magnitude(demand)
            .add_related([
                consumer.claim_at(),
                consumer.capacity_at(consumer.tightest()),
                strategy_at,
            ]);
    }
}

fn smaller_surge_remedy(consumer: &Consumer, peak: Replicas) -> String {
    // Under Flagger the peak comes from the Canary, whatever the workload's own strategy is.
    let peak_is_from_max_surge = consumer.target.workload.is_some_and(|workload| {
        matches!(workload.surge, Surge::Rolling(_))
            && workload.surge.peak(consumer.bound.replicas) == peak
    });
    if !peak_is_from_max_surge {
        return "use a strategy that does not run two full copies".into();
    }
    match consumer.pods_that_fit() - consumer.bound.replicas {
        0 => "roll out with maxSurge: 0 and maxUnavailable: 1".into(),
        spare => format!("roll out with maxSurge: {spare}"),
    }
}
