//! The decision on one write: check the cluster after it and before it, and deny only what it introduces or makes worse.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::verdict::{Verdict, WayOut};
use super::write::Write;
use super::{before, grants};
use crate::engine::Checker;
use crate::engine::pipeline::Baselined;
use crate::index::{Index, View};
use crate::model::amount::Amount;
use crate::model::autoscaler::Autoscaler;
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::object::{Object, Typed};
use crate::policy::baseline::KnownFindings;
use crate::policy::{EffectivePolicy, WorkloadEdits};
use crate::rules::AtAdmission;
use crate::rules::context::{Environment, RemovedClaim};
use crate::rules::finding::{Downgrade, FieldRef, Finding};
use crate::rules::reporter::Reported;
use crate::rules::settings::Settings;

/// `rollback_to` is the ReplicaSet whose pod template the write returns to, if it is a rollback.
pub fn decide(
    checker: Checker,
    cluster: &View,
    write: &Write,
    rollback_to: Option<&Object>,
) -> Verdict {
    let written = layer_with(cluster, &write.new);
    let after = cluster.with(&written);
    let effective = checker.effective(&after, write.id());
    if let Some(scaled_object) = generating_scaled_object(cluster, write) {
        let is_edit_by_a_person = write.old.is_some() && !write.is_by_a_controller();
        return Verdict {
            mode: effective.mode,
            reverted_by: is_edit_by_a_person.then(|| scaled_object.clone()),
            ..Verdict::default()
        };
    }

    let mut targets = after.targets_near(&write.new);
    targets.insert(write.new.checked_under().clone());
    let environment = with_removed_claims(checker.environment, cluster, &after, write);
    let decide_for = |effective: &EffectivePolicy, targets| {
        let comparison = Comparison {
            checker: Checker {
                environment: &environment,
                ..checker
            },
            cluster,
            write,
            settings: &effective.settings,
            targets,
        };
        verdict_of(&comparison, effective, &after, rollback_to)
    };
    // A ConfigMap is judged for the workloads that read it, each under its own overrides.
    if write.new.is_config_map() && checker.policy.matches_objects() {
        let groups = checker.by_policy(&after, targets).into_iter();
        let verdicts = groups.map(|(effective, targets)| decide_for(&effective, targets));
        return verdicts.reduce(Verdict::and).unwrap_or_default();
    }
    decide_for(&effective, targets)
}

/// It is empty if the cluster has `object` already. That holds for most old objects, and for a new one with no judged field changed.
fn layer_with(cluster: &View, object: &Arc<Object>) -> Index {
    let id = &object.meta.id;
    if cluster.object(id) == Some(object) {
        Index::default()
    } else {
        Index::with_only(id, Some(object))
    }
}

fn verdict_of(
    comparison: &Comparison,
    effective: &EffectivePolicy,
    after: &View,
    rollback_to: Option<&Object>,
) -> Verdict {
    let Comparison {
        checker,
        cluster,
        write,
        ..
    } = *comparison;
    let mut reported = comparison.check(after);
    if !reported.findings.is_empty() {
        let known = comparison.known_before(rollback_to);
        reported.findings.retain_mut(|finding| {
            let is_new = known.as_ref().is_some_and(|known| !known.covers(finding));
            comparison.keep(finding, is_new)
        });
    }

    let mut results = checker.apply_policy(reported, effective, Baselined::Warn);
    // A budget's owner is told that it is overspent, whatever its consumers are exempted from.
    if kinds::BUDGET.is(write.id()) {
        results
            .findings
            .extend(results.exempted.drain(..).map(|(finding, _)| finding));
    }
    results.findings.extend(grants::refusal(
        checker,
        effective,
        cluster,
        write,
        rollback_to,
    ));
    let verdict = Verdict {
        mode: effective.mode,
        results,
        ..Verdict::default()
    };
    let exemptable = verdict
        .errors()
        .all(|finding| effective.settings.rule(&finding.rule).exemptable);
    Verdict {
        exemptable,
        way_out: WayOut::under(checker.policy, &write.user),
        is_by_git_ops: is_by_git_ops(checker, write),
        ..verdict
    }
}

/// The environment, with the claims that were counted before the write and are not after it.
fn with_removed_claims<'e>(
    environment: &'e Environment,
    cluster: &View,
    after: &View,
    write: &Write,
) -> Cow<'e, Environment> {
    let mut environment = Cow::Borrowed(environment);
    let Some(old) = write.old.as_ref().filter(|_| write.changes_anything()) else {
        return environment;
    };
    let layer = layer_with(cluster, old);
    let before = cluster.with(&layer);
    for consumer in before.targets_affected_by(old) {
        let then = before.scale_target(&consumer);
        for budget in before.budgets_claimed(&then) {
            if let Some(claim) = before
                .claim(&then, budget)
                .filter(|claim| claim.per_replica > 0)
                && after
                    .claim(&after.scale_target(&consumer), budget)
                    .is_none_or(|claim| claim.per_replica == 0)
            {
                environment.to_mut().removed_claims.push(RemovedClaim {
                    consumer: consumer.clone(),
                    budget: budget.clone(),
                    per_replica: claim.per_replica,
                    by: write.new.clone(),
                });
            }
        }
    }
    environment
}

/// The ScaledObject that the written HPA belongs to. That HPA is judged as the ScaledObject, never on its own.
fn generating_scaled_object<'a>(cluster: &View<'a>, write: &Write) -> Option<&'a Id> {
    let versions = std::iter::once(&write.new).chain(&write.old);
    let scaled_object = versions
        .filter_map(Typed::<Autoscaler>::of)
        .find_map(|hpa| cluster.generator(hpa))?;
    Some(scaled_object.id())
}

struct Comparison<'a> {
    checker: Checker<'a>,
    cluster: &'a View<'a>,
    write: &'a Write,
    settings: &'a Settings,
    /// The scale targets whose findings the write can change.
    targets: BTreeSet<Id>,
}

impl Comparison<'_> {
    fn check(&self, view: &View) -> Reported {
        self.checker.check_all(view, &self.targets, self.settings)
    }

    /// The faults that are not the write's doing. `None` if it changes no judged field, so that none is.
    fn known_before(&self, rollback_to: Option<&Object>) -> Option<KnownFindings> {
        if !self.write.changes_anything() {
            return None;
        }
        let old = before::with_new_declarations(self.cluster, self.write);
        let mut states = vec![old.clone()];
        if let (Some(old), Some(replica_set)) = (&old, rollback_to) {
            states.push(Some(before::rolled_back(old, self.write, replica_set)));
        }
        let mut known = KnownFindings::default();
        for object in states {
            let layer = Index::with_only(self.write.id(), object.as_ref());
            for finding in self.check(&self.cluster.with(&layer)).findings {
                known.add(finding.identity(), finding.magnitude);
            }
        }
        Some(known)
    }

    /// Whether the writer is told of `finding`. If so, it is downgraded where it must not deny this write.
    fn keep(&self, finding: &mut Finding, is_new: bool) -> bool {
        let write = self.write;
        let Some(rule) = self.checker.policy.rules.get(&finding.rule) else {
            return false;
        };
        if write.through_scale && rule.admission != AtAdmission::WarnOnScale {
            return false;
        }
        let points_at_the_object = finding.fields().any(|field| field.id() == write.id());
        // An edit to a workload can also cause a finding by what it takes away, such as the last claim.
        let is_caused_by_it = is_new
            && write.new.is_scalable()
            && finding
                .exemptable_on
                .iter()
                .any(|object| object.meta.id == *write.id());
        // A ConfigMap can also raise a claim by dropping a key, which lets another source set the variable.
        let is_caused_by_it = is_caused_by_it || (is_new && write.new.is_config_map());
        if !points_at_the_object && !is_caused_by_it {
            return false;
        }

        if rule.admission == AtAdmission::DenyNewRival {
            point_at_newcomer(finding, write.id());
        }
        // A workload that arrives after its autoscaler answers only for its own fields.
        if !is_new || (write.old.is_none() && !points_at_the_object) {
            finding.downgrade(Downgrade::NotNew);
        } else if let Some(reason) = self.reason_not_to_deny(finding, rule.admission) {
            finding.downgrade(reason);
        }
        true
    }

    fn reason_not_to_deny(&self, finding: &Finding, admission: AtAdmission) -> Option<Downgrade> {
        if let Some(reason) = reason_in_the_rule(finding, admission) {
            return Some(reason);
        }
        if self.write.new.only_states_facts() || self.only_lowers_the_maximum() {
            return Some(Downgrade::NeverDenied);
        }
        if self.is_part_of_a_sync() && self.write.depends_on_others(finding) {
            return Some(Downgrade::GitOpsSync);
        }
        None
    }

    /// Whether a GitOps tool makes this write while the other objects of its commit may still be in their old state.
    fn is_part_of_a_sync(&self) -> bool {
        let git_ops = &self.checker.policy.git_ops;
        if !is_by_git_ops(self.checker, self.write) {
            return false;
        }
        self.write.dry_run
            || (git_ops.workload_edits == WorkloadEdits::Warn
                && (self.write.new.is_scalable() || self.write.new.is_config_map()))
    }

    fn only_lowers_the_maximum(&self) -> bool {
        if !self.write.only_lowers_the_maximum() {
            return false;
        }
        let Some(old) = before::with_new_declarations(self.cluster, self.write) else {
            return false;
        };
        let old = &old.meta.declared;
        let new = &self.write.new.meta.declared;
        let raises_no_claim = new.uses.iter().all(|(budget, amount)| {
            let is_no_lower = |old: &Amount| {
                old == amount || (amount.typed().is_some() && old.typed() >= amount.typed())
            };
            old.claims_on(budget).any(is_no_lower)
        });
        raises_no_claim && new.errors.len() <= old.errors.len()
    }
}

fn is_by_git_ops(checker: Checker, write: &Write) -> bool {
    let managers = &checker.policy.git_ops.field_managers;
    managers
        .iter()
        .any(|manager| *manager == write.field_manager)
}

/// Why a new finding must not deny, whichever write brings it.
pub fn reason_in_the_rule(finding: &Finding, admission: AtAdmission) -> Option<Downgrade> {
    match admission {
        AtAdmission::Warn | AtAdmission::WarnOnScale => Some(Downgrade::NeverDenied),
        AtAdmission::DenyNewRival if one_replaces_the_other(finding) => {
            Some(Downgrade::Replacement)
        }
        AtAdmission::DenyNewRival | AtAdmission::DenyIfNewOrWorse => None,
    }
}

/// A conflict has two sides, and their ids alone decide which the rule points at. The writer needs to see their own.
fn point_at_newcomer(finding: &mut Finding, newcomer: &Id) {
    if let Some(rival) = finding.related.first_mut()
        && rival.id() == newcomer
    {
        std::mem::swap(&mut finding.at.object, &mut rival.object);
    }
}

/// Whether one of the two autoscalers names the other in its `replaces` annotation.
fn one_replaces_the_other(finding: &Finding) -> bool {
    let replaces = |new: &FieldRef, old: &FieldRef| {
        let replaced = new.object.meta.declared.replaces.as_deref();
        replaced.is_some_and(|(kind, name)| *kind == old.id().kind && *name == old.id().name)
    };
    finding
        .related
        .iter()
        .any(|rival| replaces(&finding.at, rival) || replaces(rival, &finding.at))
}
