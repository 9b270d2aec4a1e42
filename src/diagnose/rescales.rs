//! Reads an HPA's past changes of the replica count from its Events.

use serde::Serialize;

use super::bundle::Bundle;
use super::event::Event;
use super::gaps::Gaps;
use crate::model::id::Id;
use crate::model::{Replicas, Seconds};
use crate::text::Text;

const RESCALED: &str = "SuccessfulRescale";

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rescale {
    /// The time as the Event writes it.
    pub at: Text,
    pub replicas: Replicas,
    pub reason: String,
    /// How often it happened. Kubernetes folds repeats into one Event, and keeps only the first and last time.
    pub count: i64,
    #[serde(skip)]
    pub seconds: Seconds,
    #[serde(skip)]
    pub direction: Direction,
}

/// Which way a rescale went, going by the reason that the controller gave.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Up,
    Down,
    /// Back to the minimum or the maximum, whatever the metrics say.
    ToABound,
    Unknown,
}

impl Direction {
    fn from_reason(reason: &str) -> Direction {
        // The controller writes "Current number of replicas below Spec.MinReplicas", or "above Spec.MaxReplicas".
        if reason.contains("Spec.MinReplicas") || reason.contains("Spec.MaxReplicas") {
            Direction::ToABound
        } else if reason.contains("above") {
            Direction::Up
        } else if reason.contains("below target") {
            Direction::Down
        } else {
            Direction::Unknown
        }
    }
}

/// Oldest first.
pub fn from_events(bundle: &Bundle, hpa: &Id, gaps: &mut Gaps) -> Vec<Rescale> {
    let mut rescales = Vec::new();
    for document in bundle.of_kind("Event", &hpa.namespace) {
        let event = Event(document);
        if event.reason() != RESCALED {
            continue;
        }
        gaps.or_absent(document, event.object().map().map(drop));
        if event.is_about(hpa) {
            rescales.extend(rescales_in(event, gaps));
        }
    }
    rescales.sort_by_key(|rescale| rescale.seconds);
    rescales.dedup();
    rescales
}

fn rescales_in(event: Event, gaps: &mut Gaps) -> Vec<Rescale> {
    let document = event.0;
    let message = event.message();
    let Some((replicas, reason)) = parse_message(&message) else {
        let problem = "its message does not start with \"New size: N; reason: \"";
        gaps.add(document, document, problem);
        return Vec::new();
    };
    if event.times().iter().all(|time| time.is_null()) {
        gaps.add(document, document, "it has no time");
    }
    let count = gaps.or_absent(document, event.count().int()).unwrap_or(1);
    let rescales = event.times().into_iter().filter_map(|time| {
        Some(Rescale {
            at: time.to_text(),
            replicas,
            reason: reason.into(),
            count,
            seconds: gaps.time(document, time)?,
            direction: Direction::from_reason(reason),
        })
    });
    rescales.collect()
}

/// The controller writes `New size: 4; reason: All metrics below target`.
fn parse_message(message: &str) -> Option<(Replicas, &str)> {
    let (size, reason) = message
        .strip_prefix("New size: ")?
        .split_once("; reason: ")?;
    Some((size.parse().ok()?, reason))
}
