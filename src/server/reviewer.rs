//! Answers one admission request within its deadline, and records the verdict.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use jiff::Timestamp;
use kube::core::admission::AdmissionResponse;
use parking_lot::RwLock;

use super::metrics::Metrics;
use crate::admission::live_snapshot::LiveSnapshot;
use crate::admission::reply::reply;
use crate::admission::review::Review;
use crate::admission::verdict::Verdict;
use crate::admission::write::{Request, Write};
use crate::cluster::cache::Cache;
use crate::cluster::live::Live;
use crate::policy::Policy;

/// Live reads must end inside the webhook's 3 s timeout, so that a slow one yields a warning and not a failed call.
const DEADLINE: Duration = Duration::from_millis(2500);

pub struct Reviewer {
    policy: RwLock<Arc<Policy>>,
    pub cache: Arc<Cache>,
    /// `None` when the objects came from files.
    live: Option<Live>,
    pub metrics: Metrics,
}

impl Reviewer {
    pub fn new(policy: Policy, cache: Arc<Cache>, live: Option<Live>, metrics: Metrics) -> Reviewer {
        Reviewer { policy: RwLock::new(policy.into()), cache, live, metrics }
    }

    pub fn policy(&self) -> Arc<Policy> {
        self.policy.read().clone()
    }

    pub fn set_policy(&self, policy: Policy) {
        *self.policy.write() = policy.into();
    }

    pub async fn review(&self, request: &Request) -> AdmissionResponse {
        let started = Instant::now();
        let (write, not_judged) = Write::of(request, &self.cache).map_or_else(|why| (None, Some(why)), |write| (write, None));
        let verdict = match &write {
            Some(write) => AssertUnwindSafe(self.check(request, write))
                .catch_unwind()
                .await
                .unwrap_or_else(|_| unjudged(Some("an internal error".into()))),
            None => unjudged(not_judged),
        };
        self.metrics.record(request.namespace.as_deref().unwrap_or_default(), &verdict, started.elapsed());
        log(request, &verdict);
        reply(request, write.as_ref(), &verdict, Timestamp::now())
    }

    async fn check(&self, request: &Request, write: &Write) -> Verdict {
        let policy = self.policy();
        let mut review = Review {
            request,
            write,
            policy: &policy,
            cache: &self.cache,
            live: self.live.as_ref(),
            snapshot: LiveSnapshot::default(),
        };
        let outcome = tokio::time::timeout(DEADLINE, review.run())
            .await
            .unwrap_or_else(|_| Err("the API server did not answer in time".into()));
        outcome.unwrap_or_else(|why| {
            let mut verdict = review.decide(Vec::new());
            verdict.give_up(why);
            verdict
        })
    }
}

fn unjudged(not_judged: Option<String>) -> Verdict {
    Verdict { not_judged, ..Verdict::default() }
}

fn log(request: &Request, verdict: &Verdict) {
    let (uid, kind, name, namespace, user) =
        (&request.uid, &request.kind.kind, &request.name, &request.namespace, &request.user_info.username);
    if let Some(not_judged) = &verdict.not_judged {
        tracing::warn!(uid, kind, namespace, name, user, not_judged, "admitted without a full check");
    }
    let all = verdict
        .findings
        .iter()
        .map(|finding| (finding, None))
        .chain(verdict.exempted.iter().map(|(finding, reason)| (finding, Some(reason.as_str()))));
    for (finding, exempted) in all {
        let (rule, severity, allowed) = (finding.rule.id, finding.severity.word(), !verdict.denies());
        tracing::info!(
            uid,
            kind,
            namespace,
            name,
            user,
            dry_run = request.dry_run,
            allowed,
            rule,
            severity,
            exempted,
            "{}",
            finding.message
        );
    }
}
