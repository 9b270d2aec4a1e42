//! What is simulated: the autoscaler, and what is assumed of its pods.

use super::metric::SimulatedMetric;
use crate::index::limits::tightest;
use crate::index::reserved::Reserved;
use crate::index::{ScaleTarget, View};
use crate::model::autoscaler::{Autoscaler, Keda, Target};
use crate::model::object::Typed;
use crate::model::pod::Container;
use crate::model::quantity::Milli;
use crate::model::{Replicas, Seconds};
use crate::rules::context::{Context, ResolvedTarget};
use crate::rules::scaling_limit::{self, ScalingLimit};
use crate::rules::settings::ClusterFacts;
use crate::text::Text;

const JVM_WARM_UP: Seconds = 60;
const FIRST_PROBE: Seconds = 10;
/// Bounds the memory of a run where the maximum is in effect unlimited, as Knative's is.
pub const MOST_PODS: Replicas = 5000;

/// What the command line sets. `None` leaves it to be assumed from the manifests.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub initial_replicas: Option<Replicas>,
    pub warm_up: Option<Seconds>,
    pub startup_cpu: Option<Milli>,
    pub metric_lag: Seconds,
    pub sync_period: Seconds,
    pub max_pods: Option<Replicas>,
}

#[derive(Clone, Debug)]
pub struct ClaimedBudget {
    pub name: Text,
    pub per_replica: i64,
    /// What the other consumers leave.
    pub available: i128,
}

#[derive(Clone, Debug)]
pub struct SimulatedWorkload {
    pub autoscaler: Autoscaler,
    /// CPU first and memory last. Never empty.
    pub metrics: Vec<SimulatedMetric>,
    pub options: Options,
    /// The time from a pod's start until it serves.
    pub warm_up: Seconds,
    /// The time from a pod's start until it is Ready.
    pub ready_after: Seconds,
    /// What a pod uses while it warms up.
    pub startup_cpu: Milli,
    /// What one pod requests.
    pub cpu_request: Option<Milli>,
    pub cluster: ClusterFacts,
    pub budgets: Vec<ClaimedBudget>,
    pub scaling_limit: Option<ScalingLimit>,
}

impl SimulatedWorkload {
    /// `autoscaler` must have a metric.
    pub fn new<'a>(
        cx: &Context<'a>,
        autoscaler: Typed<'a, Autoscaler>,
        options: Options,
    ) -> SimulatedWorkload {
        let resolved = cx.resolve(&autoscaler.target);
        let usage = cx.view.usage_of(&resolved.target).pop();
        let triggers = autoscaler.object.triggers();
        let mut metrics: Vec<_> = autoscaler
            .metrics
            .iter()
            .enumerate()
            .map(|(position, metric)| {
                SimulatedMetric::new(position, metric, triggers, &resolved, usage.as_deref())
            })
            .collect();
        if triggers.is_some_and(|triggers| triggers.formula.is_some()) {
            // The HPA sees only the formula's result, for which the first trigger stands.
            let mut is_first = true;
            metrics.retain(|metric| metric.activation.is_none() || std::mem::take(&mut is_first));
        }
        metrics.sort_by_key(|metric| (!metric.is_cpu(), metric.is_memory()));
        let main_at_target = metrics[0].at_target;
        for metric in &mut metrics {
            metric.for_each_of_main = metric.at_target / main_at_target;
        }

        let warm_up = options
            .warm_up
            .unwrap_or_else(|| assumed_warm_up(&resolved));
        let startup_cpu = options
            .startup_cpu
            .unwrap_or_else(|| assumed_startup_cpu(&resolved, &metrics));
        let min = autoscaler.min.clamp(1, MOST_PODS);
        SimulatedWorkload {
            autoscaler: Autoscaler {
                min,
                max: autoscaler.max.clamp(min, MOST_PODS),
                ..autoscaler.spec().clone()
            },
            metrics,
            options,
            warm_up,
            ready_after: ready_after(&resolved, warm_up),
            startup_cpu,
            cpu_request: resolved
                .pods
                .as_ref()
                .ok()
                .and_then(|pods| pods.effective_pod.pod_request("cpu")),
            cluster: cx.settings.cluster.clone(),
            budgets: claimed_budgets(cx.view, &resolved.target),
            scaling_limit: scaling_limit::of(cx, &resolved.target),
        }
    }

    /// What a scale-up from `current` gets when it asks for `wanted`.
    pub fn granted(&self, current: Replicas, wanted: Replicas) -> Replicas {
        let limit = self.scaling_limit.as_ref();
        limit.map_or(wanted, |limit| wanted.min(limit.pods.max(current)))
    }

    /// For a changed copy of `original`: a new target changes neither the load nor what a pod can carry, and a new request only the second.
    pub fn keep_assumptions_of(&mut self, original: &SimulatedWorkload) {
        for (metric, before) in self.metrics.iter_mut().zip(&original.metrics) {
            metric.for_each_of_main = before.for_each_of_main;
            if metric.limit.is_none() {
                let growth = metric
                    .request
                    .zip(before.request)
                    .map_or(1.0, |(new, old)| new.0 as f64 / old.0.max(1) as f64);
                // The lower of the two also holds once the change is made and simulated on its own.
                metric.capacity = metric.capacity.min(before.capacity * growth);
            }
        }
    }

    /// Whether the two have the same bounds, behavior, targets and sizes.
    pub fn scales_as(&self, other: &SimulatedWorkload) -> bool {
        let settings = |own: &SimulatedWorkload| {
            let metrics: Vec<_> = own
                .metrics
                .iter()
                .map(|metric| (metric.target, metric.request, metric.limit))
                .collect();
            (
                own.autoscaler.min,
                own.autoscaler.max,
                own.autoscaler.behavior.clone(),
                metrics,
            )
        };
        settings(self) == settings(other)
    }

    /// The most pods that its budgets leave room for.
    pub fn pods_that_fit(&self) -> Option<Replicas> {
        let fit = |budget: &ClaimedBudget| {
            budget
                .available
                .max(0)
                .checked_div(budget.per_replica.into())
        };
        self.budgets.iter().filter_map(fit).min()?.try_into().ok()
    }

    /// The metric that a load is given in.
    pub fn main_metric(&self) -> &SimulatedMetric {
        &self.metrics[0]
    }

    /// KEDA's settings, if it takes the workload to zero.
    pub fn keda_to_zero(&self) -> Option<&Keda> {
        self.autoscaler
            .keda()
            .filter(|keda| keda.triggers.reaches_zero && !self.is_paused())
    }

    /// Under either of KEDA's pause annotations, the replicas do not move.
    pub fn is_paused(&self) -> bool {
        let keda = self.autoscaler.keda();
        keda.is_some_and(|keda| keda.paused || keda.paused_replicas.is_some())
    }

    /// The assumptions as a report lists them.
    pub fn assumptions(&self, has_built_in_load: bool) -> Vec<String> {
        let main = self.main_metric();
        let show = |amount: f64| Milli(amount as i64).of(&main.name);
        let startup_cpu = if main.is_cpu() {
            format!(", using {} CPU until then", self.startup_cpu)
        } else {
            String::new()
        };
        let scaled_from = if main.observed.is_some() {
            "the observed usage (total p5 to p99)"
        } else {
            "the replica bounds"
        };
        let mut lines = vec![
            format!(
                "Demand is in {} and spreads evenly over warm pods; one is on target at {} and overloaded past {}.",
                main.name,
                show(main.at_target),
                show(main.capacity)
            ),
            format!(
                "A new pod is ready after {} s and serves after {} s{startup_cpu}.",
                self.ready_after, self.warm_up
            ),
            format!(
                "Metrics are read at one instant, {} s before each sync; syncs are {} s apart.",
                self.options.metric_lag, self.options.sync_period
            ),
        ];
        if has_built_in_load {
            lines.push(format!("Built-in loads are scaled from {scaled_from}."));
        }
        if self.metrics.len() > 1 {
            lines.push("A metric with no column of its own follows the first in proportion, except memory, which stays flat.".into());
        }
        lines.extend(
            self.autoscaler
                .keda()
                .into_iter()
                .flat_map(keda_assumptions),
        );
        if let Some(ScalingLimit {
            budget,
            pods,
            holders,
        }) = &self.scaling_limit
        {
            lines.push(format!("{budget} cuts a scale-up at {pods} replicas, since {holders}. They are taken to stay as they are."));
        }
        if self.autoscaler.max == MOST_PODS {
            lines.push(format!("No more than {MOST_PODS} pods are modelled."));
        }
        let lacks_request = |metric: &SimulatedMetric| {
            matches!(metric.target, Target::Utilization(_)) && metric.request.is_none()
        };
        if self.metrics.iter().any(lacks_request) {
            lines.push(
                "No request is known for a Utilization metric, so it fails at every sync.".into(),
            );
        }
        lines
    }
}

fn keda_assumptions(keda: &Keda) -> Vec<String> {
    let triggers = &keda.triggers;
    let mut lines = Vec::new();
    if keda.paused || keda.paused_replicas.is_some() {
        return vec!["The ScaledObject is paused, so the replicas do not move.".into()];
    }
    if triggers.reaches_zero && keda.scale_out_paused {
        lines.push("Scale-out is paused, so at zero it stays there.".into());
    }
    if triggers.reaches_zero && keda.initial_cooldown > 0 {
        lines.push(format!(
            "The ScaledObject is new, and waits {} s before its first step to zero.",
            keda.initial_cooldown
        ));
    }
    if triggers.reaches_zero {
        lines.push(format!(
            "KEDA polls every {} s, wakes the workload when a trigger is above its activation value, and stops it {} s after the last such poll.",
            keda.polling_interval, keda.cooldown
        ));
    }
    if triggers.formula.is_some() {
        lines.push("The demand of the first trigger stands for the result of the formula.".into());
        return lines;
    }
    for trigger in triggers
        .that_activate()
        .filter(|trigger| trigger.threshold.is_none())
    {
        lines.push(format!(
            "The threshold of the {} trigger is not known and counts as 1, so its demand is in replicas.",
            trigger.scaler
        ));
    }
    lines
}

fn any_container(resolved: &ResolvedTarget, test: fn(&Container) -> bool) -> bool {
    resolved
        .target
        .template()
        .is_some_and(|(_, pod)| pod.running_containers().any(test))
}

fn runs_jvm(resolved: &ResolvedTarget) -> bool {
    any_container(resolved, |container| container.jvm)
}

fn assumed_warm_up(resolved: &ResolvedTarget) -> Seconds {
    match resolved.warm_up() {
        Some((declared, _)) => declared,
        None if runs_jvm(resolved) => JVM_WARM_UP,
        None => FIRST_PROBE,
    }
}

/// Only a startup probe is taken to wait for the whole warm-up.
fn ready_after(resolved: &ResolvedTarget, warm_up: Seconds) -> Seconds {
    if any_container(resolved, |container| container.startup_probe) {
        warm_up
    } else if any_container(resolved, |container| container.readiness_probe) {
        warm_up.min(FIRST_PROBE)
    } else {
        0
    }
}

fn assumed_startup_cpu(resolved: &ResolvedTarget, metrics: &[SimulatedMetric]) -> Milli {
    let Some(cpu) = metrics.iter().find(|metric| metric.is_cpu()) else {
        return Milli(0);
    };
    let request = cpu.request.unwrap_or(Milli(cpu.at_target as i64));
    if runs_jvm(resolved) {
        cpu.limit.unwrap_or(request + request)
    } else {
        request
    }
}

fn claimed_budgets<'a>(view: &View<'a>, target: &ScaleTarget<'a>) -> Vec<ClaimedBudget> {
    let mut budgets = Vec::new();
    for name in view.budgets_claimed(target) {
        if let Some(budget) = view.budget(name)
            && let Some(claim) = view.claim(target, name)
        {
            let limits = view.limits_for(budget, &target.id, &Reserved::default());
            budgets.push(ClaimedBudget {
                name: name.clone(),
                per_replica: claim.per_replica,
                available: tightest(&limits).room(),
            });
        }
    }
    budgets
}
