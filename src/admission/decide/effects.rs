//! What an admitted change leaves in the journal, so that later changes are judged in its light.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::states::States;
use crate::admission::journal::recently_fixed::RecentlyFixed;
use crate::admission::journal::waivers::{Waiver, Waivers};
use crate::engine::Checker;
use crate::index::View;
use crate::index::reserved::Reserved;
use crate::model::budget::RemovedClaim;
use crate::model::id::Id;
use crate::model::limit::Limit;
use crate::model::object::{Object, Typed};
use crate::model::workload::Workload;
use crate::policy::baseline::KnownFindings;
use crate::rules::checks::budget_exceeded;
use crate::rules::finding::{Finding, Identity};
use crate::text::Text;

#[derive(Default)]
pub struct Effects {
    /// The errors that it fixes or lessens, each as far as a revert may bring it back.
    pub fixed: Vec<Finding>,
    /// What each consumer that it changes had of a budget on which an error was fixed lately.
    pub earlier_demands: Vec<(Identity, i128)>,
    pub waived: Vec<Waiver>,
    pub no_longer_waived: Vec<Identity>,
    /// Each with the uid of its workload.
    pub removed_claims: Vec<(RemovedClaim, Text)>,
}

impl Effects {
    /// All but [`Self::waived`], which comes from the verdict.
    pub fn of(
        checker: Checker,
        cluster: &View,
        states: &States,
        recently_fixed: &RecentlyFixed,
        waivers: &Waivers,
    ) -> Effects {
        if checker.policy.revert_window == 0 {
            return Effects::default();
        }
        let history = History {
            checker,
            before: &cluster.with(&states.before),
            after: &cluster.with(&states.after),
            waivers,
        };
        Effects {
            fixed: history.fixed(states),
            earlier_demands: history.earlier_demands(states, recently_fixed),
            waived: Vec::new(),
            no_longer_waived: history.no_longer_waived(states),
            removed_claims: states.still_counted.clone(),
        }
    }
}

struct History<'a> {
    checker: Checker<'a>,
    before: &'a View<'a>,
    after: &'a View<'a>,
    waivers: &'a Waivers,
}

impl History<'_> {
    fn findings(&self, view: &View, targets: BTreeSet<Id>) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (effective, targets) in self.checker.by_policy(self.before, targets) {
            findings.extend(
                self.checker
                    .check_all(view, &targets, &effective.settings)
                    .findings,
            );
        }
        findings
    }

    fn fixed(&self, states: &States) -> Vec<Finding> {
        let replaced = states.replaced.iter();
        let targets: BTreeSet<_> = replaced
            .flat_map(|object| self.before.targets_near(object))
            .collect();
        let mut errors = self.findings(self.before, targets.clone());
        errors.retain(Finding::is_error);
        if errors.is_empty() {
            return errors;
        }
        let remaining: KnownFindings = self
            .findings(self.after, targets)
            .iter()
            .map(Finding::fault)
            .collect();
        errors.retain(|finding| !remaining.covers(finding));
        errors
            .into_iter()
            .filter_map(|finding| self.as_far_as_it_was_tolerated(finding))
            .collect()
    }

    /// What only an exemption, a half-done release or a write to `/scale` brought about was never tolerated.
    fn as_far_as_it_was_tolerated(&self, mut finding: Finding) -> Option<Finding> {
        let Some((limit, mut total)) = finding.overspent.as_deref().cloned() else {
            let is_waived = self.waivers.of(&finding.identity()).is_some()
                || finding
                    .exemptable_on
                    .iter()
                    .any(|object| is_exempted(object, &finding.rule))
                || (finding.rule == budget_exceeded::RULE.id && self.was_scaled(&finding.owner));
            return (!is_waived).then_some(finding);
        };
        let mut consumers: BTreeSet<_> = self.waivers.consumers_of(&finding.subject).collect();
        consumers.insert(&finding.owner);
        for consumer in consumers {
            total -=
                self.before.demand_on(&limit, consumer) - self.tolerated_demand(&limit, consumer);
        }
        if total <= limit.capacity(self.before.budget(&limit.budget)?.spec()) {
            return None;
        }
        finding.magnitude = self.tolerated_demand(&limit, &finding.owner);
        finding.overspends(limit, total);
        Some(finding)
    }

    fn tolerated_demand(&self, limit: &Limit, consumer: &Id) -> i128 {
        let demand = self.before.demand_on(limit, consumer);
        if let Some(waiver) = self.waivers.of(&budget_exceeded::identity(consumer, limit)) {
            return demand.min(waiver.demand_before);
        }
        // It may have grown where the webhook did not see it, and then nothing says what it had before.
        let target = self.before.scale_target(consumer);
        let is_exempted = target
            .annotated_objects()
            .any(|object| is_exempted(object, &budget_exceeded::RULE.id));
        if is_exempted || self.was_scaled(consumer) {
            0
        } else {
            demand
        }
    }

    /// Whether it was a write to `/scale` that set the most replicas of this scale target.
    fn was_scaled(&self, id: &Id) -> bool {
        let bound = self.before.scale_target(id).bound();
        let workload = bound.and_then(|bound| Typed::<Workload>::of(bound.object));
        workload.is_some_and(|workload| workload.was_scaled.0)
    }

    fn earlier_demands(
        &self,
        states: &States,
        recently_fixed: &RecentlyFixed,
    ) -> Vec<(Identity, i128)> {
        let mut demands = Vec::new();
        for consumer in &states.affected {
            let limits = [self.before, self.after]
                .into_iter()
                .flat_map(|view| view.all_limits_for(consumer, &Reserved::default()));
            for limit in limits.map(|on| on.limit).unique_by(Limit::subject) {
                if recently_fixed.include_limit(&limit.subject())
                    && self.before.demand_on(&limit, consumer)
                        != self.after.demand_on(&limit, consumer)
                {
                    let identity = budget_exceeded::identity(consumer, &limit);
                    demands.push((identity, self.tolerated_demand(&limit, consumer)));
                }
            }
        }
        demands
    }

    fn no_longer_waived(&self, states: &States) -> Vec<Identity> {
        let mut waivers: Vec<_> = self.waivers.in_force().collect();
        waivers.retain(|waiver| states.affected.contains(&waiver.target));
        let targets = waivers.iter().map(|waiver| waiver.target.clone()).collect();
        let remaining: BTreeSet<_> = self
            .findings(self.after, targets)
            .iter()
            .map(Finding::identity)
            .collect();
        waivers.retain(|waiver| !remaining.contains(&waiver.identity));
        waivers
            .into_iter()
            .map(|waiver| waiver.identity.clone())
            .collect()
    }
}

/// Whether its exemption names `rule`, even if that has lapsed.
fn is_exempted(object: &Object, rule: &Text) -> bool {
    let ignore = object.meta.declared.ignore.as_deref();
    ignore.is_some_and(|ignore| ignore.rules.contains(rule))
}
