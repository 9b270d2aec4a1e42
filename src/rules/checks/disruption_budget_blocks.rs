//! At the autoscaler's minimum, a PodDisruptionBudget lets no pod be evicted.

use itertools::Itertools;

use crate::index::SelectorOf;
use crate::model::Replicas;
use crate::model::id::Id;
use crate::model::namespace::DisruptionBudget;
use crate::rules::prelude::*;
use crate::rules::support::autoscaler_fields::minimum_at;

pub static RULE: Rule = Rule {
    id: Text::new_static("disruption-budget-blocks"),
    severity: Severity::Warning,
    summary: "At the minimum replicas, a PodDisruptionBudget allows no eviction",
    page: r#"
If a PodDisruptionBudget needs every pod that runs at the autoscaler's minimum, no pod can be
evicted while load is low. Node drains and upgrades then hang, and quiet times are just when they
are scheduled.

Percentages round up: with 2 pods, `minAvailable: 60%` needs both. If the PodDisruptionBudget also
covers other workloads, each is counted at its own minimum.

Bad:
```yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: api}
spec: {selector: {matchLabels: {app: api}}, minAvailable: 2}
```

Good:
```yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: api}
spec: {selector: {matchLabels: {app: api}}, maxUnavailable: 1}
```
"#,
    needs: &[Fact::MinReplicas, Fact::Disruptions],
    reads: &[&kinds::DISRUPTION_BUDGET],
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

/// How many replica counts are tried in the search for a minimum that allows an eviction.
const MOST_COUNTS_TRIED: usize = 1000;

fn check(
    cx: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    let Some((_, pod)) = resolved.target.template() else {
        return;
    };
    let id = &resolved.target.id;
    let min = autoscaler.min.max(1);
    for object in cx
        .view
        .selecting(SelectorOf::DisruptionBudget, &id.namespace, &pod.labels)
    {
        let Some(budget) = Typed::<DisruptionBudget>::of(object) else {
            continue;
        };
        if budget.allows_eviction(min) {
            continue;
        }
        let others = pods_of_other_workloads(cx, &budget, id);
        let allows_eviction =
            |replicas: Replicas| budget.allows_eviction(replicas.saturating_add(others));
        if allows_eviction(min) {
            continue;
        }

        let message = format!(
            "{} allows no eviction while {id} is at {}, so node drains hang",
            budget.id(),
            text::count(min, "replica")
        );
        let mut help = String::from("use maxUnavailable: 1 in the budget");
        let mut counts = (min..=autoscaler.max).take(MOST_COUNTS_TRIED);
        if let Some(enough) = counts.find(|replicas| allows_eviction(*replicas)) {
            help += &format!(", or raise {} to {enough}", autoscaler.min_at.name());
        }
        reporter
            .report(threshold_at(budget), message, help)
            .subject(budget.id().name.clone())
            .add_related([minimum_at(autoscaler, "the minimum")]);
    }
}

/// The fewest pods that the budget covers apart from those of `workload`, counted only as far as more of them could matter.
fn pods_of_other_workloads(cx: &Context, budget: &DisruptionBudget, workload: &Id) -> Replicas {
    let Some(selector) = &budget.selector else {
        return 0;
    };
    let mut pods: Replicas = 0;
    for id in cx
        .view
        .each_selected(&workload.namespace, selector)
        .unique()
    {
        if budget.allows_eviction(pods.saturating_add(1))
            || !budget.allows_eviction(i32::MAX.into())
        {
            break;
        }
        if id != *workload
            && let Some(replicas) = cx.view.scale_target(&id).fewest_replicas()
        {
            pods = pods.saturating_add(replicas);
        }
    }
    pods
}

fn threshold_at(budget: Typed<DisruptionBudget>) -> FieldRef {
    let path = if budget.min_available.is_some() {
        "spec/minAvailable"
    } else {
        "spec/maxUnavailable"
    };
    FieldRef::new(budget.object, field::pointer(path), "keeps every pod")
}
