//! Neither a DownstreamBudget nor a `max-replicas` annotation limits an autoscaler.

use crate::model::declarations::{MAX_REPLICAS, USES};
use crate::rules::prelude::*;
use crate::rules::support::autoscaler_fields::maximum_at;
use crate::rules::support::replica_limits::annotated_limits;

pub static RULE: Rule = Rule {
    id: Text::new_static("budget-undeclared"),
    severity: Severity::Off,
    summary: "An autoscaler has no budget of either form",
    page: r#"
A budget says how much load the things that the pods call can take. It is either a
DownstreamBudget object that the workload uses, or a `scaleguard.dev/max-replicas` annotation.
Without one, nothing says whether the autoscaler's maximum is safe. Turn this rule on to make
every team declare a budget.

Bad:
```yaml
kind: HorizontalPodAutoscaler
spec: {maxReplicas: 10}
```

Good:
```yaml
kind: HorizontalPodAutoscaler
metadata: {annotations: {scaleguard.dev/max-replicas: "10"}}
spec: {maxReplicas: 10}
```
"#,
    symptom_of: &["annotation-invalid"],
    needs: &[Fact::MaxReplicas, Fact::Budget],
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

fn check<'a>(
    cx: &Context<'a>,
    resolved: &ResolvedTarget<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    reporter: &mut Reporter,
) {
    let target = &resolved.target;
    let has_limit = annotated_limits(cx, target).next().is_some();
    if has_limit || !cx.view.budgets_declared(target).is_empty() {
        return;
    }
    if target.object.is_none() {
        let reason = format!("{} was not found, and may declare the budget", target.id);
        return reporter.unchecked(reason);
    }
    if cx.environment.forbidden_kinds.contains(&&kinds::BUDGET) {
        return reporter.forbidden(&kinds::BUDGET);
    }
    let at = maximum_at(autoscaler, "checked against nothing");
    let message = format!(
        "{} may scale to {}, and no budget says whether that is safe",
        autoscaler.id(),
        text::count(autoscaler.max, "replica")
    );
    let help = format!(
        "annotate it with {USES}: \"BUDGET=AMOUNT\", or with {MAX_REPLICAS}: \"{}\" if its dependencies can take that",
        autoscaler.max
    );
    reporter
        .report(at, message, help)
        .basis(Basis::MissingObject);
}
