//! The claims of a scale target: on which budgets, and how much for each pod.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::keys::IndexKey;
use super::numbers::{NoNumber, Number};
use super::scale_target::ScaleTarget;
use super::view::View;
use crate::model::amount::{Amount, Variable};
use crate::model::budget::{Budget, RemovedClaim, in_any_group};
use crate::model::object::{Object, Typed};
use crate::model::{Replicas, kinds};
use crate::text::Text;

/// One consumer's claim on one budget.
#[derive(Clone, Copy, Debug)]
pub struct Claim<'a> {
    pub per_replica: i64,
    pub by: ClaimedBy<'a>,
    /// The workload, autoscaler or budget that declares the largest amount. A removed one stays on the workload.
    pub declared_by: &'a Arc<Object>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ClaimedBy<'a> {
    /// An annotation, or the budget's entry for the consumer.
    Amount(&'a Amount),
    /// One that is gone, and still counts.
    Removed,
    /// The budget's `defaultPerReplica`.
    Default,
    /// The recognised pool, in the place of that default.
    Pool,
}

impl<'a> Claim<'a> {
    /// As it is written, if it is.
    pub fn amount(self) -> Option<&'a Amount> {
        match self.by {
            ClaimedBy::Amount(amount) => Some(amount),
            _ => None,
        }
    }

    /// The amount, unless it is typed in full.
    pub fn bound_amount(self) -> Option<&'a Amount> {
        self.amount().filter(|amount| amount.typed().is_none())
    }

    pub fn is_removed(self) -> bool {
        self.by == ClaimedBy::Removed
    }

    pub fn at(self, replicas: Replicas) -> i128 {
        i128::from(self.per_replica) * i128::from(replicas)
    }
}

/// A claim that follows a variable, and that gives no number.
pub struct Unresolved<'a> {
    pub variable: &'a Variable,
    pub reason: NoNumber,
    pub amount: &'a Amount,
    pub declared_by: &'a Arc<Object>,
}

impl std::fmt::Display for Unresolved<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "the claim follows {}, but {}",
            self.variable, self.reason
        )
    }
}

impl<'a> ScaleTarget<'a> {
    /// Each claim on the budget of this name as it is written, with the workload, autoscaler or budget that declares it.
    pub fn amounts_claimed(
        &self,
        view: &View<'a>,
        name: &str,
    ) -> impl Iterator<Item = (&'a Amount, &'a Arc<Object>)> {
        let mut amounts = Vec::new();
        for member in self.annotated_objects() {
            amounts.extend(
                member
                    .meta
                    .declared
                    .claims_on(name)
                    .map(|amount| (amount, member)),
            );
        }
        // A target with neither a workload nor an autoscaler claims nothing.
        if let Some(budget) = view
            .budget(name)
            .filter(|_| self.members().next().is_some())
            && let Some(declared) = budget.spec().declared_for(&self.id)
        {
            let valid = declared
                .claims
                .iter()
                .filter_map(|claim| claim.amount.as_ref().ok());
            amounts.extend(valid.map(|amount| (amount, budget.object)));
        }
        amounts.into_iter()
    }

    /// Each with the workload. Where that is of a kind that is not read, its autoscaler stands for it.
    fn removed_claims(&self) -> impl Iterator<Item = (&'a RemovedClaim, &'a Arc<Object>)> {
        let holder = self.members().last();
        let removed = self.named_by::<RemovedClaim>().into_iter();
        removed.filter_map(move |claim| Some((claim.spec(), holder?)))
    }
}

impl<'a> View<'a> {
    pub fn budget(&self, name: &str) -> Option<Typed<'a, Budget>> {
        self.get(&kinds::BUDGET.id("", name))
    }

    /// The names of the budgets on which `target` has a claim, even one that was removed and still counts.
    pub fn budgets_claimed(&self, target: &ScaleTarget<'a>) -> BTreeSet<&'a Text> {
        let mut names = self.budgets_declared(target);
        names.extend(target.removed_claims().map(|(claim, _)| &claim.budget));
        names
    }

    /// The names of those on which a claim of `target` is written down, or whose default applies to it.
    pub fn budgets_declared(&self, target: &ScaleTarget<'a>) -> BTreeSet<&'a Text> {
        let mut names = self.budgets_named(target);
        for budget in self.linked::<Budget>(&IndexKey::Defaulting) {
            if self.default_claim(target, budget).is_some() {
                names.insert(&budget.id().name);
            }
        }
        names
    }

    /// The names of those on which a claim of `target` is written down, whether or not they exist.
    pub fn budgets_named(&self, target: &ScaleTarget<'a>) -> BTreeSet<&'a Text> {
        let mut names = BTreeSet::new();
        for object in target.annotated_objects() {
            names.extend(object.meta.declared.uses.iter().map(|(name, _)| name));
        }
        let mut budgets = target.named_by::<Budget>();
        // A budget may list a consumer of an unknown kind without its group.
        if kinds::of(&target.id).is_none() {
            budgets.extend(self.linked(&IndexKey::Naming(in_any_group(&target.id))));
        }
        names.extend(budgets.into_iter().map(|budget| &budget.id().name));
        names
    }

    /// The largest claim of `target` on the budget of this name, among those that give a number. With none above 0, the budget's
    /// default counts. With none at all, so does one that was removed.
    pub fn claim(&self, target: &ScaleTarget<'a>, name: &str) -> Option<Claim<'a>> {
        let written = self.written_claim(target, name);
        if written.is_some_and(|claim| claim.per_replica > 0) {
            return written;
        }
        let own = written.or_else(|| {
            let mut removed = target.removed_claims();
            let (claim, workload) = removed.find(|(claim, _)| claim.budget == name)?;
            Some(Claim {
                per_replica: claim.per_replica,
                by: ClaimedBy::Removed,
                declared_by: workload,
            })
        });
        let default = self
            .budget(name)
            .and_then(|budget| self.default_claim(target, budget));
        own.into_iter()
            .chain(default)
            .max_by_key(|claim| claim.per_replica)
    }

    pub fn written_claim(&self, target: &ScaleTarget<'a>, name: &str) -> Option<Claim<'a>> {
        self.claims(target, name)
            .flatten()
            .max_by_key(|claim| claim.per_replica)
    }

    /// Whether anyone has written down a claim of `target` on the budget of this name, even one that gives no number or was removed.
    pub fn has_claim(&self, target: &ScaleTarget<'a>, name: &str) -> bool {
        let removed = target.removed_claims().map(|(claim, _)| &claim.budget);
        self.budgets_named(target)
            .into_iter()
            .chain(removed)
            .any(|claimed| claimed == name)
    }

    /// Whether `target` is a consumer that no autoscaler is scaling, so that `spec.replicas` can raise its demand.
    pub fn is_counted_by_its_replicas(&self, target: &ScaleTarget<'a>) -> bool {
        !target.is_being_scaled() && !self.budgets_claimed(target).is_empty()
    }

    /// The variables that `claim` follows, with the numbers that they have.
    pub fn numbers_in(
        &self,
        target: &ScaleTarget<'a>,
        claim: Claim<'a>,
    ) -> Vec<(&'a Variable, Number<'a>)> {
        let variables = claim.amount().into_iter().flat_map(Amount::variables);
        variables
            .filter_map(|variable| Some((variable, self.number_of(target, variable).ok()?)))
            .collect()
    }

    /// Says so if something that cannot be seen could override a value that `claim` counts.
    pub fn note_on_overrides(&self, target: &ScaleTarget<'a>, claim: Claim<'a>) -> Option<String> {
        self.numbers_in(target, claim)
            .into_iter()
            .find_map(|(variable, number)| {
                let source = number.overridable_by?;
                Some(format!(
                    "{} is counted as {}, but {source} could override it",
                    variable.name, number.value
                ))
            })
    }

    pub fn unresolved_claims(&self, target: &ScaleTarget<'a>, name: &str) -> Vec<Unresolved<'a>> {
        self.claims(target, name).filter_map(Result::err).collect()
    }

    /// A claim that may well have a number, although none can be read.
    pub fn unknown_claim(&self, target: &ScaleTarget<'a>, name: &str) -> Option<Unresolved<'a>> {
        self.claims(target, name)
            .filter_map(Result::err)
            .find(|each| each.reason.may_have_a_number())
    }

    fn claims(
        &self,
        target: &ScaleTarget<'a>,
        name: &str,
    ) -> impl Iterator<Item = Result<Claim<'a>, Unresolved<'a>>> {
        target
            .amounts_claimed(self, name)
            .map(move |(amount, declared_by)| {
                let per_replica = self
                    .evaluate(target, amount)
                    .map_err(|(variable, reason)| Unresolved {
                        variable,
                        reason,
                        amount,
                        declared_by,
                    })?;
                Ok(Claim {
                    per_replica,
                    by: ClaimedBy::Amount(amount),
                    declared_by,
                })
            })
    }

    /// What `amount` comes to in the pods of `target`, or the first variable that gives no number.
    pub fn evaluate<'v>(
        &self,
        target: &ScaleTarget<'a>,
        amount: &'v Amount,
    ) -> Result<i64, (&'v Variable, NoNumber)> {
        let value_of = |variable| match self.number_of(target, variable) {
            Ok(number) => Ok(number.value),
            Err(reason) => Err((variable, reason)),
        };
        amount.evaluate(&value_of, &|(_, reason)| reason.takes_default())
    }
}
