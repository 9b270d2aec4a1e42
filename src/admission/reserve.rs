//! Reserves budget capacity for a write, since concurrent requests cannot see each other.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::cluster::Query;
use super::live_snapshot::LiveSnapshot;
use super::state::ClusterState;
use super::verdict::NotJudged;
use super::write::Write;
use crate::index::{Index, View};
use crate::model::budget::{Ledger, RESERVATION_LASTS, Reservation};
use crate::model::kinds;
use crate::text::Text;

const MOST_RESERVATIONS: usize = 256;
/// Before a denial, this many of a budget's consumers are read live. Any more are taken from the cache.
const MOST_CONFIRMED: usize = 32;

/// A reservation on each budget from which `write` lets its consumer draw more.
pub fn wanted(cluster: &View, write: &Write, now: Timestamp) -> Vec<Reservation> {
    let (before, after) = (
        Index::with_only(write.id(), write.old.as_ref()),
        Index::with_only(write.id(), Some(&write.new)),
    );
    let (before, after) = (cluster.with(&before), cluster.with(&after));
    let target = after.scale_target(&after.consumer_of(write.new.checked_under()));
    let on = |budget: &Text| {
        let (claim, replicas) = (after.claim(&target, budget)?, target.most_replicas()?);
        (after.share(budget, &target.id) > before.share(budget, &target.id)).then(|| Reservation {
            budget: budget.clone(),
            consumer: target.id.clone(),
            per_replica: claim.per_replica,
            replicas,
            object: write.id().clone(),
            uid: write.new.meta.uid.0.clone(),
            replaces_version: write.replaces_version.clone(),
            expires: now
                .checked_add(SignedDuration::from_secs(RESERVATION_LASTS))
                .unwrap_or(now),
        })
    };
    after
        .budgets_claimed(&target)
        .into_iter()
        .filter_map(on)
        .collect()
}

/// The other writes' reservations that may still be stored, on the budgets that `wanted` names.
pub fn pending(
    snapshot: &LiveSnapshot,
    wanted: &[Reservation],
    now: Timestamp,
) -> Vec<Reservation> {
    let others = wanted.iter().filter_map(|own| {
        Some(
            snapshot
                .ledger(&own.budget)?
                .reservations
                .iter()
                .filter(|other| other.object != own.object),
        )
    });
    others
        .flatten()
        .filter(|other| other.expires > now && !snapshot.settled.contains(other))
        .cloned()
        .collect()
}

/// The reads that show what the other consumers of these budgets really draw.
pub fn confirming(
    state: &ClusterState,
    cluster: &View,
    wanted: &[Reservation],
    pending: &[Reservation],
) -> Vec<Query> {
    let unexplained = pending
        .iter()
        .filter(|other| other.amount() > cluster.share(&other.budget, &other.consumer))
        .map(|other| other.consumer.clone());
    let largest = wanted
        .iter()
        .flat_map(|own| cluster.budget_total(&own.budget).largest.clone())
        .map(|(id, _)| id);
    let mut consumers = BTreeSet::new();
    for id in unexplained
        .chain(largest)
        .chain(wanted.iter().flat_map(|own| cluster.consumers(&own.budget)))
    {
        if consumers.len() < MOST_CONFIRMED {
            consumers.insert(id);
        }
    }
    let autoscalers = [&kinds::HPA, &kinds::SCALED_OBJECT]
        .into_iter()
        .filter(|kind| state.serves(kind));
    consumers
        .iter()
        .flat_map(|id| {
            autoscalers
                .clone()
                .map(|kind| Query::all(kind, &id.namespace))
                .chain(Query::one(id))
        })
        .collect()
}

/// Whether reads made after `reservation` show that its write was stored, or can no longer be.
/// A write replaces exactly one version, so any other version means that it is over.
pub fn is_settled(
    state: &ClusterState,
    snapshot: &LiveSnapshot,
    reservation: &Reservation,
) -> bool {
    let consumer_was_read =
        Query::one(&reservation.consumer).is_none_or(|query| snapshot.has_read(&query));
    consumer_was_read
        && snapshot
            .find(&reservation.object)
            .is_some_and(|found| match found {
                Some((object, _)) if reservation.replaces_version.is_empty() => {
                    object.meta.uid.0 == reservation.uid
                }
                Some((_, version)) => *version != reservation.replaces_version,
                None => {
                    !reservation.replaces_version.is_empty() || state.saw_deleted(&reservation.uid)
                }
            })
}

/// The ledger with `own` in it, in place of any earlier try and of all that have lapsed.
pub fn entered(
    ledger: &Ledger,
    own: &Reservation,
    cluster: &View,
    now: Timestamp,
) -> Result<Ledger, NotJudged> {
    let mut ledger = ledger.clone();
    ledger
        .reservations
        .retain(|other| other.expires > now && other.object != own.object);
    if ledger.reservations.len() >= MOST_RESERVATIONS {
        let stored = ledger
            .reservations
            .iter()
            .position(|other| cluster.share(&other.budget, &other.consumer) >= other.amount());
        ledger.reservations.remove(stored.ok_or_else(|| {
            NotJudged::TooManyReservations(own.budget.clone(), MOST_RESERVATIONS)
        })?);
    }
    ledger.reservations.push(own.clone());
    Ok(ledger)
}
