//! At its minimum, the workload cannot be evicted.

use crate::model::namespace::DisruptionBudget;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("disruption-budget-blocks"),
    severity: Severity::Warning,
    summary: "At the minimum replicas, a PodDisruptionBudget allows no eviction",
    page: r#"
Node drains and upgrades then hang whenever load is low, which is when they are scheduled. Percentages round up:
`minAvailable: 60%` of 2 pods is 2. Other workloads under the same budget count with their own minimums.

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
    params: &[],
    symptom_of: &[],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::Autoscaler(check)],
};

fn check<'a>(
    cx: &Context<'a>,
    resolved: &ResolvedTarget<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    reporter: &mut Reporter,
) {
    let Some((_, pod)) = resolved.target.template() else {
        return;
    };
    let (namespace, min) = (&resolved.target.id.namespace, autoscaler.min.max(1));
    for budget in cx
        .view
        .selecting(namespace, &pod.labels)
        .into_iter()
        .filter_map(Typed::<DisruptionBudget>::of)
        .filter(|budget| !budget.allows_eviction(min))
    {
        let covered = budget
            .selector
            .iter()
            .flat_map(|selector| cx.view.selected(namespace, selector))
            .filter(|id| *id != resolved.target.id);
        let others: i64 = covered
            .filter_map(|id| cx.view.scale_target(&id).fewest_replicas())
            .fold(0, i64::saturating_add);
        if budget.allows_eviction(min.saturating_add(others)) {
            continue;
        }
        let enough = (min..=autoscaler.max)
            .take(1000)
            .find(|replicas| budget.allows_eviction(replicas.saturating_add(others)));
        let raise = enough
            .map(|replicas| format!(", or raise {} to {replicas}", autoscaler.min_at.name()))
            .unwrap_or_default();
        let field = if budget.min_available.is_some() {
            "spec/minAvailable"
        } else {
            "spec/maxUnavailable"
        };
        let message = format!(
            "{} allows no eviction while {} is at {}, so node drains hang",
            budget.id(),
            resolved.target.id,
            text::count(min, "replica")
        );
        reporter
            .report(
                FieldRef::new(budget.object, field::pointer(field), "keeps every pod"),
                message,
                format!("use maxUnavailable: 1 in the budget{raise}"),
            )
            .subject(budget.id().name.clone())
            .add_related([FieldRef::new(
                autoscaler.object,
                autoscaler.min_at.pointer(),
                "the minimum",
            )]);
    }
}
