//! Writes usage as WorkloadUsage YAML, rounded so that small drifts make no diff.

use serde_json::{Value, json};

use super::sample::Resource;
use crate::model::kinds;
use crate::model::quantity::Milli;
use crate::model::usage::{Observed, Percentiles, Usage};
use crate::text;

/// In thousandths of a byte.
const KIBIBYTE: i64 = 1000 << 10;
const MEBIBYTE: i64 = 1000 << 20;

pub fn yaml(all: &[Usage]) -> anyhow::Result<String> {
    let mut yaml = String::new();
    for usage in all {
        yaml += "---\n";
        yaml += &text::yaml(object(usage))?;
    }
    Ok(yaml)
}

fn object(usage: &Usage) -> Value {
    let target = &usage.target;
    let time = |at: jiff::Timestamp| at.strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    let api_version = match kinds::of(target) {
        Some(kind) => kind.api_version(),
        None => format!("{}/v1", target.group),
    };
    let mut spec = json!({
        "targetRef": {"apiVersion": api_version, "kind": target.kind, "name": target.name},
        "from": time(usage.from),
        "to": time(usage.to),
        "samples": usage.samples,
    });
    for resource in Resource::ALL {
        if let Some(observed) = usage.of(resource.name()) {
            spec[resource.name()] = observed_json(observed, resource);
        }
    }
    let name = format!("{}-{}", target.kind.to_lowercase(), target.name);
    json!({
        "apiVersion": kinds::USAGE.api_version(),
        "kind": kinds::USAGE.name,
        "metadata": {"name": name, "namespace": target.namespace},
        "spec": spec,
    })
}

fn observed_json(observed: &Observed, resource: Resource) -> Value {
    let mut containers = Vec::new();
    for (name, series) in &observed.containers {
        containers.push(json!({
            "name": name,
            "perPod": percentiles_json(series.per_pod, resource),
            "total": percentiles_json(series.total, resource),
        }));
    }
    json!({
        "perPod": percentiles_json(observed.pod.per_pod, resource),
        "total": percentiles_json(observed.pod.total, resource),
        "containers": containers,
    })
}

fn percentiles_json(percentiles: Percentiles, resource: Resource) -> Value {
    json!({
        "p5": rounded(percentiles.p5, resource),
        "p50": rounded(percentiles.p50, resource),
        "p95": rounded(percentiles.p95, resource),
        "p99": rounded(percentiles.p99, resource),
    })
}

/// The nearest of a series of round numbers that lie at most 2.5% apart.
fn rounded(amount: Milli, resource: Resource) -> String {
    let (unit, suffix) = match resource {
        Resource::Cpu => (1, "m"),
        Resource::Memory if amount.0 >= 64 * MEBIBYTE => (MEBIBYTE, "Mi"),
        Resource::Memory => (KIBIBYTE, "Ki"),
    };
    let value = amount.0 as f64 / unit as f64;
    // 1, 2, 5, 10, 20, 50 and so on.
    let steps = (0..15).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power)));
    let step = steps
        .take_while(|step| *step <= value / 40.0)
        .last()
        .unwrap_or(1.0);
    format!("{}{suffix}", (value / step).round() * step)
}
