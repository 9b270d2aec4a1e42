//! Someone sets the replicas by hand.

use crate::rules::prelude::*;
use crate::rules::support::replica_limits::most_allowed;

pub static RULE: Rule = Rule {
    id: Text::new_static("manual-scale"),
    severity: Severity::Warning,
    summary: "Admission only: someone scales an autoscaled workload, or scales a consumer past its budget",
    page: r#"
The autoscaler undoes a manual count at its next sync or when its window ends; a count of 0 switches an HPA off instead.
Scaling is how people recover from incidents, so it is never denied. The examples stand for `kubectl scale` to that count.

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
    params: &[],
    symptom_of: &[],
    admission: AtAdmission::WarnOnScale,
    checks: &[Check::ScaleTarget(check)],
};

fn check<'a>(cx: &Context<'a>, resolved: &ResolvedTarget<'a>, reporter: &mut Reporter) {
    let target = &resolved.target;
    if cx.environment.rescaled.as_ref() != Some(&target.id) {
        return;
    }
    let Some(workload) = target.object else {
        return;
    };
    let replicas = workload.replicas().map_or(0, |(replicas, _)| replicas);
    let at = || FieldRef::new(workload, field::pointer("spec/replicas"), "set by hand");
    if let Some(autoscaler) = target
        .largest_autoscaler()
        .filter(|autoscaler| !autoscaler.is_paused())
    {
        let (message, help) = match replicas {
            0 if autoscaler.keda().is_none() => (
                format!(
                    "at 0 replicas, {} stops scaling {}",
                    autoscaler.id(),
                    target.id
                ),
                "scale it to 1 or more to switch it on again".into(),
            ),
            _ => (
                format!(
                    "{} owns the replicas of {}, and will undo this scale to {replicas}",
                    autoscaler.id(),
                    target.id
                ),
                format!(
                    "to hold a count, change its {} and {} (now {} to {})",
                    autoscaler.min_at.name(),
                    autoscaler.max_at.name(),
                    autoscaler.min,
                    autoscaler.max
                ),
            ),
        };
        reporter
            .report(at(), message, help)
            .add_related([autoscaler_at(autoscaler)])
            .downgrade(Downgrade::Uncertain);
    }
    if let Some(allowed) = most_allowed(cx, target).filter(|allowed| replicas > *allowed) {
        let message = format!(
            "{replicas} replicas of {} break its declared budget, which has room for {allowed}",
            target.id
        );
        reporter
            .report(
                at(),
                message,
                format!("scale back to {allowed} or less as soon as you can"),
            )
            .subject("budget")
            .downgrade(Downgrade::Uncertain);
    }
}
