//! The three sorts of request that are reviewed, and what each adds to the journal.

use std::sync::Arc;

use jiff::Timestamp;

use super::cluster::{Cluster, ClusterError, Lookup};
use super::deletion::DeletionReview;
use super::journal::Journal;
use super::pending::Pending;
use super::release::Release;
use super::release_review::ReleaseReview;
use super::request::Request;
use super::review::Review;
use super::state::ClusterState;
use super::step::{Decision, Reads, Situation, Step};
use super::verdict::{NotJudged, Verdict};
use super::write::Write;
use crate::index::View;
use crate::model::kinds;
use crate::model::raw::RawObject;
use crate::policy::Policy;

#[derive(Clone)]
pub enum Change {
    Write(Review),
    Release(ReleaseReview),
    Deletion(DeletionReview),
}

impl Change {
    /// `None` for a request that is never reviewed.
    pub fn of(
        request: &mut Request,
        policy: &Arc<Policy>,
        cluster: &impl Cluster,
    ) -> Result<Option<Change>, NotJudged> {
        let own_labels = cluster.with_state(|state| state.own_labels);
        if let Some(release) = Release::of(request, own_labels)? {
            return Ok(Some(Change::Release(ReleaseReview {
                release: Arc::new(release),
                policy: policy.clone(),
                reads: Reads::default(),
            })));
        }
        if let Some(deletion) = DeletionReview::of(request, policy) {
            return Ok(Some(Change::Deletion(deletion)));
        }
        let write = Write::of(request, cluster, own_labels)?;
        Ok(write.map(|write| Change::Write(Review::new(request, write, policy))))
    }

    pub fn needs_the_journal(&self, state: &ClusterState) -> bool {
        match self {
            Change::Write(Review { write, .. }) => {
                write.needs_the_journal() && !is_of_no_account(write, state)
            }
            Change::Release(_) => true,
            Change::Deletion(review) => !review.mended(state).is_empty(),
        }
    }

    /// The verdict from `state` alone.
    pub fn decide_on(&mut self, state: &ClusterState) -> Verdict {
        match self {
            Change::Write(review) => review.decide_on(state),
            Change::Release(review) => review.decide_on(state),
            Change::Deletion(_) => Verdict::default(),
        }
    }

    /// The verdict when the journal or a read could not be had.
    pub fn decide_despite(&mut self, state: &ClusterState, why: NotJudged) -> Verdict {
        match self {
            Change::Write(review) => review.decide_despite(state, why),
            Change::Release(_) | Change::Deletion(_) => Verdict::unjudged(why),
        }
    }

    pub fn next_step(&self, situation: &Situation) -> Step {
        match self {
            Change::Write(review) => review.next_step(situation),
            Change::Release(review) => review.next_step(situation),
            Change::Deletion(review) => review.next_step(situation),
        }
    }

    /// Takes in the answer to a read that [`Self::next_step`] asked for.
    pub fn learn(&mut self, lookup: Lookup, found: &[RawObject]) {
        match self {
            Change::Write(review) => review.learn(lookup, found),
            Change::Release(review) => review.reads.note(lookup),
            Change::Deletion(review) => review.reads.note(lookup),
        }
    }

    /// Adds an admitted change to the journal. Says whether the journal must be stored.
    pub fn record(
        &self,
        decision: &mut Decision,
        state: &ClusterState,
        journal: &mut Journal,
        pending: &mut Pending,
        now: Timestamp,
    ) -> bool {
        let (policy, dry_run) = match self {
            Change::Write(review) => (&review.policy, review.write.dry_run),
            Change::Release(review) => (&review.policy, review.release.dry_run),
            Change::Deletion(review) => (&review.policy, false),
        };
        if dry_run || decision.verdict.denies() {
            return false;
        }
        let mut is_changed = journal
            .mended
            .add(&decision.mended, policy.revert_window, now);
        if let Some(plan) = decision.plan.take() {
            is_changed |= journal.plans.replace(plan);
        }
        // A write that no watch will report could never leave the journal.
        if let Change::Write(Review { write, .. }) = self
            && kinds::of(write.id()).is_some_and(|kind| state.follows(kind))
        {
            if journal.append(write, now) {
                pending.add(&state.index, &write.new);
                is_changed = true;
            } else {
                decision.verdict.not_judged = Some(ClusterError::JournalFull.into());
            }
        }
        is_changed
    }
}

/// Nearly every write to a ConfigMap is to one that no claim reads. One that a review has just read may be a pending claim's.
fn is_of_no_account(write: &Write, state: &ClusterState) -> bool {
    write.new.is_config_map()
        && !state.config_maps.was_read_lately(write.id())
        && View::of(&state.index)
            .targets_affected_by(&write.new)
            .is_empty()
}
