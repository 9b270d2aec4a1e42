//! The simulated pods under a load, and what the controller reads from them.

use super::load::{Demand, Load};
use super::metric::SimulatedMetric;
use super::workload::SimulatedWorkload;
use crate::hpa::proposal::{CPU_INITIALIZATION, PodState, Readiness, Sample, Scale};
use crate::hpa::ratio::Tolerance;
use crate::model::autoscaler::Target;
use crate::model::quantity::Milli;
use crate::model::{Replicas, Seconds};

/// When the pods that run at the start were started.
pub const LONG_AGO: Seconds = -1_000_000_000;

pub struct SimulatedPods<'a> {
    workload: &'a SimulatedWorkload,
    load: &'a Load,
    /// For each metric, its column in the load.
    columns: Vec<Option<usize>>,
    replicas: Replicas,
    /// The scheduled pods as start times, each with how many started then. The newest are last and go first, as in a ReplicaSet.
    started: Vec<(Seconds, Replicas)>,
    /// Each number of warm pods, with the time from which it held.
    warm_history: Vec<(Seconds, Replicas)>,
    present: Moment,
    /// When the metrics that the controller sees now were read.
    read: Moment,
}

/// A time, with the load's row and the position in `warm_history` that hold at it.
#[derive(Clone, Copy, Default)]
struct Moment {
    at: Seconds,
    row: usize,
    warm: usize,
}

impl<'a> SimulatedPods<'a> {
    pub fn new(workload: &'a SimulatedWorkload, load: &'a Load) -> SimulatedPods<'a> {
        SimulatedPods {
            workload,
            load,
            columns: workload
                .metrics
                .iter()
                .map(|metric| load.column_of(&metric.name))
                .collect(),
            replicas: 0,
            started: Vec::new(),
            warm_history: Vec::new(),
            present: Moment::default(),
            read: Moment::default(),
        }
    }

    pub fn replicas(&self) -> Replicas {
        self.replicas
    }

    /// The pods that are not Pending.
    pub fn scheduled(&self) -> Replicas {
        self.replicas
            .min(self.workload.options.max_pods.unwrap_or(self.replicas))
    }

    /// The pods that serve.
    pub fn warm(&self) -> Replicas {
        self.older_than(self.workload.warm_up)
    }

    fn older_than(&self, age: Seconds) -> Replicas {
        let old = self
            .started
            .iter()
            .take_while(|(at, _)| self.present.at - at >= age);
        old.map(|(_, count)| count).sum()
    }

    pub fn resize(&mut self, replicas: Replicas, now: Seconds) {
        let before = self.scheduled();
        self.replicas = replicas;
        if self.scheduled() > before {
            self.started.push((now, self.scheduled() - before));
        }
        let mut surplus = before - self.scheduled();
        while surplus > 0
            && let Some((at, count)) = self.started.pop()
        {
            if count > surplus {
                self.started.push((at, count - surplus));
            }
            surplus -= count;
        }
    }

    /// Time only moves forward, and must stop at each [`Self::next_change`].
    pub fn advance_to(&mut self, now: Seconds) {
        self.present.at = now;
        self.present.row = self.load.row_at(now, self.present.row);
        // Past this age nothing tells two pods apart, so a sync costs the same for ten pods as for a thousand.
        let options = &self.workload.options;
        let settled =
            CPU_INITIALIZATION + self.workload.warm_up + options.metric_lag + options.sync_period;
        while let [(_, old), (at, count), ..] = &mut self.started[..]
            && now - *at > settled
        {
            *old += *count;
            self.started.remove(1);
        }
    }

    /// Notes how many pods are warm now, so that a metric that lags can look back.
    pub fn record_warm(&mut self) -> Replicas {
        let warm = self.warm();
        if self
            .warm_history
            .last()
            .is_none_or(|(_, last)| *last != warm)
        {
            self.warm_history.push((self.present.at, warm));
        }
        self.present.warm = self.warm_history.len() - 1;

        let read_at = self.present.at - self.workload.options.metric_lag;
        let later = self.warm_history[self.read.warm + 1..].iter();
        self.read = Moment {
            at: read_at,
            row: self.load.row_at(read_at, self.read.row),
            warm: self.read.warm + later.take_while(|(at, _)| *at <= read_at).count(),
        };
        warm
    }

    /// The next time at which the demand changes or a pod gets warm.
    pub fn next_change(&self) -> Seconds {
        let next_row = self.load.rows.get(self.present.row + 1).map(|row| row.at);
        let mut warm_at = self
            .started
            .iter()
            .map(|(at, _)| at + self.workload.warm_up);
        let next_warm = warm_at.find(|at| *at > self.present.at);
        next_row
            .unwrap_or(Seconds::MAX)
            .min(next_warm.unwrap_or(Seconds::MAX))
    }

    /// The number of pods that shared the demand, and at least 1.
    fn sharing(&self, moment: Moment) -> f64 {
        self.warm_history
            .get(moment.warm)
            .map_or(1, |(_, warm)| *warm)
            .max(1) as f64
    }

    /// The present demand on the workload's metric at `position`.
    pub fn demand(&self, position: usize) -> Demand {
        self.demand_at(position, self.present)
    }

    fn demand_at(&self, position: usize, moment: Moment) -> Demand {
        if let Some(column) = self.columns[position] {
            return self.load.demand(moment.row, column);
        }
        // A metric with no column of its own follows the main one, except memory, which stays flat for each pod.
        let metric = &self.workload.metrics[position];
        let main = self.workload.main_metric();
        let main_demand = self.load.demand(moment.row, self.columns[0].unwrap_or(0));
        let amount = if metric.is_memory() && !main.is_memory() {
            let per_pod = match metric.observed {
                Some(observed) => observed.usual_per_pod,
                None => metric.at_target / 4.0,
            };
            per_pod * self.sharing(moment)
        } else {
            main_demand.amount * metric.for_each_of_main
        };
        Demand {
            amount,
            ..main_demand
        }
    }

    /// The controller's proposal for the metric at `position`. `None` if the metric fails.
    pub fn proposal(&self, position: usize) -> Option<Replicas> {
        let workload = self.workload;
        let metric = &workload.metrics[position];
        let demand = self.demand_at(position, self.read);
        if !demand.is_readable {
            return None;
        }
        let scale = Scale {
            current: self.replicas,
            tolerance: Tolerance::of(&workload.autoscaler, workload.cluster.tolerance),
            now: self.present.at,
        };
        let share = demand.amount / self.sharing(self.read);
        let proposal = if metric.per_pod {
            scale.per_group(metric.target, metric.is_cpu(), self.groups(metric, share))
        } else {
            // A Value target, such as a latency, is taken to fall as pods are added.
            let value = match metric.target {
                Target::Value(_) => share,
                _ => demand.amount,
            };
            let ready = self.older_than(workload.ready_after);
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
    fn groups(
        &self,
        metric: &SimulatedMetric,
        share: f64,
    ) -> impl Iterator<Item = (PodState, usize)> + Clone {
        let now = self.present.at;
        let scheduled = self.started.iter().map(move |&(started, count)| {
            let state = PodState {
                started: Some(started),
                ready: Some(self.readiness(started, now)),
                request: metric.request,
                sample: self.sample(metric, share, started, now),
                ..PodState::default()
            };
            (state, count as usize)
        });
        let pending = PodState {
            pending: true,
            request: metric.request,
            ..PodState::default()
        };
        let unscheduled = (self.replicas - self.scheduled()) as usize;
        scheduled.chain((unscheduled > 0).then_some((pending, unscheduled)))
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
