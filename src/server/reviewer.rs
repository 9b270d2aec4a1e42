//! Has one admission request answered within its deadline, and records the verdict.

use std::sync::Arc;
use std::time::{Duration, Instant};

use kube::core::admission::AdmissionResponse;
use parking_lot::RwLock;

use super::metrics::Metrics;
use crate::admission::answer::answer;
use crate::admission::verdict::Verdict;
use crate::admission::write::Request;
use crate::cluster::cache::Cache;
use crate::cluster::live::Live;
use crate::policy::Policy;
use crate::rules::finding::Finding;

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
    pub fn new(
        policy: Policy,
        cache: Arc<Cache>,
        live: Option<Live>,
        metrics: Metrics,
    ) -> Reviewer {
        Reviewer {
            policy: RwLock::new(policy.into()),
            cache,
            live,
            metrics,
        }
    }

    pub fn policy(&self) -> Arc<Policy> {
        self.policy.read().clone()
    }

    pub fn set_policy(&self, policy: Policy) {
        *self.policy.write() = policy.into();
    }

    pub async fn review(&self, request: &Request) -> AdmissionResponse {
        let started = Instant::now();
        let policy = self.policy();
        let deadline = tokio::time::sleep(DEADLINE);
        let (verdict, response) = match &self.live {
            Some(live) => answer(request, &policy, live, deadline).await,
            None => answer(request, &policy, &*self.cache, deadline).await,
        };
        self.metrics.record(
            request.namespace.as_deref().unwrap_or_default(),
            &verdict,
            started.elapsed(),
        );
        log(request, &verdict);
        response
    }
}

fn log(request: &Request, verdict: &Verdict) {
    let Request {
        uid,
        name,
        namespace,
        dry_run,
        ..
    } = request;
    let kind = &request.kind.kind;
    let user = &request.user_info.username;
    if let Some(why) = &verdict.not_judged {
        tracing::warn!(uid, kind, namespace, name, user, trouble = %why, "admitted without a full check");
    }
    let allowed = !verdict.denies();
    let log_finding = |finding: &Finding, exempted: Option<&str>| {
        let rule = finding.rule.as_str();
        let severity = finding.severity_when_enforcing().word();
        tracing::info!(
            uid,
            kind,
            namespace,
            name,
            user,
            dry_run,
            allowed,
            rule,
            severity,
            exempted,
            "{}",
            finding.message
        );
    };
    for finding in &verdict.results.findings {
        log_finding(finding, None);
    }
    for (finding, reason) in &verdict.results.exempted {
        log_finding(finding, Some(reason));
    }
}
