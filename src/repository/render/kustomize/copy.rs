//! Copies what a root reads to a temporary folder, so that Kustomize finds nothing else.
//!
//! Kustomize's own restrictor stays on, and keeps each kustomization to the files in its folder, whichever field names them. A file
//! from elsewhere in the repository, which Flux allows, is therefore copied into that folder. Bases are not restricted, so each
//! kustomization is written as it was parsed here, and has no base but those that were checked.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde_json::Value as Json;

use super::inputs::KustomizeInputs;
use super::kustomization::{self, Kustomization, NAMES, PLUGIN_FIELDS, edit_paths};
use super::plugins;
use crate::repository::boundary::Boundary;
use crate::repository::paths::{joined, real, way_between};
use crate::repository::render::copy::Copy;
use crate::repository::source::Source;

/// The folder that stands for `..` in the path of a file that is copied in.
pub const PARENT: &str = "_parent_";
/// Added to the name of a copied file that would otherwise make its folder a base, which nothing has checked.
pub const NO_BASE: &str = "_file_";

/// Many a large CRD has the word alone.
static BUILT_IN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"apiVersion\W+builtin").expect("the pattern is valid"));

/// Returns the folder to build, which is that of the first kustomization.
pub fn write(
    kustomizations: &[Kustomization],
    inputs: &KustomizeInputs,
    copy: &mut Copy,
) -> io::Result<PathBuf> {
    let mut kustomizations = kustomizations.to_vec();
    for kustomization in &kustomizations {
        copy_files(kustomization, &inputs.boundary, copy)?;
    }
    for (position, chart) in inputs.charts.iter().enumerate() {
        if let Ok(output) = &chart.output {
            let kustomization = &mut kustomizations[chart.kustomization];
            let name = format!("_chart_{position}.yaml");
            copy.write(&place_of(kustomization).join(&name), output.as_bytes());
            kustomization.append("resources", [name.into()]);
        }
    }
    for kustomization in &kustomizations {
        let file = kustomization.file.as_deref().and_then(Path::file_name);
        let place = place_of(kustomization).join(file.unwrap_or(NAMES[0].as_ref()));
        copy.write(&place, with_paths_in_the_copy(kustomization).to_string());
    }
    Ok(place_of(&kustomizations[0]))
}

/// The copy holds each folder under its whole path, so that all lie to each other as they do in the repository.
fn place_of(kustomization: &Kustomization) -> PathBuf {
    real(&kustomization.folder).iter().skip(1).collect()
}

fn copy_files(
    kustomization: &Kustomization,
    boundary: &Boundary,
    copy: &mut Copy,
) -> io::Result<()> {
    let folder = place_of(kustomization);
    for field in kustomization::path_fields() {
        for entry in kustomization.entries(field) {
            for written in plugins::named_paths(kustomization, field, entry, boundary) {
                let file = joined(&kustomization.folder, &written);
                let place = folder.join(within_the_folder(&written));
                if file.is_file() && boundary.holds(&file) {
                    let bytes = std::fs::read(&file)?;
                    match settings_in_the_copy(&String::from_utf8_lossy(&bytes)) {
                        Some(settings) => copy.write(&place, settings),
                        None => copy.write(&place, bytes),
                    }
                }
            }
        }
    }
    Ok(())
}

fn with_paths_in_the_copy(kustomization: &Kustomization) -> Json {
    let in_the_copy = |written: &str| {
        let path = joined(&kustomization.folder, written);
        if path.is_dir() {
            way_between(&real(&kustomization.folder), &real(&path))
        } else {
            file_in_the_copy(written)
        }
    };
    let mut document = kustomization.document.clone();
    for field in kustomization::path_fields() {
        let entries = match document.get_mut(field) {
            Some(Json::Array(items)) => items.as_mut_slice(),
            Some(single) => std::slice::from_mut(single),
            None => continue,
        };
        for entry in entries {
            let inline = entry.as_str().and_then(settings_in_the_copy);
            if let Some(settings) = inline.filter(|_| PLUGIN_FIELDS.contains(&field)) {
                *entry = settings.into();
            }
            edit_paths(entry, in_the_copy);
        }
    }
    document
}

/// `None` unless the text sets up a built-in plugin that reads a file from another folder.
fn settings_in_the_copy(text: &str) -> Option<String> {
    if !BUILT_IN.is_match(text) {
        return None;
    }
    let written = plugins::objects_in(&Source::of("", text));
    let mut edited = written.clone();
    for settings in edited.iter_mut().filter(|each| plugins::is_built_in(each)) {
        edit_paths(settings, file_in_the_copy);
    }
    (edited != written).then(|| edited.iter().join("\n---\n") + "\n")
}

/// An address is no path, and must stay as it is written.
fn file_in_the_copy(written: &str) -> String {
    let within = within_the_folder(written);
    let is_renamed = !written.contains("://") && within.to_string_lossy().ends_with(NO_BASE);
    if within.starts_with(PARENT) || is_renamed {
        within.display().to_string()
    } else {
        written.into()
    }
}

/// Like Kustomize, this takes a `..` to undo the name before it, whatever that is.
fn within_the_folder(written: &str) -> PathBuf {
    let mut above = PathBuf::new();
    let mut names = PathBuf::new();
    for component in Path::new(written).components() {
        match component {
            Component::Normal(name) => names.push(name),
            Component::CurDir => {}
            Component::ParentDir if names.pop() => {}
            _ => above.push(PARENT),
        }
    }
    let name = names
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    if NAMES.iter().any(|own| own.to_lowercase() == name) {
        names.as_mut_os_string().push(NO_BASE);
    }
    above.join(names)
}
