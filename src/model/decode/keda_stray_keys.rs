//! Finds the keys of a trigger's metadata that its scaler ignores, and what each was meant to be.

use super::keda_metadata::Written;
use crate::document::placeholders;
use crate::model::keda::scalers::{self, Scaler};
use crate::text::Text;

/// Each with the key that was probably meant, which may be empty.
pub fn find(trigger: Written, scaler: &Scaler) -> Vec<(Text, Text)> {
    if scalers::is_external(trigger.scaler) {
        return Vec::new();
    }
    let as_threshold = meant_as_threshold(trigger, scaler);
    let meant = |written: &str| {
        let is_free = |keys: &&Vec<Text>| trigger.first_of(keys).is_none();
        let is_activation =
            written.to_lowercase().starts_with("activation") && !written.ends_with("FromEnv");
        let keys = if as_threshold == Some(written) {
            Some(&scaler.threshold)
        } else {
            is_activation.then_some(&scaler.activation)
        };
        let mut own = scaler
            .keys()
            .filter(|key| !scaler.is_secret(key) && trigger.get(key).is_none());
        let first = keys.filter(is_free).and_then(|keys| keys.first());
        first
            .map(Text::as_str)
            .or_else(|| own.find(|key| is_near(written, key)))
    };
    let mut found: Vec<(Text, Text)> = stray(trigger, scaler)
        .map(|key| (key.into(), meant(key).unwrap_or_default().into()))
        .collect();
    found.sort();
    found
}

fn stray<'a>(trigger: Written<'a>, scaler: &Scaler) -> impl Iterator<Item = &'a str> {
    let is_read = |key: &str| {
        scaler.reads_from_metadata(key)
            || key
                .strip_suffix("FromEnv")
                .is_some_and(|plain| scaler.reads_from_env(plain))
            || key
                .split_once('.')
                .is_some_and(|(start, _)| scaler.reads_from_metadata(&format!("{start}.*")))
    };
    // Every scaler once took `metricName`, which only named its metric.
    let is_harmless = move |key: &str| {
        key == "metricName" || trigger.get(key).is_none() || placeholders::is_in(key)
    };
    trigger
        .keys()
        .filter(move |key| !is_read(key) && !is_harmless(key))
}

/// A misspelt threshold key, or that of another scaler.
pub fn meant_as_threshold<'a>(trigger: Written<'a>, scaler: &Scaler) -> Option<&'a str> {
    let of_another = stray(trigger, scaler).filter(|key| scalers::is_a_threshold_key(key));
    misspelling_of(scaler.threshold.first()?, trigger, scaler).or(of_another.min())
}

pub fn misspelling_of<'a>(right: &str, trigger: Written<'a>, scaler: &Scaler) -> Option<&'a str> {
    stray(trigger, scaler)
        .filter(|key| is_near(key, right))
        .min()
}

fn is_near(written: &str, right: &str) -> bool {
    strsim::osa_distance(&written.to_lowercase(), &right.to_lowercase()) <= 1 + right.len() / 10
}
