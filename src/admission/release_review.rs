//! The decision on a whole Helm release: deny only the errors that its end state introduces or makes worse.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::decide::reason_in_the_rule;
use super::end_state::EndState;
use super::grants;
use super::lookups::{self, CONSUMER_KINDS};
use super::mended;
use super::plan::Plan;
use super::release::Release;
use super::state::ClusterState;
use super::step::{Decision, Reads, Situation, Step};
use super::verdict::{NotJudged, Verdict, WayOut};
use super::write::Write;
use crate::engine::Checker;
use crate::engine::pipeline::Baselined;
use crate::engine::results::Results;
use crate::index::{Index, View};
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::object::{Object, Spec};
use crate::policy::EffectivePolicy;
use crate::policy::Policy;
use crate::policy::baseline::KnownFindings;
use crate::rules::checks::autoscaling_values_unused;
use crate::rules::context::Environment;
use crate::rules::finding::{Downgrade, Finding, Identity, Severity};
use crate::rules::reporter::Reported;

#[derive(Clone)]
pub struct ReleaseReview {
    pub release: Arc<Release>,
    pub policy: Arc<Policy>,
    pub reads: Reads,
}

/// A verdict, and every error of the end state, old ones included.
struct Judged {
    verdict: Verdict,
    faults: Vec<(Identity, i128)>,
}

impl ReleaseReview {
    /// The verdict from `state` alone.
    pub fn decide_on(&self, state: &ClusterState) -> Verdict {
        if !state.is_ready() {
            return Verdict::unjudged(NotJudged::NotReady);
        }
        let cluster = View::of(&state.index);
        let environment = state.environment();
        let end = EndState::of(&self.release, &cluster, &environment);
        let verdict = self.judge(&environment, &cluster, &end).verdict;
        if self.is_left_to_its_writes(&verdict) {
            Verdict::default()
        } else {
            verdict
        }
    }

    /// A release whose Secret is elsewhere may be for a namespace that is excluded from the webhook, so it must not be denied here.
    fn is_left_to_its_writes(&self, verdict: &Verdict) -> bool {
        self.release.is_stored_elsewhere && verdict.would_deny()
    }

    pub fn next_step(&self, situation: &Situation) -> Step {
        let state = situation.state;
        let rendered: BTreeSet<_> = self
            .release
            .objects
            .iter()
            .map(|object| &object.meta.id)
            .collect();
        let (own_pending, others_pending): (Vec<_>, Vec<_>) = situation
            .pending
            .newest()
            .cloned()
            .partition(|object| rendered.contains(&object.meta.id));
        if !own_pending.is_empty() && situation.can_wait {
            return Step::Wait(
                own_pending
                    .iter()
                    .filter_map(|object| kinds::of(&object.meta.id))
                    .collect(),
            );
        }

        let cache = View::of(&state.index);
        let environment = state.environment();
        let end = EndState::of(&self.release, &cache, &environment);
        let after = cache.with(&end.layer);
        let written = end
            .writes
            .iter()
            .filter(|write| !write.new.only_states_facts());
        let missing: Vec<_> = written
            .flat_map(|write| lookups::missing(&after, &write.new))
            .collect();
        if let Some(step) = self.reads.step_for_objects(state, &missing) {
            return step;
        }

        let others_pending = Index::from_iter(others_pending);
        let judged = self.worst(situation, &environment, &cache.with(&others_pending), &end);
        if judged.verdict.would_deny()
            && let Some(step) = self.step_before_denial(situation, &judged.verdict)
        {
            return step;
        }
        if self.is_left_to_its_writes(&judged.verdict) {
            return Step::Done(Box::default());
        }
        let mut decision = Decision {
            verdict: judged.verdict,
            ..Decision::default()
        };
        if !decision.verdict.denies() {
            let replaced: Vec<_> = end
                .replaced()
                .filter(|object| !object.only_states_facts())
                .collect();
            decision.mended =
                mended::between(self.checker(&environment), &cache, &after, &replaced);
            decision.plan = Some(self.plan(situation, &end, judged.faults));
        }
        self.reads.conclude(state, decision, None)
    }

    /// The release must pass whether or not the others that began just now are carried out.
    fn worst(
        &self,
        situation: &Situation,
        environment: &Environment,
        cluster: &View,
        end: &EndState,
    ) -> Judged {
        let judge_in = |cluster: &View| {
            let mut judged = self.judge(environment, cluster, end);
            judged
                .verdict
                .tolerate(&situation.mended_lately(&self.policy), Downgrade::Revert);
            judged
        };
        let alone = judge_in(cluster);
        let others = situation
            .journal
            .plans
            .layer_of_others(&self.release.id, situation.now);
        if alone.verdict.would_deny() || others.is_empty() {
            return alone;
        }
        let together = judge_in(&cluster.with(&others));
        if together.verdict.would_deny() {
            together
        } else {
            alone
        }
    }

    fn step_before_denial(&self, situation: &Situation, verdict: &Verdict) -> Option<Step> {
        let cache = View::of(&situation.state.index);
        let mut ids = vec![self.namespace()];
        ids.extend(lookups::behind(verdict.errors(), &cache));
        let limit_ranges = lookups::limit_ranges(&self.release.id.namespace);
        let wanted = std::iter::once(limit_ranges).chain(lookups::by_name(situation.state, &ids));
        if let Some(step) = self.reads.step(wanted) {
            return Some(step);
        }
        let may_change = |budget| {
            situation.pending.newest().next().is_some()
                || lookups::has_unread_consumers(&cache, budget)
        };
        if situation.can_wait && verdict.budgets().into_iter().any(may_change) {
            return Some(Step::Wait(CONSUMER_KINDS.to_vec()));
        }
        None
    }

    /// Objects in other namespaces may be under another policy, or excluded, so they are left to their own writes.
    fn judge(&self, environment: &Environment, cluster: &View, end: &EndState) -> Judged {
        let checker = self.checker(environment);
        let after = cluster.with(&end.layer);
        let effective = checker.effective(&after, &self.namespace());
        let mut targets = end.targets(&after);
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

        let mut judged = Judged {
            verdict: self.verdict(
                &effective,
                self.refused_exemptions(checker, cluster, end, &after),
            ),
            faults: Vec::new(),
        };
        for (effective, targets) in checker.by_policy(&after, targets) {
            let part = self.judge_targets(checker, cluster, end, &effective, &targets);
            judged.verdict = judged.verdict.and(part.verdict);
            judged.faults.extend(part.faults);
        }
        let about_its_values = self.about_its_values(checker, &after, &effective);
        judged.verdict.results.findings.extend(about_its_values);
        judged
    }

    fn judge_targets(
        &self,
        checker: Checker,
        cluster: &View,
        end: &EndState,
        effective: &EffectivePolicy,
        targets: &BTreeSet<Id>,
    ) -> Judged {
        let check = |view: &View| checker.check_all(view, targets, &effective.settings);
        let mut reported = check(&cluster.with(&end.layer));
        reported
            .findings
            .retain(|finding| finding.rule_severity == Severity::Error);
        let faults = reported.findings.iter().map(Finding::fault).collect();
        if !reported.findings.is_empty() {
            let before = [
                check(cluster),
                check(&cluster.with(&end.harmless_layer(cluster))),
            ];
            let known: KnownFindings = before
                .iter()
                .flat_map(|reported| &reported.findings)
                .map(Finding::fault)
                .collect();
            // The writes that follow bring their own warnings.
            reported
                .findings
                .retain(|finding| !known.covers(finding) && self.must_deny(finding, cluster));
        }
        let results = checker.apply_policy(reported, effective, Baselined::Warn);
        Judged {
            verdict: self.verdict(effective, results),
            faults,
        }
    }

    fn refused_exemptions(
        &self,
        checker: Checker,
        cluster: &View,
        end: &EndState,
        after: &View,
    ) -> Results {
        let own = end.writes.iter().filter(|write| {
            write.id().namespace == self.release.id.namespace && !self.release.is_rollback
        });
        let refusal = |write: &Write| {
            grants::refusal(
                checker,
                &checker.effective(after, write.id()),
                cluster,
                write,
                None,
            )
        };
        Results {
            findings: own.filter_map(refusal).collect(),
            ..Results::default()
        }
    }

    fn verdict(&self, effective: &EffectivePolicy, mut results: Results) -> Verdict {
        results
            .findings
            .retain(|finding| finding.severity_when_enforcing() == Severity::Error);
        let exemptable = results
            .findings
            .iter()
            .all(|finding| effective.settings.rule(&finding.rule).exemptable);
        Verdict {
            mode: effective.mode,
            results,
            exemptable,
            way_out: WayOut::under(&self.policy, &self.release.user),
            ..Verdict::default()
        }
    }

    /// No write that follows shows the values, so it is the release that brings the warning about them.
    fn about_its_values(
        &self,
        checker: Checker,
        after: &View,
        effective: &EffectivePolicy,
    ) -> Vec<Finding> {
        let is_marked = |object: &&Object| matches!(&object.spec, Spec::Workload(workload) if workload.unused_switch.0.is_some());
        let Some(marked) = self.release.objects.iter().find(is_marked) else {
            return Vec::new();
        };
        let id = &marked.meta.id;
        let layer = Index::with_only(id, Some(&Arc::new(marked.clone())));
        let mut reported = Reported::default();
        checker.check(&after.with(&layer), id, &effective.settings, &mut reported);
        reported
            .findings
            .retain(|finding| finding.rule == autoscaling_values_unused::RULE.id);
        for finding in &mut reported.findings {
            finding.downgrade(Downgrade::NeverDenied);
        }
        checker
            .apply_policy(reported, effective, Baselined::Warn)
            .findings
    }

    /// Whether the release answers for a new error.
    fn must_deny(&self, finding: &Finding, cluster: &View) -> bool {
        let Some(rule) = self.policy.rules.get(&finding.rule) else {
            return false;
        };
        if self.release.is_rollback || reason_in_the_rule(finding, rule.admission).is_some() {
            return false;
        }
        let is_own = |id: &Id| {
            self.release
                .objects
                .iter()
                .any(|object| object.meta.id == *id && !object.only_states_facts())
        };
        // A workload that arrives after someone else's autoscaler answers only for its own fields.
        let is_own_and_stored = |object: &Arc<Object>| {
            is_own(&object.meta.id) && cluster.object(&object.meta.id).is_some()
        };
        finding.fields().any(|field| is_own(field.id()))
            || finding.exemptable_on.iter().any(is_own_and_stored)
    }

    fn plan(&self, situation: &Situation, end: &EndState, faults: Vec<(Identity, i128)>) -> Plan {
        // Helm writes custom resources last, so of the facts only a budget can come too late for the writes that need it.
        let objects = end
            .writes
            .iter()
            .map(|write| &write.new)
            .filter(|object| !object.only_states_facts() || kinds::BUDGET.is(&object.meta.id));
        Plan {
            release: self.release.id.clone(),
            user: self.release.user.name.clone(),
            is_rollback: self.release.is_rollback,
            admitted_at: situation.now,
            objects: objects.map(|object| Object::clone(object)).collect(),
            dropped: end
                .dropped
                .iter()
                .map(|object| object.meta.id.clone())
                .collect(),
            faults,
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
