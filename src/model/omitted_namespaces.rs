//! Pairs objects whose manifests omit their namespace with those that name one.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

use crate::model::id::Id;
use crate::model::kinds;
use crate::model::object::{Object, Spec};
use crate::text::Text;

/// Where a workload of one kind and name is defined, and from where it is referred to.
#[derive(Default)]
struct Sightings {
    defined: BTreeSet<Text>,
    wanted: BTreeSet<Text>,
}

impl Sightings {
    /// The one namespace in which those that omit theirs find their other half.
    fn home(&self) -> Option<&Text> {
        let mut candidates: Vec<_> = if self.defined.contains("") {
            self.wanted.difference(&self.defined).collect()
        } else {
            self.defined.iter().collect()
        };
        candidates.pop().filter(|_| candidates.is_empty())
    }
}

pub fn is_omitted(object: &Object) -> bool {
    object.meta.id.namespace.is_empty()
        && kinds::of(&object.meta.id).is_none_or(|kind| kind.namespaced)
}

pub fn pair(objects: &mut Vec<Arc<Object>>) {
    if !objects.iter().any(|object| is_omitted(object)) {
        return;
    }
    let mut sightings = HashMap::<Id, Sightings>::default();
    for object in objects.iter() {
        let consumers = if let Spec::Budget(budget) = &object.spec {
            Some(budget.consumers.keys())
        } else {
            None
        };
        for id in object
            .target()
            .into_iter()
            .chain(consumers.into_iter().flatten())
        {
            let seen = sightings
                .entry(id.in_namespace(&Text::default()))
                .or_default();
            if *id == object.meta.id {
                &mut seen.defined
            } else {
                &mut seen.wanted
            }
            .insert(id.namespace.clone());
        }
    }
    let mut homes = BTreeSet::new();
    for object in objects.iter_mut().filter(|object| is_omitted(object)) {
        if let Some(home) = object
            .target()
            .and_then(|target| sightings.get(target)?.home())
        {
            *object = Arc::new(object.moved_to(home));
            homes.insert(home);
        }
    }
    // A LimitRange and its like go wherever their neighbours went, or to the only namespace that has workloads.
    let inhabited: BTreeSet<_> = sightings.values().flat_map(|seen| &seen.defined).collect();
    if inhabited.len() == 1 {
        homes.extend(inhabited.into_iter().filter(|name| !name.is_empty()));
    }
    let governing = objects
        .iter()
        .filter(|object| is_omitted(object) && object.applies_to_many());
    let copies: Vec<_> = governing
        .flat_map(|object| homes.iter().map(|home| Arc::new(object.moved_to(home))))
        .collect();
    objects.extend(copies);
    // The other way round: workloads that name no namespace are taken to run under the LimitRanges of the only one named.
    let named: BTreeSet<_> = objects
        .iter()
        .map(|object| &object.meta.id.namespace)
        .filter(|name| !name.is_empty())
        .collect();
    let ranges = objects.iter().filter(|object| {
        named.len() == 1 && kinds::LIMIT_RANGE.is(&object.meta.id) && !is_omitted(object)
    });
    let is_new = |copy: &Object| objects.iter().all(|object| object.meta.id != copy.meta.id);
    let copies: Vec<_> = ranges
        .map(|range| range.moved_to(&Text::default()))
        .filter(is_new)
        .map(Arc::new)
        .collect();
    objects.extend(copies);
}
