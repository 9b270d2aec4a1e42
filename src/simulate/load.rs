//! Demand over time.

use crate::model::{Replicas, Seconds};

#[derive(Clone, Debug)]
pub struct Load {
    pub name: String,
    /// The columns' names, which may be those of metrics.
    pub columns: Vec<String>,
    /// From second 0 on. Each holds until the next.
    pub rows: Vec<Row>,
    /// For a load that really happened, the replicas that it met: each count with the time from which it holds.
    pub real_replicas: Vec<(Seconds, Replicas)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub at: Seconds,
    /// One for each column.
    pub demands: Vec<Demand>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Demand {
    /// The total over all pods, in milli-units.
    pub amount: f64,
    /// False while the metric is lost. The pods still carry the demand then.
    pub is_readable: bool,
}

impl Load {
    pub fn duration(&self) -> Seconds {
        self.rows.last().map_or(0, |row| row.at)
    }

    /// The position of the row that holds at `seconds`. The search goes forward from `from`, an earlier answer.
    pub fn row_at(&self, seconds: Seconds, from: usize) -> usize {
        let later = self.rows[from..].iter().skip(1);
        from + later.take_while(|row| row.at <= seconds).count()
    }

    pub fn demand(&self, row: usize, column: usize) -> Demand {
        self.rows[row]
            .demands
            .get(column)
            .copied()
            .unwrap_or_default()
    }

    pub fn peak(&self, column: usize) -> f64 {
        (0..self.rows.len())
            .map(|row| self.demand(row, column).amount)
            .fold(0.0, f64::max)
    }

    pub fn real_replicas_at(&self, seconds: Seconds) -> Option<Replicas> {
        let known = self.real_replicas.partition_point(|(at, _)| *at <= seconds);
        Some(self.real_replicas[known.checked_sub(1)?].1)
    }

    pub fn column_of(&self, metric: &str) -> Option<usize> {
        self.columns
            .iter()
            .position(|column| column.eq_ignore_ascii_case(metric))
    }
}
