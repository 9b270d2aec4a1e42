//! Runs `kustomize build`, or the copy of it that kubectl has. Where a kustomization must be changed first, it runs on a copy.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::kustomization::{Kustomization, NAMES};
use super::left_out;
use super::reach::Reach;
use crate::input::output::{Gap, Output, RenderError};
use crate::input::paths::{joined, real};
use crate::input::program::{self, RunError};
use crate::input::surroundings::Surroundings;

const OFFLINE: &str = "is not fetched with --offline";

pub fn render(reach: &Reach, surroundings: &Surroundings) -> Result<Output, RenderError> {
    let offline = surroundings.options.offline;
    let (kustomizations, gaps) = renderable(reach, offline.then_some(OFFLINE));
    match build(reach, &kustomizations, surroundings, offline) {
        Ok(text) => return Ok(Output { text, gaps }),
        Err(error) if offline || !has_remote_parts(reach) => return Err(error),
        Err(_) => {}
    }
    // Without a network, or without the right to read a remote base, the rest may still render.
    let (kustomizations, gaps) = renderable(reach, Some("could not be fetched"));
    let text = build(reach, &kustomizations, surroundings, true)?;
    Ok(Output { text, gaps })
}

/// What would be missing from the output, if nothing were fetched.
pub fn gaps_offline(reach: &Reach) -> Vec<Gap> {
    renderable(reach, Some(OFFLINE)).1
}

/// Whether Kustomize would fetch something, which might hold an autoscaler.
pub fn has_remote_parts(reach: &Reach) -> bool {
    gaps_offline(reach).len() > renderable(reach, None).1.len()
}

/// With `not_fetched`, remote parts are left out too, for that reason.
fn renderable(reach: &Reach, not_fetched: Option<&str>) -> (Vec<Kustomization>, Vec<Gap>) {
    let mut kustomizations = reach.kustomizations.clone();
    let mut gaps = Vec::new();
    for kustomization in &mut kustomizations {
        left_out::remove_unrenderable(kustomization, &mut gaps);
        if let Some(why) = not_fetched {
            left_out::remove_remote(kustomization, why, &mut gaps);
        }
    }
    if !gaps.is_empty() {
        kustomizations
            .iter_mut()
            .for_each(left_out::let_patches_miss);
    }
    (kustomizations, gaps)
}

fn build(
    reach: &Reach,
    kustomizations: &[Kustomization],
    surroundings: &Surroundings,
    offline: bool,
) -> Result<String, RenderError> {
    let is_edited = kustomizations
        .iter()
        .any(|kustomization| kustomization.is_edited);
    let temporary = if is_edited {
        Some(copy_of(reach, kustomizations)?)
    } else {
        None
    };
    let copy = temporary.as_ref().map(|folder| real(folder.path()));
    // An absolute path can be taken for neither a flag nor a remote address.
    let mut folder = real(&kustomizations[0].folder);
    if let Some(copy) = &copy {
        folder = place_in(copy, &folder);
    }
    // Flux lets a kustomization read any file of the repository, and none beyond it.
    let reads_outside = !reach.outside.is_empty();
    let is_unrestricted = reads_outside
        && reach
            .outside
            .iter()
            .all(|file| surroundings.checkout().holds(file));

    for (name, subcommand) in [("kustomize", "build"), ("kubectl", "kustomize")] {
        let mut command = Command::new(name);
        command.arg(subcommand).arg(&folder);
        if is_unrestricted {
            command.arg("--load-restrictor=LoadRestrictionsNone");
        }
        if offline {
            command.env("GIT_ALLOW_PROTOCOL", "none");
        }
        match program::run(&mut command, copy.as_deref()) {
            Err(RunError::NotFound { .. }) => continue,
            result => return Ok(result?),
        }
    }
    Err(RenderError::NoKustomize)
}

/// The copy holds each file under its whole path, so that every relative path still leads to it.
fn copy_of(reach: &Reach, kustomizations: &[Kustomization]) -> io::Result<TempDir> {
    let copy = TempDir::new()?;
    for kustomization in kustomizations {
        std::fs::create_dir_all(place_in(copy.path(), &real(&kustomization.folder)))?;
    }
    for file in reach.files() {
        for place in places_of(&file, copy.path())? {
            std::fs::create_dir_all(place.parent().unwrap_or(copy.path()))?;
            std::fs::write(place, std::fs::read(&file)?)?;
        }
    }
    for kustomization in kustomizations {
        if kustomization.is_edited && !kustomization.is_broken {
            let file = kustomization.file.as_deref().and_then(Path::file_name);
            let folder = place_in(copy.path(), &real(&kustomization.folder));
            let text = kustomization.document.to_string();
            std::fs::write(folder.join(file.unwrap_or(NAMES[0].as_ref())), text)?;
        }
    }
    Ok(copy)
}

/// A file behind a link to a folder is copied both to where it is named and to where it really is.
fn places_of(file: &Path, copy: &Path) -> io::Result<Vec<PathBuf>> {
    let named = joined(&std::env::current_dir()?, &file.to_string_lossy());
    let mut places = vec![place_in(copy, &named), place_in(copy, &real(file))];
    places.dedup();
    Ok(places)
}

/// Only the names in `absolute` count, so that no place lies outside the copy.
fn place_in(copy: &Path, absolute: &Path) -> PathBuf {
    let names = absolute
        .components()
        .filter(|component| matches!(component, std::path::Component::Normal(_)));
    copy.join(names.collect::<PathBuf>())
}
