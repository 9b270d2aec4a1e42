//! No scale-down window is set.

use crate::model::Seconds;
use crate::model::autoscaler::LONGEST_WINDOW;
use crate::rules::prelude::*;
use crate::rules::support::window::{needs_no_window, required_window, window_at, window_fix};

pub static RULE: Rule = Rule {
    id: Text::new_static("scale-down-stabilization-unset"),
    severity: Severity::Warning,
    summary: "No scale-down stabilization window is set",
    page: r#"
The scale-down stabilization window is how long load must stay low before pods are removed. An
autoscaler that sets none gets the cluster's default. That is usually 300 s, but it is a flag of
the controller manager, which no manifest shows and which differs between clusters.

KEDA's `cooldownPeriod` is not a substitute, because it governs only the last step to zero
replicas. The rule does not fire when scale-down is `Disabled`, or when every trigger is `cron`.

Text and Markdown reports give this warning one line for a run. The webhook gives it only when an
autoscaler is created, or its `behavior` changes.

Bad:
```yaml
kind: HorizontalPodAutoscaler
spec: {behavior: null}
```

Good:
```yaml
kind: HorizontalPodAutoscaler
spec: {behavior: {scaleDown: {stabilizationWindowSeconds: 300}}}
```
"#,
    symptom_of: &["scale-down-stabilization-short"],
    needs: &[Fact::Behavior],
    is_said_once: true,
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

fn check(
    cx: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    if autoscaler.scale_down_window().is_some()
        || needs_no_window(&autoscaler)
        || follows_a_schedule(autoscaler)
    {
        return;
    }
    let default = cx.settings.cluster.default_window;
    let advised = default.max(required_window(cx, resolved).seconds);
    let at = window_at(autoscaler, "no scale-down window");
    let message = format!(
        "{} sets no scale-down window, so the cluster's default of {default} s applies",
        autoscaler.id()
    );
    // With any `behavior` at all the controller takes another path, on which it scales up by other rules.
    let has_behavior = autoscaler.behavior.is_some();
    reporter
        .report(at, message, help(&autoscaler, advised))
        .fix(window_fix(&autoscaler, advised))
        .fix_is_safe_if(has_behavior && advised == default && default <= LONGEST_WINDOW);
}

/// A schedule cannot flap.
fn follows_a_schedule(autoscaler: Typed<Autoscaler>) -> bool {
    let triggers = autoscaler
        .object
        .triggers()
        .map_or(&[][..], |all| &all.list);
    !triggers.is_empty() && triggers.iter().all(|trigger| trigger.scaler == "cron")
}

fn help(autoscaler: &Autoscaler, advised: Seconds) -> String {
    let Some(window) = &autoscaler.window_at else {
        return format!(
            "move to autoscaling/v2 and set spec.behavior.scaleDown.stabilizationWindowSeconds: {advised}"
        );
    };
    let mut help = format!("set {}: {advised}", text::path(&window.pointer()));
    if autoscaler.keda().is_some() {
        help += " (cooldownPeriod governs only the step to zero)";
    }
    help
}
