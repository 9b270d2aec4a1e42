//! Tells whether a budget with `limitScaling` keeps a workload from the replicas that its autoscaler asks for.

use super::event::Event;
use super::state::AutoscalerState;
use crate::model::Replicas;
use crate::rules::scaling_limit::{self, EVENT_REASON, holds_it_at};

/// The line that says so.
pub fn find(state: &AutoscalerState, expected: Replicas) -> Option<String> {
    // Without the pods' samples, only the status tells what the controller asks for.
    let asked = expected.max(state.status.desired_replicas.unwrap_or(0));
    // The controller counts the whole of a step that was cut against its rate, and then asks for nothing until that period is over.
    if asked <= state.current_replicas && !state.status.has_reason("ScaleUpLimit") {
        return None;
    }
    by_the_budget(state, asked).or_else(|| by_an_event(state))
}

fn by_the_budget(state: &AutoscalerState, asked: Replicas) -> Option<String> {
    let limit = scaling_limit::of(state.cx, &state.cx.view.counted_as(&state.hpa.target))?;
    let granted = limit.pods.max(state.current_replicas);
    let holding = limit.holding_at(granted);
    if asked > granted {
        return Some(format!("it asks for {asked}, but {holding}"));
    }
    (granted == state.current_replicas).then(|| format!("it asks for more, but {holding}"))
}

/// Few may read budgets and the other namespaces, but a team can read the webhook's Event on its own workload.
fn by_an_event(state: &AutoscalerState) -> Option<String> {
    let workload = &state.hpa.target;
    let events = state.bundle.of_kind("Event", &workload.namespace);
    let cut = events.map(Event).find(|event| {
        event.reason() == EVENT_REASON
            && event.is_about(workload)
            && event
                .message()
                .contains(&holds_it_at(state.current_replicas))
    })?;
    Some(format!("an Event says: {}", cut.message()))
}
