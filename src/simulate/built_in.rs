//! The built-in loads: one hour each, between a workload's quiet and peak demand.

use super::load::{Demand, Load, Row};
use super::workload::SimulatedWorkload;
use crate::model::Seconds;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Ramp,
    Plateau,
    Spike,
    Bursts,
    Calm,
    Outage,
}

impl Shape {
    pub const ALL: [Shape; 6] = [
        Shape::Ramp,
        Shape::Plateau,
        Shape::Spike,
        Shape::Bursts,
        Shape::Calm,
        Shape::Outage,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Shape::Ramp => "ramp",
            Shape::Plateau => "plateau",
            Shape::Spike => "spike",
            Shape::Bursts => "bursts",
            Shape::Calm => "calm",
            Shape::Outage => "outage",
        }
    }

    pub fn named(name: &str) -> Option<Shape> {
        Shape::ALL.into_iter().find(|shape| shape.name() == name)
    }

    /// 0 is the quiet demand, and 1 the peak.
    fn level(self, at: Seconds) -> f64 {
        match self {
            Shape::Ramp => ((at - 300) as f64 / 1800.0).clamp(0.0, 1.0),
            Shape::Plateau => f64::from(at >= 300),
            Shape::Spike => f64::from((300..330).contains(&at)),
            Shape::Bursts => f64::from(at >= 300 && (at - 300) % 720 < 180),
            Shape::Calm => f64::from(at < 600),
            Shape::Outage => f64::from((900..2100).contains(&at)),
        }
    }

    fn loses_metric(self, at: Seconds) -> bool {
        self == Shape::Outage && (600..1500).contains(&at)
    }

    pub fn load(self, workload: &SimulatedWorkload) -> Load {
        let (quiet, peak) = quiet_and_peak(workload);
        let rows = (0..=3600).step_by(15).map(|at| Row {
            at,
            demands: vec![Demand {
                amount: quiet + (peak - quiet) * self.level(at),
                is_readable: !self.loses_metric(at),
            }],
        });
        Load {
            name: self.name().into(),
            columns: vec![workload.main_metric().name.to_string()],
            rows: rows.collect(),
            real_replicas: Vec::new(),
        }
    }
}

/// With no observed usage, demand runs from a little below the minimum replicas to the maximum, or to 50 times the minimum.
/// Where KEDA can reach zero, it starts from none.
fn quiet_and_peak(workload: &SimulatedWorkload) -> (f64, f64) {
    let metric = workload.main_metric();
    if let Some(observed) = metric.observed {
        return (observed.total.quiet, observed.total.peak);
    }
    let min = workload.autoscaler.min as f64;
    let max = workload.autoscaler.max as f64;
    let quiet = match workload.keda_to_zero() {
        Some(_) => 0.0,
        None => 0.8 * min * metric.at_target,
    };
    let peak = max.min(50.0 * min) * metric.at_target;
    (quiet, peak)
}
