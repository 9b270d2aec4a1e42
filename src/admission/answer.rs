//! Answers one admission request. Whatever goes wrong on the way admits the write with a warning.

use std::panic::AssertUnwindSafe;
use std::pin::pin;

use futures::FutureExt;
use futures::future::{Either, select};
use jiff::Timestamp;
use kube::core::admission::AdmissionResponse;

use super::cluster::Cluster;
use super::reply::reply;
use super::review::Review;
use super::verdict::{NotJudged, Verdict};
use super::write::{Request, Write};
use crate::policy::Policy;

/// When `deadline` completes, the request is answered from what is known by then.
pub async fn answer(
    request: &Request,
    policy: &Policy,
    cluster: &impl Cluster,
    deadline: impl Future,
) -> (Verdict, AdmissionResponse) {
    let attempt = AssertUnwindSafe(try_answer(request, policy, cluster, deadline));
    attempt
        .catch_unwind()
        .await
        .unwrap_or_else(|_| respond(request, None, Verdict::unjudged(NotJudged::Panic)))
}

async fn try_answer(
    request: &Request,
    policy: &Policy,
    cluster: &impl Cluster,
    deadline: impl Future,
) -> (Verdict, AdmissionResponse) {
    let write = match Write::of(request, cluster) {
        Ok(Some(write)) => write,
        Ok(None) => return respond(request, None, Verdict::default()),
        Err(why) => return respond(request, None, Verdict::unjudged(why)),
    };
    let mut review = Review::new(request, &write, policy, cluster);
    let judged = match select(pin!(review.run()), pin!(deadline)).await {
        Either::Left((judged, _)) => judged,
        Either::Right(_) => Err(NotJudged::Deadline),
    };
    let verdict = judged.unwrap_or_else(|why| {
        let mut verdict = review.decide(Vec::new());
        verdict.give_up(why);
        verdict
    });
    respond(request, Some(&write), verdict)
}

fn respond(
    request: &Request,
    write: Option<&Write>,
    verdict: Verdict,
) -> (Verdict, AdmissionResponse) {
    let response = reply(request, write, &verdict, Timestamp::now());
    (verdict, response)
}
