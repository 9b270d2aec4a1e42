//! The target's type does not suit the number that the metric gives.

use jsonptr::PointerBuf;

use crate::model::autoscaler::{Metric, Source, Target, TargetType};
use crate::model::keda::trigger::{Detail, MetricType, Trigger};
use crate::model::reading::Reading;
use crate::rules::prelude::*;
use crate::rules::support::metric_source::query_behind;

pub static RULE: Rule = Rule {
    id: Text::new_static("metric-type-mismatch"),
    severity: Severity::Warning,
    summary: "An average is divided by the pods, a queue's length is not, or a target's type and field disagree",
    page: r#"
`AverageValue`, which is KEDA's default, takes the metric for a total: the replicas are the value
divided by the target. `Value` takes it for a level that more pods lower: the replicas are
multiplied by the value over the target. The rule reports three mix-ups:

- `AverageValue` on an average, a quantile or a ratio. A busy share of at most 1, with a target of
  0.7, never asks for more than 2 pods.
- `Value` on a queue's length, or on a cron trigger. A queue that stays at twice the target doubles
  the pods at every sync.
- An HPA's target whose `type` names one field while another is set. The controller goes by the
  field, or for an Object metric fails.

A Prometheus trigger is checked by the shape of its query, and is unchecked if that is not PromQL.
An HPA's External or Object metric is checked by the query of its DatadogMetric or its rule in
prometheus-adapter, or else by the words of its name, such as `p95` or `backlog`.

The first two do not fire with a maximum of 1, or under a formula. Nor do they for a sum that is
divided by a constant, for `avg` over the series of one queue, or for a ratio with a threshold of
exactly 1, which is a way to compute the replicas in the query.

Bad:
```yaml
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker}
spec:
  scaleTargetRef: {name: worker}
  triggers:
    - type: prometheus
      metadata: {serverAddress: "http://prometheus.monitoring", query: avg(gpu_busy), threshold: "60"}
```

Good:
```yaml
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker}
spec:
  scaleTargetRef: {name: worker}
  triggers:
    - type: prometheus
      metricType: Value
      metadata: {serverAddress: "http://prometheus.monitoring", query: avg(gpu_busy), threshold: "60"}
```
"#,
    reads: &[&kinds::DATADOG_METRIC],
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

fn check(cx: &Context, _: &ResolvedTarget, autoscaler: Typed<Autoscaler>, reporter: &mut Reporter) {
    for metric in &autoscaler.metrics {
        match metric.contrary_type {
            Some(written) => report_contrary_type(autoscaler, metric, written, reporter),
            None if autoscaler.max > 1 => check_metric(cx, autoscaler, metric, reporter),
            None => {}
        }
    }
    if let Some(triggers) = autoscaler.object.triggers()
        && triggers.formula.is_none()
        && autoscaler.max > 1
    {
        for trigger in triggers.that_activate() {
            check_trigger(autoscaler, trigger, reporter);
        }
    }
}

/// What goes wrong, and the type that suits. `None` if `metric_type` does.
fn mismatch(reading: Reading, metric_type: MetricType) -> Option<(String, &'static str)> {
    let divided =
        |what| format!("divides {what} by the number of pods, so more load hardly adds any");
    let multiplied =
        |what| format!("multiplies the pods by {what} at every sync, so they overshoot");
    Some(match (reading, metric_type) {
        (Reading::Average, MetricType::AverageValue) => (divided("an average"), "Value"),
        (Reading::Quantile, MetricType::AverageValue) => (divided("a quantile"), "Value"),
        (Reading::Ratio, MetricType::AverageValue) => (divided("a ratio"), "Value"),
        (Reading::Backlog, MetricType::Value) => (
            multiplied("a queue's length over its target"),
            "AverageValue",
        ),
        (Reading::Replicas, MetricType::Value) => (multiplied("desiredReplicas"), "AverageValue"),
        _ => return None,
    })
}

fn check_trigger(autoscaler: Typed<Autoscaler>, trigger: &Trigger, reporter: &mut Reporter) {
    if let Detail::Prometheus(Err(reason)) = &trigger.detail {
        return reporter.unchecked(reason.clone());
    }
    let gives_replicas = trigger.reading == Reading::Ratio && trigger.threshold == Some(1.0);
    let Some((effect, right)) =
        mismatch(trigger.reading, trigger.metric_type).filter(|_| !gives_replicas)
    else {
        return;
    };
    if autoscaler.object.meta.unknown.has(Fact::Metrics) {
        return reporter.unchecked("a metric is a placeholder");
    }
    let (pointer, label) = match (&trigger.detail, trigger.metric_type) {
        (Detail::Prometheus(_), MetricType::AverageValue) => {
            (trigger.metadata_at("query"), "no total")
        }
        _ => (trigger.at("metricType"), "does not suit the metric"),
    };
    let message = format!(
        "with {:?}, the {} trigger of {} {effect}",
        trigger.metric_type,
        trigger.scaler,
        autoscaler.id()
    );
    let mut help = format!("set the trigger's metricType to {right}");
    let mut edit = None;
    if trigger.reading == Reading::Average {
        help += ", or query the sum in place of the average";
    } else {
        edit = Some(Edit::add(trigger.at("metricType"), right));
    }
    reporter
        .report(
            FieldRef::new(autoscaler.object, pointer, label),
            message,
            help,
        )
        .subject(format!("{}/{:?}", trigger.scaler, trigger.reading))
        .fix(edit);
}

fn check_metric(
    cx: &Context,
    autoscaler: Typed<Autoscaler>,
    metric: &Metric,
    reporter: &mut Reporter,
) {
    let (Source::External { name } | Source::Object { name }) = &metric.source else {
        return;
    };
    let metric_type = match metric.target {
        Target::Value(_) => MetricType::Value,
        _ => MetricType::AverageValue,
    };
    let reading = match query_behind(cx, &metric.source).map(|query| query.reading) {
        None | Some(Reading::Unknown) => Reading::of_name(name),
        Some(of_the_query) => of_the_query,
    };
    let Some((effect, right)) = mismatch(reading, metric_type) else {
        return;
    };
    let at = FieldRef::new(
        autoscaler.object,
        metric.at.clone(),
        "does not suit the metric",
    );
    let message = format!(
        "with {metric_type:?} on {name}, {} {effect}",
        autoscaler.id()
    );
    let help = format!("use a target of type {right}");
    let finding = reporter.report(at, message, help).subject(name.clone());
    // Only the versions that have `behavior` nest a target.
    if autoscaler.window_at.is_some() && autoscaler.errors.is_empty() {
        let key = if right == "Value" {
            "value"
        } else {
            "averageValue"
        };
        finding.fix([
            Edit::rename(metric.at.clone(), key),
            Edit::replace(type_at(metric), right),
        ]);
    }
}

fn type_at(metric: &Metric) -> PointerBuf {
    let target = metric.at.parent();
    target.map_or_else(PointerBuf::new, |target| target.with_trailing_token("type"))
}

fn report_contrary_type(
    autoscaler: Typed<Autoscaler>,
    metric: &Metric,
    written: TargetType,
    reporter: &mut Reporter,
) {
    let Some(actual) = metric.target.target_type() else {
        return;
    };
    let effect = match metric.source {
        Source::Object { .. } => "so the metric fails".into(),
        _ => format!("so the controller treats it as {actual:?}"),
    };
    let name = metric.source.name();
    let (set, meant) = (field_of(actual), field_of(written));
    let message = format!(
        "{} gives {name} a target of type {written:?} but sets {set}, {effect}",
        autoscaler.id()
    );
    let can_have_written_type = matches!(
        (&metric.source, written),
        (_, TargetType::AverageValue)
            | (Source::Resource { .. }, TargetType::Utilization)
            | (
                Source::Object { .. } | Source::External { .. },
                TargetType::Value
            )
    );
    let mut help = format!("set the type to {actual:?}");
    if can_have_written_type {
        help += &format!(", or write the target as {meant}");
    }
    let edit = Edit::replace(type_at(metric), format!("{actual:?}"));
    reporter
        .report(
            FieldRef::new(autoscaler.object, metric.at.clone(), "this is set"),
            message,
            help,
        )
        .subject(name.clone())
        .add_related([FieldRef::new(
            autoscaler.object,
            type_at(metric),
            format!("this asks for {meant}"),
        )])
        .fix((!can_have_written_type).then_some(edit));
}

fn field_of(target_type: TargetType) -> &'static str {
    match target_type {
        TargetType::Utilization => "averageUtilization",
        TargetType::AverageValue => "averageValue",
        TargetType::Value => "value",
    }
}
