//! What a review is given in each round, and what it answers.

use foldhash::HashSet;
use jiff::Timestamp;

use super::effects::Effects;
use super::lookups;
use super::verdict::{NotJudged, Verdict};
use crate::admission::cluster::Lookup;
use crate::admission::journal::contents::{Journal, ReleaseProgress};
use crate::admission::journal::pending::Pending;
use crate::admission::state::ClusterState;
use crate::index::View;
use crate::model::Seconds;
use crate::model::id::Id;
use crate::model::kinds::Kind;
use crate::model::object::Object;
use crate::model::raw::Version;
use crate::model::release::ReleaseId;
use crate::policy::Policy;
use crate::rules::context::Environment;
use crate::rules::finding::Downgrade;

/// The most reads that one review can cause.
const MOST_LOOKUPS: usize = 128;
const MOST_WRITES_NAMED: usize = 3;

pub struct RoundState<'a> {
    pub state: &'a ClusterState,
    /// The objects of `state`, with the claims that were removed lately.
    pub cache: &'a View<'a>,
    pub journal: &'a Journal,
    pub pending: &'a Pending,
    pub now: Timestamp,
    /// Whether the review still has time to wait for pending writes to settle.
    pub can_wait: bool,
}

impl RoundState<'_> {
    pub fn environment(&self) -> Environment {
        self.state.environment(self.now)
    }

    /// See [`lookups::unread`].
    pub fn unread(&self, after: &View, written: &Object) -> Vec<Lookup> {
        lookups::unread(self.state, self.cache, self.pending, after, written)
    }

    /// Turns the errors that only revert a recent fix into warnings.
    pub fn tolerate_reverts(&self, verdict: &mut Verdict, policy: &Policy) {
        let recently_fixed = &self.journal.recently_fixed;
        verdict.tolerate(Downgrade::Revert, |finding| {
            recently_fixed.cover(finding, policy.revert_window, self.now)
        });
    }

    /// The objects whose pending writes would make room in a budget that `verdict` finds exceeded.
    pub fn writes_making_room(&self, verdict: &Verdict) -> Vec<Id> {
        let budgets = verdict.budgets().into_iter();
        let objects = budgets.flat_map(|budget| self.pending.making_room_in(budget, self.cache));
        objects.take(MOST_WRITES_NAMED).collect()
    }

    /// The releases in progress, apart from the writer's own, on which the errors of `verdict` depend.
    pub fn releases_behind(
        &self,
        verdict: &Verdict,
        own: Option<&ReleaseId>,
    ) -> Vec<(ReleaseId, Seconds)> {
        let others = self.journal.plans.in_progress(own, self.now);
        others
            .filter(|plan| {
                verdict
                    .errors()
                    .any(|finding| plan.bears_on(finding, self.cache))
            })
            .map(|plan| (plan.release.clone(), plan.reserves_for(self.now)))
            .collect()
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
    pub effects: Effects,
    pub release: Option<ReleaseProgress>,
}

impl Decision {
    pub fn unjudged(why: NotJudged) -> Decision {
        Decision {
            verdict: Verdict::unjudged(why),
            ..Decision::default()
        }
    }
}

/// The reads that a review has made. None is made twice.
#[derive(Clone, Default)]
pub struct Reads {
    made: HashSet<Lookup>,
    is_closed: bool,
}

impl Reads {
    pub fn note(&mut self, lookup: Lookup) {
        self.made.insert(lookup);
    }

    pub fn include(&self, lookup: &Lookup) -> bool {
        self.made.contains(lookup)
    }

    /// No more are made, since the time is up or the API server does not answer.
    pub fn close(&mut self) {
        self.is_closed = true;
    }

    /// The step that makes those of `wanted` that are still to be made.
    pub fn step(&self, wanted: impl Iterator<Item = Lookup>) -> Option<Step> {
        let mut unread = Vec::new();
        for lookup in wanted {
            let is_new = !self.made.contains(&lookup) && !unread.contains(&lookup);
            if is_new && self.made.len() + unread.len() < MOST_LOOKUPS {
                unread.push(lookup);
            }
        }
        if unread.is_empty() || self.is_closed {
            None
        } else {
            Some(Step::Read(unread))
        }
    }

    /// Ends a review. A stale cache can show a fault that never existed, so what a fixed one depended on is read first.
    /// The same goes for a request's old object, which is `replaced`: if that is outdated, the request cannot be stored and fixes nothing.
    pub fn conclude(
        &self,
        round: &RoundState,
        mut decision: Decision,
        replaced: Option<(&Object, Version)>,
    ) -> Step {
        let state = round.state;
        if !decision.effects.fixed.is_empty() {
            let mut ids = lookups::behind(decision.effects.fixed.iter(), round.cache);
            ids.extend(replaced.map(|(object, _)| object.meta.id.clone()));
            if let Some(step) = self.step(lookups::by_name(state, &ids)) {
                return step;
            }
        }
        if replaced.is_some_and(|(object, version)| !state.holds(object, version)) {
            decision.effects.fixed.clear();
        }
        Step::Done(Box::new(decision))
    }
}
