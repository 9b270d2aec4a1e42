//! The manifest sets the field that the autoscaler owns.

use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("replicas-pinned"),
    severity: Severity::Warning,
    summary: "The manifest sets `spec.replicas` on an autoscaled workload",
    page: r#"
Every apply or sync resets the autoscaler's work. Simply deleting the line has its own trap: the next apply drops the workload
to 1 replica, once. Hand the field over first:

- Client-side apply and Argo CD: `kubectl apply set-last-applied -f FILE` with the line deleted, then apply.
- Server-side apply and Flux: wait until the autoscaler has scaled once, or apply only `spec.replicas` with
  `--server-side --field-manager=handover-to-hpa`. Then delete the line.
- Helm 3: the upgrade that deletes the line drops to 1 until the next sync, so make it at a quiet time.

In a cluster the value is always there, so the rule reads managed fields and the last-applied annotation instead.

Bad:
```yaml
kind: Deployment
spec: {replicas: 3}
```

Good:
```yaml
kind: Deployment
spec: {replicas: null}
```
"#,
    params: &[],
    symptom_of: &[],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::Autoscaler(check)],
};

fn check<'a>(
    _: &Context<'a>,
    resolved: &ResolvedTarget<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    reporter: &mut Reporter,
) {
    let Some(workload) = resolved.target.workload.filter(|workload| workload.pinned) else {
        return;
    };
    let message = format!(
        "{} sets spec.replicas, so each apply undoes what {} did",
        workload.id(),
        autoscaler.id()
    );
    let help = "delete the line; to avoid a drop to 1, first run `kubectl apply set-last-applied -f FILE` on the new file (server-side apply: see `scaleguard rules replicas-pinned`)";
    reporter
        .report(
            FieldRef::new(
                workload.object,
                workload.replicas_at.pointer(),
                "resets the count",
            ),
            message,
            help,
        )
        .add_related([autoscaler_at(autoscaler)]);
}
