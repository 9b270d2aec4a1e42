//! The scale-down window is too short.

use crate::rules::prelude::*;
use crate::rules::support::window::{
    MIN_SECONDS, RequiredWindow, required_window, window_at, window_fix,
};

pub static RULE: Rule = Rule {
    id: Text::new_static("scale-down-stabilization-short"),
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
    params: &[AnyParam::Number(MIN_SECONDS)],
    symptom_of: &[],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::Autoscaler(check)],
};

fn check(
    cx: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    let RequiredWindow {
        seconds: required,
        warm_up_at,
    } = required_window(cx, resolved);
    let own_window = autoscaler.scale_down_window();
    let window = own_window.unwrap_or(cx.settings.cluster.default_window);
    if window >= required || autoscaler.never_scales_down() {
        return;
    }
    let at = window_at(autoscaler, format!("{window} s is less than {required} s"));
    let mut message = format!(
        "{} removes pods after {window} s of low demand",
        autoscaler.id()
    );
    if own_window.is_none() {
        message += " (the cluster's default)";
    }
    if warm_up_at.is_some() {
        let name = &resolved.target.id.name;
        message += &format!(", but a pod of {name} takes {required} s to warm up");
    } else {
        message += &format!(", but the policy asks for at least {required} s");
    }
    let help = format!("set behavior.scaleDown.stabilizationWindowSeconds to {required} or more");
    reporter
        .report(at, message, help)
        .magnitude(required - window)
        .add_related(warm_up_at)
        .fix(window_fix(&autoscaler, required));
}
