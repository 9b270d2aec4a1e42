//! Decodes a DownstreamBudget.

use std::collections::BTreeMap;

use super::common::{Provenance, only_keys};
use crate::document::{Read, Value};
use crate::model::amount::Amount;
use crate::model::budget::{ANY_GROUP, Budget, DEFAULT_UNIT, Declared, DeclaredClaim};
use crate::model::id::Id;
use crate::model::kinds;

pub fn decode(root: &Value, provenance: Provenance) -> Read<'_, Budget> {
    let spec = root.get("spec");
    check_keys(
        spec,
        &[
            "capacity",
            "reserved",
            "unit",
            "namespaces",
            "consumers",
            "match",
        ],
        provenance,
    )?;
    let matches = spec.get("match").map()?;
    check_keys(matches, &["hosts", "secrets"], provenance)?;
    let consumers = consumers(spec.get("consumers"), provenance)?;
    let Some(capacity) = amount(spec.get("capacity"))? else {
        return Err(root.mismatch("the DownstreamBudget has no spec.capacity"));
    };
    Ok(Budget {
        capacity,
        reserved: amount(spec.get("reserved"))?.unwrap_or(0),
        unit: spec.get("unit").text()?.unwrap_or(DEFAULT_UNIT).into(),
        namespaces: spec.get("namespaces").texts()?,
        hosts: matches.get("hosts").texts()?,
        secrets: matches.get("secrets").texts()?,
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

fn consumers(list: &Value, provenance: Provenance) -> Read<'_, BTreeMap<Id, Declared>> {
    let mut consumers = BTreeMap::new();
    for (index, item) in list.list()?.iter().enumerate() {
        check_keys(
            item,
            &[
                "namespace",
                "apiGroup",
                "kind",
                "name",
                "perReplica",
                "perReplicaFrom",
            ],
            provenance,
        )?;
        let kind = required_text(item, "kind")?;
        let group = match item.get("apiGroup").text()? {
            Some(group) => group,
            None => kinds::named(kind).map_or(ANY_GROUP, |known| known.group),
        };
        let claims = claims(item, index)?;
        let namespace = required_text(item, "namespace")?;
        let name = required_text(item, "name")?;

        let declared = consumers
            .entry(Id::new(group, kind, namespace, name))
            .or_insert(Declared {
                index,
                claims: Vec::new(),
            });
        declared.claims.extend(claims);
    }
    Ok(consumers)
}

/// A malformed expression is kept as such. The API server does not check it, and it must not take the whole budget with it.
fn claims(item: &Value, index: usize) -> Read<'_, Vec<DeclaredClaim>> {
    let at = |key: &str| format!("spec/consumers/{index}/{key}").into();
    let mut claims = Vec::new();
    if let Some(number) = amount(item.get("perReplica"))? {
        claims.push(DeclaredClaim {
            at: at("perReplica"),
            amount: Ok(Amount::Number(number)),
        });
    }
    if let Some(expression) = item.get("perReplicaFrom").text()? {
        let amount = Amount::parse(expression).map_err(|error| error.to_string());
        claims.push(DeclaredClaim {
            at: at("perReplicaFrom"),
            amount,
        });
    }
    if claims.is_empty() {
        return Err(item.mismatch("has no perReplica or perReplicaFrom"));
    }
    Ok(claims)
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
