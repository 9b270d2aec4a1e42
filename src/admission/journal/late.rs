//! Judges a write whose round is late or has failed, on the cache and on the journal as this replica last saw it.
//!
//! What is admitted here counts at once on this replica, and goes into the journal with the next update.

use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::contents::{Journal, Record};
use super::draft::Draft;
use crate::admission::cluster::LiveCluster;
use crate::admission::decide::lookups;
use crate::admission::decide::step::{Decision, Step};
use crate::admission::decide::verdict::{NotJudged, Verdict};
use crate::admission::request::change::Change;
use crate::admission::state::ClusterState;
use crate::index::reserved::PENDING_FOR;

/// The oldest makes room.
const MOST_RECORDS: usize = 1000;

/// What this replica has admitted, and the journal does not have yet.
#[derive(Default)]
pub struct Unrecorded(Mutex<Vec<Arc<Record>>>);

impl Unrecorded {
    pub fn records(&self) -> Vec<Arc<Record>> {
        self.0.lock().clone()
    }

    pub fn forget(&self, stored: &[Arc<Record>]) {
        let is_stored = |record: &_| stored.iter().any(|other| Arc::ptr_eq(record, other));
        self.0.lock().retain(|record| !is_stored(record));
    }

    /// Makes the reads that a round would have made for `change`, as far as the API server answers them.
    pub async fn read_for(&self, change: &mut Change, cluster: &impl LiveCluster) {
        loop {
            let records = self.records();
            let step = with_draft(cluster, &records, |draft, _| draft.next_step(change, false));
            let Step::Read(wanted) = step else {
                return;
            };
            let mut has_failed = false;
            for (lookup, answer) in lookups::refresh_all(cluster, wanted).await {
                match answer {
                    Ok(found) => change.learn(lookup, &found),
                    Err(_) => has_failed = true,
                }
            }
            if has_failed {
                return;
            }
        }
    }

    /// `why` is what kept the round from giving a verdict.
    pub fn decide(
        &self,
        change: &mut Change,
        cluster: &impl LiveCluster,
        why: NotJudged,
    ) -> Verdict {
        // Held to the end, so that two late writes cannot both take the same room.
        let mut records = self.0.lock();
        let (now, is_fresh) = (cluster.now(), cluster.is_fresh());
        let (mut verdict, record) = with_draft(cluster, &records, |draft, state| {
            let mut decision = decision_of(draft, change, state, is_fresh, now);
            let record = draft.add(change, &mut decision);
            (decision.verdict, record)
        });
        records.retain(|record| now.duration_since(record.at).as_secs() < PENDING_FOR);
        records.extend(record.map(Arc::new));
        if records.len() > MOST_RECORDS {
            records.remove(0);
        }
        if verdict.denies() {
            verdict.denied_without_journal = Some(why);
        } else {
            verdict.not_judged = Some(why);
        }
        verdict
    }
}

fn decision_of(
    draft: &Draft,
    change: &mut Change,
    state: &ClusterState,
    is_fresh: bool,
    now: Timestamp,
) -> Decision {
    if let Step::Done(decision) = draft.next_step(change, false) {
        return *decision;
    }
    change.stop_reading();
    let Step::Done(mut decision) = draft.next_step(change, false) else {
        unreachable!("a review that can neither read nor wait comes to a verdict");
    };
    change.allow_for_missing_reads(&mut decision.verdict, state, is_fresh, now);
    *decision
}

fn with_draft<T>(
    cluster: &impl LiveCluster,
    records: &[Arc<Record>],
    work: impl FnOnce(&mut Draft, &ClusterState) -> T,
) -> T {
    let mut journal = Journal::clone(&cluster.known_journal());
    for record in records {
        journal.add(record);
    }
    let now = cluster.now();
    cluster.with_state(|state| {
        journal.drop_settled(state, |write| write.expires <= now);
        Draft::with(&mut journal, state, now, |draft| work(draft, state))
    })
}
