//! The metric is a counter, which only ever grows.

use jsonptr::PointerBuf;

use crate::model::autoscaler::Source;
use crate::model::keda::promql::{Query, names_a_counter};
use crate::model::keda::trigger::Detail;
use crate::model::metric_source::ANY_SERIES;
use crate::rules::prelude::*;
use crate::rules::support::metric_source::query_behind;

pub static RULE: Rule = Rule {
    id: Text::new_static("counter-as-metric"),
    severity: Severity::Warning,
    summary: "The metric is a cumulative counter",
    page: r#"
A counter such as `http_requests_total` only grows, so it measures age and not load. In the end it
passes any target, and it never falls back.

The rule goes by Prometheus' naming convention. It reports a metric whose name ends in `_total`,
and a KEDA Prometheus trigger that queries such a metric without a function like `rate`. Where a
DatadogMetric or a rule of prometheus-adapter defines the metric, it goes by that query. It passes
over gauges such as `consumer_lag_total`, and is unchecked for a query that is not PromQL.

Bad:
```yaml
kind: HorizontalPodAutoscaler
spec:
  metrics:
    - type: Pods
      pods: {metric: {name: http_requests_total}, target: {type: AverageValue, averageValue: 100}}
```

Good:
```yaml
kind: HorizontalPodAutoscaler
spec:
  metrics:
    - type: Pods
      pods:
        metric: {name: http_requests_per_second}
        target: {type: AverageValue, averageValue: 100}
```
"#,
    about: About::MisleadingMetric,
    reads: &[&kinds::DATADOG_METRIC],
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

fn check(cx: &Context, _: &ResolvedTarget, autoscaler: Typed<Autoscaler>, reporter: &mut Reporter) {
    for metric in &autoscaler.metrics {
        match &metric.source {
            Source::Pods { name } | Source::Object { name } | Source::External { name } => {
                let counter = match query_behind(cx, &metric.source) {
                    // A rule for many series has only a stand-in for the counter's name.
                    Some(query) => query
                        .bare_counter
                        .as_ref()
                        .map(|it| if it.starts_with(ANY_SERIES) { name } else { it }),
                    None => Some(name).filter(|name| names_a_counter(name)),
                };
                if let Some(counter) = counter {
                    report(autoscaler, counter, metric.name_at(), reporter);
                }
            }
            Source::Resource { .. } | Source::Trigger { .. } => {}
        }
    }
    for trigger in autoscaler
        .object
        .triggers()
        .iter()
        .flat_map(|triggers| &triggers.list)
    {
        match &trigger.detail {
            Detail::Prometheus(Ok(Query {
                bare_counter: Some(counter),
                ..
            })) => report(autoscaler, counter, trigger.metadata_at("query"), reporter),
            Detail::Prometheus(Err(reason)) => reporter.unchecked(reason.clone()),
            _ => {}
        }
    }
}

fn report(
    autoscaler: Typed<Autoscaler>,
    counter: &str,
    pointer: PointerBuf,
    reporter: &mut Reporter,
) {
    let at = FieldRef::new(autoscaler.object, pointer, "cumulative");
    let message = format!(
        "{} scales on {counter}, a counter that only grows, so it will climb to its maximum and stay",
        autoscaler.id()
    );
    let help = format!("scale on its rate, such as rate({counter}[2m])");
    reporter.report(at, message, help).subject(counter);
}
