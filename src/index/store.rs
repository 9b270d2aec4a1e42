//! Stores objects by id and under their secondary keys.

use std::borrow::Borrow;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::keys::{self, IndexKey};
use super::totals::KnownTotals;
use crate::model::id::Id;
use crate::model::object::Object;

/// One layer of a [`View`].
#[derive(Debug, Default)]
pub struct Index {
    objects: HashSet<ById>,
    /// This layer says that these do not exist, whatever the layers below hold.
    hidden: HashSet<Id>,
    /// Each list is sorted by id.
    pub(super) linked: HashMap<IndexKey, Vec<Arc<Object>>>,
    /// How many of the objects have a placeholder.
    pub(super) with_placeholders: usize,
    /// The sums over this index alone, kept until it next changes.
    pub(super) totals: KnownTotals,
}

/// An object that is found by its own id. A copy of the id as a key would take twelve times the memory.
#[derive(Debug)]
struct ById(Arc<Object>);

impl Borrow<Id> for ById {
    fn borrow(&self) -> &Id {
        &self.0.meta.id
    }
}

impl Hash for ById {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.meta.id.hash(state);
    }
}

impl PartialEq for ById {
    fn eq(&self, other: &ById) -> bool {
        self.0.meta.id == other.0.meta.id
    }
}

impl Eq for ById {}

impl Index {
    /// A layer in which `id` is `object`, or with `None` is absent.
    pub fn with_only(id: &Id, object: Option<&Arc<Object>>) -> Index {
        let mut layer = Index::default();
        layer.set(id, object.cloned());
        layer
    }

    pub fn insert(&mut self, object: Arc<Object>) {
        self.remove(&object.meta.id);
        // Choosing the least used label keeps one that every workload shares from gathering them all.
        let selector_key = keys::of_selector(&object)
            .into_iter()
            .min_by_key(|key| self.linked.get(key).map_or(0, Vec::len));
        for key in keys::of(&object).into_iter().chain(selector_key) {
            let bucket = self
                .linked
                .entry(key)
                .or_insert_with(|| Vec::with_capacity(1));
            bucket.insert(position_of(&object.meta.id, bucket), object.clone());
        }
        self.with_placeholders += usize::from(!object.meta.unknown.is_empty());
        self.objects.insert(ById(object));
    }

    pub fn remove(&mut self, id: &Id) {
        self.totals.clear();
        self.hidden.remove(id);
        let Some(ById(object)) = self.objects.take(id) else {
            return;
        };
        self.with_placeholders -= usize::from(!object.meta.unknown.is_empty());
        for key in keys::of(&object)
            .into_iter()
            .chain(keys::of_selector(&object))
        {
            let Some(bucket) = self.linked.get_mut(&key) else {
                continue;
            };
            let position = position_of(id, bucket);
            if bucket
                .get(position)
                .is_some_and(|other| Arc::ptr_eq(other, &object))
            {
                bucket.remove(position);
            }
            if bucket.is_empty() {
                self.linked.remove(&key);
            }
        }
    }

    /// Puts `object` in the place of `id`, or with `None` makes this layer say that there is no such object.
    pub fn set(&mut self, id: &Id, object: Option<Arc<Object>>) {
        match object {
            Some(object) => self.insert(object),
            None => {
                self.remove(id);
                self.hidden.insert(id.clone());
            }
        }
    }

    /// Puts `objects` in the place of all those under `key`.
    pub fn replace(&mut self, key: &IndexKey, objects: impl Iterator<Item = Arc<Object>>) {
        for old in self.linked.remove(key).unwrap_or_default() {
            self.remove(&old.meta.id);
        }
        for object in objects {
            self.insert(object);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.hidden.is_empty()
    }

    pub fn get(&self, id: &Id) -> Option<&Arc<Object>> {
        Some(&self.objects.get(id)?.0)
    }

    pub fn objects(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.objects.iter().map(|stored| &stored.0)
    }

    pub(super) fn hides(&self, id: &Id) -> bool {
        self.hidden.contains(id)
    }

    /// Whether it holds or hides `id`, so that the layers below do not count.
    pub(super) fn overrides(&self, id: &Id) -> bool {
        self.objects.contains(id) || self.hides(id)
    }

    /// The ids that it holds or hides.
    pub fn ids(&self) -> impl Iterator<Item = &Id> {
        let held = self.objects().map(|object| &object.meta.id);
        held.chain(&self.hidden)
    }
}

/// Where `id` is in a sorted list, or where it would go.
pub(super) fn position_of(id: &Id, sorted: &[Arc<Object>]) -> usize {
    match sorted.last() {
        // An API server lists objects in order, so most go last.
        Some(last) if last.meta.id < *id => sorted.len(),
        _ => sorted.partition_point(|other| other.meta.id < *id),
    }
}

impl FromIterator<Arc<Object>> for Index {
    fn from_iter<I: IntoIterator<Item = Arc<Object>>>(objects: I) -> Index {
        let objects = objects.into_iter();
        let mut index = Index::default();
        index.objects.reserve(objects.size_hint().0);
        for object in objects {
            index.insert(object);
        }
        index
    }
}
