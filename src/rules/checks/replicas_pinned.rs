//! The manifest sets `spec.replicas`, which the autoscaler owns.

use crate::rules::prelude::*;
use crate::rules::support::pinned::unpin;

pub static RULE: Rule = Rule {
    id: Text::new_static("replicas-pinned"),
    severity: Severity::Warning,
    summary: "The manifest sets `spec.replicas` on an autoscaled workload",
    page: r#"
If the manifest sets `spec.replicas`, every apply or GitOps sync resets the count that the
autoscaler chose. Simply deleting the line has a trap of its own: the next apply drops the
workload to 1 replica, once. How to avoid that depends on how you deploy:

- Client-side apply and Argo CD: delete the line, run `kubectl apply set-last-applied -f FILE`,
  and then apply.
- Server-side apply and Flux: wait until the autoscaler has scaled once, or apply only
  `spec.replicas` with `--server-side --field-manager=handover-to-hpa`. Then delete the line.
- Helm 3: the upgrade that deletes the line drops the workload to 1 replica until the autoscaler's
  next sync, so make it at a quiet time.

In a live cluster `spec.replicas` always has a value. There the rule reads the managed fields and
the last-applied annotation to tell whether a manifest set it.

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
    symptom_of: &["target-at-zero"],
    about: About::SecondWriter,
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

fn check(
    cx: &Context,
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
    let help = "delete the line; to avoid a drop to 1, first run `kubectl apply set-last-applied -f NEW-FILE` (other tools: `scaleguard rules replicas-pinned`)";
    reporter
        .report(at, message, help)
        .add_related([autoscaler_at(autoscaler)])
        .fix(unpin(cx, workload));
}
