//! The tunings that `--suggest` tries.

use super::gates::Gates;
use super::load::Load;
use super::subject::Subject;
use super::tuning::Tuning;
use crate::model::autoscaler::{Behavior, RatePolicy, Scaling, Select, Step, Target};
use crate::model::quantity::Milli;
use crate::model::{Replicas, Seconds};
use crate::rules::checks::scaling_disabled;

const DOWN_WINDOWS: [Seconds; 10] = [60, 120, 180, 300, 420, 600, 900, 1200, 1800, 3600];
const UP_WINDOWS: [Seconds; 3] = [60, 120, 180];
const DOWN_STEPS: [Step; 2] = [Step::Percent(50), Step::Pods(1)];
const FASTER_UP: [Step; 2] = [Step::Pods(10), Step::Percent(300)];
const REQUEST_PERCENTS: [i64; 7] = [100, 75, 125, 150, 200, 300, 400];
const TARGET_STEPS: [i64; 4] = [0, -10, -20, 10];
const TARGETS: std::ops::RangeInclusive<i64> = 30..=85;

#[derive(Clone, Copy)]
pub struct Candidates<'s, 'a> {
    pub subject: &'s Subject<'a>,
    /// What `--set` has changed. Those values are the search's starting point.
    pub start: &'s Tuning,
    pub loads: &'s [Load],
    pub gates: Gates,
    /// Whether the present maximum causes overload, which is the only reason to raise it.
    pub may_raise_maximum: bool,
}

impl<'s, 'a> Candidates<'s, 'a> {
    pub fn new(
        subject: &'s Subject<'a>,
        start: &'s Tuning,
        loads: &'s [Load],
        gates: Gates,
    ) -> Self {
        Candidates {
            subject,
            start,
            loads,
            gates,
            may_raise_maximum: false,
        }
    }

    /// Scale-down windows with each rate, and a few changes to scale-up. No window gets shorter. The first changes nothing.
    pub fn behaviors(&self) -> Vec<Option<Behavior>> {
        let mut behaviors = vec![self.start.behavior.clone()];
        let current = self
            .start
            .behavior
            .clone()
            .unwrap_or_else(|| self.subject.tunable.behavior());
        if !self.subject.tunable.can_patch_behavior() {
            return behaviors;
        }
        let workload = &self.subject.workload;
        let window = current
            .down
            .window
            .unwrap_or(workload.cluster.default_window);
        let windows: Vec<_> = std::iter::once(window)
            .chain(DOWN_WINDOWS.into_iter().filter(|longer| *longer > window))
            .collect();
        let with_policies = |scaling: &Scaling, steps: &[Step], period| Scaling {
            policies: steps
                .iter()
                .map(|step| RatePolicy {
                    step: *step,
                    period,
                })
                .collect(),
            select: Select::Max,
            ..scaling.clone()
        };
        let mut add = |up: &Scaling, down: &Scaling, window| {
            let behavior = Behavior {
                up: up.clone(),
                down: Scaling {
                    window: Some(window),
                    ..down.clone()
                },
            };
            if behavior != current {
                behaviors.push(Some(behavior));
            }
        };

        let mut downs = vec![current.down.clone()];
        // Someone switched scale-down off on purpose.
        if current.down.select != Select::Disabled {
            downs.extend(DOWN_STEPS.map(|step| with_policies(&current.down, &[step], 60)));
        }
        for down in &downs {
            windows
                .iter()
                .for_each(|window| add(&current.up, down, *window));
        }
        let longer = UP_WINDOWS
            .into_iter()
            .filter(|window| Some(*window) > current.up.window);
        let mut ups: Vec<_> = longer
            .map(|window| Scaling {
                window: Some(window),
                ..current.up.clone()
            })
            .collect();
        if current.up.select != Select::Disabled {
            ups.push(with_policies(&current.up, &FASTER_UP, 15));
        }
        for up in &ups {
            windows
                .iter()
                .step_by(3)
                .for_each(|window| add(up, &current.down, *window));
        }
        behaviors
    }

    /// Requests with targets. The first changes neither.
    pub fn sizes(&self) -> Vec<Tuning> {
        let tunable = &self.subject.tunable;
        let mut targets = vec![self.start.target];
        if let Target::Utilization(percent) = self.start.target.unwrap_or(tunable.target())
            && tunable.can_patch_target()
        {
            let mut others: Vec<_> = TARGET_STEPS
                .map(|step| (percent + step).clamp(*TARGETS.start(), *TARGETS.end()))
                .into();
            others.sort_unstable();
            others.dedup();
            targets.extend(
                others
                    .into_iter()
                    .filter(|other| *other != percent)
                    .map(|other| Some(Target::Utilization(other))),
            );
        }

        let mut requests = vec![(None, None)];
        // For any other metric, nothing says that a larger pod carries more.
        if self.subject.workload.main_metric().is_cpu()
            && let Some(request) = self.start.request.or(tunable.request())
        {
            let limit = self.start.limit.or(tunable.limit());
            for percent in REQUEST_PERCENTS.into_iter().skip(1) {
                let scaled = |amount: Milli| Milli((amount.0.saturating_mul(percent) / 100).max(1));
                requests.push((Some(scaled(request)), limit.map(scaled)));
            }
        }

        let mut sizes = Vec::new();
        for (request, limit) in requests {
            for target in &targets {
                // A target of so many millicores grows with the pod.
                let target = match (
                    target.unwrap_or(tunable.target()),
                    request.zip(self.start.request.or(tunable.request())),
                ) {
                    (Target::AverageValue(amount), Some((new, old)))
                        if tunable.can_patch_target() =>
                    {
                        Some(Target::AverageValue(Milli(
                            (amount.0.saturating_mul(new.0) / old.0).max(1),
                        )))
                    }
                    _ => *target,
                };
                sizes.push(
                    Tuning {
                        request,
                        limit,
                        target,
                        ..Tuning::default()
                    }
                    .over(self.start),
                );
            }
        }
        sizes
    }

    /// The replicas that would carry the highest demand at the target.
    pub fn replicas_needed(&self, size: &Tuning) -> Replicas {
        let main = self.subject.tuned(size).metrics.swap_remove(0);
        let peaks = self
            .loads
            .iter()
            .map(|load| load.peak(load.column_of(&main.name).unwrap_or(0)));
        (peaks.fold(0.0, f64::max) / main.at_target).ceil() as Replicas
    }

    /// `tuning` with the highest maximum that is of use and that the gates, the budgets and the rules allow.
    pub fn with_fitting_maximum(&self, tuning: &Tuning) -> Tuning {
        let mut highest = tuning.max.unwrap_or(self.subject.tunable.autoscaler.max);
        if self.may_raise_maximum {
            highest = highest.max(self.replicas_needed(tuning));
        }
        let schedulable = self
            .subject
            .workload
            .options
            .max_pods
            .zip(self.gates.max_pending)
            .map(|(pods, pending)| pods + pending);
        let limits = [
            self.subject.most_allowed(),
            self.gates.max_replicas,
            schedulable,
        ];
        highest = limits
            .into_iter()
            .flatten()
            .fold(highest, Replicas::min)
            .max(1);

        let is_allowed = |max| {
            let objections = self.subject.objections(&self.up_to(tuning, max));
            objections
                .iter()
                .all(|finding| finding.rule == scaling_disabled::RULE.id)
        };
        if is_allowed(highest) {
            return self.up_to(tuning, highest);
        }
        // A quota, the nodes or a custom rule may allow fewer, and only the rules can tell how many.
        let mut allowed = 0;
        let mut refused = highest;
        while refused - allowed > 1 {
            let middle = (allowed + refused) / 2;
            if is_allowed(middle) {
                allowed = middle
            } else {
                refused = middle
            }
        }
        self.up_to(tuning, if allowed == 0 { highest } else { allowed })
    }

    /// A lower maximum takes the minimum with it, so that there is still room to scale.
    pub fn up_to(&self, tuning: &Tuning, max: Replicas) -> Tuning {
        let autoscaler = self.subject.tunable.autoscaler;
        let min = self.start.min.unwrap_or(autoscaler.min);
        let squeezes = max <= min && max < self.start.max.unwrap_or(autoscaler.max);
        Tuning {
            max: (max != autoscaler.max).then_some(max),
            min: if squeezes {
                Some((max - 1).max(1))
            } else {
                self.start.min
            },
            ..tuning.clone()
        }
    }
}
