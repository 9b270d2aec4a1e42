//! Who answers for a finding that the cluster has after a change. This holds alike for one write and for a whole Helm release.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::before;
use super::states::States;
use crate::admission::request::write::Write;
use crate::engine::Checker;
use crate::index::budgets::ClaimedBy;
use crate::index::{Index, View};
use crate::model::id::Id;
use crate::model::limit::Limit;
use crate::model::object::{Object, Spec};
use crate::policy::baseline::KnownFindings;
use crate::rules::AtAdmission;
use crate::rules::finding::{Basis, Downgrade, FieldRef, Finding};
use crate::rules::reporter::Reported;
use crate::rules::settings::Settings;
use crate::text::Text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blame {
    /// It involves only other objects, so the writer is not told.
    Unrelated,
    /// The writer is warned.
    AlreadyThere,
    /// If it is an error, it denies.
    ThisChange,
}

/// What is asked for.
pub struct Proposal<'a> {
    pub writes: &'a [Write],
    pub deleted: &'a [Arc<Object>],
    /// The objects that the writer answers for. A release answers for those that it leaves as they are, too.
    pub own: BTreeSet<&'a Id>,
    pub rollback: Option<Rollback<'a>>,
    /// The workload whose replicas a person sets.
    pub manually_scaled: Option<&'a Id>,
}

/// It may bring back any fault but one: going past a limit that is shared with others.
#[derive(Clone, Copy)]
pub enum Rollback<'a> {
    /// A Deployment returns to the pod template of this ReplicaSet.
    ToTemplate(&'a Object),
    OfRelease,
}

#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub checker: Checker<'a>,
    pub cluster: &'a View<'a>,
    pub proposal: &'a Proposal<'a>,
    pub states: &'a States,
    pub settings: &'a Settings,
    /// The scale targets whose findings the change can alter.
    pub targets: &'a BTreeSet<Id>,
}

/// What was so before the change.
struct Earlier<'a> {
    before: &'a View<'a>,
    /// The same with the part of the change that is never denied.
    with_harmless_part: &'a View<'a>,
    faults: KnownFindings,
    /// Those of the pod template that a Deployment returns to.
    of_old_template: KnownFindings,
}

impl Comparison<'_> {
    /// What the rules report after the change.
    pub fn check_after(&self) -> Reported {
        // These are about the request itself, so no earlier state is checked with them.
        let mut environment = Cow::Borrowed(self.checker.environment);
        if let Some(workload) = self.proposal.manually_scaled {
            environment.to_mut().manually_scaled = Some(workload.clone());
        }
        if !self.states.removed_claims.is_empty() {
            environment.to_mut().removed_claims = self.states.removed_claims.clone();
        }
        let checker = Checker {
            environment: &environment,
            ..self.checker
        };
        checker.check_all(
            &self.cluster.with(&self.states.after),
            self.targets,
            self.settings,
        )
    }

    /// Says who answers for each of those findings. An error that must not deny this change is downgraded.
    pub fn blame(&self, findings: Vec<Finding>) -> Vec<(Finding, Blame)> {
        let are_new = self.which_are_new(&findings);
        let mut blamed = Vec::new();
        for (mut finding, is_new) in findings.into_iter().zip(are_new) {
            let blame = self.blame_for(&finding, is_new);
            let rule = self.checker.policy.rules.get(&finding.rule);
            let is_between_rivals =
                rule.is_some_and(|rule| rule.admission == AtAdmission::DenyNewRival);
            if is_between_rivals {
                self.point_at_own_rival(&mut finding);
            }
            if blame != Blame::ThisChange {
                finding.downgrade(Downgrade::NotNew);
            } else if is_between_rivals && one_replaces_the_other(&finding) {
                finding.downgrade(Downgrade::Replacement);
            }
            blamed.push((finding, blame));
        }
        blamed
    }

    fn blame_for(&self, finding: &Finding, is_new: bool) -> Blame {
        let is_own = |id: &Id| self.proposal.own.contains(id);
        let points_at_own = finding.fields().map(FieldRef::id).any(is_own);
        if !is_new {
            return if points_at_own && !self.was_said_before(finding) {
                Blame::AlreadyThere
            } else {
                Blame::Unrelated
            };
        }
        // A budget holds whichever object it is that completes the demand.
        if points_at_own || finding.overspent.is_some() {
            return Blame::ThisChange;
        }
        // An edit can also cause a finding by what it takes away, such as the last claim or a ConfigMap's key.
        let mut blame = Blame::Unrelated;
        for object in &finding.exemptable_on {
            let id = &object.meta.id;
            if (is_own(id) && !self.states.created.contains(id))
                || object.config_maps().iter().any(is_own)
            {
                return Blame::ThisChange;
            }
            // A workload that arrives after its autoscaler answers only for its own fields.
            if is_own(id) && object.is_scalable() {
                blame = Blame::AlreadyThere;
            }
        }
        blame
    }

    fn was_said_before(&self, finding: &Finding) -> bool {
        let behavior = |object: &Object| match &object.spec {
            Spec::Autoscaler(autoscaler) => autoscaler.behavior.clone(),
            _ => None,
        };
        let changes_it = |write: &Write| {
            write.id() == finding.at.id()
                && write.old.as_deref().map(behavior) != Some(behavior(&write.new))
        };
        let rule = self.checker.policy.rules.get(&finding.rule);
        rule.is_some_and(|rule| rule.is_said_once) && !self.proposal.writes.iter().any(changes_it)
    }

    /// For each finding, whether the change adds it or makes it worse.
    fn which_are_new(&self, findings: &[Finding]) -> Vec<bool> {
        let Proposal {
            writes, deleted, ..
        } = self.proposal;
        if findings.is_empty()
            || (deleted.is_empty() && !writes.iter().any(Write::changes_anything))
        {
            return vec![false; findings.len()];
        }
        let before = self.cluster.with(&self.states.before);
        let harmless_part =
            before::harmless_part(&before, self.checker.environment, writes, deleted);
        let with_harmless_part = before.with(&harmless_part);
        let mut faults = self.faults_in(&before);
        if harmless_part
            .ids()
            .any(|id| harmless_part.get(id) != before.object(id))
        {
            faults.extend(self.faults_in(&with_harmless_part));
        }
        let earlier = Earlier {
            before: &before,
            with_harmless_part: &with_harmless_part,
            faults: faults.iter().map(Finding::fault).collect(),
            of_old_template: self.faults_of_old_template(&with_harmless_part),
        };
        findings
            .iter()
            .map(|finding| self.is_new(finding, &earlier))
            .collect()
    }

    fn is_new(&self, finding: &Finding, earlier: &Earlier) -> bool {
        if let Some((limit, total)) = finding.overspent.as_deref() {
            return self.takes_the_limit_further(finding, limit, *total, earlier);
        }
        let is_brought_back = match self.proposal.rollback {
            Some(Rollback::ToTemplate(_)) => earlier.of_old_template.covers(finding),
            Some(Rollback::OfRelease) => true,
            None => false,
        };
        let may_come_back = is_brought_back && finding.basis != Basis::SharedLimit;
        !earlier.faults.covers(finding) && !may_come_back
    }

    /// The budget's invariant. The finding says that the total is past the capacity, and this says whether the change takes it there,
    /// or further. Of the consumers, those whose own demand grows answer for that.
    fn takes_the_limit_further(
        &self,
        finding: &Finding,
        limit: &Limit,
        total: i128,
        earlier: &Earlier,
    ) -> bool {
        let (consumer, demand) = (&finding.owner, finding.magnitude);
        let reserved = self.checker.environment.reserved.on(limit);
        let grows_from = |view: &View| {
            demand > view.demand_on(limit, consumer)
                && total > view.total_on(limit).saturating_add(reserved)
        };
        if !grows_from(earlier.before) {
            return false;
        }
        if earlier
            .before
            .has_claim(&earlier.before.scale_target(consumer), &limit.budget)
        {
            return grows_from(earlier.with_harmless_part);
        }
        // A first claim only makes known what was so, unless the same change alters what is counted.
        demand != earlier.with_harmless_part.demand_on(limit, consumer)
            || self.raises_a_counted_pool(earlier.before, consumer, &limit.budget)
    }

    /// Whether the budget counted the consumer at its recognised pool, and the change makes that larger.
    fn raises_a_counted_pool(&self, before: &View, consumer: &Id, budget: &Text) -> bool {
        let after = self.cluster.with(&self.states.after);
        let pool = after.only_pool(&after.scale_target(consumer));
        let counted = before.claim(&before.scale_target(consumer), budget);
        counted.zip(pool).is_some_and(|(claim, pool)| {
            claim.by == ClaimedBy::Pool && pool.size > claim.per_replica
        })
    }

    fn faults_in(&self, view: &View) -> Vec<Finding> {
        self.checker
            .check_all(view, self.targets, self.settings)
            .findings
    }

    fn faults_of_old_template(&self, earlier: &View) -> KnownFindings {
        let (Some(Rollback::ToTemplate(replica_set)), [write]) =
            (self.proposal.rollback, self.proposal.writes)
        else {
            return KnownFindings::default();
        };
        let rolled_back = earlier
            .object(write.id())
            .map(|old| before::rolled_back(old, &write.new, replica_set));
        let layer = Index::with_only(write.id(), rolled_back.as_ref());
        self.faults_in(&earlier.with(&layer))
            .iter()
            .map(Finding::fault)
            .collect()
    }

    /// A conflict has two sides, and their ids alone decide which the rule points at. The writer needs to see their own.
    fn point_at_own_rival(&self, finding: &mut Finding) {
        let own = &self.proposal.own;
        if let Some(rival) = finding.related.first_mut()
            && own.contains(rival.id())
            && !own.contains(finding.at.id())
        {
            std::mem::swap(&mut finding.at.object, &mut rival.object);
        }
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
