//! Someone sets the replicas by hand.

use crate::model::Replicas;
use crate::model::id::Id;
use crate::rules::prelude::*;
use crate::rules::support::replica_limits::most_allowed;

pub static RULE: Rule = Rule {
    id: Text::new_static("manual-scale"),
    severity: Severity::Warning,
    summary: "Admission only: someone scales an autoscaled workload, or scales a consumer past its budget",
    page: r#"
The webhook warns of a change to a workload's replicas, as by `kubectl scale`, in two cases:

- The workload has an autoscaler. That will undo the change at its next sync, or when its
  stabilization window ends. Scaling to 0 is different: it switches an HPA off.
- The new count is more than the workload's budget allows. A budget is a DownstreamBudget that the
  workload uses, or a `scaleguard.dev/max-replicas` annotation.

Scaling by hand is how people recover from incidents, so by default this only warns. But where no
autoscaler is scaling a consumer of a DownstreamBudget, the count is its demand, and
`budget-exceeded` checks it like any other write.

The bad example stands for `kubectl scale --replicas=20`. The good one holds that count by raising
the minimum.

Bad:
```yaml
kind: Deployment
spec: {replicas: 20}
```

Good:
```yaml
kind: HorizontalPodAutoscaler
spec: {minReplicas: 20, maxReplicas: 30}
```
"#,
    admission: AtAdmission::AlsoOnScale,
    checks: &[Check::ScaleTarget(check)],
    ..DEFAULTS
};

fn check<'a>(cx: &Context<'a>, resolved: &ResolvedTarget<'a>, reporter: &mut Reporter) {
    let target = &resolved.target;
    if cx.environment.manually_scaled.as_ref() != Some(&target.id) {
        return;
    }
    let Some(workload) = target.object else {
        return;
    };
    let replicas = workload.replicas().map_or(0, |(replicas, _)| replicas);
    let at = FieldRef::new(workload, field::pointer("spec/replicas"), "set by hand");
    if let Some(autoscaler) = target.largest_autoscaler()
        && !autoscaler.is_paused()
    {
        report_autoscaled(at.clone(), &target.id, replicas, autoscaler, reporter);
    }
    if !cx.view.is_counted_by_its_replicas(target)
        && let Some(allowed) = most_allowed(cx, target)
        && replicas > allowed
    {
        let message = format!(
            "{replicas} replicas of {} break its declared budget, which has room for {allowed}",
            target.id
        );
        let help = format!("scale back to {allowed} or less as soon as you can");
        reporter.report(at, message, help).subject("budget");
    }
}

fn report_autoscaled(
    at: FieldRef,
    workload: &Id,
    replicas: Replicas,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    let finding = if replicas == 0 && autoscaler.keda().is_none() {
        let message = format!(
            "at 0 replicas, {} stops scaling {workload}",
            autoscaler.id()
        );
        reporter.report(at, message, "scale it to 1 or more to switch it on again")
    } else {
        let message = format!(
            "{} owns the replicas of {workload}, and will undo this scale to {replicas}",
            autoscaler.id()
        );
        let help = format!(
            "to hold a count, change its {} and {} (now {} to {})",
            autoscaler.min_at.name(),
            autoscaler.max_at.name(),
            autoscaler.min,
            autoscaler.max
        );
        reporter.report(at, message, help)
    };
    finding.add_related([autoscaler_at(autoscaler)]);
}
