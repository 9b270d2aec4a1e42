//! Works out totals in a view. The bottom index keeps them, and each layer above only corrects for what it changes.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::total::Total;
use super::totals::KnownTotals;
use super::view::View;
use crate::model::id::Id;

/// Picks the totals of one type.
type KeptIn<T> = fn(&KnownTotals) -> &Mutex<HashMap<Id, Arc<T>>>;

impl View<'_> {
    /// Adds up `share` over the scale targets in `members`. `share` must be `None` for every other scale target.
    /// `key` is the budget or quota that the total is for.
    pub(super) fn total<T: Total>(
        &self,
        kept_in: KeptIn<T>,
        key: &Id,
        members: &dyn Fn(&View) -> BTreeSet<Id>,
        share: &dyn Fn(&View, &Id) -> Option<T::Share>,
    ) -> Arc<T> {
        let known = kept_in(if self.below.is_some() {
            &self.totals
        } else {
            &self.top.totals
        });
        if let Some(total) = known.lock().get(key) {
            return total.clone();
        }

        let total = self
            .corrected_total(kept_in, key, members, share)
            .unwrap_or_else(|| {
                let mut total = T::default();
                self.add_shares(&mut total, &members(self), share);
                total
            });
        known
            .lock()
            .entry(key.clone())
            .or_insert(Arc::new(total))
            .clone()
    }

    /// The total of the view below, corrected for the top layer. `None` if it must be worked out anew.
    fn corrected_total<T: Total>(
        &self,
        kept_in: KeptIn<T>,
        key: &Id,
        members: &dyn Fn(&View) -> BTreeSet<Id>,
        share: &dyn Fn(&View, &Id) -> Option<T::Share>,
    ) -> Option<T> {
        let below = self.below?;
        let changed = self.changed_targets(below)?;
        let mut total = T::clone(&below.total(kept_in, key, members, share));
        for target in &changed {
            if let Some(old) = share(below, target) {
                total.subtract(target, old);
            }
        }
        self.add_shares(&mut total, &changed, share);
        if total.needs_recount() {
            None
        } else {
            Some(total)
        }
    }

    fn add_shares<T: Total>(
        &self,
        total: &mut T,
        targets: &BTreeSet<Id>,
        share: &dyn Fn(&View, &Id) -> Option<T::Share>,
    ) {
        for target in targets {
            if let Some(share) = share(self, target) {
                total.add(target, share);
            }
        }
    }

    /// The scale targets that the top layer changes. `None` if it changes something that any of them may depend on.
    pub(super) fn changed_targets(&self, below: &View) -> Option<BTreeSet<Id>> {
        let mut targets = BTreeSet::new();
        for id in self.top.ids() {
            for object in below.object(id).into_iter().chain(self.top.get(id)) {
                if object.applies_to_many() {
                    return None;
                }
                // Either version can matter in either view: without a ConfigMap, its readers may name another host.
                targets.extend(below.targets_affected_by(object));
                targets.extend(self.targets_affected_by(object));
            }
        }
        Some(targets)
    }
}
