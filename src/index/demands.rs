//! What each consumer can draw from a budget, and what all of them can together.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::budget_total::{BudgetTotal, Counted};
use super::keys::IndexKey;
use super::view::View;
use crate::model::budget::{ANY_GROUP, Demand, Draw, in_any_group};
use crate::model::id::Id;
use crate::model::kinds;
use crate::text::Text;

impl View<'_> {
    /// The scale targets that a budget's `consumers` entry stands for.
    pub fn declared_consumers(&self, declared: &Id) -> Vec<Id> {
        if declared.group != ANY_GROUP {
            return vec![declared.clone()];
        }
        // The group is that of the workload itself, or the one that an autoscaler gives for it.
        let mut consumers = Vec::new();
        let autoscalers = kinds::autoscalers().map(|kind| kind.name);
        for kind in autoscalers.chain([declared.kind.as_str()]) {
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

    /// The scale targets that claim the budget of this name, that it lists, or that its default applies to.
    pub fn consumers(&self, name: &Text) -> BTreeSet<Id> {
        let mut consumers = Vec::new();
        for object in self.objects(&IndexKey::Claiming(name.clone())) {
            consumers.extend(self.targets_affected_by(object));
        }
        if let Some(budget) = self.budget(name) {
            for declared in budget.consumers.keys() {
                consumers.extend(self.declared_consumers(declared));
            }
            if budget.default_per_replica.is_some() {
                let mut targets = self.all_scale_targets();
                targets.retain(|target| self.default_claim(target, budget).is_some());
                consumers.extend(targets.into_iter().map(|target| target.id));
            }
        }
        BTreeSet::from_iter(consumers)
    }

    /// `None` if `consumer` takes none of the budget's capacity.
    pub fn draw(&self, name: &str, consumer: &Id) -> Option<Draw> {
        let budget = self.budget(name)?;
        if !budget.admits(&consumer.namespace) {
            return None;
        }
        if let Some(draw) = budget
            .elsewhere
            .as_ref()
            .and_then(|others| others.get(consumer))
        {
            return Some(draw);
        }
        let target = self.scale_target(consumer);
        let is_partial = self.unknown_claim(&target, name).is_some();
        let unknown = Draw {
            is_partial: true,
            ..Draw::default()
        };
        let Some(claim) = self.claim(&target, name) else {
            return is_partial.then_some(unknown);
        };
        let Some(bound) = target.bound() else {
            return Some(unknown);
        };
        let demand = Demand {
            most: claim.at(bound.replicas),
            least: claim.at(target.lower_bound(bound).replicas),
            in_use: claim.at(target.replicas_in_use(bound)),
        };
        Some(Draw { demand, is_partial })
    }

    fn counted(&self, name: &str, consumer: &Id) -> Option<Counted> {
        let draw = self.draw(name, consumer)?;
        let shares = self.budget(name)?.spec().shares_of(&consumer.namespace);
        Some(Counted {
            draw,
            shares: shares.map(|(position, _)| position).collect(),
        })
    }

    fn consumers_here_and_elsewhere(&self, name: &Text) -> BTreeSet<Id> {
        let mut consumers = self.consumers(name);
        if let Some(others) = self
            .budget(name)
            .and_then(|budget| budget.spec().elsewhere.as_ref())
        {
            consumers.extend(others.all.keys().cloned());
        }
        consumers
    }

    /// What `consumer` can draw from the budget of this name.
    pub fn demand(&self, name: &str, consumer: &Id) -> Demand {
        self.draw(name, consumer).unwrap_or_default().demand
    }

    /// What all the consumers that the budget of this name admits can draw from it.
    pub fn budget_total(&self, name: &Text) -> Arc<BudgetTotal> {
        self.total(
            |known| &known.budgets,
            &kinds::BUDGET.id("", name),
            &|view| view.consumers_here_and_elsewhere(name),
            &|view, id| view.counted(name, id),
        )
    }
}
