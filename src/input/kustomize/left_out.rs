//! Takes out of a kustomization what cannot be rendered here, so that the rest still is.

use std::path::Path;

use serde_json::{Value as Json, json};

use super::kustomization::{
    INPUT_FIELDS, Kustomization, PATCH_FIELDS, PLUGIN_FIELDS, RESOURCE_FIELDS, written_paths,
};
use super::reach::Reach;
use crate::document::Value;
use crate::input::files::source::Source;
use crate::input::output::Gap;
use crate::input::paths::joined;

/// Generators that need a program, and Secrets made of files that are kept out of Git.
pub fn remove_unrenderable(kustomization: &mut Kustomization, gaps: &mut Vec<Gap>) {
    remove(kustomization, "helmCharts", |_, chart| {
        let name = chart["name"].as_str().unwrap_or_default();
        gaps.push(Gap::in_objects(format!(
            "its helmCharts entry {name} is not rendered"
        )));
        true
    });
    remove(kustomization, "generators", |kustomization, entry| {
        let is_plugin = settings_of(kustomization, entry)
            .iter()
            .any(|text| !text.contains("builtin"));
        if is_plugin {
            gaps.push(Gap::in_objects("its generator plugins are not run"));
        }
        is_plugin
    });
    remove(kustomization, "secretGenerator", |kustomization, entry| {
        let paths = written_paths(entry);
        paths
            .iter()
            .any(|path| !joined(&kustomization.folder, path).exists())
    });
}

/// Whatever Kustomize would fetch. `why` says why it is not.
pub fn remove_remote(kustomization: &mut Kustomization, why: &str, gaps: &mut Vec<Gap>) {
    for field in [RESOURCE_FIELDS, PATCH_FIELDS, PLUGIN_FIELDS, INPUT_FIELDS].concat() {
        remove(kustomization, field, |kustomization, entry| {
            let Some(address) = remote_address(kustomization, field, entry) else {
                return false;
            };
            let reason = format!("what it takes from {} {why}", repository_of(&address));
            gaps.push(match field {
                "resources" | "bases" | "crds" | "openapi" => Gap::in_objects(reason),
                _ => Gap::in_changes(reason),
            });
            true
        });
    }
}

/// Kustomize refuses a patch whose object is missing, unless the patch picks it by a `target`.
pub fn let_patches_miss(kustomization: &mut Kustomization) {
    let merge_patches = kustomization
        .entries("patchesStrategicMerge")
        .iter()
        .map(|entry| {
            let is_inline = entry.as_str().is_some_and(|text| text.contains('\n'));
            if is_inline {
                json!({"patch": entry})
            } else {
                json!({"path": entry})
            }
        });
    let entries: Vec<_> = merge_patches
        .chain(kustomization.entries("patches").iter().cloned())
        .collect();
    if entries.is_empty() || kustomization.is_broken {
        return;
    }
    let patches = entries
        .into_iter()
        .flat_map(|entry| with_targets(&entry, &kustomization.folder).unwrap_or(vec![entry]));
    kustomization.set("patches", patches.collect());
    kustomization.set("patchesStrategicMerge", Json::Null);
}

/// One entry for each document of the patch. `None` if it has a target already, or cannot be read.
fn with_targets(entry: &Json, folder: &Path) -> Option<Vec<Json>> {
    if !entry["target"].is_null() {
        return None;
    }
    let source = match entry["patch"].as_str() {
        Some(text) => Source::of("", text),
        None => Source::open(&joined(folder, entry["path"].as_str()?)).ok()?,
    };
    let with_target = |patch: &Value| {
        let name = regex::escape(patch.at(&["metadata", "name"]).as_str()?);
        let target = json!({"kind": patch.get("kind").as_str()?, "name": name});
        Some(json!({"patch": patch.to_json().to_string(), "target": target}))
    };
    source.documents().ok()?.iter().map(with_target).collect()
}

/// `github.com/owner/name`, without any token that the address holds. Many files of one repository are then listed once.
fn repository_of(address: &str) -> String {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let mut parts: Vec<_> = rest
        .split('?')
        .next()
        .unwrap_or(rest)
        .split('/')
        .take(3)
        .collect();
    parts[0] = parts[0].rsplit('@').next().unwrap_or_default();
    parts.join("/")
}

fn remove(
    kustomization: &mut Kustomization,
    field: &str,
    mut is_unwanted: impl FnMut(&Kustomization, &Json) -> bool,
) {
    let mut kept = kustomization.entries(field).to_vec();
    let before = kept.len();
    kept.retain(|entry| kustomization.is_broken || !is_unwanted(kustomization, entry));
    if kept.len() < before {
        let is_list = kustomization.document[field].is_array();
        kustomization.set(field, if is_list { kept.into() } else { Json::Null });
    }
}

fn remote_address(kustomization: &Kustomization, field: &str, entry: &Json) -> Option<String> {
    let is_remote = |path: &&str| {
        let host = path.split('/').next().unwrap_or_default();
        let has_host =
            path.contains('/') && !host.starts_with('.') && host.contains(['.', ':', '@']);
        has_host && !joined(&kustomization.folder, path).exists()
    };
    if let Some(address) = written_paths(entry).into_iter().find(is_remote) {
        return Some(address.into());
    }
    if !PLUGIN_FIELDS.contains(&field) {
        return None;
    }
    // A built-in plugin fetches any of its files that is given as an address.
    let settings = settings_of(kustomization, entry);
    let documents = settings
        .iter()
        .flat_map(|text| Source::of("", text.as_str()).documents());
    documents.flatten().find_map(|document| {
        let json = document.to_json();
        written_paths(&json)
            .into_iter()
            .find(is_remote)
            .map(String::from)
    })
}

/// The texts that set a plugin up: inline, in a file, or in the resources of a folder.
fn settings_of(kustomization: &Kustomization, entry: &Json) -> Vec<String> {
    let written = entry.as_str().unwrap_or_default();
    if written.contains('\n') {
        return vec![written.into()];
    }
    let path = joined(&kustomization.folder, written);
    let files = match Kustomization::read(&path) {
        Some(folder) => Reach::of(folder).resources,
        None => vec![path],
    };
    let sources = files.iter().filter_map(|file| Source::open(file).ok());
    sources.map(|source| source.text).collect()
}
