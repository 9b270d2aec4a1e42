//! The HPA uses an API version that Kubernetes no longer serves.

use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("api-version-removed"),
    severity: Severity::Error,
    summary: "The HPA uses `autoscaling/v2beta1` or `v2beta2`",
    page: r#"
Kubernetes stopped serving `autoscaling/v2beta1` in 1.25, and `v2beta2` in 1.26. `v2beta2` has the
same fields as `v2`, so only the `apiVersion` needs to change. `v2beta1` writes its metric targets
differently. The other rules still run on an HPA of either version.

Bad:
```yaml
apiVersion: autoscaling/v2beta2
kind: HorizontalPodAutoscaler
```

Good:
```yaml
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
```
"#,
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

fn check(_: &Context, _: &ResolvedTarget, autoscaler: Typed<Autoscaler>, reporter: &mut Reporter) {
    match autoscaler.object.meta.api_version.as_str() {
        "autoscaling/v2beta1" => {
            let help = "use autoscaling/v2; write each target as target: {type: Utilization, averageUtilization: N} or its like";
            report(autoscaler, "1.25", help, reporter);
        }
        "autoscaling/v2beta2" => {
            let help = "use autoscaling/v2; nothing else changes";
            report(autoscaler, "1.26", help, reporter);
        }
        _ => {}
    }
}

fn report(autoscaler: Typed<Autoscaler>, removed_in: &str, help: &str, reporter: &mut Reporter) {
    let label = format!("removed in {removed_in}");
    let at = FieldRef::new(autoscaler.object, field::pointer("apiVersion"), label);
    let message = format!(
        "{} uses {}, which Kubernetes {removed_in} removed",
        autoscaler.id(),
        autoscaler.object.meta.api_version
    );
    let edits = autoscaler
        .conversion()
        .map(|conversion| conversion.edits.clone());
    // A field that the old version dropped as unknown may take effect in the new one.
    reporter
        .report(at, message, help)
        .fix(edits.unwrap_or_default())
        .fix_is_safe_if(autoscaler.errors.is_empty());
}
