//! Decodes the triggers of a ScaledObject or ScaledJob as their scalers read them.

use super::keda_fields::METRIC_TYPES;
use super::keda_metadata::{self, Written};
use super::spec_reader::{SpecReader, UnknownFields};
use super::{keda_conditions, keda_stray_keys};
use crate::document::{Value, placeholders};
use crate::model::keda::authentication::AuthenticationRef;
use crate::model::keda::promql::{NOT_PROMQL, Query};
use crate::model::keda::scalers::{self, ADDRESS_KEYS, Scaler};
use crate::model::keda::trigger::{Detail, Formula, MetricType, Trigger, Triggers};
use crate::model::kinds;
use crate::model::reading::Reading;
use crate::model::selector::Labels;
use crate::model::setting;
use crate::model::spec_error::SpecError;
use crate::text::Text;

/// `reader` holds the faults that were found so far.
pub fn decode<'a>(
    root: &'a Value,
    formula: Option<Formula>,
    mut reader: SpecReader<'a>,
) -> Triggers {
    let mut uncertain = SpecReader::new(root, UnknownFields::Ignore);
    let mut list = Vec::new();
    for (index, item) in root.at(&["spec", "triggers"]).items().iter().enumerate() {
        let reference = item.get("authenticationRef");
        let name = reference.get("name").to_text();
        let written = Written {
            scaler: item.get("type").as_str().unwrap_or_default(),
            metadata: reader.required(item, "metadata"),
            has_authentication: !reference.is_null() && reference.get("name").as_str() != Some(""),
            has_formula: formula.is_some(),
        };
        keda_metadata::check(written, &mut reader, &mut uncertain);
        let needs = scalers::described(written.scaler)
            .map(|scaler| keda_conditions::check(written, scaler, &mut reader));
        let metric_type = metric_type(item, written, &mut reader);
        let mut trigger = trigger(written, index, metric_type);
        check_query(written, &trigger.detail, &mut uncertain);
        if !name.is_empty() {
            trigger.authentication = Some(AuthenticationRef {
                name,
                is_cluster_wide: reference.get("kind").to_text()
                    == kinds::CLUSTER_AUTHENTICATION.name,
                needs: needs.unwrap_or_default(),
            });
        }
        list.push(trigger);
    }
    Triggers {
        list,
        formula,
        faults: in_order(reader.errors),
        possible_faults: in_order(uncertain.errors),
        ..Triggers::default()
    }
}

/// The API server sorts the keys of a map, and a manifest must equal what is stored of it. A field has one fault at most.
fn in_order(mut faults: Vec<SpecError>) -> Vec<SpecError> {
    faults.sort_by(|a, b| a.at.cmp(&b.at));
    faults.dedup_by(|later, first| later.at == first.at);
    faults
}

/// VictoriaMetrics takes more than PromQL, and is known by its address.
fn check_query(written: Written, detail: &Detail, reader: &mut SpecReader) {
    let address = written.text("serverAddress").to_lowercase();
    let signs = [
        "victoria", "//vm", "-vm", "/select/", ":8428", ":8429", ":8481",
    ];
    let may_be_another_dialect =
        signs.iter().any(|sign| address.contains(sign)) || placeholders::is_in(&address);
    if let Detail::Prometheus(Err(reason)) = detail
        && let Some(why) = reason.strip_prefix(NOT_PROMQL)
        && !may_be_another_dialect
    {
        let help = "correct it; if the server speaks another dialect, such as MetricsQL, exempt the object";
        reader.note(
            written.metadata.get("query"),
            format!("is not PromQL: {why}"),
            help,
        );
    }
}

fn metric_type(item: &Value, written: Written, reader: &mut SpecReader) -> MetricType {
    let value = item.get("metricType");
    if scalers::is_cpu_or_memory(written.scaler) {
        return MetricType::AverageValue;
    }
    if value.as_str() != Some("Utilization") {
        let chosen = reader.choice(value, METRIC_TYPES);
        // Datadog's scaler still takes the type from its metadata.
        let is_global = written.scaler == "datadog" && written.text("type") == "global";
        return chosen.unwrap_or(if is_global {
            MetricType::Value
        } else {
            MetricType::AverageValue
        });
    }
    if scalers::is_known(written.scaler) {
        reader.note(
            value,
            "is Utilization, which only cpu and memory triggers take",
            "use AverageValue for a total, or Value for an average or a ratio",
        );
    }
    MetricType::AverageValue
}

fn trigger(written: Written, index: usize, metric_type: MetricType) -> Trigger {
    let scaler = scalers::described(written.scaler);
    let activation_key = scaler.and_then(|scaler| written.first_of(&scaler.activation));
    let activation = activation_key.and_then(|key| number(written, key));
    let detail = detail(written);
    Trigger {
        index,
        scaler: written.scaler.into(),
        metric_type,
        threshold: scaler.and_then(|scaler| threshold(written, scaler)),
        activation: activation.unwrap_or(scaler.map_or(0.0, |scaler| scaler.default_activation)),
        activation_key: activation_key.cloned(),
        reading: reading(written, scaler, &detail),
        hosts: hosts(written),
        variables: variables(written),
        ignored_keys: scaler
            .map(|scaler| keda_stray_keys::find(written, scaler))
            .unwrap_or_default(),
        detail,
        authentication: None,
    }
}

fn number(written: Written, key: &str) -> Option<f64> {
    let number: f64 = written.text(key).parse().ok()?;
    number.is_finite().then_some(number)
}

fn threshold(written: Written, scaler: &Scaler) -> Option<f64> {
    let keys = &scaler.threshold;
    let mut numbers = keys.iter().filter_map(|key| number(written, key));
    if let Some(number) = numbers.find(|number| *number > 0.0) {
        return Some(number);
    }
    let is_set =
        written.first_of(keys).is_some() || keys.iter().any(|key| written.has_variable_for(key));
    scaler.default_threshold.filter(|_| !is_set)
}

fn reading(written: Written, scaler: Option<&Scaler>, detail: &Detail) -> Reading {
    if let Detail::Prometheus(Ok(query)) = detail {
        return query.reading;
    }
    let is_percentile = |statistic: &str| {
        let digits = statistic.strip_prefix('p');
        digits.is_some_and(|digits| digits.parse::<f64>().is_ok())
    };
    match (written.scaler, written.text("mode").as_str()) {
        ("cron", _) => Reading::Replicas,
        ("aws-cloudwatch", _) if is_percentile(&written.text("metricStat")) => Reading::Quantile,
        ("rabbitmq", "PublishedToDeliveredRatio") => Reading::Ratio,
        // The other modes read a rate or an age.
        (_, "" | "QueueLength" | "SubscriptionSize" | "NumUndeliveredMessages")
            if scaler.is_some_and(|scaler| scaler.is_queue) =>
        {
            Reading::Backlog
        }
        _ => Reading::Unknown,
    }
}

fn hosts(written: Written) -> Vec<(Text, Text)> {
    let keys = if scalers::is_external(written.scaler) {
        &["scalerAddress"]
    } else if scalers::is_known(written.scaler) {
        ADDRESS_KEYS
    } else {
        &[]
    };
    let mut hosts = Vec::new();
    for key in keys {
        let Some(address) = written.metadata.get(key).as_str() else {
            continue;
        };
        for host in setting::hosts_in_address(address.trim()) {
            hosts.push((Text::new_static(key), host));
        }
    }
    hosts
}

fn variables(written: Written) -> Vec<(Text, Option<Text>)> {
    let mut variables = Vec::new();
    for (key, _) in written.metadata.entries() {
        // A key that is written out wins, and its variable is never read.
        if let Some(plain) = key.strip_suffix("FromEnv")
            && written.get(plain).is_none()
            && written.get(key).is_some()
        {
            let name = written.text(key);
            let is_a_name = name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
            if !placeholders::is_in(&name) {
                variables.push((key.clone(), is_a_name.then_some(name)));
            }
        }
    }
    variables.sort();
    variables
}

fn detail(written: Written) -> Detail {
    match written.scaler {
        "prometheus" if written.get("query").is_some() => {
            Detail::Prometheus(Query::parse(&written.text("query")))
        }
        "kafka" | "apache-kafka" => {
            let topics = written.text("topic");
            let topics = topics.split(',').map(str::trim);
            Detail::Kafka {
                topics: topics
                    .filter(|topic| !topic.is_empty())
                    .map(Text::from)
                    .collect(),
                allows_idle_consumers: written.is_on("allowIdleConsumers"),
            }
        }
        "kubernetes-workload" => {
            equal_labels(&written.text("podSelector")).map_or(Detail::None, Detail::Pods)
        }
        _ => Detail::None,
    }
}

/// `None` unless the selector is of the form `a=1,b=2`.
fn equal_labels(selector: &str) -> Option<Labels> {
    let mut labels = Vec::new();
    for requirement in selector.split(',') {
        let (key, value) = requirement.split_once('=')?;
        if key.ends_with('!') {
            return None;
        }
        labels.push((
            key.trim().into(),
            value.trim_start_matches('=').trim().into(),
        ));
    }
    labels.sort();
    Some(Labels(labels))
}
