//! What each consumer can draw from a budget, and what all of them can together.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::keys::IndexKey;
use super::scale_target::ScaleTarget;
use super::totals::{BudgetTotal, Demand};
use super::view::View;
use crate::model::budget::{ANY_GROUP, Budget, in_any_group};
use crate::model::id::Id;
use crate::model::object::{Object, Typed};
use crate::model::{Replicas, kinds};
use crate::text::Text;

/// One consumer's claim on one budget.
#[derive(Clone, Copy, Debug)]
pub struct Claim<'a> {
    pub per_replica: i64,
    /// The workload, autoscaler or budget that declares the largest amount.
    pub declared_by: &'a Arc<Object>,
}

impl Claim<'_> {
    pub fn at(self, replicas: Replicas) -> i128 {
        i128::from(self.per_replica) * i128::from(replicas)
    }
}

impl<'a> View<'a> {
    pub fn budget(&self, name: &str) -> Option<Typed<'a, Budget>> {
        self.get(&kinds::BUDGET.id("", name))
    }

    /// The names of the budgets that `target` claims, whether or not they exist.
    pub fn budgets_claimed(&self, target: &ScaleTarget<'a>) -> BTreeSet<&'a Text> {
        let mut names = BTreeSet::new();
        for object in target.annotated_objects() {
            names.extend(object.meta.declared.uses.iter().map(|(name, _)| name));
        }
        let mut budgets = self.linked::<Budget>(&IndexKey::Naming(target.id.clone()));
        // A budget may list a consumer of an unknown kind without its group.
        if kinds::of(&target.id).is_none() {
            budgets.extend(self.linked(&IndexKey::Naming(in_any_group(&target.id))));
        }
        names.extend(budgets.into_iter().map(|budget| &budget.id().name));
        names
    }

    /// The largest claim of `target` on the budget of this name.
    pub fn claim(&self, target: &ScaleTarget<'a>, name: &str) -> Option<Claim<'a>> {
        // A target with neither a workload nor an autoscaler claims nothing.
        target.members().next()?;
        let annotated = target.annotated_objects().filter_map(|member| {
            Some(Claim {
                per_replica: member.meta.declared.claim_on(name)?,
                declared_by: member,
            })
        });
        let declared = self.budget(name).and_then(|budget| {
            Some(Claim {
                per_replica: budget.declared_for(&target.id)?.per_replica,
                declared_by: budget.object,
            })
        });
        annotated
            .chain(declared)
            .max_by_key(|claim| claim.per_replica)
    }

    /// The scale targets that a budget's `consumers` entry stands for.
    pub fn declared_consumers(&self, declared: &Id) -> Vec<Id> {
        if declared.group != ANY_GROUP {
            return vec![declared.clone()];
        }
        // The group is that of the workload itself, or the one that an autoscaler gives for it.
        let mut consumers = Vec::new();
        for kind in [
            declared.kind.as_str(),
            kinds::HPA.name,
            kinds::SCALED_OBJECT.name,
        ] {
            let key = IndexKey::All {
                kind: kind.into(),
                namespace: declared.namespace.clone(),
            };
            for object in self.objects(&key) {
                if let Some(target) = object.target()
                    && in_any_group(target) == *declared
                {
                    consumers.push(target.clone());
                }
            }
        }
        consumers
    }

    /// The scale targets that claim the budget of this name, or that it lists.
    pub fn consumers(&self, name: &Text) -> BTreeSet<Id> {
        let mut consumers = Vec::new();
        for object in self.objects(&IndexKey::Claiming(name.clone())) {
            consumers.extend(self.targets_affected_by(object));
        }
        if let Some(budget) = self.budget(name) {
            for declared in budget.consumers.keys() {
                consumers.extend(self.declared_consumers(declared));
            }
        }
        BTreeSet::from_iter(consumers)
    }

    /// `None` if `consumer` takes none of the budget's capacity.
    fn demand_of(&self, name: &str, consumer: &Id) -> Option<Demand> {
        if !self.budget(name)?.admits(&consumer.namespace) {
            return None;
        }
        let target = self.scale_target(consumer);
        let claim = self.claim(&target, name)?;
        Some(match target.most_replicas() {
            Some(replicas) => Demand::Amount(claim.at(replicas)),
            None => Demand::Unknown,
        })
    }

    /// What `consumer` can draw from the budget of this name.
    pub fn share(&self, name: &str, consumer: &Id) -> i128 {
        self.demand_of(name, consumer).map_or(0, Demand::amount)
    }

    /// What all the consumers that the budget of this name admits can draw from it.
    pub fn budget_total(&self, name: &Text) -> Arc<BudgetTotal> {
        self.total(
            &kinds::BUDGET.id("", name),
            &|view| view.consumers(name),
            &|view, id| view.demand_of(name, id),
        )
    }
}
