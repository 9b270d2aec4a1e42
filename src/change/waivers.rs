//! What a change does to loosen the checks. None of that is a finding, and all of it is for a reviewer to see.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::align::Aligned;
use super::pairs::Removal;
use crate::model::amount::Amount;
use crate::model::budget::Budget;
use crate::model::declarations::{Declarations, MAX_REPLICAS};
use crate::model::id::Id;
use crate::model::loaded::LoadedSource;
use crate::model::object::{Object, Spec};
use crate::model::reference::Reference;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Waiver {
    pub kind: Kind,
    /// `None` for the policy and the baseline.
    pub object: Option<Reference>,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Policy,
    Baseline,
    Capacity,
    Exemption,
    Claim,
}

pub fn between(
    earlier: &Aligned,
    later: &[LoadedSource],
    removed_claims: &[Removal],
) -> Vec<Waiver> {
    let mut all = Vec::new();
    let mut add = |kind, object: &Object, what: String| {
        let object = Reference::to(object);
        let message = format!("{object} {what}");
        all.push(Waiver {
            kind,
            object: Some(object),
            message,
        });
    };
    for removal in removed_claims {
        let mut what = format!("no longer claims {}", removal.claim.budget);
        if removal.still_counts {
            what += ": the totals here leave it out, but the webhook still counts it at first";
        }
        add(Kind::Claim, &removal.object, what);
    }
    let pairs = earlier.pairs(later);
    let (mut gone, mut come) = (BTreeMap::new(), Vec::new());
    for [old, new] in &pairs {
        let mut old = old
            .iter()
            .flat_map(|it| &it.objects)
            .into_group_map_by(|it| &it.meta.id);
        let mut changed: Vec<_> = new.iter().flat_map(|it| &it.objects).collect();
        changed.retain(|new| {
            let same_name = old.entry(&new.meta.id).or_default();
            let same = same_name.iter().position(|it| it == new);
            same.map(|at| same_name.remove(at)).is_none()
        });
        come.extend(
            changed
                .into_iter()
                .map(|new| (old.get_mut(&new.meta.id).and_then(Vec::pop), new)),
        );
        gone.extend(old.into_values().flatten().map(|it| (&it.meta.id, it)));
    }
    for (old, new) in come {
        // An object may have moved here from another root.
        let old = old.or_else(|| gone.remove(&new.meta.id));
        let declared = old.map(|it| it.meta.declared.clone()).unwrap_or_default();
        for (kind, what) in in_annotations(&declared, &new.meta.declared) {
            add(kind, new, what);
        }
        if let (Some(Spec::Budget(before)), Spec::Budget(after)) =
            (old.map(|it| &it.spec), &new.spec)
        {
            for what in in_budget(before, after) {
                add(Kind::Capacity, new, what);
            }
            for what in in_owners_claims(before, after) {
                add(Kind::Claim, new, what);
            }
        }
    }
    for object in gone.into_values() {
        let is_a_limit = object.applies_to_many() && object.meta.declared.max_replicas.is_some();
        if is_a_limit || matches!(object.spec, Spec::Budget(_)) {
            add(
                Kind::Capacity,
                object,
                "is removed, and its limit with it".into(),
            );
        }
    }
    all.sort();
    all.dedup();
    all
}

fn in_annotations(before: &Declarations, after: &Declarations) -> Vec<(Kind, String)> {
    let mut all = Vec::new();
    if let Some(ignore) = &after.ignore
        && !before
            .ignore
            .as_ref()
            .is_some_and(|old| old.includes(ignore))
    {
        let end = ignore.until.map_or("with no expiry".into(), |it| {
            it.strftime("until %Y-%m-%d %H:%M UTC").to_string()
        });
        let rules = ignore.rules.join(", ");
        all.push((
            Kind::Exemption,
            format!("is exempted from {rules} {end}: {}", ignore.reason),
        ));
    }
    match (before.max_replicas, after.max_replicas) {
        (Some(old), None) => {
            all.push((Kind::Capacity, format!("loses its {MAX_REPLICAS} of {old}")))
        }
        (Some(old), Some(new)) if new > old => all.push((
            Kind::Capacity,
            format!("raises {MAX_REPLICAS} from {old} to {new}"),
        )),
        _ => {}
    }
    for (budget, new) in &after.uses {
        if let Some(old) = before.claims_on(budget).find(|old| may_be_lower(new, old)) {
            all.push((
                Kind::Claim,
                format!("changes its claim on {budget} from {old} to {new}"),
            ));
        }
    }
    all
}

/// A typed claim is only somebody's word, where one that follows a variable is what the pods are given.
fn may_be_lower(new: &Amount, old: &Amount) -> bool {
    new.typed().is_some() && (old.typed().is_none() || old.typed() > new.typed())
}

/// The claims that a budget's owner sets, under `consumers` and by default.
fn in_owners_claims(before: &Budget, after: &Budget) -> Vec<String> {
    fn amounts<'a>(budget: &'a Budget, consumer: &Id) -> Vec<&'a Amount> {
        let claims = budget.consumers.get(consumer).into_iter();
        let claims = claims.flat_map(|declared| &declared.claims);
        claims.filter_map(|it| it.amount.as_ref().ok()).collect()
    }
    let mut all = Vec::new();
    for consumer in before.consumers.keys() {
        let now = amounts(after, consumer);
        let is_lowered = |old: &&Amount| now.iter().all(|new| may_be_lower(new, old));
        if let Some(new) = now.first()
            && let Some(old) = amounts(before, consumer).into_iter().find(is_lowered)
        {
            all.push(format!(
                "changes the claim of {consumer} from {old} to {new}"
            ));
        }
    }
    match (before.default_per_replica, after.default_per_replica) {
        (Some(old), None) => all.push(format!("loses its defaultPerReplica of {old}")),
        (Some(old), Some(new)) if new < old => {
            all.push(format!("lowers defaultPerReplica from {old} to {new}"))
        }
        _ => {}
    }
    all
}

fn in_budget(before: &Budget, after: &Budget) -> Vec<String> {
    let mut all = Vec::new();
    if after.claimable() > before.claimable() {
        all.push(format!(
            "now allows {} {}, not {}",
            after.claimable(),
            after.unit,
            before.claimable()
        ));
    } else if after.available() > before.available() {
        all.push(format!(
            "now has {} {} available, not {}",
            after.available(),
            after.unit,
            before.available()
        ));
    }
    for old in &before.shares {
        let namespaces = old.namespaces.join(", ");
        match after.share(&old.namespaces) {
            None => all.push(format!("no longer limits the share of {namespaces}")),
            Some((_, new)) if new.capacity > old.capacity => all.push(format!(
                "raises the share of {namespaces} from {} to {}",
                old.capacity, new.capacity
            )),
            Some(_) => {}
        }
    }
    if before.limit_scaling && !after.limit_scaling {
        all.push("turns off limitScaling".into());
    }
    let admits_others = after.namespaces.is_empty()
        || after
            .namespaces
            .iter()
            .any(|it| !before.namespaces.contains(it));
    if !before.namespaces.is_empty() && admits_others {
        all.push("admits more namespaces".into());
    }
    all
}
