//! Judges the writes that wait together, one after another, and appends those that it admits to the journal in one update.

use std::time::Duration;

use foldhash::{HashMap, HashSet};
use futures::channel::oneshot;
use futures::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};

use super::contents::{Journal, PendingWrite};
use super::pending::Pending;
use crate::admission::cluster::{ClusterError, LiveCluster, Lookup};
use crate::admission::decide::lookups;
use crate::admission::decide::step::{RoundState, Step};
use crate::admission::decide::verdict::{NotJudged, Verdict};
use crate::admission::request::change::Change;
use crate::admission::state::{ClusterState, Since};
use crate::index::View;
use crate::model::kinds::Kind;
use crate::model::raw::RawObject;

/// A longer round would lose the compare-and-swap to a replica with fewer writes, again and again.
const MOST_JUDGED: usize = 64;
const MOST_LAPSED: usize = 32;
const READS_AT_ONCE: usize = 16;
/// How soon a review that waits for pending writes is tried again.
const RETRY_AFTER: SignedDuration = SignedDuration::from_millis(40);
/// An expired write that cannot be read by name is dropped anyway after this.
const ABANDONED_AFTER: SignedDuration = SignedDuration::from_mins(10);

pub struct Waiting {
    pub change: Change,
    /// Until then, a denial is put off while pending writes or a lagging watch could lift it.
    pub patient_until: Timestamp,
    pub not_before: Timestamp,
    pub reply: oneshot::Sender<Result<Verdict, NotJudged>>,
}

/// How a round ended.
pub enum Round {
    /// Every write that was due has taken a step.
    Judged,
    /// Nothing was judged, since this watch has not reached the journal's version.
    Behind(&'static Kind),
    /// Another replica changed the journal, so the writes must be judged again.
    Outdated,
}

#[derive(Default)]
pub struct Batch {
    pub waiting: Vec<Waiting>,
    /// The journal as this replica last read or stored it.
    journal: Journal,
    /// Whether to judge on that copy without a read, and leave it to the compare-and-swap to show that it was current.
    is_likely_current: bool,
}

impl Batch {
    pub async fn round(&mut self, cluster: &impl LiveCluster) -> Result<Round, ClusterError> {
        if let Some(journal) = cluster.take_reported_journal() {
            self.journal = journal;
            self.is_likely_current = true;
        }
        let was_just_read = !self.is_likely_current;
        if was_just_read {
            self.read_journal(cluster).await?;
        }
        if let Some(kind) = self.catch_up(cluster).await {
            // After a restore of etcd, the copy holds versions that no watch will reach.
            self.is_likely_current = false;
            return Ok(Round::Behind(kind));
        }
        let lapsed = self.confirm_lapsed(cluster).await;

        let mut next = self.journal.clone();
        let judged = cluster.with_state(|state| {
            next.drop_settled(state, |write| lapsed.covers(write));
            next.forget_finished(&state.index, cluster.now());
            self.judge(state, &mut next, cluster.now())
        });
        if judged.appended {
            next.revision += 1;
            // After an error it is not known whether the update was made.
            let was_likely_current = std::mem::take(&mut self.is_likely_current);
            if !cluster.swap_journal(&next).await? {
                return Ok(Round::Outdated);
            }
            self.journal = next;
            self.is_likely_current = was_likely_current;
        } else if !was_just_read && judged.has_verdicts() {
            self.read_journal(cluster).await?;
            if !self.is_likely_current {
                return Ok(Round::Outdated);
            }
        }
        self.take_steps(cluster, judged.steps).await;
        Ok(Round::Judged)
    }

    /// Answers every waiting write with `why`.
    pub fn fail(&mut self, why: &NotJudged) {
        self.is_likely_current = false;
        for waiting in self.waiting.drain(..) {
            let _ = waiting.reply.send(Err(why.clone()));
        }
    }

    async fn read_journal(&mut self, cluster: &impl LiveCluster) -> Result<(), ClusterError> {
        let journal = cluster.read_journal().await?;
        self.is_likely_current = journal.revision == self.journal.revision;
        self.journal = journal;
        Ok(())
    }

    /// Gives the watches a moment to reach the journal's versions. Returns the kind of one that has not.
    async fn catch_up(&self, cluster: &impl LiveCluster) -> Option<&'static Kind> {
        let mut pause = Duration::from_millis(1);
        loop {
            let behind = cluster.with_state(|state| self.journal.kinds_behind(state));
            let (first, _) = *behind.first()?;
            if pause > Duration::from_millis(32) {
                return Some(first);
            }
            for (kind, version) in behind {
                cluster.expect_version(kind, version);
            }
            cluster.sleep(pause).await;
            pause *= 2;
        }
    }

    /// An expired write may have been stored while a watch was silent, so it lapses only once a read by name has not found it.
    async fn confirm_lapsed(&self, cluster: &impl LiveCluster) -> Lapsed {
        let now = cluster.now();
        let lookups = cluster.with_state(|state| {
            let expired =
                self.journal.pending.iter().filter(|write| {
                    write.expires <= now && write.progress(state) == Since::Unchanged
                });
            expired
                .take(MOST_LAPSED)
                .filter_map(|write| Lookup::of(write.id()))
                .collect()
        });
        let mut answers = read_all(cluster, lookups).await;
        answers.retain(|_, answer| answer.is_ok());
        Lapsed {
            expired_by: now,
            was_read: answers.into_keys().collect(),
        }
    }

    fn judge(&self, state: &ClusterState, journal: &mut Journal, now: Timestamp) -> Judged {
        let removed_claims = journal.removed_claims.layer(state, now);
        let stored = View::of(&state.index);
        let cache = &stored.with(&removed_claims);
        let mut pending = Pending::of(journal, cache);
        let mut judged = Judged::default();
        let due = self
            .waiting
            .iter()
            .enumerate()
            .filter(|(_, waiting)| waiting.not_before <= now);
        for (position, waiting) in due.take(MOST_JUDGED) {
            let mut step = waiting.change.next_step(&RoundState {
                state,
                cache,
                journal,
                pending: &pending,
                now,
                can_wait: now < waiting.patient_until,
            });
            if let Step::Done(decision) = &mut step {
                judged.appended |=
                    waiting
                        .change
                        .record(decision, state, cache, journal, &mut pending, now);
            }
            judged.steps.insert(position, step);
        }
        judged
    }

    /// Sends the verdicts, then makes the reads that the other writes asked for. Those that want the same object share one.
    async fn take_steps(&mut self, cluster: &impl LiveCluster, mut steps: HashMap<usize, Step>) {
        let mut reading = Vec::new();
        let mut doubted = HashSet::default();
        for (position, mut waiting) in std::mem::take(&mut self.waiting).into_iter().enumerate() {
            match steps.remove(&position) {
                // Nobody listens if the deadline has passed meanwhile.
                Some(Step::Done(decision)) => drop(waiting.reply.send(Ok(decision.verdict))),
                Some(Step::Read(lookups)) => reading.push((waiting, lookups)),
                Some(Step::Wait(kinds)) => {
                    doubted.extend(kinds);
                    waiting.not_before = cluster.now() + RETRY_AFTER;
                    self.waiting.push(waiting);
                }
                None => self.waiting.push(waiting),
            }
        }
        for kind in doubted {
            if let Some(watch) = cluster.with_state(|state| state.watch(kind)) {
                cluster.expect_version(kind, watch.position + 1);
            }
        }

        let wanted = reading
            .iter()
            .flat_map(|(_, lookups)| lookups)
            .cloned()
            .collect();
        let answers = read_all(cluster, wanted).await;
        for (mut waiting, lookups) in reading {
            let learnt = lookups.into_iter().try_for_each(|lookup| {
                let found = answers[&lookup].as_ref().map_err(ClusterError::clone)?;
                waiting.change.learn(lookup, found);
                Ok::<(), NotJudged>(())
            });
            match learnt {
                Ok(()) => self.waiting.push(waiting),
                Err(why) => drop(waiting.reply.send(Err(why))),
            }
        }
    }
}

#[derive(Default)]
struct Judged {
    /// By the write's position among those that wait.
    steps: HashMap<usize, Step>,
    appended: bool,
}

impl Judged {
    fn has_verdicts(&self) -> bool {
        self.steps
            .values()
            .any(|step| matches!(step, Step::Done(_)))
    }
}

struct Lapsed {
    expired_by: Timestamp,
    was_read: HashSet<Lookup>,
}

impl Lapsed {
    fn covers(&self, write: &PendingWrite) -> bool {
        if write.expires > self.expired_by {
            return false;
        }
        let is_abandoned = self.expired_by.duration_since(write.expires) > ABANDONED_AFTER;
        is_abandoned || Lookup::of(write.id()).is_none_or(|lookup| self.was_read.contains(&lookup))
    }
}

async fn read_all(
    cluster: &impl LiveCluster,
    lookups: HashSet<Lookup>,
) -> HashMap<Lookup, Result<Vec<RawObject>, ClusterError>> {
    let reads = stream::iter(lookups).map(|lookup| async move {
        let answer = lookups::refresh(cluster, &lookup).await;
        (lookup, answer)
    });
    reads.buffer_unordered(READS_AT_ONCE).collect().await
}
