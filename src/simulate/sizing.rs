//! Fits the bounds to the demand: a maximum that carries the peak, and a minimum that wastes little.

use super::candidates::Candidates;
use super::load::Load;
use super::search::{Trial, try_tuning};
use super::tuning::Tuning;
use crate::model::{Replicas, Seconds};
use crate::rules::support::sizing::Demand;
use crate::usage::histogram::Histogram;

/// A shorter load is a scenario, and no record of the usual demand. A minimum must also suit the whole of a day.
const LEAST_FOR_A_MAXIMUM: Seconds = 2 * 3600;
pub(super) const LEAST_FOR_A_MINIMUM: Seconds = 23 * 3600;
/// A lower minimum is worth a change only if it saves this share of the cost.
const LEAST_SAVING: f64 = 0.25;

impl Candidates<'_, '_> {
    /// From the loads that are long enough, or else from the observed usage. Memory is no demand, since more pods bring more of it.
    fn demand(&self, least: Seconds) -> Option<Demand> {
        let main = Some(self.subject.workload.main_metric()).filter(|main| !main.is_memory())?;
        let long = self.loads.iter().filter(|load| load.duration() >= least);
        let recorded = long.map(|load| demand_in(load, load.column_of(&main.name).unwrap_or(0)));
        let widest = recorded.reduce(|a, b| Demand {
            quiet: a.quiet.max(b.quiet),
            peak: a.peak.max(b.peak),
        });
        widest.or(main.observed.map(|observed| observed.total))
    }

    pub fn replicas_for_the_peak(&self) -> Option<Replicas> {
        let at_target = self.subject.tuned(self.start).main_metric().at_target;
        Some(self.demand(LEAST_FOR_A_MAXIMUM)?.maximum(at_target))
    }

    /// The same, if the maximum is below that and was not set on purpose.
    pub fn lacking_maximum(&self) -> Option<Replicas> {
        let max = self.subject.tunable.autoscaler.max;
        self.replicas_for_the_peak()
            .filter(|needed| *needed > max && self.start.max.is_none())
    }

    /// The start, with as much of that as the gates, the budgets and the rules allow.
    pub fn with_room_for_the_peak(&self) -> Tuning {
        let raised = self.lacking_maximum().map(|needed| {
            self.with_fitting_maximum(&Tuning {
                max: Some(needed),
                ..self.start.clone()
            })
        });
        let max = self.subject.tunable.autoscaler.max;
        raised
            .filter(|raised| raised.max > Some(max))
            .unwrap_or_else(|| self.start.clone())
    }

    /// `before` with the lowest minimum that adds no overload, no flapping and no finding, if that saves enough.
    pub fn with_lower_minimum(&self, before: &Trial) -> Option<Trial> {
        let workload = self.subject.tuned(&before.tuning);
        let min = workload.autoscaler.min;
        let demand = self
            .demand(LEAST_FOR_A_MINIMUM)
            .filter(|_| self.start.min.is_none())?;
        let lowest = self
            .subject
            .lower_minimum(demand, workload.main_metric().at_target, min)?;
        let at = |min| {
            try_tuning(
                self,
                Tuning {
                    min: Some(min),
                    ..before.tuning.clone()
                },
            )
        };
        let saves = |trial: &Trial| trial.cost() <= before.cost() * (1.0 - LEAST_SAVING);
        let objections = self.subject.objections(&before.tuning).len();
        let is_harmless = |trial: &Trial| {
            !trial.adds_overload_to(before)
                && trial.swings() <= before.swings().max(trial.usual_swings())
                && trial
                    .runs
                    .iter()
                    .all(|run| self.gates.failures(run).is_empty())
                && self.subject.objections(&trial.tuning).len() <= objections
        };
        let first = Some(at(lowest)).filter(saves)?;
        if is_harmless(&first) {
            return Some(first);
        }
        // The harm lessens as the minimum rises.
        let (mut harmful, mut harmless, mut best) = (lowest, min, None);
        while harmless - harmful > 1 {
            let middle = (harmful + harmless) / 2;
            let trial = at(middle);
            if is_harmless(&trial) {
                (harmless, best) = (middle, Some(trial));
            } else {
                harmful = middle;
            }
        }
        best.filter(saves)
    }
}

/// With the percentiles of observed usage, so that the same history gives the same numbers.
fn demand_in(load: &Load, column: usize) -> Demand {
    let mut histogram = Histogram::default();
    let mut row = 0;
    for second in (0..=load.duration()).step_by(60) {
        row = load.row_at(second, row);
        histogram.add(load.demand(row, column).amount);
    }
    Demand::of(histogram.percentiles())
}
