//! Finds what a scaler refuses in its trigger's metadata.

use super::keda_fields;
use super::spec_reader::SpecReader;
use crate::document::Value;
use crate::model::keda::cron;
use crate::model::keda::scalers::{self, KEDA_VERSION, Scaler};
use crate::model::spec_error::{IGNORED_HERE, MISSING_FIELD};
use crate::redact;
use crate::text::{self, Text};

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
    pub fn first_of<'k>(&self, keys: &'k [Text]) -> Option<&'k Text> {
        keys.iter().find(|key| self.get(key).is_some())
    }

    pub fn is_on(&self, key: &str) -> bool {
        ["true", "t", "1"].contains(&self.text(key).to_lowercase().as_str())
    }

    pub fn has_variable_for(&self, key: &str) -> bool {
        self.get(&format!("{key}FromEnv")).is_some()
    }

    pub fn keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.metadata.entries().iter().map(|(key, _)| key.as_str())
    }
}

/// `uncertain` takes what only some releases of KEDA, or some servers, refuse.
pub fn check<'r>(trigger: Written, reader: &mut SpecReader<'r>, uncertain: &mut SpecReader<'r>) {
    let metadata = trigger.metadata;
    reader.or_default(metadata.map().map(drop));
    let knows_its_keys = scalers::is_known(trigger.scaler) && !scalers::is_external(trigger.scaler);
    for (key, value) in metadata.entries() {
        match place_of(key) {
            Some(place) if knows_its_keys => {
                reader.note(value, IGNORED_HERE, format!("move it to {place}"))
            }
            _ => drop(reader.string(value)),
        }
    }
    if let Some(scaler) = scalers::described(trigger.scaler) {
        for (key, value) in metadata.entries() {
            if trigger.get(key).is_some() && value.as_str().is_some() {
                check_value(trigger, scaler, key, reader, uncertain);
            }
        }
    }
    match trigger.scaler {
        "cpu" | "memory" => check_metric_type_is_not_in(trigger, reader),
        "cron" => check_cron(trigger, reader),
        _ => {}
    }
    check_against_the_latest_keda(trigger, uncertain);
}

/// Notes what earlier releases of KEDA accept.
fn check_against_the_latest_keda(trigger: Written, reader: &mut SpecReader) {
    for (scaler, key, successor) in LATELY_REMOVED {
        if let Some(value) = trigger.get(key).filter(|_| trigger.scaler == scaler) {
            let problem = format!("was removed in KEDA {KEDA_VERSION}");
            reader.note(value, problem, format!("use {successor}"));
        }
    }
    if let Some(scaler) = scalers::described(trigger.scaler)
        && scaler.default_threshold.is_none()
        && !scaler.formula_replaces_threshold
        && let Some(key) = scaler.threshold.first()
        && !(scaler.reads_from_auth(key) && trigger.has_authentication)
        && trigger.has_formula
        && trigger.first_of(&scaler.threshold).is_none()
    {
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

fn check_value<'r>(
    trigger: Written,
    scaler: &Scaler,
    key: &Text,
    reader: &mut SpecReader<'r>,
    uncertain: &mut SpecReader<'r>,
) {
    let (value, written) = (trigger.metadata.get(key), trigger.text(key));
    if let Some(form) = scaler.form_of(key).filter(|form| !form.fits(&written)) {
        // Anything longer may be an address with a password.
        let is_one_word = written.len() <= 12 && !written.contains([':', '=', '@']);
        let not = if is_one_word {
            format!(", not {value}")
        } else {
            String::new()
        };
        let reader = if form.is_certain() { reader } else { uncertain };
        return reader.note(value, format!("must be {}{not}", form.is), &form.help);
    }
    if let Some(choices) = scaler.choices_of(key)
        && let Some(wrong) = written
            .split(',')
            .map(str::trim)
            .find(|part| !choices.iter().any(|it| it == part))
    {
        let choices: Vec<_> = choices.iter().map(|it| (it.as_str(), ())).collect();
        // A later KEDA may add a choice, but not one that is a slip away from another.
        let is_a_slip = choices
            .iter()
            .any(|(choice, _)| text::is_a_typo_of(wrong, choice));
        let reader = if is_a_slip { reader } else { uncertain };
        reader.choice(value, &choices);
        return;
    }
    // Where a scaler has several threshold keys, 0 in one of them selects another.
    if scaler.threshold == [key.clone()]
        && !trigger.has_formula
        && written.parse().is_ok_and(|number: f64| number <= 0.0)
    {
        reader.note(
            value,
            "must be above zero",
            "use the value that one pod should handle",
        );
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
        reader.note(
            zone,
            format!("is {zone}, which is not a known time zone"),
            help,
        );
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
