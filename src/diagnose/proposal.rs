//! Repeats the controller's calculation for one metric.

use serde::Serialize;

use super::state::AutoscalerState;
use super::{metric, samples};
use crate::hpa::proposal::{Class, PodState, Proposal, Scale};
use crate::model::Replicas;
use crate::model::autoscaler::{Metric, Source, Target};
use crate::model::quantity::Milli;
use crate::text;

#[derive(Serialize)]
pub struct MetricProposal {
    pub name: String,
    /// `None` if the metric fails.
    #[serde(rename = "proposal")]
    pub replicas: Option<Replicas>,
    pub wins: bool,
    /// The controller has read it but the bundle lacks the pods or their samples, or the user may not read them. That is no failed metric.
    pub unchecked: bool,
    pub arithmetic: String,
    /// What the status's reading of an AverageValue target means.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<String>,
    #[serde(skip)]
    pub metric: Metric,
    #[serde(skip)]
    pub details: Option<Proposal>,
    /// The reading in the HPA's status.
    #[serde(skip)]
    pub reported: Option<i64>,
    /// Empty for an Object or External metric, which has no sample for each pod.
    #[serde(skip)]
    pub pods: Vec<ClassifiedPod>,
}

/// Whether the controller counts one pod for one metric.
#[derive(Clone, Serialize)]
pub struct ClassifiedPod {
    pub name: String,
    pub metric: String,
    pub class: Class,
    pub reason: &'static str,
}

/// Where the reading behind a proposal comes from.
#[derive(Clone, Copy)]
enum Origin {
    MetricsApi,
    HpaStatus,
}

impl MetricProposal {
    /// For the metric at `position` in the HPA's spec.
    pub fn of(state: &AutoscalerState, position: usize, metric: &Metric) -> MetricProposal {
        let reported = state.status.reading(metric);
        let scale = Scale {
            current: state.current_replicas,
            tolerance: state.cx.tolerance(&state.hpa),
            now: state.now,
        };

        let mut pods = Vec::new();
        let mut origin = Origin::MetricsApi;
        let outcome = if metric::is_per_pod(metric) {
            let pod_states: Vec<_> = state
                .pods
                .iter()
                .map(|pod| pod.state(&metric.source, state.bundle))
                .collect();
            if state.forbidden_for(metric).is_empty() {
                pods = classify(state, metric, &pod_states);
            }
            scale.per_pod(metric.target, is_cpu(metric), &pod_states)
        } else {
            let mut total = samples::total(state.bundle, metric::name(metric), position);
            if total.is_none() {
                origin = Origin::HpaStatus;
                total = total_in_status(state, metric);
            }
            let ready = state.pods.iter().filter(|pod| pod.is_ready()).count() as Replicas;
            match total {
                Some(total) => scale.whole(metric.target, total, state.running_replicas, ready),
                None => Err("it has no value"),
            }
        };

        let is_hidden = outcome.is_err() && !state.forbidden_for(metric).is_empty();
        let unchecked = is_hidden || (reported.is_some() && lacks_pod_samples(state, metric));
        let arithmetic = match outcome {
            Ok(proposal) => arithmetic(metric, proposal, origin),
            Err(_) if is_hidden => "cannot be redone with what you may read".into(),
            Err(_) if unchecked => "cannot be redone without the pods and their samples".into(),
            Err(why) => format!("fails: {why}"),
        };
        let details = outcome.ok();
        MetricProposal {
            name: metric::label(metric),
            replicas: details.map(|proposal| proposal.replicas),
            wins: false,
            unchecked,
            arithmetic,
            explanation: explanation(state, metric),
            metric: metric.clone(),
            details,
            reported,
            pods,
        }
    }

    /// Says so if the HPA's status and the metrics API give notably different readings.
    pub fn disagreement_with_status(&self) -> Option<String> {
        let proposal = self.details?;
        let reported = self.reported?;
        let mut reading = proposal.reading;
        // The proposal of an Object or External metric holds the total, where the status holds the average.
        if !metric::is_per_pod(&self.metric)
            && matches!(self.metric.target, Target::AverageValue(_))
        {
            reading = reading.checked_div(proposal.counted as i64)?;
        }
        if !metric::readings_differ(reported, reading) {
            return None;
        }
        Some(format!(
            "the status reports {} for {}, but the metrics API gives {}",
            metric::show(&self.metric, reported),
            self.name,
            metric::show(&self.metric, reading)
        ))
    }
}

/// `pod_states` has one entry for each of the state's pods.
fn classify(
    state: &AutoscalerState,
    metric: &Metric,
    pod_states: &[PodState],
) -> Vec<ClassifiedPod> {
    let mut classified = Vec::new();
    for (pod, pod_state) in state.pods.iter().zip(pod_states) {
        let (class, reason) = pod_state.class(is_cpu(metric), state.now);
        classified.push(ClassifiedPod {
            name: pod.name.into(),
            metric: metric::label(metric),
            class,
            reason,
        });
    }
    classified
}

fn is_cpu(metric: &Metric) -> bool {
    matches!(&metric.source, Source::Resource { name, .. } if name == "cpu")
}

/// The value of an Object or External metric, going by the HPA's status.
fn total_in_status(state: &AutoscalerState, metric: &Metric) -> Option<Milli> {
    let reported = state.status.reading(metric)?;
    if matches!(metric.target, Target::AverageValue(_)) {
        Some(Milli(reported.saturating_mul(state.running_replicas)))
    } else {
        Some(Milli(reported))
    }
}

/// Whether `metric` needs pods or PodMetrics that the bundle does not hold.
fn lacks_pod_samples(state: &AutoscalerState, metric: &Metric) -> bool {
    let bundle = state.bundle;
    match metric.source {
        Source::Resource { .. } => {
            let not_exported = bundle.fetched_at.is_none() && bundle.pod_metrics().next().is_none();
            state.pods.is_empty() || not_exported
        }
        Source::Pods { .. } => state.pods.is_empty(),
        Source::Object { .. } | Source::External { .. } | Source::Trigger { .. } => false,
    }
}

/// `90% on 4 pods against a target of 60% is a ratio of 1.50; 1.50 x 4 rounds up to 6`.
fn arithmetic(metric: &Metric, proposal: Proposal, origin: Origin) -> String {
    let origin = match origin {
        Origin::MetricsApi => "",
        Origin::HpaStatus => " (from the HPA's status)",
    };
    if !proposal.ratio.is_finite() {
        let reading = metric::show(metric, proposal.reading);
        return format!(
            "{reading}{origin} with no pods to divide it by asks for {}",
            proposal.replicas
        );
    }
    let filled = match proposal.filled {
        Some((ratio, pods)) => format!(", or {ratio:.2} with all {pods} filled in"),
        None => String::new(),
    };
    let (ratio, pods) = proposal
        .filled
        .unwrap_or((proposal.ratio, proposal.counted));
    let outcome = match proposal.held {
        Some(why) => format!("{why}, so {} stays", proposal.replicas),
        None => format!("{ratio:.2} x {pods} rounds up to {}", proposal.replicas),
    };
    format!(
        "{}{origin} on {} against a target of {} is a ratio of {:.2}{filled}; {outcome}",
        metric::show(metric, proposal.reading),
        text::count(proposal.counted, "pod"),
        metric::show(metric, metric::target_reading(metric)),
        proposal.ratio
    )
}

/// kubectl prints both sides with whichever suffix is shortest, so `9334m/9k` looks nearly on target, and is a thousandth of it.
fn explanation(state: &AutoscalerState, metric: &Metric) -> Option<String> {
    let Target::AverageValue(target) = metric.target else {
        return None;
    };
    let reading = state.status.reading(metric)?;
    let written_reading = state.status.average_value(metric)?;
    let written_target = state
        .bundle
        .document(state.hpa.id())
        .nearest(&metric.at)
        .to_text();
    let plain = |milli: i64| match metric::name(metric) {
        "memory" => Milli(milli).of("memory"),
        _ => (milli as f64 / 1000.0).to_string(),
    };
    let mut words = format!(
        "{written_reading}/{written_target} is {} for each pod, against a target of {} for each pod",
        plain(reading),
        plain(target.0)
    );
    if !metric::is_per_pod(metric) {
        let replicas = state
            .status
            .current_replicas
            .unwrap_or(state.running_replicas);
        let total = (reading.saturating_mul(replicas) as f64 / 1000.0).round();
        words += &format!(
            ": a total of about {total}, divided by {}",
            text::count(replicas, "replica")
        );
    }
    let suffixes = [('m', "thousandths"), ('k', "thousands"), ('M', "millions")];
    for (suffix, meaning) in suffixes {
        if written_reading.ends_with(suffix) || written_target.ends_with(suffix) {
            words += &format!("; {suffix} means {meaning}");
        }
    }
    Some(words)
}
