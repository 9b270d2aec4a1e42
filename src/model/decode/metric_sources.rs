//! Decodes a DatadogMetric, and the rules of prometheus-adapter in a ConfigMap. What cannot be read is unknown.

use std::sync::LazyLock;

use regex::Regex;

use crate::document::{Value, placeholders, yaml};
use crate::model::keda::promql::{self, Query};
use crate::model::metric_source::{ANY_SERIES, Adapter, AdapterRule, Behind, DatadogMetric};
use crate::model::reading::Reading;

/// Stands for `<<.GroupBy>>`, which is the label of whatever object is asked about.
const GROUP_BY: &str = "group_by";

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// One aggregator, one metric and its scope, and then only modifiers such as `.rollup(avg, 60)`.
static DATADOG_QUERY: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(\w+):([\w.]+)\{[^{}]*\}((?:\.\w+\([^()]*\))*)$"));
static SERIES_NAME: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"^\s*([\w:]+)\s*(?:\{|$)|__name__\s*=\s*"([\w:]+)""#));
static CAPTURE: LazyLock<Regex> = LazyLock::new(|| regex(r"\$(\{\w+\}|\w+)"));
static TEMPLATE: LazyLock<Regex> = LazyLock::new(|| regex(r"<<\s*\.(\w+)\s*>>"));

pub fn datadog_metric(root: &Value) -> DatadogMetric {
    let written = root.at(&["spec", "query"]).to_text();
    let mut query = Behind {
        reading: Reading::Unknown,
        bare_counter: None,
    };
    if let Some(parts) = DATADOG_QUERY.captures(written.trim()) {
        let (aggregator, metric, modifiers) = (&parts[1], &parts[2], &parts[3]);
        // A broker or a cloud reports one series for a queue, and `avg` is only Datadog's default.
        let totals = [
            "aws.",
            "azure.",
            "gcp.",
            "kafka.",
            "nats.",
            "rabbitmq.",
            "redis.",
            "sidekiq.",
            "queue",
        ];
        query.reading = match (aggregator, Reading::of_name(metric)) {
            ("avg", Reading::Unknown) if !totals.iter().any(|word| metric.contains(word)) => {
                Reading::Average
            }
            ("sum", Reading::Ratio | Reading::Quantile) => Reading::Unknown,
            (_, Reading::Unknown) => Reading::of_name(aggregator),
            (_, by_name) => by_name,
        };
        let is_bare = promql::names_a_counter(metric) && !modifiers.contains(".as_");
        query.bare_counter = is_bare.then(|| metric.into());
    }
    DatadogMetric { query }
}

/// `None` for any other ConfigMap.
pub fn adapter(config_map: &Value) -> Option<Adapter> {
    let mut files = config_map
        .get("data")
        .entries()
        .iter()
        .filter_map(|(_, value)| value.as_str());
    let documents = yaml::parse(files.find(|text| text.contains("seriesQuery"))?).ok()?;
    let mut rules = Vec::new();
    for (key, is_external) in [("rules", false), ("externalRules", true)] {
        rules.extend(
            documents
                .first()?
                .get(key)
                .items()
                .iter()
                .map(|it| rule(it, is_external)),
        );
    }
    (!rules.is_empty()).then_some(Adapter { rules })
}

fn rule(rule: &Value, is_external: bool) -> AdapterRule {
    let selector = rule.get("seriesQuery").to_text();
    let series = SERIES_NAME
        .captures(&selector)
        .and_then(|found| found.get(1).or(found.get(2)));
    let series = series.map(|found| found.as_str());
    let matches = rule.at(&["name", "matches"]).to_text();

    // With no name, the series is still a counter if the rule takes only those.
    let is_counter = matches.trim_end_matches('$').ends_with("_total");
    let any_series = format!("{ANY_SERIES}{}", if is_counter { "_total" } else { "" });
    let stand_in = series.unwrap_or(&any_series);
    let template = rule.get("metricsQuery").to_text();
    let query = TEMPLATE.replace_all(&template, |found: &regex::Captures| match &found[1] {
        "Series" => stand_in.to_owned(),
        "LabelMatchers" => "label=\"value\"".to_owned(),
        "GroupBy" => GROUP_BY.to_owned(),
        _ => found[0].to_owned(),
    });

    let resources = rule.get("resources");
    let has_template = !resources.get("template").to_text().is_empty();
    let maps_to = |is_wanted: fn(&str) -> bool| {
        let overrides = resources.get("overrides").entries().iter();
        let wanted =
            overrides.filter(|(_, to)| is_wanted(&to.get("resource").to_text().to_lowercase()));
        let labels: Vec<_> = wanted.map(|(label, _)| label.as_str()).collect();
        let is_its_label =
            |label: &str| has_template || label == GROUP_BY || labels.contains(&label);
        (has_template || !labels.is_empty()) && promql::may_keep_a_label(&query, &is_its_label)
    };
    AdapterRule {
        is_external,
        name: name(series, &matches, &rule.at(&["name", "as"]).to_text()).into(),
        series: series.map(Into::into),
        maps_to_pods: maps_to(|resource| ["pod", "pods"].contains(&resource)),
        maps_to_objects: maps_to(|_| true),
        query: Query::parse(&query).ok().map(|query| Behind {
            reading: query.reading,
            bare_counter: query.bare_counter,
        }),
    }
}

/// `rename` is the whole new name, and not a replacement for the part that matches. A series that does not match gives none.
fn name(series: Option<&str>, matches: &str, rename: &str) -> String {
    let pattern = Regex::new(if matches.is_empty() { ".*" } else { matches }).ok();
    let has_a_group = pattern.as_ref().is_some_and(|it| it.captures_len() > 1);
    let rename = match rename {
        "" if has_a_group => "$1",
        "" => "$0",
        written => written,
    };
    // A placeholder is written like a group of the pattern, but in capitals.
    let mut captures = CAPTURE.find_iter(rename);
    let has_a_placeholder = captures.any(|it| it.as_str().contains(char::is_uppercase))
        || placeholders::is_in(&CAPTURE.replace_all(rename, ""));
    match (series, pattern) {
        (Some(series), Some(pattern)) if !has_a_placeholder => {
            let mut name = String::new();
            if let Some(found) = pattern.captures(series) {
                found.expand(rename, &mut name);
            }
            name
        }
        _ => CAPTURE.replace_all(rename, "*").into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_names_its_metric_as_the_adapter_does() {
        let cases = [
            (
                Some("hits_total"),
                "^(.*)_total$",
                "${1}_per_second",
                "hits_per_second",
            ),
            (Some("hits_total"), "^(.*)_total$", "", "hits"),
            (Some("hits_total"), "", "", "hits_total"),
            (Some("hits_total"), "its", "", "its"),
            (Some("hits_total"), "^(.*)_total$", "$1_rate", ""),
            (Some("hits"), "^(.*)_total$", "rate", ""),
            (None, "^(.*)_total$", "${1}_per_second", "*_per_second"),
            (None, "", "", "*"),
        ];
        for (series, matches, rename, expected) in cases {
            assert_eq!(
                name(series, matches, rename),
                expected,
                "{matches} as {rename}"
            );
        }
    }

    #[test]
    fn a_datadog_query_gives_its_sort_of_number() {
        let cases = [
            (
                "avg:web.busy{service:api}.rollup(avg, 60)",
                Reading::Average,
            ),
            (
                "avg:aws.sqs.approximate_number_of_messages_visible{queuename:a}",
                Reading::Backlog,
            ),
            ("avg:aws.elb.request_count{*}", Reading::Unknown),
            ("p95:trace.request{*}", Reading::Quantile),
            ("sum:web.hits{*}.as_rate()", Reading::Unknown),
            (
                "avg:web.busy{*} * sum:kubernetes.pods.running{*}",
                Reading::Unknown,
            ),
        ];
        for (query, expected) in cases {
            let root =
                serde_json::from_value(serde_json::json!({"spec": {"query": query}})).unwrap();
            assert_eq!(datadog_metric(&root).query.reading, expected, "{query}");
        }
    }
}
