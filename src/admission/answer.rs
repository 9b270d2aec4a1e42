//! Answers one admission request. What cannot be judged is admitted with a warning.

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{Either, select};
use jiff::Timestamp;
use kube::core::admission::AdmissionResponse;

use super::cluster::Cluster;
use super::queue::Queue;
use super::reply::reply;
use super::review::Review;
use super::state::ClusterState;
use super::verdict::{NotJudged, Verdict};
use super::write::{Request, Write};
use crate::policy::Policy;

/// How long a request may wait for the journal.
pub struct Deadline<F> {
    pub time_allowed: Duration,
    /// Completes when that time is up.
    pub passed: F,
}

/// `queue` is `None` where there is no API server, so that `cluster` is all there is to know.
pub async fn answer(
    request: &Request,
    policy: &Arc<Policy>,
    cluster: &impl Cluster,
    queue: Option<&Queue>,
    deadline: Deadline<impl Future>,
) -> (Verdict, AdmissionResponse) {
    let attempt = AssertUnwindSafe(async {
        let write = match Write::of(request, cluster) {
            Ok(Some(write)) => write,
            Ok(None) => return respond(request, None, Verdict::default()),
            Err(why) => return respond(request, None, Verdict::unjudged(why)),
        };
        let mut review = Review::new(request, write, policy);
        let verdict = judge(&mut review, cluster, queue, deadline).await;
        respond(request, Some(&review.write), verdict)
    });
    attempt
        .catch_unwind()
        .await
        .unwrap_or_else(|_| respond(request, None, Verdict::unjudged(NotJudged::Panic)))
}

async fn judge(
    review: &mut Review,
    cluster: &impl Cluster,
    queue: Option<&Queue>,
    deadline: Deadline<impl Future>,
) -> Verdict {
    let queue = match queue {
        Some(queue)
            if review.write.needs_the_journal() && cluster.with_state(ClusterState::is_ready) =>
        {
            queue
        }
        _ => return cluster.with_state(|state| review.decide_on(state)),
    };
    let judging = queue.judge(review.clone(), deadline.time_allowed);
    let judged = match select(pin!(judging), pin!(deadline.passed)).await {
        Either::Left((judged, _)) => judged,
        Either::Right(_) => Err(queue.obstacle(Timestamp::now())),
    };
    judged.unwrap_or_else(|why| cluster.with_state(|state| review.decide_despite(state, why)))
}

fn respond(
    request: &Request,
    write: Option<&Write>,
    verdict: Verdict,
) -> (Verdict, AdmissionResponse) {
    let response = reply(request, write, &verdict, Timestamp::now());
    (verdict, response)
}
