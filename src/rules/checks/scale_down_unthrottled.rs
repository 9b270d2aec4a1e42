//! A slow starter may lose most of its pods at once.

use crate::hpa::rate::{Direction, after_a_minute};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("scale-down-unthrottled"),
    severity: Severity::Warning,
    summary: "A workload with a declared warm-up may lose more than half its pods in a minute",
    page: r#"
When the window ends, the default policy removes every spare pod in 15 s. If load then returns, the rest carry it for a whole warm-up.
The rule starts from the maximum. Worse: more pods can go in a minute.

Bad:
```yaml
kind: Deployment
metadata: {annotations: {scaleguard.dev/warm-up: 90s}}
```

Good:
```yaml
kind: Deployment
metadata: {annotations: {scaleguard.dev/warm-up: 90s}}
---
kind: HorizontalPodAutoscaler
spec: {behavior: {scaleDown: {policies: [{type: Pods, value: 1, periodSeconds: 60}]}}}
```
"#,
    params: &[],
    symptom_of: &[],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::Autoscaler(check)],
};

fn check<'a>(
    _: &Context<'a>,
    resolved: &ResolvedTarget<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    reporter: &mut Reporter,
) {
    let Some((seconds, warm_up)) = resolved.warm_up().filter(|(seconds, _)| *seconds > 0) else {
        return;
    };
    let left = autoscaler
        .behavior
        .as_ref()
        .map_or(0, |behavior| {
            after_a_minute(&behavior.down, Direction::Down, autoscaler.max)
        })
        .max(autoscaler.min.max(1));
    if left >= autoscaler.max / 2 {
        return;
    }
    let message = format!(
        "{} may go from {} pods to {left} within a minute, and each takes {seconds} s to come back",
        autoscaler.id(),
        autoscaler.max
    );
    let help = "set behavior.scaleDown.policies: [{type: Pods, value: 1, periodSeconds: 60}], or a Percent of at most 50 a minute";
    reporter
        .report(
            FieldRef::new(
                autoscaler.object,
                autoscaler.behavior_at("scaleDown/policies"),
                "too fast",
            ),
            message,
            help,
        )
        .magnitude(autoscaler.max - left)
        .add_related([warm_up]);
}
