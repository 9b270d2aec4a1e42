//! Capacity that is reserved for what was admitted but has not been seen stored: pending writes, and Helm releases in progress.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;

use super::total::Total;
use super::totals::QuotaTotal;
use super::view::View;
use crate::model::budget::Demand;
use crate::model::id::Id;
use crate::model::limit::Limit;
use crate::model::namespace::Quota;
use crate::model::{Seconds, kinds};
use crate::text::Text;

/// How long a write stays pending if it is never stored, as when a later admission plugin refuses it.
pub const PENDING_FOR: Seconds = 30;

/// The most that one scale target's pending writes can add to what it draws now.
#[derive(Clone, Debug, Default)]
pub struct Growth {
    /// By the budget's name. A budget that it claims is listed even if its demand cannot grow.
    pub budgets: BTreeMap<Text, Demand>,
    pub quotas: BTreeMap<Id, QuotaTotal>,
}

#[derive(Clone, Debug, Default)]
pub struct Reserved {
    pub by_target: Arc<HashMap<Id, Growth>>,
    /// The scale targets to leave out, because the view itself shows their pending writes.
    pub except: BTreeSet<Id>,
    /// What releases will add to the demand of a consumer on the budget of this name.
    pub planned: Vec<(Id, Text, Demand)>,
}

impl Growth {
    /// Takes in one possible outcome, in which the cluster is `possible` and not `stored`.
    pub fn include(&mut self, target: &Id, stored: &View, possible: &View) {
        for name in possible.budgets_claimed(&possible.scale_target(target)) {
            let added = possible
                .demand(name, target)
                .growth_from(stored.demand(name, target));
            let most = self.budgets.entry(name.clone()).or_default();
            *most = added.combine(*most, i128::max);
        }
        for quota in stored.all::<Quota>(&kinds::QUOTA, &target.namespace) {
            let Some(charged) = possible.quota_share(quota, target) else {
                continue;
            };
            let before = stored.quota_share(quota, target).unwrap_or_default();
            let growth = self.quotas.entry(quota.id().clone()).or_default();
            for (key, amount) in charged.0 {
                let added = amount - before.get(&key);
                let most = growth.0.entry(key).or_default();
                *most = added.max(*most);
            }
        }
    }
}

impl Reserved {
    fn others(&self) -> impl Iterator<Item = (&Id, &Growth)> {
        self.by_target
            .iter()
            .filter(|(target, _)| !self.except.contains(*target))
    }

    /// The consumers of the budget that have a pending write.
    pub fn consumers_of(&self, budget: &str) -> impl Iterator<Item = &Id> {
        self.others()
            .filter(move |(_, growth)| growth.budgets.contains_key(budget))
            .map(|(target, _)| target)
    }

    /// The most that each consumer can add to its demand on the budget of this name.
    pub fn on_budget(&self, name: &str) -> BTreeMap<&Id, Demand> {
        let pending = self
            .others()
            .filter_map(|(consumer, growth)| Some((consumer, *growth.budgets.get(name)?)));
        let mut growths = BTreeMap::from_iter(pending);
        for (consumer, budget, added) in &self.planned {
            if budget == name && !self.except.contains(consumer) {
                // A pending write of the consumer is a step towards the same end.
                let growth = growths.entry(consumer).or_default();
                *growth = added.combine(*growth, i128::max);
            }
        }
        growths
    }

    pub fn on(&self, limit: &Limit) -> i128 {
        let growths = self.on_budget(&limit.budget).into_iter();
        growths
            .map(|(consumer, growth)| limit.counts(consumer, growth))
            .fold(0, i128::saturating_add)
    }

    pub fn add_to_quota(&self, quota: &Id, total: &mut QuotaTotal) {
        for (target, growth) in self.others() {
            if let Some(added) = growth.quotas.get(quota) {
                total.add(target, added.clone());
            }
        }
    }
}
