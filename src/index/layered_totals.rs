//! Works out totals in a view. The bottom index keeps them, and each layer above only corrects for what it changes.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::totals::Total;
use super::view::View;
use crate::model::id::Id;

impl View<'_> {
    /// Adds up `share` over the scale targets in `members`. `share` must be `None` for every other scale target.
    /// `key` is the budget or quota that the total is for.
    pub(super) fn total<T: Total>(
        &self,
        key: &Id,
        members: &dyn Fn(&View) -> BTreeSet<Id>,
        share: &dyn Fn(&View, &Id) -> Option<T::Share>,
    ) -> Arc<T> {
        let known = T::known(if self.below.is_some() {
            &self.totals
        } else {
            &self.top.totals
        });
        if let Some(total) = known.lock().get(key) {
            return total.clone();
        }

        let mut total = T::default();
        let to_add;
        if let Some(below) = self.below
            && let Some(changed) = self.changed_targets(below)
        {
            total = T::clone(&below.total(key, members, share));
            for target in &changed {
                if let Some(old) = share(below, target) {
                    total.subtract(target, old);
                }
            }
            to_add = changed;
        } else {
            to_add = members(self);
        }
        for target in &to_add {
            if let Some(new) = share(self, target) {
                total.add(target, new);
            }
        }
        known
            .lock()
            .entry(key.clone())
            .or_insert(Arc::new(total))
            .clone()
    }

    /// The scale targets that the top layer changes. `None` if it changes something that any of them may depend on.
    fn changed_targets(&self, below: &View) -> Option<BTreeSet<Id>> {
        let mut targets = BTreeSet::new();
        for (id, new) in &self.top.objects {
            for (view, object) in [(below, below.object(id)), (self, new.as_ref())] {
                let Some(object) = object else { continue };
                if object.applies_to_many() {
                    return None;
                }
                targets.extend(view.targets_affected_by(object));
            }
        }
        Some(targets)
    }
}
