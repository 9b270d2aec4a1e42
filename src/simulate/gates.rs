//! The thresholds that a run must stay within.

use super::replay::Run;
use crate::model::{Replicas, Seconds};

#[derive(Clone, Copy, Default)]
pub struct Gates {
    pub max_reversals: Option<u32>,
    pub max_overloaded: Option<Seconds>,
    pub max_replicas: Option<Replicas>,
    pub max_pending: Option<Replicas>,
    pub within_budget: bool,
}

impl Gates {
    /// Each figure that has a gate, with its limit.
    fn limits(&self, run: &Run) -> impl Iterator<Item = (i64, &'static str, i64)> {
        let all = [
            (
                run.reversals as i64,
                "direction changes",
                self.max_reversals.map(i64::from),
            ),
            (
                run.overloaded_seconds,
                "seconds overloaded",
                self.max_overloaded,
            ),
            (run.peak_replicas, "replicas", self.max_replicas),
            (run.peak_pending, "Pending pods", self.max_pending),
        ];
        all.into_iter()
            .filter_map(|(value, what, limit)| Some((value, what, limit?)))
    }

    pub fn failures(&self, run: &Run) -> Vec<String> {
        let load = &run.load;
        let mut failures = Vec::new();
        for (value, what, limit) in self.limits(run).filter(|(value, _, limit)| value > limit) {
            failures.push(format!(
                "under {load}: {value} {what}, and at most {limit} may be"
            ));
        }
        for budget in run
            .budgets
            .iter()
            .filter(|budget| self.within_budget && budget.is_exceeded())
        {
            let room = match budget.available {
                ..0 => format!(
                    "which its other consumers already overspend by {}",
                    -budget.available
                ),
                available => format!("which has {available}"),
            };
            failures.push(format!(
                "under {load}: {} of {}, {room}",
                budget.peak, budget.name
            ));
        }
        failures
    }

    /// How far the run is from passing. Each gate adds less than 1, and 0 is a pass.
    pub fn shortfall(&self, run: &Run) -> f64 {
        let over_budget =
            self.within_budget && run.budgets.iter().any(|budget| budget.is_exceeded());
        let parts = self
            .limits(run)
            .map(|(value, _, limit)| (value - limit).max(0) as f64 / (value + 60) as f64);
        parts.sum::<f64>() + f64::from(over_budget)
    }
}
