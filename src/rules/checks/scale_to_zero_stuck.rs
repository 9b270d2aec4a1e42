//! A workload at zero cannot wake, or leaves work waiting.

use std::sync::Arc;

use crate::model::autoscaler::Source;
use crate::model::keda::trigger::Detail;
use crate::model::object::Object;
use crate::model::reading::Reading;
use crate::rules::prelude::*;
use crate::rules::support::autoscaler_fields::{and_leave_zero, minimum_at};
use crate::rules::support::own_pods::OwnPods;

pub static RULE: Rule = Rule {
    id: Text::new_static("scale-to-zero-stuck"),
    severity: Severity::Warning,
    summary: "At zero replicas nothing can wake the workload, or a lone job waits",
    page: r#"
The rule reports two traps in an autoscaler that can reach zero.

**Every trigger reads the workload's own pods.** With no pods there is no metric, so nothing wakes
them. That holds for CPU, memory and an HPA's Pods metrics; for a Prometheus query whose series all
carry the pods' names or labels; for a `metrics-api` trigger that calls the pods' own Service; and
for a `kubernetes-workload` trigger that counts them. It does not fire for the metrics of an ingress
or a mesh, which outlive the pods, or if another trigger can wake the workload. It is unchecked for
a query that is not PromQL.

**A queue's activation value is exactly 1.** A trigger is active only *above* that value, so a lone
job waits until a second one comes. A larger value is taken to be meant, and does not fire.

Bad:
```yaml
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker}
spec:
  scaleTargetRef: {name: worker}
  triggers:
    - {type: redis, metadata: {address: "cache.shop:6379", listName: jobs, activationListLength: "1"}}
```

Good:
```yaml
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker}
spec:
  scaleTargetRef: {name: worker}
  triggers:
    - {type: redis, metadata: {address: "cache.shop:6379", listName: jobs, activationListLength: "0"}}
```
"#,
    needs: &[Fact::MinReplicas],
    reads: &[&kinds::SERVICE],
    checks: &[
        Check::Autoscaler(check_something_wakes_it),
        Check::Object(check_activation),
    ],
    ..DEFAULTS
};

fn check_something_wakes_it<'a>(
    cx: &Context<'a>,
    resolved: &ResolvedTarget<'a>,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    let Some(triggers) = autoscaler.object.triggers() else {
        return check_hpa(resolved, autoscaler, reporter);
    };
    if !triggers.reaches_zero {
        return;
    }
    let own_pods = OwnPods::of(cx, &resolved.target);
    let mut unreadable = None;
    for trigger in triggers.that_activate() {
        match &trigger.detail {
            Detail::Prometheus(Err(reason)) => unreadable = Some(reason),
            _ if own_pods.are_all_that_is_read_by(trigger) => {}
            _ => return,
        }
    }
    if let Some(reason) = unreadable {
        return reporter.unchecked(reason.clone());
    }
    let Some(first) = triggers.that_activate().next() else {
        return;
    };
    let at = FieldRef::new(
        autoscaler.object,
        first.at("metadata"),
        "reads the pods that it should start",
    );
    let way_up = if autoscaler.min > 0 {
        "remove idleReplicaCount"
    } else {
        "set minReplicaCount to 1"
    };
    report_no_signal(autoscaler, at, way_up, reporter);
}

/// `scale-to-zero-unsupported` reports an HPA with only CPU and memory.
fn check_hpa(resolved: &ResolvedTarget, autoscaler: Typed<Autoscaler>, reporter: &mut Reporter) {
    let mut others = autoscaler
        .metrics
        .iter()
        .filter(|metric| !matches!(metric.source, Source::Resource { .. }))
        .peekable();
    if autoscaler.min == 0
        && others.peek().is_some()
        && others.all(|metric| matches!(metric.source, Source::Pods { .. }))
    {
        let at = minimum_at(autoscaler, "no pods, no signal");
        let way_up = format!(
            "set minReplicas to 1{}",
            and_leave_zero(&autoscaler, resolved)
        );
        report_no_signal(autoscaler, at, &way_up, reporter);
    }
}

fn report_no_signal(
    autoscaler: Typed<Autoscaler>,
    at: FieldRef,
    way_up: &str,
    reporter: &mut Reporter,
) {
    let message = format!(
        "{} can reach zero, but reads only the pods of {}, so nothing can wake them",
        autoscaler.id(),
        autoscaler.target
    );
    let help = format!(
        "{way_up}, or scale on something that exists without the pods, such as a queue or an ingress"
    );
    reporter.report(at, message, help).subject("own pods");
}

fn check_activation(_: &Context, object: &Arc<Object>, reporter: &mut Reporter) {
    let Some(triggers) = object.triggers() else {
        return;
    };
    if !triggers.reaches_zero || triggers.formula.is_some() {
        return;
    }
    for trigger in &triggers.list {
        if let Some(key) = &trigger.activation_key
            && trigger.reading == Reading::Backlog
            && trigger.activation == 1.0
        {
            let at = FieldRef::new(object, trigger.metadata_at(key), "active only above this");
            let message = format!(
                "the {} trigger of {} is active only above 1, so a lone job waits at zero pods",
                trigger.scaler, object.meta.id
            );
            reporter
                .report(at, message, format!("set {key} to \"0\""))
                .subject(format!("{}/{key}", trigger.scaler));
        }
    }
}
