//! The decision on one write: judge before and after, and deny only what it introduces or makes worse.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::write::Write;
use crate::engine::checker::judged_under;
use crate::engine::{Checker, dedup};
use crate::index::{Index, View};
use crate::model::autoscaler::Autoscaler;
use crate::model::id::Id;
use crate::model::object::{Object, Typed};
use crate::policy::baseline::KnownFindings;
use crate::policy::{Mode, exemption};
use crate::rules::checks::{autoscaler_conflict, manual_scale, target_not_found};
use crate::rules::context::Reported;
use crate::rules::finding::{Finding, Severity, Unchecked};
use crate::rules::settings::Settings;
use crate::text::Text;

#[derive(Debug, Default)]
pub struct Verdict {
    pub mode: Mode,
    /// Those that are still errors deny the write, if the mode enforces.
    pub findings: Vec<Finding>,
    pub exempted: Vec<(Finding, Text)>,
    pub unchecked: Vec<Unchecked>,
    /// Warnings that are no findings.
    pub notes: Vec<String>,
    /// Why the write could not be judged in full.
    pub not_judged: Option<String>,
    /// Whether an exemption could waive every error.
    pub exemptable: bool,
    pub was_waived: bool,
}

impl Verdict {
    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity == Severity::Error)
    }

    pub fn would_deny(&self) -> bool {
        self.errors().next().is_some()
    }

    pub fn denies(&self) -> bool {
        self.mode == Mode::Enforce && self.would_deny()
    }

    /// Turns every error into a warning.
    pub fn waive(&mut self) {
        self.was_waived = true;
        self.findings.iter_mut().for_each(|finding| finding.severity = Severity::Warning);
    }

    /// Admits the write, since a denial might be false.
    pub fn give_up(&mut self, why: String) {
        self.waive();
        self.not_judged = Some(why);
    }
}

/// A layer in which `id` is `object`, or absent.
pub fn layer(id: &Id, object: Option<&Arc<Object>>) -> Index {
    let mut layer = Index::default();
    layer.set(id, object.cloned());
    layer
}

pub fn decide(checker: Checker, cluster: &View, write: &Write) -> Verdict {
    // Most updates change no judged field, and then the cache already is the state after them.
    let written =
        if cluster.object(write.id()) == Some(&write.new) { Index::default() } else { layer(write.id(), Some(&write.new)) };
    let after = cluster.with(&written);
    let effective = checker.effective(&after, write.id());
    let mut verdict = Verdict { mode: effective.mode, ..Verdict::default() };
    if let Some(generator) = [Some(&write.new), write.old.as_ref()]
        .into_iter()
        .flatten()
        .find_map(|hpa| cluster.generator(Typed::<Autoscaler>::of(hpa)?))
    {
        verdict.notes.extend(revert_note(write, generator.id()));
        return verdict;
    }

    let mut targets = after.targets_near(&write.new);
    targets.insert(judged_under(&write.new).clone());
    let Reported { findings, unchecked } = check_all(checker, &after, &targets, &effective.settings);
    // With no change to a judged field, every finding is an old one.
    let known = (write.changes_anything() && !findings.is_empty()).then(|| {
        let before = layer(write.id(), with_new_declarations(cluster, write).as_ref());
        KnownFindings::of(&check_all(checker, &cluster.with(&before), &targets, &effective.settings).findings)
    });
    for mut finding in findings {
        let introduced = known.as_ref().is_some_and(|known| !known.covers(&finding));
        let has_place = finding.fields().any(|field| field.id() == write.id());
        // An edit can also cause a finding by what it takes away, such as the last claim.
        let caused =
            introduced && write.is_to_a_workload() && finding.exemptable_on.iter().any(|member| member.meta.id == *write.id());
        if (!has_place && !caused) || (write.through_scale && !finding.rule.is(&manual_scale::RULE)) {
            continue;
        }
        if finding.rule.is(&autoscaler_conflict::RULE) {
            autoscaler_conflict::blame(&mut finding, write.id());
        }
        if !introduced || (!has_place && write.old.is_none()) || is_spared(checker, cluster, write, &finding) {
            finding.severity = Severity::Warning;
        }
        match exemption::apply(&mut finding, &effective.settings, checker.environment.now) {
            Some(reason) => verdict.exempted.push((finding, reason)),
            None => verdict.findings.push(finding),
        }
    }
    dedup::keep_causes(&mut verdict.findings);
    let exemptable = verdict.errors().all(|finding| effective.settings.rule(finding.rule).exemptable);
    Verdict { unchecked, exemptable, ..verdict }
}

fn check_all(checker: Checker, view: &View, targets: &BTreeSet<Id>, settings: &Settings) -> Reported {
    let mut reported = Reported::default();
    targets.iter().for_each(|id| checker.check(view, id, settings, &mut reported));
    reported
}

/// The old object with the limits and first claims that the write declares. They describe what already runs,
/// so the faults that they bring to light are old ones.
fn with_new_declarations(cluster: &View, write: &Write) -> Option<Arc<Object>> {
    let old = write.old.as_ref()?;
    let before = layer(write.id(), Some(old));
    let before = cluster.with(&before);
    let (target, declared) = (before.scale_target(judged_under(old)), &write.new.meta.declared);
    let mut object = Object::clone(old);
    object.meta.declared.max_replicas = [declared.max_replicas, old.meta.declared.max_replicas].into_iter().flatten().min();
    object.meta.declared.warm_up = declared.warm_up.max(old.meta.declared.warm_up);
    object.meta.declared.uses.extend(declared.uses.iter().filter(|(budget, _)| before.claim(&target, budget).is_none()).cloned());
    Some(Arc::new(object))
}

/// Whether a new error is one that must not block this write.
fn is_spared(checker: Checker, cluster: &View, write: &Write, finding: &Finding) -> bool {
    let git_ops = &checker.policy.git_ops;
    let against_old_state = git_ops.field_managers.contains(&write.field_manager)
        && (write.dry_run || (git_ops.workload_edits_warn && write.is_to_a_workload()));
    let rests_on_another = finding.absence || finding.fields().any(|field| field.id() != write.id());
    finding.only_warns
        || checker.policy.baseline.covers_anywhere(finding)
        || finding.rule.is(&target_not_found::RULE)
        || write.only_states_facts()
        || autoscaler_conflict::is_hand_over(finding)
        || (against_old_state && rests_on_another)
        || (write.only_lowers_the_maximum()
            && with_new_declarations(cluster, write).is_some_and(|old| raises_no_claim(&old, &write.new)))
}

fn raises_no_claim(old: &Object, new: &Object) -> bool {
    new.meta.declared.uses.iter().all(|(budget, amount)| old.meta.declared.claim_on(budget) >= Some(*amount))
        && new.meta.declared.errors.len() <= old.meta.declared.errors.len()
}

fn revert_note(write: &Write, generator: &Id) -> Option<String> {
    let note = || {
        format!(
            "{}: {} belongs to {generator}, and KEDA will revert this edit; change the ScaledObject instead",
            autoscaler_conflict::RULE.id,
            write.id()
        )
    };
    (write.old.is_some() && !write.is_by_a_controller()).then(note)
}
