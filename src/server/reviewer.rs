//! Has one admission request answered within its deadline, and records the verdict.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::RwLock;
use tokio::sync::mpsc;

use super::metrics::Metrics;
use crate::admission::answer::{Deadline, answer};
use crate::admission::decide::verdict::{Cut, Verdict};
use crate::admission::journal::queue::Queue;
use crate::admission::reply::response::Response;
use crate::admission::request::parse::Request;
use crate::cluster::cache::Cache;
use crate::cluster::live::Live;
use crate::model::measure::Measurements;
use crate::policy::Policy;
use crate::rules::finding::Finding;

pub struct Reviewer {
    /// Only the audit reads these.
    pub measurements: parking_lot::Mutex<Arc<Measurements>>,
    policy: RwLock<Arc<Policy>>,
    pub cache: Arc<Cache>,
    /// `None` when the objects came from files.
    queue: Option<Queue<Live>>,
    pub metrics: Metrics,
    /// To the task that creates their Events.
    cuts: mpsc::Sender<Cut>,
}

impl Reviewer {
    pub fn new(
        policy: Policy,
        cache: Arc<Cache>,
        queue: Option<Queue<Live>>,
        metrics: Metrics,
        cuts: mpsc::Sender<Cut>,
    ) -> Reviewer {
        Reviewer {
            measurements: Default::default(),
            policy: RwLock::new(policy.into()),
            cache,
            queue,
            metrics,
            cuts,
        }
    }

    pub fn policy(&self) -> Arc<Policy> {
        self.policy.read().clone()
    }

    pub fn set_policy(&self, policy: Policy) {
        *self.policy.write() = policy.into();
    }

    pub async fn review(&self, request: &mut Request, deadline: Instant) -> Response {
        let started = Instant::now();
        let policy = self.policy();
        let deadline = Deadline {
            time_allowed: deadline.saturating_duration_since(started),
            passed: tokio::time::sleep_until(deadline.into()),
        };
        let (verdict, response) = answer(
            request,
            &policy,
            &*self.cache,
            self.queue.as_ref(),
            deadline,
        )
        .await;
        self.metrics.record(
            request.namespace.as_deref().unwrap_or_default(),
            &verdict,
            started.elapsed(),
        );
        if !request.dry_run {
            self.metrics.record_cut(&verdict);
            if let Some(cut) = verdict.enforced_cut() {
                // If the line is full, the autoscaler's next sync brings it back.
                let _ = self.cuts.try_send(cut.clone());
            }
        }
        log(request, &verdict);
        response
    }
}

fn log(request: &Request, verdict: &Verdict) {
    let Request { uid, dry_run, .. } = request;
    let kind = request.kind.kind.as_str();
    let namespace = request.namespace.as_deref();
    let name = request.name.as_str();
    let user = &request.user.name;
    if let Some(why) = &verdict.not_judged {
        tracing::warn!(uid, kind, namespace, name, user, trouble = %why, "admitted without a full check");
    }
    if let Some(cut) = &verdict.cut {
        let is_cut = verdict.enforced_cut().is_some();
        tracing::info!(uid, namespace, name, user, dry_run, is_cut, budget = %cut.budget, "{}", cut.message);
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
