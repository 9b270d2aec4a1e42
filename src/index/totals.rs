//! Sums over many units. The bottom index keeps them, and each layer above only corrects for what it changes.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::view::View;
use crate::model::id::Id;

/// The object that a sum is taken for, such as a budget.
pub type SumKey = Id;

pub(super) type Memo = Mutex<HashMap<SumKey, Arc<Sum>>>;

const LARGEST_KEPT: usize = 5;

#[derive(Clone, Debug, Default)]
pub struct Sum {
    /// Column by column.
    pub totals: Vec<i128>,
    /// How many scale targets have a share.
    pub count: usize,
    /// The few scale targets with the most in the first column.
    pub largest: Vec<(Id, i128)>,
}

impl Sum {
    pub fn total(&self, column: usize) -> i128 {
        self.totals.get(column).copied().unwrap_or(0)
    }

    fn add(&mut self, id: &Id, share: &[i128]) {
        self.totals.resize(self.totals.len().max(share.len()), 0);
        self.totals.iter_mut().zip(share).for_each(|(total, amount)| *total = total.saturating_add(*amount));
        self.count += 1;
        let amount = share.first().copied().unwrap_or(0);
        let rank = self.largest.partition_point(|(other, larger)| (*larger, id) > (amount, other));
        if rank < LARGEST_KEPT {
            self.largest.insert(rank, (id.clone(), amount));
            self.largest.truncate(LARGEST_KEPT);
        }
    }

    fn subtract(&mut self, id: &Id, share: &[i128]) {
        self.totals.iter_mut().zip(share).for_each(|(total, amount)| *total = total.saturating_sub(*amount));
        self.count = self.count.saturating_sub(1);
        self.largest.retain(|(other, _)| other != id);
    }
}

impl View<'_> {
    /// Adds up `share` over the scale targets in `members`. `share` must be `None` for every scale target that is no member.
    pub fn sum(
        &self,
        key: &SumKey,
        members: &dyn Fn(&View) -> BTreeSet<Id>,
        share: &dyn Fn(&View, &Id) -> Option<Vec<i128>>,
    ) -> Arc<Sum> {
        let memo = if self.below.is_some() { &self.totals } else { &self.top.totals };
        if let Some(sum) = memo.lock().get(key) {
            return sum.clone();
        }
        let (mut sum, targets) = match self.below.and_then(|below| Some((below, self.changed_targets(below)?))) {
            Some((below, changed)) => {
                let mut sum = Sum::clone(&below.sum(key, members, share));
                changed.iter().filter_map(|id| Some((id, share(below, id)?))).for_each(|(id, old)| sum.subtract(id, &old));
                (sum, changed)
            }
            None => (Sum::default(), members(self)),
        };
        targets.iter().filter_map(|id| Some((id, share(self, id)?))).for_each(|(id, new)| sum.add(id, &new));
        memo.lock().entry(key.clone()).or_insert(Arc::new(sum)).clone()
    }

    /// The scale targets that the top layer changes. `None` if it changes something that any scale target may depend on.
    fn changed_targets(&self, below: &View) -> Option<BTreeSet<Id>> {
        let mut targets = BTreeSet::new();
        for (id, new) in &self.top.objects {
            for (view, object) in [(below, below.object(id)), (self, new.as_ref())] {
                let Some(object) = object else { continue };
                object.target()?;
                targets.extend(view.targets_affected_by(object));
            }
        }
        Some(targets)
    }
}
