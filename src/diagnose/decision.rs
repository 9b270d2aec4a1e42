//! Chooses the one action to recommend.

use serde::{Serialize, Serializer};

use super::calculation::Calculation;
use super::contradiction::{CauseState, Contradiction};
use super::state::AutoscalerState;
use super::symptoms::Symptoms;
use super::{doubts, keda, messages, raise};
use itertools::Itertools;

#[derive(Serialize)]
pub struct Decision {
    pub action: Action,
    pub advice: String,
    pub evidence: Vec<Evidence>,
}

#[derive(Clone, Copy)]
pub enum Action {
    RemoveSecondWriter,
    Resume,
    RollBack,
    FixPods,
    FixSignal,
    AddNodeCapacity,
    RecalibrateRequests,
    DampScaleDown,
    RaiseBound,
    MakeRoom,
    CannotTell,
    FixFindings,
    Healthy,
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Action::RemoveSecondWriter => "remove-second-writer",
            Action::Resume => "resume",
            Action::RollBack => "roll-back",
            Action::FixPods => "fix-pods",
            Action::FixSignal => "fix-signal",
            Action::AddNodeCapacity => "add-node-capacity",
            Action::RecalibrateRequests => "recalibrate-requests",
            Action::DampScaleDown => "damp-scale-down",
            Action::RaiseBound => "raise-bound",
            Action::MakeRoom => "make-room",
            Action::CannotTell => "cannot-tell",
            Action::FixFindings => "fix-findings",
            Action::Healthy => "healthy",
        }
    }
}

impl Serialize for Action {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Evidence {
    Line(String),
    /// The contradiction's summary, which the terminal refers to and does not repeat.
    Contradiction(String),
}

impl Decision {
    pub fn new(action: Action, advice: &str, lines: &[String]) -> Decision {
        Decision {
            action,
            advice: advice.into(),
            evidence: lines.iter().cloned().map(Evidence::Line).collect(),
        }
    }
}

/// Recommends the first action for which there is evidence.
pub fn decide(
    state: &AutoscalerState,
    calculation: &Calculation,
    symptoms: &Symptoms,
    contradiction: Option<&Contradiction>,
) -> Decision {
    let forbidden = what_is_forbidden(state);
    // Most causes of a contradiction lie in the pods, so without those the controller would get the blame.
    let contradiction = contradiction.filter(|contradiction| {
        forbidden.is_empty()
            || contradiction
                .causes
                .iter()
                .any(|cause| cause.state == CauseState::Supported)
    });
    // Causes come before their effects: a second writer or a broken metric also looks like flapping or a low maximum.
    let candidates = [
        Decision::new(
            Action::RemoveSecondWriter,
            "leave spec.replicas to this autoscaler alone",
            &second_writers(state, symptoms),
        ),
        Decision::new(
            Action::Resume,
            "remove the annotation when the pause is over",
            keda::pause(state, calculation).as_slice(),
        ),
        Decision::new(
            Action::RollBack,
            "roll back the last change to the pod template",
            symptoms.broken_rollout.as_slice(),
        ),
        Decision::new(
            Action::FixPods,
            "fix the pods, since more replicas would fail too: see `kubectl describe pod` and `kubectl logs --previous`",
            symptoms.crashing_pods.as_slice(),
        ),
        Decision::new(
            Action::FixSignal,
            "fix the signal: the controller cannot act on what it reads",
            &broken_metrics(state, calculation, symptoms),
        ),
        Decision::new(
            Action::AddNodeCapacity,
            "add node capacity: more replicas only add Pending pods",
            symptoms.unschedulable_pods.as_slice(),
        ),
        Decision::new(
            Action::RecalibrateRequests,
            "raise the memory request or target above what an idle pod holds, or do not scale on memory",
            raise::memory_of_idle_pods(state, calculation).as_slice(),
        ),
        // A workload that is held back also runs above its target.
        Decision::new(
            Action::MakeRoom,
            "make room in the budget: have those that hold it scale down, use a smaller pool, or ask its owner for more capacity",
            calculation.held_back.as_slice(),
        ),
        Decision {
            action: Action::FixSignal,
            advice: "fix the signal: check the causes that are supported or unknown before changing the HPA".into(),
            evidence: contradiction.map(summary_and_supported_causes).unwrap_or_default(),
        },
        Decision::new(
            Action::RecalibrateRequests,
            "recalibrate the requests, limits or target",
            &symptoms.wrong_sizes,
        ),
        Decision::new(
            Action::DampScaleDown,
            "damp scale-down; `scaleguard simulate --suggest` finds a change that fits",
            symptoms.flapping.as_slice(),
        ),
    ];
    if let Some(decision) = candidates
        .into_iter()
        .find(|candidate| !candidate.evidence.is_empty())
    {
        return decision;
    }
    if let Some(decision) = raise::at_the_maximum(state, calculation) {
        return decision;
    }
    if !forbidden.is_empty() {
        let advice = "cannot tell with what you may read: ask for access, or for a bundle from `diagnose --save`";
        return Decision::new(
            Action::CannotTell,
            advice,
            &[forbidden, symptoms.errors.clone()].concat(),
        );
    }
    // An error is certain, where a doubt may only be a lack of evidence.
    let doubt = doubts::first(state, calculation);
    if let Some(doubt) =
        doubt.filter(|it| symptoms.errors.is_empty() || !matches!(it.action, Action::CannotTell))
    {
        return doubt;
    }
    if !symptoms.errors.is_empty() {
        let advice = "it scales as its spec says, but the spec has errors: fix those";
        return Decision::new(Action::FixFindings, advice, &symptoms.errors);
    }
    Decision::new(Action::Healthy, "nothing to do", &calculation.steps)
}

fn what_is_forbidden(state: &AutoscalerState) -> Vec<String> {
    let forbidden = state.forbidden();
    let line = format!(
        "you may not read {}, which says nothing about the controller",
        forbidden.iter().join(", ")
    );
    Vec::from_iter((!forbidden.is_empty()).then_some(line))
}

fn second_writers(state: &AutoscalerState, symptoms: &Symptoms) -> Vec<String> {
    let mut lines = symptoms.second_writers.clone();
    let is_at_zero = state.current_replicas == 0 && state.resolved.target.object.is_some();
    // The owner of an HPA, such as KEDA, scales to zero itself.
    let may_be_at_zero = state.hpa.min <= 0
        || state.hpa.object.meta.owner.is_some()
        || state.scaled_object.is_some();
    if is_at_zero && !may_be_at_zero {
        lines.push("something set the replicas to 0, which switches the HPA off".into());
    }
    lines
}

fn broken_metrics(
    state: &AutoscalerState,
    calculation: &Calculation,
    symptoms: &Symptoms,
) -> Vec<String> {
    let mut lines = symptoms.missing_requests.clone();
    // With no replicas there is nothing to measure, so a metric that fails then is not broken.
    if state.current_replicas > 0 {
        for metric in &calculation.metrics {
            if metric.replicas.is_none() && !metric.unchecked {
                lines.push(format!("{} {}", metric.name, metric.arithmetic));
            }
        }
    }
    let failures = messages::failures(state);
    lines.extend_from_slice(&failures);
    // An Event may be of a failure that is over, so it only explains one that is not.
    if !lines.is_empty() && symptoms.missing_requests.is_empty() {
        let said = [
            failures,
            symptoms.failed_events.clone(),
            state.bundle.gaps.clone(),
        ];
        lines.extend(messages::cause_of(&said.concat()));
    }
    lines.extend_from_slice(&symptoms.misleading_metrics);
    lines
}

fn summary_and_supported_causes(contradiction: &Contradiction) -> Vec<Evidence> {
    let mut evidence = vec![Evidence::Contradiction(contradiction.summary.clone())];
    for cause in &contradiction.causes {
        if cause.state == CauseState::Supported {
            evidence.push(Evidence::Line(format!(
                "{} ({})",
                cause.cause, cause.evidence
            )));
        }
    }
    evidence
}
