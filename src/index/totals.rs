//! The totals that an index keeps, and a quota's total.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::budget_total::BudgetTotal;
use super::total::Total;
use crate::model::id::Id;
use crate::text::Text;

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
}
