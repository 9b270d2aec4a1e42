//! Finds, among several definitions of one object, the one that lies nearest to another object.

use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;

use crate::model::loaded::LoadedSource;
use crate::model::object::{Object, address};

pub struct Definitions<'a> {
    sources: &'a [LoadedSource],
    /// In the order read.
    pub all: Vec<&'a Arc<Object>>,
    by_address: HashMap<usize, &'a Arc<Object>>,
    /// For each file and folder, the definition that lies least deep in it, and that depth. Among equals the last wins, as in an apply.
    by_path: HashMap<&'a Path, (usize, &'a Arc<Object>)>,
}

impl<'a> Definitions<'a> {
    pub fn of(all: Vec<&'a Arc<Object>>, sources: &'a [LoadedSource]) -> Self {
        let mut by_path = HashMap::default();
        for definition in &all {
            let path = path_of(definition, sources);
            let new = (path.components().count(), *definition);
            for place in places(path) {
                let best = by_path.entry(place).or_insert(new);
                if new.0 <= best.0 {
                    *best = new;
                }
            }
        }
        let by_address = all
            .iter()
            .map(|definition| (address(definition), *definition))
            .collect();
        Definitions {
            sources,
            all,
            by_address,
            by_path,
        }
    }

    /// `anchor` itself, or else one in its file, or else one in the innermost folder that has any.
    pub fn nearest(&self, anchor: &Arc<Object>) -> Option<&'a Arc<Object>> {
        if let Some(itself) = self.by_address.get(&address(anchor)) {
            return Some(itself);
        }
        let (_, nearest) =
            places(path_of(anchor, self.sources)).find_map(|place| self.by_path.get(place))?;
        Some(nearest)
    }
}

fn path_of<'a>(object: &Object, sources: &'a [LoadedSource]) -> &'a Path {
    LoadedSource::of(object, sources).map_or(Path::new(""), |source| &source.path)
}

/// The file and its folders, innermost first. The empty path holds everything.
fn places(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().chain([Path::new("")])
}
