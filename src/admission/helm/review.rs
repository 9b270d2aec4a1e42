//! The decision on a whole Helm release: deny only the errors that its end state adds or makes worse.

use std::sync::Arc;

use jiff::Timestamp;

use super::end_state::EndState;
use super::plan::Plan;
use super::planned_demands::PlannedDemands;
use super::release::{Action, Release};
use crate::admission::cluster::Lookup;
use crate::admission::decide::blame::{Blame, Comparison, Proposal, Rollback};
use crate::admission::decide::grants;
use crate::admission::decide::lookups::{self, CONSUMER_KINDS};
use crate::admission::decide::states::States;
use crate::admission::decide::step::{Decision, Reads, RoundState, Step};
use crate::admission::decide::verdict::{NotJudged, Verdict};
use crate::admission::journal::contents::ReleaseProgress;
use crate::admission::journal::waivers::Waiver;
use crate::admission::state::ClusterState;
use crate::engine::Checker;
use crate::engine::pipeline::Baselined;
use crate::engine::results::Results;
use crate::index::{Index, View};
use crate::model::id::Id;
use crate::model::kinds;
use crate::policy::{EffectivePolicy, Policy};
use crate::rules::context::Environment;
use crate::rules::finding::{Finding, Identity, Severity};

#[derive(Clone)]
pub struct ReleaseReview {
    pub release: Arc<Release>,
    pub policy: Arc<Policy>,
    pub reads: Reads,
}

/// A verdict, and what the end state comes to.
struct Judged {
    verdict: Verdict,
    /// All its errors, old ones included.
    faults: Vec<(Identity, i128)>,
    demands: PlannedDemands,
}

impl ReleaseReview {
    /// The verdict from `state` alone.
    pub fn decide_on(&self, state: &ClusterState, now: Timestamp) -> Verdict {
        if !state.is_ready() {
            return Verdict::unjudged(NotJudged::NotReady);
        }
        let cluster = View::of(&state.index);
        let environment = state.environment(now);
        let ends = EndState::possible(&self.release, &cluster, &environment, &[]);
        let (judged, _) = best(&ends, |end| self.judge(&environment, &cluster, end));
        if self.is_left_to_its_writes(&judged.verdict) {
            Verdict::default()
        } else {
            judged.verdict
        }
    }

    /// A release whose Secret is elsewhere may be for a namespace that is excluded from the webhook, so it must not be denied here.
    fn is_left_to_its_writes(&self, verdict: &Verdict) -> bool {
        self.release.is_stored_elsewhere && verdict.would_deny()
    }

    pub fn next_step(&self, round: &RoundState) -> Step {
        let RoundState { cache, journal, .. } = *round;
        let (own_pending, others_pending): (Vec<_>, Vec<_>) = round
            .pending
            .newest()
            .cloned()
            .partition(|object| self.release.renders(&object.meta.id));
        if !own_pending.is_empty() && round.can_wait {
            let ids = own_pending.iter().map(|object| &object.meta.id);
            return Step::Wait(ids.filter_map(kinds::of).collect());
        }

        let left_behind = journal.revisions.left_behind(&self.release);
        let ends = EndState::possible(&self.release, cache, &round.environment(), &left_behind);
        if let Some(step) = self.reads.step(self.unread(round, &ends[0]).into_iter()) {
            return step;
        }

        let others_pending = Index::from_iter(others_pending);
        let (mut judged, end) = best(&ends, |end| self.worst(round, &others_pending, end));
        if judged.verdict.would_deny() {
            judged.verdict.releases_in_progress =
                round.releases_behind(&judged.verdict, Some(&self.release.id));
            if let Some(step) = self.step_before_denial(round, &judged.verdict) {
                return step;
            }
            let making_room = round.writes_making_room(&judged.verdict);
            judged.verdict.pending_neighbours.extend(making_room);
        }
        if self.is_left_to_its_writes(&judged.verdict) {
            return Step::Done(Box::default());
        }
        let created = judged.verdict.created.clone();
        let revision = journal.revisions.next(&self.release, created, round.now);
        let plan = self.plan(round, end, judged.faults, judged.demands);
        let mut decision = Decision {
            verdict: judged.verdict,
            release: Some(ReleaseProgress::Admitted(Box::new(plan), revision)),
            ..Decision::default()
        };
        let waived = decision.verdict.waived.iter();
        decision.effects.waived = waived.map(|finding| Waiver::of(finding, cache)).collect();
        Step::Done(Box::new(decision))
    }

    /// The reads of what the end state depends on, and the cache lacks.
    fn unread(&self, round: &RoundState, end: &EndState) -> Vec<Lookup> {
        let layer = end.layer();
        let after = round.cache.with(&layer);
        let missing = end.missing(&after);
        let mut wanted = Vec::from_iter(lookups::by_name(round.state, &missing));
        for object in layer.objects() {
            wanted.extend(round.unread(&after, object));
            // Unlike a write, a release does not bring the stored versions of its objects along.
            let lacking = after.lacking(after.targets_affected_by(object), round.cache);
            wanted.extend(lookups::for_variables(lacking));
        }
        wanted
    }

    /// The release must pass whether or not the writes and the releases that were admitted just now are carried out.
    fn worst(&self, round: &RoundState, others_pending: &Index, end: &EndState) -> Judged {
        let judge_in = |environment: &Environment, cluster: &View| {
            let mut judged = self.judge(environment, cluster, end);
            round.tolerate_reverts(&mut judged.verdict, &self.policy);
            judged
        };
        // Where nothing of theirs is stored yet, each consumer holds the most that it can come to.
        let written = end
            .writes
            .iter()
            .map(|write| &write.new)
            .chain(&end.dropped);
        let own = written
            .map(|object| object.checked_under().clone())
            .collect();
        let mut reserved = round.pending.reserved_except(own);
        let plans = &round.journal.plans;
        plans.reserve(
            &mut reserved,
            round.cache,
            Some(&self.release.id),
            round.now,
        );
        let environment = Environment {
            reserved,
            ..round.environment()
        };
        let alone = judge_in(&environment, round.cache);

        let other_releases = plans.layer_of_others(&self.release.id, round.now);
        if alone.verdict.would_deny() || (others_pending.is_empty() && other_releases.is_empty()) {
            return alone;
        }
        let together = judge_in(
            &round.environment(),
            &round.cache.with(others_pending).with(&other_releases),
        );
        if together.verdict.would_deny() {
            together
        } else {
            alone
        }
    }

    fn step_before_denial(&self, round: &RoundState, verdict: &Verdict) -> Option<Step> {
        let mut ids = vec![self.namespace()];
        ids.extend(lookups::behind(verdict.errors(), round.cache));
        let limit_ranges = lookups::limit_ranges(&self.release.id.namespace);
        let wanted = std::iter::once(limit_ranges).chain(lookups::by_name(round.state, &ids));
        if let Some(step) = self.reads.step(wanted) {
            return Some(step);
        }
        let may_change = |budget| {
            round.pending.newest().next().is_some()
                || !verdict.releases_in_progress.is_empty()
                || lookups::has_unread_consumers(round.cache, budget)
        };
        if round.can_wait && verdict.budgets().into_iter().any(may_change) {
            return Some(Step::Wait(CONSUMER_KINDS.to_vec()));
        }
        None
    }

    /// Objects in other namespaces may be under another policy, or excluded, so they are left to their own writes.
    fn judge(&self, environment: &Environment, cluster: &View, end: &EndState) -> Judged {
        let checker = self.checker(environment);
        let proposal = Proposal {
            writes: &end.writes,
            deleted: &end.dropped,
            own: self
                .release
                .objects
                .iter()
                .map(|object| &object.meta.id)
                .collect(),
            rollback: (self.release.action == Action::Rollback).then_some(Rollback::OfRelease),
            manually_scaled: None,
        };
        let states = States::of(checker, cluster, &end.writes, &end.dropped);
        let after = cluster.with(&states.after);
        let mut targets = end.targets(&after);
        targets.extend(states.affected.iter().cloned());
        targets.retain(|target| target.namespace == self.release.id.namespace);
        // Nobody knows yet which overrides these will match, so they too are left to their own writes.
        if self.policy.selects_objects() {
            targets.retain(|target| {
                after
                    .scale_target(target)
                    .members()
                    .all(|member| member.meta.labels.is_some())
            });
        }

        let effective = checker.effective(&after, &self.namespace());
        let refusals = self.refused_exemptions(checker, cluster, &proposal, &after);
        let mut judged = Judged {
            verdict: self.verdict(&effective, refusals),
            faults: Vec::new(),
            demands: PlannedDemands::of(&targets, cluster, &after, &environment.reserved),
        };
        for (effective, targets) in checker.by_policy(&after, targets) {
            let comparison = Comparison {
                checker,
                cluster,
                proposal: &proposal,
                states: &states,
                settings: &effective.settings,
                targets: &targets,
            };
            // The writes that follow bring their own warnings.
            let mut reported = comparison.check_after();
            let mut errors = std::mem::take(&mut reported.findings);
            errors.retain(|finding| finding.rule_severity == Severity::Error);
            judged.faults.extend(errors.iter().map(Finding::fault));
            for (finding, blame) in comparison.blame(errors) {
                if blame == Blame::ThisChange {
                    reported.findings.push(finding);
                }
            }
            let results = checker.apply_policy(reported, &effective, Baselined::Warn);
            judged.verdict = judged.verdict.and(self.verdict(&effective, results));
        }
        judged.verdict.created = states.created.clone();
        judged
    }

    fn refused_exemptions(
        &self,
        checker: Checker,
        cluster: &View,
        proposal: &Proposal,
        after: &View,
    ) -> Results {
        let mut results = Results::default();
        for write in proposal.writes {
            if write.id().namespace == self.release.id.namespace {
                let effective = checker.effective(after, write.id());
                let refusal =
                    grants::refusal(checker, &effective, cluster, write, proposal.rollback);
                results.findings.extend(refusal);
            }
        }
        results
    }

    fn verdict(&self, effective: &EffectivePolicy, mut results: Results) -> Verdict {
        results.findings.retain(Finding::is_error);
        Verdict::of(results, &self.policy, effective, &self.release.user)
    }

    fn plan(
        &self,
        round: &RoundState,
        end: &EndState,
        faults: Vec<(Identity, i128)>,
        demands: PlannedDemands,
    ) -> Plan {
        // Helm writes custom resources last, so of the context only a budget can come too late for the writes that need it.
        let objects = end
            .writes
            .iter()
            .map(|write| &write.new)
            .filter(|object| !object.is_context_only() || kinds::BUDGET.is(&object.meta.id));
        let layer = end.layer();
        let after = round.cache.with(&layer);
        Plan {
            release: self.release.id.clone(),
            user: self.release.user.name.clone(),
            is_rollback: self.release.action == Action::Rollback,
            admitted_at: round.now,
            last_step_at: None,
            objects: objects
                .map(|object| after.abridged(object, round.cache))
                .collect(),
            dropped: end
                .dropped
                .iter()
                .map(|object| object.meta.id.clone())
                .collect(),
            faults,
            end: demands,
        }
    }

    fn namespace(&self) -> Id {
        kinds::NAMESPACE.id("", &self.release.id.namespace)
    }

    fn checker<'a>(&'a self, environment: &'a Environment) -> Checker<'a> {
        Checker {
            policy: &self.policy,
            environment,
            user: Some(&self.release.user),
        }
    }
}

/// The first end state that passes, or else the likeliest. No release is refused for a guess: if that was wrong, a write will be.
fn best(ends: &[EndState], judge: impl Fn(&EndState) -> Judged) -> (Judged, &EndState) {
    let likeliest = judge(&ends[0]);
    if !likeliest.verdict.denies() {
        return (likeliest, &ends[0]);
    }
    let mut others = ends[1..].iter().map(|end| (judge(end), end));
    others
        .find(|(judged, _)| !judged.verdict.denies())
        .unwrap_or((likeliest, &ends[0]))
}
