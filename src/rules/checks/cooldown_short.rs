//! KEDA drops the workload to zero too soon after the last activity.

use crate::rules::prelude::*;

const MIN_SECONDS: Param<i64> = Param {
    name: "minSeconds",
    default: 60,
    doc: "The shortest cooldown that passes, in seconds",
};

pub static RULE: Rule = Rule {
    id: Text::new_static("cooldown-short"),
    severity: Severity::Warning,
    summary: "A ScaledObject can reach zero, and its `cooldownPeriod` is short",
    page: r#"
When no trigger has been active for `cooldownPeriod`, KEDA sets the replicas to zero, from any
count. The stabilization window and the rate policies do not apply to that step. So with a short
cooldown, a brief lull stops every pod, even those that are still at work or still starting.

The rule fires if the cooldown, which is 300 s by default, is below `minSeconds` or the declared
warm-up. It does not fire if the workload never reaches zero, or if only cron triggers wake it,
since a schedule has no lulls.

An existing finding counts as worse when the cooldown gets shorter.

Bad:
```yaml
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker}
spec:
  scaleTargetRef: {name: worker}
  cooldownPeriod: 10
  triggers: [{type: redis, metadata: {address: "cache.shop:6379", listName: jobs}}]
```

Good:
```yaml
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker}
spec:
  scaleTargetRef: {name: worker}
  cooldownPeriod: 300
  triggers: [{type: redis, metadata: {address: "cache.shop:6379", listName: jobs}}]
```
"#,
    params: &[AnyParam::Number(MIN_SECONDS)],
    needs: &[Fact::MinReplicas, Fact::Cooldown, Fact::WarmUp],
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

fn check(
    _: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    let Some(keda) = autoscaler.keda().filter(|keda| keda.triggers.reaches_zero) else {
        return;
    };
    if keda
        .triggers
        .that_activate()
        .all(|trigger| trigger.scaler == "cron")
    {
        return;
    }
    let minimum = reporter.param(&MIN_SECONDS);
    let (needed, warm_up_at) = match resolved.warm_up() {
        Some((warm_up, at)) if warm_up > minimum => (warm_up, Some(at)),
        _ => (minimum, None),
    };
    let cooldown = keda.cooldown;
    if cooldown >= needed {
        return;
    }
    let mut message = format!(
        "{} stops every pod after {cooldown} s with no activity, whatever its stabilization window",
        autoscaler.id()
    );
    if warm_up_at.is_some() {
        message += &format!(", but a pod takes {needed} s to warm up");
    }
    let at = FieldRef::new(
        autoscaler.object,
        keda.cooldown_at.pointer(),
        format!("below {needed} s"),
    );
    reporter
        .report(
            at,
            message,
            format!("set cooldownPeriod to {needed} or more"),
        )
        .magnitude(needed - cooldown)
        .add_related(warm_up_at)
        .fix(Some(keda.cooldown_at.set(needed)));
}
