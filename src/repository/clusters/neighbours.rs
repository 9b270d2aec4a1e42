//! What a root takes from outside itself. It borrows only what it lacks, so that nothing else can hide or cause a finding in it.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::cluster::Borrowed;
use super::groups::{Grouped, RootGroup};
use crate::index::Index;
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::loaded::folders_in_common;
use crate::model::object::{Object, Spec};
use crate::text::Text;

/// Where an object is defined.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Home {
    PlainFile,
    /// The group at this position.
    Group(usize),
}

type Placed<'a> = (Home, &'a Arc<Object>);

pub struct Neighbours<'a> {
    groups: &'a [RootGroup<'a>],
    /// Every object, by the id that it is checked under, less the namespace.
    by_target: HashMap<Id, Vec<Placed<'a>>>,
    /// The LimitRanges and Namespaces of roots that run nothing in that namespace, by the namespace.
    platform: HashMap<&'a Text, Vec<&'a Arc<Object>>>,
}

impl<'a> Neighbours<'a> {
    pub fn of(grouped: &'a Grouped) -> Self {
        let mut by_target = HashMap::<_, Vec<_>>::default();
        let homes = std::iter::once(Home::PlainFile).chain((0..).map(Home::Group));
        for (home, objects) in homes.zip(grouped.sets()) {
            for object in objects {
                let key = object.checked_under().in_namespace(&Text::default());
                by_target.entry(key).or_default().push((home, object));
            }
        }
        let mut platform = HashMap::<_, Vec<_>>::default();
        for group in grouped.groups.iter().filter(|group| group.lends()) {
            let occupied = namespaces_with_workloads(&group.objects);
            for object in &group.objects {
                if let Some(namespace) = namespace_governed_by(object)
                    && !occupied.contains(namespace)
                {
                    platform.entry(namespace).or_default().push(object);
                }
            }
        }
        Neighbours {
            groups: &grouped.groups,
            by_target,
            platform,
        }
    }

    /// What is or acts on `target`, where an omitted namespace fits any.
    fn around(&self, target: &Id) -> impl Iterator<Item = Placed<'a>> {
        let named_alike = self.by_target.get(&target.in_namespace(&Text::default()));
        named_alike
            .into_iter()
            .flatten()
            .copied()
            .filter(move |(_, object)| object.meta.id.may_share_namespace_with(target))
    }

    fn around_at(&self, home: Home, target: &Id) -> impl Iterator<Item = &'a Arc<Object>> {
        self.around(target)
            .filter(move |(at, _)| *at == home)
            .map(|(_, object)| object)
    }

    fn defines(&self, home: Home, target: &Id) -> bool {
        self.around_at(home, target)
            .any(|object| object.is_scalable())
    }

    /// Whether `home` has the workload that `target` means. One that has an autoscaler of its own is complete, so it is only
    /// meant by a target that names its very namespace.
    fn offers(&self, home: Home, target: &Id) -> bool {
        let is_scaled = self
            .around_at(home, target)
            .any(|object| matches!(object.spec, Spec::Autoscaler(_)));
        let is_meant =
            |object: &Arc<Object>| !is_scaled || object.meta.id.namespace == target.namespace;
        self.around_at(home, target)
            .any(|object| object.is_scalable() && is_meant(object))
    }

    /// Whether the plain files' `target` is a deployment of its own, and not the one that the group means.
    fn is_defined_apart(&self, target: &Id, own: usize) -> bool {
        self.defines(Home::PlainFile, target)
            && (self.defines(Home::Group(own), target) || !self.offers(Home::PlainFile, target))
    }

    /// The objects from elsewhere that the group at position `own` is checked with.
    pub fn of_group(&self, own: usize) -> Vec<Borrowed> {
        let group = &self.groups[own];
        let without_rivals = |object: &Arc<Object>| Borrowed {
            object: object.clone(),
            from: Text::default(),
            rivals: Vec::new(),
        };
        let mut taken = Vec::new();
        for target in group.targets() {
            let is_apart = self.is_defined_apart(target, own);
            let plain = self.around_at(Home::PlainFile, target);
            let plain = plain.filter(|object| !is_apart || object.is_context_only());
            taken.extend(plain.map(without_rivals));
            let Some(nearest) = self.nearest_root_defining(target, own) else {
                continue;
            };
            let lender = &self.groups[nearest];
            let others = self.roots_offering(target).into_iter();
            let others = others.map(|other| &self.groups[other]);
            let rivals = others.filter(|other| other.folder != lender.folder);
            let rivals: Vec<_> = rivals.map(|other| other.name.clone()).collect();
            for object in self.around_at(Home::Group(nearest), target) {
                taken.push(Borrowed {
                    object: object.clone(),
                    from: lender.name.clone(),
                    rivals: rivals.clone(),
                });
            }
            let for_many = lender.objects.iter().filter(|it| it.applies_to_many());
            taken.extend(for_many.map(without_rivals));
        }
        if !group.is_cluster {
            for namespace in namespaces_with_workloads(&group.objects) {
                taken.extend(self.platform_objects(namespace).map(without_rivals));
            }
        }
        let ids = group.objects.iter().map(|object| object.meta.id.clone());
        let mut present: HashSet<_> = ids.collect();
        taken.retain(|each| present.insert(each.object.meta.id.clone()));
        taken
    }

    /// A layer that hides the plain files' own deployments of what the group at position `own` deploys too.
    pub fn hidden_from(&self, own: usize) -> Index {
        let mut hidden = Index::default();
        for target in self.groups[own].targets() {
            if !self.is_defined_apart(target, own) {
                continue;
            }
            for object in self.around_at(Home::PlainFile, target) {
                if !object.is_context_only() {
                    hidden.set(&object.meta.id, None);
                }
            }
        }
        hidden
    }

    /// The objects from roots that `plain` are checked with.
    pub fn of_plain(&self, plain: &[Arc<Object>]) -> Vec<Arc<Object>> {
        let mut taken = Vec::new();
        for target in plain.iter().filter_map(|object| object.target()) {
            if !self.defines(Home::PlainFile, target) {
                let is_offered =
                    |(home, object): &Placed| object.is_scalable() && self.offers(*home, target);
                let workload = self.around(target).find(is_offered);
                taken
                    .extend(workload.map(|(_, found)| Arc::new(found.moved_to(&target.namespace))));
            }
        }
        for namespace in namespaces_with_workloads(plain) {
            taken.extend(self.platform_objects(namespace).cloned());
        }
        taken
    }

    /// Where roots disagree about a Namespace, nothing tells whose applies. Any LimitRange may spare a false error.
    fn platform_objects(&self, namespace: &Text) -> impl Iterator<Item = &'a Arc<Object>> {
        let objects = self.platform.get(namespace).map_or(&[][..], Vec::as_slice);
        objects.iter().copied().filter(move |object| {
            let agrees = |other: &&Arc<Object>| other.meta.id != object.meta.id || other == object;
            kinds::LIMIT_RANGE.is(&object.meta.id) || objects.iter().all(agrees)
        })
    }

    /// For a target that neither the group nor the plain files define. `None` if two folders are equally near.
    fn nearest_root_defining(&self, target: &Id, own: usize) -> Option<usize> {
        if self.defines(Home::Group(own), target) || self.offers(Home::PlainFile, target) {
            return None;
        }
        let nearness =
            |other: usize| folders_in_common(self.groups[own].folder, self.groups[other].folder);
        let mut candidates = self.roots_offering(target);
        let destinations = self.groups[own].destinations;
        let goes_with_it =
            |other: &usize| !self.groups[*other].destinations.is_disjoint(destinations);
        if candidates.iter().any(goes_with_it) {
            candidates.retain(goes_with_it);
        }
        let most = candidates.iter().copied().map(nearness).max()?;
        candidates.retain(|other| nearness(*other) == most);
        let first = *candidates.first()?;
        let is_one_folder = |other: &usize| self.groups[*other].folder == self.groups[first].folder;
        candidates.iter().all(is_one_folder).then_some(first)
    }

    fn roots_offering(&self, target: &Id) -> Vec<usize> {
        let mut candidates = Vec::new();
        for (home, object) in self.around(target) {
            if let Home::Group(other) = home
                && object.is_scalable()
                && self.groups[other].lends()
                && self.offers(home, target)
            {
                candidates.push(other);
            }
        }
        candidates
    }
}

fn namespaces_with_workloads(objects: &[Arc<Object>]) -> BTreeSet<&Text> {
    objects
        .iter()
        .filter(|object| matches!(object.spec, Spec::Workload(_) | Spec::Autoscaler(_)))
        .map(|object| &object.meta.id.namespace)
        .collect()
}

fn namespace_governed_by(object: &Object) -> Option<&Text> {
    let id = &object.meta.id;
    match object.spec {
        Spec::Namespace(_) => Some(&id.name),
        Spec::LimitRange(_) if !id.namespace.is_empty() => Some(&id.namespace),
        _ => None,
    }
}
