//! Decodes a WorkloadUsage.

use jiff::Timestamp;

use super::common::{Provenance, only_keys, reference};
use crate::document::{Read, Value};
use crate::model::id::Id;
use crate::model::quantity::Milli;
use crate::model::usage::{Observed, Percentiles, Series, Source, Usage};

pub fn decode<'a>(root: &'a Value, id: &Id, provenance: Provenance) -> Read<'a, Usage> {
    let spec = required(root, "spec")?;
    if provenance == Provenance::Manifest {
        only_keys(
            spec,
            &["targetRef", "from", "to", "samples", "cpu", "memory"],
        )?;
    }
    let target = required(spec, "targetRef")?;
    for key in ["apiVersion", "kind", "name"] {
        required(target, key)?;
    }
    let from = time(required(spec, "from")?)?;
    let to = time(required(spec, "to")?)?;
    if to < from {
        return Err(spec.get("to").mismatch("is before spec.from"));
    }
    Ok(Usage {
        target: reference(target, &id.namespace),
        source: Source::Object,
        from,
        to,
        samples: required(spec, "samples")?.int()?.unwrap_or(0),
        cpu: spec.get("cpu").present().map(observed).transpose()?,
        memory: spec.get("memory").present().map(observed).transpose()?,
    })
}

fn required<'a>(value: &'a Value, key: &str) -> Read<'a, &'a Value> {
    value
        .map()?
        .get(key)
        .present()
        .ok_or_else(|| value.mismatch(format!("has no {key}")))
}

fn time(value: &Value) -> Read<'_, Timestamp> {
    value.to_text().parse().map_err(|_| {
        value.mismatch(format!(
            "must be an RFC 3339 time such as 2026-12-01T00:00:00Z, not {value}"
        ))
    })
}

fn observed(value: &Value) -> Read<'_, Observed> {
    let items = value.get("containers").list()?;
    let pod = series(value)?;
    let mut containers = Vec::new();
    for item in items {
        let name = required(item, "name")?.to_text();
        containers.push((name, series(item)?));
    }
    Ok(Observed { pod, containers })
}

fn series(value: &Value) -> Read<'_, Series> {
    Ok(Series {
        per_pod: percentiles(required(value, "perPod")?)?,
        total: percentiles(required(value, "total")?)?,
    })
}

fn percentiles(value: &Value) -> Read<'_, Percentiles> {
    let amount = |key| Ok(Milli::read(required(value, key)?)?.unwrap_or_default());
    let read = Percentiles {
        p5: amount("p5")?,
        p50: amount("p50")?,
        p95: amount("p95")?,
        p99: amount("p99")?,
    };
    if [Milli(0), read.p5, read.p50, read.p95, read.p99].is_sorted() {
        Ok(read)
    } else {
        Err(value.mismatch("must not fall from p5 to p99, nor be negative"))
    }
}
