//! What a review is given in each round, and what it answers.

use foldhash::HashSet;
use jiff::Timestamp;

use super::cluster::Lookup;
use super::journal::Journal;
use super::lookups;
use super::pending::Pending;
use super::plan::Plan;
use super::state::ClusterState;
use super::verdict::Verdict;
use crate::index::View;
use crate::model::id::Id;
use crate::model::kinds::Kind;
use crate::model::object::Object;
use crate::model::raw::Version;
use crate::policy::Policy;
use crate::policy::baseline::KnownFindings;
use crate::rules::finding::Finding;

/// The most reads that one review can cause.
const MOST_LOOKUPS: usize = 128;

pub struct Situation<'a> {
    pub state: &'a ClusterState,
    pub journal: &'a Journal,
    pub pending: &'a Pending,
    pub now: Timestamp,
    /// Whether the review still has time to wait for pending writes to settle.
    pub can_wait: bool,
}

impl Situation<'_> {
    /// The faults that a revert may bring back.
    pub fn mended_lately(&self, policy: &Policy) -> KnownFindings {
        self.journal
            .mended
            .tolerated(policy.revert_window, self.now)
    }
}

/// What a review needs next.
pub enum Step {
    Read(Vec<Lookup>),
    /// The verdict may change once the watches of these kinds have caught up.
    Wait(Vec<&'static Kind>),
    Done(Box<Decision>),
}

/// A verdict, and what the journal must keep if it admits.
#[derive(Default)]
pub struct Decision {
    pub verdict: Verdict,
    pub mended: Vec<Finding>,
    pub plan: Option<Plan>,
}

/// The reads that a review has made. None is made twice.
#[derive(Clone, Default)]
pub struct Reads(HashSet<Lookup>);

impl Reads {
    pub fn note(&mut self, lookup: Lookup) {
        self.0.insert(lookup);
    }

    /// The step that makes those of `wanted` that are still to be made.
    pub fn step(&self, wanted: impl Iterator<Item = Lookup>) -> Option<Step> {
        let mut unread = Vec::new();
        for lookup in wanted {
            let is_new = !self.0.contains(&lookup) && !unread.contains(&lookup);
            if is_new && self.0.len() + unread.len() < MOST_LOOKUPS {
                unread.push(lookup);
            }
        }
        if unread.is_empty() {
            None
        } else {
            Some(Step::Read(unread))
        }
    }

    pub fn step_for_objects(&self, state: &ClusterState, ids: &[Id]) -> Option<Step> {
        self.step(lookups::by_name(state, ids))
    }

    /// Ends a review. A stale cache can show a fault that never existed, so what a mended one rested on is read first.
    /// The same goes for a request's old object, which is `replaced`: if that is outdated, the request cannot be stored and mends nothing.
    pub fn conclude(
        &self,
        state: &ClusterState,
        mut decision: Decision,
        replaced: Option<(&Object, Version)>,
    ) -> Step {
        if !decision.mended.is_empty() {
            let mut ids = lookups::behind(decision.mended.iter(), &View::of(&state.index));
            ids.extend(replaced.map(|(object, _)| object.meta.id.clone()));
            if let Some(step) = self.step_for_objects(state, &ids) {
                return step;
            }
        }
        if replaced.is_some_and(|(object, version)| !state.holds(object, version)) {
            decision.mended.clear();
        }
        Step::Done(Box::new(decision))
    }
}
