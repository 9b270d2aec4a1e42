//! Repeats the controller's way from the metrics' proposals to a replica count, and tells each step.

use super::proposal::{ClassifiedPod, MetricProposal};
use super::state::AutoscalerState;
use super::{held_back, status};
use crate::hpa::controller::Controller;
use crate::hpa::proposal::winner;
use crate::model::{Replicas, Seconds};

/// A time before every stabilization window.
const LONG_AGO: Seconds = Seconds::MIN / 2;

pub struct Calculation {
    pub metrics: Vec<MetricProposal>,
    /// The pods of each metric in turn.
    pub pods: Vec<ClassifiedPod>,
    pub steps: Vec<String>,
    /// The winning proposal, before any bound.
    pub wanted: Option<Replicas>,
    /// The winning proposal within the bounds, or the current count if nothing moves.
    pub expected: Replicas,
    /// The step that says so, if a budget with `limitScaling` has no room for that count.
    pub held_back: Option<String>,
}

impl Calculation {
    pub fn of(state: &AutoscalerState) -> Calculation {
        let mut metrics = Vec::new();
        let mut pods = Vec::new();
        for (position, metric) in state.hpa.metrics.iter().enumerate() {
            let proposal = MetricProposal::of(state, position, metric);
            pods.extend_from_slice(&proposal.pods);
            metrics.push(proposal);
        }

        let proposals: Vec<_> = metrics.iter().map(|metric| metric.replicas).collect();
        let wanted = winner(&proposals, state.current_replicas);
        let mut steps = Vec::new();
        if let Some(wanted) = wanted
            && let Some(best) = metrics
                .iter_mut()
                .find(|metric| metric.replicas == Some(wanted))
        {
            best.wins = true;
            steps.push(format!("{} wins with {wanted}", best.name));
        } else {
            steps.push(why_no_metric_wins(&metrics).into());
        }

        let mut acted_on = wanted;
        if has_competitor(state) {
            steps.push(
                "another autoscaler selects the same pods, so the controller stops both".into(),
            );
            acted_on = None;
        }
        let expected = apply_limits(state, acted_on, &mut steps);
        let held_back = held_back::find(state, expected);
        steps.extend(held_back.clone());
        Calculation {
            held_back,
            metrics,
            pods,
            steps,
            wanted,
            expected,
        }
    }
}

fn why_no_metric_wins(metrics: &[MetricProposal]) -> &'static str {
    if metrics.iter().any(|metric| metric.unchecked) {
        "the evidence is not whole, so the expected count is the current one"
    } else if metrics.iter().any(|metric| metric.replicas.is_some()) {
        "a metric failed, and while one does the others may not scale down"
    } else {
        "no metric can be computed, so nothing moves"
    }
}

fn has_competitor(state: &AutoscalerState) -> bool {
    let target = state.cx.view.scale_target(&state.hpa.target);
    let active = target
        .autoscalers
        .iter()
        .filter(|autoscaler| !autoscaler.is_paused());
    active.count() > 1
}

/// Tells what bounds, windows and policies do to `wanted`, and returns it within the bounds.
fn apply_limits(
    state: &AutoscalerState,
    wanted: Option<Replicas>,
    steps: &mut Vec<String>,
) -> Replicas {
    let current = state.current_replicas;
    let default_window = state.cx.settings.cluster.default_window;
    let mut controller = Controller::new(&state.hpa, default_window);
    if let Some(forced) = controller.forced(current) {
        steps.push(if forced == 0 {
            "the workload is at 0, which switches the HPA off".into()
        } else {
            format!("{current} is out of bounds, so it goes to {forced} whatever the metrics say")
        });
        return forced;
    }
    let Some(wanted) = wanted else {
        return current;
    };

    remember_rescales(&mut controller, state);
    let sync = controller.sync(state.now, current, Some(wanted));
    let window = state.hpa.scale_down_window().unwrap_or(default_window);
    if sync.stabilized != wanted {
        steps.push(format!(
            "the stabilization window turns {wanted} into {}, going by the recent events",
            sync.stabilized
        ));
    } else if wanted < current && window > 0 {
        steps.push(format!(
            "pods go only once no higher proposal has been made for {window} s"
        ));
    }
    if let Some(reason) = sync.limited_by {
        steps.push(format!(
            "{}: {} this sync",
            status::meaning(reason),
            sync.replicas
        ));
    }
    controller.bounded(wanted)
}

/// The real controller does not publish its past proposals, and its events are the only trace of them.
fn remember_rescales(controller: &mut Controller, state: &AutoscalerState) {
    // With no memory at all, it would hold the current count for a whole window, as after a restart.
    controller.remember(LONG_AGO, state.current_replicas);
    let mut previous = None;
    for rescale in &state.rescales {
        let from = previous.unwrap_or(rescale.replicas);
        controller.remember(rescale.seconds, rescale.replicas);
        controller.remember_scale(rescale.seconds, from, rescale.replicas);
        previous = Some(rescale.replicas);
    }
}
