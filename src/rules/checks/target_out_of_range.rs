//! A CPU Utilization target is outside the usual range.

use crate::model::autoscaler::ResourceMetric;
use crate::rules::prelude::*;
use crate::rules::support::autoscaler_fields::metric_at;
use crate::rules::support::target_range::{self, MAX, MIN};

pub static RULE: Rule = Rule {
    id: Text::new_static("target-out-of-range"),
    severity: Severity::Warning,
    summary: "A CPU Utilization target is very low or very high",
    page: r#"
With a very low target, you pay for idle pods and the autoscaler reacts to noise. With a very high
one, the pods have no room to take more load while new ones start. A target above 100% is legal,
but it relies on CPU beyond the request, which the node does not guarantee.

A high target passes if it is sized against the CPU limit, at between half of that and `max` percent
of it: 300% of the request is 75% of a limit of four times the request. A limit far above the target
is only a ceiling, and does not show that the pods are meant to run beyond their request.

An existing finding counts as worse when the target moves further outside the range from `min` to
`max`.

Bad:
```yaml
kind: HorizontalPodAutoscaler
spec:
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 5}}}
```

Good:
```yaml
kind: HorizontalPodAutoscaler
spec:
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}
```
"#,
    params: &[AnyParam::Number(MIN), AnyParam::Number(MAX)],
    symptom_of: &["target-unreachable"],
    needs: &[Fact::Metrics],
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

/// From this percentage of the limit on, a target is taken to be chosen with the limit in mind.
const SIZED_AGAINST_THE_LIMIT: f64 = 50.0;

fn check(
    cx: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    let (min, max) = target_range::range(cx).into_inner();
    for metric in autoscaler.utilization_metrics("cpu") {
        let Some(percent) = metric.percent() else {
            continue;
        };
        let mut report = |side: &str, bound: i64, effect: &str| {
            let at = metric_at(autoscaler, metric, format!("{side} {bound}%"));
            let message = format!(
                "{} targets {percent}% {metric}, {side} {bound}%: {effect}",
                autoscaler.id()
            );
            let help = format!(
                "set the target between {min} and {max}, and size the request so that this share of it is a pod's normal load"
            );
            reporter
                .report(at, message, help)
                .subject(metric.subject())
                .magnitude(percent.abs_diff(bound));
        };
        if percent < min {
            report("below", min, "most of what it requests sits idle");
        } else if percent > max {
            match percent_of_limit(resolved, metric, percent) {
                Some(share) if share < SIZED_AGAINST_THE_LIMIT => report(
                    "above",
                    max,
                    "while new pods start, the others rely on CPU beyond their request, which the node does not guarantee",
                ),
                Some(share) if share <= max as f64 => {}
                _ => report(
                    "above",
                    max,
                    "pods have little room left while new ones start",
                ),
            }
        }
    }
}

/// The target as a percentage of the limit. `None` without one.
fn percent_of_limit(
    resolved: &ResolvedTarget,
    metric: ResourceMetric,
    percent: i64,
) -> Option<f64> {
    let pod = &resolved.pods.as_ref().ok()?.effective_pod;
    let request = pod.metric_request("cpu", metric.container)?;
    let limit = pod.usage_limit("cpu", metric.container)?;
    Some(percent as f64 * request.0 as f64 / limit.0 as f64)
}
