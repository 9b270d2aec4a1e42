//! Everything that a kustomization reads within the boundary, through all its bases.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::helm_charts::HelmChart;
use super::kustomization::{
    INPUT_FIELDS, Kustomization, PATCH_FIELDS, PLUGIN_FIELDS, RESOURCE_FIELDS,
};
use super::{left_out, plugins};
use crate::repository::boundary::Boundary;
use crate::repository::gap::Gap;
use crate::repository::paths::{joined, real};

#[derive(Clone, Debug, Default)]
pub struct KustomizeInputs {
    pub boundary: Boundary,
    /// The root's own comes first.
    pub kustomizations: Vec<Kustomization>,
    /// Kustomization files, patches and resources, from overlay down to base.
    pub manifests: Vec<PathBuf>,
    /// Those of the manifests that are whole objects.
    pub resources: Vec<PathBuf>,
    /// Generators' data and plugins' settings.
    pub data_files: Vec<PathBuf>,
    pub charts: Vec<HelmChart>,
    /// What was taken out of the kustomizations, since it lies outside.
    pub refused: Vec<Gap>,
}

/// What one kustomization reads itself, without its bases.
struct Own {
    kustomization: Kustomization,
    refused: Vec<Gap>,
    /// Its own file, and then its patches.
    manifests: Vec<PathBuf>,
    data_files: Vec<PathBuf>,
    /// Files and bases, in their order.
    included: Vec<PathBuf>,
}

/// Many roots share a base, so each is read once. `None` is for a folder without a kustomization.
#[derive(Default)]
pub struct Bases(Mutex<HashMap<PathBuf, Option<Arc<Own>>>>);

impl Bases {
    fn in_folder(&self, folder: &Path, boundary: &Boundary) -> Option<Arc<Own>> {
        let read = || Some(Own::of(Kustomization::read(folder, boundary)?, boundary).into());
        let mut known = self.0.lock();
        known.entry(folder.into()).or_insert_with(read).clone()
    }
}

impl KustomizeInputs {
    pub fn of(top: Kustomization, boundary: &Boundary, bases: &Bases) -> KustomizeInputs {
        let mut inputs = KustomizeInputs {
            boundary: boundary.clone(),
            ..KustomizeInputs::default()
        };
        let mut visited = BTreeSet::from([real(&top.folder)]);
        inputs.add(&Own::of(top, boundary), bases, &mut visited);
        inputs
    }

    fn add(&mut self, own: &Own, bases: &Bases, visited: &mut BTreeSet<PathBuf>) {
        self.kustomizations.push(own.kustomization.clone());
        self.refused.extend_from_slice(&own.refused);
        self.manifests.extend_from_slice(&own.manifests);
        self.data_files.extend_from_slice(&own.data_files);
        for path in &own.included {
            if path.is_file() {
                self.manifests.push(path.clone());
                self.resources.push(path.clone());
            } else if visited.insert(real(path))
                && let Some(base) = bases.in_folder(path, &self.boundary)
            {
                self.add(&base, bases, visited);
            }
        }
    }
}

impl Own {
    fn of(mut kustomization: Kustomization, boundary: &Boundary) -> Own {
        let refused = left_out::remove_outside(&mut kustomization, boundary);
        // Nothing is taken out of a broken kustomization, whose paths are guessed.
        let inside = |fields: &[&str]| {
            let mut paths = Vec::new();
            for field in fields {
                for entry in kustomization.entries(field) {
                    let named = plugins::named_paths(&kustomization, field, entry, boundary);
                    paths.extend(named.iter().map(|path| joined(&kustomization.folder, path)));
                }
            }
            paths.retain(|path| path.exists() && boundary.holds(path));
            paths
        };
        let files = |fields| inside(fields).into_iter().filter(|path| path.is_file());
        let own_file = kustomization
            .file
            .iter()
            .filter(|file| boundary.holds(file));
        let (plugin_folders, plugin_files): (Vec<_>, Vec<_>) = inside(PLUGIN_FIELDS)
            .into_iter()
            .partition(|path| path.is_dir());
        Own {
            refused,
            manifests: own_file.cloned().chain(files(PATCH_FIELDS)).collect(),
            data_files: files(INPUT_FIELDS).chain(plugin_files).collect(),
            included: [inside(RESOURCE_FIELDS), plugin_folders].concat(),
            kustomization,
        }
    }
}
