//! The figures of a run, as reports show them below its chart.

use super::replay::Run;
use crate::text;

pub struct Figure {
    pub name: String,
    pub value: String,
    pub is_over_budget: bool,
}

pub fn of(run: &Run) -> Vec<Figure> {
    let figure = |name: &str, value: String| Figure {
        name: name.into(),
        value,
        is_over_budget: false,
    };
    let mut figures = vec![
        figure("direction changes", run.reversals.to_string()),
        figure("peak replicas", run.peak_replicas.to_string()),
        figure("time overloaded", text::duration(run.overloaded_seconds)),
        figure("pod-hours", format!("{:.1}", run.pod_hours)),
        figure("peak Pending pods", run.peak_pending.to_string()),
    ];
    for budget in &run.budgets {
        let value = match budget.available {
            ..0 => format!(
                "{}; others overspend it by {}",
                budget.peak, -budget.available
            ),
            available if budget.is_exceeded() => {
                format!("{} of {available}, over budget", budget.peak)
            }
            available => format!("{} of {available}", budget.peak),
        };
        figures.push(Figure {
            name: format!("peak use of {}", budget.name),
            value,
            is_over_budget: budget.is_exceeded(),
        });
    }
    figures
}
