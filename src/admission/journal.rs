//! The one object through which the replicas tell each other what they have admitted.
//!
//! A write is appended by compare-and-swap before it is admitted, and dropped once a replica has seen it stored. From then on the
//! journal holds only the version at which that happened. A replica whose watches have reached those versions therefore knows of
//! every admitted write: it is in the cache, or still in the journal.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::mended::MendedFaults;
use super::plan::Plans;
use super::state::{ClusterState, Since};
use super::write::Write;
use crate::index::held::PENDING_FOR;
use crate::model::id::Id;
use crate::model::kinds::{self, Kind};
use crate::model::object::Object;
use crate::model::raw::Version;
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
    pub mended: MendedFaults,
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
