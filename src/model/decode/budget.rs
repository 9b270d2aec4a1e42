//! Decodes a DownstreamBudget.

use std::collections::BTreeMap;

use super::common::{Provenance, only_keys};
use crate::document::{Read, Value, placeholders};
use crate::model::amount::Amount;
use crate::model::budget::{ANY_GROUP, Budget, DEFAULT_UNIT, Declared, DeclaredClaim, Share};
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::measure::{Measure, PRESETS};
use crate::text;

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
            "overcommit",
            "limitScaling",
            "defaultPerReplica",
            "shares",
            "measure",
        ],
        provenance,
    )?;
    let matches = spec.get("match").map()?;
    check_keys(matches, &["hosts", "secrets"], provenance)?;
    let consumers = consumers(spec.get("consumers"), provenance)?;
    let Some(capacity) = amount(spec.get("capacity"))? else {
        return Err(root.mismatch("the DownstreamBudget has no spec.capacity"));
    };
    let budget = Budget {
        capacity,
        reserved: amount(spec.get("reserved"))?.unwrap_or(0),
        unit: spec.get("unit").text()?.unwrap_or(DEFAULT_UNIT).into(),
        namespaces: spec.get("namespaces").texts()?,
        hosts: matches.get("hosts").texts()?,
        secrets: matches.get("secrets").texts()?,
        consumers,
        overcommit: overcommit(spec.get("overcommit"))?,
        limit_scaling: spec.get("limitScaling").bool()?.unwrap_or(false),
        default_per_replica: amount(spec.get("defaultPerReplica"))?,
        shares: shares(spec.get("shares"), provenance)?,
        measure: measure(spec.get("measure"), provenance)?.map(Box::new),
        elsewhere: None,
    };
    if budget.default_per_replica.is_some() && !budget.has_match() {
        let problem =
            "needs hosts or secrets under spec.match, which find the workloads that it is for";
        return Err(spec.get("defaultPerReplica").mismatch(problem));
    }
    Ok(budget)
}

fn measure(value: &Value, provenance: Provenance) -> Read<'_, Option<Measure>> {
    if value.is_null() {
        return Ok(None);
    }
    check_keys(
        value.map()?,
        &["preset", "labels", "limit", "used"],
        provenance,
    )?;
    let [preset, limit, used] = ["preset", "limit", "used"].map(|key| value.get(key));
    let written = value.get("labels").map()?;
    let measure = match (preset.text()?, limit.text()?, used.text()?) {
        (Some(name), None, None) => {
            let Some((_, known)) = PRESETS.iter().find(|(known, _)| *known == name) else {
                // A later release's CRD may have more presets, and a budget must hold without its measurements.
                if provenance == Provenance::Cluster || placeholders::is_in(name) {
                    return Ok(None);
                }
                let help = text::suggest(name, &PRESETS.map(|(name, _)| name));
                return Err(preset.mismatch(format!("is not a known preset; {help}")));
            };
            let mut labels = Vec::new();
            for (name, label) in written.entries() {
                labels.push((name.clone(), label.text()?.unwrap_or_default().into()));
            }
            // The API server sorts the keys, and a manifest must equal what is stored of it.
            labels.sort();
            Measure::Preset {
                preset: *known,
                labels,
            }
        }
        (None, Some(limit), Some(used)) if written.is_null() => Measure::Queries {
            limit: limit.into(),
            used: used.into(),
        },
        _ => {
            return Err(
                value.mismatch("needs either a preset with its labels, or both limit and used")
            );
        }
    };
    Ok(Some(measure))
}

fn overcommit(value: &Value) -> Read<'_, f64> {
    match value.number()?.unwrap_or(1.0) {
        times @ 1.0..=f64::MAX => Ok(times),
        _ => Err(value.mismatch("must be at least 1; to keep room free, use spec.reserved")),
    }
}

fn shares(list: &Value, provenance: Provenance) -> Read<'_, Vec<Share>> {
    let mut shares = Vec::new();
    for item in list.list()? {
        check_keys(item, &["namespaces", "capacity"], provenance)?;
        let namespaces = item.get("namespaces").texts()?;
        if namespaces.is_empty() {
            return Err(item.mismatch("has no namespaces"));
        }
        let capacity =
            amount(item.get("capacity"))?.ok_or_else(|| item.mismatch("has no capacity"))?;
        shares.push(Share {
            namespaces,
            capacity,
        });
    }
    Ok(shares)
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
