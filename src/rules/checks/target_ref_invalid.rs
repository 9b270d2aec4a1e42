//! The target reference can never resolve.

use crate::model::id::Id;
use crate::model::kinds;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "target-ref-invalid",
    severity: Severity::Error,
    summary: "The target reference can never resolve",
    page: r#"
The controller finds its target by group, kind and name, and ignores the version. So `apps/v1beta1` works, but
`extensions/v1beta1`, `v1` or no `apiVersion` at all never find a Deployment. Among Kubernetes' own kinds only Deployment,
StatefulSet, ReplicaSet and ReplicationController can be scaled.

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
    params: &[],
    symptom_of: &[],
    checks: &[Check::Autoscaler(check)],
};

/// The field at fault, why, and what to do.
pub fn fault(target: &Id) -> Option<(&'static str, String, String)> {
    if target.kind.is_empty() || !kinds::is_built_in(&target.group) || kinds::SCALABLE.iter().any(|kind| kind.is(target)) {
        return None;
    }
    let scalable = || kinds::SCALABLE.iter().chain([&&kinds::ROLLOUT, &&kinds::DEPLOYMENT_CONFIG]);
    let group = if target.group.is_empty() { "the core API group".into() } else { format!("API group {}", target.group) };
    Some(match scalable().find(|kind| kind.name == target.kind) {
        Some(kind) => (
            "apiVersion",
            format!("{group} has no {}", kind.name),
            format!("set scaleTargetRef.apiVersion to {}", kind.api_version()),
        ),
        None => {
            let names: Vec<_> = scalable().map(|kind| kind.name).collect();
            let help = if kinds::of(target).is_some() {
                "target a Deployment or StatefulSet, or remove the autoscaler".into()
            } else {
                text::suggest(&target.kind, &names)
            };
            ("kind", format!("{group} has no {} that can be scaled", target.kind), help)
        }
    })
}

fn check(_: &Context, _: &ResolvedTarget, autoscaler: Typed<Autoscaler>, reporter: &mut Reporter) {
    let Some((field, why, help)) = fault(&autoscaler.target) else { return };
    let at = FieldRef::new(autoscaler.object, field::pointer(&format!("spec/scaleTargetRef/{field}")), "never resolves");
    reporter.report(at, format!("{} can never scale {}: {why}", autoscaler.id(), autoscaler.target), help);
}
