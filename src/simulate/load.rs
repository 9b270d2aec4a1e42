//! Demand over time: the built-in shapes.

use super::subject::Subject;
use crate::model::Seconds;

pub const BUILT_IN: [&str; 6] = ["ramp", "plateau", "spike", "bursts", "calm", "outage"];

#[derive(Clone, Debug)]
pub struct Load {
    pub name: String,
    /// The columns' names, which may be those of metrics.
    pub columns: Vec<String>,
    /// From second 0 on. Each holds until the next.
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub at: Seconds,
    /// For each column: the demand in milli-units, and whether its metric can be read.
    pub cells: Vec<(f64, bool)>,
}

impl Load {
    pub fn lasts(&self) -> Seconds {
        self.rows.last().map_or(0, |row| row.at)
    }

    pub fn at(&self, seconds: Seconds, column: usize) -> (f64, bool) {
        let row = self
            .rows
            .partition_point(|row| row.at <= seconds)
            .saturating_sub(1);
        self.rows
            .get(row)
            .and_then(|row| row.cells.get(column))
            .copied()
            .unwrap_or_default()
    }

    pub fn column_of(&self, metric: &str) -> Option<usize> {
        self.columns
            .iter()
            .position(|column| column.eq_ignore_ascii_case(metric))
    }

    /// One hour of the shape `name`, between the subject's quiet and peak demand.
    pub fn built_in(name: &str, subject: &Subject) -> Option<Load> {
        let shape: fn(Seconds) -> f64 = match name {
            "ramp" => |at| ((at - 300) as f64 / 1800.0).clamp(0.0, 1.0),
            "plateau" => |at| f64::from(at >= 300),
            "spike" => |at| f64::from((300..330).contains(&at)),
            "bursts" => |at| f64::from(at >= 300 && (at - 300) % 720 < 180),
            "calm" => |at| f64::from(at < 600),
            "outage" => |at| f64::from((900..2100).contains(&at)),
            _ => return None,
        };
        let signal = subject.signals.first()?;
        let (min, max) = (subject.autoscaler.min as f64, subject.autoscaler.max as f64);
        let [quiet, peak, _] = signal.observed.unwrap_or([
            0.8 * min * signal.at_target,
            max.min(50.0 * min) * signal.at_target,
            0.0,
        ]);
        let is_read = |at| name != "outage" || !(600..1500).contains(&at);
        let rows = (0..=3600).step_by(15).map(|at| Row {
            at,
            cells: vec![(quiet + (peak - quiet) * shape(at), is_read(at))],
        });
        Some(Load {
            name: name.into(),
            columns: vec![signal.name.to_string()],
            rows: rows.collect(),
        })
    }
}
