//! The scale-down window is too short.

use crate::rules::prelude::*;
use crate::rules::support::window::{
    MIN_SECONDS, RequiredWindow, needs_no_window, required_window, window_at, window_fix,
};

pub static RULE: Rule = Rule {
    id: Text::new_static("scale-down-stabilization-short"),
    severity: Severity::Error,
    summary: "The scale-down window is below the minimum or the declared warm-up",
    page: r#"
The scale-down stabilization window is how long load must stay low before pods are removed. If it
is short, a brief dip removes pods that the next burst needs.

The window must be at least `minSeconds`. It must also be at least the workload's
`scaleguard.dev/warm-up`, the time that a new pod needs to reach full speed. With a warm-up of
90 s and a window of 60 s, a pod can be removed before it has been of any use. The rule never asks
for more than 3600 s, the longest window that Kubernetes accepts.

An autoscaler that sets no window is checked with the cluster's default. The rule does not fire
when scale-down is `Disabled`, or when the maximum is 1 replica.

An existing finding counts as worse when the window falls short by more seconds.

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
    needs: &[Fact::Behavior, Fact::WarmUp],
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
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
    if window >= required || needs_no_window(&autoscaler) {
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
