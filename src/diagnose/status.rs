//! What the HPA's own status says.

use serde::Serialize;

use super::sum::Sum;
use crate::document::Value;
use crate::model::autoscaler::{Metric, Source, Target};
use crate::model::quantity::Milli;
use crate::text::Text;

/// Usage moves between the controller's reading and ours, so only a larger gap means something.
const NOTABLE_GAP: f64 = 0.25;

#[derive(Serialize)]
pub struct Condition {
    #[serde(rename = "type")]
    pub kind: Text,
    pub status: Text,
    pub reason: Text,
    pub message: Text,
    pub meaning: &'static str,
}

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

pub fn conditions(hpa: &Value) -> Vec<Condition> {
    let condition = |node: &Value| {
        let [kind, status, reason, message] =
            ["type", "status", "reason", "message"].map(|key| node.get(key).to_text());
        Condition {
            meaning: meaning(&reason),
            kind,
            status,
            reason,
            message,
        }
    };
    hpa.at(&["status", "conditions"])
        .items()
        .iter()
        .map(condition)
        .collect()
}

/// The status entry of `metric`: its `current` map.
pub fn current<'a>(hpa: &'a Value, metric: &Metric) -> Option<&'a Value> {
    let (block, container) = match &metric.source {
        Source::Resource {
            container: None, ..
        } => ("resource", None),
        Source::Resource { container, .. } => ("containerResource", container.as_deref()),
        Source::Pods { .. } => ("pods", None),
        Source::Object { .. } => ("object", None),
        Source::External { .. } | Source::Trigger { .. } => ("external", None),
    };
    let mut blocks = hpa
        .at(&["status", "currentMetrics"])
        .items()
        .iter()
        .map(|item| item.get(block));
    blocks
        .find(|block| {
            block
                .get("name")
                .as_str()
                .or(block.at(&["metric", "name"]).as_str())
                == Some(metric.name())
                && block.get("container").as_str() == container
        })?
        .get("current")
        .present()
}

pub fn reported(hpa: &Value, metric: &Metric) -> Option<i64> {
    let amount = |key| Some(Milli::read(current(hpa, metric)?.get(key)).ok()??.0);
    match metric.target {
        Target::Utilization(_) => current(hpa, metric)
            .map_or(
                hpa.at(&["status", "currentCPUUtilizationPercentage"]),
                |current| current.get("averageUtilization"),
            )
            .int()
            .ok()?,
        Target::AverageValue(_) => amount("averageValue"),
        _ => amount("value"),
    }
}

pub fn differ(a: i64, b: i64) -> bool {
    a.abs_diff(b) as f64 > NOTABLE_GAP * a.max(b) as f64
}

/// Where the status and the metrics API tell different stories.
pub fn disagreements(sum: &Sum) -> impl Iterator<Item = String> {
    sum.metrics.iter().filter_map(|own| {
        let proposal = own.worked.ok()?;
        let averaged =
            !own.metric.is_per_pod() && matches!(own.metric.target, Target::AverageValue(_));
        let (reported, read) = (
            own.reported?,
            if averaged {
                proposal.reading.checked_div(proposal.counted as i64)?
            } else {
                proposal.reading
            },
        );
        differ(reported, read).then(|| {
            format!(
                "the status reports {} for {}, but the metrics API gives {}",
                own.metric.show(reported),
                own.name,
                own.metric.show(read)
            )
        })
    })
}
