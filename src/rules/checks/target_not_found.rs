//! The workload that an autoscaler names does not exist.

use crate::model::id::Id;
use crate::model::kinds::{self, Kind};
use crate::model::loaded::MissingTargetHint;
use crate::rules::prelude::*;
use crate::rules::support::autoscaler_fields::target_ref_at;
use crate::rules::support::references::{did_you_mean, invalid_target_ref};

pub static RULE: Rule = Rule {
    id: Text::new_static("target-not-found"),
    severity: Severity::Warning,
    summary: "The autoscaler's target is not there",
    page: r#"
An autoscaler does nothing if the workload in its `scaleTargetRef` does not exist. The rules that
need that workload are then *unchecked* (neither passed nor failed).

The workload may simply be created later. If the policy makes this an error, the webhook denies an
autoscaler that comes before its workload. `lint` leaves the rule unchecked where the target may be
in something that it could not read, such as a chart from another repository.

Bad:
```yaml
kind: HorizontalPodAutoscaler
spec: {scaleTargetRef: {name: apl}}
```

Good:
```yaml
kind: HorizontalPodAutoscaler
spec: {scaleTargetRef: {name: api}}
```
"#,
    needs: &[Fact::TargetKind],
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

fn check(
    cx: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    if resolved.target.object.is_some() {
        return;
    }
    let target = &autoscaler.target;
    // `autoscaler-invalid` and `target-ref-invalid` report these.
    if target.name.is_empty() || target.kind.is_empty() || invalid_target_ref(target).is_some() {
        return;
    }
    if !cx.environment.reads_kind_of(target) {
        let reason = format!("{} objects are not read from the cluster", target.kind);
        return reporter.unchecked(reason);
    }
    let hint = cx.environment.missing_target_hints.get(target);
    if let Some(MissingTargetHint::Unread(place)) = hint {
        return reporter.unchecked(format!("{target} may be defined by {place}"));
    }

    let mut message = format!("{} scales {target}, which was not found", autoscaler.id());
    if !target.namespace.is_empty() {
        message += &format!(" in namespace {}", target.namespace);
    }
    let (key, help) = if let Some(kind) = kind_with_the_same_name(cx, target) {
        let help = format!(
            "did you mean kind: {} with apiVersion: {}?",
            kind.name,
            kind.api_version()
        );
        ("kind", help)
    } else if let Some(MissingTargetHint::Namespace(other)) = hint {
        let help = format!(
            "{target} exists in namespace {other}, and an autoscaler can only scale a workload in its own namespace"
        );
        ("name", help)
    } else if let Some(help) = did_you_mean(cx, target) {
        ("name", help)
    } else {
        let help =
            "check the name and the namespace; if the target is defined elsewhere, include it";
        ("name", help.into())
    };
    reporter
        .report(target_ref_at(autoscaler, key, "not found"), message, help)
        .basis(Basis::MissingObject);
}

/// The kind of a scalable workload that has the target's name and namespace.
fn kind_with_the_same_name(cx: &Context, target: &Id) -> Option<&'static Kind> {
    let mut scalable = kinds::SCALABLE.iter().copied().chain([&kinds::ROLLOUT]);
    scalable.find(|kind| {
        let id = kind.id(&target.namespace, &target.name);
        cx.view.object(&id).is_some()
    })
}
