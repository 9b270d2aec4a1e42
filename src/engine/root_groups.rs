//! Sorts what `lint` has read into the sets that it takes as one cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::model::loaded::LoadedSource;
use crate::model::object::Object;
use crate::model::omitted_namespaces;
use crate::text::Text;

/// One rendered root, or the files and roots that the policy names as one cluster.
pub struct RootGroup {
    pub name: Text,
    /// Whether the policy names it under `clusters`. Such a group is complete, and shares nothing with the others.
    pub is_cluster: bool,
    pub objects: Vec<Arc<Object>>,
}

pub struct Grouped {
    /// The objects of plain files and of `--with`, which every group may read.
    pub plain: Vec<Arc<Object>>,
    pub groups: Vec<RootGroup>,
}

impl Grouped {
    pub fn of(sources: &[LoadedSource]) -> Grouped {
        let mut plain = Vec::new();
        // Two roots may have one name, so a root's key also holds its position.
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for (position, source) in sources.iter().enumerate() {
            let objects = match (&source.cluster, &source.root) {
                (Some(cluster), _) => by_name.entry((cluster, None)).or_default(),
                (None, Some(root)) if !source.context => {
                    by_name.entry((root, Some(position))).or_default()
                }
                _ => &mut plain,
            };
            objects.extend(source.objects.iter().cloned());
        }
        omitted_namespaces::pair(&mut plain);
        let groups = by_name
            .into_iter()
            .map(|((name, position), objects)| RootGroup {
                name: name.clone(),
                is_cluster: position.is_none(),
                objects,
            });
        Grouped {
            plain,
            groups: groups.collect(),
        }
    }

    /// The objects of the plain files, then those of each group.
    pub fn sets(&self) -> impl Iterator<Item = &Vec<Arc<Object>>> {
        std::iter::once(&self.plain).chain(self.groups.iter().map(|group| &group.objects))
    }
}
