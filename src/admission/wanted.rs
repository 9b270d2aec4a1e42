//! What a replica keeps: the ConfigMaps that some workload takes variables from, and of all variables the numbers that a rule reads.
//!
//! The watches report everything, and the rest is dropped at once. So what a workload or a claim starts to use must be read by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use crate::index::{Index, IndexKey, View};
use crate::model::id::Id;
use crate::model::kept::{self, Names};
use crate::model::kinds;
use crate::model::object::{Object, Spec};

/// What a review has read is kept for longer than its write can stay pending.
const KEPT_AFTER_A_READ: SignedDuration = SignedDuration::from_secs(120);

#[derive(Default)]
pub struct Wanted {
    /// Stored objects need something of these that this replica has not kept, each with the variables that are known to be missing.
    pub unread: BTreeMap<Id, Names>,
    reads: HashMap<Id, Read>,
}

#[derive(Default)]
struct Read {
    at: Timestamp,
    variables: Names,
}

impl Wanted {
    /// Whether `id` is that of a ConfigMap that no workload reads.
    pub fn is_unused_config_map(&self, id: &Id, index: &Index) -> bool {
        kinds::CONFIG_MAP.is(id) && !self.was_read_lately(id) && !has_a_reader(id, index)
    }

    pub fn was_read_lately(&self, id: &Id) -> bool {
        self.reads.contains_key(id)
    }

    /// Called before a read is sent, so that no later change to the object or to these variables is dropped.
    pub fn expect(&mut self, id: Id, variables: &Names, now: Timestamp) {
        let read = self.reads.entry(id).or_default();
        read.at = now;
        read.variables.extend(variables.iter().cloned());
    }

    pub fn forget_old_reads(&mut self, now: Timestamp) {
        self.reads
            .retain(|_, read| now.duration_since(read.at) < KEPT_AFTER_A_READ);
    }

    /// `object` without the numbers that nothing would read once it is in `index`.
    pub fn part_of(&self, mut object: Arc<Object>, index: &Index) -> Arc<Object> {
        let droppable = kept::droppable(&object);
        if droppable.is_empty() {
            return object;
        }
        let id = &object.meta.id;
        let expected = self.reads.get(id).map(|read| read.variables.clone());
        let needed = View::of(index)
            .with(&Index::with_only(id, Some(&object)))
            .needed_of(&object, expected.unwrap_or_default());
        let unneeded = &droppable - &needed;
        if !unneeded.is_empty() {
            kept::drop_digits(Arc::make_mut(&mut object), &unneeded);
        }
        object
    }

    /// Called before `workload` goes into the index. Whatever was wanted until now, the watch has kept current.
    pub fn note_config_maps_of(&mut self, workload: &Object, index: &Index) {
        for id in workload.config_maps() {
            if !has_a_reader(&id, index) && index.get(&id).is_none() {
                self.unread.entry(id).or_default();
            }
        }
    }

    /// Called once `object` is in the index.
    pub fn note_variables_of(&mut self, object: &Object, index: &Index) {
        let view = View::of(index);
        let targets = match &object.spec {
            Spec::Budget(budget) => {
                let declared = budget.consumers.keys();
                declared
                    .flat_map(|id| view.declared_consumers(id))
                    .collect()
            }
            Spec::ConfigMap(_) => Vec::new(),
            _ => view.targets_affected_by(object),
        };
        for (id, variables) in view.lacking(targets, &view) {
            self.unread.entry(id).or_default().extend(variables);
        }
    }
}

fn has_a_reader(id: &Id, index: &Index) -> bool {
    View::of(index).count_upper_bound(&IndexKey::Reading(id.clone())) > 0
}
