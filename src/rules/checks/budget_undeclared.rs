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
Without a declared budget, nothing says whether the maximum is safe. Turn this on to make every team state one.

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
    params: &[],
    symptom_of: &["annotation-invalid"],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::Autoscaler(check)],
};

fn check<'a>(
    cx: &Context<'a>,
    resolved: &ResolvedTarget<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    reporter: &mut Reporter,
) {
    let target = &resolved.target;
    let has_limit = annotated_limits(cx, target).next().is_some();
    if has_limit || !cx.view.budgets_claimed(target).is_empty() {
        return;
    }
    if target.object.is_none() {
        let reason = format!("{} was not found, and may declare the budget", target.id);
        return reporter.unchecked(reason);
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
