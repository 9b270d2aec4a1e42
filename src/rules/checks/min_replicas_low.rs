//! The minimum replicas are fewer than the policy asks for.

use crate::rules::prelude::*;
use crate::rules::support::autoscaler_fields::minimum_at;

const MIN: Param<i64> = Param {
    name: "min",
    default: 2,
    doc: "The lowest minimum that passes",
};

pub static RULE: Rule = Rule {
    id: Text::new_static("min-replicas-low"),
    severity: Severity::Off,
    summary: "The minimum is below what the policy asks",
    page: r#"
If a workload can scale down to one pod, any restart or eviction at a quiet time is an outage.
Turn this rule on for the namespaces where that matters.

An existing finding counts as worse when the minimum is lowered further.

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
    needs: &[Fact::MinReplicas],
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

fn check(_: &Context, _: &ResolvedTarget, autoscaler: Typed<Autoscaler>, reporter: &mut Reporter) {
    let wanted = reporter.param(&MIN);
    if autoscaler.min >= wanted {
        return;
    }
    let message = format!(
        "{} may go down to {}, but the policy asks for at least {wanted}",
        autoscaler.id(),
        text::count(autoscaler.min, "replica")
    );
    let help = format!("set {} to {wanted}", autoscaler.min_at.name());
    let finding = reporter
        .report(minimum_at(autoscaler, "too few"), message, help)
        .magnitude(wanted - autoscaler.min);
    if wanted <= autoscaler.max && autoscaler.errors.is_empty() {
        finding.fix(Some(autoscaler.min_at.set(wanted)));
    }
}
