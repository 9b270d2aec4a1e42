//! Pairs a metric with the observed usage that the usage rules judge it by.

use smol_str::ToSmolStr;

use super::autoscaler_fields::metric_at;
use super::requests;
use super::usage_containers::{Unmatched, match_containers};
use super::usage_history::{self, History, MAX_AGE, NoHistory};
use crate::model::autoscaler::{ResourceMetric, Target};
use crate::model::quantity::Milli;
use crate::model::usage::{Series, Source, Usage};
use crate::model::{Replicas, Seconds};
use crate::rules::context::PodsUnknown;
use crate::rules::finding::Finding;
use crate::rules::prelude::*;
use crate::rules::support::sizing::Demand;

/// One CPU or memory metric, with what the pods were seen to use.
pub struct Evidence<'a> {
    pub metric: ResourceMetric<'a>,
    pub series: Series,
    /// What a Utilization target is a percentage of. `None` for other targets.
    pub request: Option<Milli>,
    /// What one pod uses when it is exactly on target, in thousandths of a core or byte.
    pub at_target: f64,
    usage: Typed<'a, Usage>,
    /// The most that the metric can read of one pod.
    pub limit: Option<Milli>,
    pub autoscaler: Typed<'a, Autoscaler>,
    /// The fields that add up to `request`.
    pub requests_at: Vec<FieldRef>,
    /// Whether the HPA controller also counts containers that `series` and `request` leave out.
    omits_containers: bool,
}

/// Why a metric cannot be compared with observed usage.
#[derive(Debug, thiserror::Error)]
enum NoEvidence {
    #[error(transparent)]
    History(#[from] NoHistory),
    #[error("the observed usage does not list container {0}")]
    ContainerNotObserved(Text),
    #[error("{}", requests::INJECTED)]
    RequestsInjected,
    #[error(transparent)]
    Pods(#[from] PodsUnknown),
    #[error(transparent)]
    Containers(#[from] Unmatched),
    #[error("the metric has no target")]
    NoTarget,
}

/// The evidence for each of the autoscaler's CPU and memory metrics. A metric without any is reported as unchecked.
pub fn gather<'a>(
    cx: &Context<'a>,
    resolved: &ResolvedTarget<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    min_history: &Param<Option<Seconds>>,
    reporter: &mut Reporter,
) -> Vec<Evidence<'a>> {
    let metrics = autoscaler.spec().resource_metrics();
    gather_for(metrics, cx, resolved, autoscaler, min_history, reporter)
}

/// As [`gather`], for some of those metrics.
pub fn gather_for<'a>(
    metrics: impl Iterator<Item = ResourceMetric<'a>>,
    cx: &Context<'a>,
    resolved: &ResolvedTarget<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    min_history: &Param<Option<Seconds>>,
    reporter: &mut Reporter,
) -> Vec<Evidence<'a>> {
    let min_history = reporter.param(min_history).unwrap_or(0);
    let max_age = reporter.param(&MAX_AGE);
    let history = History::of(cx, &resolved.target, min_history, max_age);
    let mut gathered = Vec::new();
    for metric in metrics {
        match for_metric(cx, resolved, autoscaler, metric, &history) {
            Ok(evidence) => gathered.push(evidence),
            Err(NoEvidence::History(reason @ NoHistory::NoRecord)) => {
                reporter.needs_cluster(reason.to_smolstr())
            }
            Err(reason) => reporter.unchecked(reason.to_smolstr()),
        }
    }
    gathered
}

fn for_metric<'a>(
    cx: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<'a, Autoscaler>,
    metric: ResourceMetric<'a>,
    history: &History<'a>,
) -> Result<Evidence<'a>, NoEvidence> {
    let (usage, observed) = history.best_for(metric.resource)?;
    let series = match metric.container {
        Some(name) => observed
            .container(name)
            .ok_or_else(|| NoEvidence::ContainerNotObserved(name.into()))?,
        None => observed.pod,
    };
    let pods = resolved.pods.as_ref().ok();
    let limit = pods.and_then(|pods| {
        pods.effective_pod
            .usage_limit(metric.resource, metric.container)
    });
    match metric.target {
        Target::Utilization(percent) => {
            if cx.settings.cluster.requests_injected {
                return Err(NoEvidence::RequestsInjected);
            }
            let pods = resolved.pods.as_ref().map_err(PodsUnknown::clone)?;
            let matched = match_containers(metric, pods, observed, series)?;
            Ok(Evidence {
                metric,
                series: matched.series,
                request: Some(matched.request),
                at_target: matched.request.0 as f64 * percent as f64 / 100.0,
                limit,
                usage,
                autoscaler,
                requests_at: matched.requests_at,
                omits_containers: matched.omits_containers,
            })
        }
        Target::AverageValue(value) | Target::Value(value) => Ok(Evidence {
            metric,
            series,
            request: None,
            at_target: value.0 as f64,
            limit,
            usage,
            autoscaler,
            requests_at: Vec::new(),
            omits_containers: false,
        }),
        Target::Threshold => Err(NoEvidence::NoTarget),
    }
}

impl Evidence<'_> {
    /// An amount of the metric's resource, such as `300m` or `512Mi`.
    pub fn show(&self, amount: Milli) -> String {
        amount.of(self.metric.resource)
    }

    pub fn demand(&self) -> Demand {
        Demand::of(self.series.total)
    }

    /// How many replicas it takes to carry `total` with each pod on target.
    pub fn replicas_for(&self, total: Milli) -> Replicas {
        (total.0 as f64 / self.at_target).ceil() as Replicas
    }

    /// `60% of 100m`, or `300m`.
    pub fn target_text(&self) -> String {
        let target = self.metric.target_text();
        match self.request {
            Some(request) => format!("{target} of {}", self.show(request)),
            None => target,
        }
    }

    /// The field that holds the metric's target.
    pub fn target_at(&self) -> FieldRef {
        let at_target = self.show(Milli(self.at_target as i64));
        let label = format!("a pod is on target at {at_target}");
        metric_at(self.autoscaler, self.metric, label)
    }

    /// Reports a finding that cites this evidence. `related` comes before the evidence's own fields.
    pub fn report<'r>(
        self,
        at: FieldRef,
        related: Option<FieldRef>,
        message: String,
        remedies: &[String],
        reporter: &'r mut Reporter,
    ) -> &'r mut Finding {
        let message = format!("{message} ({})", usage_history::describe(&self.usage));
        let finding = reporter
            .report(at, message, remedies.join(", or "))
            .subject(self.metric.subject())
            .add_related(related)
            .add_related(self.requests_at);
        if self.usage.source == Source::Object {
            let pointer = field::pointer(&format!("spec/{}", self.metric.resource));
            let usage_at = FieldRef::new(self.usage.object, pointer, "the observed usage");
            finding.add_related([usage_at]);
        }
        // Each replica of the webhook takes its own samples of the metrics API, and they could disagree.
        if self.omits_containers || self.usage.source == Source::MetricsApi {
            finding.downgrade(Downgrade::Uncertain);
        }
        finding
    }
}
