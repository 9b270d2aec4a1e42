//! What a kustomization includes.

use std::path::{Component, Path, PathBuf};

use super::discover::real;
use super::files::source::Source;
use crate::document::{ReadError, Value, yaml};

const NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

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

/// `folder/relative` without `.` and `..`, as people know the path.
pub fn joined(folder: &Path, relative: &str) -> PathBuf {
    let mut path = PathBuf::new();
    for component in folder.join(relative).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if path.file_name().is_some() && !path.is_symlink() => {
                drop(path.pop())
            }
            other => path.push(other),
        }
    }
    if path.as_os_str().is_empty() {
        ".".into()
    } else {
        path
    }
}

impl Kustomization {
    pub fn read(folder: &Path) -> Result<Kustomization, ReadError> {
        let source = Source::open(&file_in(folder).unwrap_or_else(|| folder.join(NAMES[0])))?;
        let root = yaml::parse(&source.text)
            .map_err(|error| source.error_at(0, 1, error.offset, error.message))?
            .pop()
            .unwrap_or_default();
        let paths = |keys: &[&str]| {
            let items = keys.iter().flat_map(|key| root.get(key).items());
            let written = items
                .flat_map(|item| {
                    [item, item.get("path"), item.get("valuesFile")]
                        .into_iter()
                        .chain(item.get("files").items())
                })
                .filter_map(Value::as_str);
            // A generator's file may be written as `key=path`.
            written
                .filter_map(|text| text.rsplit('=').next())
                .map(|relative| joined(folder, relative))
                .filter(|path| path.exists())
                .collect()
        };
        Ok(Kustomization {
            folder: folder.into(),
            is_component: root.get("kind").as_str() == Some("Component"),
            manifests: paths(&[
                "patches",
                "patchesStrategicMerge",
                "patchesJson6902",
                "components",
                "resources",
                "bases",
            ]),
            inputs: paths(&[
                "transformers",
                "generators",
                "validators",
                "configurations",
                "crds",
                "replacements",
                "configMapGenerator",
                "secretGenerator",
                "helmCharts",
            ]),
            file: source.path,
        })
    }

    pub fn includes(&self) -> impl Iterator<Item = &PathBuf> {
        self.manifests.iter().chain(&self.inputs)
    }
}

/// Every file that the output of `folder` may come from: its own kustomization first, then from overlay down to base.
pub fn render_inputs(folder: &Path) -> Vec<PathBuf> {
    let (mut files, mut seen, mut next) = (
        Vec::new(),
        std::collections::BTreeSet::new(),
        vec![folder.to_owned()],
    );
    while let Some(path) = next.pop() {
        if path.is_file() {
            files.push(path);
        } else if let Some(own) = seen
            .insert(real(&path))
            .then(|| Kustomization::read(&path).ok())
            .flatten()
        {
            files.push(own.file);
            next.extend(own.manifests.into_iter().rev());
        }
    }
    files
}
