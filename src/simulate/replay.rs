//! Runs one load against one workload. Time jumps from one change to the next, so a week takes milliseconds.

use serde::Serialize;

use super::activation::Operator;
use super::load::Load;
use super::pods::{LONG_AGO, SimulatedPods};
use super::workload::{MOST_PODS, SimulatedWorkload};
use crate::hpa::controller::Controller;
use crate::hpa::proposal::winner;
use crate::model::{Replicas, Seconds};
use crate::text::Text;

/// A scale-up this soon after a scale-down is a swing. A day's rise and fall is none.
const SWING_WITHIN: Seconds = 3600;

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub load: String,
    /// The paths of the manifests.
    pub variant: String,
    pub reversals: usize,
    pub peak_replicas: Replicas,
    pub overloaded_seconds: Seconds,
    pub pod_hours: f64,
    /// Requested, not used. `None` if the pods request no CPU.
    pub cpu_hours: Option<f64>,
    pub peak_pending: Replicas,
    pub budgets: Vec<BudgetUse>,
    pub timeline: Vec<SyncRecord>,
    #[serde(skip)]
    pub swings: usize,
    #[serde(skip)]
    pub seconds: Seconds,
    /// The part of the overload in which all the pods that the maximum allows were warm.
    #[serde(skip)]
    pub seconds_at_the_maximum: Seconds,
    /// The most pods that its budgets leave room for.
    #[serde(skip)]
    pub ceiling: Option<Replicas>,
}

#[derive(Clone, Debug, Serialize)]
pub struct BudgetUse {
    pub name: Text,
    pub peak: i128,
    /// What the budget's other consumers leave. It is negative if they overspend it.
    pub available: i128,
}

impl BudgetUse {
    pub fn is_exceeded(&self) -> bool {
        self.peak > self.available.max(0)
    }
}

/// The workload just after one sync of the controller.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SyncRecord {
    pub seconds: Seconds,
    /// In replicas at the target.
    pub demand: f64,
    pub replicas: Replicas,
    #[serde(rename = "ready")]
    pub warm: Replicas,
    pub pending: Replicas,
    /// Whether it is overloaded at any time before the next sync.
    pub overloaded: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub real_replicas: Option<Replicas>,
}

pub fn replay(workload: &SimulatedWorkload, load: &Load, variant: &str) -> Run {
    Run {
        variant: variant.into(),
        ..run(workload, load, true)
    }
}

/// The same with no timeline.
pub fn figures_of(workload: &SimulatedWorkload, load: &Load) -> Run {
    run(workload, load, false)
}

fn run(workload: &SimulatedWorkload, load: &Load, keeps_timeline: bool) -> Run {
    let main = workload.main_metric();
    let mut controller = Controller::new(&workload.autoscaler, workload.cluster.default_window);
    let mut pods = SimulatedPods::new(workload, load);
    let mut keda = Operator::of(workload);
    let really = load
        .real_replicas_at(0)
        .filter(|real| *real > 0)
        .map(|real| controller.bounded(real));
    let paused_at = workload
        .autoscaler
        .keda()
        .and_then(|keda| keda.paused_replicas);
    let initial = paused_at
        .map(|replicas| replicas.clamp(0, MOST_PODS))
        .or(workload.options.initial_replicas)
        .or(really)
        .unwrap_or_else(|| {
            if keda.as_ref().is_some_and(|keda| keda.starts_at_zero(&pods)) {
                return 0;
            }
            let needed = (pods.demand(0).amount / main.at_target).ceil() as Replicas;
            controller.bounded(workload.granted(0, needed))
        });
    pods.resize(initial, LONG_AGO);
    // Pods that really ran are there because a trigger was active.
    if let Some(keda) = keda.as_mut().filter(|_| really.is_some()) {
        keda.was_active_at(0);
    }

    let mut run = Run {
        load: load.name.clone(),
        seconds: load.duration(),
        ceiling: workload.pods_that_fit().map(|fit| workload.granted(0, fit)),
        ..Run::default()
    };
    let mut steps = Steps {
        last: initial,
        last_direction: 0,
        last_down: None,
    };
    let mut pod_seconds = 0;
    let mut peak_scheduled = 0;
    let mut proposals = Vec::new();
    let mut next_sync = 0;
    let mut now = 0;
    while now <= load.duration() {
        pods.advance_to(now);
        if let Some(replicas) = keda.as_mut().and_then(|keda| keda.step(&pods, now)) {
            pods.resize(replicas, now);
        }
        let warm = pods.record_warm();
        let scheduled = pods.scheduled();
        let demand = pods.demand(0).amount;

        let mut next = Seconds::MAX;
        if now == next_sync {
            next_sync += workload.options.sync_period;
            proposals.clear();
            proposals.extend((0..workload.metrics.len()).map(|position| pods.proposal(position)));
            let before = pods.replicas();
            let decision = controller.sync(now, before, winner(&proposals, before));
            // The controller does not learn of a cut, and books the whole step against its rate policies.
            let replicas = workload.granted(before, decision.replicas);
            if replicas != before && !workload.is_paused() {
                pods.resize(replicas, now);
                // The new count holds from the next second on.
                next = now + 1;
            }
            steps.note(pods.replicas(), now, &mut run);
            peak_scheduled = peak_scheduled.max(pods.scheduled());
            run.peak_replicas = run.peak_replicas.max(pods.replicas());
            run.peak_pending = run.peak_pending.max(pods.replicas() - pods.scheduled());
            if keeps_timeline {
                run.timeline.push(SyncRecord {
                    seconds: now,
                    demand: hundredths(demand / main.at_target),
                    replicas: pods.replicas(),
                    warm: pods.warm(),
                    pending: pods.replicas() - pods.scheduled(),
                    overloaded: false,
                    real_replicas: load.real_replicas_at(now),
                });
            }
        }

        next = next
            .min(next_sync)
            .min(pods.next_change())
            .min(load.duration() + 1);
        next = keda
            .as_ref()
            .map_or(next, |keda| next.min(keda.next_poll(now)));
        pod_seconds += scheduled * (next - now);
        if demand > warm as f64 * main.capacity {
            run.overloaded_seconds += next - now;
            if warm >= workload.autoscaler.max {
                run.seconds_at_the_maximum += next - now;
            }
            if let Some(sync) = run.timeline.last_mut() {
                sync.overloaded = true;
            }
        }
        now = next;
    }

    run.pod_hours = (pod_seconds as f64 / 36.0).round() / 100.0;
    run.cpu_hours = workload
        .cpu_request
        .map(|request| hundredths(pod_seconds as f64 * request.0 as f64 / 3_600_000.0));
    run.budgets = budget_use(workload, peak_scheduled);
    run
}

pub fn hundredths(number: f64) -> f64 {
    (100.0 * number).round() / 100.0
}

/// Counts the changes of direction as they happen.
struct Steps {
    last: Replicas,
    last_direction: Replicas,
    last_down: Option<Seconds>,
}

impl Steps {
    fn note(&mut self, replicas: Replicas, now: Seconds, run: &mut Run) {
        let direction = (replicas - self.last).signum();
        if direction == 0 {
            return;
        }
        if direction == -self.last_direction {
            run.reversals += 1;
        }
        if direction < 0 {
            self.last_down = Some(now);
        } else if self
            .last_down
            .take()
            .is_some_and(|down| now - down <= SWING_WITHIN)
        {
            run.swings += 1;
        }
        self.last = replicas;
        self.last_direction = direction;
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
