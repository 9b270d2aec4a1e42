//! The manifest sets `spec.replicas`, which the autoscaler owns.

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

fn check(
    _: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    let Some(workload) = resolved.target.workload else {
        return;
    };
    if !workload.pinned {
        return;
    }
    let pointer = workload.replicas_at.pointer();
    let at = FieldRef::new(workload.object, pointer, "resets the count");
    let message = format!(
        "{} sets spec.replicas, so each apply undoes what {} did",
        workload.id(),
        autoscaler.id()
    );
    let help = "delete the line; to avoid a drop to 1, first run `kubectl apply set-last-applied -f FILE` on the new file (server-side apply: see `scaleguard rules replicas-pinned`)";
    reporter
        .report(at, message, help)
        .add_related([autoscaler_at(autoscaler)]);
}
