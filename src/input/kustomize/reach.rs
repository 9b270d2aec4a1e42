//! Everything that a kustomization reads, through all its bases.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::kustomization::{
    INPUT_FIELDS, Kustomization, PATCH_FIELDS, PLUGIN_FIELDS, RESOURCE_FIELDS, written_paths,
};
use crate::input::files::source::Source;
use crate::input::paths::{joined, real};

#[derive(Clone, Debug, Default)]
pub struct Reach {
    /// The root's own comes first.
    pub kustomizations: Vec<Kustomization>,
    /// Kustomization files, patches and resources, from overlay down to base.
    pub manifests: Vec<PathBuf>,
    /// Those of the manifests that are whole objects.
    pub resources: Vec<PathBuf>,
    /// Generators' data and plugins' settings.
    pub inputs: Vec<PathBuf>,
    /// The files that lie outside the folder of the kustomization that names them.
    pub outside: Vec<PathBuf>,
}

impl Reach {
    pub fn of(top: Kustomization) -> Reach {
        let mut reach = Reach::default();
        let mut visited = BTreeSet::from([real(&top.folder)]);
        reach.add(top, &mut visited);
        reach
    }

    pub fn files(&self) -> Vec<PathBuf> {
        [&self.manifests[..], &self.inputs].concat()
    }

    fn add(&mut self, kustomization: Kustomization, visited: &mut BTreeSet<PathBuf>) {
        let folder = kustomization.folder.clone();
        let patches = kustomization.paths(PATCH_FIELDS);
        let resources = kustomization.paths(RESOURCE_FIELDS);
        let plugins = kustomization.paths(PLUGIN_FIELDS);
        let mut inputs = kustomization.paths(INPUT_FIELDS);
        for settings in plugins.iter().filter(|path| path.is_file()) {
            inputs.push(settings.clone());
            inputs.extend(named_by_plugin(settings, &folder));
        }
        inputs.retain(|path| path.is_file());

        let own = real(&folder);
        let named = patches.iter().chain(&resources).chain(&inputs);
        let outside = named.filter(|path| path.is_file() && !real(path).starts_with(&own));
        self.outside.extend(outside.cloned());
        self.manifests.extend(kustomization.file.clone());
        self.manifests
            .extend(patches.into_iter().filter(|path| path.is_file()));
        self.inputs.extend(inputs);
        self.kustomizations.push(kustomization);

        let plugin_folders = plugins.into_iter().filter(|path| path.is_dir());
        for path in resources.into_iter().chain(plugin_folders) {
            if path.is_file() {
                self.manifests.push(path.clone());
                self.resources.push(path);
            } else if visited.insert(real(&path))
                && let Some(base) = Kustomization::read(&path)
            {
                self.add(base, visited);
            }
        }
    }
}

fn named_by_plugin(settings: &Path, folder: &Path) -> Vec<PathBuf> {
    let documents = Source::open(settings).and_then(|source| source.documents());
    let mut paths = Vec::new();
    for document in documents.unwrap_or_default() {
        let json = document.to_json();
        paths.extend(
            written_paths(&json)
                .into_iter()
                .map(|path| joined(folder, path)),
        );
    }
    paths
}
