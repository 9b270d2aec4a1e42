//! Takes out of a kustomization what cannot be rendered here, so that the rest still is.

use std::path::Path;

use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::kustomization::{self, Kustomization, PLUGIN_FIELDS, RESOURCE_FIELDS, written_paths};
use super::{helm_charts, plugins};
use crate::document::Value;
use crate::redact;
use crate::repository::boundary::Boundary;
use crate::repository::gap::{Effect, Gap};
use crate::repository::paths::joined;
use crate::repository::source::Source;

/// Charts, generators that need a program, and Secrets made of files that are kept out of Git.
pub fn remove_unrenderable(
    kustomization: &mut Kustomization,
    boundary: &Boundary,
    gaps: &mut Vec<Gap>,
) {
    remove(kustomization, "helmCharts", |_, _| true);
    remove(kustomization, "generators", |kustomization, entry| {
        let mut settings = plugins::settings_of(kustomization, entry, boundary);
        let has_a_chart = settings
            .extract_if(.., |it| helm_charts::is_a_generator(it))
            .count()
            > 0;
        let is_left_out = has_a_chart || !settings.iter().all(plugins::is_built_in);
        if is_left_out && !settings.is_empty() {
            gaps.push(Gap::in_objects("its generator plugins are not run"));
        }
        is_left_out
    });
    remove(kustomization, "secretGenerator", |kustomization, entry| {
        let paths = written_paths(entry);
        paths
            .iter()
            .any(|path| !joined(&kustomization.folder, path).exists())
    });
}

/// Something that Kustomize would fetch.
#[derive(Clone, Copy)]
pub struct RemotePart<'a> {
    pub address: &'a str,
    /// Otherwise it is a file, which need not hold objects.
    pub may_be_a_base: bool,
}

/// The remote parts for which `why_not_fetched` gives a reason.
pub fn remove_remote(
    kustomization: &mut Kustomization,
    boundary: &Boundary,
    why_not_fetched: impl Fn(RemotePart) -> Option<&'static str>,
) -> Vec<Gap> {
    remove_entries_naming(kustomization, boundary, |folder, field, entry, address| {
        let host = address.split('/').next().unwrap_or_default();
        let has_host =
            address.contains('/') && !host.starts_with('.') && host.contains(['.', ':', '@']);
        let is_remote = address.contains("://") || (has_host && !joined(folder, address).exists());
        if !is_remote {
            return None;
        }
        let takes_bases = RESOURCE_FIELDS.contains(&field) || PLUGIN_FIELDS.contains(&field);
        let why = why_not_fetched(RemotePart {
            address,
            may_be_a_base: takes_bases && entry == address,
        })?;
        let reason = format!("what it takes from {} {why}", repository_of(address));
        Some(Gap::new(reason, effect_of_leaving_out(field)))
    })
}

/// Whatever lies outside the boundary. Kustomize would clone a `file://` address from anywhere on the machine.
pub fn remove_outside(kustomization: &mut Kustomization, boundary: &Boundary) -> Vec<Gap> {
    remove_entries_naming(kustomization, boundary, |folder, field, _, written| {
        let path = joined(folder, written);
        let is_inside = !written
            .to_lowercase()
            .trim_start_matches("git::")
            .starts_with("file:")
            && boundary.holds(&path)
            && kustomization::file_in(&path).is_none_or(|file| boundary.holds(&file));
        let what = format!("what it takes from {written} is left out, since that");
        (!is_inside).then(|| Gap::outside(&what, effect_of_leaving_out(field)))
    })
}

fn effect_of_leaving_out(field: &str) -> Effect {
    match field {
        "resources" | "bases" | "crds" | "openapi" | "secretGenerator" => Effect::MissingObjects,
        _ => Effect::ChangedObjects,
    }
}

/// `gap_for` is given the kustomization's folder, a field, one of its entries, and a path in that as it is written.
fn remove_entries_naming(
    kustomization: &mut Kustomization,
    boundary: &Boundary,
    gap_for: impl Fn(&Path, &str, &Json, &str) -> Option<Gap>,
) -> Vec<Gap> {
    let mut gaps = Vec::new();
    for field in kustomization::path_fields() {
        remove(kustomization, field, |kustomization, entry| {
            let paths = plugins::named_paths(kustomization, field, entry, boundary);
            let mut paths = paths.iter();
            let gap =
                paths.find_map(|written| gap_for(&kustomization.folder, field, entry, written));
            let is_unwanted = gap.is_some();
            gaps.extend(gap);
            is_unwanted
        });
    }
    gaps
}

/// Kustomize refuses a patch whose object is missing, unless the patch picks it by a `target`.
pub fn let_patches_miss(kustomization: &mut Kustomization, boundary: &Boundary) {
    let merge_patches = kustomization
        .entries("patchesStrategicMerge")
        .iter()
        .map(|entry| {
            if entry.as_str().is_some_and(kustomization::is_inline) {
                json!({"patch": entry})
            } else {
                json!({"path": entry})
            }
        });
    let entries: Vec<_> = merge_patches
        .chain(kustomization.entries("patches").iter().cloned())
        .collect();
    if entries.is_empty() || kustomization.error.is_some() {
        return;
    }
    let patches = entries.into_iter().flat_map(|entry| {
        with_targets(&entry, &kustomization.folder, boundary).unwrap_or(vec![entry])
    });
    kustomization.set("patches", patches.collect());
    kustomization.set("patchesStrategicMerge", Json::Null);
}

/// One entry for each document of the patch. `None` if it has a target already, or cannot be read.
fn with_targets(entry: &Json, folder: &Path, boundary: &Boundary) -> Option<Vec<Json>> {
    if !entry["target"].is_null() {
        return None;
    }
    let source = match entry["patch"].as_str() {
        Some(text) => Source::of("", text),
        None => boundary
            .open(&joined(folder, entry["path"].as_str()?))
            .ok()?,
    };
    let with_target = |patch: &Value| {
        let name = regex::escape(patch.at(&["metadata", "name"]).as_str()?);
        let mut target = json!({"kind": patch.get("kind").as_str()?, "name": name});
        if let Some(namespace) = patch.at(&["metadata", "namespace"]).as_str() {
            target["namespace"] = regex::escape(namespace).into();
        }
        Some(json!({"patch": patch.to_json().to_string(), "target": target}))
    };
    source.documents().ok()?.iter().map(with_target).collect()
}

/// Such as `github.com/owner/name`. Many files of one repository are then listed once.
fn repository_of(address: &str) -> String {
    let address = redact::without_credentials(address);
    let rest = address
        .split_once("://")
        .map_or(&*address, |(_, rest)| rest);
    rest.split(['/', '?']).take(3).join("/")
}

fn remove(
    kustomization: &mut Kustomization,
    field: &str,
    mut is_unwanted: impl FnMut(&Kustomization, &Json) -> bool,
) {
    let mut kept = kustomization.entries(field).to_vec();
    let before = kept.len();
    kept.retain(|entry| kustomization.error.is_some() || !is_unwanted(kustomization, entry));
    if kept.len() < before {
        let is_list = kustomization.document[field].is_array();
        kustomization.set(field, if is_list { kept.into() } else { Json::Null });
    }
}
