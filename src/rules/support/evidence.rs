//! Pairs a metric with the observed usage that the three usage rules judge it by.

use super::{requests, target_range};
use crate::index::IndexKey;
use crate::model::autoscaler::{ResourceMetric, Target};
use crate::model::quantity::Milli;
use crate::model::usage::{Observed, Series, Source, Usage};
use crate::model::{Replicas, Seconds};
use crate::rules::context::Pods;
use crate::rules::finding::Finding;
use crate::rules::prelude::*;

/// Fewer samples than this are snapshots, however far apart they lie.
const FEWEST_SAMPLES: i64 = 12;

pub const fn min_history(default: Seconds) -> Param<Option<Seconds>> {
    Param {
        name: "minHistory",
        default: Some(default),
        doc: "With less evidence than this, the rule is unchecked",
    }
}

pub const MAX_AGE: Param<Option<Seconds>> = Param {
    name: "maxAge",
    default: None,
    doc: "With evidence that ended longer ago than this, the rule is unchecked",
};

pub struct Evidence<'a> {
    pub metric: ResourceMetric<'a>,
    pub series: Series,
    /// What a Utilization target is a share of.
    pub request: Option<Milli>,
    /// The usage of one pod at the target, in milli-units.
    pub at_target: f64,
    usage: Typed<'a, Usage>,
    autoscaler: Typed<'a, Autoscaler>,
    requests: Vec<FieldRef>,
    /// The controller counts containers that this leaves out.
    partial: bool,
}

/// The evidence for each of the autoscaler's CPU and memory metrics. A metric without any is unchecked.
pub fn gather<'a>(
    cx: &Context<'a>,
    resolved: &ResolvedTarget<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    min_history: &Param<Option<Seconds>>,
    reporter: &mut Reporter,
) -> Vec<Evidence<'a>> {
    let min_history = reporter.param(min_history).unwrap_or(0);
    let max_age = reporter.param(&MAX_AGE);
    let adequate = |usage: &Usage, resource: &str| -> Result<(), Text> {
        let age = cx.environment.now.as_second() - usage.to.as_second();
        match usage.of(resource) {
            None => Err(format!("the observed usage has no {resource}").into()),
            _ if usage.window() < min_history
                || usage.samples < min_history.clamp(2, FEWEST_SAMPLES) =>
            {
                Err(format!(
                    "too little evidence ({}); minHistory is {}",
                    cite(usage),
                    text::duration(min_history)
                )
                .into())
            }
            _ if max_age.is_some_and(|max_age| age > max_age) => Err(format!(
                "the evidence ended {} ago, which is past maxAge",
                text::duration(age)
            )
            .into()),
            _ => Ok(()),
        }
    };
    let mut candidates = cx
        .view
        .linked::<Usage>(&IndexKey::Naming(resolved.target.id.clone()));
    candidates.sort_by_key(|usage| {
        (
            usage.source == Source::MetricsApi,
            std::cmp::Reverse(usage.to),
        )
    });
    let for_metric = |metric: ResourceMetric<'a>| {
        let best = candidates
            .iter()
            .find(|usage| adequate(usage, metric.resource).is_ok())
            .or(candidates.first());
        let usage = *best.ok_or(Text::new_static("no observed usage"))?;
        adequate(&usage, metric.resource)?;
        evidence(cx, resolved, autoscaler, metric, usage)
    };
    autoscaler
        .spec()
        .resource_metrics()
        .filter_map(|metric| {
            for_metric(metric)
                .map_err(|reason| reporter.unchecked(reason))
                .ok()
        })
        .collect()
}

fn cite(usage: &Usage) -> String {
    format!(
        "{}, {}, {}",
        usage.source.name(),
        text::duration(usage.window()),
        text::count(usage.samples, "sample")
    )
}

fn evidence<'a>(
    cx: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<'a, Autoscaler>,
    metric: ResourceMetric<'a>,
    usage: Typed<'a, Usage>,
) -> Result<Evidence<'a>, Text> {
    let observed = usage.of(metric.resource).ok_or("no observed usage")?;
    let series = match metric.container {
        Some(name) => observed
            .container(name)
            .ok_or_else(|| format!("the observed usage does not list container {name}"))?,
        None => observed.pod,
    };
    let mut evidence = Evidence {
        metric,
        series,
        request: None,
        at_target: 0.0,
        usage,
        autoscaler,
        requests: Vec::new(),
        partial: false,
    };
    match metric.target {
        Target::Utilization(_) if cx.settings.cluster.requests_injected => {
            return Err(requests::INJECTED.into());
        }
        Target::Utilization(percent) => {
            let request = evidence
                .match_containers(resolved.pods.as_ref().map_err(Text::clone)?, observed)?;
            (evidence.request, evidence.at_target) =
                (Some(request), request.0 as f64 * percent as f64 / 100.0);
        }
        Target::AverageValue(value) | Target::Value(value) => evidence.at_target = value.0 as f64,
        Target::Threshold => return Err("the metric has no target".into()),
    }
    Ok(evidence)
}

impl Evidence<'_> {
    /// Narrows the usage to the containers that both it and the template have, and returns their request.
    fn match_containers(&mut self, pods: &Pods, observed: &Observed) -> Result<Milli, Text> {
        let (effective_pod, resource) = (&pods.effective_pod, self.metric.resource);
        let mut request = effective_pod.metric_request(resource, self.metric.container);
        let mut counted: Vec<_> = effective_pod
            .pod
            .counted()
            .filter(|container| {
                self.metric
                    .container
                    .is_none_or(|name| container.name == name)
            })
            .collect();
        if self.metric.container.is_none() && !effective_pod.has_pod_level_requests() {
            if observed.containers.is_empty() && pods.mesh.is_some() {
                return Err("the observed usage includes a mesh proxy, and lists no containers to tell it apart".into());
            }
            let all = counted.len();
            counted.retain(|container| {
                observed.containers.is_empty()
                    || (observed.container(&container.name).is_some()
                        && !pods.mesh.is_some_and(|mesh| mesh.completes(container)))
            });
            self.partial =
                pods.mesh.is_some() || counted.len() < all.max(observed.containers.len());
            if self.partial {
                let shared = counted
                    .iter()
                    .filter_map(|container| observed.container(&container.name))
                    .reduce(|a, b| a + b);
                self.series =
                    shared.ok_or("the observed usage lists none of the template's containers")?;
                request = counted
                    .iter()
                    .map(|container| effective_pod.request(&container.resources, resource))
                    .sum();
            }
        }
        self.requests = counted
            .iter()
            .map(|container| requests::request_at(pods, container, resource, "the request"))
            .collect();
        request
            .filter(|request| request.0 > 0)
            .ok_or_else(|| format!("there is no {resource} request to compare with").into())
    }

    pub fn show(&self, amount: Milli) -> String {
        amount.of(self.metric.resource)
    }

    /// The replicas that carry `total` at the target.
    pub fn replicas_for(&self, total: Milli) -> Replicas {
        (total.0 as f64 / self.at_target).ceil() as Replicas
    }

    /// `60% of 100m`, or `300m`.
    pub fn target_text(&self) -> String {
        self.request.map_or_else(
            || self.metric.target_text(),
            |request| format!("{} of {}", self.metric.target_text(), self.show(request)),
        )
    }

    /// The request or target at which a pod that uses `each` is on target.
    pub fn ways_to_settle_at(&self, cx: &Context, each: f64) -> Vec<String> {
        let (Some(request), Some(percent)) = (self.request, self.metric.percent()) else {
            return vec![format!(
                "target {}",
                self.show(Milli(each.ceil().max(1.0) as i64))
            )];
        };
        let target = (each * 100.0 / request.0 as f64).ceil() as i64;
        let retarget = target_range::range(cx)
            .contains(&target)
            .then(|| format!("target {target}%"));
        let request = Milli((each * 100.0 / percent as f64).ceil().max(1.0) as i64);
        [format!(
            "request {}{}",
            self.show(request),
            if self.requests.len() > 1 {
                " in all"
            } else {
                ""
            }
        )]
        .into_iter()
        .chain(retarget)
        .collect()
    }

    /// Reports at `at`, or at the metric's target, and cites the evidence.
    pub fn report<'s>(
        self,
        at: Option<FieldRef>,
        message: String,
        ways: &[String],
        reporter: &'s mut Reporter,
    ) -> &'s mut Finding {
        let target = FieldRef::new(
            self.autoscaler.object,
            self.metric.at.clone(),
            format!(
                "a pod is on target at {}",
                self.show(Milli(self.at_target as i64))
            ),
        );
        let (at, target) = match at {
            Some(at) => (at, Some(target)),
            None => (target, None),
        };
        let observed = (self.usage.source == Source::Object).then(|| {
            FieldRef::new(
                self.usage.object,
                field::pointer(&format!("spec/{}", self.metric.resource)),
                "the observed usage",
            )
        });
        let finding = reporter.report(
            at,
            format!("{message} ({})", cite(&self.usage)),
            ways.join(", or "),
        );
        if self.partial || self.usage.source == Source::MetricsApi {
            finding.downgrade(Downgrade::Uncertain);
        }
        finding
            .subject(self.metric.subject())
            .add_related(target)
            .add_related(self.requests)
            .add_related(observed)
    }
}
