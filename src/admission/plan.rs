//! What an admitted Helm release has yet to write. Every replica checks the release's own writes against that too.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::write::Write;
use crate::index::Index;
use crate::index::held::PENDING_FOR;
use crate::model::id::Id;
use crate::model::object::Object;
use crate::model::release::ReleaseId;
use crate::rules::finding::Identity;

/// Helm runs its hooks between the Secret and the first write, and by default gives each five minutes.
const LASTS: SignedDuration = SignedDuration::from_mins(15);
/// For all plans together. The oldest makes room.
const MOST_OBJECTS: usize = 300;

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub release: ReleaseId,
    pub user: String,
    pub is_rollback: bool,
    pub admitted_at: Timestamp,
    /// The changed objects that are not yet seen stored, with only the fields that rules read.
    pub objects: Vec<Object>,
    pub dropped: Vec<Id>,
    /// The errors of the end state with their magnitudes. The release was admitted with them.
    pub faults: Vec<(Identity, i128)>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Plans(Vec<Plan>);

impl Plan {
    fn size(&self) -> usize {
        self.objects.len() + self.dropped.len()
    }

    fn has_lapsed(&self, now: Timestamp) -> bool {
        now.duration_since(self.admitted_at) > LASTS
    }

    pub fn apply_to(&self, layer: &mut Index) {
        for object in &self.objects {
            layer.insert(Arc::new(object.clone()));
        }
        for id in &self.dropped {
            layer.set(id, None);
        }
    }
}

impl Plans {
    /// Puts `plan` in the place of any earlier one of its release. Says whether that changed anything.
    pub fn replace(&mut self, plan: Plan) -> bool {
        let before = self.0.len();
        self.0.retain(|other| other.release != plan.release);
        if plan.size() == 0 || plan.size() > MOST_OBJECTS {
            return self.0.len() < before;
        }
        self.0.push(plan);
        while self.0.iter().map(Plan::size).sum::<usize>() > MOST_OBJECTS {
            self.0.remove(0);
        }
        true
    }

    /// The plan that `write` carries out.
    pub fn of_write(&self, write: &Write) -> Option<&Plan> {
        let release = write.release()?;
        self.0
            .iter()
            .find(|plan| plan.release == *release && plan.user == write.user.name)
    }

    pub fn include_deleting(&self, id: &Id) -> bool {
        self.0.iter().any(|plan| plan.dropped.contains(id))
    }

    /// What the other releases that began just now will write. A release that fails holds its share no longer than a pending write does.
    pub fn layer_of_others(&self, release: &ReleaseId, now: Timestamp) -> Index {
        let mut layer = Index::default();
        for plan in &self.0 {
            if plan.release != *release
                && now.duration_since(plan.admitted_at).as_secs() < PENDING_FOR
            {
                plan.apply_to(&mut layer);
            }
        }
        layer
    }

    /// Takes in that a write of `object` has been stored.
    pub fn note_stored(&mut self, object: &Object) {
        let Some(helm) = &object.meta.helm else {
            return;
        };
        for plan in self
            .0
            .iter_mut()
            .filter(|plan| plan.release == helm.release)
        {
            plan.objects
                .retain(|planned| planned.meta.id != object.meta.id);
        }
    }

    /// Forgets the plans that have lapsed, or that `stored` shows to be carried out.
    pub fn forget_finished(&mut self, stored: &Index, now: Timestamp) {
        self.0.retain(|plan| {
            let has_writes = plan
                .objects
                .iter()
                .any(|object| !object.only_states_facts());
            let has_deletes = plan.dropped.iter().any(|id| stored.get(id).is_some());
            !plan.has_lapsed(now) && (has_writes || has_deletes)
        });
    }
}
