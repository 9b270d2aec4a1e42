//! Names an HPA's metric, and shows its readings.
//!
//! A reading is in the terms of the metric's target: a percentage for Utilization, and otherwise milli-units.

use crate::model::autoscaler::{Metric, Source, Target};
use crate::model::quantity::Milli;

/// Usage moves between the controller's reading and ours, so only a larger difference means something.
const NOTABLE_DIFFERENCE: f64 = 0.25;

pub fn name(metric: &Metric) -> &str {
    metric.source.name()
}

/// `cpu`, or `cpu of app` for one container's.
pub fn label(metric: &Metric) -> String {
    match &metric.source {
        Source::Resource {
            name,
            container: Some(container),
        } => format!("{name} of {container}"),
        _ => name(metric).into(),
    }
}

/// Whether each pod has a sample of its own.
pub fn is_per_pod(metric: &Metric) -> bool {
    matches!(metric.source, Source::Resource { .. } | Source::Pods { .. })
}

/// The reading that is exactly on target.
pub fn target_reading(metric: &Metric) -> i64 {
    match metric.target {
        Target::Utilization(percent) => percent,
        Target::AverageValue(value) | Target::Value(value) => value.0,
        Target::Threshold => 0,
    }
}

pub fn show(metric: &Metric, reading: i64) -> String {
    if matches!(metric.target, Target::Utilization(_)) {
        format!("{reading}%")
    } else {
        Milli(reading).of(name(metric))
    }
}

pub fn readings_differ(a: i64, b: i64) -> bool {
    a.abs_diff(b) as f64 > NOTABLE_DIFFERENCE * a.max(b) as f64
}
