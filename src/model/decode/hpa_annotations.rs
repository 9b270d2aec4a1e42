//! Decodes the JSON annotations in which older HPA versions keep the fields that they lack.
//! As in Kubernetes, JSON that does not parse or fit is ignored, and so are unknown fields.

use super::behavior;
use super::hpa_metrics::{self, Layout};
use super::spec_reader::{SpecReader, UnknownFields};
use crate::document::{Data, Value};
use crate::model::autoscaler::{BEHAVIOR_ANNOTATION, Behavior, Metric};
use crate::model::field;
use crate::model::ignored_in_eq::IgnoredInEq;
use crate::model::spec_error::SpecError;
use crate::text::{self, Text};

pub const METRICS_ANNOTATION: &str = "autoscaling.alpha.kubernetes.io/metrics";

/// The keys that are not all in lower case.
const CAMEL_CASE_KEYS: &[&str] = &[
    "scaleUp",
    "scaleDown",
    "stabilizationWindowSeconds",
    "selectPolicy",
    "periodSeconds",
    "containerResource",
    "metricName",
    "metricSelector",
    "targetAverageUtilization",
    "targetAverageValue",
    "targetValue",
    "averageValue",
    "apiVersion",
    "matchLabels",
    "matchExpressions",
];

pub fn behavior(annotations: &Value, reader: &mut SpecReader) -> Option<Box<Behavior>> {
    let json = parse(annotations, BEHAVIOR_ANNOTATION)?;
    let scale_up = json.get("scaleUp");
    let scale_down = json.get("scaleDown");
    if scale_up.is_null() && scale_down.is_null() {
        return None;
    }
    let mut json_reader = SpecReader::new(&json, UnknownFields::Ignore);
    // The annotation gets no defaults, so the API server refuses a direction without policies.
    json_reader.required(scale_up, "policies");
    json_reader.required(scale_down, "policies");
    let decoded =
        behavior::decode(&json, behavior::EmptyPolicies::Refused, &mut json_reader).ok()?;
    note_on_annotation(BEHAVIOR_ANNOTATION, json_reader.errors, reader);
    decoded
}

/// The annotation as `spec.behavior` would write it. `None` if Kubernetes ignores it.
pub fn behavior_in_effect(annotations: &Value) -> Option<serde_json::Value> {
    behavior(
        annotations,
        &mut SpecReader::new(annotations, UnknownFields::Ignore),
    )?;
    Some(known_fields(&parse(annotations, BEHAVIOR_ANNOTATION)?))
}

fn known_fields(json: &Value) -> serde_json::Value {
    let known = [
        "scaleUp",
        "scaleDown",
        "stabilizationWindowSeconds",
        "selectPolicy",
        "tolerance",
        "policies",
        "type",
        "value",
        "periodSeconds",
    ];
    match &json.data {
        Data::List(items) => items.iter().map(known_fields).collect(),
        Data::Map(entries) => entries
            .iter()
            .filter(|(key, child)| known.contains(&key.as_str()) && !child.is_null())
            .map(|(key, child)| (key.as_str(), known_fields(child)))
            .collect(),
        _ => json.to_json(),
    }
}

pub fn metrics(annotations: &Value, reader: &mut SpecReader) -> Vec<Metric> {
    let Some(json) = parse(annotations, METRICS_ANNOTATION) else {
        return Vec::new();
    };
    if json.list().is_err() {
        return Vec::new();
    }
    let mut json_reader = SpecReader::new(&json, UnknownFields::Ignore);
    let Ok(mut metrics) = hpa_metrics::decode(&json, Layout::Flat, &mut json_reader) else {
        return Vec::new();
    };
    note_on_annotation(METRICS_ANNOTATION, json_reader.errors, reader);
    for metric in &mut metrics {
        metric.at = field::annotation(METRICS_ANNOTATION);
    }
    metrics
}

fn parse(annotations: &Value, key: &str) -> Option<Value> {
    let mut json = serde_json::from_str(annotations.get(key).as_str()?).ok()?;
    normalise_keys(&mut json);
    Some(json)
}

/// A pointer cannot lead into a string, so the path within the JSON goes into the message.
fn note_on_annotation(key: &str, errors: Vec<SpecError>, reader: &mut SpecReader) {
    for error in errors {
        reader.errors.push(SpecError {
            at: field::annotation(key),
            problem: format!("holds {}, which {}", text::path(&error.at), error.problem),
            help: error.help,
            fix: IgnoredInEq(None),
        });
    }
}

/// Go reads these annotations without regard to the case of their keys.
fn normalise_keys(json: &mut Value) {
    match &mut json.data {
        Data::List(items) => {
            for item in items {
                normalise_keys(item);
            }
        }
        Data::Map(entries) => {
            for (key, child) in entries {
                *key = usual_spelling(key);
                if key != "matchLabels" {
                    normalise_keys(child);
                }
            }
        }
        _ => {}
    }
}

fn usual_spelling(key: &str) -> Text {
    match CAMEL_CASE_KEYS
        .iter()
        .find(|known| known.eq_ignore_ascii_case(key))
    {
        Some(known) => Text::from(*known),
        None => key.to_lowercase().into(),
    }
}
