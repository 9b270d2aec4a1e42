//! Each pod starts a scheduler that must run only once.

use crate::rules::prelude::*;
use crate::rules::support::autoscaler_fields::{lower_maximum_to, maximum_at};

pub static RULE: Rule = Rule {
    id: Text::new_static("singleton-autoscaled"),
    severity: Severity::Warning,
    summary: "The maximum is above 1, and each pod starts a scheduler that must run once",
    page: r#"
A scheduler of periodic tasks sends each task once for every copy of itself. In an autoscaled pod,
the nightly invoices go out as many times as there are replicas.

The rule reads each container's `command` and `args`. It knows Celery's beat (`celery beat`, or a
worker with `--beat` or `-B`), Huey's consumer without `--no-periodic`, Laravel's `schedule:work`
and `schedule:run`, Clockwork, Taskiq's scheduler, Dagster's daemon and Sentry's cron.

It does not fire if the container mentions RedBeat, which takes a lock, or if its script has an `if`
or a `case`, which may start the scheduler in one pod only. It cannot see an image's entrypoint. If
your tasks take a lock of their own, exempt the workload.

Bad:
```yaml
kind: Deployment
spec: {template: {spec: {containers: [{name: app, command: [celery, -A, shop, worker, --beat]}]}}}
```

Good:
```yaml
kind: Deployment
spec: {template: {spec: {containers: [{name: app, command: [celery, -A, shop, worker]}]}}}
```
"#,
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

fn check(
    _: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    if autoscaler.max <= 1 {
        return;
    }
    let Some(pods) = reporter.pods(resolved) else {
        return;
    };
    for container in pods.containers_read(None) {
        let Some(scheduler) = &container.scheduler else {
            continue;
        };
        if autoscaler.object.meta.unknown.has(Fact::MaxReplicas) {
            return reporter.unchecked("the maximum is a placeholder");
        }
        let at = pods.container_at(container, "name", format!("starts {scheduler}"));
        let message = format!(
            "each pod of {} starts {scheduler}, so under {} a periodic task runs up to {} times",
            resolved.target.id,
            autoscaler.id(),
            autoscaler.max
        );
        let help = format!(
            "move the scheduler to a Deployment of its own with one replica, or {}",
            lower_maximum_to(&autoscaler, 1)
        );
        reporter
            .report(at, message, help)
            .subject(container.name.clone())
            .add_related([maximum_at(autoscaler, "more than one pod")]);
    }
}
