//! What failed revisions have left in the cluster. An upgrade deletes only what the last deployed revision had, and the webhook may
//! not read Helm's history, so it notes what each revision creates and which of them fail.

use jiff::{SignedDuration, Timestamp};

use super::release::{Action, Release};
use crate::admission::journal::room::{Entry, Room};
use crate::index::Index;
use crate::model::id::Id;
use crate::model::release::RevisionId;
use crate::text::Text;

/// A revision that has not failed by then is taken to be deployed.
const FAILS_WITHIN: SignedDuration = SignedDuration::from_hours(2);
/// In objects.
const ROOM: Room = Room::of(500);

/// The latest revision of each release, where there is something to know of it.
#[derive(Clone, Debug, Default)]
pub struct Revisions(pub Vec<Revision>);

#[derive(Clone, Debug)]
pub struct Revision {
    pub id: RevisionId,
    pub admitted_at: Timestamp,
    pub has_failed: bool,
    /// Whether an earlier one was deployed. If none was, Helm compares the next with this one even if it fails.
    pub follows_a_deployed_one: bool,
    /// Its objects that no deployed revision has had.
    pub added: Vec<Id>,
    /// What earlier revisions added before they failed.
    pub left_behind: Vec<Id>,
}

impl Entry for Revision {
    fn namespace(&self) -> &Text {
        &self.id.release.namespace
    }

    fn size(&self) -> usize {
        usize::from(!self.follows_a_deployed_one) + self.added.len() + self.left_behind.len()
    }
}

impl Revisions {
    /// `None` unless it is the very one before, since any other may have taken over what is noted here.
    fn before(&self, release: &Release) -> Option<&Revision> {
        self.0.iter().find(|earlier| {
            earlier.id.release == release.id && earlier.id.number + 1 == release.revision
        })
    }

    /// The objects of the release that Helm will not delete, although the chart no longer has them.
    pub fn left_behind(&self, release: &Release) -> Vec<Id> {
        let Some(earlier) = self.before(release) else {
            return Vec::new();
        };
        let mut ids = earlier.left_behind.clone();
        // A rollback is compared with the latest revision, whether or not that failed.
        if earlier.has_failed && earlier.follows_a_deployed_one && release.action == Action::Upgrade
        {
            ids.extend(earlier.added.iter().cloned());
        }
        ids
    }

    /// What there is to know of `release`, which will create these objects.
    pub fn next(&self, release: &Release, mut created: Vec<Id>, now: Timestamp) -> Revision {
        let (taken_over, left_behind) = self
            .left_behind(release)
            .into_iter()
            .partition::<Vec<_>, _>(|id| release.renders(id));
        created.extend(taken_over);
        let follows_a_deployed_one = release.action != Action::Install
            && self
                .before(release)
                .is_none_or(|earlier| earlier.follows_a_deployed_one || !earlier.has_failed);
        Revision {
            id: RevisionId {
                release: release.id.clone(),
                number: release.revision,
            },
            admitted_at: now,
            has_failed: false,
            follows_a_deployed_one,
            added: if follows_a_deployed_one {
                created
            } else {
                Vec::new()
            },
            left_behind,
        }
    }

    /// Puts `revision` in the place of any earlier one of its release. Says whether that changed anything.
    pub fn replace(&mut self, revision: Revision) -> bool {
        let before = self.0.len();
        self.0
            .retain(|other| other.id.release != revision.id.release);
        if revision.size() == 0 {
            return self.0.len() < before;
        }
        self.0.push(revision);
        ROOM.enforce(&mut self.0);
        true
    }

    /// Says whether the revision is known.
    pub fn note_failure(&mut self, id: &RevisionId) -> bool {
        let revision = self.0.iter_mut().find(|revision| revision.id == *id);
        revision
            .map(|revision| revision.has_failed = true)
            .is_some()
    }

    /// Forgets the revisions of which nothing stays in `stored` that a later one would leave behind.
    pub fn forget_settled(&mut self, stored: &Index, now: Timestamp) {
        self.0.retain(|revision| {
            let is_stored = |ids: &[Id]| ids.iter().any(|id| stored.get(id).is_some());
            now.duration_since(revision.admitted_at) < FAILS_WITHIN
                || is_stored(&revision.left_behind)
                || (revision.has_failed
                    && (is_stored(&revision.added) || !revision.follows_a_deployed_one))
        });
    }
}
