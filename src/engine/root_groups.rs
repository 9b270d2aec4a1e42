//! Sorts what `lint` has read into the sets that it takes as one cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use crate::model::id::Id;
use crate::model::loaded::{Certainty, LoadedSource};
use crate::model::object::Object;
use crate::model::omitted_namespaces;
use crate::text::Text;

/// One rendered root, or the files and roots that the policy names as one cluster.
pub struct RootGroup<'a> {
    pub name: Text,
    /// Whether the policy names it under `clusters`. Such a group is complete, and shares nothing with the others.
    pub is_cluster: bool,
    /// That of its first source.
    pub folder: &'a Path,
    pub certainty: Certainty,
    pub objects: Vec<Arc<Object>>,
}

impl RootGroup<'_> {
    /// Whether other groups may borrow its objects.
    pub fn lends(&self) -> bool {
        !self.is_cluster && self.certainty != Certainty::SwitchedOn
    }

    pub fn targets(&self) -> BTreeSet<&Id> {
        self.objects
            .iter()
            .filter_map(|object| object.target())
            .collect()
    }
}

pub struct Grouped<'a> {
    /// The objects of plain files and of `--with`, which every group may read.
    pub plain: Vec<Arc<Object>>,
    pub groups: Vec<RootGroup<'a>>,
}

impl<'a> Grouped<'a> {
    pub fn of(sources: &'a [LoadedSource]) -> Grouped<'a> {
        let mut plain = Vec::new();
        // Two roots may have one name, so a root's key also holds its position.
        let mut by_name = BTreeMap::new();
        for (position, source) in sources.iter().enumerate() {
            let key = match (&source.cluster, &source.root) {
                (Some(cluster), _) => (cluster, None),
                (None, Some(root)) if !source.context => (root, Some(position)),
                _ => {
                    plain.push(source);
                    continue;
                }
            };
            let group = by_name.entry(key).or_insert_with(|| RootGroup {
                name: key.0.clone(),
                is_cluster: source.cluster.is_some(),
                folder: &source.path,
                certainty: source.certainty,
                objects: Vec::new(),
            });
            group.objects.extend(source.objects.iter().cloned());
        }
        Grouped {
            plain: omitted_namespaces::pair_nearest_first(&plain),
            groups: by_name.into_values().collect(),
        }
    }

    /// The objects of the plain files, then those of each group.
    pub fn sets(&self) -> impl Iterator<Item = &Vec<Arc<Object>>> {
        std::iter::once(&self.plain).chain(self.groups.iter().map(|group| &group.objects))
    }
}
