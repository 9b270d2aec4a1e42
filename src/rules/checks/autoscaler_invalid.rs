//! The autoscaler's spec is invalid.

use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("autoscaler-invalid"),
    severity: Severity::Error,
    summary: "The spec is invalid in a way that no other rule names",
    page: r#"
This rule reports a minimum above the maximum, a value that is out of range or of the wrong type,
and an unknown field in an HPA's `spec` or in any `behavior`. The API server would refuse such an
HPA, or silently drop the field. KEDA may accept such a ScaledObject and then fail to run it.

An HPA that an API server has already validated is never reported.

Bad:
```yaml
kind: HorizontalPodAutoscaler
spec: {minReplicas: 8, maxReplicas: 6}
```

Good:
```yaml
kind: HorizontalPodAutoscaler
spec: {minReplicas: 2, maxReplicas: 6}
```
"#,
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

fn check(_: &Context, _: &ResolvedTarget, autoscaler: Typed<Autoscaler>, reporter: &mut Reporter) {
    for error in &autoscaler.errors {
        let at = FieldRef::new(autoscaler.object, error.at.clone(), "invalid");
        let message = format!(
            "{} is invalid: {} {}",
            autoscaler.id(),
            text::path(&error.at),
            error.problem
        );
        reporter
            .report(at, message, &error.help)
            .subject(error.path_without_indexes())
            .fix(error.fix.0.clone());
    }
}
