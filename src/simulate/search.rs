//! Tries the candidates on every load, and ranks them.

use indicatif::ProgressBar;
use rayon::prelude::*;

use super::candidates::Candidates;
use super::replay::{Run, figures_of};
use super::tuning::Tuning;
use crate::model::Seconds;
use crate::model::autoscaler::Behavior;

/// How many of the other sizes are tried with every behavior.
const SIZES_REFINED: usize = 2;

const USUAL_TIME_BETWEEN_SWINGS: Seconds = 3 * 3600;

/// How one tuning fares under all the loads.
#[derive(Clone)]
pub struct Trial {
    pub tuning: Tuning,
    /// One for each load, with no timeline.
    pub runs: Vec<Run>,
}

impl Trial {
    pub fn reversals(&self) -> usize {
        self.runs.iter().map(|run| run.reversals).sum()
    }

    pub fn swings(&self) -> usize {
        self.runs.iter().map(|run| run.swings).sum()
    }

    /// Over days, noise alone causes some swings.
    pub fn usual_swings(&self) -> usize {
        self.runs
            .iter()
            .map(|run| (run.seconds / USUAL_TIME_BETWEEN_SWINGS) as usize)
            .sum()
    }

    pub fn overloaded_seconds(&self) -> Seconds {
        self.runs.iter().map(|run| run.overloaded_seconds).sum()
    }

    pub fn is_held_by_its_maximum(&self) -> bool {
        self.runs.iter().any(|run| run.seconds_at_the_maximum > 0)
    }

    pub fn pod_hours(&self) -> f64 {
        self.runs.iter().map(|run| run.pod_hours).sum()
    }

    pub fn cpu_hours(&self) -> Option<f64> {
        self.runs.iter().map(|run| run.cpu_hours).sum()
    }

    pub fn cost(&self) -> f64 {
        self.cpu_hours().unwrap_or_else(|| self.pod_hours())
    }

    pub fn adds_overload_to(&self, before: &Trial) -> bool {
        self.runs
            .iter()
            .zip(&before.runs)
            .any(|(new, old)| new.overloaded_seconds > old.overloaded_seconds)
    }

    /// Whether it leaves only the usual swings, or under short loads one in ten. It also adds no overload under any load, and is never too small.
    pub fn cures(&self, before: &Trial) -> bool {
        let allowed = match self.usual_swings() {
            0 => before.swings() / 10,
            usual => usual,
        };
        self.swings() <= allowed && !self.adds_overload_to(before) && !self.is_held_by_its_maximum()
    }

    /// Whether it is at least as good in overload, direction changes and cost.
    pub fn is_no_worse_than(&self, other: &Trial) -> bool {
        self.overloaded_seconds() <= other.overloaded_seconds()
            && self.reversals() <= other.reversals()
            && self.cost() <= other.cost()
    }
}

/// The least is the best. The fields are compared in this order.
#[derive(PartialEq, PartialOrd)]
struct Rank {
    gate_shortfall: f64,
    is_no_cure: bool,
    adds_overload: bool,
    /// Among cures, the one that changes least wins. 0 for the others.
    boldness: u8,
    /// For a cure, its cost. For the others, the swings, overload and cost, each as a share of what it is now.
    badness: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    /// The best change, even if it only lessens the trouble, and the other trade-offs.
    TradeOffs,
    /// Only a change that ends the trouble, and so leaves nothing to suggest afterwards.
    Cure,
}

pub struct Search<'s, 'a> {
    pub candidates: Candidates<'s, 'a>,
    pub before: &'s Trial,
    pub progress: &'s ProgressBar,
    pub wanted: Wanted,
}

impl Search<'_, '_> {
    /// The trials that the rules allow, best first. Every behavior with every size would be thousands of runs, so each size is
    /// first tried with two behaviors, and only the best sizes with all.
    pub fn run(&self) -> Vec<Trial> {
        let behaviors = self.candidates.behaviors();
        let sizes = self.candidates.sizes();
        self.progress
            .set_length((behaviors.len() * (1 + SIZES_REFINED) + 2 * (sizes.len() - 1)) as u64);

        let mut trials = self.try_all(&sizes[..1], &behaviors);
        self.sort(&mut trials);
        // Another size is bolder than any behavior, so it could not win.
        let is_done = |best: &Trial| {
            best.cures(self.before)
                && self.rank(best).gate_shortfall == 0.0
                && best.tuning.min == self.candidates.start.min
        };
        if self.wanted == Wanted::Cure && trials.first().is_some_and(is_done) {
            return trials;
        }
        let mildest = behaviors
            .iter()
            .find(|behavior| self.is_allowed(&self.combined(&sizes[0], behavior)));
        let steady = behaviors.iter().find(|behavior| {
            behavior
                .as_ref()
                .is_some_and(|behavior| behavior.down.window >= Some(900))
        });
        let probes: Vec<_> = [mildest.or(behaviors.first()), steady]
            .into_iter()
            .flatten()
            .cloned()
            .collect();
        let mut others = self.try_all(&sizes[1..], &probes);
        self.sort(&mut others);

        let mut best_sizes = Vec::new();
        for trial in &others {
            let size = Tuning {
                min: None,
                max: None,
                behavior: None,
                ..trial.tuning.clone()
            }
            .over(self.candidates.start);
            if best_sizes.len() < SIZES_REFINED && !best_sizes.contains(&size) {
                best_sizes.push(size);
            }
        }
        trials.extend(others);
        trials.extend(self.try_all(&best_sizes, &behaviors));
        self.sort(&mut trials);
        trials
    }

    fn combined(&self, size: &Tuning, behavior: &Option<Behavior>) -> Tuning {
        self.candidates.with_fitting_maximum(&Tuning {
            behavior: behavior.clone(),
            ..size.clone()
        })
    }

    fn is_allowed(&self, tuning: &Tuning) -> bool {
        let subject = self.candidates.subject;
        let max = tuning.max.unwrap_or(subject.tunable.autoscaler.max);
        subject.most_allowed().is_none_or(|allowed| max <= allowed)
            && subject.objections(tuning).is_empty()
    }

    fn try_all(&self, sizes: &[Tuning], behaviors: &[Option<Behavior>]) -> Vec<Trial> {
        let pairs: Vec<_> = sizes
            .iter()
            .flat_map(|size| behaviors.iter().map(move |behavior| (size, behavior)))
            .collect();
        let try_one = |(size, behavior)| {
            let tuning = self.combined(size, behavior);
            let trial = self
                .is_allowed(&tuning)
                .then(|| try_tuning(&self.candidates, tuning));
            self.progress.inc(1);
            trial
        };
        pairs.into_par_iter().filter_map(try_one).collect()
    }

    fn sort(&self, trials: &mut [Trial]) {
        trials.sort_by(|a, b| {
            self.rank(a)
                .partial_cmp(&self.rank(b))
                .unwrap_or(std::cmp::Ordering::Equal)
        });
    }

    fn rank(&self, trial: &Trial) -> Rank {
        let before = self.before;
        let is_a_cure = trial.cures(before);
        let share = |new: f64, old: f64| new / old.max(1.0);
        let cost = trial.cost() / before.cost().max(f64::MIN_POSITIVE);
        let faults = share(trial.swings() as f64, before.swings() as f64)
            + share(
                trial.overloaded_seconds() as f64,
                before.overloaded_seconds().max(60) as f64,
            );
        Rank {
            gate_shortfall: trial
                .runs
                .iter()
                .map(|run| self.candidates.gates.shortfall(run))
                .sum(),
            is_no_cure: !is_a_cure,
            adds_overload: trial.adds_overload_to(before),
            boldness: if is_a_cure {
                self.boldness(&trial.tuning)
            } else {
                0
            },
            badness: if is_a_cure { cost } else { cost + faults },
        }
    }

    /// A single pod has no spare, a new request restarts every pod, a new target changes the cost at all hours, and a change to scale-up delays or hastens every response.
    fn boldness(&self, tuning: &Tuning) -> u8 {
        let start = self.candidates.start;
        let current = start
            .behavior
            .clone()
            .unwrap_or_else(|| self.candidates.subject.tunable.behavior());
        let new = tuning.behavior.as_ref().unwrap_or(&current);
        let changes = [
            tuning.min == Some(1) && start.min != Some(1),
            tuning.request != start.request,
            tuning.target != start.target,
            new.up != current.up,
            new.down.policies != current.down.policies,
        ];
        changes
            .into_iter()
            .fold(0, |rank, is_changed| 2 * rank + u8::from(is_changed))
    }
}

pub fn try_tuning(candidates: &Candidates, tuning: Tuning) -> Trial {
    let workload = candidates.subject.tuned(&tuning);
    Trial {
        tuning,
        runs: candidates
            .loads
            .iter()
            .map(|load| figures_of(&workload, load))
            .collect(),
    }
}
