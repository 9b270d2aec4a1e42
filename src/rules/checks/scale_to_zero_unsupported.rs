//! Nothing could wake the workload from zero.

use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("scale-to-zero-unsupported"),
    severity: Severity::Error,
    summary: "The minimum is 0, with only CPU and memory metrics",
    page: r#"
CPU and memory are measured on pods, so with none there is no signal. The API server refuses such an HPA, and KEDA's own webhook
such a ScaledObject, whose minimum is 0 unless it says otherwise.

Bad:
```yaml
kind: HorizontalPodAutoscaler
spec: {minReplicas: 0}
```

Good:
```yaml
kind: HorizontalPodAutoscaler
spec: {minReplicas: 1}
```
"#,
    params: &[],
    symptom_of: &[],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::Autoscaler(check)],
};

fn check<'a>(
    _: &Context<'a>,
    _: &ResolvedTarget<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    reporter: &mut Reporter,
) {
    if autoscaler.min > 0
        || autoscaler.metrics.is_empty()
        || autoscaler.resource_metrics().count() < autoscaler.metrics.len()
    {
        return;
    }
    let default = if autoscaler.min_at.is_written() {
        ""
    } else {
        " (KEDA's default)"
    };
    let message = format!(
        "{} has a minimum of 0{default}, but CPU and memory cannot wake a workload that has no pods",
        autoscaler.id()
    );
    let help = format!(
        "set {} to 1 or more, or add a metric that exists without pods, such as a queue's length",
        autoscaler.min_at.name()
    );
    reporter
        .report(
            FieldRef::new(
                autoscaler.object,
                autoscaler.min_at.pointer(),
                "no pods, no signal",
            ),
            message,
            help,
        )
        .fix(
            autoscaler
                .errors
                .is_empty()
                .then(|| autoscaler.min_at.set(1)),
        );
}
