//! A claim names a budget that is not there, or a budget names a consumer that is not.

use std::sync::Arc;

use crate::model::budget::Budget;
use crate::model::declarations::USES;
use crate::model::kinds;
use crate::model::object::Object;
use crate::rules::prelude::*;
use crate::rules::support::references::nearest_name;

pub static RULE: Rule = Rule {
    id: Text::new_static("budget-unknown"),
    severity: Severity::Warning,
    summary: "A claim names a budget that is not there, or a budget names a consumer that is not",
    page: r#"
A claim on a misspelt budget protects nothing, and a misspelt consumer is never counted.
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
    params: &[],
    symptom_of: &[],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::ScaleTarget(claims), Check::Object(consumers)],
};

fn claims(cx: &Context, resolved: &ResolvedTarget, reporter: &mut Reporter) {
    for member in resolved.target.members() {
        for (name, _) in member
            .meta
            .declared
            .uses
            .iter()
            .filter(|(name, _)| cx.view.budget(name).is_none())
        {
            if !cx.environment.sees(&kinds::BUDGET.id("", name)) {
                return reporter.unchecked("budgets could not be read");
            }
            let help = match nearest_name(cx, &kinds::BUDGET.id("", name)) {
                Some(nearest) => format!("did you mean \"{nearest}\"?"),
                None => format!("create the DownstreamBudget {name}, or correct the name"),
            };
            let message = format!(
                "{} claims budget {name}, which was not found",
                member.meta.id
            );
            reporter
                .report(
                    FieldRef::new(member, field::annotation(USES), "no such budget"),
                    message,
                    help,
                )
                .subject(name.clone())
                .basis(Basis::MissingObject);
        }
    }
}

fn consumers(cx: &Context, object: &Arc<Object>, reporter: &mut Reporter) {
    let Some(budget) = Typed::<Budget>::of(object) else {
        return;
    };
    for (id, declared) in &budget.consumers {
        if cx.view.declared_consumers(id).iter().any(|id| {
            cx.view.object(id).is_some() || !cx.view.scale_target(id).autoscalers.is_empty()
        }) {
            continue;
        }
        if !cx.environment.sees(id) {
            reporter.unchecked(format!("{} objects are not read from the cluster", id.kind));
            continue;
        }
        let help = nearest_name(cx, id)
            .map_or("correct the entry, or remove it".into(), |nearest| {
                format!("did you mean \"{nearest}\"?")
            });
        let at = FieldRef::new(
            object,
            field::pointer(&format!("spec/consumers/{}/name", declared.index)),
            "no such consumer",
        );
        let message = format!(
            "budget {} names the consumer {} {}, which was not found",
            budget.id().name,
            id.kind,
            id.path()
        );
        reporter
            .report(at, message, help)
            .subject(format!("{}/{}", id.kind, id.path()))
            .basis(Basis::MissingObject);
    }
}
