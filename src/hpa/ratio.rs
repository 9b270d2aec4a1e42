//! From usage to a ratio, and whether that ratio moves anything.

use crate::model::autoscaler::{Autoscaler, Target};
use crate::model::quantity::Milli;

/// How far a ratio may stray from 1 before the controller acts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    pub down: f64,
    pub up: f64,
}

impl Tolerance {
    pub fn of(autoscaler: &Autoscaler, cluster: f64) -> Tolerance {
        let (down, up) = autoscaler
            .behavior
            .as_ref()
            .map_or((None, None), |behavior| {
                (behavior.down.tolerance, behavior.up.tolerance)
            });
        Tolerance {
            down: down.unwrap_or(cluster),
            up: up.unwrap_or(cluster),
        }
    }

    pub fn holds(self, ratio: f64) -> bool {
        (1.0 - self.down..=1.0 + self.up).contains(&ratio)
    }

    pub fn scales_up(self, ratio: f64) -> bool {
        ratio > 1.0 + self.up
    }
}

/// Usage as a whole percentage of the request, rounded down. `None` for a request of zero.
pub fn utilization(usage: Milli, request: Milli) -> Option<i64> {
    // A simulation comes here millions of times, and a division of 128 bits is slow.
    if let Some(hundredfold) = usage.0.checked_mul(100) {
        return hundredfold.checked_div(request.0);
    }
    let percent = (i128::from(usage.0) * 100).checked_div(request.0.into())?;
    Some(percent.try_into().unwrap_or(i64::MAX))
}

/// The ratio of pods that each use `usage`. `None` where a Utilization target lacks its request.
pub fn ratio(target: Target, usage: Milli, request: Option<Milli>) -> Option<f64> {
    match target {
        Target::Utilization(percent) => Some(utilization(usage, request?)? as f64 / percent as f64),
        Target::AverageValue(value) | Target::Value(value) => Some(usage.0 as f64 / value.0 as f64),
        Target::Threshold => None,
    }
}
