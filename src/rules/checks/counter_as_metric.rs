//! The metric only ever grows.

use crate::model::autoscaler::Source;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("counter-as-metric"),
    severity: Severity::Warning,
    summary: "The metric is a cumulative counter",
    page: r#"
A counter measures age, not load, so it passes any target in the end and never falls. The rule goes by Prometheus' naming:
a metric whose name ends in `_total`, or a KEDA Prometheus query of one with no rate function.

Bad:
```yaml
kind: HorizontalPodAutoscaler
spec: {metrics: [{type: Pods, pods: {metric: {name: http_requests_total}, target: {type: AverageValue, averageValue: 100}}}]}
```

Good:
```yaml
kind: HorizontalPodAutoscaler
spec: {metrics: [{type: Pods, pods: {metric: {name: http_requests_per_second}, target: {type: AverageValue, averageValue: 100}}}]}
```
"#,
    params: &[],
    symptom_of: &[],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::Autoscaler(check)],
};

/// Functions whose result does not grow with the counter.
const RATES: [&str; 10] = [
    "rate", "irate", "increase", "delta", "idelta", "deriv", "changes", "resets", "count", "offset",
];

/// The counter that a PromQL query reads without taking its rate.
fn bare_counter(query: &str) -> Option<&str> {
    let outside_quotes = query.split(['"', '\'', '`']).step_by(2);
    let mut names = outside_quotes
        .clone()
        .flat_map(|part| part.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != ':'));
    // A difference of two counters is a backlog.
    let is_difference = names
        .clone()
        .filter(|name| name.ends_with("_total"))
        .count()
        > 1
        && outside_quotes.clone().any(|part| part.contains('-'));
    let has_rate = names.clone().any(|name| RATES.contains(&name));
    names
        .find(|name| name.ends_with("_total"))
        .filter(|_| !has_rate && !is_difference)
}

fn check<'a>(
    _: &Context<'a>,
    _: &ResolvedTarget<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    reporter: &mut Reporter,
) {
    for metric in &autoscaler.metrics {
        let (counter, pointer) = match &metric.source {
            Source::Pods { name } | Source::Object { name } | Source::External { name }
                if name.ends_with("_total") =>
            {
                (name.as_str(), metric.name_at())
            }
            Source::Trigger { query, .. } => match bare_counter(query) {
                Some(counter) => (counter, metric.at.concat(&field::pointer("metadata/query"))),
                None => continue,
            },
            _ => continue,
        };
        let message = format!(
            "{} scales on {counter}, a counter that only grows, so it will climb to its maximum and stay",
            autoscaler.id()
        );
        reporter
            .report(
                FieldRef::new(autoscaler.object, pointer, "cumulative"),
                message,
                format!("scale on its rate, such as rate({counter}[2m])"),
            )
            .subject(counter);
    }
}
