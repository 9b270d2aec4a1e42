//! Every pod mounts a volume that only one node, or one pod, can have.

use crate::model::referenced::VolumeClaim;
use crate::rules::prelude::*;
use crate::rules::support::autoscaler_fields::{lower_maximum_to, maximum_at};

pub static RULE: Rule = Rule {
    id: Text::new_static("volume-not-shareable"),
    severity: Severity::Warning,
    summary: "The maximum is above 1, but every pod mounts one ReadWriteOnce claim",
    page: r#"
A ReadWriteOnce volume attaches to one node, and a ReadWriteOncePod volume to one pod. The pods that
the autoscaler adds then hang with a Multi-Attach error or stay Pending, just when they are needed.

The rule does not fire for a StatefulSet's `volumeClaimTemplates`, which give each pod its own
volume. For ReadWriteOnce, it does not fire if the pods are held to one node, by `nodeName`, by the
label `kubernetes.io/hostname` or by required affinity to each other. It is unchecked if the
PersistentVolumeClaim is not known.

Bad:
```yaml
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: uploads}
spec: {accessModes: [ReadWriteOnce]}
---
kind: Deployment
spec:
  template:
    spec:
      containers: [{name: app, volumeMounts: [{name: data, mountPath: /data}]}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: uploads}}]
```

Good:
```yaml
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: uploads}
spec: {accessModes: [ReadWriteMany]}
---
kind: Deployment
spec:
  template:
    spec:
      containers: [{name: app, volumeMounts: [{name: data, mountPath: /data}]}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: uploads}}]
```
"#,
    reads: &[&kinds::VOLUME_CLAIM],
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

fn check(
    cx: &Context,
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
    let pod = pods.effective_pod.pod;
    let target = &resolved.target.id;
    for mounted in &pod.volume_claims {
        let name = &mounted.claim;
        let Some(claim) =
            cx.referenced::<VolumeClaim>(&kinds::VOLUME_CLAIM, &target.namespace, name)
        else {
            reporter.unchecked(cx.why_not_found(&kinds::VOLUME_CLAIM, name));
            continue;
        };
        let (mode, holder) = match *claim {
            VolumeClaim::ForOnePod => ("ReadWriteOncePod", "one pod"),
            VolumeClaim::ForOneNode if !pod.placement.is_one_node => {
                ("ReadWriteOnce", "the pods of one node")
            }
            VolumeClaim::ForOneNode | VolumeClaim::Shared => continue,
        };
        if autoscaler.object.meta.unknown.has(Fact::MaxReplicas) {
            return reporter.unchecked("the maximum is a placeholder");
        }
        let path = format!(
            "spec/volumes/{}/persistentVolumeClaim/claimName",
            mounted.index
        );
        let message = format!(
            "the claim {name} is {mode}, so only {holder} can mount it, but {} can run {} pods of {target}",
            autoscaler.id(),
            autoscaler.max
        );
        let help = format!(
            "use a ReadWriteMany claim, or give each pod its own volume in a StatefulSet, or {}",
            lower_maximum_to(&autoscaler, 1)
        );
        let modes_at = FieldRef::new(claim.object, field::pointer("spec/accessModes"), mode);
        reporter
            .report(
                pods.template_at(&path, "every pod mounts this"),
                message,
                help,
            )
            .subject(name.clone())
            .add_related([modes_at, maximum_at(autoscaler, "more than one pod")]);
    }
}
