//! The fields of an autoscaler that findings most often point at.

use crate::model::Replicas;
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

/// What must follow advice to raise a minimum of 0. An HPA with any other minimum never wakes a workload that its manifest sets to 0.
pub fn and_leave_zero(autoscaler: &Autoscaler, resolved: &ResolvedTarget) -> &'static str {
    let is_at_zero = resolved
        .target
        .workload
        .is_some_and(|workload| workload.pinned_at_zero);
    if is_at_zero && autoscaler.keda().is_none() {
        " and delete the workload's replicas: 0"
    } else {
        ""
    }
}

/// Advice to lower the maximum, and the minimum too if that would then be above it.
pub fn lower_maximum_to(autoscaler: &Autoscaler, max: Replicas) -> String {
    let max_name = autoscaler.max_at.name();
    if autoscaler.min > max {
        format!("set {} and {max_name} to {max}", autoscaler.min_at.name())
    } else {
        format!("set {max_name} to {max}")
    }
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
