//! The line in which writes wait for the journal. One task serves it, in rounds.

use std::pin::pin;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::channel::{mpsc, oneshot};
use futures::future::{Either, pending, select};
use futures::{Stream, StreamExt};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use super::batch::{Batch, Round, Waiting};
use super::late::Unrecorded;
use crate::admission::cluster::LiveCluster;
use crate::admission::decide::verdict::{NotJudged, Verdict};
use crate::admission::request::change::Change;

/// The longest that a denial is put off for pending writes to settle. A short deadline shortens it.
const MOST_PATIENCE: Duration = Duration::from_secs(1);
/// After this many failed rounds in a row, the waiting writes are answered without the journal.
const MOST_FAILURES: u32 = 3;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(50);
/// After an update of the journal, the other replicas get a turn that is as long as its round was, up to this.
const LONGEST_TURN: Duration = Duration::from_millis(300);
/// A shorter round of theirs soon fits between two writes of even the busiest client.
const LONG_ROUND: SignedDuration = SignedDuration::from_millis(50);
/// With no writes, a round still runs this often. It finds a journal that needs repair, or that another release has written.
const IDLE_ROUND_EVERY: Duration = Duration::from_secs(5);
/// A round that takes longer than this is waiting for the API server.
const SLOW_ROUND: SignedDuration = SignedDuration::from_millis(250);

struct Submission {
    /// The waiting review owns it, so that one which gives up during a long round leaves nothing in the line.
    change: Weak<Change>,
    patience: Duration,
    reply: oneshot::Sender<Result<Verdict, NotJudged>>,
}

/// What the task is doing, so that a write whose deadline passes can be told why.
#[derive(Default)]
struct Progress {
    round_began: Option<Timestamp>,
    /// Why the last round judged nothing.
    obstacle: Option<NotJudged>,
}

pub struct Queue<C> {
    cluster: C,
    submissions: mpsc::UnboundedSender<Submission>,
    progress: Arc<Mutex<Progress>>,
    unrecorded: Arc<Unrecorded>,
}

impl<C: LiveCluster + Clone + Send> Queue<C> {
    /// The queue, and the task that must run for anything in it to be judged.
    pub fn new(cluster: C) -> (Queue<C>, impl Future<Output = ()> + Send) {
        let (submissions, receiver) = mpsc::unbounded();
        let queue = Queue {
            cluster: cluster.clone(),
            submissions,
            progress: Arc::default(),
            unrecorded: Arc::default(),
        };
        let batch = Batch::new(queue.unrecorded.clone());
        let task = serve(cluster, receiver, batch, queue.progress.clone());
        (queue, task)
    }
}

impl<C: LiveCluster> Queue<C> {
    pub fn cluster(&self) -> &C {
        &self.cluster
    }

    /// Once this admits a write in full, every replica takes the write into account. `deadline` completes after `time_allowed`.
    pub async fn judge(
        &self,
        change: &mut Change,
        time_allowed: Duration,
        deadline: impl Future,
    ) -> Verdict {
        let why = {
            let attempt = pin!(self.wait_for_its_round(change, time_allowed));
            match select(attempt, pin!(deadline)).await {
                Either::Left((Ok(verdict), _)) => return verdict,
                Either::Left((Err(why), _)) => why,
                Either::Right(_) => self.obstacle(),
            }
        };
        self.unrecorded.decide(change, &self.cluster, why)
    }

    /// If the round fails or is slow, `change` meanwhile makes the reads that a verdict without it needs.
    async fn wait_for_its_round(
        &self,
        change: &mut Change,
        time_allowed: Duration,
    ) -> Result<Verdict, NotJudged> {
        let (reply, verdict) = oneshot::channel();
        let submitted = Arc::new(change.clone());
        // If the task has ended, the reply is dropped with the submission.
        let _ = self.submissions.unbounded_send(Submission {
            change: Arc::downgrade(&submitted),
            patience: MOST_PATIENCE.min(time_allowed * 2 / 5),
            reply,
        });
        let judged = {
            let read_if_slow = pin!(async {
                self.cluster.sleep(time_allowed * 3 / 5).await;
                self.unrecorded.read_for(change, &self.cluster).await;
                pending().await
            });
            select(verdict, read_if_slow).await.factor_first().0
        };
        let judged = judged.unwrap_or(Err(NotJudged::Panic));
        if judged.is_err() {
            self.unrecorded.read_for(change, &self.cluster).await;
        }
        judged
    }

    /// Why a write has not been judged yet.
    fn obstacle(&self) -> NotJudged {
        let now = self.cluster.now();
        let progress = self.progress.lock();
        if progress
            .round_began
            .is_some_and(|began| now.duration_since(began) > SLOW_ROUND)
        {
            return NotJudged::Deadline;
        }
        progress.obstacle.clone().unwrap_or(NotJudged::Backlog)
    }
}

async fn serve(
    cluster: impl LiveCluster,
    mut submissions: mpsc::UnboundedReceiver<Submission>,
    mut batch: Batch,
    progress: Arc<Mutex<Progress>>,
) {
    let mut failures = 0;
    while gather(&cluster, &mut submissions, &mut batch).await {
        let began = cluster.now();
        progress.lock().round_began = Some(began);
        let round = batch.round(&cluster).await;
        let took = cluster.now().duration_since(began);
        failures = if round.is_err() { failures + 1 } else { 0 };

        let mut pause = Duration::ZERO;
        let obstacle = match round {
            Ok(Round::Judged { has_stored }) => {
                // A replica that started its next round at once would win every compare-and-swap.
                let (arrived_meanwhile, _) = submissions.size_hint();
                if has_stored && (arrived_meanwhile > 0 || took > LONG_ROUND) {
                    pause = took.unsigned_abs().min(LONGEST_TURN);
                }
                // A review can take several rounds, each of which the API server slows down.
                if took > SLOW_ROUND {
                    Some(NotJudged::Deadline)
                } else {
                    None
                }
            }
            Ok(Round::Behind(kind)) => Some(NotJudged::WatchBehind(kind)),
            Ok(Round::Outdated) => Some(NotJudged::Contention),
            Err(error) => {
                let why = NotJudged::from(error);
                if failures >= MOST_FAILURES {
                    batch.fail(&why);
                }
                pause = PAUSE_AFTER_FAILURE;
                Some(why)
            }
        };
        *progress.lock() = Progress {
            round_began: None,
            obstacle,
        };
        if !pause.is_zero() {
            cluster.sleep(pause).await;
        }
    }
}

/// Waits until some write or an idle round is due, and takes in all writes that have arrived. `false` once the queue is closed.
async fn gather(
    cluster: &impl LiveCluster,
    submissions: &mut mpsc::UnboundedReceiver<Submission>,
    batch: &mut Batch,
) -> bool {
    let arrived = |submission: Submission| {
        let now = cluster.now();
        Some(Waiting {
            change: Change::clone(&*submission.change.upgrade()?),
            patient_until: now + submission.patience,
            not_before: now,
            reply: submission.reply,
        })
    };
    let idle_round_at = cluster.now() + IDLE_ROUND_EVERY;
    loop {
        while let Ok(submission) = submissions.try_recv() {
            batch.waiting.extend(arrived(submission));
        }
        let next_due = batch.next_due().unwrap_or(idle_round_at);
        let wait = next_due.duration_since(cluster.now());
        if !wait.is_positive() {
            return true;
        }
        if let Either::Left((submission, _)) =
            select(submissions.next(), pin!(cluster.sleep(wait.unsigned_abs()))).await
        {
            let Some(submission) = submission else {
                return false;
            };
            batch.waiting.extend(arrived(submission));
        }
    }
}
