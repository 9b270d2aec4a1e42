//! Rebuilds an HPA's scale cycles from its events.

use serde::Serialize;

use super::bundle::{Bundle, namespace_of, time};
use crate::document::Value;
use crate::model::id::Id;
use crate::model::{Replicas, Seconds};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rescale {
    pub at: String,
    pub replicas: Replicas,
    pub reason: String,
    /// How often it happened. Kubernetes folds repeats into one Event, and keeps only the first and last time.
    pub count: i64,
    #[serde(skip)]
    pub seconds: Seconds,
}

pub fn rescales(bundle: &Bundle, hpa: &Id) -> Vec<Rescale> {
    let mut rescales = Vec::new();
    for event in bundle
        .of_kind("Event")
        .filter(|event| namespace_of(event) == hpa.namespace)
    {
        // events.k8s.io names the same fields differently.
        let field = |names: &[&str]| names.iter().find_map(|name| event.get(name).present());
        let is_ours = field(&["involvedObject", "regarding"]).is_some_and(|object| {
            object.get("name").to_text() == hpa.name && object.get("kind").to_text() == hpa.kind
        });
        let Some(message) = field(&["message", "note"])
            .and_then(Value::as_str)
            .filter(|_| is_ours && event.get("reason").as_str() == Some("SuccessfulRescale"))
        else {
            continue;
        };
        let Some((size, reason)) = message
            .strip_prefix("New size: ")
            .and_then(|rest| rest.split_once("; reason: "))
        else {
            continue;
        };
        let count = field(&["count", "deprecatedCount"])
            .and_then(|count| count.int().ok()?)
            .unwrap_or(1);
        for at in [
            field(&["firstTimestamp", "deprecatedFirstTimestamp", "eventTime"]),
            field(&["lastTimestamp", "deprecatedLastTimestamp"]),
        ]
        .into_iter()
        .flatten()
        {
            rescales.extend(
                size.parse()
                    .ok()
                    .zip(time(at))
                    .map(|(replicas, seconds)| Rescale {
                        at: at.to_text().into(),
                        replicas,
                        reason: reason.into(),
                        count,
                        seconds,
                    }),
            );
        }
    }
    rescales.sort_by_key(|rescale| rescale.seconds);
    rescales.dedup();
    rescales
}
