//! One write's way to its verdict: what must be read or waited for first, and what can be said when that fails.

use std::sync::Arc;

use jiff::Timestamp;

use super::effects::Effects;
use super::lookups::{self, CONSUMER_KINDS};
use super::one_write::decide;
use super::states::States;
use super::step::{Decision, Reads, RoundState, Step};
use super::verdict::{NotJudged, Verdict};
use crate::admission::cluster::{Lookup, Which};
use crate::admission::helm::plan::Plan;
use crate::admission::journal::contents::ReleaseProgress;
use crate::admission::journal::pending::PendingNeighbours;
use crate::admission::journal::waivers::Waiver;
use crate::admission::request::parse::Request;
use crate::admission::request::write::{Write, new_revision};
use crate::admission::state::ClusterState;
use crate::engine::Checker;
use crate::index::reserved::Reserved;
use crate::index::{Index, View};
use crate::model::kept::Names;
use crate::model::kinds::{self, Kind};
use crate::model::object::{Object, Typed};
use crate::model::raw::RawObject;
use crate::model::workload::Workload;
use crate::policy::Policy;
use crate::rules::context::Environment;
use crate::rules::finding::{Basis, Downgrade, Finding, Identity};

#[derive(Clone)]
pub struct Review {
    pub write: Write,
    pub policy: Arc<Policy>,
    /// The digest of the pod template, if the write gives a Deployment another one.
    revision: Option<u64>,
    /// The ReplicaSet whose pod template the write returns to, once that has been found.
    rollback_to: Option<Arc<Object>>,
    pub reads: Reads,
}

impl Review {
    pub fn new(request: &Request, write: Write, policy: &Arc<Policy>) -> Review {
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
    pub fn decide_on(&mut self, state: &ClusterState, now: Timestamp) -> Verdict {
        let cluster = View::of(&state.index);
        if self.revision.is_some() {
            let sets = cluster.all::<Workload>(&kinds::REPLICA_SET, &self.write.id().namespace);
            self.find_rollback(sets.iter().map(|set| set.object));
        }
        self.verdict(state, &cluster, &state.environment(now))
    }

    /// With a stale cache, only an error that no other object could lift still denies.
    pub fn allow_for_missing_reads(
        &self,
        verdict: &mut Verdict,
        state: &ClusterState,
        is_fresh: bool,
        now: Timestamp,
    ) {
        if !is_fresh {
            let certain = self.errors_of_the_object_alone(state, now);
            verdict.tolerate(Downgrade::NotJudged, |finding| {
                !certain.contains(&finding.identity())
            });
        }
        // No cache shows whether it is a rollback, which waives all that hurts only its own workload.
        if self
            .replica_sets()
            .is_some_and(|lookup| !self.reads.include(&lookup))
        {
            verdict.tolerate(Downgrade::NotJudged, |finding| {
                finding.basis != Basis::SharedLimit
            });
        }
    }

    fn errors_of_the_object_alone(&self, state: &ClusterState, now: Timestamp) -> Vec<Identity> {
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
            ..Environment::offline(now)
        };
        let verdict = self.decide_in(&View::of(&only_namespace), &environment);
        verdict.errors().map(Finding::identity).collect()
    }

    pub fn next_step(&self, round: &RoundState) -> Step {
        let RoundState {
            state,
            cache,
            pending,
            can_wait,
            ..
        } = *round;
        let write = &self.write;
        let mut around = pending.around(cache, write);
        let plans = &round.journal.plans;
        let plan = plans.of_write(write);
        let own_release = plan.map(|plan| &plan.release);
        around
            .reserved
            .except
            .insert(write.new.checked_under().clone());
        plans.reserve(&mut around.reserved, cache, own_release, round.now);

        let written = Index::with_only(write.id(), Some(&write.new));
        let likeliest = cache.with(&around.outcomes[0]);
        let after = likeliest.with(&written);
        let mut missing = lookups::missing(&after, &write.new);
        missing.extend(lookups::hiding_the_replicas(&after, &write.new));
        if write.lacks_its_workload {
            missing.push(write.id().clone());
        }
        let mut wanted = round.unread(&after, &write.new);
        // A claim that the write removes stays with the amount that it has now.
        if let Some(old) = &write.old {
            wanted.extend(round.unread(&likeliest, old));
        }
        wanted.extend(lookups::by_name(state, &missing));
        if let Some(step) = self.reads.step(wanted.into_iter()) {
            return step;
        }
        if around.is_truncated && can_wait {
            return Step::Wait(around.objects.iter().filter_map(kinds::of).collect());
        }

        let mut verdict = self.worst_verdict(round, &around);
        if verdict.would_deny() {
            verdict.releases_in_progress = round.releases_behind(&verdict, own_release);
            if let Some(step) = self.step_before_denial(round, &verdict, &around) {
                return step;
            }
            verdict.pending_neighbours = around.objects;
            verdict
                .pending_neighbours
                .extend(round.writes_making_room(&verdict));
        }
        let mut decision = Decision {
            verdict,
            ..Decision::default()
        };
        if !decision.verdict.denies() && !write.dry_run {
            decision.effects = self.effects(round, &likeliest, &decision.verdict, plan);
            if let Some(plan) = plan
                && plan.has_its_room(cache, &around.reserved, round.now)
            {
                decision.release = Some(ReleaseProgress::Continues(plan.release.clone()));
            }
        }
        let replaced = write
            .old
            .as_deref()
            .map(|old| (old, write.replaces_version));
        self.reads.conclude(round, decision, replaced)
    }

    /// The reads or the wait that could still lift the errors of `verdict`.
    fn step_before_denial(
        &self,
        round: &RoundState,
        verdict: &Verdict,
        around: &PendingNeighbours,
    ) -> Option<Step> {
        let ids = lookups::behind_errors(verdict, &self.write, round.cache, round.pending, around);
        let mut wanted = vec![lookups::limit_ranges(&self.write.id().namespace)];
        wanted.extend(self.replica_sets());
        wanted.extend(lookups::by_name(round.state, &ids));
        if let Some(step) = self.reads.step(wanted.into_iter()) {
            return Some(step);
        }
        let doubted = self.doubted_kinds(round, verdict, around);
        (round.can_wait && !doubted.is_empty()).then_some(Step::Wait(doubted))
    }

    fn effects(
        &self,
        round: &RoundState,
        cluster: &View,
        verdict: &Verdict,
        plan: Option<&Plan>,
    ) -> Effects {
        let environment = round.environment();
        let checker = self.checker(&environment);
        let states = States::of(checker, cluster, std::slice::from_ref(&self.write), &[]);
        let mut effects = Effects::of(
            checker,
            cluster,
            &states,
            &round.journal.recently_fixed,
            &round.journal.waivers,
        );
        let before = cluster.with(&states.before);
        let waived = verdict.waived.iter();
        effects
            .waived
            .extend(waived.map(|finding| Waiver::of(finding, &before)));
        if let Some(plan) = plan {
            effects
                .waived
                .extend(plan.end.passed_by(&before, &cluster.with(&states.after)));
        }
        effects
    }

    /// Takes in the answer to a read that [`Self::next_step`] asked for.
    pub fn learn(&mut self, lookup: Lookup, found: &[RawObject]) {
        let decode = |raw: &RawObject| raw.decode(lookup.kind).ok()?;
        if *lookup.kind == kinds::REPLICA_SET {
            let sets: Vec<_> = found.iter().filter_map(decode).collect();
            self.find_rollback(sets.iter());
        }
        self.write.learn(&lookup, found);
        self.reads.note(lookup);
    }

    /// The first verdict with an error, whichever pending writes are stored. With none, the verdict if all of them are.
    fn worst_verdict(&self, round: &RoundState, around: &PendingNeighbours) -> Verdict {
        let mut verdicts = around.outcomes.iter().map(|outcome| {
            self.verdict_with_journal(round, &round.cache.with(outcome), &around.reserved)
        });
        let likeliest = verdicts.next().unwrap_or_default();
        if likeliest.would_deny() {
            return likeliest;
        }
        verdicts.find(Verdict::would_deny).unwrap_or(likeliest)
    }

    /// A revert passes. A write of an admitted release is judged beside its planned neighbours, and warned of what those show.
    fn verdict_with_journal(
        &self,
        round: &RoundState,
        cluster: &View,
        reserved: &Reserved,
    ) -> Verdict {
        let environment = Environment {
            reserved: reserved.clone(),
            ..round.environment()
        };
        let verdict_in = |cluster: &View| {
            let mut verdict = self.verdict(round.state, cluster, &environment);
            round.tolerate_reverts(&mut verdict, &self.policy);
            verdict
        };
        let mut verdict = verdict_in(cluster);
        let plans = &round.journal.plans;
        let Some(plan) = plans.of_write(&self.write) else {
            return verdict;
        };
        if verdict.results.findings.is_empty() {
            return verdict;
        }
        let has_its_room = plan.has_its_room(round.cache, reserved, round.now);
        let was_admitted_with = |finding: &Finding| match finding.overspent {
            Some(_) => has_its_room && plan.end.behind(finding) >= Some(finding.magnitude),
            None => plan.has_fault(finding),
        };
        // Another release may be half written too.
        for mut layer in [
            Index::default(),
            plans.layer_of_others(&plan.release, round.now),
        ] {
            plan.apply_to(&mut layer);
            let mut planned = verdict_in(&cluster.with(&layer));
            planned.tolerate(Downgrade::Release, was_admitted_with);
            if planned.would_deny() {
                continue;
            }
            planned.waived = std::mem::take(&mut verdict.waived);
            let is_only_of_this_step =
                |finding: &&Finding| finding.overspent.is_none() && !plan.has_fault(finding);
            planned
                .waived
                .extend(verdict.errors().filter(is_only_of_this_step).cloned());
            return planned;
        }
        if plan.is_rollback {
            verdict.tolerate(Downgrade::Release, |finding| {
                finding.basis != Basis::SharedLimit
            });
        }
        verdict
    }

    /// The kinds in which a change that is still to be reported could lift the denial.
    fn doubted_kinds(
        &self,
        round: &RoundState,
        verdict: &Verdict,
        around: &PendingNeighbours,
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
                .reserved
                .consumers_of(budget)
                .flat_map(|consumer| round.pending.objects_of(consumer));
            doubted.extend(changing.filter_map(kinds::of));
            if !verdict.releases_in_progress.is_empty()
                || lookups::has_unread_consumers(round.cache, budget)
            {
                doubted.extend(CONSUMER_KINDS);
            }
        }
        doubted
    }

    fn verdict(&self, state: &ClusterState, cluster: &View, environment: &Environment) -> Verdict {
        let mut verdict = self.decide_in(cluster, environment);
        if !state.is_ready() {
            verdict.results.findings.clear();
            verdict.unchecked_limits.clear();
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
            variables: Names::new(),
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
