//! An autoscaler has no budget of either form.

use crate::model::declarations::{MAX_REPLICAS, USES};
use crate::rules::prelude::*;
use crate::rules::support::replica_limits::ceilings;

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
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    let target = &resolved.target;
    if ceilings(cx, target).next().is_some() || !cx.view.budgets_claimed(target).is_empty() {
        return;
    }
    if target.object.is_none() {
        return reporter.unchecked(format!(
            "{} was not found, and may declare the budget",
            target.id
        ));
    }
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
        .report(
            FieldRef::new(
                autoscaler.object,
                autoscaler.max_at.pointer(),
                "checked against nothing",
            ),
            message,
            help,
        )
        .basis(Basis::MissingObject);
}
