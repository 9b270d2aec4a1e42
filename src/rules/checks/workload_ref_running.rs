//! The Deployment that a Rollout takes its template from runs pods of its own.

use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("workload-ref-running"),
    severity: Severity::Warning,
    summary: "The Deployment that a Rollout refers to keeps pods of its own",
    page: r#"
A Rollout with a `workloadRef` copies a Deployment's pod template, and runs its own pods. The
Deployment goes on running its replicas too, 1 by default. Those take each new version at once,
with no canary, and the Rollout's autoscaler does not manage them. If it is the Deployment that has
the autoscaler, the Rollout's pods are never scaled.

The rule does not fire if the Deployment has `replicas: 0`, or if `workloadRef.scaleDown` is
`onsuccess` or `progressively`, with which Argo Rollouts takes it there.

Bad:
```yaml
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: api}
spec: {workloadRef: {apiVersion: apps/v1, kind: Deployment, name: api}}
```

Good:
```yaml
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: api}
spec: {workloadRef: {apiVersion: apps/v1, kind: Deployment, name: api, scaleDown: onsuccess}}
```
"#,
    checks: &[Check::ScaleTarget(check)],
    ..DEFAULTS
};

fn check(cx: &Context, resolved: &ResolvedTarget, reporter: &mut Reporter) {
    let Some(rollout) = resolved.target.workload else {
        return;
    };
    let Some(id) = rollout.template_from.as_deref() else {
        return;
    };
    if rollout.scales_source_down || !kinds::DEPLOYMENT.is(id) {
        return;
    }
    let source = cx.view.scale_target(id);
    let (Some(deployment), Some(most)) = (source.workload, source.most_replicas()) else {
        return reporter.unchecked(format!("the replicas of {id} are not known"));
    };
    if most == 0 {
        return;
    }
    let scale_down = "set workloadRef.scaleDown to onsuccess";
    let (message, help, related) = match source.autoscalers.first() {
        Some(autoscaler) => (
            format!(
                "{} scales {id}, which only provides the pod template for {}, so both run pods",
                autoscaler.id(),
                rollout.id()
            ),
            format!("let the autoscaler target the Rollout, and {scale_down}"),
            autoscaler_at(*autoscaler),
        ),
        None => (
            format!(
                "{id} provides the pod template for {}, but also runs {} of its own, which no canary or autoscaler governs",
                rollout.id(),
                text::count(most, "pod")
            ),
            format!("{scale_down}, or set the Deployment's replicas to 0"),
            FieldRef::new(
                deployment.object,
                deployment.replicas_at.pointer(),
                "these keep running",
            ),
        ),
    };
    let at = FieldRef::new(
        rollout.object,
        field::pointer("spec/workloadRef"),
        "does not scale it down",
    );
    reporter.report(at, message, help).add_related([related]);
}
