//! One set of objects that the rules run on.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;

use crate::index::{Index, View};
use crate::model::object::{Object, address};
use crate::text::Text;

/// Objects that are checked together: one root, a group of the policy, or the plain files.
pub struct Cluster {
    /// Empty for the plain files.
    pub name: Text,
    /// Its own, and those that it borrows.
    pub objects: Vec<Arc<Object>>,
    /// Lies between the shared objects and its own, and hides or adds some.
    pub layer: Index,
    pub borrowed: Vec<Borrowed>,
    /// The addresses of those of its objects that another cluster checks.
    pub(super) checked_elsewhere: HashSet<usize>,
    /// The names of the budgets that it claims.
    pub(super) claimed: BTreeSet<Text>,
    /// The first is certain.
    pub readings: Vec<BudgetReading>,
}

/// An object from outside a root, which the root lacks.
pub struct Borrowed {
    pub object: Arc<Object>,
    /// The root that has it. Empty for a plain file, and for what applies to a whole namespace.
    pub from: Text,
    /// The roots in other folders that could have lent it too.
    pub rivals: Vec<Text>,
}

impl Cluster {
    pub fn checks(&self, object: &Arc<Object>) -> bool {
        !self.checked_elsewhere.contains(&address(object))
    }

    /// Its objects, with `budgets` in the place of those of the same names.
    pub fn objects_with(&self, budgets: &[Arc<Object>]) -> Vec<Arc<Object>> {
        let is_kept =
            |object: &&Arc<Object>| budgets.iter().all(|other| other.meta.id != object.meta.id);
        let kept = self.objects.iter().filter(is_kept);
        kept.chain(budgets).cloned().collect()
    }

    /// Calls `read` with all that the cluster can see.
    pub fn view<T>(
        &self,
        shared: &Index,
        budgets: &[Arc<Object>],
        read: impl FnOnce(&View) -> T,
    ) -> T {
        let own = Index::from_iter(self.objects_with(budgets));
        read(&View::of(shared).with(&self.layer).with(&own))
    }
}

/// One way in which the budgets may apply to a cluster.
pub struct BudgetReading {
    /// The position of its sum. `None` if it only tries another definition of a budget.
    pub sum: Option<usize>,
    /// These take the place of the budgets of the same names.
    pub budgets: Vec<Arc<Object>>,
    /// Why a breach is only a warning.
    pub doubt: Option<String>,
}
