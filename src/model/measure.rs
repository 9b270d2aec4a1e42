//! How a budget's server is measured, and what was found.

use std::collections::BTreeMap;

use serde::Serialize;

use super::id::Id;
use crate::text::Text;

/// A budget's `spec.measure`.
#[derive(Clone, Debug, PartialEq)]
pub enum Measure {
    Preset {
        preset: Preset,
        labels: Vec<(Text, Text)>,
    },
    Queries {
        limit: Text,
        used: Text,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Preset {
    Postgres,
    CloudNativePg,
    PgBouncer,
    MySql,
    Redis,
}

pub const PRESETS: [(&str, Preset); 5] = [
    ("postgres", Preset::Postgres),
    ("cloudnativepg", Preset::CloudNativePg),
    ("pgbouncer", Preset::PgBouncer),
    ("mysql", Preset::MySql),
    ("redis", Preset::Redis),
];

/// By budget.
pub type Measurements = BTreeMap<Text, Measurement>;

#[derive(Clone, Debug, PartialEq)]
pub struct Measurement {
    /// The error says why the server could not be measured.
    pub server: Result<Measured, String>,
    /// For each consumer whose pods export it, the most that the pools of one pod may open.
    pub pools: BTreeMap<Id, i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Measured {
    /// What the server lets ordinary clients have now.
    pub limit: i64,
    /// The same with what it keeps for administrators.
    #[serde(skip)]
    pub limit_with_reserve: i64,
    pub peak_used: i64,
    /// The most that `reserved` and the claims of the running pods came to.
    pub peak_explained: i64,
    /// The most by which the use lastingly passed what was explained at the time.
    pub unexplained: i64,
    /// How many times the claims at their maximums are the highest use. `None` if nothing is claimed or used.
    pub safe_overcommit: Option<f64>,
}

impl Measured {
    /// Whether a budget promises more than the server gives.
    pub fn is_below(&self, capacity: i64, reserved: i64) -> bool {
        capacity > self.limit_with_reserve || capacity - reserved > self.limit
    }
}
