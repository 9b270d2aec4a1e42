//! The autoscaler cannot add pods.

use crate::model::autoscaler::Select;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("scaling-disabled"),
    severity: Severity::Warning,
    summary: "Scale-up is `Disabled`, or the minimum equals the maximum",
    page: r#"
Such an autoscaler looks like protection and gives none. It is often left from an incident. KEDA's `paused-scale-out` has the same effect.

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
    params: &[],
    symptom_of: &[],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::Autoscaler(check)],
};

fn check<'a>(
    _: &Context<'a>,
    _: &ResolvedTarget<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    reporter: &mut Reporter,
) {
    let idles = autoscaler.keda().is_some_and(|keda| keda.idles);
    if autoscaler.min == autoscaler.max && autoscaler.max > 0 && !idles {
        let message = format!(
            "{} can never scale: its minimum and maximum are both {}",
            autoscaler.id(),
            autoscaler.max
        );
        let help = format!(
            "raise {}, or remove the autoscaler and set spec.replicas",
            autoscaler.max_at.name()
        );
        reporter.report(
            FieldRef::new(
                autoscaler.object,
                autoscaler.max_at.pointer(),
                "equals the minimum",
            ),
            message,
            help,
        );
    } else if autoscaler
        .behavior
        .as_ref()
        .is_some_and(|behavior| behavior.up.select == Select::Disabled)
    {
        let paused = if autoscaler.keda().is_some() {
            ", or the autoscaling.keda.sh/paused-scale-out annotation"
        } else {
            ""
        };
        let at = FieldRef::new(
            autoscaler.object,
            autoscaler.behavior_at("scaleUp/selectPolicy"),
            "never adds pods",
        );
        reporter.report(
            at,
            format!(
                "{} can never add pods: scale-up is disabled",
                autoscaler.id()
            ),
            format!("remove selectPolicy: Disabled from scaleUp{paused}"),
        );
    }
}
