//! Pairs objects whose manifests omit their namespace with those that name one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;

use crate::model::id::Id;
use crate::model::kinds;
use crate::model::loaded::LoadedSource;
use crate::model::object::{Object, Spec};
use crate::text::Text;

pub fn is_omitted(object: &Object) -> bool {
    object.meta.id.namespace.is_empty()
        && kinds::of(&object.meta.id).is_none_or(|kind| kind.namespaced)
}

/// For example, an HPA with no namespace moves to `shop` if only `shop` has the Deployment that it targets.
pub fn pair(objects: &mut Vec<Arc<Object>>) {
    if !objects.iter().any(|object| is_omitted(object)) {
        return;
    }
    move_and_copy(objects);
    lend_limit_ranges(objects);
}

/// Pairs the objects of each file, then of each folder from the deepest up, so that a far folder cannot undo a pairing.
pub fn pair_nearest_first(sources: &[&LoadedSource]) -> Vec<Arc<Object>> {
    let all = || sources.iter().flat_map(|source| &source.objects);
    let is_named = |object: &Arc<Object>| !object.meta.id.namespace.is_empty();
    let mut objects: Vec<_> = all().cloned().collect();
    if all().any(|object| is_omitted(object)) && all().any(is_named) {
        let mut by_path = BTreeMap::<PathBuf, Vec<_>>::new();
        for source in sources {
            let objects = by_path.entry(source.path.clone()).or_default();
            objects.extend(source.objects.iter().cloned());
        }
        objects = pair_upwards(by_path);
        objects.sort_by_key(|object| object.meta.origin.0);
    }
    pair(&mut objects);
    objects
}

fn pair_upwards(mut by_path: BTreeMap<PathBuf, Vec<Arc<Object>>>) -> Vec<Arc<Object>> {
    let deepest = by_path.keys().map(|path| path.components().count()).max();
    for depth in (1..=deepest.unwrap_or(0)).rev() {
        let at_depth = by_path.extract_if(.., |path, _| path.components().count() == depth);
        for (mut path, mut objects) in at_depth.collect::<Vec<_>>() {
            move_and_copy(&mut objects);
            path.pop();
            by_path.entry(path).or_default().extend(objects);
        }
    }
    by_path.into_values().flatten().collect()
}

fn move_and_copy(objects: &mut Vec<Arc<Object>>) {
    let workloads = namespaces_by_workload(objects);
    let mut destinations = move_to_counterparts(objects, &workloads);
    if let Some(namespace) = only_namespace_with_workloads(&workloads) {
        destinations.insert(namespace.clone());
    }
    copy_namespace_wide_objects(objects, &destinations);
}

/// The namespaces in which a workload of one kind and name appears. An omitted one is the empty text.
#[derive(Default)]
struct Namespaces {
    defined_in: BTreeSet<Text>,
    referred_to_in: BTreeSet<Text>,
}

impl Namespaces {
    /// The namespace in which the objects that omit theirs find their counterpart, if there is only one.
    fn destination(&self) -> Option<&Text> {
        if self.defined_in.contains("") {
            only(self.referred_to_in.difference(&self.defined_in))
        } else {
            only(&self.defined_in)
        }
    }
}

/// `None` unless there is exactly one item.
fn only<T>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut items = items.into_iter();
    let first = items.next();
    if items.next().is_some() { None } else { first }
}

/// The keys are ids without their namespace.
fn namespaces_by_workload(objects: &[Arc<Object>]) -> HashMap<Id, Namespaces> {
    let mut workloads = HashMap::<Id, Namespaces>::default();
    for object in objects {
        let mut record = |id: &Id| {
            let key = id.in_namespace(&Text::default());
            let namespaces = workloads.entry(key).or_default();
            if *id == object.meta.id {
                namespaces.defined_in.insert(id.namespace.clone());
            } else {
                namespaces.referred_to_in.insert(id.namespace.clone());
            }
        };
        if let Some(target) = object.target() {
            record(target);
        }
        if let Spec::Budget(budget) = &object.spec {
            for consumer in budget.consumers.keys() {
                record(consumer);
            }
        }
    }
    workloads
}

/// Returns the namespaces that any object was moved to.
fn move_to_counterparts(
    objects: &mut [Arc<Object>],
    workloads: &HashMap<Id, Namespaces>,
) -> BTreeSet<Text> {
    let mut destinations = BTreeSet::new();
    for object in objects {
        if is_omitted(object)
            && let Some(target) = object.target()
            && let Some(destination) = workloads.get(target).and_then(Namespaces::destination)
        {
            *object = Arc::new(object.moved_to(destination));
            destinations.insert(destination.clone());
        }
    }
    destinations
}

fn only_namespace_with_workloads(workloads: &HashMap<Id, Namespaces>) -> Option<&Text> {
    let namespaces: BTreeSet<_> = workloads
        .values()
        .flat_map(|namespaces| &namespaces.defined_in)
        .collect();
    only(namespaces).filter(|namespace| !namespace.is_empty())
}

/// A LimitRange, quota or the like that omits its namespace applies in each of `destinations` too.
fn copy_namespace_wide_objects(objects: &mut Vec<Arc<Object>>, destinations: &BTreeSet<Text>) {
    let mut copies = Vec::new();
    for object in objects.iter() {
        if is_omitted(object) && object.applies_to_many() {
            for destination in destinations {
                copies.push(Arc::new(object.moved_to(destination)));
            }
        }
    }
    copies.retain(|copy| {
        let is_this_copy = |other: &Arc<Object>| {
            other.meta.id == copy.meta.id && other.meta.origin.0 == copy.meta.origin.0
        };
        !objects.iter().any(is_this_copy)
    });
    objects.extend(copies);
}

/// If only one namespace is named, the workloads that name none are taken to run under its LimitRanges.
/// A LimitRange that has workloads of its own is there for those.
fn lend_limit_ranges(objects: &mut Vec<Arc<Object>>) {
    let named: BTreeSet<_> = objects
        .iter()
        .map(|object| &object.meta.id.namespace)
        .filter(|namespace| !namespace.is_empty())
        .collect();
    let has_own_workloads = objects
        .iter()
        .any(|object| matches!(object.spec, Spec::Workload(_)) && !is_omitted(object));
    if named.len() != 1 || has_own_workloads {
        return;
    }
    let mut copies = Vec::new();
    for object in objects.iter() {
        if !kinds::LIMIT_RANGE.is(&object.meta.id) || is_omitted(object) {
            continue;
        }
        let copy = object.moved_to(&Text::default());
        if objects.iter().all(|other| other.meta.id != copy.meta.id) {
            copies.push(Arc::new(copy));
        }
    }
    objects.extend(copies);
}
