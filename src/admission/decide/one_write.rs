//! The verdict on one write, in one state of the cluster.

use std::collections::BTreeSet;

use super::blame::{Blame, Comparison, Proposal, Rollback};
use super::grants;
use super::states::{States, is_generated};
use super::verdict::Verdict;
use crate::admission::request::write::Write;
use crate::engine::Checker;
use crate::engine::pipeline::Baselined;
use crate::index::View;
use crate::model::autoscaler::Autoscaler;
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::object::{Object, Typed};
use crate::policy::{EffectivePolicy, WorkloadEdits};
use crate::rules::AtAdmission;
use crate::rules::checks::{budget_exceeded, budget_unknown};
use crate::rules::finding::{Basis, Downgrade, Finding, Unchecked};
use crate::rules::reporter::Reported;
use crate::rules::support::consumer::DemandUnknown;

/// Which findings a write is judged on.
#[derive(Clone, Copy, PartialEq)]
enum Judged {
    InFull,
    /// An autoscaler that KEDA generates is judged as the object that it comes from. Only a higher maximum is its own doing.
    OnLimits,
    /// A write to `/scale` that no budget counts.
    AsManualScale,
}

/// `rollback_to` is the ReplicaSet whose pod template the write returns to, if it is a rollback.
pub fn decide(
    checker: Checker,
    cluster: &View,
    write: &Write,
    rollback_to: Option<&Object>,
) -> Verdict {
    let proposal = Proposal {
        writes: std::slice::from_ref(write),
        deleted: &[],
        own: BTreeSet::from([write.id()]),
        rollback: rollback_to.map(Rollback::ToTemplate),
        manually_scaled: write.is_manual_scale().then(|| write.id()),
    };
    let states = States::of(checker, cluster, proposal.writes, &[]);
    let after = cluster.with(&states.after);
    let generator = generated_from(cluster, write);
    let judged = if generator.is_some() {
        Judged::OnLimits
    } else if write.through_scale
        && !after.is_counted_by_its_replicas(&after.counted_as(write.id()))
    {
        Judged::AsManualScale
    } else {
        Judged::InFull
    };

    let mut targets = states.affected.clone();
    if judged != Judged::OnLimits {
        targets.extend(after.targets_near(&write.new));
        targets.insert(write.new.checked_under().clone());
    }
    let decide_for = |effective: &EffectivePolicy, targets: &BTreeSet<Id>| {
        let comparison = Comparison {
            checker,
            cluster,
            proposal: &proposal,
            states: &states,
            settings: &effective.settings,
            targets,
        };
        verdict_of(comparison, effective, write, judged)
    };
    // A ConfigMap is judged for the workloads that read it, each under its own overrides.
    let verdict = if write.new.is_config_map() && checker.policy.matches_objects() {
        let groups = checker.by_policy(&after, targets).into_iter();
        let verdicts = groups.map(|(effective, targets)| decide_for(&effective, &targets));
        verdicts.reduce(Verdict::and).unwrap_or_default()
    } else {
        decide_for(&checker.effective(&after, write.id()), &targets)
    };
    let is_edit_by_a_person = write.old.is_some() && !write.is_by_a_controller();
    Verdict {
        reverted_by: if is_edit_by_a_person {
            generator.cloned()
        } else {
            None
        },
        rollback_to: rollback_to.map(|replica_set| replica_set.meta.id.clone()),
        created: states.created.clone(),
        is_by_git_ops: is_by_git_ops(checker, write),
        ..verdict
    }
}

fn verdict_of(
    comparison: Comparison,
    effective: &EffectivePolicy,
    write: &Write,
    judged: Judged,
) -> Verdict {
    let Comparison {
        checker,
        cluster,
        proposal,
        ..
    } = comparison;
    // An autoscaler that gets another target does not take its old faults along, so the one that it leaves is compared apart.
    let left = write
        .old
        .as_deref()
        .map(Object::checked_under)
        .filter(|old| *old != write.new.checked_under());
    let (left, others) = comparison
        .targets
        .iter()
        .cloned()
        .partition::<BTreeSet<_>, _>(|id| Some(id) == left);
    let mut reported = Reported::default();
    let mut blamed = Vec::new();
    for targets in [&others, &left] {
        let comparison = Comparison {
            targets,
            ..comparison
        };
        let after = comparison.check_after();
        reported.unchecked.extend(after.unchecked);
        blamed.extend(comparison.blame(after.findings));
    }
    let mut let_through = Vec::new();
    for (mut finding, blame) in blamed {
        if blame == Blame::Unrelated || !judged.includes(checker, &finding, blame) {
            continue;
        }
        if finding.is_error()
            && is_part_of_a_sync(checker, write)
            && write.depends_on_others(&finding)
        {
            let_through.push(finding.clone());
            finding.downgrade(Downgrade::GitOpsSync);
        }
        reported.findings.push(finding);
    }

    let mut results = checker.apply_policy(reported, effective, Baselined::Warn);
    // A budget's owner is told that it is overspent, whatever its consumers are exempted from.
    if kinds::BUDGET.is(write.id()) {
        results
            .findings
            .extend(results.exempted.drain(..).map(|(finding, _)| finding));
    }
    // An HPA that the write takes away from KEDA counts on its own, and so does its exemption.
    if !is_generated(cluster, &write.new) {
        let refusal = grants::refusal(checker, effective, cluster, write, proposal.rollback);
        results.findings.extend(refusal);
    }
    let mut verdict = Verdict::of(results, checker.policy, effective, &write.user);
    verdict.waived.extend(let_through);
    if judged == Judged::InFull {
        verdict.unchecked_limits = unchecked_limits(&verdict, &comparison.states.affected);
    }
    verdict
}

impl Judged {
    fn includes(self, checker: Checker, finding: &Finding, blame: Blame) -> bool {
        match self {
            Judged::InFull => true,
            Judged::OnLimits => {
                let is_a_limit =
                    finding.rule == budget_exceeded::RULE.id || finding.basis == Basis::SharedLimit;
                is_a_limit && blame == Blame::ThisChange
            }
            Judged::AsManualScale => {
                let rule = checker.policy.rules.get(&finding.rule);
                rule.is_some_and(|rule| rule.admission == AtAdmission::AlsoOnScale)
            }
        }
    }
}

/// The claims and limits of `affected` that could not be compared, unless a finding says so already.
fn unchecked_limits(verdict: &Verdict, affected: &BTreeSet<Id>) -> Vec<Unchecked> {
    let is_reported = |unchecked: &Unchecked| {
        verdict.results.findings.iter().any(|finding| {
            finding.rule == budget_unknown::RULE.id
                && unchecked.reason
                    == DemandUnknown::BudgetNotFound(finding.subject.clone()).to_string()
        })
    };
    let is_told = |unchecked: &&Unchecked| {
        unchecked.rule == budget_exceeded::RULE.id
            && affected.contains(unchecked.object.checked_under())
            && !is_reported(unchecked)
    };
    verdict
        .results
        .unchecked
        .iter()
        .filter(is_told)
        .cloned()
        .collect()
}

/// The ScaledObject or HTTPScaledObject that the written autoscaler belongs to.
fn generated_from<'a>(cluster: &View<'a>, write: &Write) -> Option<&'a Id> {
    let versions = std::iter::once(&write.new).chain(&write.old);
    versions
        .filter_map(Typed::<Autoscaler>::of)
        .find_map(|autoscaler| cluster.generated_from(autoscaler))
}

/// Whether a GitOps tool makes this write while the other objects of its commit may still be in their old state.
fn is_part_of_a_sync(checker: Checker, write: &Write) -> bool {
    let only_warns_workloads = checker.policy.git_ops.workload_edits == WorkloadEdits::Warn;
    let is_of_a_workload = write.new.is_scalable() || write.new.is_config_map();
    is_by_git_ops(checker, write) && (write.dry_run || (only_warns_workloads && is_of_a_workload))
}

fn is_by_git_ops(checker: Checker, write: &Write) -> bool {
    let managers = &checker.policy.git_ops.field_managers;
    managers
        .iter()
        .any(|manager| *manager == write.field_manager)
}
