//! The target reference can never resolve.

use crate::rules::prelude::*;
use crate::rules::support::autoscaler_fields::target_ref_at;
use crate::rules::support::references::invalid_target_ref;

pub static RULE: Rule = Rule {
    id: Text::new_static("target-ref-invalid"),
    severity: Severity::Error,
    summary: "The target reference can never resolve",
    page: r#"
The HPA controller looks up `scaleTargetRef` by API group, kind and name, and ignores the version.
So `apps/v1beta1` finds a Deployment, because the group is right. `extensions/v1beta1`, `v1` and a
missing `apiVersion` never do. The one exception is OpenShift's DeploymentConfig, which plain `v1`
finds too.

The kind must also be one that can be scaled. Among Kubernetes' own, those are Deployment,
StatefulSet, ReplicaSet and ReplicationController.

Bad:
```yaml
kind: HorizontalPodAutoscaler
spec: {scaleTargetRef: {apiVersion: extensions/v1beta1}}
```

Good:
```yaml
kind: HorizontalPodAutoscaler
spec: {scaleTargetRef: {apiVersion: apps/v1}}
```
"#,
    needs: &[Fact::TargetKind],
    about: About::MisleadingMetric,
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

fn check(_: &Context, _: &ResolvedTarget, autoscaler: Typed<Autoscaler>, reporter: &mut Reporter) {
    let Some(invalid) = invalid_target_ref(&autoscaler.target) else {
        return;
    };
    let at = target_ref_at(autoscaler, invalid.key, "never resolves");
    let message = format!(
        "{} can never scale {}: {}",
        autoscaler.id(),
        autoscaler.target,
        invalid.problem
    );
    let edit = invalid
        .right
        .map(|right| Edit::add(at.pointer.clone(), right));
    reporter.report(at, message, invalid.help).fix(edit);
}
