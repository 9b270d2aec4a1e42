//! What the HPA's own status says.

use k8s_openapi::api::autoscaling::v1;
use k8s_openapi::api::autoscaling::v2::{
    HorizontalPodAutoscalerCondition, HorizontalPodAutoscalerStatus, MetricStatus,
    MetricValueStatus,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Serialize;

use super::gaps::Gaps;
use super::typed;
use crate::document::Value;
use crate::model::Replicas;
use crate::model::autoscaler::{Metric, Source, Target};
use crate::model::quantity::Quantity;
use crate::redact;

pub struct HpaStatus {
    pub current_replicas: Option<Replicas>,
    pub desired_replicas: Option<Replicas>,
    pub has_scaled: bool,
    pub conditions: Vec<Condition>,
    /// `metadata.generation`.
    pub generation: Option<i64>,
    pub observed_generation: Option<i64>,
    metrics: Vec<MetricStatus>,
    /// autoscaling/v1 has this in place of `currentMetrics`.
    v1_cpu_utilization: Option<i32>,
}

impl HpaStatus {
    pub fn read(hpa: &Value, gaps: &mut Gaps) -> HpaStatus {
        let metadata: ObjectMeta = typed::field(hpa, "metadata", gaps);
        let status: HorizontalPodAutoscalerStatus = typed::field(hpa, "status", gaps);
        let v1_status: v1::HorizontalPodAutoscalerStatus = typed::field(hpa, "status", gaps);
        let conditions = status.conditions.unwrap_or_default();
        HpaStatus {
            current_replicas: status.current_replicas.map(Replicas::from),
            // k8s-openapi reads an absent `desiredReplicas` as 0, which would be a decision of the controller's.
            desired_replicas: hpa.at(&["status", "desiredReplicas"]).int().ok().flatten(),
            has_scaled: status.last_scale_time.is_some(),
            conditions: conditions.into_iter().map(Condition::from).collect(),
            generation: metadata.generation,
            observed_generation: status.observed_generation,
            metrics: status.current_metrics.unwrap_or_default(),
            v1_cpu_utilization: v1_status.current_cpu_utilization_percentage,
        }
    }

    /// Whether a condition with this reason holds.
    pub fn has_reason(&self, reason: &str) -> bool {
        self.conditions
            .iter()
            .any(|condition| condition.reason == reason && !condition.is_false())
    }

    pub fn current_value(&self, metric: &Metric) -> Option<&MetricValueStatus> {
        let current = self
            .metrics
            .iter()
            .find_map(|entry| value_if_about(entry, &metric.source))?;
        // An entry of autoscaling/v2beta1 has no `current`, and k8s-openapi reads that as an empty one.
        if *current == MetricValueStatus::default() {
            return None;
        }
        Some(current)
    }

    /// The controller's last reading of `metric`: a percentage, or milli-units.
    pub fn reading(&self, metric: &Metric) -> Option<i64> {
        let current = self.current_value(metric);
        let quantity = match metric.target {
            Target::Utilization(_) => {
                let percent = match current {
                    Some(current) => current.average_utilization,
                    None => self.v1_cpu_utilization,
                };
                return percent.map(i64::from);
            }
            Target::AverageValue(_) => current?.average_value.as_ref()?,
            Target::Value(_) | Target::Threshold => current?.value.as_ref()?,
        };
        let quantity: Quantity = quantity.0.parse().ok()?;
        Some(quantity.milli().0)
    }
}

/// The value in one entry of `currentMetrics`, if that entry is about `source`.
fn value_if_about<'a>(entry: &'a MetricStatus, source: &Source) -> Option<&'a MetricValueStatus> {
    let (is_about, current) = match source {
        Source::Resource {
            name,
            container: None,
        } => {
            let status = entry.resource.as_ref()?;
            (status.name == *name, &status.current)
        }
        Source::Resource {
            name,
            container: Some(container),
        } => {
            let status = entry.container_resource.as_ref()?;
            (
                status.name == *name && status.container == *container,
                &status.current,
            )
        }
        Source::Pods { name } => {
            let status = entry.pods.as_ref()?;
            (status.metric.name == *name, &status.current)
        }
        Source::Object { name } => {
            let status = entry.object.as_ref()?;
            (status.metric.name == *name, &status.current)
        }
        Source::External { name } | Source::Trigger { name, .. } => {
            let status = entry.external.as_ref()?;
            (status.metric.name == *name, &status.current)
        }
    };
    if is_about { Some(current) } else { None }
}

/// A condition of the HPA, with what it means.
#[derive(Serialize)]
pub struct Condition {
    #[serde(rename = "type")]
    pub type_: String,
    pub status: String,
    pub reason: String,
    pub message: String,
    pub meaning: &'static str,
}

impl From<HorizontalPodAutoscalerCondition> for Condition {
    fn from(condition: HorizontalPodAutoscalerCondition) -> Condition {
        let reason = condition.reason.unwrap_or_default();
        Condition {
            type_: condition.type_,
            status: condition.status,
            meaning: meaning(&reason),
            reason,
            message: redact::without_credentials(&condition.message.unwrap_or_default()),
        }
    }
}

impl Condition {
    fn is_false(&self) -> bool {
        self.status == "False"
    }

    /// AbleToScale and ScalingActive must hold for the controller to act. ScalingLimited is False when all is well.
    pub fn is_needed_to_scale(&self) -> bool {
        self.type_ != "ScalingLimited"
    }

    pub fn stops_scaling(&self) -> bool {
        self.is_needed_to_scale() && self.is_false()
    }
}

/// What the reason of a condition means.
pub fn meaning(reason: &str) -> &'static str {
    match reason {
        "ReadyForNewScale" | "SucceededGetScale" => "it can read and write the target's scale",
        "SucceededRescale" => "it has just changed the replicas",
        "ScaleDownStabilized" => "a higher proposal is still inside the scale-down window",
        "ScaleUpStabilized" => "a lower proposal is still inside the scale-up window",
        "FailedGetScale" | "FailedUpdateScale" => {
            "it cannot reach the target's scale, so nothing moves"
        }
        "ValidMetricFound" => "at least one metric gave a proposal",
        "ScalingDisabled" => "the workload is at 0, which switches the HPA off",
        "AmbiguousSelector" => "another HPA selects the same pods, so both are stopped",
        "InvalidSelector" => "the target's scale has no usable selector",
        "DesiredWithinRange" => "no bound or rate policy changed the proposal",
        "TooFewReplicas" => "the minimum raises the proposal",
        "TooManyReplicas" => "the maximum cuts the proposal",
        "ScaleUpLimit" => "the scale-up rate limits the step",
        "ScaleDownLimit" => "the scale-down rate limits the step",
        failed if failed.starts_with("FailedGet") => {
            "a metric cannot be read, which blocks every scale-down"
        }
        _ => "see the message",
    }
}
