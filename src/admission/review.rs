//! One write's way to its verdict: the cache, live reads where they matter, and reservations.

use std::sync::Arc;

use jiff::Timestamp;

use super::cluster::{Cluster, ClusterError, Query};
use super::decide::decide;
use super::live_snapshot::LiveSnapshot;
use super::reserve;
use super::state::ClusterState;
use super::verdict::{NotJudged, Verdict};
use super::write::{Request, Write, new_revision};
use crate::engine::Checker;
use crate::index::View;
use crate::model::budget::Reservation;
use crate::model::kinds;
use crate::model::object::{Object, Spec, Typed};
use crate::model::workload::Workload;
use crate::policy::Policy;
use crate::rules::context::Environment;

/// A neighbour may name another, as an autoscaler names its target. Real chains end sooner than this.
const MOST_ROUNDS: usize = 4;

pub struct Review<'a, C> {
    request: &'a Request,
    write: &'a Write,
    policy: &'a Policy,
    cluster: &'a C,
    snapshot: LiveSnapshot,
    /// The ReplicaSet whose pod template the write returns to, once that has been found.
    rollback_to: Option<Arc<Object>>,
}

impl<'a, C: Cluster> Review<'a, C> {
    pub fn new(request: &'a Request, write: &'a Write, policy: &'a Policy, cluster: &'a C) -> Self {
        Review {
            request,
            write,
            policy,
            cluster,
            snapshot: LiveSnapshot::default(),
            rollback_to: None,
        }
    }

    /// Runs `read` on the cluster as best known.
    fn with_cluster<T>(&self, read: impl FnOnce(&ClusterState, &View) -> T) -> T {
        self.cluster.with_state(|state| {
            let layer = self.snapshot.layer(&state.index);
            read(state, &View::of(&state.index).with(&layer))
        })
    }

    /// The verdict on what has been read so far.
    pub fn decide(&self, pending: Vec<Reservation>) -> Verdict {
        self.with_cluster(|state, cluster| {
            let manually_scaled = self
                .write
                .is_manual_scale()
                .then(|| self.write.id().clone());
            let environment = Environment {
                pending,
                manually_scaled,
                ..state.environment()
            };
            let checker = Checker {
                policy: self.policy,
                environment: &environment,
                user: Some(&self.write.user),
            };
            let mut verdict = decide(checker, cluster, self.write, self.rollback_to.as_deref());
            if !state.is_ready() {
                verdict.results.findings.clear();
                verdict.give_up(NotJudged::NotReady);
            } else if let Some(why) = undecodable_neighbour(state, self.write) {
                verdict.give_up(why);
            }
            verdict
        })
    }

    pub async fn run(&mut self) -> Result<Verdict, NotJudged> {
        let live = self.cluster;
        if !live.is_live() || !self.write.needs_fresh_facts() {
            return self.decide_with_rollback(&[]).await;
        }
        for _ in 0..MOST_ROUNDS {
            let missing = live.with_state(|state| self.snapshot.missing(state, self.write));
            if missing.is_empty() {
                break;
            }
            self.snapshot.read(live, missing).await?;
        }
        let mut wanted =
            self.with_cluster(|_, cluster| reserve::wanted(cluster, self.write, Timestamp::now()));
        let all_wanted = wanted.clone();
        let mut verdict = self.confirmed(live, &all_wanted).await?;
        while let Some(own) = wanted
            .last()
            .cloned()
            .filter(|_| !verdict.denies() && !self.write.dry_run)
        {
            let turn = live.turn_on(&own.budget).await;
            self.snapshot
                .read(live, Query::one(&kinds::BUDGET.id("", &own.budget)))
                .await?;
            if self.decide_with(&all_wanted).denies() {
                drop(turn);
                verdict = self.confirmed(live, &all_wanted).await?;
                continue;
            }
            let entered = self.snapshot.ledger(&own.budget).map(|ledger| {
                self.with_cluster(|_, cluster| {
                    reserve::entered(ledger, &own, cluster, Timestamp::now())
                })
            });
            if match entered.transpose()? {
                Some(ledger) => live.swap(&ledger).await?,
                None => true,
            } {
                wanted.pop();
            }
        }
        Ok(verdict)
    }

    fn decide_with(&self, wanted: &[Reservation]) -> Verdict {
        self.decide(reserve::pending(&self.snapshot, wanted, Timestamp::now()))
    }

    /// The verdict, after a live look at whatever else an error in it rests on.
    async fn confirmed(&mut self, live: &C, wanted: &[Reservation]) -> Result<Verdict, NotJudged> {
        let verdict = self.decide_with(wanted);
        if !verdict.would_deny() {
            return Ok(verdict);
        }
        let fields = verdict
            .errors()
            .flat_map(|finding| finding.fields())
            .filter(|field| field.id() != self.write.id());
        let mut queries: Vec<_> = fields
            .filter_map(|field| Query::one(field.id()))
            .filter(|query| !self.snapshot.has_read(query))
            .collect();
        let overspent: Vec<_> = wanted
            .iter()
            .filter(|own| {
                verdict
                    .errors()
                    .any(|finding| finding.subject == own.budget)
            })
            .cloned()
            .collect();
        let pending = reserve::pending(&self.snapshot, &overspent, Timestamp::now());
        queries.extend(self.with_cluster(|state, cluster| {
            reserve::confirming(state, cluster, &overspent, &pending)
        }));
        let just_read = |reservation: &Reservation| {
            queries.contains(&Query::all(&kinds::HPA, &reservation.consumer.namespace))
        };
        self.snapshot.read(live, queries.clone()).await?;
        let settled: Vec<_> = pending
            .into_iter()
            .filter(|other| {
                just_read(other)
                    && live.with_state(|state| reserve::is_settled(state, &self.snapshot, other))
            })
            .collect();
        self.snapshot.settled.extend(settled);
        self.decide_with_rollback(wanted).await
    }

    /// Before it lets an error stand, this looks whether the write returns to a pod template that a ReplicaSet still holds.
    async fn decide_with_rollback(&mut self, wanted: &[Reservation]) -> Result<Verdict, NotJudged> {
        let verdict = self.decide_with(wanted);
        if !verdict.would_deny() {
            return Ok(verdict);
        }
        self.rollback_to = self.find_rollback().await?;
        if self.rollback_to.is_none() {
            return Ok(verdict);
        }
        Ok(self.decide_with(wanted))
    }

    async fn find_rollback(&self) -> Result<Option<Arc<Object>>, ClusterError> {
        let Some(revision) = new_revision(self.request, self.write) else {
            return Ok(None);
        };
        let Spec::Workload(Workload { pod: Some(pod), .. }) = &self.write.new.spec else {
            return Ok(None);
        };
        let id = self.write.id();
        let sets = self
            .cluster
            .replica_sets(&id.namespace, &pod.labels)
            .await?;
        let own = sets
            .iter()
            .filter(|set| set.meta.owner.as_ref() == Some(id));
        let found = own
            .filter_map(Typed::<Workload>::of)
            .find(|set| set.revision == Some(revision));
        Ok(found.map(|set| set.object.clone()))
    }
}

fn undecodable_neighbour(state: &ClusterState, write: &Write) -> Option<NotJudged> {
    let target = write.new.checked_under();
    let mut neighbours = state.undecodable.iter().filter(|(id, _)| *id != write.id());
    let (id, undecodable) = neighbours.find(|(id, undecodable)| {
        id.namespace == target.namespace && undecodable.target == target.name
    })?;
    Some(NotJudged::UndecodableNeighbour(
        Box::new(id.clone()),
        undecodable.problem.clone(),
    ))
}
