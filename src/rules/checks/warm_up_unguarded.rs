//! The CPU that new pods use to start up will be taken for load.

use crate::hpa::rate::{Direction, after_a_minute};
use crate::model::Seconds;
use crate::model::autoscaler::LONGEST_WINDOW;
use crate::model::id::Id;
use crate::model::pod::{Container, Pod, Role};
use crate::model::reading::Reading;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("warm-up-unguarded"),
    severity: Severity::Warning,
    summary: "A CPU-scaled workload's start-up will read as load",
    page: r#"
New pods often use a lot of CPU while they start. The HPA controller ignores that only until a pod
is ready. After that it looks like load, so the autoscaler adds more new pods, and so on up to the
maximum. The rule reports two cases:

- The pod has no readiness or startup probe, so it is ready at once. A queue's worker takes no
  requests and has nothing to probe, so this does not count for one. It is known by a trigger on a
  queue, or by having no port and a name or command such as `worker` or `sidekiq`.
- The pod starts slowly and has no startup probe, so it may turn ready too early. It counts as
  slow if it runs a JVM, or declares a warm-up time with `scaleguard.dev/warm-up`.

A startup probe that passes when the warm-up is over prevents both. In the second case, either of
these is also enough:

- A scale-up stabilization window of 30 s or more.
- Scale-up policies that in one minute allow no more than doubling, or adding 4 pods if that is
  more. From a minimum of 2 replicas, that is at most 6.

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
    needs: &[Fact::Behavior, Fact::WarmUp, Fact::MaxReplicas],
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

/// A scale-up window of this length or more counts as a slow scale-up.
const SHORTEST_USEFUL_WINDOW: Seconds = 30;

/// The scale-up window that is advised for a JVM with no declared warm-up.
const JVM_WINDOW: Seconds = 120;

/// Why start-up CPU reaches the controller.
enum Cause {
    /// A pod with no probe is ready at once.
    NoProbe,
    /// A pod may be ready before this declared warm-up is over.
    WarmUp(Seconds),
    /// A JVM may be ready while it is still compiling.
    Jvm,
}

fn check(
    cx: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    let scales_on_cpu = autoscaler
        .resource_metrics()
        .any(|metric| metric.resource == "cpu");
    if !scales_on_cpu || autoscaler.min >= autoscaler.max {
        return;
    }
    let Some(pods) = reporter.pods(resolved) else {
        return;
    };
    let pod = pods.effective_pod.pod;
    let Some(main) = main_container(pod) else {
        return;
    };
    // Istio's injector gives a placeholder its probes.
    if main.placeholder
        || pod
            .running_containers()
            .any(|container| container.startup_probe)
    {
        return;
    }
    let (warm_up, warm_up_at) = resolved
        .warm_up()
        .filter(|(seconds, _)| *seconds > 0)
        .unzip();

    let cause = if !pod
        .running_containers()
        .any(|container| container.readiness_probe)
    {
        if main.is_a_worker.0 || reads_a_queue(autoscaler) {
            return;
        }
        if cx.environment.lacks_variables {
            return reporter
                .unchecked("a saved bundle lacks the command that would show a queue worker");
        }
        Cause::NoProbe
    } else if let Some(seconds) = warm_up {
        Cause::WarmUp(seconds)
    } else if main.jvm {
        Cause::Jvm
    } else {
        return;
    };
    // A slow scale-up makes up for a probe that passes early, but not for having no probe.
    if !matches!(cause, Cause::NoProbe) && scales_up_slowly(&autoscaler) {
        return;
    }
    let at = pods.container_at(main, "startupProbe", "no startup probe");
    let message = cause.message(&resolved.target.id, autoscaler.id());
    reporter
        .report(at, message, cause.help())
        .add_related([autoscaler_at(autoscaler)])
        .add_related(warm_up_at);
}

fn reads_a_queue(autoscaler: Typed<Autoscaler>) -> bool {
    let mut triggers = autoscaler
        .object
        .triggers()
        .into_iter()
        .flat_map(|all| &all.list);
    triggers.any(|trigger| trigger.reading == Reading::Backlog)
}

/// The container that most needs a startup probe: a JVM, or else the first in `containers`.
fn main_container(pod: &Pod) -> Option<&Container> {
    let jvm = pod.running_containers().find(|container| container.jvm);
    jvm.or_else(|| {
        pod.running_containers()
            .find(|container| container.role == Role::Main)
    })
}

fn scales_up_slowly(autoscaler: &Autoscaler) -> bool {
    let Some(behavior) = &autoscaler.behavior else {
        return false;
    };
    if behavior.up.window.unwrap_or(0) >= SHORTEST_USEFUL_WINDOW {
        return true;
    }
    let min = autoscaler.min.max(1);
    let doubled_or_four_more = (2 * min).max(min + 4);
    after_a_minute(&behavior.up, Direction::Up, min) <= doubled_or_four_more
}

impl Cause {
    fn message(&self, workload: &Id, autoscaler: &Id) -> String {
        let slow_start = match self {
            Cause::NoProbe => {
                return format!(
                    "{workload} has no readiness or startup probe, so {autoscaler} counts start-up CPU as load"
                );
            }
            Cause::WarmUp(seconds) => format!("warms up for {seconds} s"),
            Cause::Jvm => "runs a JVM".into(),
        };
        format!(
            "{workload} {slow_start} with no startup probe, so its start-up CPU can make {autoscaler} add more cold pods"
        )
    }

    fn help(&self) -> String {
        let window = match *self {
            Cause::NoProbe => {
                return "add a readinessProbe or startupProbe that passes once start-up is over"
                    .into();
            }
            Cause::WarmUp(seconds) => seconds.clamp(SHORTEST_USEFUL_WINDOW, LONGEST_WINDOW),
            Cause::Jvm => JVM_WINDOW,
        };
        format!(
            "add a startupProbe that passes once it is warm, or set behavior.scaleUp.stabilizationWindowSeconds: {window}"
        )
    }
}
