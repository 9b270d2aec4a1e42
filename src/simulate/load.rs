//! Demand over time.

use crate::model::Seconds;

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

    pub fn at(&self, seconds: Seconds, column: usize) -> Demand {
        let row = self
            .rows
            .partition_point(|row| row.at <= seconds)
            .saturating_sub(1);
        self.rows
            .get(row)
            .and_then(|row| row.demands.get(column))
            .copied()
            .unwrap_or_default()
    }

    pub fn column_of(&self, metric: &str) -> Option<usize> {
        self.columns
            .iter()
            .position(|column| column.eq_ignore_ascii_case(metric))
    }
}
