//! A simulation as terminal charts.

use super::figures;
use super::replay::{Run, SyncRecord};
use super::simulation::{EXACT, LoadRuns, Simulation};
use crate::budgets::table;
use crate::model::Replicas;
use crate::text::{self, clip, one_line};

/// The width that the panels of one chart share.
const WIDTH: usize = 96;
/// What a panel needs beside its plot, for the axis and its labels.
const MARGIN: usize = 8;
const MOST_ROWS: u64 = 12;

pub fn render(simulation: &Simulation) -> String {
    let mut lines = vec![format!(
        "{}    █ warm pods  ░ starting or Pending  • demand, in replicas at the target{}",
        simulation.autoscaler,
        if simulation.model_error.is_some() {
            "  ─ real replicas"
        } else {
            ""
        }
    )];
    for load in &simulation.loads {
        lines.push(String::new());
        lines.extend(chart(load));
    }
    if let Some(error) = &simulation.model_error {
        lines.extend([String::new(), error.in_words.clone()]);
    }
    lines.extend([String::new(), EXACT.into(), "Assumed:".into()]);
    for assumption in &simulation.assumptions {
        lines.push(format!("  - {assumption}"));
    }
    for failure in &simulation.failures {
        lines.push(format!("failed: {failure}"));
    }
    if let Some(suggestion) = &simulation.suggestion {
        if !suggestion.trade_offs.is_empty() {
            lines.push(String::new());
            lines.extend(table::lines(&suggestion.rows()));
        }
        lines.push(String::new());
        lines.extend(
            suggestion
                .summary
                .split_inclusive(". ")
                .map(|sentence| sentence.trim_end().into()),
        );
        lines.extend(
            suggestion
                .remaining_findings
                .iter()
                .map(|finding| format!("It leaves {finding}")),
        );
        lines.extend(simulation.patch_lines());
    }
    lines.iter().map(|line| one_line(line) + "\n").collect()
}

/// One panel, or with `--against` two side by side on the same scale.
fn chart(load: &LoadRuns) -> Vec<String> {
    let top = load
        .runs()
        .flat_map(|run| &run.timeline)
        .map(|sync| {
            sync.replicas
                .max(demand_in_replicas(sync))
                .max(sync.real_replicas.unwrap_or(0))
        })
        .fold(1, Replicas::max);
    let Some(against) = &load.against else {
        let lines = panel(&load.main, &load.main.load, WIDTH, top);
        return lines.iter().map(|line| line.trim_end().into()).collect();
    };

    let width = WIDTH / 2;
    let half_panel = |run: &Run| panel(run, &format!("{}: {}", run.load, run.variant), width, top);
    let left = half_panel(&load.main);
    let right = half_panel(against);
    let mut lines = Vec::new();
    for row in 0..left.len().max(right.len()) {
        let left = left.get(row).map_or("", String::as_str);
        let right = right.get(row).map_or("", String::as_str);
        let line = format!("{left:<padded$}{right}", padded = width + 1);
        lines.push(line.trim_end().into());
    }
    lines
}

fn demand_in_replicas(sync: &SyncRecord) -> Replicas {
    sync.demand.ceil() as Replicas
}

/// `top` is the highest replica count that the plot must hold.
fn panel(run: &Run, title: &str, width: usize, top: Replicas) -> Vec<String> {
    let syncs_per_column = run.timeline.len().div_ceil(width - MARGIN).max(1);
    let columns: Vec<_> = run.timeline.chunks(syncs_per_column).collect();
    let replicas_per_row = top.unsigned_abs().div_ceil(MOST_ROWS) as Replicas;
    let rows = (top - 1) / replicas_per_row + 1;

    let mut lines = vec![clip(title, width - 1).into_owned()];
    for row in (0..rows).rev() {
        let floor = row * replicas_per_row;
        let ceiling = floor + replicas_per_row;
        let cells: String = columns
            .iter()
            .map(|syncs| cell(syncs, floor, ceiling))
            .collect();
        lines.push(format!("{ceiling:>5} │{cells}"));
    }
    let duration = text::duration(run.timeline.last().map_or(0, |sync| sync.seconds));
    lines.push(format!(
        "      └{:─>1$}",
        format!(" {duration}"),
        columns.len()
    ));
    for figure in figures::of(run) {
        lines.push(format!("  {:<22} {}", figure.name, figure.value));
    }
    lines
}

/// The character for one column's syncs, in the row of the counts above `floor` and up to `ceiling`.
fn cell(syncs: &[SyncRecord], floor: Replicas, ceiling: Replicas) -> char {
    let demand = syncs.iter().map(demand_in_replicas).max().unwrap_or(0);
    let real = syncs
        .iter()
        .filter_map(|sync| sync.real_replicas)
        .max()
        .unwrap_or(0);
    if floor < real && real <= ceiling {
        '─'
    } else if floor < demand && demand <= ceiling {
        '•'
    } else if syncs.iter().any(|sync| sync.warm > floor) {
        '█'
    } else if syncs.iter().any(|sync| sync.replicas > floor) {
        '░'
    } else {
        ' '
    }
}
