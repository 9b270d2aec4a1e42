//! The minimum leaves no spare pod.

use crate::rules::prelude::*;

const MIN: Param<i64> = Param {
    name: "min",
    default: 2,
    doc: "The lowest minimum",
};

pub static RULE: Rule = Rule {
    id: Text::new_static("min-replicas-low"),
    severity: Severity::Off,
    summary: "The minimum is below what the policy asks",
    page: r#"
With one pod, any restart or eviction at a quiet time is an outage. Turn this on for the namespaces where that matters. Worse: a lower minimum.

Bad:
```yaml
kind: HorizontalPodAutoscaler
spec: {minReplicas: 1}
```

Good:
```yaml
kind: HorizontalPodAutoscaler
spec: {minReplicas: 2}
```
"#,
    params: &[AnyParam::Number(MIN)],
    symptom_of: &["scale-to-zero-unsupported"],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::Autoscaler(check)],
};

fn check<'a>(
    _: &Context<'a>,
    _: &ResolvedTarget<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    reporter: &mut Reporter,
) {
    let wanted = reporter.param(&MIN);
    if autoscaler.min >= wanted {
        return;
    }
    let message = format!(
        "{} may go down to {}, but the policy asks for at least {wanted}",
        autoscaler.id(),
        text::count(autoscaler.min, "replica")
    );
    reporter
        .report(
            FieldRef::new(autoscaler.object, autoscaler.min_at.pointer(), "too few"),
            message,
            format!("set {} to {wanted}", autoscaler.min_at.name()),
        )
        .magnitude(wanted - autoscaler.min)
        .fix(
            (wanted <= autoscaler.max && autoscaler.errors.is_empty())
                .then(|| autoscaler.min_at.set(wanted)),
        );
}
