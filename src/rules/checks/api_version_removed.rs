//! The HPA uses an API version that Kubernetes no longer serves.

use crate::model::field::Edit;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("api-version-removed"),
    severity: Severity::Error,
    summary: "The HPA uses `autoscaling/v2beta1` or `v2beta2`",
    page: r#"
Kubernetes stopped serving `v2beta1` in 1.25 and `v2beta2` in 1.26. `v2beta2` has the same fields as `v2`; `v2beta1` writes its
targets differently. The other rules still run on such an HPA.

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
    params: &[],
    symptom_of: &[],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::Autoscaler(check)],
};

fn check(_: &Context, _: &ResolvedTarget, autoscaler: Typed<Autoscaler>, reporter: &mut Reporter) {
    let version = &autoscaler.object.meta.api_version;
    let (release, same_fields) = match version.as_str() {
        "autoscaling/v2beta1" => ("1.25", false),
        "autoscaling/v2beta2" => ("1.26", true),
        _ => return,
    };
    let rest = if same_fields {
        "nothing else changes"
    } else {
        "write each target as target: {type: Utilization, averageUtilization: N} or its like"
    };
    let at = FieldRef::new(
        autoscaler.object,
        field::pointer("apiVersion"),
        format!("removed in {release}"),
    );
    let fix = same_fields.then(|| Edit {
        op: "replace",
        path: at.pointer.clone(),
        value: "autoscaling/v2".into(),
    });
    reporter
        .report(
            at,
            format!(
                "{} uses {version}, which Kubernetes {release} removed",
                autoscaler.id()
            ),
            format!("use autoscaling/v2; {rest}"),
        )
        .fix(fix);
}
