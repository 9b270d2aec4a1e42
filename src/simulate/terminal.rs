//! A simulation as terminal charts.

use super::replay::{Point, Run};
use super::{EXACT, Simulation};
use crate::text::{self, clip, one_line};

const WIDTH: usize = 96;
const ROWS: i64 = 12;

pub fn render(simulation: &Simulation) -> String {
    let mut lines = vec![format!(
        "{}    █ warm pods  ░ starting or Pending  • demand, in replicas at the target",
        simulation.autoscaler
    )];
    for runs in simulation.by_load() {
        let width = WIDTH / runs.len() - 8;
        let top = runs
            .iter()
            .flat_map(|run| &run.timeline)
            .map(|point| point.replicas.max(point.demand.ceil() as i64))
            .max()
            .unwrap_or(1)
            .max(1);
        let panels: Vec<_> = runs
            .iter()
            .map(|run| panel(run, runs.len() > 1, width, top))
            .collect();
        lines.push(String::new());
        for row in 0..panels.iter().map(Vec::len).max().unwrap_or(0) {
            lines.push(
                panels
                    .iter()
                    .map(|panel| {
                        format!(
                            "{:<1$}",
                            panel.get(row).map_or("", String::as_str),
                            width + 9
                        )
                    })
                    .collect::<String>()
                    .trim_end()
                    .into(),
            );
        }
    }
    lines.extend([String::new(), EXACT.into(), "Assumed:".into()]);
    lines.extend(
        simulation
            .assumptions
            .iter()
            .map(|line| format!("  - {line}")),
    );
    if let Some(suggestion) = &simulation.suggestion {
        lines.extend([String::new(), suggestion.summary.clone()]);
        lines.extend(suggestion.yaml().lines().map(String::from));
    }
    lines.extend(
        simulation
            .failures
            .iter()
            .map(|failure| format!("failed: {failure}")),
    );
    lines.iter().map(|line| one_line(line) + "\n").collect()
}

fn panel(run: &Run, is_compared: bool, width: usize, top: i64) -> Vec<String> {
    let title = if is_compared {
        format!("{}: {}", run.load, run.variant)
    } else {
        run.load.clone()
    };
    let columns: Vec<&[Point]> = run
        .timeline
        .chunks(run.timeline.len().div_ceil(width).max(1))
        .collect();
    let step = top.unsigned_abs().div_ceil(ROWS as u64) as i64;
    let mut lines = vec![clip(&title, width + 7).into_owned()];
    for row in (1..=(top - 1) / step + 1).rev() {
        let (floor, level) = ((row - 1) * step, row * step);
        let cell = |points: &&[Point]| match points {
            _ if (floor + 1..=level).contains(
                &points
                    .iter()
                    .map(|point| point.demand.ceil() as i64)
                    .max()
                    .unwrap_or(0),
            ) =>
            {
                '•'
            }
            _ if points.iter().any(|point| point.ready > floor) => '█',
            _ if points.iter().any(|point| point.replicas > floor) => '░',
            _ => ' ',
        };
        lines.push(format!(
            "{level:>5} │{}",
            columns.iter().map(cell).collect::<String>()
        ));
    }
    let lasts = text::duration(run.timeline.last().map_or(0, |point| point.seconds));
    lines.push(format!(
        "      └{:─>1$}",
        format!(" {lasts}"),
        columns.len()
    ));
    lines.extend(
        run.figures()
            .iter()
            .map(|(name, value)| format!("  {name:<22} {value}")),
    );
    lines
}
