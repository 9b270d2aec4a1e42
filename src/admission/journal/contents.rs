//! The one object through which the replicas tell each other what they have admitted.
//!
//! A write is appended by compare-and-swap before it is admitted, and dropped once a replica has seen it stored. From then on the
//! journal holds only the version at which that happened. A replica whose watches have reached those versions therefore knows of
//! every admitted write: it is in the cache, or still in the journal.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::recently_fixed::RecentlyFixed;
use super::removed_claims::RemovedClaims;
use super::waivers::Waivers;
use crate::admission::decide::effects::Effects;
use crate::admission::helm::plan::{Plan, Plans};
use crate::admission::helm::revisions::{Revision, Revisions};
use crate::admission::request::write::Write;
use crate::admission::state::{ClusterState, Since};
use crate::index::Index;
use crate::index::reserved::PENDING_FOR;
use crate::model::Seconds;
use crate::model::id::Id;
use crate::model::kinds::{self, Kind};
use crate::model::object::Object;
use crate::model::raw::Version;
use crate::model::release::{ReleaseId, RevisionId};
use crate::text::Text;

pub const MOST_WRITES: usize = 1000;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Journal {
    /// Counts the updates, so that a replica can tell whether its copy is current.
    pub revision: u64,
    pub pending: Vec<PendingWrite>,
    /// By the kind's name, the highest version at which a write was seen stored and dropped.
    pub stored_up_to: BTreeMap<Text, Version>,
    pub plans: Plans,
    pub revisions: Revisions,
    #[serde(rename = "mended")]
    pub recently_fixed: RecentlyFixed,
    pub waivers: Waivers,
    pub removed_claims: RemovedClaims,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct PendingWrite {
    /// Only the fields that rules read.
    #[serde(
        serialize_with = "serialize_shared",
        deserialize_with = "deserialize_shared"
    )]
    pub object: Arc<Object>,
    /// The version that the write replaces, or 0 for a create. It can be stored only on top of that one.
    pub replaces: Version,
    /// If it is not stored by then, it never will be.
    pub expires: Timestamp,
}

/// What a request shows of a Helm release.
pub enum ReleaseProgress {
    Admitted(Box<Plan>, Revision),
    /// It makes one of its writes, and still has its room.
    Continues(ReleaseId),
    Failed(RevisionId),
}

fn serialize_shared<S: serde::Serializer>(
    object: &Arc<Object>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    Object::serialize(object, serializer)
}

fn deserialize_shared<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<Arc<Object>, D::Error> {
    Object::deserialize(deserializer).map(Arc::new)
}

impl PendingWrite {
    pub fn id(&self) -> &Id {
        &self.object.meta.id
    }

    /// Any later version of the object means that the write is over: it was stored, or lost to another.
    pub fn progress(&self, state: &ClusterState) -> Since {
        state.since(&self.object.meta.uid.0, self.replaces)
    }
}

impl Journal {
    /// The kinds whose watches have yet to report a write that has left the journal, with the version to reach.
    pub fn kinds_behind(&self, state: &ClusterState) -> Vec<(&'static Kind, Version)> {
        let mut behind = Vec::new();
        for (name, &version) in &self.stored_up_to {
            if let Some(kind) = kinds::named(name)
                && state.follows(kind)
                && state
                    .watch(kind)
                    .is_some_and(|watch| watch.position < version)
            {
                behind.push((kind, version));
            }
        }
        behind
    }

    /// Drops the writes that `state` shows to be over, and those that `has_lapsed` picks.
    pub fn drop_settled(
        &mut self,
        state: &ClusterState,
        has_lapsed: impl Fn(&PendingWrite) -> bool,
    ) {
        self.pending.retain(|write| match write.progress(state) {
            Since::Unchanged => !has_lapsed(write),
            Since::Changed(version) => {
                let highest = self
                    .stored_up_to
                    .entry(write.id().kind.clone())
                    .or_default();
                *highest = version.max(*highest);
                // A write that lost to another is tried again, and still needs its plan.
                if state.index.get(write.id()) == Some(&write.object) {
                    self.plans.note_stored(&write.object);
                }
                false
            }
            // A replica that has not heard of the deletion counts too much, which a read by name corrects before any denial.
            Since::Gone => false,
        });
    }

    /// Drops what has run its course, apart from the pending writes.
    pub fn forget_finished(&mut self, stored: &Index, now: Timestamp) {
        self.plans.forget_finished(stored, now);
        self.revisions.forget_settled(stored, now);
        self.waivers.forget_ended(now);
        self.removed_claims.forget_expired(now);
    }

    /// `window` is the policy's `revertWindow`. Says whether there was anything to add.
    pub fn add_effects(&mut self, effects: Effects, window: Seconds, now: Timestamp) -> bool {
        if window == 0 {
            return false;
        }
        let mut is_changed = !effects.fixed.is_empty()
            || !effects.waived.is_empty()
            || !effects.no_longer_waived.is_empty()
            || !effects.removed_claims.is_empty();
        self.recently_fixed.forget_older_than(window, now);
        for (identity, demand) in &effects.earlier_demands {
            is_changed |= self
                .recently_fixed
                .add_earlier_demand(identity, *demand, now);
        }
        for finding in &effects.fixed {
            self.recently_fixed.add(finding, now);
        }
        for identity in &effects.no_longer_waived {
            self.waivers.end(identity, now);
        }
        for waiver in effects.waived {
            self.waivers.add(waiver);
        }
        for (claim, uid) in effects.removed_claims {
            self.removed_claims.add(claim, uid, window, now);
        }
        is_changed
    }

    /// Says whether that changed anything.
    pub fn add_progress(&mut self, progress: ReleaseProgress, now: Timestamp) -> bool {
        match progress {
            ReleaseProgress::Admitted(plan, revision) => {
                self.plans.replace(*plan) | self.revisions.replace(revision)
            }
            ReleaseProgress::Continues(release) => self.plans.note_step(&release, now),
            ReleaseProgress::Failed(id) => {
                self.plans.remove(&id.release) | self.revisions.note_failure(&id)
            }
        }
    }

    /// Says whether there was room for it.
    pub fn append(&mut self, write: &Write, now: Timestamp) -> bool {
        // The API server calls again when it retries an update, and a round may be judged again after its entries were stored.
        self.pending.retain(|other| {
            other.object != write.new
                || other.object.meta.uid.0 != write.new.meta.uid.0
                || other.replaces != write.replaces_version
        });
        if self.pending.len() >= MOST_WRITES {
            return false;
        }
        self.pending.push(PendingWrite {
            object: write.new.clone(),
            replaces: write.replaces_version,
            expires: now + SignedDuration::from_secs(PENDING_FOR),
        });
        true
    }
}
