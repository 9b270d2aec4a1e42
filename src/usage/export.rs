//! Writes evidence as WorkloadUsage YAML, rounded so that small drifts make no diff.

use serde_json::{Value, json};

use crate::model::kinds;
use crate::model::quantity::Milli;
use crate::model::usage::{Observed, Percentiles, Series, Usage};

pub fn yaml(all: &[Usage]) -> anyhow::Result<String> {
    all.iter()
        .map(|usage| Ok(format!("---\n{}", serde_saphyr::to_string(&object(usage))?)))
        .collect()
}

fn object(usage: &Usage) -> Value {
    let target = &usage.target;
    let time = |at: jiff::Timestamp| at.strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    let api_version =
        kinds::of(target).map_or_else(|| format!("{}/v1", target.group), kinds::Kind::api_version);
    let mut spec = json!({
        "targetRef": {"apiVersion": api_version, "kind": target.kind, "name": target.name},
        "from": time(usage.from),
        "to": time(usage.to),
        "samples": usage.samples,
    });
    for (resource, observed) in ["cpu", "memory"]
        .into_iter()
        .filter_map(|resource| Some((resource, usage.of(resource)?)))
    {
        spec[resource] = resource_object(resource, observed);
    }
    let name = format!("{}-{}", target.kind.to_lowercase(), target.name);
    json!({"apiVersion": kinds::USAGE.api_version(), "kind": kinds::USAGE.name, "metadata": {"name": name, "namespace": target.namespace}, "spec": spec})
}

fn resource_object(resource: &str, observed: &Observed) -> Value {
    let percentiles = |at: Percentiles| json!({"p5": rounded(at.p5, resource), "p50": rounded(at.p50, resource), "p95": rounded(at.p95, resource), "p99": rounded(at.p99, resource)});
    let container = |(name, series): &(_, Series)| json!({"name": name, "perPod": percentiles(series.per_pod), "total": percentiles(series.total)});
    json!({"perPod": percentiles(observed.pod.per_pod), "total": percentiles(observed.pod.total), "containers": observed.containers.iter().map(container).collect::<Vec<_>>()})
}

/// The nearest of a series of round numbers that lie at most 2.5% apart.
fn rounded(amount: Milli, resource: &str) -> String {
    let (unit, suffix) = match amount.0 {
        _ if resource == "cpu" => (1, "m"),
        milli if milli >= 64_000 << 20 => (1000 << 20, "Mi"),
        _ => (1000 << 10, "Ki"),
    };
    let value = amount.0 as f64 / unit as f64;
    let steps = (0..15).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power)));
    let step = steps
        .take_while(|step| *step <= value / 40.0)
        .last()
        .unwrap_or(1.0);
    format!("{}{suffix}", (value / step).round() * step)
}
