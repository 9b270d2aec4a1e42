//! The scale-down window is too short.

use crate::model::Seconds;
use crate::model::autoscaler::LONGEST_WINDOW;
use crate::model::field::Edit;
use crate::rules::prelude::*;

const MIN_SECONDS: Param = Param { name: "minSeconds", kind: ParamKind::Number, default: Some(60), doc: "The shortest window" };

pub static RULE: Rule = Rule {
    id: "scale-down-stabilization-short",
    severity: Severity::Error,
    summary: "The scale-down window is below the minimum or the declared warm-up",
    page: r#"
The window is how long demand must stay low before pods go. If it is short, a dip removes pods that the next burst needs;
if it is shorter than `scaleguard.dev/warm-up`, pods go before they have been of use. An unset window counts as the
cluster's default. No more than 3600 s is ever asked, the longest that Kubernetes accepts. The rule does not fire when
scale-down is `Disabled`. Worse: more seconds are missing.

Bad:
```yaml
kind: HorizontalPodAutoscaler
spec: {behavior: {scaleDown: {stabilizationWindowSeconds: 0}}}
```

Good:
```yaml
kind: HorizontalPodAutoscaler
spec: {behavior: {scaleDown: {stabilizationWindowSeconds: 300}}}
```
"#,
    params: &[MIN_SECONDS],
    symptom_of: &[],
    checks: &[Check::Autoscaler(check)],
};

/// The shortest window that passes, with the warm-up's place if that is what asks for it.
pub fn required(cx: &Context, resolved: &ResolvedTarget) -> (Seconds, Option<FieldRef>) {
    let minimum = cx.param(&RULE, &MIN_SECONDS).unwrap_or(0);
    let (seconds, place) = resolved.warm_up().filter(|(warm_up, _)| *warm_up > minimum).unzip();
    (seconds.unwrap_or(minimum).min(LONGEST_WINDOW), place)
}

pub fn window_at(autoscaler: Typed<Autoscaler>, label: impl Into<String>) -> FieldRef {
    let in_annotation_only = autoscaler.window_at.is_none() && autoscaler.behavior.is_none();
    let pointer =
        if in_annotation_only { field::pointer("spec") } else { autoscaler.behavior_at("scaleDown/stabilizationWindowSeconds") };
    FieldRef::new(autoscaler.object, pointer, label)
}

/// No fix is offered on an invalid spec, where the parent may not be a map.
pub fn window_fix(autoscaler: &Autoscaler, seconds: Seconds) -> Option<Edit> {
    autoscaler.window_at.as_ref().filter(|_| autoscaler.errors.is_empty()).map(|field| field.set(seconds.min(LONGEST_WINDOW)))
}

fn check(cx: &Context, resolved: &ResolvedTarget, autoscaler: Typed<Autoscaler>, reporter: &mut Reporter) {
    let (required, warm_up) = required(cx, resolved);
    let window = autoscaler.scale_down_window().unwrap_or(cx.settings.cluster.default_window);
    if window >= required || autoscaler.never_scales_down() {
        return;
    }
    let whose = if autoscaler.scale_down_window().is_some() { "" } else { " (the cluster's default)" };
    let need = match warm_up {
        Some(_) => format!("a pod of {} takes {required} s to warm up", resolved.target.id.name),
        None => format!("the policy asks for at least {required} s"),
    };
    let message = format!("{} removes pods after {window} s of low demand{whose}, but {need}", autoscaler.id());
    let help = format!("set behavior.scaleDown.stabilizationWindowSeconds to {required} or more");
    reporter
        .report(window_at(autoscaler, format!("{window} s is less than {required} s")), message, help)
        .magnitude(required - window)
        .add_related(warm_up)
        .fix(window_fix(&autoscaler, required));
}
