//! A status that reports high usage while the HPA adds nothing, and the evidence for each way that can come about.

use serde::{Serialize, Serializer};

use super::calculation::Calculation;
use super::metric;
use super::proposal::MetricProposal;
use super::rescales::Direction;
use super::state::AutoscalerState;
use super::status::{Condition, HpaStatus};
use crate::hpa::proposal::Class;
use crate::model::Replicas;
use crate::model::autoscaler::Target;
use crate::text::count;

#[derive(Serialize)]
pub struct Contradiction {
    pub summary: String,
    pub causes: Vec<Cause>,
}

#[derive(Serialize)]
pub struct Cause {
    pub cause: &'static str,
    pub state: CauseState,
    pub evidence: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CauseState {
    Supported,
    RuledOut,
    Unknown,
}

impl CauseState {
    pub fn name(self) -> &'static str {
        match self {
            CauseState::Supported => "supported",
            CauseState::RuledOut => "ruled-out",
            CauseState::Unknown => "unknown",
        }
    }
}

impl Serialize for CauseState {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl Cause {
    fn checked(cause: &'static str, holds: bool, evidence: String) -> Cause {
        let state = if holds {
            CauseState::Supported
        } else {
            CauseState::RuledOut
        };
        Cause {
            cause,
            state,
            evidence,
        }
    }

    fn unknown(cause: &'static str, needed: &str) -> Cause {
        Cause {
            cause,
            state: CauseState::Unknown,
            evidence: format!("needs {needed}"),
        }
    }
}

/// A per-pod metric that the HPA's status reports above its target.
struct HighMetric<'a> {
    proposal: &'a MetricProposal,
    reported: i64,
    ratio: f64,
}

pub fn find(state: &AutoscalerState, calculation: &Calculation) -> Option<Contradiction> {
    let high = first_high_metric(state, calculation)?;
    let desired = state.status.desired_replicas?;
    let is_scaling_up = desired > state.current_replicas;
    let is_held_by_spec = state.current_replicas >= state.hpa.max
        || state.status.has_reason("ScaleUpStabilized")
        || state.status.has_reason("ScaleUpLimit");
    if is_scaling_up || is_held_by_spec {
        return None;
    }
    Some(Contradiction {
        summary: summary(state, &high, desired),
        causes: vec![
            too_few_pods(state, calculation, &high),
            uncounted_pods(state, calculation, &high),
            stale_reading(&high),
            stopped_early(&state.status),
            earlier_spec(&state.status),
            Cause::unknown(
                "the controller is not syncing this HPA",
                "a second look a minute later, or kube-controller-manager's log",
            ),
        ],
    })
}

fn first_high_metric<'a>(
    state: &AutoscalerState,
    calculation: &'a Calculation,
) -> Option<HighMetric<'a>> {
    let tolerance = state.cx.tolerance(&state.hpa);
    for proposal in &calculation.metrics {
        let Some(reported) = proposal.reported else {
            continue;
        };
        let ratio = reported as f64 / metric::target_reading(&proposal.metric) as f64;
        if metric::is_per_pod(&proposal.metric) && tolerance.scales_up(ratio) {
            return Some(HighMetric {
                proposal,
                reported,
                ratio,
            });
        }
    }
    None
}

fn summary(state: &AutoscalerState, high: &HighMetric, desired: Replicas) -> String {
    let metric = &high.proposal.metric;
    let mut summary = format!("the status reports {}", metric::show(metric, high.reported));
    if matches!(metric.target, Target::Utilization(_))
        && let Some(average) = state.status.average_value(metric)
    {
        summary += &format!(" ({average})");
    }
    summary += &format!(
        " against a target of {}, so {} would give {}; yet it wants {desired}",
        metric::show(metric, metric::target_reading(metric)),
        count(state.current_replicas, "counted pod"),
        (high.ratio * state.current_replicas as f64).ceil() as Replicas,
    );
    if state.status.has_reason("TooFewReplicas") {
        summary += ", and TooFewReplicas means that it computed less than the minimum";
    }
    if let Some(last) = state.present_rescales().last()
        && last.direction == Direction::Down
    {
        summary += &format!("; its last event, at {}, says \"{}\"", last.at, last.reason);
    }
    summary
}

struct PodCounts {
    /// Those that are neither terminating nor failed.
    live: Replicas,
    counted: Replicas,
}

fn pod_counts(calculation: &Calculation, high: &HighMetric) -> PodCounts {
    let mut counts = PodCounts {
        live: 0,
        counted: 0,
    };
    for pod in &calculation.pods {
        if pod.metric != high.proposal.name {
            continue;
        }
        if pod.class != Class::Ignored {
            counts.live += 1;
        }
        if pod.class == Class::Counted {
            counts.counted += 1;
        }
    }
    counts
}

/// If the pods in the bundle ask for more replicas, then nothing about them explains why the HPA adds none.
fn proposes_more(state: &AutoscalerState, high: &HighMetric) -> bool {
    high.proposal
        .replicas
        .is_some_and(|replicas| replicas > state.current_replicas)
}

fn too_few_pods(state: &AutoscalerState, calculation: &Calculation, high: &HighMetric) -> Cause {
    let cause = "fewer pods exist than replicas, and the ratio multiplies only those";
    if state.pods.is_empty() {
        return Cause::unknown(cause, "the pods");
    }
    let live = pod_counts(calculation, high).live;
    let replicas = state.current_replicas;
    Cause::checked(
        cause,
        live < replicas && !proposes_more(state, high),
        format!("{} for {}", count(live, "pod"), count(replicas, "replica")),
    )
}

fn uncounted_pods(state: &AutoscalerState, calculation: &Calculation, high: &HighMetric) -> Cause {
    let cause = "pods that are unready or have no sample count as idle";
    if high.proposal.replicas.is_none() {
        return Cause::unknown(cause, "the pods and their PodMetrics");
    }
    let PodCounts { live, counted } = pod_counts(calculation, high);
    Cause::checked(
        cause,
        counted < live && !proposes_more(state, high),
        format!("{counted} of {} are counted", count(live, "pod")),
    )
}

fn stale_reading(high: &HighMetric) -> Cause {
    let cause = "the reading in the status is not the present one";
    let Some(details) = high.proposal.details else {
        return Cause::unknown(cause, "the pods and their PodMetrics");
    };
    let present = metric::show(&high.proposal.metric, details.reading);
    Cause::checked(
        cause,
        metric::readings_differ(details.reading, high.reported),
        format!("the metrics API gives {present}"),
    )
}

fn stopped_early(status: &HpaStatus) -> Cause {
    let cause = "the controller stopped early, and left the older conditions standing";
    if !status.conditions.iter().any(Condition::is_needed_to_scale) {
        return Cause::unknown(cause, "all three conditions");
    }
    let stopped = status
        .conditions
        .iter()
        .find(|condition| condition.stops_scaling());
    let evidence = match stopped {
        Some(condition) => format!("{} is False: {}", condition.type_, condition.reason),
        None => "AbleToScale and ScalingActive are not False".into(),
    };
    Cause::checked(cause, stopped.is_some(), evidence)
}

fn earlier_spec(status: &HpaStatus) -> Cause {
    let cause = "the status belongs to an earlier spec";
    let Some((generation, observed)) = status.generation.zip(status.observed_generation) else {
        return Cause::unknown(cause, "metadata.generation and status.observedGeneration");
    };
    Cause::checked(
        cause,
        observed < generation,
        format!("generation {generation}, observed {observed}"),
    )
}
