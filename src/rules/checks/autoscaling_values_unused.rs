//! A chart's values switch autoscaling on, but it renders no autoscaler.

use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("autoscaling-values-unused"),
    severity: Severity::Warning,
    summary: "A chart's values switch autoscaling on, and its render holds no autoscaler",
    page: r#"
Helm ignores a value that no template reads. So `autoscaling.enabled: true` does nothing if the
chart has no template for an HPA, calls the value `hpa.enabled`, or guards the template with a second
condition. Many charts also leave out `replicas` when that value is on, and then run a single pod.

The rule looks for `enabled: true` under a key such as `autoscaling` or `hpa`, in the values that
`lint` renders a chart with. The finding points at the workload. The webhook and `audit` read no
values, and so never report it.

It does not fire if the render holds any autoscaler, or hands the values on to another object, as
for Knative or an operator. Nor does it for a component that is switched off or not rendered, or
for a chart that could only be rendered in part.

The examples are the values of a chart whose HPA is guarded by `hpa.enabled`.

Bad:
```yaml
autoscaling: {enabled: true}
```

Good:
```yaml
hpa: {enabled: true}
```
"#,
    checks: &[Check::ScaleTarget(check)],
    ..DEFAULTS
};

fn check(_: &Context, resolved: &ResolvedTarget, reporter: &mut Reporter) {
    let target = &resolved.target;
    if let Some(workload) = target.workload
        && let Some(switch) = &workload.unused_switch.0
        && !target.is_autoscaled()
    {
        let at = FieldRef::new(
            workload.object,
            workload.replicas_at.pointer(),
            "nothing scales this",
        );
        let message = format!(
            "the chart's values set {switch} to true, but it renders no autoscaler, so nothing scales {}",
            target.id
        );
        let help = format!(
            "add a template for the autoscaler, or use the value that the chart's template reads, or set {switch} to false"
        );
        reporter.report(at, message, help).subject(&**switch);
    }
}
