//! Runs one load against one workload, second by second.

use serde::Serialize;

use super::activation::Operator;
use super::load::Load;
use super::pods::SimulatedPods;
use super::workload::SimulatedWorkload;
use crate::hpa::controller::{Controller, reversals};
use crate::hpa::proposal::winner;
use crate::model::{Replicas, Seconds};
use crate::text::Text;

/// When the pods that run at the start were started.
const LONG_AGO: Seconds = -1_000_000_000;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub load: String,
    /// The paths of the manifests.
    pub variant: String,
    pub reversals: usize,
    pub peak_replicas: Replicas,
    pub overloaded_seconds: Seconds,
    pub pod_hours: f64,
    pub peak_pending: Replicas,
    pub budgets: Vec<BudgetUse>,
    pub timeline: Vec<SyncRecord>,
}

#[derive(Debug, Serialize)]
pub struct BudgetUse {
    pub name: Text,
    pub peak: i128,
    /// What the budget's other consumers leave.
    pub available: i128,
}

impl BudgetUse {
    pub fn is_exceeded(&self) -> bool {
        self.peak > self.available
    }
}

/// The workload just after one sync of the controller.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct SyncRecord {
    pub seconds: Seconds,
    /// In replicas at the target.
    pub demand: f64,
    pub replicas: Replicas,
    #[serde(rename = "ready")]
    pub warm: Replicas,
    pub pending: Replicas,
}

pub fn replay(workload: &SimulatedWorkload, load: &Load, variant: &str) -> Run {
    let main = workload.main_metric();
    let mut controller = Controller::new(&workload.autoscaler, workload.cluster.default_window);
    let mut pods = SimulatedPods::new(workload, load);
    let mut keda = Operator::of(workload);
    let initial = workload.options.initial_replicas.unwrap_or_else(|| {
        if keda
            .as_ref()
            .is_some_and(|keda| keda.is_active(&pods, 0) == Some(false))
        {
            return 0;
        }
        let needed = pods.demand(main, 0).amount / main.at_target;
        controller.bounded(needed.ceil() as Replicas)
    });
    pods.resize(initial, LONG_AGO);

    let mut timeline = Vec::new();
    let mut overloaded_seconds = 0;
    let mut pod_seconds = 0;
    for now in 0..=load.duration() {
        if let Some(replicas) = keda.as_mut().and_then(|keda| keda.step(&pods, now)) {
            pods.resize(replicas, now);
        }
        let warm = pods.warm(now);
        pods.record_warm(warm);
        let demand = pods.demand(main, now).amount;
        if demand > warm as f64 * main.capacity() {
            overloaded_seconds += 1;
        }
        pod_seconds += pods.scheduled();
        if now % workload.options.sync_period != 0 {
            continue;
        }

        let proposals: Vec<_> = workload
            .metrics
            .iter()
            .map(|metric| pods.proposal(metric, now))
            .collect();
        let wanted = winner(&proposals, pods.replicas());
        let decision = controller.sync(now, pods.replicas(), wanted);
        pods.resize(decision.replicas, now);
        timeline.push(SyncRecord {
            seconds: now,
            demand: (100.0 * demand / main.at_target).round() / 100.0,
            replicas: pods.replicas(),
            warm: pods.warm(now),
            pending: pods.replicas() - pods.scheduled(),
        });
    }

    let peak = |of: fn(&SyncRecord) -> Replicas| timeline.iter().map(of).max().unwrap_or(0);
    let counts = std::iter::once(initial).chain(timeline.iter().map(|sync| sync.replicas));
    let hundredths_of_pod_hours = (pod_seconds as f64 / 36.0).round();
    Run {
        load: load.name.clone(),
        variant: variant.into(),
        reversals: reversals(counts),
        peak_replicas: peak(|sync| sync.replicas),
        overloaded_seconds,
        pod_hours: hundredths_of_pod_hours / 100.0,
        peak_pending: peak(|sync| sync.pending),
        budgets: budget_use(workload, peak(|sync| sync.replicas - sync.pending)),
        timeline,
    }
}

fn budget_use(workload: &SimulatedWorkload, peak_scheduled: Replicas) -> Vec<BudgetUse> {
    let uses = workload.budgets.iter().map(|budget| BudgetUse {
        name: budget.name.clone(),
        peak: i128::from(peak_scheduled) * i128::from(budget.per_replica),
        available: budget.available,
    });
    uses.collect()
}
