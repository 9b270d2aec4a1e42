//! Runs one load against one subject, second by second.

use serde::Serialize;

use super::load::Load;
use super::subject::{Signal, Subject};
use crate::hpa::controller::{Controller, reversals};
use crate::hpa::proposal::{PodState, Readiness, Sample, Scale, winner};
use crate::hpa::ratio::Tolerance;
use crate::model::autoscaler::Target;
use crate::model::quantity::Milli;
use crate::model::{Replicas, Seconds};
use crate::text::Text;

/// When the pods that run at the start were started.
const LONG_AGO: Seconds = -1_000_000_000;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub load: String,
    pub variant: String,
    pub reversals: usize,
    pub peak_replicas: Replicas,
    pub overloaded_seconds: Seconds,
    pub pod_hours: f64,
    pub peak_pending: Replicas,
    pub budgets: Vec<BudgetUse>,
    /// One point a sync.
    pub timeline: Vec<Point>,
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

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Point {
    pub seconds: Seconds,
    /// In replicas at the target.
    pub demand: f64,
    pub replicas: Replicas,
    /// The pods that are warm.
    pub ready: Replicas,
    pub pending: Replicas,
}

struct World<'a> {
    subject: &'a Subject,
    load: &'a Load,
    /// When each scheduled pod started, oldest first. The newest go first, as in a ReplicaSet.
    started: Vec<Seconds>,
    replicas: Replicas,
    /// The warm pods at each second so far.
    warm: Vec<u32>,
}

impl World<'_> {
    fn resize(&mut self, replicas: Replicas, now: Seconds) {
        self.replicas = replicas;
        self.started.resize(
            replicas.min(self.subject.knobs.max_pods.unwrap_or(replicas)) as usize,
            now,
        );
    }

    fn older_than(&self, age: Seconds, now: Seconds) -> usize {
        self.started.partition_point(|started| now - started >= age)
    }

    /// The total for `signal`, and whether it can be read.
    fn demand(&self, signal: &Signal, at: Seconds) -> (f64, bool) {
        let first = &self.subject.signals[0];
        let (leading, is_read) = self
            .load
            .at(at, self.load.column_of(&first.name).unwrap_or(0));
        match self.load.column_of(&signal.name) {
            Some(column) => self.load.at(at, column),
            None if signal.name == "memory" && first.name != "memory" => (
                signal
                    .observed
                    .map_or(signal.at_target / 4.0, |[.., each]| each)
                    * self.warm_at(at),
                is_read,
            ),
            None => (leading * (signal.at_target / first.at_target), is_read),
        }
    }

    fn warm_at(&self, at: Seconds) -> f64 {
        self.warm
            .get(at.max(0) as usize)
            .map_or(1.0, |warm| f64::from(*warm).max(1.0))
    }

    fn pod(&self, signal: &Signal, started: Seconds, share: f64, now: Seconds) -> PodState {
        let (subject, read_at) = (self.subject, now - self.subject.knobs.metric_lag);
        let cold = if signal.is_cpu() {
            subject.startup_cpu.0 as f64
        } else {
            0.0
        };
        let usage = Milli(
            if read_at - started >= subject.warm_up || signal.name == "memory" {
                share
            } else {
                cold
            }
            .ceil() as i64,
        );
        let (ready_at, window) = (started + subject.ready_after, subject.knobs.sync_period);
        PodState {
            started: Some(started),
            ready: Some(Readiness {
                is_false: now < ready_at,
                since: if now < ready_at { started } else { ready_at },
            }),
            request: signal.request,
            // A pod has no sample until it has been scraped twice.
            sample: (read_at - started >= window).then(|| Sample {
                value: signal.limit.map_or(usage, |limit| usage.min(limit)),
                at: read_at,
                window: window as f64,
            }),
            ..PodState::default()
        }
    }

    fn propose(&self, signal: &Signal, now: Seconds) -> Option<Replicas> {
        let subject = self.subject;
        let read_at = now - subject.knobs.metric_lag;
        let (total, _) = Some(self.demand(signal, read_at)).filter(|(_, is_read)| *is_read)?;
        let scale = Scale {
            current: self.replicas,
            tolerance: Tolerance::of(&subject.autoscaler, subject.cluster.tolerance),
            now,
        };
        let share = total / self.warm_at(read_at);
        let proposal = if signal.per_pod {
            let mut pods: Vec<_> = self
                .started
                .iter()
                .map(|started| self.pod(signal, *started, share, now))
                .collect();
            pods.resize(
                self.replicas as usize,
                PodState {
                    pending: true,
                    request: signal.request,
                    ..PodState::default()
                },
            );
            scale.per_pod(signal.target, signal.is_cpu(), &pods)
        } else {
            // A Value target, such as a latency, is taken to fall as pods are added.
            let value = if matches!(signal.target, Target::Value(_)) {
                share
            } else {
                total
            };
            scale.whole(
                signal.target,
                Milli(value.ceil() as i64),
                self.replicas,
                self.older_than(subject.ready_after, now) as Replicas,
            )
        };
        proposal.ok().map(|proposal| proposal.replicas)
    }
}

/// `subject` must have a signal.
pub fn replay(subject: &Subject, load: &Load, variant: &str) -> Run {
    let (first, mut controller) = (
        &subject.signals[0],
        Controller::new(&subject.autoscaler, subject.cluster.default_window),
    );
    let mut world = World {
        subject,
        load,
        started: Vec::new(),
        replicas: 0,
        warm: Vec::new(),
    };
    let initial = subject.knobs.replicas.unwrap_or_else(|| {
        controller.bounded((world.demand(first, 0).0 / first.at_target).ceil() as Replicas)
    });
    world.resize(initial, LONG_AGO);
    let (mut timeline, mut overloaded_seconds, mut pod_seconds) = (Vec::new(), 0, 0);
    for now in 0..=load.lasts() {
        let warm = world.older_than(subject.warm_up, now);
        world.warm.push(warm as u32);
        let (demand, _) = world.demand(first, now);
        overloaded_seconds += Seconds::from(demand > warm as f64 * first.capacity());
        pod_seconds += world.started.len();
        if now % subject.knobs.sync_period == 0 {
            let proposals: Vec<_> = subject
                .signals
                .iter()
                .map(|signal| world.propose(signal, now))
                .collect();
            world.resize(
                controller
                    .sync(now, world.replicas, winner(&proposals, world.replicas))
                    .replicas,
                now,
            );
            let (ready, pending) = (
                world.older_than(subject.warm_up, now) as Replicas,
                world.replicas - world.started.len() as Replicas,
            );
            timeline.push(Point {
                seconds: now,
                demand: (100.0 * demand / first.at_target).round() / 100.0,
                replicas: world.replicas,
                ready,
                pending,
            });
        }
    }
    let peak = |of: fn(&Point) -> Replicas| timeline.iter().map(of).max().unwrap_or(0);
    let running = i128::from(peak(|point| point.replicas - point.pending));
    Run {
        load: load.name.clone(),
        variant: variant.into(),
        reversals: reversals(
            [initial]
                .into_iter()
                .chain(timeline.iter().map(|point| point.replicas)),
        ),
        peak_replicas: peak(|point| point.replicas),
        overloaded_seconds,
        pod_hours: (pod_seconds as f64 / 36.0).round() / 100.0,
        peak_pending: peak(|point| point.pending),
        budgets: subject
            .dependencies
            .iter()
            .map(|own| BudgetUse {
                name: own.name.clone(),
                peak: running * i128::from(own.per_replica),
                available: own.available,
            })
            .collect(),
        timeline,
    }
}
