//! The line in which writes wait for the journal. One task serves it, in rounds.

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::channel::{mpsc, oneshot};
use futures::future::{Either, select};
use futures::{FutureExt, Stream, StreamExt};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use super::batch::{Batch, Round, Waiting};
use crate::admission::cluster::LiveCluster;
use crate::admission::decide::verdict::{NotJudged, Verdict};
use crate::admission::request::change::Change;

/// The longest that a denial is put off for pending writes to settle. A short deadline shortens it.
const MOST_PATIENCE: Duration = Duration::from_secs(1);
/// After this many failed rounds in a row, the waiting writes are answered without the journal.
const MOST_FAILURES: u32 = 3;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(50);
const LONGEST_TURN: Duration = Duration::from_millis(100);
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

pub struct Queue {
    submissions: mpsc::UnboundedSender<Submission>,
    progress: Arc<Mutex<Progress>>,
}

impl Queue {
    /// The queue, and the task that must run for anything in it to be judged.
    pub fn new(cluster: impl LiveCluster + Send) -> (Queue, impl Future<Output = ()> + Send) {
        let (submissions, receiver) = mpsc::unbounded();
        let progress = Arc::<Mutex<Progress>>::default();
        let task = serve(cluster, receiver, progress.clone());
        (
            Queue {
                submissions,
                progress,
            },
            task,
        )
    }

    /// Once this gives a verdict that admits the write, every replica takes the write into account.
    pub async fn judge(
        &self,
        change: Change,
        time_allowed: Duration,
    ) -> Result<Verdict, NotJudged> {
        let (reply, verdict) = oneshot::channel();
        let patience = MOST_PATIENCE.min(time_allowed * 2 / 5);
        let change = Arc::new(change);
        // If the task has ended, the reply is dropped with the submission.
        let _ = self.submissions.unbounded_send(Submission {
            change: Arc::downgrade(&change),
            patience,
            reply,
        });
        verdict.await.unwrap_or(Err(NotJudged::Panic))
    }

    /// Why a write has not been judged yet.
    pub fn obstacle(&self, now: Timestamp) -> NotJudged {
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
    progress: Arc<Mutex<Progress>>,
) {
    let mut batch = Batch::default();
    let mut failures = 0;
    while gather(&cluster, &mut submissions, &mut batch.waiting).await {
        let began = cluster.now();
        progress.lock().round_began = Some(began);
        let round = AssertUnwindSafe(batch.round(&cluster)).catch_unwind().await;
        let took = cluster.now().duration_since(began);
        failures = if let Ok(Err(_)) = round {
            failures + 1
        } else {
            0
        };

        let mut pause = Duration::ZERO;
        let obstacle = match round {
            Ok(Ok(Round::Judged)) => {
                // A replica that started its next round at once would win every compare-and-swap.
                let (arrived_meanwhile, _) = submissions.size_hint();
                if arrived_meanwhile > 0 {
                    pause = took.unsigned_abs().min(LONGEST_TURN);
                }
                // A review can take several rounds, each of which the API server slows down.
                if took > SLOW_ROUND {
                    Some(NotJudged::Deadline)
                } else {
                    None
                }
            }
            Ok(Ok(Round::Behind(kind))) => Some(NotJudged::WatchBehind(kind)),
            Ok(Ok(Round::Outdated)) => Some(NotJudged::Contention),
            Ok(Err(error)) => {
                let why = NotJudged::from(error);
                if failures >= MOST_FAILURES {
                    batch.fail(&why);
                }
                pause = PAUSE_AFTER_FAILURE;
                Some(why)
            }
            Err(_) => {
                batch.fail(&NotJudged::Panic);
                None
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

/// Waits until some write is due, and takes in all that have arrived. `false` once the queue is closed.
async fn gather(
    cluster: &impl LiveCluster,
    submissions: &mut mpsc::UnboundedReceiver<Submission>,
    waiting: &mut Vec<Waiting>,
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
    loop {
        while let Ok(submission) = submissions.try_recv() {
            waiting.extend(arrived(submission));
        }
        waiting.retain(|write| !write.reply.is_canceled());
        let Some(next_due) = waiting.iter().map(|write| write.not_before).min() else {
            let Some(submission) = submissions.next().await else {
                return false;
            };
            waiting.extend(arrived(submission));
            continue;
        };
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
            waiting.extend(arrived(submission));
        }
    }
}
