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
    ["apiVersion", "kind", "name"]
        .iter()
        .try_for_each(|key| required(target, key).map(drop))?;
    let (from, to) = (time(required(spec, "from")?)?, time(required(spec, "to")?)?);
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

fn required<'a>(node: &'a Value, key: &str) -> Read<'a, &'a Value> {
    node.map()?
        .get(key)
        .present()
        .ok_or_else(|| node.mismatch(format!("has no {key}")))
}

fn time(node: &Value) -> Read<'_, Timestamp> {
    node.to_text().parse().map_err(|_| {
        node.mismatch(format!(
            "must be an RFC 3339 time such as 2026-12-01T00:00:00Z, not {node}"
        ))
    })
}

fn observed(node: &Value) -> Read<'_, Observed> {
    let containers = node
        .get("containers")
        .list()?
        .iter()
        .map(|item| Ok((required(item, "name")?.to_text(), series(item)?)));
    Ok(Observed {
        pod: series(node)?,
        containers: containers.collect::<Read<_>>()?,
    })
}

fn series(node: &Value) -> Read<'_, Series> {
    Ok(Series {
        per_pod: percentiles(required(node, "perPod")?)?,
        total: percentiles(required(node, "total")?)?,
    })
}

fn percentiles(node: &Value) -> Read<'_, Percentiles> {
    let amount = |key| Ok(Milli::read(required(node, key)?)?.unwrap_or_default());
    let read = Percentiles {
        p5: amount("p5")?,
        p50: amount("p50")?,
        p95: amount("p95")?,
        p99: amount("p99")?,
    };
    if [Milli(0), read.p5, read.p50, read.p95, read.p99].is_sorted() {
        Ok(read)
    } else {
        Err(node.mismatch("must not fall from p5 to p99, nor be negative"))
    }
}
