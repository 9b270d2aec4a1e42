//! The limits of a budget that one consumer counts towards, and how much of each is taken.

use super::reserved::Reserved;
use super::view::View;
use crate::model::budget::Budget;
use crate::model::id::Id;
use crate::model::limit::{Limit, LimitKind};
use crate::model::object::Typed;

/// One limit, as one consumer sees it.
#[derive(Clone, Debug)]
pub struct LimitUse {
    pub limit: Limit,
    pub capacity: i128,
    pub own: i128,
    /// With `reserved`.
    pub others: i128,
    /// For other writes that are not known to be stored.
    pub reserved: i128,
    /// Otherwise it counts the consumer's minimum.
    pub counts_the_maximum: bool,
}

impl LimitUse {
    pub fn total(&self) -> i128 {
        self.own.saturating_add(self.others)
    }

    /// What the other consumers leave. It is negative if they exceed the limit on their own.
    pub fn room(&self) -> i128 {
        self.capacity - self.others
    }

    pub fn is_exceeded(&self) -> bool {
        self.own > self.room()
    }
}

/// Of one consumer's limits, that which leaves the least room for its maximum.
pub fn tightest(limits: &[LimitUse]) -> &LimitUse {
    let on_the_maximum = limits.iter().filter(|each| each.counts_the_maximum);
    on_the_maximum
        .min_by_key(|each| each.room())
        .expect("every consumer counts towards the whole")
}

impl View<'_> {
    pub fn demand_on(&self, limit: &Limit, consumer: &Id) -> i128 {
        limit.counts(consumer, self.demand(&limit.budget, consumer))
    }

    pub fn total_on(&self, limit: &Limit) -> i128 {
        let total = self.budget_total(&limit.budget);
        match &limit.kind {
            LimitKind::Whole => total.sum.most,
            LimitKind::Share(namespaces) => {
                let share = self
                    .budget(&limit.budget)
                    .and_then(|budget| budget.spec().share(namespaces));
                share.map_or(0, |(position, _)| total.of_share(position))
            }
            LimitKind::Peak(consumer) => total
                .sum
                .least
                .saturating_add(self.demand(&limit.budget, consumer).spread()),
        }
    }

    pub fn limits_for(
        &self,
        budget: Typed<Budget>,
        consumer: &Id,
        reserved: &Reserved,
    ) -> Vec<LimitUse> {
        let name = &budget.id().name;
        let mut kinds = vec![LimitKind::Whole];
        for (_, share) in budget.shares_of(&consumer.namespace) {
            kinds.push(LimitKind::Share(share.namespaces.clone()));
        }
        if budget.is_overcommitted() {
            kinds.push(LimitKind::Peak(consumer.clone()));
            kinds.extend(
                self.widest_other(budget, consumer, reserved)
                    .map(LimitKind::Peak),
            );
        }
        let demand = self.demand(name, consumer);
        let use_of = |kind| {
            let limit = Limit {
                budget: name.clone(),
                kind,
            };
            let own = limit.counts(consumer, demand);
            let reserved = reserved.on(&limit);
            LimitUse {
                capacity: limit.capacity(&budget),
                own,
                others: (self.total_on(&limit) - own).saturating_add(reserved),
                reserved,
                counts_the_maximum: limit.counts_the_maximum_of(consumer),
                limit,
            }
        };
        kinds.into_iter().map(use_of).collect()
    }

    /// Those of every budget that `consumer` claims.
    pub fn all_limits_for(&self, consumer: &Id, reserved: &Reserved) -> Vec<LimitUse> {
        let names = self.budgets_claimed(&self.scale_target(consumer));
        let budgets = names.into_iter().filter_map(|name| self.budget(name));
        budgets
            .flat_map(|budget| self.limits_for(budget, consumer, reserved))
            .collect()
    }

    /// The other consumer whose maximum is furthest above its minimum. If that one fits beside all the minimums, every other does.
    fn widest_other(
        &self,
        budget: Typed<Budget>,
        consumer: &Id,
        reserved: &Reserved,
    ) -> Option<Id> {
        let name = &budget.id().name;
        let total = self.budget_total(name);
        let growths = reserved.on_budget(name);
        let stored = total.widest.apart_from(consumer).map(|(id, _)| id);
        let candidates = stored.chain(growths.keys().copied().filter(|id| *id != consumer));
        let spread = |id: &&Id| {
            let growth = growths.get(id).map_or(0, |growth| growth.spread());
            self.demand(name, id).spread().saturating_add(growth)
        };
        // The first of equals, as in the ranking.
        candidates
            .min_by_key(|id| std::cmp::Reverse(spread(id)))
            .cloned()
    }
}
