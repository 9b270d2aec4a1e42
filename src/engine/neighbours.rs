//! What a root takes from outside itself: from the plain files, and from the one other root that defines a target that it lacks.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::root_groups::{Grouped, RootGroup};
use crate::model::id::Id;
use crate::model::object::Object;
use crate::text::Text;

/// Where an object is defined.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Home {
    PlainFile,
    /// The group at this position.
    Group(usize),
}

pub struct Neighbours<'a> {
    groups: &'a [RootGroup],
    /// Every object, by the id that it is checked under, less the namespace.
    by_target: HashMap<Id, Vec<(Home, &'a Arc<Object>)>>,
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
        Neighbours {
            groups: &grouped.groups,
            by_target,
        }
    }

    /// What is or acts on `target`, where an omitted namespace fits any.
    fn around(&self, target: &Id) -> impl Iterator<Item = (Home, &'a Arc<Object>)> {
        let named_alike = self.by_target.get(&target.in_namespace(&Text::default()));
        named_alike
            .into_iter()
            .flatten()
            .copied()
            .filter(move |(_, object)| {
                let namespace = &object.meta.id.namespace;
                *namespace == target.namespace
                    || namespace.is_empty()
                    || target.namespace.is_empty()
            })
    }

    /// Whether some group has an object that is or acts on `target`.
    pub fn is_in_a_group(&self, target: &Id) -> bool {
        self.around(target)
            .any(|(home, object)| home != Home::PlainFile && !object.applies_to_many())
    }

    /// The objects from elsewhere that the group at position `own` is checked with.
    pub fn of_group(&self, own: usize) -> Vec<Arc<Object>> {
        let objects = &self.groups[own].objects;
        let targets: BTreeSet<_> = objects
            .iter()
            .filter_map(|object| object.target())
            .collect();
        let mut taken = Vec::new();
        for target in targets {
            let other_root = self.only_other_root_defining(target, own);
            for (home, object) in self.around(target) {
                if home == Home::PlainFile || Some(home) == other_root.map(Home::Group) {
                    taken.push(object);
                }
            }
            if let Some(other) = other_root {
                taken.extend(
                    self.groups[other]
                        .objects
                        .iter()
                        .filter(|object| object.applies_to_many()),
                );
            }
        }
        let mut present: HashSet<_> = objects.iter().map(|object| &object.meta.id).collect();
        taken.retain(|object| present.insert(&object.meta.id));
        taken.into_iter().cloned().collect()
    }

    fn only_other_root_defining(&self, target: &Id, own: usize) -> Option<usize> {
        let mut homes = BTreeSet::new();
        for (home, object) in self.around(target) {
            let is_another_cluster =
                matches!(home, Home::Group(other) if other != own && self.groups[other].is_cluster);
            if object.is_scalable() && !is_another_cluster {
                homes.insert(home);
            }
        }
        match homes.first() {
            Some(Home::Group(other)) if homes.len() == 1 && *other != own => Some(*other),
            _ => None,
        }
    }
}
