//! The fields of an autoscaler that findings most often point at.

use crate::model::autoscaler::ResourceMetric;
use crate::rules::prelude::*;

/// `minReplicas`, or KEDA's `minReplicaCount`.
pub fn minimum_at(autoscaler: Typed<Autoscaler>, label: impl Into<String>) -> FieldRef {
    FieldRef::new(autoscaler.object, autoscaler.min_at.pointer(), label)
}

/// `maxReplicas`, or KEDA's `maxReplicaCount`.
pub fn maximum_at(autoscaler: Typed<Autoscaler>, label: impl Into<String>) -> FieldRef {
    FieldRef::new(autoscaler.object, autoscaler.max_at.pointer(), label)
}

/// The field that holds the target value of `metric`.
pub fn metric_at(
    autoscaler: Typed<Autoscaler>,
    metric: ResourceMetric,
    label: impl Into<String>,
) -> FieldRef {
    FieldRef::new(autoscaler.object, metric.at.clone(), label)
}

/// One key of `scaleTargetRef`, such as `name`.
pub fn target_ref_at(
    autoscaler: Typed<Autoscaler>,
    key: &str,
    label: impl Into<String>,
) -> FieldRef {
    let pointer = field::pointer(&format!("spec/scaleTargetRef/{key}"));
    FieldRef::new(autoscaler.object, pointer, label)
}
