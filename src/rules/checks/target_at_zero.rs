//! The manifest sets `replicas: 0`, which switches the HPA off.

use crate::rules::prelude::*;
use crate::rules::support::autoscaler_fields::minimum_at;
use crate::rules::support::pinned::unpin;

pub static RULE: Rule = Rule {
    id: Text::new_static("target-at-zero"),
    severity: Severity::Warning,
    summary: "The manifest sets `replicas: 0`, which switches the HPA off",
    page: r#"
The HPA controller leaves a workload with 0 replicas alone, and reports `ScalingDisabled`. It does
not even raise it to `minReplicas`. So a manifest with `replicas: 0` runs no pods, and each apply
takes it back there. That holds with a minimum of 0 too: the controller wakes a workload only if it
took it to 0 itself. Where this rule fires, it takes the place of `replicas-pinned`.

It does not fire under KEDA, which wakes a workload itself, or for an HPA that an operator generates.
Nor does it for the original of a Flagger Canary, which rests at 0, or where
Argo CD ignores the field. In a cluster it fires only if the 0 came from a manifest, so
`kubectl scale --replicas=0` is never denied.

The policy `recommended` makes this rule an error. To switch a workload off on purpose, remove its
HPA too, or exempt it.

Bad:
```yaml
kind: Deployment
spec: {replicas: 0}
```

Good:
```yaml
kind: Deployment
spec: {replicas: null}
```
"#,
    needs: &[Fact::Replicas],
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

fn check(
    cx: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    let target = &resolved.target;
    let Some(workload) = target.workload.filter(|workload| workload.pinned_at_zero) else {
        return;
    };
    let has_keda = !target.http_scalers.is_empty()
        || target.autoscalers.iter().any(|each| each.keda().is_some());
    if has_keda || autoscaler.object.meta.owner.is_some() || target.has_canary() {
        return;
    }
    if cx.environment.forbidden_kinds.contains(&&kinds::CANARY) {
        return reporter.forbidden(&kinds::CANARY);
    }
    let at = FieldRef::new(
        workload.object,
        workload.replicas_at.pointer(),
        "switches the HPA off",
    );
    let effect = match autoscaler.min {
        _ if autoscaler.object.meta.unknown.has(Fact::MinReplicas) => "no pod runs".into(),
        0 => "never wakes it: an HPA scales up from 0 only if it scaled down to 0 itself".into(),
        min => format!("no pod runs despite its minimum of {min}"),
    };
    let message = format!(
        "{} sets replicas to 0, so {} does nothing, and {effect}",
        workload.id(),
        autoscaler.id()
    );
    let help = "delete the line, and scale it to 1 if it is already running with 0; to keep it off, remove the HPA";
    reporter
        .report(at, message, help)
        .add_related([minimum_at(autoscaler, "never applied")])
        .fix(unpin(cx, workload));
}
