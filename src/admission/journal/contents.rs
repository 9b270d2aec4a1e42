//! The one object through which the replicas tell each other what they have admitted.
//!
//! A write is appended by compare-and-swap before it is admitted, and dropped once a replica has seen it stored. From then on the
//! journal holds only the version at which that happened. A replica whose watches have reached those versions therefore knows of
//! every admitted write: it is in the cache, or still in the journal.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::recently_fixed::RecentlyFixed;
use super::removed_claims::RemovedClaims;
use super::room::{Entry, Room};
use super::waivers::Waivers;
use crate::admission::decide::effects::Effects;
use crate::admission::helm::plan::{Plan, Plans};
use crate::admission::helm::revisions::{Revision, Revisions};
use crate::admission::state::{ClusterState, Since};
use crate::index::reserved::PENDING_FOR;
use crate::index::{Index, View};
use crate::model::Seconds;
use crate::model::id::Id;
use crate::model::kept;
use crate::model::kinds::{self, Kind};
use crate::model::object::Object;
use crate::model::raw::Version;
use crate::model::release::{ReleaseId, RevisionId};
use crate::text::Text;

/// In bytes of JSON, of which a write has about 1,200.
const ROOM: Room = Room::of(2 << 20);
/// For the writes that were most likely refused, and that could hurt only their own namespace.
const ROOM_FOR_OLD_WRITES: Room = Room {
    for_a_namespace: 64 << 10,
    for_all: 512 << 10,
};
/// Nearly every write that is stored at all is seen stored within this.
const OLD_AFTER: SignedDuration = SignedDuration::from_secs(5);

#[derive(Clone, Debug, Default)]
pub struct Journal {
    /// Counts the updates, so that a replica can tell whether its copy is current.
    pub revision: u64,
    pub pending: Vec<PendingWrite>,
    /// By the kind's name, the highest version at which a write was seen stored and dropped.
    pub stored_up_to: BTreeMap<Text, Version>,
    pub plans: Plans,
    pub revisions: Revisions,
    pub recently_fixed: RecentlyFixed,
    pub waivers: Waivers,
    pub removed_claims: RemovedClaims,
    /// The uid of the Lease that it was read from.
    pub lease: Text,
    /// Whether that also has a journal of another version, whose entries are among these.
    pub has_another_version: bool,
}

#[derive(Clone, Debug)]
pub struct PendingWrite {
    /// Only the fields that rules read.
    pub object: Arc<Object>,
    /// The version that the write replaces, or 0 for a create. It can be stored only on top of that one.
    pub replaces: Version,
    /// If it is not stored by then, it never will be.
    pub expires: Timestamp,
    /// The length of the object's JSON.
    pub bytes: usize,
}

/// All that one admitted change adds to the journal.
pub struct Record {
    pub at: Timestamp,
    pub effects: Effects,
    pub revert_window: Seconds,
    pub release: Option<ReleaseProgress>,
    pub write: Option<PendingWrite>,
}

/// What a request shows of a Helm release.
pub enum ReleaseProgress {
    Admitted(Box<Plan>, Revision),
    /// It makes one of its writes, and still has its room.
    Continues(ReleaseId),
    Failed(RevisionId),
}

impl Entry for PendingWrite {
    fn namespace(&self) -> &Text {
        &self.id().namespace
    }

    fn size(&self) -> usize {
        self.bytes
    }
}

impl PendingWrite {
    pub fn id(&self) -> &Id {
        &self.object.meta.id
    }

    fn is_the_same_as(&self, other: &PendingWrite) -> bool {
        self.object.meta.uid.0 == other.object.meta.uid.0
            && self.replaces == other.replaces
            && self.object == other.object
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
                if write.object.meta.helm.is_some()
                    && let Some(stored) = state.index.get(write.id())
                    && kept::is_stored_as(&write.object, stored)
                {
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

    /// Says whether that changed anything.
    pub fn add(&mut self, record: &Record) -> bool {
        let mut is_changed = self.add_effects(&record.effects, record.revert_window, record.at);
        if let Some(progress) = &record.release {
            is_changed |= self.add_progress(progress, record.at);
        }
        if let Some(write) = &record.write {
            // The API server calls again when it retries an update, and a round may be judged again after its entries were stored.
            self.pending.retain(|other| !other.is_the_same_as(write));
            self.pending.push(write.clone());
            is_changed = true;
        }
        is_changed
    }

    fn add_effects(&mut self, effects: &Effects, window: Seconds, now: Timestamp) -> bool {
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
        for waiver in &effects.waived {
            self.waivers.add(waiver.clone());
        }
        for (claim, uid) in &effects.removed_claims {
            self.removed_claims
                .add(claim.clone(), uid.clone(), window, now);
        }
        is_changed
    }

    fn add_progress(&mut self, progress: &ReleaseProgress, now: Timestamp) -> bool {
        match progress {
            ReleaseProgress::Admitted(plan, revision) => {
                self.plans.replace(Plan::clone(plan)) | self.revisions.replace(revision.clone())
            }
            ReleaseProgress::Continues(release) => self.plans.note_step(release, now),
            ReleaseProgress::Failed(id) => {
                self.plans.remove(&id.release)
                    | self.revisions.note_failure(id)
                    | self.expire_writes_of(&id.release, now)
            }
        }
    }

    /// Helm makes no more writes once it has failed, so those that a read does not find never will be stored. Says whether there are any.
    fn expire_writes_of(&mut self, release: &ReleaseId, now: Timestamp) -> bool {
        let mut has_any = false;
        for write in &mut self.pending {
            if write
                .object
                .meta
                .helm
                .as_ref()
                .is_some_and(|helm| helm.release == *release)
            {
                write.expires = write.expires.min(now);
                has_any = true;
            }
        }
        has_any
    }

    /// Keeps the pending writes within their room. Those that can raise a budget's total go last.
    /// Returns the namespaces that lost one which may yet matter.
    pub fn make_room(
        &mut self,
        raises_a_total: impl Fn(&Id) -> bool,
        now: Timestamp,
    ) -> BTreeSet<Text> {
        let old_if_it_expires_by = now + SignedDuration::from_secs(PENDING_FOR) - OLD_AFTER;
        // Both steps keep the writes of one object in their order.
        self.pending
            .sort_by_cached_key(|write| raises_a_total(write.id()));
        let mut old: Vec<_> = self
            .pending
            .extract_if(.., |write| {
                write.expires <= old_if_it_expires_by && !raises_a_total(write.id())
            })
            .collect();
        ROOM_FOR_OLD_WRITES.enforce(&mut old);
        let lost = ROOM.enforce(&mut self.pending);
        self.pending.splice(..0, old);
        lost.iter().map(|write| write.namespace().clone()).collect()
    }

    /// Takes in the entries that replicas of another release have written.
    pub fn take_over(&mut self, other: Journal) {
        self.has_another_version = true;
        self.revision = self.revision.wrapping_add(other.revision);
        self.pending.extend(other.pending);
        for (kind, version) in other.stored_up_to {
            let highest = self.stored_up_to.entry(kind).or_default();
            *highest = version.max(*highest);
        }
        for plan in other.plans.0 {
            self.plans.replace(plan);
        }
        for revision in other.revisions.0 {
            self.revisions.replace(revision);
        }
        self.recently_fixed.0.extend(other.recently_fixed.0);
        self.waivers.0.extend(other.waivers.0);
        self.removed_claims.0.extend(other.removed_claims.0);
    }

    /// Another release may have kept more of its objects than this one does.
    pub fn abridge_objects(&mut self, stored: &Index) {
        let planned = self
            .plans
            .0
            .iter()
            .flat_map(|plan| &plan.objects)
            .cloned()
            .map(Arc::new);
        let layer = planned
            .chain(self.pending.iter().map(|write| write.object.clone()))
            .collect();
        let cache = View::of(stored);
        let after = cache.with(&layer);
        for write in &mut self.pending {
            write.object = Arc::new(after.abridged(&write.object, &cache));
        }
        for object in self.plans.0.iter_mut().flat_map(|plan| &mut plan.objects) {
            *object = after.abridged(object, &cache);
        }
    }
}
