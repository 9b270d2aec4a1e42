//! Judges the writes that wait together, one after another, and appends those that it admits to the journal in one update.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use futures::channel::oneshot;
use jiff::{SignedDuration, Timestamp};

use super::allowance::Allowance;
use super::contents::{Journal, PendingWrite};
use super::draft::Draft;
use super::late::Unrecorded;
use super::stored::Packed;
use crate::admission::cluster::{ClusterError, LiveCluster, Lookup};
use crate::admission::decide::lookups;
use crate::admission::decide::step::{Decision, Step};
use crate::admission::decide::verdict::{NotJudged, Verdict};
use crate::admission::panics::contained;
use crate::admission::request::change::Change;
use crate::admission::state::{ClusterState, Since};
use crate::model::kinds::Kind;
use crate::model::raw::Version;
use crate::text::Text;

/// A longer round would lose the compare-and-swap to a replica with fewer writes, again and again.
const MOST_JUDGED: usize = 64;
const MOST_LAPSED: usize = 32;
/// How soon a review that waits for pending writes is tried again.
const RETRY_AFTER: SignedDuration = SignedDuration::from_millis(40);
/// While a watch is behind, the API server is asked this often whether the journal's version exists at all.
const CHECK_VERSION_EVERY: SignedDuration = SignedDuration::from_secs(1);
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
    Judged { has_stored: bool },
    /// Nothing was judged, since this watch has not reached the journal's version.
    Behind(&'static Kind),
    /// Another replica changed the journal, so the writes must be judged again.
    Outdated,
}

pub struct Batch {
    pub waiting: Vec<Waiting>,
    unrecorded: Arc<Unrecorded>,
    /// The journal as this replica last read or stored it.
    journal: Arc<Journal>,
    /// Whether to judge on that copy without a read, and leave it to the compare-and-swap to show that it was current.
    is_likely_current: bool,
    version_checked_at: Timestamp,
    allowance: Allowance,
}

impl Batch {
    pub fn new(unrecorded: Arc<Unrecorded>) -> Batch {
        Batch {
            waiting: Vec::new(),
            unrecorded,
            journal: Arc::default(),
            is_likely_current: false,
            version_checked_at: Timestamp::MIN,
            allowance: Allowance::default(),
        }
    }

    /// When the next write is due. One whose namespace has used up its allowance is put off.
    pub fn next_due(&mut self) -> Option<Timestamp> {
        self.waiting.retain(|write| !write.reply.is_canceled());
        for write in &mut self.waiting {
            write.not_before = self
                .allowance
                .ready_at(write.change.namespace())
                .max(write.not_before);
        }
        self.waiting.iter().map(|write| write.not_before).min()
    }

    pub async fn round(&mut self, cluster: &impl LiveCluster) -> Result<Round, ClusterError> {
        if !cluster.with_state(ClusterState::is_ready) {
            self.fail(&NotJudged::NotReady);
            return Ok(Round::Judged { has_stored: false });
        }
        if let Some(journal) = cluster.take_reported_journal() {
            self.journal = journal;
            self.is_likely_current = true;
        }
        let was_just_read = !self.is_likely_current;
        if was_just_read {
            self.read_journal(cluster).await?;
        }
        let behind = self.catch_up(cluster).await;
        if let Some(&(kind, _)) = behind.first() {
            self.repair(cluster, &behind).await?;
            // The copy may be from before a restore of etcd.
            self.is_likely_current = false;
            return Ok(Round::Behind(kind));
        }
        let late = self.unrecorded.records();
        let must_be_stored = !late.is_empty() || self.journal.has_another_version;
        if self.waiting.is_empty() && !must_be_stored {
            return Ok(Round::Judged { has_stored: false });
        }
        let lapsed = self.confirm_lapsed(cluster).await;

        let mut next = Journal::clone(&self.journal);
        for record in &late {
            next.add(record);
        }
        let now = cluster.now();
        let mut judged = cluster.with_state(|state| {
            next.drop_settled(state, |write| lapsed.covers(write));
            if next.has_another_version {
                next.abridge_objects(&state.index);
            }
            Draft::with(&mut next, state, now, |draft| self.judge(draft, now))
        });
        let has_stored = must_be_stored || !judged.appended.is_empty();
        if has_stored {
            let Some(lost_a_write) = self.store(cluster, next, &judged.appended).await? else {
                return Ok(Round::Outdated);
            };
            self.unrecorded.forget(&late);
            judged.lost_a_write.extend(lost_a_write);
        } else if !was_just_read && judged.has_verdicts() {
            self.read_journal(cluster).await?;
            if !self.is_likely_current {
                return Ok(Round::Outdated);
            }
        }
        self.take_steps(cluster, judged).await;
        Ok(Round::Judged { has_stored })
    }

    /// Returns the namespaces that lost a pending write to make room. `None` if another replica got there first.
    async fn store(
        &mut self,
        cluster: &impl LiveCluster,
        mut next: Journal,
        appended: &HashSet<usize>,
    ) -> Result<Option<BTreeSet<Text>>, ClusterError> {
        next.revision = next.revision.wrapping_add(1);
        let (packed, lost_a_write) = Packed::of(next);
        // After an error it is not known whether the update was made.
        let was_likely_current = std::mem::take(&mut self.is_likely_current);
        if !cluster.swap_journal(&packed).await? {
            return Ok(None);
        }
        let namespaces = appended
            .iter()
            .map(|position| self.waiting[*position].change.namespace())
            .collect();
        self.allowance
            .spend(packed.bytes(), &namespaces, cluster.now());
        self.journal = packed.journal;
        self.is_likely_current = was_likely_current;
        Ok(Some(lost_a_write))
    }

    /// After a restore of etcd, the journal can hold a version that the API server has not reached, and that no watch would.
    async fn repair(
        &mut self,
        cluster: &impl LiveCluster,
        behind: &[(&'static Kind, Version)],
    ) -> Result<(), ClusterError> {
        if cluster.now().duration_since(self.version_checked_at) < CHECK_VERSION_EVERY {
            return Ok(());
        }
        let mut next = Journal::clone(&self.journal);
        for &(kind, version) in behind {
            if cluster
                .current_version(kind)
                .await
                .is_some_and(|current| current < version)
            {
                tracing::warn!(
                    kind = kind.name,
                    "the journal is ahead of the API server; repairing it"
                );
                next.stored_up_to.remove(kind.name);
                cluster.expect_version(kind, 0);
            }
        }
        if next.stored_up_to == self.journal.stored_up_to {
            self.version_checked_at = cluster.now();
        } else {
            self.store(cluster, next, &HashSet::default()).await?;
        }
        Ok(())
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

    /// Gives the watches a moment to reach the journal's versions. Returns those that have not, each with its version.
    async fn catch_up(&self, cluster: &impl LiveCluster) -> Vec<(&'static Kind, Version)> {
        let mut pause = Duration::from_millis(1);
        loop {
            let behind = cluster.with_state(|state| self.journal.kinds_behind(state));
            if behind.is_empty() || pause > Duration::from_millis(32) {
                return behind;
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
        let expired: Vec<_> = cluster.with_state(|state| {
            let expired =
                self.journal.pending.iter().filter(|write| {
                    write.expires <= now && write.progress(state) == Since::Unchanged
                });
            expired
                .take(MOST_LAPSED)
                .filter_map(|write| Lookup::of(write.id()))
                .collect()
        });
        let mut answers = lookups::refresh_all(cluster, expired).await;
        answers.retain(|_, answer| answer.is_ok());
        Lapsed {
            expired_by: now,
            was_read: answers.into_keys().collect(),
        }
    }

    fn judge(&self, draft: &mut Draft, now: Timestamp) -> Judged {
        let mut judged = Judged::default();
        for position in self.next_in_turn(now) {
            let waiting = &self.waiting[position];
            let step = contained(|| {
                let mut step = draft.next_step(&waiting.change, now < waiting.patient_until);
                if let Step::Done(decision) = &mut step
                    && draft.add(&waiting.change, decision).is_some()
                {
                    judged.appended.insert(position);
                }
                step
            });
            let failed = || Step::Done(Box::new(Decision::unjudged(NotJudged::Panic)));
            judged.steps.insert(position, step.unwrap_or_else(failed));
        }
        let pending = &draft.pending;
        judged.lost_a_write = draft
            .journal
            .make_room(|id| pending.raises_a_total(id), now);
        judged
    }

    /// The positions of the writes to judge. Namespaces take turns, so that none waits behind all of another's.
    fn next_in_turn(&self, now: Timestamp) -> impl Iterator<Item = usize> {
        let mut counts = HashMap::<&Text, usize>::default();
        let mut due = Vec::new();
        for (position, waiting) in self.waiting.iter().enumerate() {
            if waiting.not_before <= now {
                let turn = counts.entry(waiting.change.namespace()).or_default();
                due.push((*turn, position));
                *turn += 1;
            }
        }
        due.sort_unstable();
        due.into_iter()
            .take(MOST_JUDGED)
            .map(|(_, position)| position)
    }

    /// Sends the verdicts, then makes the reads that the other writes asked for. Those that want the same object share one.
    async fn take_steps(&mut self, cluster: &impl LiveCluster, mut judged: Judged) {
        let mut reading = Vec::new();
        let mut doubted = HashSet::default();
        for (position, mut waiting) in std::mem::take(&mut self.waiting).into_iter().enumerate() {
            match judged.steps.remove(&position) {
                Some(Step::Done(mut decision)) => {
                    if judged.appended.contains(&position)
                        && judged.lost_a_write.contains(waiting.change.namespace())
                    {
                        decision.verdict.not_judged = Some(NotJudged::JournalFull);
                    }
                    // Nobody listens if the deadline has passed meanwhile.
                    let _ = waiting.reply.send(Ok(decision.verdict));
                }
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

        let wanted: Vec<_> = reading
            .iter()
            .flat_map(|(_, lookups)| lookups)
            .cloned()
            .collect();
        let answers = lookups::refresh_all(cluster, wanted).await;
        for (mut waiting, lookups) in reading {
            let learnt = lookups.into_iter().try_for_each(|lookup| {
                let found = answers[&lookup].as_ref().map_err(ClusterError::clone)?;
                contained(|| waiting.change.learn(lookup, found)).ok_or(NotJudged::Panic)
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
    /// The positions of those that changed the journal.
    appended: HashSet<usize>,
    /// The namespaces that lost a pending write to make room.
    lost_a_write: BTreeSet<Text>,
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
