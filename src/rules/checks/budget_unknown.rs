//! A claim names a budget that is not there, or a budget names a consumer that is not.

use std::sync::Arc;

use crate::model::budget::Budget;
use crate::model::declarations::USES;
use crate::model::id::Id;
use crate::model::object::Object;
use crate::rules::prelude::*;
use crate::rules::support::references::did_you_mean;

pub static RULE: Rule = Rule {
    id: Text::new_static("budget-unknown"),
    severity: Severity::Warning,
    summary: "A claim names a budget that is not there, or a budget names a consumer that is not",
    page: r#"
A workload and a DownstreamBudget are linked by name, in either direction:

- The annotation `scaleguard.dev/uses: orders-db=10` is a *claim*: each pod uses 10 of the budget
  `orders-db`. If the budget's name is misspelt, the claim protects nothing.
- A budget's `spec.consumers` lists workloads that use it. One whose name is misspelt is never
  counted.

`lint` sees only the files that it is given, so give it the budget's file too.

Bad:
```yaml
kind: HorizontalPodAutoscaler
metadata: {annotations: {scaleguard.dev/uses: orders-db=10}}
```

Good:
```yaml
kind: HorizontalPodAutoscaler
metadata: {annotations: {scaleguard.dev/uses: orders-db=10}}
---
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: orders-db}
spec: {capacity: 120}
```
"#,
    checks: &[
        Check::ScaleTarget(check_claims),
        Check::Object(check_consumers),
    ],
    ..DEFAULTS
};

fn check_claims(cx: &Context, resolved: &ResolvedTarget, reporter: &mut Reporter) {
    for object in resolved.target.members() {
        for (name, _) in &object.meta.declared.uses {
            if cx.view.budget(name).is_some() {
                continue;
            }
            let budget_id = kinds::BUDGET.id("", name);
            if !cx.environment.reads_kind_of(&budget_id) {
                return reporter.unchecked("budgets could not be read");
            }
            let at = FieldRef::new(object, field::annotation(USES), "no such budget");
            let id = &object.meta.id;
            let message = format!("{id} claims budget {name}, which was not found");
            let help = did_you_mean(cx, &budget_id).unwrap_or_else(|| {
                format!("create the DownstreamBudget {name}, or correct the name")
            });
            reporter
                .report(at, message, help)
                .subject(name.clone())
                .basis(Basis::MissingObject);
        }
    }
}

fn check_consumers(cx: &Context, object: &Arc<Object>, reporter: &mut Reporter) {
    let Some(budget) = Typed::<Budget>::of(object) else {
        return;
    };
    for (id, entry) in &budget.consumers {
        if consumer_exists(cx, id) {
            continue;
        }
        if !cx.environment.reads_kind_of(id) {
            reporter.unchecked(format!("{} objects are not read from the cluster", id.kind));
            continue;
        }
        let pointer = field::pointer(&format!("spec/consumers/{}/name", entry.index));
        let at = FieldRef::new(object, pointer, "no such consumer");
        let message = format!(
            "budget {} names the consumer {} {}, which was not found",
            budget.id().name,
            id.kind,
            id.path()
        );
        let help = did_you_mean(cx, id).unwrap_or_else(|| "correct the entry, or remove it".into());
        reporter
            .report(at, message, help)
            .subject(format!("{}/{}", id.kind, id.path()))
            .basis(Basis::MissingObject);
    }
}

/// An autoscaler that targets the consumer is enough, since its maximum is what the budget counts.
fn consumer_exists(cx: &Context, consumer: &Id) -> bool {
    let candidates = cx.view.declared_consumers(consumer);
    candidates
        .iter()
        .any(|id| cx.view.object(id).is_some() || cx.view.scale_target(id).is_autoscaled())
}
