//! The settings of a kustomization's generators, transformers and validators, which name files of their own.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::kustomization::{Kustomization, PLUGIN_FIELDS, RESOURCE_FIELDS, written_paths};
use crate::document::Value;
use crate::repository::boundary::Boundary;
use crate::repository::paths::{joined, real};
use crate::repository::source::Source;

/// The paths in one entry of `field`, and in the plugins' settings that it stands for. All are from the kustomization's folder.
pub fn named_paths(
    kustomization: &Kustomization,
    field: &str,
    entry: &Json,
    boundary: &Boundary,
) -> Vec<String> {
    let mut paths: Vec<_> = written_paths(entry).into_iter().map(String::from).collect();
    if PLUGIN_FIELDS.contains(&field) {
        for settings in settings_of(kustomization, entry, boundary) {
            paths.extend(written_paths(&settings).into_iter().map(String::from));
        }
    }
    paths
}

/// The objects that set plugins up: inline, in a file, or among the resources of a folder.
pub fn settings_of(kustomization: &Kustomization, entry: &Json, boundary: &Boundary) -> Vec<Json> {
    let written = entry.as_str().unwrap_or_default();
    let mut settings = objects_in(&Source::of("", written));
    if !settings.is_empty() {
        return settings;
    }
    let mut visited = BTreeSet::new();
    let mut pending = vec![joined(&kustomization.folder, written)];
    while let Some(path) = pending.pop() {
        if !visited.insert(real(&path)) {
            continue;
        }
        match Kustomization::read(&path, boundary) {
            Some(folder) => pending.extend(folder.paths(RESOURCE_FIELDS)),
            None => settings.extend(boundary.open(&path).iter().flat_map(objects_in)),
        }
    }
    settings
}

/// Empty if the text is broken, or is only a path.
pub fn objects_in(source: &Source) -> Vec<Json> {
    let documents = source.documents().unwrap_or_default();
    let maps = documents.iter().filter(|document| document.is_map());
    maps.map(Value::to_json).collect()
}

pub fn is_built_in(settings: &Json) -> bool {
    settings["apiVersion"] == "builtin"
}
