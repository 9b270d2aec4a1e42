//! The autoscaler cannot add pods.

use crate::model::autoscaler::Select;
use crate::rules::prelude::*;
use crate::rules::support::autoscaler_fields::maximum_at;

pub static RULE: Rule = Rule {
    id: Text::new_static("scaling-disabled"),
    severity: Severity::Warning,
    summary: "Scale-up is `Disabled`, or the minimum equals the maximum",
    page: r#"
An autoscaler that cannot add pods looks like protection against load, but gives none. The setting
is often left over from an incident. KEDA's `autoscaling.keda.sh/paused-scale-out` annotation has
the same effect as `selectPolicy: Disabled`.

Bad:
```yaml
kind: HorizontalPodAutoscaler
spec: {minReplicas: 4, maxReplicas: 4}
```

Good:
```yaml
kind: HorizontalPodAutoscaler
spec: {minReplicas: 4, maxReplicas: 8}
```
"#,
    needs: &[Fact::MinReplicas, Fact::MaxReplicas, Fact::Behavior],
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

fn check(_: &Context, _: &ResolvedTarget, autoscaler: Typed<Autoscaler>, reporter: &mut Reporter) {
    // With `idleReplicaCount`, KEDA still scales between that count and the minimum.
    let idles = autoscaler.keda().is_some_and(|keda| keda.idles);
    if autoscaler.min == autoscaler.max && autoscaler.max > 0 && !idles {
        report_equal_bounds(autoscaler, reporter);
    } else if let Some(behavior) = &autoscaler.behavior
        && behavior.up.select == Select::Disabled
    {
        report_scale_up_disabled(autoscaler, reporter);
    }
}

fn report_equal_bounds(autoscaler: Typed<Autoscaler>, reporter: &mut Reporter) {
    let message = format!(
        "{} can never scale: its minimum and maximum are both {}",
        autoscaler.id(),
        autoscaler.max
    );
    let help = format!(
        "raise {}, or remove the autoscaler and set spec.replicas",
        autoscaler.max_at.name()
    );
    reporter.report(maximum_at(autoscaler, "equals the minimum"), message, help);
}

fn report_scale_up_disabled(autoscaler: Typed<Autoscaler>, reporter: &mut Reporter) {
    let pointer = autoscaler.behavior_at("scaleUp/selectPolicy");
    let at = FieldRef::new(autoscaler.object, pointer, "never adds pods");
    let id = autoscaler.id();
    let message = format!("{id} can never add pods: scale-up is disabled");
    let mut help = String::from("remove selectPolicy: Disabled from scaleUp");
    if autoscaler.keda().is_some() {
        help += ", or the autoscaling.keda.sh/paused-scale-out annotation";
    }
    let is_a_field = autoscaler.keda().is_none() && autoscaler.window_at.is_some();
    let edit = is_a_field.then(|| Edit::replace(at.pointer.clone(), "Max"));
    reporter.report(at, message, help).fix(edit);
}
