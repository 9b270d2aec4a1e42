//! The sum that the controller does, step by step.

use serde::Serialize;

use super::{Case, status};
use crate::hpa::controller::Controller;
use crate::hpa::proposal::{Class, Proposal, Scale, winner};
use crate::model::Replicas;
use crate::model::autoscaler::{Metric, Source, Target};
use crate::model::quantity::Milli;
use crate::text;

pub struct Sum {
    pub metrics: Vec<MetricSum>,
    pub pods: Vec<PodLine>,
    pub steps: Vec<String>,
    /// The winning proposal, before any bound.
    pub wanted: Option<Replicas>,
    pub expected: Replicas,
}

#[derive(Serialize)]
pub struct MetricSum {
    pub name: String,
    pub proposal: Option<Replicas>,
    pub wins: bool,
    /// The controller has read it, but the pods or their samples are not at hand: a gap in the evidence, and no failed metric.
    pub unchecked: bool,
    pub arithmetic: String,
    #[serde(skip)]
    pub metric: Metric,
    #[serde(skip)]
    pub worked: Result<Proposal, &'static str>,
    /// What the HPA's status reports, in the target's terms.
    #[serde(skip)]
    pub reported: Option<i64>,
}

#[derive(Serialize)]
pub struct PodLine {
    pub name: String,
    pub metric: String,
    pub class: Class,
    pub reason: &'static str,
}

impl Metric {
    pub(super) fn name(&self) -> &str {
        let (Source::Resource { name, .. }
        | Source::Pods { name }
        | Source::Object { name }
        | Source::External { name }
        | Source::Trigger { name, .. }) = &self.source;
        name
    }

    /// The target as a reading: a percentage, or milli-units.
    pub(super) fn wanted(&self) -> i64 {
        match self.target {
            Target::Utilization(percent) => percent,
            Target::AverageValue(value) | Target::Value(value) => value.0,
            Target::Threshold => 0,
        }
    }

    pub(super) fn show(&self, reading: i64) -> String {
        if matches!(self.target, Target::Utilization(_)) {
            format!("{reading}%")
        } else {
            Milli(reading).of(self.name())
        }
    }

    pub(super) fn is_per_pod(&self) -> bool {
        matches!(self.source, Source::Resource { .. } | Source::Pods { .. })
    }
}

pub fn work_out(case: &Case) -> Sum {
    let scale = Scale {
        current: case.current,
        tolerance: case.cx.tolerance(&case.hpa),
        now: case.bundle.now(),
    };
    let mut pods = Vec::new();
    let mut metrics: Vec<_> = case
        .hpa
        .metrics
        .iter()
        .enumerate()
        .map(|(position, metric)| metric_sum(case, position, metric, scale, &mut pods))
        .collect();
    let wanted = winner(
        &metrics
            .iter()
            .map(|metric| metric.proposal)
            .collect::<Vec<_>>(),
        case.current,
    );
    let mut steps = Vec::new();
    if let Some(best) = metrics
        .iter_mut()
        .find(|metric| wanted.is_some() && metric.proposal == wanted)
    {
        best.wins = true;
        steps.extend(wanted.map(|wanted| format!("{} wins with {wanted}", best.name)));
    } else if metrics.iter().any(|metric| metric.unchecked) {
        steps.push("the evidence is not whole, so the expected count is the current one".into());
    } else if metrics.iter().any(|metric| metric.proposal.is_some()) {
        steps.push("a metric failed, and while one does the others may not scale down".into());
    } else {
        steps.push("no metric can be computed, so nothing moves".into());
    }
    let ambiguous = case
        .cx
        .view
        .scale_target(&case.hpa.target)
        .autoscalers
        .iter()
        .filter(|autoscaler| !autoscaler.is_paused())
        .count()
        > 1;
    steps.extend(
        ambiguous.then(|| {
            "another autoscaler selects the same pods, so the controller stops both".into()
        }),
    );
    let expected = normalise(case, wanted.filter(|_| !ambiguous), scale.now, &mut steps);
    Sum {
        metrics,
        pods,
        steps,
        wanted,
        expected,
    }
}

fn metric_sum(
    case: &Case,
    position: usize,
    metric: &Metric,
    scale: Scale,
    lines: &mut Vec<PodLine>,
) -> MetricSum {
    let name = match &metric.source {
        Source::Resource {
            name,
            container: Some(container),
        } => format!("{name} of {container}"),
        _ => metric.name().into(),
    };
    let (reported, mut origin) = (status::reported(case.document, metric), "");
    let worked = if metric.is_per_pod() {
        let is_cpu = matches!(&metric.source, Source::Resource { name, .. } if name == "cpu");
        let states: Vec<_> = case
            .pods
            .iter()
            .map(|pod| pod.state(&metric.source, case.bundle))
            .collect();
        let classes = case
            .pods
            .iter()
            .zip(states.iter().map(|state| state.class(is_cpu, scale.now)));
        lines.extend(classes.map(|(pod, (class, reason))| PodLine {
            name: pod.name.into(),
            metric: name.clone(),
            class,
            reason,
        }));
        scale.per_pod(metric.target, is_cpu, &states)
    } else {
        let running = case
            .workload
            .at(&["status", "replicas"])
            .int()
            .ok()
            .flatten()
            .unwrap_or(case.current);
        let read = case
            .bundle
            .values_for(metric.name(), position)
            .filter_map(|value| Milli::read(value.get("value")).ok()?)
            .reduce(|a, b| a + b);
        let from_status = reported.map(|each| {
            Milli(if matches!(metric.target, Target::AverageValue(_)) {
                each.saturating_mul(running)
            } else {
                each
            })
        });
        origin = if read.is_none() {
            " (from the HPA's status)"
        } else {
            ""
        };
        let ready = case.pods.iter().filter(|pod| pod.is_ready()).count() as Replicas;
        read.or(from_status)
            .ok_or("it has no value")
            .and_then(|value| scale.whole(metric.target, value, running, ready))
    };
    let not_exported = case.bundle.taken.is_none()
        && matches!(metric.source, Source::Resource { .. })
        && case.bundle.pod_metrics().next().is_none();
    let unchecked =
        metric.is_per_pod() && reported.is_some() && (case.pods.is_empty() || not_exported);
    let arithmetic = match worked {
        Ok(proposal) => arithmetic(metric, proposal, origin),
        Err(_) if unchecked => "cannot be redone without the pods and their samples".into(),
        Err(why) => format!("fails: {why}"),
    };
    MetricSum {
        name,
        proposal: worked.ok().map(|proposal| proposal.replicas),
        wins: false,
        unchecked,
        arithmetic,
        metric: metric.clone(),
        worked,
        reported,
    }
}

fn arithmetic(metric: &Metric, proposal: Proposal, origin: &str) -> String {
    let (ratio, pods) = proposal
        .filled
        .unwrap_or((proposal.ratio, proposal.counted));
    let filled = proposal
        .filled
        .map(|_| format!(", or {ratio:.2} with all {pods} filled in"))
        .unwrap_or_default();
    let outcome = proposal.held.map_or_else(
        || format!("{ratio:.2} x {pods} rounds up to {}", proposal.replicas),
        |why| format!("{why}, so {} stays", proposal.replicas),
    );
    format!(
        "{}{origin} on {} against a target of {} is a ratio of {:.2}{filled}; {outcome}",
        metric.show(proposal.reading),
        text::count(proposal.counted, "pod"),
        metric.show(metric.wanted()),
        proposal.ratio
    )
}

/// Tells what bounds, windows and policies do to `wanted`, and returns it within the bounds.
fn normalise(case: &Case, wanted: Option<Replicas>, now: i64, steps: &mut Vec<String>) -> Replicas {
    let (current, mut controller) = (
        case.current,
        Controller::new(&case.hpa, case.cx.settings.cluster.default_window),
    );
    if let Some(forced) = controller.forced(current) {
        steps.push(if forced == 0 {
            "the workload is at 0, which switches the HPA off".into()
        } else {
            format!("{current} is out of bounds, so it goes to {forced} whatever the metrics say")
        });
        return forced;
    }
    let Some(wanted) = wanted else { return current };
    // The controller's memory of past proposals is not exported, and its events are the only trace of it.
    controller.remember(i64::MIN / 2, current);
    for (earlier, rescale) in [None]
        .into_iter()
        .chain(case.rescales.iter().map(Some))
        .zip(&case.rescales)
    {
        controller.remember(rescale.seconds, rescale.replicas);
        controller.remember_scale(
            rescale.seconds,
            earlier.map_or(rescale.replicas, |earlier| earlier.replicas),
            rescale.replicas,
        );
    }
    let decision = controller.sync(now, current, Some(wanted));
    if decision.stabilized != wanted {
        steps.push(format!(
            "the stabilization window turns {wanted} into {}, going by the recent events",
            decision.stabilized
        ));
    } else if wanted < current {
        let window = case
            .hpa
            .scale_down_window()
            .unwrap_or(case.cx.settings.cluster.default_window);
        steps.extend(
            (window > 0).then(|| {
                format!("pods go only once no higher proposal has been made for {window} s")
            }),
        );
    }
    steps.extend(decision.limited_by.map(|reason| {
        format!(
            "{}: {} this sync",
            status::meaning(reason),
            decision.replicas
        )
    }));
    controller.bounded(wanted)
}
