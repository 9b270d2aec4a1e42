//! Everything that a kustomization reads within the boundary, through all its bases.

use std::collections::BTreeSet;
use std::path::PathBuf;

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

impl KustomizeInputs {
    pub fn of(top: Kustomization, boundary: &Boundary) -> KustomizeInputs {
        let mut inputs = KustomizeInputs {
            boundary: boundary.clone(),
            ..KustomizeInputs::default()
        };
        let mut visited = BTreeSet::from([real(&top.folder)]);
        inputs.add(top, &mut visited);
        inputs
    }

    fn add(&mut self, mut kustomization: Kustomization, visited: &mut BTreeSet<PathBuf>) {
        let boundary = &self.boundary;
        self.refused
            .extend(left_out::remove_outside(&mut kustomization, boundary));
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
        let own_file = kustomization.file.clone();
        self.manifests
            .extend(own_file.filter(|file| boundary.holds(file)));
        self.manifests.extend(files(PATCH_FIELDS));
        self.data_files.extend(files(INPUT_FIELDS));
        let (plugin_folders, plugin_files): (Vec<_>, Vec<_>) = inside(PLUGIN_FIELDS)
            .into_iter()
            .partition(|path| path.is_dir());
        self.data_files.extend(plugin_files);
        let resources = inside(RESOURCE_FIELDS);
        self.kustomizations.push(kustomization);

        for path in resources.into_iter().chain(plugin_folders) {
            if path.is_file() {
                self.manifests.push(path.clone());
                self.resources.push(path);
            } else if visited.insert(real(&path))
                && let Some(base) = Kustomization::read(&path, &self.boundary)
            {
                self.add(base, visited);
            }
        }
    }
}
