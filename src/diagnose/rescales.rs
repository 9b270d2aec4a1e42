//! Reads an HPA's past changes of the replica count from its Events.

use k8s_openapi::api::core::v1::{self as core_v1, ObjectReference};
use k8s_openapi::api::events::v1 as events_v1;
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;

use super::bundle::Bundle;
use super::gaps::Gaps;
use super::typed;
use crate::document::Value;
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
    pub count: i32,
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

#[derive(Debug, thiserror::Error)]
enum UnreadableRescale {
    #[error("its message does not start with \"New size: N; reason: \"")]
    Message,
    #[error("it has no time")]
    NoTime,
}

/// Oldest first.
pub fn from_events(bundle: &Bundle, hpa: &Id, gaps: &mut Gaps) -> Vec<Rescale> {
    let mut rescales = Vec::new();
    for document in bundle.of_kind("Event", &hpa.namespace) {
        let mut event_gaps = Gaps::default();
        let event = Event::read(document, &mut event_gaps);
        if event.is_unrelated_to(hpa) {
            continue;
        }
        gaps.merge(event_gaps);
        if event.object.is_none() || event.reason.is_none() {
            continue;
        }
        match event.rescales() {
            Ok(found) => rescales.extend(found),
            Err(problem) => gaps.add(document, problem),
        }
    }
    rescales.sort_by_key(|rescale| rescale.seconds);
    rescales.dedup();
    rescales
}

/// An Event of the core API or of events.k8s.io, which name the same fields differently.
struct Event {
    object: Option<ObjectReference>,
    reason: Option<String>,
    message: String,
    count: i32,
    /// The first and the last time, where they are known.
    times: Vec<EventTime>,
}

struct EventTime {
    written: Text,
    seconds: Seconds,
}

impl Event {
    fn read(document: &Value, gaps: &mut Gaps) -> Event {
        // Reading it as both types spares a hand-made Event the need for the right `apiVersion`.
        let core: core_v1::Event = typed::document(document, gaps);
        let events: events_v1::Event = typed::document(document, gaps);

        let time = |key: &str, time: Option<Timestamp>| {
            Some(EventTime {
                seconds: time?.as_second(),
                written: document.get(key).to_text(),
            })
        };
        let first = time("firstTimestamp", core.first_timestamp.map(|at| at.0))
            .or(time(
                "deprecatedFirstTimestamp",
                events.deprecated_first_timestamp.map(|at| at.0),
            ))
            .or(time("eventTime", core.event_time.map(|at| at.0)));
        let last = time("lastTimestamp", core.last_timestamp.map(|at| at.0)).or(time(
            "deprecatedLastTimestamp",
            events.deprecated_last_timestamp.map(|at| at.0),
        ));

        let object = if core.involved_object == ObjectReference::default() {
            events.regarding
        } else {
            Some(core.involved_object)
        };
        Event {
            object,
            reason: core.reason,
            message: core.message.or(events.note).unwrap_or_default(),
            count: core.count.or(events.deprecated_count).unwrap_or(1),
            times: first.into_iter().chain(last).collect(),
        }
    }

    /// Whether enough of it could be read to tell that it is no rescale of `hpa`.
    fn is_unrelated_to(&self, hpa: &Id) -> bool {
        let has_other_reason = self
            .reason
            .as_ref()
            .is_some_and(|reason| reason != RESCALED);
        let has_other_object = self.object.as_ref().is_some_and(|object| {
            object.name.as_deref() != Some(&hpa.name) || object.kind.as_deref() != Some(&hpa.kind)
        });
        has_other_reason || has_other_object
    }

    fn rescales(&self) -> Result<Vec<Rescale>, UnreadableRescale> {
        let (replicas, reason) = parse_message(&self.message).ok_or(UnreadableRescale::Message)?;
        if self.times.is_empty() {
            return Err(UnreadableRescale::NoTime);
        }
        let rescales = self.times.iter().map(|time| Rescale {
            at: time.written.clone(),
            replicas,
            reason: reason.into(),
            count: self.count,
            seconds: time.seconds,
            direction: Direction::from_reason(reason),
        });
        Ok(rescales.collect())
    }
}

/// The controller writes `New size: 4; reason: All metrics below target`.
fn parse_message(message: &str) -> Option<(Replicas, &str)> {
    let (size, reason) = message
        .strip_prefix("New size: ")?
        .split_once("; reason: ")?;
    Some((size.parse().ok()?, reason))
}
