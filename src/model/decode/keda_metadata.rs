//! Finds what a scaler refuses in its trigger's metadata, and the keys that it ignores.

use super::keda_fields;
use super::spec_reader::SpecReader;
use crate::document::Value;
use crate::model::keda::cron;
use crate::model::keda::scalers::{self, KEDA_VERSION, Key, Scaler, WithoutThreshold};
use crate::model::spec_error::MISSING_FIELD;
use crate::redact;
use crate::text::Text;

const RABBITMQ_MODES: &[(&str, ())] = &[
    ("QueueLength", ()),
    ("MessageRate", ()),
    ("DeliverGetRate", ()),
    ("PublishedToDeliveredRatio", ()),
    ("ExpectedQueueConsumptionTime", ()),
];

/// Each is a scaler, a key that [`KEDA_VERSION`] was the first to refuse, and what takes its place.
const LATELY_REMOVED: [(&str, &str, &str); 3] = [
    ("gcp-pubsub", "subscriptionSize", "mode and value"),
    (
        "huawei-cloudeye",
        "minMetricValue",
        "activationTargetMetricValue",
    ),
    (
        "influxdb",
        "authToken",
        "authTokenFromEnv or an authenticationRef",
    ),
];

/// One trigger, as it is written.
#[derive(Clone, Copy)]
pub struct Written<'a> {
    pub scaler: &'a str,
    pub metadata: &'a Value,
    pub has_authentication: bool,
    pub has_formula: bool,
}

impl<'a> Written<'a> {
    /// KEDA takes a blank value for an absent one.
    pub fn get(&self, key: &str) -> Option<&'a Value> {
        let value = self.metadata.get(key).present()?;
        let is_blank = value.as_str().is_some_and(|text| text.trim().is_empty());
        if is_blank { None } else { Some(value) }
    }

    pub fn text(&self, key: &str) -> Text {
        self.metadata.get(key).to_text().trim().into()
    }

    /// The first of `keys` that is written.
    pub fn first_of(&self, keys: &[&'static str]) -> Option<&'static str> {
        keys.iter().copied().find(|key| self.get(key).is_some())
    }

    pub fn is_on(&self, key: &str) -> bool {
        ["true", "t", "1"].contains(&self.text(key).to_lowercase().as_str())
    }

    pub fn has_variable_for(&self, key: &str) -> bool {
        self.get(&format!("{key}FromEnv")).is_some()
    }

    fn supplies(&self, key: &Key) -> bool {
        (key.from_metadata && self.get(key.name).is_some())
            || (key.from_env && self.has_variable_for(key.name))
            || (key.from_authentication && self.has_authentication)
    }

    fn keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.metadata.entries().iter().map(|(key, _)| key.as_str())
    }
}

pub fn check(trigger: Written, reader: &mut SpecReader) {
    let metadata = trigger.metadata;
    reader.or_default(metadata.map().map(drop));
    let knows_its_keys = scalers::is_known(trigger.scaler) && !scalers::is_external(trigger.scaler);
    for (key, value) in metadata.entries() {
        match place_of(key) {
            Some(place) if knows_its_keys => reader.note(
                value,
                "is no setting of the scaler, so it has no effect here",
                format!("move it to {place}"),
            ),
            _ => drop(reader.string(value)),
        }
    }
    if let Some(scaler) = scalers::described(trigger.scaler) {
        check_required_keys(trigger, scaler, reader);
        check_numbers(trigger, scaler, reader);
    }
    match trigger.scaler {
        "cpu" | "memory" => check_metric_type_is_not_in(trigger, reader),
        "cron" => check_cron(trigger, reader),
        "rabbitmq" => check_rabbitmq(trigger, reader),
        "kafka" | "apache-kafka" => check_kafka(trigger, reader),
        _ => {}
    }
}

/// Notes what earlier releases of KEDA accept.
pub fn check_against_the_latest_keda(trigger: Written, reader: &mut SpecReader) {
    for (scaler, key, successor) in LATELY_REMOVED {
        if let Some(value) = trigger.get(key).filter(|_| trigger.scaler == scaler) {
            let problem = format!("was removed in KEDA {KEDA_VERSION}");
            reader.note(value, problem, format!("use {successor}"));
        }
    }
    if let Some(scaler) = scalers::described(trigger.scaler)
        && scaler.without_threshold == WithoutThreshold::Refused
        && trigger.has_formula
        && trigger.first_of(scaler.threshold_keys).is_none()
    {
        let key = scaler.threshold_keys[0];
        let problem = format!("{MISSING_FIELD} by KEDA {KEDA_VERSION}, even with a formula");
        let help = format!("add {key}: \"1\"; the formula's target still decides");
        reader.note_absent(trigger.metadata, key, problem, help);
    }
}

/// Where a key belongs that is a field of the spec or of the trigger.
fn place_of(key: &str) -> Option<&'static str> {
    // Some scalers have keys of these names.
    if key == "type" || key == "name" {
        return None;
    }
    let places = [&keda_fields::SCALED_OBJECT, &keda_fields::TRIGGER];
    let fields = places.iter().find(|fields| fields.keys.contains(&key))?;
    Some(fields.place)
}

fn check_required_keys(trigger: Written, scaler: &Scaler, reader: &mut SpecReader) {
    for choices in scaler.required {
        if !choices.iter().any(|key| trigger.supplies(key)) {
            let help = advice_to_supply(trigger, scaler, choices);
            reader.note_absent(trigger.metadata, choices[0].name, MISSING_FIELD, help);
        }
    }
    let needs_threshold = matches!(
        scaler.without_threshold,
        WithoutThreshold::Refused | WithoutThreshold::RefusedWithoutFormula
    );
    if needs_threshold && !trigger.has_formula && trigger.first_of(scaler.threshold_keys).is_none()
    {
        let key = scaler.threshold_keys[0];
        let help = match meant_as_threshold(trigger, scaler) {
            Some(written) => format!("rename {written} to {key}"),
            None => format!("add {key}, with the value that one pod should handle"),
        };
        reader.note_absent(trigger.metadata, key, MISSING_FIELD, help);
    }
}

fn advice_to_supply(trigger: Written, scaler: &Scaler, choices: &[Key]) -> String {
    let first = choices[0];
    if let Some(written) = misspelling_of(first.name, trigger, scaler)
        && first.from_metadata
    {
        return format!("rename {written} to {}", first.name);
    }
    let mut ways = Vec::new();
    for key in choices.iter().take(2) {
        if key.from_metadata {
            ways.push(key.name.to_string());
        }
        if key.from_env && key.name == first.name {
            ways.push(format!("{}FromEnv", key.name));
        }
    }
    if first.from_authentication {
        ways.push(format!("an authenticationRef that gives {}", first.name));
    }
    let advice = format!("add {}", ways.join(", or "));
    if trigger.has_variable_for(first.name) {
        format!("{advice}; this scaler does not read {}FromEnv", first.name)
    } else {
        advice
    }
}

fn check_numbers(trigger: Written, scaler: &Scaler, reader: &mut SpecReader) {
    for key in scaler.threshold_keys.iter().chain(scaler.activation_keys) {
        let Some(value) = trigger.get(key).filter(|value| value.as_str().is_some()) else {
            continue;
        };
        let Some(number) = reader.number_in_string(value) else {
            continue;
        };
        if scaler.takes_whole_numbers && number.fract() != 0.0 {
            let problem = format!("must be a whole number, not {value}");
            reader.note(value, problem, "round it up");
        }
        // Where a scaler has several threshold keys, 0 in one of them selects another.
        if number <= 0.0 && scaler.threshold_keys == [*key] && !trigger.has_formula {
            reader.note(
                value,
                "is not above zero, so the API server refuses KEDA's HPA",
                "use the value that one pod should handle",
            );
        }
    }
}

fn check_metric_type_is_not_in(trigger: Written, reader: &mut SpecReader) {
    if let Some(value) = trigger.get("type") {
        let help = format!(
            "delete it, and write metricType: {} beside the trigger's type",
            redact::quoted(&value.to_text())
        );
        reader.note(value, "was removed in KEDA 2.18", help);
    }
}

fn check_cron(trigger: Written, reader: &mut SpecReader) {
    for key in ["start", "end"] {
        if let Some(value) = trigger.get(key)
            && let Err((problem, help)) = cron::check_schedule(&trigger.text(key))
        {
            reader.note(value, problem, help);
        }
    }
    if let Some(end) = trigger.get("end")
        && trigger.text("start") == trigger.text("end")
    {
        reader.note(
            end,
            "is the same as start",
            "give the time at which the replicas are no longer needed",
        );
    }
    if let Some(zone) = trigger.get("timezone")
        && let Err(help) = cron::check_time_zone(&trigger.text("timezone"))
    {
        reader.note(zone, format!("is {zone}, which is no time zone"), help);
    }
    if let Some(replicas) = trigger.get("desiredReplicas")
        && !matches!(trigger.text("desiredReplicas").parse::<i64>(), Ok(1..))
    {
        reader.note(
            replicas,
            format!("must be a whole number above 0, not {replicas}"),
            "give the hours in which pods should run, with their number; outside them the minimum applies",
        );
    }
}

fn check_rabbitmq(trigger: Written, reader: &mut SpecReader) {
    let metadata = trigger.metadata;
    let is_set = |key| trigger.get(key).is_some() && trigger.text(key) != "0";
    if is_set("queueLength") && (is_set("mode") || is_set("value")) {
        let problem = "cannot stand beside mode or value";
        let help = "delete it, and set mode: QueueLength with a value";
        return reader.note(metadata.get("queueLength"), problem, help);
    }
    if is_set("value") && !is_set("mode") {
        reader.note_absent(metadata, "mode", MISSING_FIELD, "add mode: QueueLength");
    }
    if is_set("mode") && !is_set("value") {
        let help = "add value, with the amount that one pod should handle";
        reader.note_absent(metadata, "value", MISSING_FIELD, help);
    }
    let protocol = trigger.text("protocol");
    let uses_amqp = protocol == "amqp"
        || (matches!(protocol.as_str(), "" | "auto") && trigger.text("host").starts_with("amqp"));
    let is_known_mode = reader
        .choice(metadata.get("mode"), RABBITMQ_MODES)
        .is_some();
    let needs_http = if is_known_mode && trigger.text("mode") != "QueueLength" {
        Some("mode")
    } else {
        ["useRegex", "excludeUnacknowledged"]
            .into_iter()
            .find(|key| trigger.is_on(key))
    };
    if let Some(key) = needs_http.filter(|_| uses_amqp) {
        reader.note(
            metadata.get(key),
            "does not work over AMQP",
            "set protocol: http, and give the address of the management API as the host",
        );
    }
}

fn check_kafka(trigger: Written, reader: &mut SpecReader) {
    if trigger.is_on("allowIdleConsumers") && trigger.is_on("limitToPartitionsWithLag") {
        reader.note(
            trigger.metadata.get("allowIdleConsumers"),
            "cannot stand beside limitToPartitionsWithLag",
            "remove one of the two",
        );
    }
}

/// The keys that seem meant to set the threshold or the activation value, each with the key that does.
pub fn ignored_keys(trigger: Written, scaler: &Scaler) -> Vec<(Text, Text)> {
    let mut ignored = Vec::new();
    if let WithoutThreshold::Default(_) = scaler.without_threshold
        && let Some(right) = scaler.threshold_keys.first()
        && trigger.first_of(scaler.threshold_keys).is_none()
        && let Some(written) = meant_as_threshold(trigger, scaler)
    {
        ignored.push((written.into(), Text::new_static(right)));
    }
    let is_meant =
        |key: &&str| key.to_lowercase().starts_with("activation") && !key.ends_with("FromEnv");
    if let Some(right) = scaler.activation_keys.first()
        && trigger.first_of(scaler.activation_keys).is_none()
        && let Some(written) = trigger.keys().filter(is_meant).min()
        && !scaler.activation_keys.contains(&written)
    {
        ignored.push((written.into(), Text::new_static(right)));
    }
    ignored
}

/// A misspelt threshold key, or that of another scaler.
fn meant_as_threshold<'a>(trigger: Written<'a>, scaler: &Scaler) -> Option<&'a str> {
    let own = scaler.threshold_keys;
    let of_another = trigger
        .keys()
        .filter(|key| scalers::is_a_threshold_key(key) && !own.contains(key));
    misspelling_of(own.first()?, trigger, scaler).or(of_another.min())
}

fn misspelling_of<'a>(right: &str, trigger: Written<'a>, scaler: &Scaler) -> Option<&'a str> {
    let is_required = |key: &str| {
        scaler
            .required
            .iter()
            .copied()
            .flatten()
            .any(|own| own.name == key)
    };
    let is_near = |key: &&str| {
        *key != right
            && key.len().abs_diff(right.len()) <= 2
            && strsim::osa_distance(&key.to_lowercase(), &right.to_lowercase())
                <= 1 + right.len() / 10
            && !is_required(key)
    };
    trigger.keys().filter(is_near).min()
}
