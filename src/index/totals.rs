//! What many scale targets add up to: their demand on a budget, or their charge to a quota.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use crate::model::id::Id;
use crate::text::Text;

/// A sum from which one scale target's share can be taken out again.
pub trait Total: Clone + Default {
    type Share;

    fn add(&mut self, target: &Id, share: Self::Share);

    fn subtract(&mut self, target: &Id, share: Self::Share);

    /// Whether so much was subtracted that the total must be worked out anew.
    fn needs_recount(&self) -> bool {
        false
    }

    /// Where totals of this type are kept.
    fn known(totals: &KnownTotals) -> &Mutex<HashMap<Id, Arc<Self>>>;
}

/// The totals that have been worked out already, by the id of their budget or quota.
#[derive(Debug, Default)]
pub struct KnownTotals {
    pub(super) budgets: Mutex<HashMap<Id, Arc<BudgetTotal>>>,
    pub(super) quotas: Mutex<HashMap<Id, Arc<QuotaTotal>>>,
}

impl KnownTotals {
    pub fn is_empty(&self) -> bool {
        self.budgets.lock().is_empty() && self.quotas.lock().is_empty()
    }

    pub fn clear(&mut self) {
        self.budgets.get_mut().clear();
        self.quotas.get_mut().clear();
    }
}

/// What one consumer can draw from a budget.
#[derive(Clone, Copy, Debug)]
pub enum Demand {
    Amount(i128),
    /// No manifest tells how many pods it runs, as for a DaemonSet, or how much each claims.
    AtLeast(i128),
}

impl Demand {
    pub fn amount(self) -> i128 {
        match self {
            Demand::Amount(amount) | Demand::AtLeast(amount) => amount,
        }
    }
}

/// A message names a few of the largest consumers. More are kept, so that one can be taken out without a recount.
const LARGEST_KEPT: usize = 16;
pub const LARGEST_NEEDED: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct BudgetTotal {
    pub demand: i128,
    pub consumers: usize,
    /// How many of the consumers may draw more than the sum counts for them.
    pub unknown: usize,
    /// The few consumers with the most demand, largest first.
    pub largest: Vec<(Id, i128)>,
}

impl Total for BudgetTotal {
    type Share = Demand;

    fn add(&mut self, target: &Id, share: Demand) {
        let amount = share.amount();
        self.demand = self.demand.saturating_add(amount);
        self.consumers += 1;
        if let Demand::AtLeast(_) = share {
            self.unknown += 1;
        }
        // Among equal amounts, the ids decide the order.
        let rank = self
            .largest
            .partition_point(|(other, larger)| (*larger, target) > (amount, other));
        // Past the end of the list, a consumer that is not listed may be larger.
        let all_others_are_listed = self.largest.len() + 1 == self.consumers;
        if rank < self.largest.len() || all_others_are_listed {
            self.largest.insert(rank, (target.clone(), amount));
            self.largest.truncate(LARGEST_KEPT);
        }
    }

    fn subtract(&mut self, target: &Id, share: Demand) {
        self.demand = self.demand.saturating_sub(share.amount());
        self.consumers = self.consumers.saturating_sub(1);
        if let Demand::AtLeast(_) = share {
            self.unknown = self.unknown.saturating_sub(1);
        }
        self.largest.retain(|(other, _)| other != target);
    }

    fn needs_recount(&self) -> bool {
        self.largest.len() < self.consumers.min(LARGEST_NEEDED)
    }

    fn known(totals: &KnownTotals) -> &Mutex<HashMap<Id, Arc<Self>>> {
        &totals.budgets
    }
}

/// Amounts in milli-units, by the key of a quota's entry, such as `requests.cpu`.
#[derive(Clone, Debug, Default)]
pub struct QuotaTotal(pub BTreeMap<Text, i128>);

impl QuotaTotal {
    pub fn get(&self, key: &str) -> i128 {
        self.0.get(key).copied().unwrap_or(0)
    }
}

impl Total for QuotaTotal {
    type Share = QuotaTotal;

    fn add(&mut self, _: &Id, share: QuotaTotal) {
        for (key, amount) in share.0 {
            let total = self.0.entry(key).or_default();
            *total = total.saturating_add(amount);
        }
    }

    fn subtract(&mut self, _: &Id, share: QuotaTotal) {
        for (key, amount) in share.0 {
            let total = self.0.entry(key).or_default();
            *total = total.saturating_sub(amount);
        }
    }

    fn known(totals: &KnownTotals) -> &Mutex<HashMap<Id, Arc<Self>>> {
        &totals.quotas
    }
}
