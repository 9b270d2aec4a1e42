//! One metric of a simulated autoscaler, with what a pod can carry of it.

use crate::model::autoscaler::{Metric, Source, Target};
use crate::model::keda::trigger::{MetricType, Triggers};
use crate::model::quantity::Milli;
use crate::model::usage::Usage;
use crate::rules::context::ResolvedTarget;
use crate::rules::support::sizing::Demand;
use crate::text::Text;

/// With no limit, a pod is taken to carry this many times its target, or its request if that is more.
const HEADROOM: f64 = 1.5;
const ONE: Milli = Milli(1000);

/// Amounts are in the metric's own milli-units.
#[derive(Clone, Debug)]
pub struct SimulatedMetric {
    pub name: Text,
    /// Its position among the autoscaler's metrics.
    pub position: usize,
    pub target: Target,
    /// Whether each pod has a sample of its own.
    pub per_pod: bool,
    pub request: Option<Milli>,
    pub limit: Option<Milli>,
    /// What one pod carries at the target.
    pub at_target: f64,
    /// The most that one warm pod carries.
    pub capacity: f64,
    /// Its demand for each unit of the main metric's, where a load has no column for it.
    pub for_each_of_main: f64,
    pub observed: Option<ObservedDemand>,
    /// For a KEDA trigger, the demand above which it is active.
    pub activation: Option<f64>,
}

#[derive(Clone, Copy, Debug)]
pub struct ObservedDemand {
    pub total: Demand,
    pub usual_per_pod: f64,
}

impl SimulatedMetric {
    pub fn new(
        position: usize,
        metric: &Metric,
        triggers: Option<&Triggers>,
        resolved: &ResolvedTarget,
        usage: Option<&Usage>,
    ) -> SimulatedMetric {
        let name = metric.source.name();
        let container = match &metric.source {
            Source::Resource { container, .. } => container.as_deref(),
            _ => None,
        };
        let pod = resolved.pods.as_ref().ok().map(|pods| &pods.effective_pod);
        let request = pod.and_then(|pod| pod.metric_request(name, container));
        let scaler = scaler_target(metric, triggers);
        let target = scaler.map_or(metric.target, |(target, _)| target);
        let limit = pod.and_then(|pod| pod.usage_limit(name, container));
        let at_target = amount_at_target(target, request);
        let unlimited = (at_target * HEADROOM).max(request.unwrap_or_default().0 as f64);
        SimulatedMetric {
            position,
            capacity: limit.map_or(unlimited, |limit| limit.0 as f64),
            for_each_of_main: 1.0,
            name: name.clone(),
            target,
            per_pod: matches!(metric.source, Source::Resource { .. } | Source::Pods { .. }),
            request,
            limit,
            at_target,
            observed: usage.and_then(|usage| observed_demand(usage, name, container)),
            activation: scaler.map(|(_, activation)| activation),
        }
    }

    pub fn is_cpu(&self) -> bool {
        self.name == "cpu"
    }

    pub fn is_memory(&self) -> bool {
        self.name == "memory"
    }
}

/// The target that KEDA gives the HPA for a trigger, and the trigger's activation value. An unknown threshold counts as 1.
fn scaler_target(metric: &Metric, triggers: Option<&Triggers>) -> Option<(Target, f64)> {
    let Source::Trigger { index, .. } = metric.source else {
        return None;
    };
    let triggers = triggers?;
    let trigger = triggers.list.get(index)?;
    let (threshold, metric_type, activation) = match &triggers.formula {
        Some(formula) => (formula.target, formula.metric_type, formula.activation),
        None => (trigger.threshold, trigger.metric_type, trigger.activation),
    };
    let threshold = threshold.map_or(ONE, |threshold| {
        Milli(((threshold * 1000.0).round() as i64).max(1))
    });
    let target = match metric_type {
        MetricType::AverageValue => Target::AverageValue(threshold),
        MetricType::Value => Target::Value(threshold),
    };
    Some((target, activation * 1000.0))
}

fn amount_at_target(target: Target, request: Option<Milli>) -> f64 {
    match target {
        Target::AverageValue(value) | Target::Value(value) => value.0 as f64,
        Target::Utilization(percent) => {
            let request = match request {
                Some(request) if request.0 > 0 => request,
                // With no request the metric fails, and any size serves to draw the load.
                _ => ONE,
            };
            request.0 as f64 * percent as f64 / 100.0
        }
        Target::Threshold => ONE.0 as f64,
    }
}

fn observed_demand(
    usage: &Usage,
    resource: &str,
    container: Option<&str>,
) -> Option<ObservedDemand> {
    let observed = usage.of(resource)?;
    let series = match container {
        Some(name) => observed.container(name)?,
        None => observed.pod,
    };
    Some(ObservedDemand {
        total: Demand::of(series.total),
        usual_per_pod: series.per_pod.p50.0 as f64,
    })
}
