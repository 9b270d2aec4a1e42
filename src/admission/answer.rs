//! Answers one admission request. What cannot be judged is admitted with a warning.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;

use super::cluster::{Cluster, LiveCluster};
use super::decide::verdict::{NotJudged, Verdict};
use super::journal::queue::Queue;
use super::reply::response::{Response, reply};
use super::request::change::Change;
use super::request::parse::Request;
use crate::policy::Policy;

/// How long a request may wait for the journal.
pub struct Deadline<F> {
    pub time_allowed: Duration,
    /// Completes when that time is up.
    pub passed: F,
}

/// `queue` is `None` where there is no API server, so that `cluster` is all there is to know.
/// This takes the objects out of `request`: their trees are many times the size of the body, and a review may wait for seconds.
pub async fn answer(
    request: &mut Request,
    policy: &Arc<Policy>,
    cluster: &impl Cluster,
    queue: Option<&Queue<impl LiveCluster>>,
    deadline: Deadline<impl Future>,
) -> (Verdict, Response) {
    let respond = |request: &Request, change: Option<&Change>, verdict: Verdict| {
        let response = reply(request, change, &verdict, cluster.now());
        (verdict, response)
    };
    let attempt = AssertUnwindSafe(async {
        let mut change = match Change::of(request, policy, cluster) {
            Ok(Some(change)) => change,
            Ok(None) => return respond(request, None, Verdict::default()),
            Err(why) => return respond(request, None, Verdict::unjudged(why)),
        };

        (request.object, request.old_object) = Default::default();
        let verdict = judge(&mut change, cluster, queue, deadline).await;
        respond(request, Some(&change), verdict)
    });
    attempt
        .catch_unwind()
        .await
        .unwrap_or_else(|_| respond(request, None, Verdict::unjudged(NotJudged::Panic)))
}

async fn judge(
    change: &mut Change,
    cluster: &impl Cluster,
    queue: Option<&Queue<impl LiveCluster>>,
    deadline: Deadline<impl Future>,
) -> Verdict {
    let now = cluster.now();
    let is_needed = |queue: &&Queue<_>| {
        let known_journal = || LiveCluster::known_journal(queue.cluster());
        cluster.with_state(|state| {
            state.is_ready() && change.needs_the_journal(state, known_journal, now)
        })
    };
    let Some(queue) = queue.filter(is_needed) else {
        return cluster.with_state(|state| change.decide_on(state, now));
    };
    // The room that others give back would not be seen, and the workload would be held back for as long as that lasts.
    if matches!(change, Change::ScaleUp(_)) && !queue.cluster().is_fresh() {
        return Verdict::unjudged(NotJudged::StaleCache);
    }
    queue
        .judge(change, deadline.time_allowed, deadline.passed)
        .await
}
