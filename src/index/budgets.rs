//! What each consumer can draw from a budget, and what all of them can together.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::keys::IndexKey;
use super::scale_target::ScaleTarget;
use super::totals::{BudgetTotal, Demand};
use super::view::View;
use crate::model::budget::{ANY_GROUP, Budget, Reservation, in_any_group};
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
        let annotated = target
            .declarers()
            .flat_map(|member| &member.meta.declared.uses)
            .map(|(name, _)| name);
        let ids = [
            Some(target.id.clone()),
            kinds::of(&target.id)
                .is_none()
                .then(|| in_any_group(&target.id)),
        ];
        let declaring = ids
            .into_iter()
            .flatten()
            .flat_map(|id| self.linked::<Budget>(&IndexKey::Naming(id)));
        annotated
            .chain(declaring.map(|budget| &budget.id().name))
            .collect()
    }

    /// The largest claim of `target` on the budget of this name.
    pub fn claim(&self, target: &ScaleTarget<'a>, name: &str) -> Option<Claim<'a>> {
        target.members().next()?;
        let annotated = target.declarers().filter_map(|member| {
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
        let kinds = [
            declared.kind.as_str(),
            kinds::HPA.name,
            kinds::SCALED_OBJECT.name,
        ];
        let nearby = kinds.into_iter().flat_map(|kind| {
            self.objects(&IndexKey::All {
                kind: kind.into(),
                namespace: declared.namespace.clone(),
            })
        });
        nearby
            .filter_map(|object| object.target())
            .filter(|id| in_any_group(id) == *declared)
            .cloned()
            .collect()
    }

    pub fn consumers(&self, name: &Text) -> BTreeSet<Id> {
        let claiming = self
            .objects(&IndexKey::Claiming(name.clone()))
            .into_iter()
            .flat_map(|object| self.targets_affected_by(object));
        let declared = self
            .budget(name)
            .into_iter()
            .flat_map(|budget| budget.spec().consumers.keys())
            .flat_map(|id| self.declared_consumers(id));
        claiming.chain(declared).collect()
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

    /// What `reservations` hold on the budget beyond what their consumers are known to draw.
    pub fn held(&self, name: &str, reservations: &[Reservation]) -> i128 {
        let mut consumers = BTreeMap::<_, (i64, Replicas)>::new();
        for reservation in reservations
            .iter()
            .filter(|reservation| reservation.budget == name)
        {
            // Two writes to one consumer may each raise one factor.
            let (per_replica, replicas) =
                consumers.entry(&reservation.consumer).or_insert_with(|| {
                    let target = self.scale_target(&reservation.consumer);
                    (
                        self.claim(&target, name)
                            .map_or(0, |claim| claim.per_replica),
                        target.most_replicas().unwrap_or(0),
                    )
                });
            (*per_replica, *replicas) = (
                reservation.per_replica.max(*per_replica),
                reservation.replicas.max(*replicas),
            );
        }
        consumers
            .into_iter()
            .map(|(id, (per_replica, replicas))| {
                i128::from(per_replica) * i128::from(replicas) - self.share(name, id)
            })
            .sum()
    }
}
