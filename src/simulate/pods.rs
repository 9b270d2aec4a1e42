//! The simulated pods under a load, and what the controller reads from them.

use super::load::{Demand, Load};
use super::metric::SimulatedMetric;
use super::workload::SimulatedWorkload;
use crate::hpa::proposal::{PodState, Readiness, Sample, Scale};
use crate::hpa::ratio::Tolerance;
use crate::model::autoscaler::Target;
use crate::model::quantity::Milli;
use crate::model::{Replicas, Seconds};

pub struct SimulatedPods<'a> {
    workload: &'a SimulatedWorkload,
    load: &'a Load,
    replicas: Replicas,
    /// When each scheduled pod started, oldest first. The newest go first, as in a ReplicaSet.
    start_times: Vec<Seconds>,
    /// The number of warm pods at each second so far.
    warm_history: Vec<u32>,
}

impl<'a> SimulatedPods<'a> {
    pub fn new(workload: &'a SimulatedWorkload, load: &'a Load) -> SimulatedPods<'a> {
        SimulatedPods {
            workload,
            load,
            replicas: 0,
            start_times: Vec::new(),
            warm_history: Vec::new(),
        }
    }

    pub fn replicas(&self) -> Replicas {
        self.replicas
    }

    /// The pods that are not Pending.
    pub fn scheduled(&self) -> Replicas {
        self.start_times.len() as Replicas
    }

    /// The pods that serve.
    pub fn warm(&self, now: Seconds) -> Replicas {
        self.older_than(self.workload.warm_up, now)
    }

    fn older_than(&self, age: Seconds, now: Seconds) -> Replicas {
        self.start_times
            .partition_point(|started| now - started >= age) as Replicas
    }

    pub fn resize(&mut self, replicas: Replicas, now: Seconds) {
        let scheduled = replicas.min(self.workload.options.max_pods.unwrap_or(replicas));
        self.replicas = replicas;
        self.start_times.resize(scheduled as usize, now);
    }

    /// To be called for every second from 0 on, so that a metric that lags can look back.
    pub fn record_warm(&mut self, warm: Replicas) {
        self.warm_history.push(warm as u32);
    }

    /// The number of pods that shared the demand at an earlier second, and at least 1.
    fn sharing_at(&self, at: Seconds) -> f64 {
        let warm = self.warm_history.get(at.max(0) as usize).copied();
        f64::from(warm.unwrap_or(0).max(1))
    }

    pub fn demand(&self, metric: &SimulatedMetric, at: Seconds) -> Demand {
        if let Some(column) = self.load.column_of(&metric.name) {
            return self.load.at(at, column);
        }
        // A metric with no column of its own follows the main one, except memory, which stays flat for each pod.
        let main = self.workload.main_metric();
        let main_demand = self
            .load
            .at(at, self.load.column_of(&main.name).unwrap_or(0));
        let amount = if metric.is_memory() && !main.is_memory() {
            let per_pod = match metric.observed {
                Some(observed) => observed.usual_per_pod,
                None => metric.at_target / 4.0,
            };
            per_pod * self.sharing_at(at)
        } else {
            main_demand.amount * (metric.at_target / main.at_target)
        };
        Demand {
            amount,
            ..main_demand
        }
    }

    /// The controller's proposal for `metric`. `None` if the metric fails.
    pub fn proposal(&self, metric: &SimulatedMetric, now: Seconds) -> Option<Replicas> {
        let workload = self.workload;
        let read_at = now - workload.options.metric_lag;
        let demand = self.demand(metric, read_at);
        if !demand.is_readable {
            return None;
        }
        let scale = Scale {
            current: self.replicas,
            tolerance: Tolerance::of(&workload.autoscaler, workload.cluster.tolerance),
            now,
        };
        let share = demand.amount / self.sharing_at(read_at);
        let proposal = if metric.per_pod {
            scale.per_pod(
                metric.target,
                metric.is_cpu(),
                &self.states(metric, share, now),
            )
        } else {
            // A Value target, such as a latency, is taken to fall as pods are added.
            let value = match metric.target {
                Target::Value(_) => share,
                _ => demand.amount,
            };
            let ready = self.older_than(workload.ready_after, now);
            scale.whole(
                metric.target,
                Milli(value.ceil() as i64),
                self.replicas,
                ready,
            )
        };
        proposal.ok().map(|proposal| proposal.replicas)
    }

    /// Every replica as the controller sees it. `share` is what each warm pod carries.
    fn states(&self, metric: &SimulatedMetric, share: f64, now: Seconds) -> Vec<PodState> {
        let mut states: Vec<_> = self
            .start_times
            .iter()
            .map(|&started| PodState {
                started: Some(started),
                ready: Some(self.readiness(started, now)),
                request: metric.request,
                sample: self.sample(metric, share, started, now),
                ..PodState::default()
            })
            .collect();
        let pending = PodState {
            pending: true,
            request: metric.request,
            ..PodState::default()
        };
        states.resize(self.replicas as usize, pending);
        states
    }

    fn readiness(&self, started: Seconds, now: Seconds) -> Readiness {
        let ready_at = started + self.workload.ready_after;
        let is_false = now < ready_at;
        Readiness {
            is_false,
            since: if is_false { started } else { ready_at },
        }
    }

    fn sample(
        &self,
        metric: &SimulatedMetric,
        share: f64,
        started: Seconds,
        now: Seconds,
    ) -> Option<Sample> {
        let workload = self.workload;
        let read_at = now - workload.options.metric_lag;
        let age = read_at - started;
        let window = workload.options.sync_period;
        // A pod has no sample until it has been scraped twice.
        if age < window {
            return None;
        }
        let usage = if age >= workload.warm_up || metric.is_memory() {
            Milli(share.ceil() as i64)
        } else if metric.is_cpu() {
            workload.startup_cpu
        } else {
            Milli(0)
        };
        Some(Sample {
            value: usage.min(metric.limit.unwrap_or(usage)),
            at: read_at,
            window: window as f64,
        })
    }
}
