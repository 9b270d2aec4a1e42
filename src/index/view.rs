//! A stack of indexes read as one, so that "the cluster after this request" costs only the request.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use itertools::Itertools;

use super::keys::IndexKey;
use super::store::{Index, position_of};
use super::totals::KnownTotals;
use crate::model::id::Id;
use crate::model::kinds::{self, Kind};
use crate::model::object::{Namespace, Object, Typed, Variant};

#[derive(Debug)]
pub struct View<'a> {
    pub(super) top: &'a Index,
    pub(super) below: Option<&'a View<'a>>,
    pub(super) totals: KnownTotals,
    /// The clients of each database and pooler. Finding them takes a pass over all workloads, so that is done once.
    pub(super) database_clients: OnceLock<HashMap<Id, Vec<Id>>>,
}

impl<'a> View<'a> {
    pub fn of(index: &'a Index) -> View<'a> {
        View::stacked(index, None)
    }

    fn stacked(top: &'a Index, below: Option<&'a View<'a>>) -> View<'a> {
        View {
            top,
            below,
            totals: KnownTotals::default(),
            database_clients: OnceLock::new(),
        }
    }

    /// This view with the objects of `top` in place of its own.
    pub fn with<'b>(&'b self, top: &'b Index) -> View<'b> {
        // An empty layer would only make every lookup longer.
        if top.is_empty() {
            return View::stacked(self.top, self.below);
        }
        View::stacked(top, Some(self))
    }

    pub fn object(&self, id: &Id) -> Option<&'a Arc<Object>> {
        match self.top.get(id) {
            None if !self.top.hides(id) => self.below?.object(id),
            own => own,
        }
    }

    pub fn get<T: Variant>(&self, id: &Id) -> Option<Typed<'a, T>> {
        Typed::of(self.object(id)?)
    }

    /// The objects under `key`, in no particular order.
    pub fn objects(&self, key: &IndexKey) -> Vec<&'a Arc<Object>> {
        let mut found = match self.below {
            Some(below) => below.objects(key),
            None => Vec::new(),
        };
        found.retain(|object| !self.top.overrides(&object.meta.id));
        found.extend(self.top.linked.get(key).into_iter().flatten());
        found
    }

    /// The same by id, for a caller that may need only the first few of very many.
    pub fn in_order(&self, key: &IndexKey) -> Box<dyn Iterator<Item = &'a Arc<Object>> + 'a> {
        let top = self.top;
        let own = top.linked.get(key).into_iter().flatten();
        let Some(below) = self.below else {
            return Box::new(own);
        };
        let visible = below
            .in_order(key)
            .filter(move |object| !top.overrides(&object.meta.id));
        Box::new(own.merge_by(visible, |a, b| a.meta.id < b.meta.id))
    }

    /// From each layer, up to `reach` objects under `key` on either side of where `id` would be.
    pub fn around(&self, key: &IndexKey, id: &Id, reach: usize) -> Vec<&'a Arc<Object>> {
        let mut found = self
            .below
            .map(|below| below.around(key, id, reach))
            .unwrap_or_default();
        found.retain(|object| !self.top.overrides(&object.meta.id));
        if let Some(sorted) = self.top.linked.get(key) {
            let position = position_of(id, sorted);
            found.extend(
                &sorted[position.saturating_sub(reach)..sorted.len().min(position + reach)],
            );
        }
        found
    }

    /// This costs as much as the view is large.
    pub fn every_object(&self) -> Vec<&'a Arc<Object>> {
        let mut found = self.below.map(View::every_object).unwrap_or_default();
        found.retain(|object| !self.top.overrides(&object.meta.id));
        found.extend(self.top.objects());
        found
    }

    /// An upper bound on the objects under `key`, which costs nothing to take.
    pub fn count_upper_bound(&self, key: &IndexKey) -> usize {
        self.top.linked.get(key).map_or(0, Vec::len)
            + self.below.map_or(0, |below| below.count_upper_bound(key))
    }

    pub fn may_have_placeholders(&self) -> bool {
        self.top.with_placeholders > 0 || self.below.is_some_and(View::may_have_placeholders)
    }

    /// The objects of one type under `key`, sorted by id.
    pub fn linked<T: Variant>(&self, key: &IndexKey) -> Vec<Typed<'a, T>> {
        of_type(self.objects(key))
    }

    pub fn all<T: Variant>(&self, kind: &Kind, namespace: &str) -> Vec<Typed<'a, T>> {
        self.linked(&IndexKey::All {
            kind: kind.name.into(),
            namespace: namespace.into(),
        })
    }

    pub fn namespace(&self, name: &str) -> Option<Typed<'a, Namespace>> {
        self.get(&kinds::NAMESPACE.id("", name))
    }
}

/// Those of `objects` that have one type, sorted by id.
pub(super) fn of_type<'a, T: Variant>(
    objects: impl IntoIterator<Item = &'a Arc<Object>>,
) -> Vec<Typed<'a, T>> {
    let mut found: Vec<Typed<T>> = objects.into_iter().filter_map(Typed::of).collect();
    found.sort_unstable_by_key(|typed| typed.id());
    found
}
