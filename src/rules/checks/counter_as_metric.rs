//! The metric is a counter, which only ever grows.

use jsonptr::PointerBuf;

use crate::model::autoscaler::Source;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("counter-as-metric"),
    severity: Severity::Warning,
    summary: "The metric is a cumulative counter",
    page: r#"
A counter such as `http_requests_total` only grows, so it measures age and not load. In the end it
passes any target, and it never falls back.

The rule goes by Prometheus' naming convention. It reports a metric whose name ends in `_total`,
and a KEDA Prometheus trigger that queries such a metric without a function like `rate`.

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
    params: &[],
    symptom_of: &[],
    needs: &[],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::Autoscaler(check)],
};

/// How the name of a Prometheus counter ends, by convention.
const COUNTER_SUFFIX: &str = "_total";

/// PromQL functions and modifiers whose result does not grow with the counter.
const RATES: [&str; 10] = [
    "rate", "irate", "increase", "delta", "idelta", "deriv", "changes", "resets", "count", "offset",
];

fn check(_: &Context, _: &ResolvedTarget, autoscaler: Typed<Autoscaler>, reporter: &mut Reporter) {
    for metric in &autoscaler.metrics {
        match &metric.source {
            Source::Pods { name } | Source::Object { name } | Source::External { name } => {
                if name.ends_with(COUNTER_SUFFIX) {
                    report(autoscaler, name, metric.name_at(), reporter);
                }
            }
            Source::Trigger { query, .. } => {
                if let Some(counter) = counter_without_rate(query) {
                    let pointer = metric.at.concat(&field::pointer("metadata/query"));
                    report(autoscaler, counter, pointer, reporter);
                }
            }
            Source::Resource { .. } => {}
        }
    }
}

/// The counter that a PromQL query reads without taking its rate.
fn counter_without_rate(query: &str) -> Option<&str> {
    let mut counters = Vec::new();
    let mut subtracts = false;
    let outside_quotes = query.split(['"', '\'', '`']).step_by(2);
    for part in outside_quotes {
        subtracts |= part.contains('-');
        for name in part.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != ':') {
            if RATES.contains(&name) {
                return None;
            }
            if name.ends_with(COUNTER_SUFFIX) {
                counters.push(name);
            }
        }
    }
    // The difference of two counters is a backlog, which can fall.
    if subtracts && counters.len() > 1 {
        return None;
    }
    counters.first().copied()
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
