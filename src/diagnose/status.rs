//! What the HPA's own status says.

use serde::Serialize;

use super::gaps::Gaps;
use crate::document::Value;
use crate::model::Replicas;
use crate::model::autoscaler::{Metric, Source, Target};
use crate::model::failure::quoted;
use crate::model::quantity::Milli;
use crate::text::Text;

pub struct HpaStatus {
    pub current_replicas: Option<Replicas>,
    pub desired_replicas: Option<Replicas>,
    pub has_scaled: bool,
    pub conditions: Vec<Condition>,
    /// `metadata.generation`.
    pub generation: Option<i64>,
    pub observed_generation: Option<i64>,
    metrics: Vec<Value>,
    /// autoscaling/v1 has this in place of `currentMetrics`.
    v1_cpu_utilization: Option<i64>,
}

impl HpaStatus {
    pub fn read(hpa: &Value, gaps: &mut Gaps) -> HpaStatus {
        let status = hpa.get("status");
        gaps.or_absent(hpa, status.map().map(drop));
        let conditions = gaps.maps(hpa, status.get("conditions"));
        let metrics = gaps.maps(hpa, status.get("currentMetrics"));
        let mut number = |field: &Value| gaps.or_absent(hpa, field.int());
        HpaStatus {
            current_replicas: number(status.get("currentReplicas")),
            desired_replicas: number(status.get("desiredReplicas")),
            has_scaled: !status.get("lastScaleTime").is_null(),
            conditions: conditions.into_iter().map(Condition::read).collect(),
            generation: number(hpa.at(&["metadata", "generation"])),
            observed_generation: number(status.get("observedGeneration")),
            metrics: metrics.into_iter().cloned().collect(),
            v1_cpu_utilization: number(status.get("currentCPUUtilizationPercentage")),
        }
    }

    /// Whether a condition with this reason holds.
    pub fn has_reason(&self, reason: &str) -> bool {
        self.conditions
            .iter()
            .any(|condition| condition.reason == reason && !condition.is_false())
    }

    /// The `current` of the entry of `currentMetrics` that is about `metric`.
    fn current(&self, metric: &Metric) -> Option<&Value> {
        let (key, container) = match &metric.source {
            Source::Resource { container, .. } if container.is_some() => {
                ("containerResource", container.as_deref())
            }
            Source::Resource { .. } => ("resource", None),
            Source::Pods { .. } => ("pods", None),
            Source::Object { .. } => ("object", None),
            Source::External { .. } | Source::Trigger { .. } => ("external", None),
        };
        let mut entries = self.metrics.iter().map(|entry| entry.get(key));
        let entry = entries.find(|entry| {
            let name = entry.get("metric").present().unwrap_or(entry).get("name");
            name.as_str() == Some(metric.source.name())
                && entry.get("container").as_str() == container
        })?;
        entry.get("current").present()
    }

    /// As the status writes it.
    pub fn average_value(&self, metric: &Metric) -> Option<Text> {
        Some(
            self.current(metric)?
                .get("averageValue")
                .present()?
                .to_text(),
        )
    }

    /// The controller's last reading of `metric`: a percentage, or milli-units.
    pub fn reading(&self, metric: &Metric) -> Option<i64> {
        let quantity = match (&metric.target, self.current(metric)) {
            (Target::Utilization(_), None) => return self.v1_cpu_utilization,
            (Target::Utilization(_), Some(current)) => {
                return current.get("averageUtilization").int().ok()?;
            }
            (Target::AverageValue(_), current) => current?.get("averageValue"),
            (Target::Value(_) | Target::Threshold, current) => current?.get("value"),
        };
        Some(Milli::read(quantity).ok()??.0)
    }
}

/// A condition of a pod, or of the HPA with what it means.
#[derive(Serialize)]
pub struct Condition {
    #[serde(rename = "type")]
    pub type_: String,
    pub status: String,
    pub reason: String,
    pub message: String,
    pub meaning: &'static str,
}

impl Condition {
    pub fn read(condition: &Value) -> Condition {
        let text = |key| condition.get(key).to_text().to_string();
        Condition {
            type_: text("type"),
            status: text("status"),
            meaning: meaning(&text("reason")),
            reason: text("reason"),
            message: quoted(&text("message")),
        }
    }

    // An unquoted `True` is a boolean in YAML, and is read as `true`.
    pub fn is_true(&self) -> bool {
        self.status.eq_ignore_ascii_case("True")
    }

    pub fn is_false(&self) -> bool {
        self.status.eq_ignore_ascii_case("False")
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
