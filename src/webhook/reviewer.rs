//! Answers one admission request: gathers what the verdict needs, and records it.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use jiff::Timestamp;
use kube::core::admission::AdmissionResponse;

use super::metrics::Metrics;
use super::reply::reply;
use super::verdict::{self, Verdict};
use super::write::{self, Request, Write};
use crate::cluster::cache::{Cache, State};
use crate::cluster::live::Live;
use crate::engine::{Judge, judged_under};
use crate::index::View;
use crate::model::kinds;
use crate::model::object::Typed;
use crate::model::workload::Workload;
use crate::policy::Policy;
use crate::rules::context::World;

/// Live reads must end well inside the webhook's 3 s timeout, so that a slow one yields a warning and not a failed call.
const DEADLINE: Duration = Duration::from_millis(2500);

pub struct Reviewer {
    pub policy: Policy,
    pub cache: Arc<Cache>,
    /// `None` when the objects came from files.
    pub live: Option<Live>,
    pub metrics: Metrics,
}

impl Reviewer {
    pub async fn review(&self, request: &Request) -> AdmissionResponse {
        let started = Instant::now();
        let (write, trouble) = Write::of(request).map_or_else(|why| (None, Some(why)), |write| (write, None));
        let verdict = match &write {
            Some(write) => AssertUnwindSafe(self.judge(request, write))
                .catch_unwind()
                .await
                .unwrap_or_else(|_| unjudged(Some("an internal error".into()))),
            None => unjudged(trouble),
        };
        self.metrics.record(request.namespace.as_deref().unwrap_or_default(), &verdict, started.elapsed());
        log(request, &verdict);
        reply(request, write.as_ref(), &verdict, Timestamp::now())
    }

    async fn judge(&self, request: &Request, write: &Write) -> Verdict {
        let mut verdict = self.decide(write);
        if let Some(revision) =
            Some(request).filter(|_| verdict.would_deny()).and_then(|request| write::new_revision(request, write))
        {
            match tokio::time::timeout(DEADLINE, self.is_rollback(write, revision))
                .await
                .unwrap_or_else(|_| Err("the API server did not answer in time".into()))
            {
                Ok(true) => verdict.waive(),
                Ok(false) => {}
                Err(why) => verdict.give_up(why),
            }
        }
        verdict
    }

    fn decide(&self, write: &Write) -> Verdict {
        let state = self.cache.0.read();
        let world = World { now: Timestamp::now(), visible: state.watched.clone() };
        let mut verdict = verdict::decide(
            Judge { policy: &self.policy, world: &world, user: Some(&write.user) },
            &View::of(&state.index),
            write,
        );
        if !state.is_ready() {
            verdict.findings.clear();
            verdict.give_up("the cluster's state is still being read".into());
        } else if let Some(why) = undecodable_neighbour(&state, write) {
            verdict.give_up(why);
        }
        verdict
    }

    /// Whether one of the Deployment's ReplicaSets still holds the pod template `revision`.
    async fn is_rollback(&self, write: &Write, revision: u64) -> Result<bool, String> {
        let Some(pod) = Typed::<Workload>::of(&write.new).and_then(|workload| workload.spec().pod.as_deref()) else {
            return Ok(false);
        };
        let namespace = &write.id().namespace;
        let replica_sets = match &self.live {
            Some(live) => live.replica_sets(namespace, &pod.labels).await?,
            None => View::of(&self.cache.0.read().index)
                .all::<Workload>(&kinds::REPLICA_SET, namespace)
                .iter()
                .map(|set| set.object.clone())
                .collect(),
        };
        let own = replica_sets.iter().filter(|set| set.meta.owner.as_ref() == Some(write.id()));
        Ok(own.filter_map(Typed::<Workload>::of).any(|set| set.revision == Some(revision)))
    }
}

fn unjudged(trouble: Option<String>) -> Verdict {
    Verdict { trouble, ..Verdict::default() }
}

fn undecodable_neighbour(state: &State, write: &Write) -> Option<String> {
    let target = judged_under(&write.new);
    let mut neighbours = state.undecodable.iter().filter(|(id, _)| *id != write.id());
    let (id, undecodable) =
        neighbours.find(|(id, undecodable)| id.namespace == target.namespace && undecodable.target == target.name)?;
    Some(format!("cannot read {id}: {}", undecodable.problem))
}

fn log(request: &Request, verdict: &Verdict) {
    let (uid, kind, name, namespace, user) =
        (&request.uid, &request.kind.kind, &request.name, &request.namespace, &request.user_info.username);
    if let Some(trouble) = &verdict.trouble {
        tracing::warn!(uid, kind, namespace, name, user, trouble, "admitted without a full check");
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
