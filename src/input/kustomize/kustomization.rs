//! One kustomization file, and the paths that it names.

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use crate::document::Value;
use crate::input::files::source::Source;
use crate::input::paths::joined;

pub const NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The fields that name patches, those that apply last first.
pub const PATCH_FIELDS: &[&str] = &["patches", "patchesStrategicMerge", "patchesJson6902"];
pub const RESOURCE_FIELDS: &[&str] = &["components", "resources", "bases"];
/// The fields that name the settings of plugins, built in or not.
pub const PLUGIN_FIELDS: &[&str] = &["transformers", "generators", "validators"];
/// The fields that name generators' data and other settings.
pub const INPUT_FIELDS: &[&str] = &[
    "configurations",
    "crds",
    "openapi",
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

#[derive(Clone, Debug)]
pub struct Kustomization {
    pub folder: PathBuf,
    /// `None` for one that Flux generates.
    pub file: Option<PathBuf>,
    pub document: Json,
    /// Whether `document` is other than what the file says.
    pub is_edited: bool,
    /// A broken file is never rewritten, so that Kustomize says what is wrong with it.
    pub is_broken: bool,
}

impl Kustomization {
    /// `None` if the folder has no kustomization file.
    pub fn read(folder: &Path) -> Option<Kustomization> {
        let file = file_in(folder)?;
        let source = Source::open(&file).ok();
        let parsed = source.as_ref().and_then(|source| source.documents().ok());
        let document = match parsed.as_deref() {
            Some([]) => Some(json!({})),
            Some([.., last]) if last.is_map() => Some(last.to_json()),
            _ => None,
        };
        Some(Kustomization {
            folder: folder.into(),
            file: Some(file),
            is_edited: false,
            is_broken: document.is_none(),
            document: document.unwrap_or_else(|| list_items_as_resources(source.as_ref())),
        })
    }

    pub fn generated(folder: &Path, resources: Vec<String>) -> Kustomization {
        Kustomization {
            folder: folder.into(),
            file: None,
            document: json!({"resources": resources}),
            is_edited: true,
            is_broken: false,
        }
    }

    pub fn is_component(&self) -> bool {
        self.document["kind"] == "Component"
    }

    pub fn set(&mut self, field: &str, value: Json) {
        self.document[field] = value;
        self.is_edited = true;
    }

    /// Flux's Kustomizations and Argo CD's `kustomize` block name them with the same two fields.
    pub fn append_components(&mut self, settings: &Value) {
        let mut components = settings.get("components").items().to_vec();
        if settings.get("ignoreMissingComponents").is_true() {
            components.retain(|component| self.folder.join(component.to_text()).exists());
        }
        self.append("components", components.iter().map(Value::to_json));
    }

    pub fn append(&mut self, field: &str, items: impl IntoIterator<Item = Json>) {
        let mut all = self.entries(field).to_vec();
        let before = all.len();
        all.extend(items);
        if all.len() > before {
            self.set(field, all.into());
        }
    }

    pub fn entries(&self, field: &str) -> &[Json] {
        match &self.document[field] {
            Json::Array(items) => items,
            Json::Null => &[],
            single => std::slice::from_ref(single),
        }
    }

    /// The files and folders that some fields name, and that exist.
    pub fn paths(&self, fields: &[&str]) -> Vec<PathBuf> {
        let entries = fields.iter().flat_map(|field| self.entries(field));
        let paths = entries
            .flat_map(written_paths)
            .map(|path| joined(&self.folder, path));
        paths.filter(|path| path.exists()).collect()
    }

    pub fn includes(&self) -> Vec<PathBuf> {
        self.paths(&[PATCH_FIELDS, RESOURCE_FIELDS, PLUGIN_FIELDS, INPUT_FIELDS].concat())
    }
}

/// The paths in one entry of a field, or in a plugin's settings.
pub fn written_paths(entry: &Json) -> Vec<&str> {
    let mut paths = Vec::new();
    paths.extend(entry.as_str().filter(|text| !text.contains('\n')));
    for key in ["path", "env", "valuesFile", "targetFilePath"] {
        paths.extend(entry[key].as_str());
    }
    for key in ["files", "envs", "paths", "replacements"] {
        for item in entry[key].as_array().into_iter().flatten() {
            let written = item.as_str().or(item["path"].as_str());
            // A generator's file may be written as `key=path`.
            paths.extend(written.map(|path| path.split_once('=').map_or(path, |(_, path)| path)));
        }
    }
    paths
}

/// What a broken file most likely includes, which decides whether its failure matters.
fn list_items_as_resources(source: Option<&Source>) -> Json {
    let text = source.map_or("", |source| &source.text);
    let words = text.split(|c: char| c.is_whitespace() || "[],\"'".contains(c));
    let resources: Vec<_> = words
        .filter(|word| word.contains(char::is_alphanumeric))
        .collect();
    json!({"resources": resources})
}
