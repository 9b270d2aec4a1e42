//! Replays load against an autoscaler. The controller's part is exact; the pods and the load are assumptions.

pub mod csv;
pub mod html;
pub mod load;
pub mod replay;
pub mod subject;
pub mod suggest;
pub mod terminal;

use serde::Serialize;

use crate::text;

#[derive(Serialize)]
pub struct Simulation {
    pub version: u32,
    pub autoscaler: String,
    pub assumptions: Vec<String>,
    /// With `--against`, each load has two runs in a row.
    pub runs: Vec<replay::Run>,
    pub suggestion: Option<suggest::Suggestion>,
    /// The thresholds that were passed.
    pub failures: Vec<String>,
}

const OVER_BUDGET: &str = ", over budget";
pub const EXACT: &str = "The controller's own: which pods count, the tolerance, the winning metric, windows, rate policies and bounds.";

impl Simulation {
    pub fn by_load(&self) -> impl Iterator<Item = &[replay::Run]> {
        self.runs.chunk_by(|a, b| a.load == b.load)
    }
}

impl replay::Run {
    /// The figures as reports show them.
    pub fn figures(&self) -> Vec<(String, String)> {
        let own = [
            ("direction changes", self.reversals.to_string()),
            ("peak replicas", self.peak_replicas.to_string()),
            ("time overloaded", text::duration(self.overloaded_seconds)),
            ("pod-hours", format!("{:.1}", self.pod_hours)),
            ("peak Pending pods", self.peak_pending.to_string()),
        ];
        let budgets = self.budgets.iter().map(|budget| {
            let verdict = if budget.is_exceeded() {
                OVER_BUDGET
            } else {
                ""
            };
            (
                format!("peak use of {}", budget.name),
                format!("{} of {}{verdict}", budget.peak, budget.available),
            )
        });
        own.into_iter()
            .map(|(name, value)| (name.into(), value))
            .chain(budgets)
            .collect()
    }
}
