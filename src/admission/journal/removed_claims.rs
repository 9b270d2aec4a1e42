//! The claims that were removed lately from workloads that still run.

use jiff::{SignedDuration, Timestamp};

use super::room::{Entry, Room};
use crate::admission::state::{ClusterState, Since};
use crate::index::Index;
use crate::index::reserved::PENDING_FOR;
use crate::model::Seconds;
use crate::model::budget::RemovedClaim;
use crate::model::raw::Version;
use crate::text::Text;

const ROOM: Room = Room::of(500);

#[derive(Clone, Debug, Default)]
pub struct RemovedClaims(pub Vec<Removal>);

#[derive(Clone, Debug)]
pub struct Removal {
    pub claim: RemovedClaim,
    /// That of the workload. Empty for a kind that is not read.
    pub uid: Text,
    pub at: Timestamp,
    pub expires: Timestamp,
}

impl Entry for Removal {
    fn namespace(&self) -> &Text {
        &self.claim.consumer.namespace
    }
}

impl Removal {
    fn has_its_workload(&self, state: &ClusterState, now: Timestamp) -> bool {
        if self.uid.is_empty() {
            return true;
        }
        if let Some(uid) = state.uid_of(&self.claim.consumer) {
            return *uid == self.uid;
        }
        // Its creation may still be pending.
        now.duration_since(self.at).as_secs() < PENDING_FOR
            && state.since(&self.uid, Version::MAX) == Since::Unchanged
    }
}

impl RemovedClaims {
    pub fn add(&mut self, claim: RemovedClaim, uid: Text, window: Seconds, now: Timestamp) {
        self.0.retain(|other| {
            other.claim.consumer != claim.consumer || other.claim.budget != claim.budget
        });
        let expires = now.checked_add(SignedDuration::from_secs(window));
        self.0.push(Removal {
            claim,
            uid,
            at: now,
            expires: expires.unwrap_or(Timestamp::MAX),
        });
        ROOM.enforce(&mut self.0);
    }

    pub fn forget_expired(&mut self, now: Timestamp) {
        self.0.retain(|entry| now < entry.expires);
    }

    /// A layer over the cache. In it, each counts unless its workload has a claim on the budget again.
    pub fn layer(&self, state: &ClusterState, now: Timestamp) -> Index {
        let entries = self
            .0
            .iter()
            .filter(|entry| entry.has_its_workload(state, now));
        entries.map(|entry| entry.claim.to_object()).collect()
    }
}
