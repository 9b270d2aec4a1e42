//! Gathers the evidence of each kind of trouble, from the pods, the events and the rules' findings.

use super::pods::SelectedPod;
use super::state::AutoscalerState;
use super::{flapping, pod_health, rollout, writers};
use crate::report::Entry;
use crate::rules::finding::Severity;
use crate::rules::{About, described};
use crate::text::count;

const MOST_MISSING_REQUESTS: usize = 5;

pub struct Symptoms {
    pub second_writers: Vec<String>,
    pub broken_rollout: Option<String>,
    pub crashing_pods: Option<String>,
    pub missing_requests: Vec<String>,
    pub unschedulable_pods: Option<String>,
    /// Those that the scheduler has not refused.
    pub pending_pods: Option<String>,
    pub flapping: Option<String>,
    /// Requests, limits or a target that do not suit the usage.
    pub wrong_sizes: Vec<String>,
    pub misleading_metrics: Vec<String>,
    pub failed_events: Vec<String>,
    /// The findings that are errors, of any rule.
    pub errors: Vec<String>,
}

impl Symptoms {
    pub fn gather(state: &AutoscalerState, findings: &[Entry]) -> Symptoms {
        let mut second_writers = writers::find(state);
        second_writers.extend(findings_about(About::RivalAutoscaler, findings));
        second_writers.extend(findings_about(About::SecondWriter, findings));

        let missing_requests = state
            .pods
            .iter()
            .filter_map(|pod| pod.missing_request(&state.hpa, &state.resolved))
            .take(MOST_MISSING_REQUESTS);
        let (unschedulable, pending): (Vec<_>, Vec<_>) = state
            .pods
            .iter()
            .filter(|pod| pod.is_pending())
            .partition(|pod| pod.is_unschedulable());

        Symptoms {
            second_writers,
            broken_rollout: rollout::find_broken(state),
            crashing_pods: pod_health::crashing(state),
            missing_requests: missing_requests.collect(),
            unschedulable_pods: describe_pending(&unschedulable),
            pending_pods: describe_pending(&pending),
            flapping: flapping::find(state.present_rescales()),
            wrong_sizes: findings_about(About::WrongSize, findings),
            misleading_metrics: findings_about(About::MisleadingMetric, findings),
            failed_events: super::messages::failed_events(state),
            errors: findings
                .iter()
                .filter(|entry| entry.severity == Severity::Error)
                .map(line_of)
                .collect(),
        }
    }

    /// Leaves out the lists that hold only findings, since the report shows those apart.
    pub fn observations(&self) -> Vec<String> {
        let mut lines = self.second_writers.clone();
        lines.extend(self.broken_rollout.clone());
        lines.extend(self.crashing_pods.clone());
        lines.extend(self.missing_requests.clone());
        lines.extend(self.unschedulable_pods.clone());
        lines.extend(self.pending_pods.clone());
        lines.extend(self.flapping.clone());
        lines
    }
}

fn findings_about(about: About, findings: &[Entry]) -> Vec<String> {
    findings
        .iter()
        .filter(|entry| described(&entry.rule).about == about)
        .map(line_of)
        .collect()
}

fn line_of(entry: &Entry) -> String {
    format!("{}: {}", entry.rule, entry.message)
}

fn describe_pending(pods: &[&SelectedPod]) -> Option<String> {
    let first = pods.first()?;
    let mut line = format!(
        "{} Pending, such as {}",
        count(pods.len(), "pod"),
        first.name
    );
    if let Some(message) = first.scheduler_message() {
        line += &format!(": {message}");
    }
    Some(line)
}
