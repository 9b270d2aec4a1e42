//! Decodes a DownstreamBudget.

use std::collections::BTreeMap;

use super::common::{Provenance, only_keys};
use crate::document::{Read, Value};
use crate::model::budget::{ANY_GROUP, Budget, Declared};
use crate::model::id::Id;
use crate::model::kinds;

pub fn decode(root: &Value, provenance: Provenance) -> Read<'_, Budget> {
    let spec = root.get("spec");
    check_keys(
        spec,
        &["capacity", "reserved", "unit", "namespaces", "consumers"],
        provenance,
    )?;
    let consumers = consumers(spec.get("consumers"), provenance)?;
    let Some(capacity) = amount(spec.get("capacity"))? else {
        return Err(root.mismatch("the DownstreamBudget has no spec.capacity"));
    };
    Ok(Budget {
        capacity,
        reserved: amount(spec.get("reserved"))?.unwrap_or(0),
        unit: spec.get("unit").text()?.unwrap_or("units").into(),
        namespaces: spec.get("namespaces").texts()?,
        consumers,
    })
}

/// Only a manifest is checked. A cluster prunes unknown keys by the CRD, which may be newer than this binary.
fn check_keys<'a>(value: &'a Value, known: &[&str], provenance: Provenance) -> Read<'a, ()> {
    if provenance == Provenance::Manifest {
        only_keys(value, known)?;
    }
    Ok(())
}

/// A consumer that is listed twice keeps its largest claim.
fn consumers(list: &Value, provenance: Provenance) -> Read<'_, BTreeMap<Id, Declared>> {
    let mut consumers = BTreeMap::new();
    for (index, item) in list.list()?.iter().enumerate() {
        check_keys(
            item,
            &["namespace", "apiGroup", "kind", "name", "perReplica"],
            provenance,
        )?;
        let kind = required_text(item, "kind")?;
        let group = match item.get("apiGroup").text()? {
            Some(group) => group,
            None => kinds::named(kind).map_or(ANY_GROUP, |known| known.group),
        };
        let Some(per_replica) = amount(item.get("perReplica"))? else {
            return Err(item.mismatch("has no perReplica"));
        };
        let namespace = required_text(item, "namespace")?;
        let name = required_text(item, "name")?;

        let claim = Declared { per_replica, index };
        let largest = consumers
            .entry(Id::new(group, kind, namespace, name))
            .or_insert(claim);
        if per_replica > largest.per_replica {
            *largest = claim;
        }
    }
    Ok(consumers)
}

fn required_text<'a>(item: &'a Value, key: &str) -> Read<'a, &'a str> {
    let text = item.get(key).text()?;
    text.ok_or_else(|| item.mismatch(format!("has no {key}")))
}

fn amount(value: &Value) -> Read<'_, Option<i64>> {
    match value.int()? {
        Some(..0) => Err(value.mismatch("must not be negative")),
        amount => Ok(amount),
    }
}
