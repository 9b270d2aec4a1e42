//! Reads values from the documents of the metrics APIs.

use super::bundle::{Bundle, time};
use crate::document::Value;
use crate::hpa::proposal::Sample;
use crate::model::quantity::Milli;

/// A pod's usage of `resource`, or that of one of its containers.
pub fn of_resource(pod_metrics: &Value, resource: &str, container: Option<&str>) -> Option<Sample> {
    let mut amounts = Vec::new();
    for entry in pod_metrics.get("containers").items() {
        if container.is_none() || entry.get("name").as_str() == container {
            // As in the controller, each container is rounded up alone, and one without the resource voids the sample.
            amounts.push(amount(entry.at(&["usage", resource]))?);
        }
    }
    let window = pod_metrics.get("window").to_text();
    let window: jiff::SignedDuration = window.parse().unwrap_or_default();
    Some(Sample {
        value: amounts.into_iter().reduce(|a, b| a + b)?,
        at: time(pod_metrics.get("timestamp"))?,
        window: window.as_secs_f64(),
    })
}

/// One pod's value of a Pods metric.
pub fn of_pods_metric(bundle: &Bundle, metric: &str, pod: &str) -> Option<Sample> {
    let item = bundle
        .metric_values(metric)
        .find(|item| item.at(&["describedObject", "name"]).as_str() == Some(pod))?;
    // The controller looks at a sample's time only for CPU.
    Some(Sample {
        value: amount(item.get("value"))?,
        at: 0,
        window: 0.0,
    })
}

/// The sum of the series of the Object or External metric at `position` in `spec.metrics`.
pub fn total(bundle: &Bundle, metric: &str, position: usize) -> Option<Milli> {
    bundle
        .metric_values_at(metric, position)
        .filter_map(|item| amount(item.get("value")))
        .reduce(|a, b| a + b)
}

fn amount(value: &Value) -> Option<Milli> {
    Milli::read(value).ok().flatten()
}
