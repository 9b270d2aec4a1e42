//! Sorts the sources into the plain files, single roots, and the groups that the policy names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use super::regions;
use crate::model::id::Id;
use crate::model::loaded::{Certainty, Destination, LoadedSource};
use crate::model::object::{Object, targets_of};
use crate::model::omitted_namespaces;
use crate::text::Text;

/// One rendered root, or the files and roots that the policy names as one cluster.
pub struct RootGroup<'a> {
    pub name: Text,
    /// Whether the policy names it under `clusters`. Such a group is complete, and lends nothing to the others.
    pub is_cluster: bool,
    /// That of its first source.
    pub folder: &'a Path,
    pub certainty: Certainty,
    pub destinations: &'a BTreeSet<Destination>,
    pub objects: Vec<Arc<Object>>,
    /// The positions of the sources that an earlier region of the same group has too.
    repeated_sources: Vec<usize>,
}

impl RootGroup<'_> {
    /// Whether other groups may borrow its objects.
    pub fn lends(&self) -> bool {
        !self.is_cluster && self.certainty != Certainty::SwitchedOn
    }

    pub fn targets(&self) -> BTreeSet<&Id> {
        targets_of(&self.objects)
    }

    pub fn only_repeats(&self, object: &Object) -> bool {
        let origin = object.meta.origin.0;
        origin.is_some_and(|origin| self.repeated_sources.contains(&(origin.source as usize)))
    }
}

pub struct Grouped<'a> {
    /// The objects of plain files and of `--with`, which every group may read.
    pub plain: Vec<Arc<Object>>,
    pub groups: Vec<RootGroup<'a>>,
}

/// Equal for the sources of one group, and `None` for plain ones. Two roots may have one name, so a root's key holds its position.
pub fn key_of(source: &LoadedSource, position: usize) -> Option<(Text, Option<usize>)> {
    match (&source.cluster, &source.root) {
        (Some(cluster), _) => Some((cluster.clone(), None)),
        (None, Some(root)) if !source.context => Some((root.name(), Some(position))),
        _ => None,
    }
}

impl<'a> Grouped<'a> {
    pub fn of(sources: &'a [LoadedSource]) -> Grouped<'a> {
        let mut plain = Vec::new();
        let mut by_key = BTreeMap::<_, Vec<_>>::new();
        for (position, source) in sources.iter().enumerate() {
            match key_of(source, position) {
                Some(key) => by_key.entry(key).or_default().push(position),
                None => plain.push(source),
            }
        }
        let mut groups = Vec::new();
        for ((name, _), members) in by_key {
            let first = &sources[members[0]];
            for region in regions::of(&members, sources) {
                let objects = region.sources.iter().flat_map(|at| &sources[*at].objects);
                groups.push(RootGroup {
                    name: name.clone(),
                    is_cluster: first.cluster.is_some(),
                    folder: &first.path,
                    certainty: first.certainty,
                    destinations: &first.destinations,
                    objects: objects.cloned().collect(),
                    repeated_sources: region.repeated,
                });
            }
        }
        Grouped {
            plain: omitted_namespaces::pair_nearest_first(&plain),
            groups,
        }
    }

    /// The objects of the plain files, then those of each group.
    pub fn sets(&self) -> impl Iterator<Item = &Vec<Arc<Object>>> {
        std::iter::once(&self.plain).chain(self.groups.iter().map(|group| &group.objects))
    }
}
