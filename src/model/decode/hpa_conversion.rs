//! The edits that turn the manifest of an HPA in an older API version into one in `autoscaling/v2`.
//!
//! Values are moved and not copied, so that their quoting, comments and placeholders stay.

use jsonptr::PointerBuf;
use serde_json::json;

use super::hpa_annotations::{self, METRICS_ANNOTATION};
use crate::document::Value;
use crate::model::autoscaler::BEHAVIOR_ANNOTATION;
use crate::model::edit::Edit;
use crate::model::field;

/// Empty if there is nothing to convert, or no plain way to do it.
pub fn to_v2(root: &Value, api_version: &str) -> Vec<Edit> {
    let annotations = root.at(&["metadata", "annotations"]);
    let mut edits = vec![Edit::replace(
        field::pointer("apiVersion"),
        "autoscaling/v2",
    )];
    match api_version {
        "autoscaling/v2beta2" => return edits,
        "autoscaling/v2beta1" => {
            for (index, metric) in root.at(&["spec", "metrics"]).items().iter().enumerate() {
                for (key, source) in metric
                    .entries()
                    .iter()
                    .filter(|(_, source)| source.is_map())
                {
                    let at = field::pointer(&format!("spec/metrics/{index}"))
                        .with_trailing_token(key.as_str());
                    edits.extend(nest(source, &at, key == "object"));
                }
            }
        }
        "autoscaling/v1"
            if annotations.get(METRICS_ANNOTATION).is_null()
                && root.at(&["spec", "metrics"]).is_null() =>
        {
            edits.extend(cpu_target_as_metric(root));
        }
        _ => return Vec::new(),
    }
    if let Some(behavior) = hpa_annotations::behavior_in_effect(annotations) {
        // Both say how it behaves, and nothing tells which is meant.
        if !root.at(&["spec", "behavior"]).is_null() {
            return Vec::new();
        }
        edits.push(Edit::add(field::pointer("spec/behavior"), behavior));
        let path = match annotations.entries() {
            [_] => field::pointer("metadata/annotations"),
            _ => field::annotation(BEHAVIOR_ANNOTATION),
        };
        edits.push(Edit::Remove { path });
    }
    edits
}

fn cpu_target_as_metric(root: &Value) -> Vec<Edit> {
    let from = field::pointer("spec/targetCPUUtilizationPercentage");
    if root
        .at(&["spec", "targetCPUUtilizationPercentage"])
        .is_null()
    {
        return Vec::new();
    }
    let metric =
        json!({"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization"}}});
    let path = field::pointer("spec/metrics/0/resource/target/averageUtilization");
    vec![
        Edit::add(field::pointer("spec/metrics"), json!([metric])),
        Edit::Move { from, path },
    ]
}

/// v2beta1 writes a metric's name and target flat, in the map `source`. What is already nested stays as it is.
fn nest(source: &Value, at: &PointerBuf, is_object: bool) -> Vec<Edit> {
    let below = |path: &str| at.concat(&field::pointer(path));
    let has = |key: &str| !source.get(key).is_null();
    let moved = |&(from, to): &(&str, &str)| {
        has(from).then(|| Edit::Move {
            from: below(from),
            path: below(to),
        })
    };
    let mut edits = Vec::new();
    if has("metricName") {
        if is_object {
            edits.extend(moved(&("target", "describedObject")));
        }
        edits.push(Edit::add(below("metric"), json!({"name": ""})));
        let names = [
            ("metricName", "metric/name"),
            ("selector", "metric/selector"),
            ("metricSelector", "metric/selector"),
        ];
        edits.extend(names.iter().filter_map(moved));
    }
    // An Object metric must have a targetValue, and its averageValue wins over that.
    let targets = [
        (
            "targetAverageUtilization",
            "target/averageUtilization",
            "Utilization",
        ),
        ("targetAverageValue", "target/averageValue", "AverageValue"),
        ("averageValue", "target/averageValue", "AverageValue"),
        ("targetValue", "target/value", "Value"),
    ];
    if let Some((.., target_type)) = targets.iter().find(|(key, ..)| has(key)) {
        edits.push(Edit::add(below("target"), json!({"type": target_type})));
        edits.extend(
            targets
                .iter()
                .filter_map(|(from, to, _)| moved(&(from, to))),
        );
    }
    edits
}
