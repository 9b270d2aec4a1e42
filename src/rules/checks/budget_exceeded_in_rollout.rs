//! Only the rollout surge breaks a DownstreamBudget.

use crate::model::workload::Surge;
use crate::rules::prelude::*;
use crate::rules::support::budget_share::{self, replicas_at};

pub static RULE: Rule = Rule {
    id: Text::new_static("budget-exceeded-in-rollout"),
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
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::ScaleTarget(check)],
};

fn check<'a>(cx: &Context<'a>, resolved: &ResolvedTarget<'a>, reporter: &mut Reporter) {
    let target = &resolved.target;
    for share in budget_share::of(cx, target, reporter) {
        let Some(workload) = target.object else {
            return reporter.unchecked(format!("{} was not found", target.id));
        };
        let peak = target.peak(share.replicas);
        let demand = share.claim.at(peak);
        if !share.budget.admits(&target.id.namespace)
            || share.own() > share.room()
            || demand <= share.room()
        {
            continue;
        }
        let Some((at, field)) = replicas_at(
            target,
            format!("in a rollout, {}", share.product(peak, "pod")),
        ) else {
            continue;
        };
        let spare = share.pods_that_fit() - share.replicas;
        let surge = match target.workload.map(|workload| workload.surge) {
            Some(surge @ Surge::Rolling(_)) if peak == surge.peak(share.replicas) => {
                format!(
                    "roll out with maxSurge: {spare}{}",
                    if spare == 0 {
                        " and maxUnavailable: 1"
                    } else {
                        ""
                    }
                )
            }
            _ => "use a strategy that does not run two full copies".into(),
        };
        let help = match share.replicas_that_fit_a_rollout() {
            0 => surge,
            fit => format!("set {field} to {fit} or less, or {surge}"),
        };
        let finding = reporter.report(at, share.overspent(demand, " during a rollout"), help);
        finding.basis(Basis::SharedLimit);
        finding
            .subject(share.budget.id().name.clone())
            .magnitude(demand)
            .add_related(share.fields());
        finding.add_related([FieldRef::new(
            workload,
            field::pointer("spec/strategy"),
            format!("a surge of {}", text::count(peak - share.replicas, "pod")),
        )]);
    }
}
