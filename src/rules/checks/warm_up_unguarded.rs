//! Start-up CPU will read as load.

use crate::hpa::rate::{Direction, after_a_minute};
use crate::model::pod::Role;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("warm-up-unguarded"),
    severity: Severity::Warning,
    summary: "A CPU-scaled workload's start-up will read as load",
    page: r#"
The controller ignores a new pod's CPU only until the pod is ready. With no probe, that is at once. A slow starter (a declared warm-up, or a JVM)
that turns ready early then asks for more cold pods, and so on up to the maximum. A startup probe that passes when the warm-up is over prevents it.
So does a damped scale-up: a window of 30 s or more, or policies that allow no more than doubling, or 4 pods, in a minute.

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
spec: {behavior: {scaleUp: {stabilizationWindowSeconds: 90}}}
```
"#,
    params: &[],
    symptom_of: &[],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::Autoscaler(check)],
};

fn is_damped(autoscaler: &Autoscaler) -> bool {
    let from = autoscaler.min.max(1);
    autoscaler.behavior.as_ref().is_some_and(|behavior| {
        behavior.up.window >= Some(30)
            || after_a_minute(&behavior.up, Direction::Up, from) <= (2 * from).max(from + 4)
    })
}

fn check<'a>(
    _: &Context<'a>,
    resolved: &ResolvedTarget<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    reporter: &mut Reporter,
) {
    if autoscaler.min >= autoscaler.max
        || !autoscaler
            .resource_metrics()
            .any(|metric| metric.resource == "cpu")
    {
        return;
    }
    let Some(pods) = reporter.pods(resolved) else {
        return;
    };
    let pod = pods.effective_pod.pod;
    let jvm = pod.counted().find(|container| container.jvm);
    // An injector brings the probes of a container that it completes.
    let Some(main) = jvm
        .or(pod.counted().find(|container| container.role == Role::Main))
        .filter(|container| !container.placeholder)
    else {
        return;
    };
    if pod.counted().any(|container| container.startup_probe) {
        return;
    }
    let (id, warm_up) = (
        &resolved.target.id,
        resolved.warm_up().filter(|(seconds, _)| *seconds > 0),
    );
    let slow = warm_up
        .as_ref()
        .map(|(seconds, _)| format!("warms up for {seconds} s"))
        .or(jvm.map(|_| "runs a JVM".into()));
    let (message, help) = match slow {
        _ if !pod.counted().any(|container| container.readiness_probe) => (
            format!(
                "{id} has no readiness or startup probe, so {} counts start-up CPU as load",
                autoscaler.id()
            ),
            "add a readinessProbe or startupProbe that passes once start-up is over".into(),
        ),
        Some(slow) if !is_damped(&autoscaler) => (
            format!(
                "{id} {slow} with no startup probe, so its start-up CPU can make {} add more cold pods",
                autoscaler.id()
            ),
            format!(
                "add a startupProbe that passes once it is warm, or set behavior.scaleUp.stabilizationWindowSeconds: {}",
                warm_up
                    .as_ref()
                    .map_or(120, |(seconds, _)| (*seconds).clamp(30, 3600))
            ),
        ),
        _ => return,
    };
    reporter
        .report(
            FieldRef::new(
                pods.workload,
                pod.container_at(main, "startupProbe"),
                "no startup probe",
            ),
            message,
            help,
        )
        .add_related([autoscaler_at(autoscaler)])
        .add_related(warm_up.map(|(_, place)| place));
}
