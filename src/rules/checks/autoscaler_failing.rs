//! The controller says that it cannot scale.

use crate::index::IndexKey;
use crate::model::Seconds;
use crate::model::failure::likely_cause;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("autoscaler-failing"),
    severity: Severity::Warning,
    summary: "Live only: the HPA controller or KEDA says that it cannot scale",
    page: r#"
An autoscaler whose metric does not arrive looks like any other, and says so only in its status.
`audit` and the background audit report each, with the controller's own message and its likely cause:

- An HPA whose `ScalingActive` or `AbleToScale` has been False for over 10 minutes. That includes
  the HPA of a ScaledObject. A workload at 0 is not reported.
- A ScaledObject that is not Ready, or is in fallback. KEDA does not record since when, so this
  waits only until the object is 10 minutes old. A paused one is not reported.

The webhook never reports this to a write, since the write may be the fix. In `lint` it is unchecked.

Bad:
```yaml
kind: HorizontalPodAutoscaler
status:
  conditions:
    - {type: ScalingActive, status: "False", reason: FailedGetResourceMetric, lastTransitionTime: "2026-03-02T09:00:00Z"}
```

Good:
```yaml
kind: HorizontalPodAutoscaler
status:
  conditions:
    - {type: ScalingActive, status: "True", reason: ValidMetricFound, lastTransitionTime: "2026-03-02T09:00:00Z"}
```
"#,
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

/// New pods have no samples at first, and a metrics server restarts now and then.
const PATIENCE: Seconds = 600;

fn check(cx: &Context, _: &ResolvedTarget, autoscaler: Typed<Autoscaler>, reporter: &mut Reporter) {
    if cx.environment.is_offline() {
        return reporter.needs_cluster(Text::new_static("needs a live cluster"));
    }
    if !cx.environment.has_statuses || autoscaler.is_paused() {
        return;
    }
    let now = cx.environment.now.as_second();
    let generated = cx
        .view
        .objects(&IndexKey::GeneratedBy(autoscaler.id().clone()));
    let mut failures = [autoscaler.object]
        .into_iter()
        .chain(generated)
        .filter_map(|it| it.failure());
    let Some(failure) = failures.find(|it| it.since.is_none_or(|since| now - since > PATIENCE))
    else {
        return;
    };
    let id = autoscaler.id();
    let message = format!(
        "{id} is failing: {} ({}): {}",
        failure.condition, failure.reason, failure.message
    );
    let command = format!(
        "`scaleguard diagnose {} -n {}` tells more",
        id.name, id.namespace
    );
    let help = match likely_cause(&failure.message) {
        Some(cause) => format!("most likely {cause}; {command}"),
        None => command,
    };
    let at = FieldRef::new(
        autoscaler.object,
        field::pointer("status/conditions"),
        "failing",
    );
    reporter.report(at, message, help);
}
