//! A workload whose pods are slow to warm up may lose most of them at once.

use serde_json::json;

use crate::hpa::rate::{Direction, after_a_minute};
use crate::model::Replicas;
use crate::rules::prelude::*;
use crate::rules::support::window::scale_down_fix;

pub static RULE: Rule = Rule {
    id: Text::new_static("scale-down-unthrottled"),
    severity: Severity::Warning,
    summary: "A workload with a declared warm-up may lose more than half its pods in a minute",
    page: r#"
When the stabilization window ends, the default scale-down policy removes every spare pod within
15 s. If load then returns, the remaining pods carry it alone until new ones have warmed up.

The rule applies to a workload that declares its warm-up time with `scaleguard.dev/warm-up`. It
starts at the maximum replicas, and works out how many the scale-down policies can remove in a
minute. In the bad example, 6 pods can drop to 2, and each takes 90 s to come back.

An existing finding counts as worse when more pods can be removed in a minute.

Bad:
```yaml
kind: Deployment
metadata: {annotations: {scaleguard.dev/warm-up: 90s}}
```

Good:
```yaml
kind: Deployment
metadata: {annotations: {scaleguard.dev/warm-up: 90s}}
---
kind: HorizontalPodAutoscaler
spec: {behavior: {scaleDown: {policies: [{type: Pods, value: 1, periodSeconds: 60}]}}}
```
"#,
    needs: &[
        Fact::Behavior,
        Fact::WarmUp,
        Fact::MinReplicas,
        Fact::MaxReplicas,
    ],
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

fn check(
    _: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    let Some((warm_up, warm_up_at)) = resolved.warm_up() else {
        return;
    };
    if warm_up <= 0 {
        return;
    }
    let left = fewest_a_minute_after_the_maximum(&autoscaler);
    if left >= autoscaler.max / 2 {
        return;
    }
    let pointer = autoscaler.behavior_at("scaleDown/policies");
    let at = FieldRef::new(autoscaler.object, pointer, "too fast");
    let message = format!(
        "{} may go from {} pods to {left} within a minute, and each takes {warm_up} s to come back",
        autoscaler.id(),
        autoscaler.max
    );
    let help = "set behavior.scaleDown.policies: [{type: Pods, value: 1, periodSeconds: 60}], or a Percent of at most 50 a minute";
    let one_a_minute = json!([{"type": "Pods", "value": 1, "periodSeconds": 60}]);
    reporter
        .report(at, message, help)
        .magnitude(autoscaler.max - left)
        .add_related([warm_up_at])
        .fix(scale_down_fix(&autoscaler, |window| {
            window.sibling("policies").set(one_a_minute.clone())
        }));
}

fn fewest_a_minute_after_the_maximum(autoscaler: &Autoscaler) -> Replicas {
    let min = autoscaler.min.max(1);
    match &autoscaler.behavior {
        Some(behavior) => after_a_minute(&behavior.down, Direction::Down, autoscaler.max).max(min),
        None => min,
    }
}
