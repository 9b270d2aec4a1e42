//! Changes one object of an index and corrects the totals that it keeps, so that the cost does not grow with a budget's consumers.

use std::sync::Arc;

use super::keys::IndexKey;
use super::store::Index;
use super::view::View;
use crate::model::canary::Canary;
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::namespace::Quota;
use crate::model::object::Object;

impl Index {
    /// Puts `new` in the place of `id`, or with `None` removes it.
    pub fn update(&mut self, id: &Id, new: Option<Arc<Object>>) {
        if !self.totals.is_empty() {
            self.correct_totals(id, new.as_ref());
        }
        // `insert` and `remove` would forget the totals.
        let totals = std::mem::take(&mut self.totals);
        match new {
            Some(object) => self.insert(object),
            None => self.remove(id),
        }
        self.totals = totals;
    }

    fn correct_totals(&mut self, id: &Id, new: Option<&Arc<Object>>) {
        let layer = Index::with_only(id, new);
        let before = View::of(self);
        let after = before.with(&layer);
        let Some(targets) = after.changed_targets(&before) else {
            // A LimitRange changes what every pod of its namespace is charged.
            self.totals
                .quotas
                .get_mut()
                .retain(|quota, _| quota.namespace != id.namespace);
            self.totals.budgets.get_mut().remove(id);
            return;
        };
        // Whether an owned workload or Flagger's primary copy counts on its own depends on other objects than its own.
        let has_canary = |target: &Id| {
            !before
                .linked::<Canary>(&IndexKey::Naming(target.clone()))
                .is_empty()
        };
        if before.count_upper_bound(&IndexKey::OwnedBy(id.clone())) > 0
            || targets.iter().any(has_canary)
        {
            self.totals.clear();
            return;
        }

        let mut budgets = Vec::new();
        for view in [&before, &after] {
            for name in targets
                .iter()
                .flat_map(|target| view.budgets_claimed(&view.scale_target(target)))
            {
                let budget = kinds::BUDGET.id("", name);
                if self.totals.budgets.lock().contains_key(&budget) {
                    budgets.push((budget, after.budget_total(name)));
                }
            }
        }
        let mut quotas = Vec::new();
        for quota in before.all::<Quota>(&kinds::QUOTA, &id.namespace) {
            if self.totals.quotas.lock().contains_key(quota.id()) {
                quotas.push((quota.id().clone(), after.quota_total(quota.id())));
            }
        }
        self.totals.budgets.get_mut().extend(budgets);
        self.totals.quotas.get_mut().extend(quotas);
    }
}
