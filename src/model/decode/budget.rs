//! Decodes a DownstreamBudget.

use std::collections::BTreeMap;

use super::common::{Provenance, only_keys};
use crate::document::{Read, Value};
use crate::model::budget::{ANY_GROUP, Budget, Declared};
use crate::model::id::Id;
use crate::model::kinds;

pub fn decode(root: &Value, provenance: Provenance) -> Read<'_, Budget> {
    // A cluster prunes unknown keys by the CRD, which may be newer than this binary.
    let checked = |node, keys: &[&str]| {
        if provenance == Provenance::Manifest {
            only_keys(node, keys)
        } else {
            Ok(node)
        }
    };
    let spec = checked(
        root.get("spec"),
        &["capacity", "reserved", "unit", "namespaces", "consumers"],
    )?;
    let mut consumers = BTreeMap::<Id, Declared>::new();
    for (index, item) in spec.get("consumers").list()?.iter().enumerate() {
        checked(
            item,
            &["namespace", "apiGroup", "kind", "name", "perReplica"],
        )?;
        let text = |key| {
            item.get(key)
                .text()?
                .ok_or_else(|| item.mismatch(format!("has no {key}")))
        };
        let kind = text("kind")?;
        let group = item
            .get("apiGroup")
            .text()?
            .or(kinds::named(kind).map(|known| known.group))
            .unwrap_or(ANY_GROUP);
        let per_replica =
            amount(item.get("perReplica"))?.ok_or_else(|| item.mismatch("has no perReplica"))?;
        let claim = Declared { per_replica, index };
        let largest = consumers
            .entry(Id::new(group, kind, text("namespace")?, text("name")?))
            .or_insert(claim);
        if per_replica > largest.per_replica {
            *largest = claim;
        }
    }
    Ok(Budget {
        capacity: amount(spec.get("capacity"))?
            .ok_or_else(|| root.mismatch("the DownstreamBudget has no spec.capacity"))?,
        reserved: amount(spec.get("reserved"))?.unwrap_or(0),
        unit: spec.get("unit").text()?.unwrap_or("units").into(),
        namespaces: spec.get("namespaces").texts()?,
        consumers,
    })
}

fn amount(node: &Value) -> Read<'_, Option<i64>> {
    match node.int()? {
        Some(..0) => Err(node.mismatch("must not be negative")),
        amount => Ok(amount),
    }
}
