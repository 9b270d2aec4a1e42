//! Which ConfigMaps a replica keeps: only those that some workload takes variables from.
//!
//! The watch reports them all, and the others are dropped at once. So one that a workload starts to read must be read by name.

use std::collections::BTreeSet;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use crate::index::{Index, IndexKey, View};
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::object::Object;

/// A ConfigMap that a review has read is kept for longer than the write can stay pending.
const KEPT_AFTER_A_READ: SignedDuration = SignedDuration::from_secs(120);

#[derive(Default)]
pub struct ConfigMaps {
    /// Stored workloads read these, and this replica has yet to.
    pub unread: BTreeSet<Id>,
    read_at: HashMap<Id, Timestamp>,
}

impl ConfigMaps {
    pub fn is_wanted(&self, id: &Id, index: &Index) -> bool {
        self.was_read_lately(id) || has_a_reader(id, index)
    }

    pub fn was_read_lately(&self, id: &Id) -> bool {
        self.read_at.contains_key(id)
    }

    /// Called before the read is sent, so that no later change to the ConfigMap is dropped.
    pub fn expect(&mut self, id: Id, now: Timestamp) {
        self.read_at.insert(id, now);
    }

    /// Called before `workload` goes into the index. Whatever was wanted until now, the watch has kept current.
    pub fn note_reader(&mut self, workload: &Object, index: &Index) {
        for id in workload.config_maps() {
            if !has_a_reader(&id, index) && index.get(&id).is_none() {
                self.unread.insert(id);
            }
        }
    }

    /// Those in `index` that nothing reads any more.
    pub fn unwanted(&mut self, index: &Index, now: Timestamp) -> Vec<Id> {
        self.read_at
            .retain(|_, at| now.duration_since(*at) < KEPT_AFTER_A_READ);
        let ids = index.objects().map(|object| &object.meta.id);
        ids.filter(|id| kinds::CONFIG_MAP.is(id) && !self.is_wanted(id, index))
            .cloned()
            .collect()
    }
}

fn has_a_reader(id: &Id, index: &Index) -> bool {
    View::of(index).count_upper_bound(&IndexKey::Reading(id.clone())) > 0
}
