//! What a kustomization includes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::files::source::Source;
use super::paths::{joined, real};
use crate::document::{ReadError, Value, yaml};

const NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The fields that name manifests and patches, those that apply last first.
const MANIFEST_FIELDS: &[&str] = &[
    "patches",
    "patchesStrategicMerge",
    "patchesJson6902",
    "components",
    "resources",
    "bases",
];

/// The fields that name generators' data and other settings.
const INPUT_FIELDS: &[&str] = &[
    "transformers",
    "generators",
    "validators",
    "configurations",
    "crds",
    "replacements",
    "configMapGenerator",
    "secretGenerator",
    "helmCharts",
];

pub fn is_file(path: &Path) -> bool {
    NAMES.iter().any(|name| path.ends_with(name))
}

pub fn file_in(folder: &Path) -> Option<PathBuf> {
    NAMES
        .iter()
        .map(|name| folder.join(name))
        .find(|file| file.is_file())
}

pub struct Kustomization {
    pub folder: PathBuf,
    file: PathBuf,
    pub is_component: bool,
    /// Files and folders of manifests and patches, those that apply last first.
    manifests: Vec<PathBuf>,
    /// Generators' data and other settings.
    inputs: Vec<PathBuf>,
}

impl Kustomization {
    pub fn read(folder: &Path) -> Result<Kustomization, ReadError> {
        let file = file_in(folder).unwrap_or_else(|| folder.join(NAMES[0]));
        let source = Source::open(&file)?;
        let mut documents = yaml::parse(&source.text)
            .map_err(|error| source.error_at(0, 1, error.offset, error.message))?;
        let root = documents.pop().unwrap_or_default();
        Ok(Kustomization {
            folder: folder.into(),
            file: source.path,
            is_component: root.get("kind").as_str() == Some("Component"),
            manifests: existing_paths(&root, MANIFEST_FIELDS, folder),
            inputs: existing_paths(&root, INPUT_FIELDS, folder),
        })
    }

    pub fn includes(&self) -> impl Iterator<Item = &PathBuf> {
        self.manifests.iter().chain(&self.inputs)
    }
}

/// The files and folders that some fields of a kustomization name.
fn existing_paths(root: &Value, fields: &[&str], folder: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for item in fields.iter().flat_map(|field| root.get(field).items()) {
        let mut candidates = vec![item, item.get("path"), item.get("valuesFile")];
        candidates.extend(item.get("files").items());
        for written in candidates.into_iter().filter_map(Value::as_str) {
            // A generator's file may be written as `key=path`.
            let relative = written.rsplit('=').next().unwrap_or(written);
            let path = joined(folder, relative);
            if path.exists() {
                paths.push(path);
            }
        }
    }
    paths
}

/// Every file that the output of `folder` may come from: its own kustomization first, then from overlay down to base.
pub fn render_inputs(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut visited = BTreeSet::new();
    let mut pending = vec![folder.to_owned()];
    while let Some(path) = pending.pop() {
        if path.is_file() {
            files.push(path);
        } else if visited.insert(real(&path))
            && let Ok(kustomization) = Kustomization::read(&path)
        {
            files.push(kustomization.file);
            pending.extend(kustomization.manifests.into_iter().rev());
        }
    }
    files
}
