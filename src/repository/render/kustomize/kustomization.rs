//! One kustomization file, and the paths that it names.

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use crate::document::{ReadError, Value};
use crate::repository::boundary::Boundary;
use crate::repository::paths::{joined, shown};
use crate::repository::source::Source;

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

/// All the fields that name files or folders.
pub fn path_fields() -> impl Iterator<Item = &'static str> {
    let groups = [RESOURCE_FIELDS, PATCH_FIELDS, PLUGIN_FIELDS, INPUT_FIELDS];
    groups.into_iter().flatten().copied()
}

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
    /// Why its file cannot be read. `document` is then a guess, and is never rendered.
    pub error: Option<ReadError>,
}

impl Kustomization {
    /// `None` if the folder has no kustomization file.
    pub fn read(folder: &Path, boundary: &Boundary) -> Option<Kustomization> {
        let file = file_in(folder)?;
        let source = boundary.open(&file);
        let (document, error) = match source.as_ref().map_err(Clone::clone).and_then(parse) {
            Ok(document) => (document, None),
            Err(error) => (list_items_as_resources(source.ok().as_ref()), Some(error)),
        };
        Some(Kustomization {
            folder: folder.into(),
            file: Some(file),
            document,
            error,
        })
    }

    pub fn generated(folder: &Path, resources: Vec<String>) -> Kustomization {
        Kustomization {
            folder: folder.into(),
            file: None,
            document: json!({"resources": resources}),
            error: None,
        }
    }

    pub fn is_component(&self) -> bool {
        self.document["kind"] == "Component"
    }

    pub fn set(&mut self, field: &str, value: Json) {
        self.document[field] = value;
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
        self.paths(&Vec::from_iter(path_fields()))
    }
}

/// Kustomize reads only the first document, and takes a field's name in any case.
fn parse(source: &Source) -> Result<Json, ReadError> {
    let documents = source.documents()?;
    let Some(first) = documents.iter().find(|document| !document.is_null()) else {
        return Ok(json!({}));
    };
    if !first.is_map() {
        return Err(ReadError::in_file(shown(&source.path), "must be a map"));
    }
    let fields = first.entries().iter().map(|(key, value)| {
        let known = path_fields().find(|field| field.to_uppercase() == key.to_uppercase());
        (known.unwrap_or(key), value.to_json())
    });
    Ok(fields.collect())
}

/// Whether the text is a patch or a plugin's settings itself, where a path could stand too.
pub fn is_inline(text: &str) -> bool {
    text.contains('\n') || text.starts_with('{')
}

/// Where one entry of a field, or a plugin's settings, has a path: the pointer to the string, and the byte at which the path starts.
fn places_of_paths(entry: &Json) -> Vec<(String, usize)> {
    let mut pointers = vec![String::new()];
    pointers.extend(["/path", "/env", "/valuesFile", "/targetFilePath"].map(String::from));
    for key in [
        "files",
        "envs",
        "paths",
        "replacements",
        "additionalValuesFiles",
    ] {
        for index in 0..entry[key].as_array().map_or(0, Vec::len) {
            pointers.extend([format!("/{key}/{index}"), format!("/{key}/{index}/path")]);
        }
    }
    let place = |pointer: String| {
        let text = entry.pointer(&pointer)?.as_str()?;
        // A generator's file may be written as `key=path`.
        let start = match text.find('=') {
            Some(sign) if pointer.starts_with("/files/") => sign + 1,
            _ => 0,
        };
        (!is_inline(text)).then_some((pointer, start))
    };
    pointers.into_iter().filter_map(place).collect()
}

/// The paths in one entry of a field, or in a plugin's settings.
pub fn written_paths(entry: &Json) -> Vec<&str> {
    let places = places_of_paths(entry).into_iter();
    places
        .filter_map(|(pointer, start)| Some(&entry.pointer(&pointer)?.as_str()?[start..]))
        .collect()
}

/// Replaces each of those paths.
pub fn edit_paths(entry: &mut Json, edit: impl Fn(&str) -> String) {
    for (pointer, start) in places_of_paths(entry) {
        if let Some(Json::String(text)) = entry.pointer_mut(&pointer) {
            text.replace_range(start.., &edit(&text[start..]));
        }
    }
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
