//! The sorts of request that are reviewed, and what each adds to the journal.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::parse::Request;
use super::write::Write;
use crate::admission::cluster::{Cluster, Lookup};
use crate::admission::decide::deletion::DeletionReview;
use crate::admission::decide::review::Review;
use crate::admission::decide::scale_up::ScaleUpReview;
use crate::admission::decide::step::{Decision, Reads, RoundState, Step};
use crate::admission::decide::verdict::{NotJudged, Verdict};
use crate::admission::helm::release::{self, Release};
use crate::admission::helm::review::ReleaseReview;
use crate::admission::journal::contents::{Journal, PendingWrite, Record, ReleaseProgress};
use crate::admission::journal::stored;
use crate::admission::state::ClusterState;
use crate::index::limits::LimitUse;
use crate::index::reserved::{PENDING_FOR, Reserved};
use crate::index::{Index, View};
use crate::model::kinds;
use crate::model::raw::RawObject;
use crate::model::release::RevisionId;
use crate::policy::Policy;
use crate::rules::finding::Downgrade;
use crate::text::Text;

#[derive(Clone)]
pub enum Change {
    Write(Review),
    Release(ReleaseReview),
    Deletion(DeletionReview),
    ScaleUp(ScaleUpReview),
    /// Helm records that a revision has failed.
    Failure(RevisionId),
}

impl Change {
    /// `None` for a request that is never reviewed.
    pub fn of(
        request: &Request,
        policy: &Arc<Policy>,
        cluster: &impl Cluster,
    ) -> Result<Option<Change>, NotJudged> {
        if request.may_be_patched {
            return Ok(ScaleUpReview::of(request, policy, cluster).map(Change::ScaleUp));
        }
        if let Some(release) = Release::of(request)? {
            return Ok(Some(Change::Release(ReleaseReview {
                release: Arc::new(release),
                policy: policy.clone(),
                reads: Reads::default(),
            })));
        }
        if let Some(revision) = release::failed_revision(request) {
            return Ok(Some(Change::Failure(revision)));
        }
        if let Some(deletion) = DeletionReview::of(request, policy) {
            return Ok(Some(Change::Deletion(deletion)));
        }
        let write = Write::of(request, cluster)?;
        Ok(write.map(|write| Change::Write(Review::new(request, write, policy))))
    }

    pub fn needs_the_journal(
        &self,
        state: &ClusterState,
        known_journal: impl FnOnce() -> Arc<Journal>,
        now: Timestamp,
    ) -> bool {
        match self {
            Change::Write(Review { write, .. }) if write.needs_the_journal() => {
                !is_unused_config_map(write, state) && !is_counted_as_its_owner(write, state)
            }
            // Only the release's plan shows whether a warning about the budget would be true at its end.
            Change::Write(Review { write, .. }) => {
                write.release().is_some() && is_on_an_overspent_budget(write, state)
            }
            Change::Release(_) | Change::Failure(_) => true,
            Change::Deletion(review) => review.needs_the_journal(state, now),
            Change::ScaleUp(review) => review.needs_the_journal(state, known_journal),
        }
    }

    /// The verdict from `state` alone.
    pub fn decide_on(&mut self, state: &ClusterState, now: Timestamp) -> Verdict {
        match self {
            Change::Write(review) => review.decide_on(state, now),
            Change::Release(review) => review.decide_on(state, now),
            Change::ScaleUp(review) => review.decide_on(state, now),
            Change::Deletion(_) | Change::Failure(_) => Verdict::default(),
        }
    }

    /// From now on its steps ask for no reads.
    pub fn stop_reading(&mut self) {
        match self {
            Change::Write(review) => review.reads.close(),
            Change::Release(review) => review.reads.close(),
            Change::Deletion(review) => review.reads.close(),
            Change::ScaleUp(review) => review.reads.close(),
            Change::Failure(_) => {}
        }
    }

    /// Turns the errors that cannot be known without the reads into warnings. `is_fresh` says whether the watches keep `state` current.
    pub fn allow_for_missing_reads(
        &self,
        verdict: &mut Verdict,
        state: &ClusterState,
        is_fresh: bool,
        now: Timestamp,
    ) {
        match self {
            Change::Write(review) => review.allow_for_missing_reads(verdict, state, is_fresh, now),
            _ => verdict.tolerate(Downgrade::NotJudged, |_| !is_fresh),
        }
    }

    /// That in which it is made.
    pub fn namespace(&self) -> &Text {
        match self {
            Change::Write(review) => &review.write.id().namespace,
            Change::Release(review) => &review.release.id.namespace,
            Change::Deletion(review) => &review.object.meta.id.namespace,
            Change::ScaleUp(review) => &review.write.id().namespace,
            Change::Failure(revision) => &revision.release.namespace,
        }
    }

    pub fn next_step(&self, round: &RoundState) -> Step {
        match self {
            Change::Write(review) => review.next_step(round),
            Change::Release(review) => review.next_step(round),
            Change::Deletion(review) => review.next_step(round),
            Change::ScaleUp(review) => review.next_step(round),
            Change::Failure(revision) => Step::Done(Box::new(Decision {
                release: Some(ReleaseProgress::Failed(revision.clone())),
                ..Decision::default()
            })),
        }
    }

    /// Takes in the answer to a read that [`Self::next_step`] asked for.
    pub fn learn(&mut self, lookup: Lookup, found: &[RawObject]) {
        match self {
            Change::Write(review) => review.learn(lookup, found),
            Change::Release(review) => review.reads.note(lookup),
            Change::Deletion(review) => review.reads.note(lookup),
            Change::ScaleUp(review) => {
                review.write.learn(&lookup, found);
                review.reads.note(lookup);
            }
            Change::Failure(_) => {}
        }
    }

    /// What the journal must keep of `decision`. `None` unless that lets a change be stored.
    pub fn record(&self, decision: &mut Decision, round: &RoundState) -> Option<Record> {
        let (revert_window, dry_run) = match self {
            Change::Write(review) => (review.policy.revert_window, review.write.dry_run),
            Change::Release(review) => (review.policy.revert_window, review.release.dry_run),
            Change::Deletion(review) => (review.policy.revert_window, false),
            Change::ScaleUp(review) => (0, review.write.dry_run),
            Change::Failure(_) => (0, false),
        };
        if dry_run || decision.verdict.denies() {
            return None;
        }
        Some(Record {
            at: round.now,
            effects: std::mem::take(&mut decision.effects),
            revert_window,
            release: decision.release.take(),
            write: match self {
                Change::Write(review) => as_pending(&review.write, round),
                Change::ScaleUp(review) => as_pending(&review.as_granted(&decision.verdict), round),
                _ => None,
            },
        })
    }
}

fn as_pending(write: &Write, round: &RoundState) -> Option<PendingWrite> {
    // A write that no watch will report could never leave the journal.
    let is_followed = kinds::of(write.id()).is_some_and(|kind| round.state.follows(kind));
    if !write.needs_the_journal() || write.lacks_its_workload || !is_followed {
        return None;
    }
    let written = Index::with_only(write.id(), Some(&write.new));
    let likeliest = round.cache.with(round.pending.newest_layer());
    let object = likeliest.with(&written).abridged(&write.new, round.cache);
    Some(PendingWrite {
        bytes: stored::to_json(&object).len(),
        object: Arc::new(object),
        replaces: write.replaces_version,
        expires: round.now + SignedDuration::from_secs(PENDING_FOR),
    })
}

/// Nearly every write to a ConfigMap is to one that no claim reads. One that a review has just read may be a pending claim's.
fn is_unused_config_map(write: &Write, state: &ClusterState) -> bool {
    if !write.new.is_config_map() || state.wanted.was_read_lately(write.id()) {
        return false;
    }
    // The host in it may be what makes a workload a consumer.
    let cache = View::of(&state.index);
    let written = Index::with_only(write.id(), Some(&write.new));
    [&cache, &cache.with(&written)]
        .iter()
        .all(|view| view.targets_affected_by(&write.new).is_empty())
}

/// KEDA copies a ScaledJob's claim to each of its Jobs, and there can be very many.
fn is_counted_as_its_owner(write: &Write, state: &ClusterState) -> bool {
    if !kinds::JOB.is(write.id()) {
        return false;
    }
    let written = Index::with_only(write.id(), Some(&write.new));
    let cache = View::of(&state.index);
    cache
        .with(&written)
        .scale_target(write.id())
        .object
        .is_none()
}

fn is_on_an_overspent_budget(write: &Write, state: &ClusterState) -> bool {
    let limits =
        View::of(&state.index).all_limits_for(write.new.checked_under(), &Reserved::default());
    limits.iter().any(LimitUse::is_exceeded)
}
