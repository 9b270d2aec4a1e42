//! What the HPA controller and KEDA say themselves, in conditions and in Events.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::event::Event;
use super::state::AutoscalerState;
use crate::model::failure::{likely_cause, quoted};

/// The faults in the status of the ScaledObject and of the HPA.
pub fn failures(state: &AutoscalerState) -> Vec<String> {
    let autoscalers = state
        .scaled_object
        .iter()
        .chain([&state.hpa])
        .unique_by(|it| it.id());
    let lines = autoscalers.filter_map(|autoscaler| {
        let failure = autoscaler.object.failure()?;
        let said = if failure.message.is_empty() {
            super::status::meaning(&failure.reason)
        } else {
            &failure.message
        };
        Some(format!(
            "{} for {} ({}): {said}",
            failure.condition,
            autoscaler.id(),
            failure.reason
        ))
    });
    lines.collect()
}

/// The latest Event for each reason that tells of a failure.
pub fn failed_events(state: &AutoscalerState) -> Vec<String> {
    let events = state
        .bundle
        .of_kind("Event", &state.hpa.id().namespace)
        .map(Event);
    let own = events.filter(|event| {
        state
            .scaled_object
            .iter()
            .chain([&state.hpa])
            .any(|it| event.is_about(it.id()))
    });
    let failed = own.filter(|event| event.reason().contains("Failed"));
    let in_order = failed.sorted_by_key(|event| {
        event
            .times()
            .into_iter()
            .filter_map(super::bundle::time)
            .max()
    });
    let latest: BTreeMap<_, _> = in_order
        .map(|event| (event.reason(), quoted(&event.message())))
        .collect();
    // The controller repeats each failure under a second reason.
    let distinct = latest
        .iter()
        .filter(|(reason, _)| *reason != "FailedComputeMetricsReplicas" || latest.len() == 1);
    distinct
        .map(|(reason, message)| format!("an Event says {reason}: {message}"))
        .collect()
}

/// That of the first of `lines` that has one.
pub fn cause_of(lines: &[String]) -> Option<String> {
    let cause = lines.iter().find_map(|line| likely_cause(line))?;
    Some(format!("likely cause: {cause}"))
}
