//! The mutating webhook's review of a write to `/scale`. It cuts a scale-up to what the budgets with `limitScaling` have room for.
//!
//! The count that it grants goes into the journal like any other write, so two replicas never grant the same room.

use std::sync::Arc;

use jiff::Timestamp;

use super::lookups;
use super::step::{Decision, Reads, RoundState, Step};
use super::verdict::{Cut, NotJudged, Verdict};
use crate::admission::cluster::Cluster;
use crate::admission::journal::contents::Journal;
use crate::admission::request::parse::Request;
use crate::admission::request::write::Write;
use crate::admission::state::ClusterState;
use crate::engine::Checker;
use crate::index::{Index, IndexKey, View};
use crate::model::Replicas;
use crate::model::object::Object;
use crate::policy::Policy;
use crate::rules::context::{Context, Environment};
use crate::rules::scaling_limit;
use crate::text::Text;

#[derive(Clone)]
pub struct ScaleUpReview {
    pub write: Write,
    pub policy: Arc<Policy>,
    pub reads: Reads,
}

impl ScaleUpReview {
    /// `None` unless the request raises the count of a `/scale`.
    pub fn of(
        request: &Request,
        policy: &Arc<Policy>,
        cluster: &impl Cluster,
    ) -> Option<ScaleUpReview> {
        let write = Write::to_scale(request, cluster)?;
        (count_of(&write.new) > count_of(write.old.as_ref()?)).then(|| ScaleUpReview {
            write,
            policy: policy.clone(),
            reads: Reads::default(),
        })
    }

    /// Whether the workload may be a consumer of a budget that limits scaling. No other costs a request.
    pub fn needs_the_journal(
        &self,
        state: &ClusterState,
        known_journal: impl FnOnce() -> Arc<Journal>,
    ) -> bool {
        let cache = View::of(&state.index);
        if cache.count_upper_bound(&IndexKey::LimitingScaling) == 0 {
            return false;
        }
        let limits_scaling = |name: &Text| {
            cache
                .budget(name)
                .is_some_and(|budget| budget.limit_scaling)
        };
        let consumer = cache.counted_as(self.write.id());
        let has_a_removed_claim = || {
            let removals = &known_journal().removed_claims.0;
            removals.iter().any(|removal| {
                removal.claim.consumer == consumer.id && limits_scaling(&removal.claim.budget)
            })
        };
        cache.object(self.write.id()).is_none()
            || cache
                .budgets_claimed(&consumer)
                .into_iter()
                .any(limits_scaling)
            || has_a_removed_claim()
    }

    /// The verdict from `state` alone.
    pub fn decide_on(&self, state: &ClusterState, now: Timestamp) -> Verdict {
        if !state.is_ready() {
            return Verdict::unjudged(NotJudged::NotReady);
        }
        self.verdict(&View::of(&state.index), &state.environment(now))
    }

    pub fn next_step(&self, round: &RoundState) -> Step {
        let write = &self.write;
        let mut around = round.pending.around(round.cache, write);
        let mut wanted = round.unread(&round.cache.with(&around.outcomes[0]), &write.new);
        if write.lacks_its_workload {
            wanted.extend(lookups::by_name(
                round.state,
                std::slice::from_ref(write.id()),
            ));
        }
        if let Some(step) = self.reads.step(wanted.into_iter()) {
            return step;
        }
        around
            .reserved
            .except
            .insert(round.cache.counted_as(write.id()).id);
        let environment = Environment {
            reserved: around.reserved,
            ..round.environment()
        };
        let verdicts = around
            .outcomes
            .iter()
            .map(|outcome| self.verdict(&round.cache.with(outcome), &environment));
        let granted = |verdict: &Verdict| {
            verdict
                .cut
                .as_ref()
                .map_or(Replicas::MAX, |cut| cut.replicas)
        };
        Step::Done(Box::new(Decision {
            verdict: verdicts.min_by_key(granted).unwrap_or_default(),
            ..Decision::default()
        }))
    }

    fn verdict(&self, cluster: &View, environment: &Environment) -> Verdict {
        let Write {
            old: Some(old),
            new,
            user,
            ..
        } = &self.write
        else {
            return Verdict::default();
        };
        let layer = Index::with_only(&old.meta.id, Some(old));
        let before = cluster.with(&layer);
        let consumer = before.counted_as(&old.meta.id);
        let checker = Checker {
            policy: &self.policy,
            environment,
            user: Some(user),
        };
        let effective = checker.effective(&before, &consumer.id);
        let cx = Context {
            view: &before,
            environment,
            settings: &effective.settings,
        };
        let cut = scaling_limit::of(&cx, &consumer).and_then(|limit| {
            // Under Flagger, one consumer has two workloads.
            let of_the_other = consumer.spec_replicas()? - count_of(old);
            let replicas = (limit.pods - of_the_other).max(count_of(old));
            (replicas < count_of(new)).then(|| Cut {
                message: format!(
                    "{} asked for {}, but {}",
                    old.meta.id,
                    count_of(new),
                    limit.holding_at(replicas)
                ),
                workload: old.clone(),
                budget: limit.budget,
                replicas,
            })
        });
        Verdict {
            mode: effective.mode,
            cut,
            ..Verdict::default()
        }
    }

    /// The write that the API server goes on with.
    pub fn as_granted(&self, verdict: &Verdict) -> Write {
        let mut write = self.write.clone();
        if let Some(cut) = verdict.enforced_cut() {
            write.new = Arc::new(write.new.with_replicas(cut.replicas));
        }
        write
    }
}

fn count_of(workload: &Object) -> Replicas {
    workload.replicas().map_or(0, |(replicas, _)| replicas)
}
