//! One write's way to its verdict: what must be read or waited for first, and what can be said when that fails.

use std::sync::Arc;

use super::cluster::{Lookup, Which};
use super::decide::decide;
use super::lookups::{self, CONSUMER_KINDS};
use super::mended;
use super::pending::{Pending, Surroundings};
use super::request::Request;
use super::state::ClusterState;
use super::step::{Decision, Reads, Situation, Step};
use super::verdict::{NotJudged, Verdict};
use super::write::{Write, new_revision};
use crate::engine::Checker;
use crate::index::held::Held;
use crate::index::{Index, View};
use crate::model::decode::OwnLabels;
use crate::model::kinds::{self, Kind};
use crate::model::object::{Object, Typed};
use crate::model::raw::RawObject;
use crate::model::workload::Workload;
use crate::policy::Policy;
use crate::rules::context::Environment;
use crate::rules::finding::{Downgrade, Finding, Identity};

#[derive(Clone)]
pub struct Review {
    pub write: Write,
    pub policy: Arc<Policy>,
    /// The digest of the pod template, if the write gives a Deployment another one.
    revision: Option<u64>,
    /// The ReplicaSet whose pod template the write returns to, once that has been found.
    rollback_to: Option<Arc<Object>>,
    reads: Reads,
}

impl Review {
    pub fn new(request: &mut Request, write: Write, policy: &Arc<Policy>) -> Review {
        // Only a write that can be denied is worth the digests.
        let revision = if write.needs_the_journal() {
            new_revision(request, &write)
        } else {
            None
        };
        Review {
            write,
            policy: policy.clone(),
            revision,
            rollback_to: None,
            reads: Reads::default(),
        }
    }

    /// The verdict from `state` alone.
    pub fn decide_on(&mut self, state: &ClusterState) -> Verdict {
        let cluster = View::of(&state.index);
        if self.revision.is_some() {
            let sets = cluster.all::<Workload>(&kinds::REPLICA_SET, &self.write.id().namespace);
            self.find_rollback(sets.iter().map(|set| set.object));
        }
        self.verdict(state, &cluster, Held::default())
    }

    /// The verdict when the journal or a read could not be had. Only an error that no other object could lift still denies.
    pub fn decide_despite(&mut self, state: &ClusterState, why: NotJudged) -> Verdict {
        let mut verdict = self.decide_on(state);
        let certain = self.errors_of_the_object_alone(state);
        for finding in &mut verdict.results.findings {
            if !certain.contains(&finding.identity()) {
                finding.downgrade(Downgrade::NotJudged);
            }
        }
        if !verdict.denies() {
            verdict.not_judged = Some(why);
        }
        verdict
    }

    fn errors_of_the_object_alone(&self, state: &ClusterState) -> Vec<Identity> {
        // KEDA's own HPA and a rollback are not denied, and only other objects or the journal tell whether this is one.
        if self.write.new.meta.owner.is_some()
            || self.revision.is_some()
            || self.write.release().is_some()
        {
            return Vec::new();
        }
        let namespace = kinds::NAMESPACE.id("", &self.write.id().namespace);
        let only_namespace = Index::with_only(&namespace, state.index.get(&namespace));
        let environment = Environment {
            live_kinds: Some(Arc::default()),
            ..Environment::offline()
        };
        let verdict = self.decide_in(&View::of(&only_namespace), &environment);
        verdict.errors().map(Finding::identity).collect()
    }

    pub fn next_step(&self, situation: &Situation) -> Step {
        let Situation {
            state,
            pending,
            can_wait,
            ..
        } = *situation;
        let cache = View::of(&state.index);
        let around = pending.around(&state.index, &self.write);

        let written = Index::with_only(self.write.id(), Some(&self.write.new));
        let likeliest = cache.with(&around.outcomes[0]);
        let after = likeliest.with(&written);
        let mut missing = lookups::missing(&after, &self.write.new);
        missing.extend(lookups::unread_config_maps(
            state,
            pending,
            &after,
            &self.write.new,
        ));
        if let Some(step) = self.reads.step_for_objects(state, &missing) {
            return step;
        }
        if around.is_truncated && can_wait {
            return Step::Wait(around.objects.iter().filter_map(kinds::of).collect());
        }

        let mut verdict = self.worst_verdict(situation, &around);
        if verdict.would_deny() {
            let ids = lookups::behind_errors(&verdict, &self.write, &cache, pending, &around);
            let lists = [
                Some(lookups::limit_ranges(&self.write.id().namespace)),
                self.replica_sets(),
            ];
            if let Some(step) = self.reads.step(
                lists
                    .into_iter()
                    .flatten()
                    .chain(lookups::by_name(state, &ids)),
            ) {
                return step;
            }
            let doubted = self.doubted_kinds(&verdict, &cache, pending, &around);
            if !doubted.is_empty() && can_wait {
                return Step::Wait(doubted);
            }
            verdict.pending_neighbours = around.objects;
        }
        let mended = if verdict.denies() {
            Vec::new()
        } else {
            self.mended(situation)
        };
        let replaced = self
            .write
            .old
            .as_deref()
            .map(|old| (old, self.write.replaces_version));
        self.reads.conclude(
            state,
            Decision {
                verdict,
                mended,
                plan: None,
            },
            replaced,
        )
    }

    /// The errors that the write mends. Those in the middle of a Helm release were never tolerated, and do not count.
    fn mended(&self, situation: &Situation) -> Vec<Finding> {
        let write = &self.write;
        if write.dry_run || situation.journal.plans.of_write(write).is_some() {
            return Vec::new();
        }
        let Some(old) = &write.old else {
            return Vec::new();
        };
        let cache = View::of(&situation.state.index);
        let [before, after] =
            [old, &write.new].map(|object| Index::with_only(write.id(), Some(object)));
        let environment = situation.state.environment();
        mended::between(
            self.checker(&environment),
            &cache.with(&before),
            &cache.with(&after),
            &[old],
        )
    }

    /// Takes in the answer to a read that [`Self::next_step`] asked for.
    pub fn learn(&mut self, lookup: Lookup, found: &[RawObject]) {
        if *lookup.kind == kinds::REPLICA_SET {
            let sets: Vec<_> = found
                .iter()
                .filter_map(|raw| raw.decode(lookup.kind, OwnLabels::Skip).ok()?)
                .collect();
            self.find_rollback(sets.iter());
        }
        self.reads.note(lookup);
    }

    /// The first verdict with an error, whichever pending writes are stored. With none, the verdict if all of them are.
    fn worst_verdict(&self, situation: &Situation, around: &Surroundings) -> Verdict {
        let cache = View::of(&situation.state.index);
        let mut verdicts = around.outcomes.iter().map(|outcome| {
            self.verdict_with_journal(situation, &cache.with(outcome), &around.held)
        });
        let likeliest = verdicts.next().unwrap_or_default();
        if likeliest.would_deny() {
            return likeliest;
        }
        verdicts.find(Verdict::would_deny).unwrap_or(likeliest)
    }

    /// A revert passes, and so does a write of an admitted release that is clean beside its planned neighbours.
    fn verdict_with_journal(&self, situation: &Situation, cluster: &View, held: &Held) -> Verdict {
        let verdict_in = |cluster: &View| {
            let mut verdict = self.verdict(situation.state, cluster, held.clone());
            if verdict.would_deny() {
                verdict.tolerate(&situation.mended_lately(&self.policy), Downgrade::Revert);
            }
            verdict
        };
        let mut verdict = verdict_in(cluster);
        let plans = &situation.journal.plans;
        let Some(plan) = plans.of_write(&self.write).filter(|_| verdict.would_deny()) else {
            return verdict;
        };
        // Another release may be half written too.
        for mut layer in [
            Index::default(),
            plans.layer_of_others(&plan.release, situation.now),
        ] {
            plan.apply_to(&mut layer);
            let mut planned = verdict_in(&cluster.with(&layer));
            planned.tolerate(&plan.faults.iter().cloned().collect(), Downgrade::Release);
            if !planned.would_deny() {
                return planned;
            }
        }
        if plan.is_rollback {
            verdict.tolerate(
                &verdict.errors().map(Finding::fault).collect(),
                Downgrade::Release,
            );
        }
        verdict
    }

    /// The kinds in which a change that is still to be reported could lift the denial.
    fn doubted_kinds(
        &self,
        verdict: &Verdict,
        cache: &View,
        pending: &Pending,
        around: &Surroundings,
    ) -> Vec<&'static Kind> {
        if verdict
            .errors()
            .any(|finding| !self.write.depends_on_others(finding))
        {
            return Vec::new();
        }
        let mut doubted: Vec<_> = around.objects.iter().filter_map(kinds::of).collect();
        for budget in verdict.budgets() {
            let changing = around
                .held
                .consumers_of(budget)
                .flat_map(|consumer| pending.objects_of(consumer));
            doubted.extend(changing.filter_map(kinds::of));
            if lookups::has_unread_consumers(cache, budget) {
                doubted.extend(CONSUMER_KINDS);
            }
        }
        doubted
    }

    fn verdict(&self, state: &ClusterState, cluster: &View, held: Held) -> Verdict {
        let manually_scaled = self
            .write
            .is_manual_scale()
            .then(|| self.write.id().clone());
        let environment = Environment {
            held,
            manually_scaled,
            ..state.environment()
        };
        let mut verdict = self.decide_in(cluster, &environment);
        if !state.is_ready() {
            verdict.results.findings.clear();
            verdict.give_up(NotJudged::NotReady);
        } else if let Some(why) = undecodable_neighbour(state, &self.write) {
            verdict.give_up(why);
        }
        verdict
    }

    fn decide_in(&self, cluster: &View, environment: &Environment) -> Verdict {
        decide(
            self.checker(environment),
            cluster,
            &self.write,
            self.rollback_to.as_deref(),
        )
    }

    fn checker<'a>(&'a self, environment: &'a Environment) -> Checker<'a> {
        Checker {
            policy: &self.policy,
            environment,
            user: Some(&self.write.user),
        }
    }

    /// The read that shows whether the write is a rollback. `None` if it cannot be one.
    fn replica_sets(&self) -> Option<Lookup> {
        self.revision?;
        let pod = Typed::<Workload>::of(&self.write.new)?
            .spec()
            .pod
            .as_deref()?;
        Some(Lookup {
            kind: &kinds::REPLICA_SET,
            namespace: self.write.id().namespace.clone(),
            which: Which::Labelled(pod.labels.0.clone()),
        })
    }

    fn find_rollback<'a>(&mut self, replica_sets: impl Iterator<Item = &'a Arc<Object>>) {
        let own = replica_sets.filter(|set| set.meta.owner.as_deref() == Some(self.write.id()));
        let found = own
            .filter_map(Typed::<Workload>::of)
            .find(|set| set.revision == self.revision);
        self.rollback_to = found.map(|set| set.object.clone());
    }
}

fn undecodable_neighbour(state: &ClusterState, write: &Write) -> Option<NotJudged> {
    let target = write.new.checked_under();
    for (id, undecodable) in &state.undecodable {
        if id != write.id() && id.namespace == target.namespace && undecodable.target == target.name
        {
            return Some(NotJudged::UndecodableNeighbour(
                Box::new(id.clone()),
                undecodable.problem.clone(),
            ));
        }
    }
    None
}
