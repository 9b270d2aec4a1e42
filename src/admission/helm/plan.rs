//! What an admitted Helm release has yet to write. Every replica checks the release's own writes against that too.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::planned_demands::PlannedDemands;
use crate::admission::journal::room::{Entry, Room};
use crate::admission::request::write::Write;
use crate::index::reserved::{PENDING_FOR, Reserved};
use crate::index::{Index, View};
use crate::model::Seconds;
use crate::model::id::Id;
use crate::model::object::Object;
use crate::model::release::ReleaseId;
use crate::rules::finding::{FieldRef, Finding, Identity};
use crate::text::Text;

/// Helm runs its hooks between the Secret and the first write, and by default gives each five minutes.
const LASTS: SignedDuration = SignedDuration::from_mins(15);
/// In objects.
const ROOM: Room = Room {
    for_a_namespace: 300,
    for_all: 900,
};

#[derive(Clone, Debug)]
pub struct Plan {
    pub release: ReleaseId,
    pub user: String,
    pub is_rollback: bool,
    pub admitted_at: Timestamp,
    /// When it last made a write while it still had its room.
    pub last_step_at: Option<Timestamp>,
    /// The changed objects that are not yet seen stored, with only the fields that rules read.
    pub objects: Vec<Object>,
    pub dropped: Vec<Id>,
    /// The errors of the end state with their magnitudes. The release was admitted with them.
    pub faults: Vec<(Identity, i128)>,
    pub end: PlannedDemands,
}

#[derive(Clone, Debug, Default)]
pub struct Plans(pub Vec<Plan>);

impl Entry for Plan {
    fn namespace(&self) -> &Text {
        &self.release.namespace
    }

    fn size(&self) -> usize {
        self.objects.len() + self.dropped.len()
    }
}

impl Plan {
    fn has_lapsed(&self, now: Timestamp) -> bool {
        now.duration_since(self.admitted_at) > LASTS
    }

    /// How much longer others must leave it its room. A release that stalls holds that no longer than a pending write does.
    pub fn reserves_for(&self, now: Timestamp) -> Seconds {
        let last_heard = self.last_step_at.unwrap_or(self.admitted_at);
        PENDING_FOR - now.duration_since(last_heard).as_secs()
    }

    /// Whether its end state still fits every budget. After a long hook, someone else may have taken the room.
    pub fn has_its_room(&self, stored: &View, reserved: &Reserved, now: Timestamp) -> bool {
        self.reserves_for(now) > 0 || self.end.fit(stored, reserved)
    }

    /// Whether the release was admitted with this error. For a budget that depends on the others too, so it never says so.
    pub fn has_fault(&self, finding: &Finding) -> bool {
        let is_the_same = |(identity, magnitude): &(Identity, i128)| {
            *identity == finding.identity() && finding.magnitude <= *magnitude
        };
        finding.overspent.is_none() && self.faults.iter().any(is_the_same)
    }

    /// Whether `finding` could be different once the release is carried out or has failed.
    pub fn bears_on(&self, finding: &Finding, stored: &View) -> bool {
        let is_changed = |id: &Id| {
            self.dropped.contains(id) || self.objects.iter().any(|object| object.meta.id == *id)
        };
        finding
            .limit()
            .is_some_and(|limit| self.end.change(limit, stored))
            || finding.fields().map(FieldRef::id).any(is_changed)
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
        let had_one = self.remove(&plan.release);
        if plan.size() == 0 {
            return had_one;
        }
        self.0.push(plan);
        ROOM.enforce(&mut self.0);
        true
    }

    /// Says whether the release had one.
    pub fn remove(&mut self, release: &ReleaseId) -> bool {
        let before = self.0.len();
        self.0.retain(|plan| plan.release != *release);
        self.0.len() < before
    }

    /// Renews the release's hold on its room. Says whether it has a plan.
    pub fn note_step(&mut self, release: &ReleaseId, now: Timestamp) -> bool {
        let plan = self.0.iter_mut().find(|plan| plan.release == *release);
        plan.map(|plan| plan.last_step_at = Some(now)).is_some()
    }

    /// The plan that `write` carries out.
    pub fn of_write(&self, write: &Write) -> Option<&Plan> {
        let release = write.release()?;
        self.0
            .iter()
            .find(|plan| plan.release == *release && plan.user == write.user.name)
    }

    /// Those that still hold their room, apart from the writer's own.
    pub fn in_progress(
        &self,
        own: Option<&ReleaseId>,
        now: Timestamp,
    ) -> impl Iterator<Item = &Plan> {
        self.0
            .iter()
            .filter(move |plan| Some(&plan.release) != own && plan.reserves_for(now) > 0)
    }

    /// Adds to `reserved` what those have yet to take.
    pub fn reserve(
        &self,
        reserved: &mut Reserved,
        stored: &View,
        own: Option<&ReleaseId>,
        now: Timestamp,
    ) {
        for plan in self.in_progress(own, now) {
            reserved.planned.extend(plan.end.growths(stored));
        }
    }

    /// What the other releases in progress will write.
    pub fn layer_of_others(&self, release: &ReleaseId, now: Timestamp) -> Index {
        let mut layer = Index::default();
        for plan in self.in_progress(Some(release), now) {
            plan.apply_to(&mut layer);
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
            let has_writes = plan.objects.iter().any(|object| !object.is_context_only());
            let has_deletes = plan.dropped.iter().any(|id| stored.get(id).is_some());
            !plan.has_lapsed(now) && (has_writes || has_deletes)
        });
    }
}
