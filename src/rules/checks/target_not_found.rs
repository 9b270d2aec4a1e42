//! The target is not there.

use crate::model::kinds;
use crate::rules::prelude::*;
use crate::rules::support::references::{invalid_target_ref, nearest_name};

pub static RULE: Rule = Rule {
    id: Text::new_static("target-not-found"),
    severity: Severity::Warning,
    summary: "The autoscaler's target is not there",
    page: r#"
An autoscaler with no target does nothing, and the rules that need the target are unchecked. The target may simply come later,
so admission never denies for this, whatever the policy says.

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
    params: &[],
    symptom_of: &[],
    admission: AtAdmission::Warn,
    checks: &[Check::Autoscaler(check)],
};

fn check(
    cx: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    let target = &autoscaler.target;
    if resolved.target.object.is_some()
        || target.name.is_empty()
        || target.kind.is_empty()
        || invalid_target_ref(target).is_some()
    {
        return;
    }
    if !cx.environment.sees(target) {
        return reporter.unchecked(format!(
            "{} objects are not read from the cluster",
            target.kind
        ));
    }
    let other_kind = kinds::SCALABLE
        .iter()
        .chain([&&kinds::ROLLOUT])
        .find(|kind| {
            cx.view
                .object(&kind.id(&target.namespace, &target.name))
                .is_some()
        });
    let (field, help) = match (other_kind, nearest_name(cx, target)) {
        (Some(kind), _) => (
            "kind",
            format!(
                "did you mean kind: {} with apiVersion: {}?",
                kind.name,
                kind.api_version()
            ),
        ),
        (None, Some(nearest)) => ("name", format!("did you mean \"{nearest}\"?")),
        (None, None) => (
            "name",
            "check the name and the namespace; if the target is defined elsewhere, include it"
                .into(),
        ),
    };
    let place = if target.namespace.is_empty() {
        String::new()
    } else {
        format!(" in namespace {}", target.namespace)
    };
    let at = FieldRef::new(
        autoscaler.object,
        field::pointer(&format!("spec/scaleTargetRef/{field}")),
        "not found",
    );
    reporter
        .report(
            at,
            format!(
                "{} scales {target}, which was not found{place}",
                autoscaler.id()
            ),
            help,
        )
        .basis(Basis::MissingObject);
}
