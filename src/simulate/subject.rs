//! What is simulated: the autoscaler, and what is assumed of its pods.

use crate::index::IndexKey;
use crate::model::autoscaler::{Autoscaler, Metric, Source, Target};
use crate::model::object::Typed;
use crate::model::pod::Container;
use crate::model::quantity::Milli;
use crate::model::usage::Usage;
use crate::model::{Replicas, Seconds};
use crate::rules::context::{Context, ResolvedTarget};
use crate::rules::settings::ClusterFacts;
use crate::text::Text;

const JVM_WARM_UP: Seconds = 60;
const FIRST_PROBE: Seconds = 10;
/// What a pod carries, in targets, where no limit says.
const HEADROOM: f64 = 1.5;
/// Bounds the memory of a run where the maximum is in effect unlimited, as Knative's is.
pub const MOST_PODS: Replicas = 5000;

/// What the command line sets in place of the assumptions.
#[derive(Clone, Copy, Debug)]
pub struct Knobs {
    pub replicas: Option<Replicas>,
    pub warm_up: Option<Seconds>,
    pub startup_cpu: Option<Milli>,
    pub metric_lag: Seconds,
    pub sync_period: Seconds,
    pub max_pods: Option<Replicas>,
}

/// One metric, in its own milli-units.
#[derive(Clone, Debug)]
pub struct Signal {
    pub name: Text,
    pub target: Target,
    /// Whether each pod has a sample of its own.
    pub per_pod: bool,
    pub request: Option<Milli>,
    pub limit: Option<Milli>,
    /// What one pod carries at the target.
    pub at_target: f64,
    /// Quiet and peak demand, and a pod's usual usage, as observed.
    pub observed: Option<[f64; 3]>,
}

#[derive(Clone, Debug)]
pub struct Dependency {
    pub name: Text,
    pub per_replica: i64,
    /// What the other consumers leave.
    pub available: i128,
}

#[derive(Clone, Debug)]
pub struct Subject {
    pub autoscaler: Autoscaler,
    /// The one that the load is given in comes first.
    pub signals: Vec<Signal>,
    pub knobs: Knobs,
    pub warm_up: Seconds,
    pub ready_after: Seconds,
    pub startup_cpu: Milli,
    pub cluster: ClusterFacts,
    pub dependencies: Vec<Dependency>,
}

impl Signal {
    fn of(metric: &Metric, resolved: &ResolvedTarget, usage: Option<&Usage>) -> Signal {
        let effective_pod = resolved.pods.as_ref().ok().map(|pods| &pods.effective_pod);
        let (name, per_pod, container) = match &metric.source {
            Source::Resource { name, container } => (name, true, container.as_deref()),
            Source::Pods { name } => (name, true, None),
            Source::Object { name } | Source::External { name } | Source::Trigger { name, .. } => {
                (name, false, None)
            }
        };
        let request =
            effective_pod.and_then(|effective_pod| effective_pod.metric_request(name, container));
        // A KEDA scaler's threshold counts as 1, so that its demand is in replicas.
        let target = if metric.target == Target::Threshold {
            Target::AverageValue(Milli(1000))
        } else {
            metric.target
        };
        let at_target = match target {
            Target::AverageValue(value) | Target::Value(value) => value.0 as f64,
            // With no request the metric fails, and any size serves to draw the load.
            Target::Utilization(percent) => {
                request
                    .filter(|request| request.0 > 0)
                    .unwrap_or(Milli(1000))
                    .0 as f64
                    * percent as f64
                    / 100.0
            }
            Target::Threshold => 1000.0,
        };
        let series = usage.and_then(|usage| usage.of(name)).and_then(|observed| {
            container.map_or(Some(observed.pod), |name| observed.container(name))
        });
        let observed = series.map(|series| {
            [series.total.p5, series.total.p99, series.per_pod.p50].map(|amount| amount.0 as f64)
        });
        Signal {
            name: name.clone(),
            target,
            per_pod,
            request,
            limit: effective_pod.and_then(|effective_pod| effective_pod.ceiling(name, container)),
            at_target,
            observed,
        }
    }

    pub fn is_cpu(&self) -> bool {
        self.name == "cpu"
    }

    /// The most that one warm pod carries.
    pub fn capacity(&self) -> f64 {
        self.limit.map_or(
            (self.at_target * HEADROOM).max(self.request.unwrap_or_default().0 as f64),
            |limit| limit.0 as f64,
        )
    }
}

impl Subject {
    pub fn new<'a>(cx: &Context<'a>, autoscaler: Typed<'a, Autoscaler>, knobs: Knobs) -> Subject {
        let resolved = cx.resolve(&autoscaler.target);
        let usage = cx
            .view
            .linked::<Usage>(&IndexKey::Naming(autoscaler.target.clone()))
            .pop();
        let mut signals: Vec<_> = autoscaler
            .metrics
            .iter()
            .map(|metric| Signal::of(metric, &resolved, usage.as_deref()))
            .collect();
        signals.sort_by_key(|signal| (!signal.is_cpu(), signal.name == "memory"));
        let any = |has: fn(&Container) -> bool| {
            resolved
                .target
                .template()
                .is_some_and(|(_, pod)| pod.counted().any(has))
        };
        let jvm = any(|container| container.jvm);
        let warm_up = knobs
            .warm_up
            .or(resolved.warm_up().map(|(seconds, _)| seconds))
            .unwrap_or(if jvm { JVM_WARM_UP } else { FIRST_PROBE });
        let ready_after = match (
            any(|container| container.startup_probe),
            any(|container| container.readiness_probe),
        ) {
            (true, _) => warm_up,
            (_, true) => warm_up.min(FIRST_PROBE),
            _ => 0,
        };
        let cpu = signals.iter().find(|signal| signal.is_cpu());
        let request = cpu.map_or(Milli(0), |cpu| {
            cpu.request.unwrap_or(Milli(cpu.at_target as i64))
        });
        let burst = if jvm {
            cpu.and_then(|cpu| cpu.limit).unwrap_or(request + request)
        } else {
            request
        };
        let dependency = |name: &Text| {
            let (budget, claim) = (
                cx.view.budget(name)?,
                cx.view.claim(&resolved.target, name)?,
            );
            let others =
                cx.view.budget_total(name).demand - cx.view.share(name, &resolved.target.id);
            Some(Dependency {
                name: name.clone(),
                per_replica: claim.per_replica,
                available: i128::from(budget.available()) - others,
            })
        };
        Subject {
            autoscaler: Autoscaler {
                min: autoscaler.min.clamp(1, MOST_PODS),
                max: autoscaler
                    .max
                    .clamp(autoscaler.min.max(1), Replicas::MAX)
                    .min(MOST_PODS),
                ..autoscaler.spec().clone()
            },
            dependencies: cx
                .view
                .budgets_claimed(&resolved.target)
                .into_iter()
                .filter_map(dependency)
                .collect(),
            startup_cpu: knobs.startup_cpu.unwrap_or(burst),
            cluster: cx.settings.cluster.clone(),
            signals,
            knobs,
            warm_up,
            ready_after,
        }
    }

    pub fn assumptions(&self) -> Vec<String> {
        let Some(first) = self.signals.first() else {
            return Vec::new();
        };
        let show = |amount: f64| Milli(amount as i64).of(&first.name);
        let cpu = if first.is_cpu() {
            format!(", using {} CPU until then", self.startup_cpu)
        } else {
            String::new()
        };
        let mut lines = vec![
            format!(
                "Demand is in {} and spreads evenly over warm pods; one is on target at {} and overloaded past {}.",
                first.name,
                show(first.at_target),
                show(first.capacity())
            ),
            format!(
                "A new pod is ready after {} s and serves after {} s{cpu}.",
                self.ready_after, self.warm_up
            ),
            format!(
                "Metrics are read at one instant, {} s before each sync; syncs are {} s apart.",
                self.knobs.metric_lag, self.knobs.sync_period
            ),
            format!(
                "Built-in loads are scaled from {}.",
                if first.observed.is_some() {
                    "the observed usage (total p5 to p99)"
                } else {
                    "the replica bounds"
                }
            ),
        ];
        let extras = [
            (
                self.signals.len() > 1,
                "A metric with no column of its own follows the first in proportion, except memory, which stays flat.".into(),
            ),
            (self.autoscaler.keda().is_some(), "KEDA's step to zero is left out, and a scaler's threshold counts as 1.".into()),
            (self.autoscaler.max == MOST_PODS, format!("No more than {MOST_PODS} pods are modelled.")),
            (
                self.signals.iter().any(|signal| matches!(signal.target, Target::Utilization(_)) && signal.request.is_none()),
                "No request is known for a Utilization metric, so it fails at every sync.".into(),
            ),
        ];
        lines.extend(
            extras
                .into_iter()
                .filter(|(applies, _)| *applies)
                .map(|(_, line)| line),
        );
        lines
    }
}
