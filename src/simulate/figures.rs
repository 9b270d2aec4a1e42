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
        let mut value = format!("{} of {}", budget.peak, budget.available);
        if budget.is_exceeded() {
            value += ", over budget";
        }
        figures.push(Figure {
            name: format!("peak use of {}", budget.name),
            value,
            is_over_budget: budget.is_exceeded(),
        });
    }
    figures
}
