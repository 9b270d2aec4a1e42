//! One write's way to its verdict: the cache, live reads where they matter, and reservations.

use jiff::Timestamp;

use super::live_snapshot::LiveSnapshot;
use super::reserve;
use super::verdict::{self, Verdict};
use super::write::{self, Request, Write};
use crate::cluster::cache::{Cache, State};
use crate::cluster::ledger;
use crate::cluster::live::{Live, Query};
use crate::engine::Checker;
use crate::engine::checker::judged_under;
use crate::index::View;
use crate::model::budget::Reservation;
use crate::model::kinds;
use crate::model::object::Typed;
use crate::model::workload::Workload;
use crate::policy::Policy;
use crate::rules::context::Environment;

/// A neighbour may name another, as an autoscaler names its target. Real chains end sooner than this.
const MOST_ROUNDS: usize = 4;

pub struct Review<'a> {
    pub request: &'a Request,
    pub write: &'a Write,
    pub policy: &'a Policy,
    pub cache: &'a Cache,
    pub live: Option<&'a Live>,
    pub snapshot: LiveSnapshot,
}

impl Review<'_> {
    /// Runs `read` on the cluster as best known. The lock is never held across an await.
    fn with_cluster<T>(&self, read: impl FnOnce(&State, &View) -> T) -> T {
        let state = self.cache.0.read();
        let (cache, layer) = (View::of(&state.index), self.snapshot.layer(&state.index));
        read(&state, &cache.with(&layer))
    }

    /// The verdict on what has been read so far.
    pub fn decide(&self, pending: Vec<Reservation>) -> Verdict {
        self.with_cluster(|state, cluster| {
            let environment = Environment {
                pending,
                rescaled: self.write.is_manual_scale().then(|| self.write.id().clone()),
                ..state.environment()
            };
            let mut verdict = verdict::decide(
                Checker { policy: self.policy, environment: &environment, user: Some(&self.write.user) },
                cluster,
                self.write,
            );
            if !state.is_ready() {
                verdict.findings.clear();
                verdict.give_up("the cluster's state is still being read".into());
            } else if let Some(why) = undecodable_neighbour(state, self.write) {
                verdict.give_up(why);
            }
            verdict
        })
    }

    pub async fn run(&mut self) -> Result<Verdict, String> {
        let Some(live) = self.live.filter(|_| self.write.needs_fresh_facts()) else {
            return self.unless_rollback(self.decide(Vec::new())).await;
        };
        for _ in 0..MOST_ROUNDS {
            let missing = self.snapshot.missing(&self.cache.0.read(), self.write);
            if missing.is_empty() {
                break;
            }
            self.snapshot.read(live, missing).await?;
        }
        let mut wanted = self.with_cluster(|_, cluster| reserve::wanted(cluster, self.write, Timestamp::now()));
        let all_wanted = wanted.clone();
        let mut verdict = self.confirmed(live, &all_wanted).await?;
        while let Some(own) = wanted.last().filter(|_| !verdict.denies() && !self.write.dry_run) {
            let turn = live.turns.get(&own.budget);
            let turn = turn.lock().await;
            self.snapshot.read(live, Query::one(&kinds::BUDGET.id("", &own.budget))).await?;
            if !verdict.was_waived && self.decide_with(&all_wanted).denies() {
                drop(turn);
                verdict = self.confirmed(live, &all_wanted).await?;
                continue;
            }
            let entered = self
                .snapshot
                .ledger(&own.budget)
                .map(|ledger| self.with_cluster(|_, cluster| reserve::entered(ledger, own, cluster, Timestamp::now())));
            if match entered.transpose()? {
                Some(ledger) => ledger::swap(&live.client, &ledger).await?,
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
    async fn confirmed(&mut self, live: &Live, wanted: &[Reservation]) -> Result<Verdict, String> {
        let verdict = self.decide_with(wanted);
        if !verdict.would_deny() {
            return Ok(verdict);
        }
        let fields = verdict.errors().flat_map(|finding| finding.fields()).filter(|field| field.id() != self.write.id());
        let mut queries: Vec<_> =
            fields.filter_map(|field| Query::one(field.id())).filter(|query| !self.snapshot.has_read(query)).collect();
        let overspent: Vec<_> =
            wanted.iter().filter(|own| verdict.errors().any(|finding| finding.subject == own.budget)).cloned().collect();
        let pending = reserve::pending(&self.snapshot, &overspent, Timestamp::now());
        queries.extend(self.with_cluster(|state, cluster| reserve::confirming(state, cluster, &overspent, &pending)));
        let just_read = |reservation: &Reservation| queries.contains(&Query::all(&kinds::HPA, &reservation.consumer.namespace));
        self.snapshot.read(live, queries.clone()).await?;
        let settled: Vec<_> = pending
            .into_iter()
            .filter(|other| just_read(other) && reserve::is_settled(&self.cache.0.read(), &self.snapshot, other))
            .collect();
        self.snapshot.settled.extend(settled);
        self.unless_rollback(self.decide_with(wanted)).await
    }

    /// Waives the errors of a Deployment's return to a pod template that one of its ReplicaSets still holds.
    async fn unless_rollback(&self, mut verdict: Verdict) -> Result<Verdict, String> {
        let Some(revision) = verdict.would_deny().then(|| write::new_revision(self.request, self.write)).flatten() else {
            return Ok(verdict);
        };
        let Some(pod) = Typed::<Workload>::of(&self.write.new).and_then(|workload| workload.spec().pod.as_deref()) else {
            return Ok(verdict);
        };
        let id = self.write.id();
        let replica_sets = match self.live {
            Some(live) => live.replica_sets(&id.namespace, &pod.labels).await?,
            None => self.with_cluster(|_, cluster| {
                cluster.all::<Workload>(&kinds::REPLICA_SET, &id.namespace).iter().map(|set| set.object.clone()).collect()
            }),
        };
        let own = replica_sets.iter().filter(|set| set.meta.owner.as_ref() == Some(id));
        if own.filter_map(Typed::<Workload>::of).any(|set| set.revision == Some(revision)) {
            verdict.waive();
        }
        Ok(verdict)
    }
}

fn undecodable_neighbour(state: &State, write: &Write) -> Option<String> {
    let target = judged_under(&write.new);
    let mut neighbours = state.undecodable.iter().filter(|(id, _)| *id != write.id());
    let (id, undecodable) =
        neighbours.find(|(id, undecodable)| id.namespace == target.namespace && undecodable.target == target.name)?;
    Some(format!("cannot read {id}: {}", undecodable.problem))
}
