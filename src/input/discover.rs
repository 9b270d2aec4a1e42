//! Sorts what lies under some paths into plain files, Kustomize roots and Helm charts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::helm::{self, CHART};
use super::kustomize::{self, Kustomization};
use super::paths::{folder_of, real};
use super::walk;
use crate::document::ReadError;

pub struct Found {
    pub plain: Vec<PathBuf>,
    /// Those that no other includes, and that are no components.
    pub kustomizations: Vec<PathBuf>,
    pub charts: Vec<PathBuf>,
}

struct File {
    /// As it was found, which is how reports show it.
    path: PathBuf,
    real: PathBuf,
}

/// Leaves out the files whose real paths are in `known`, and adds the others to it.
pub fn discover(
    paths: &[PathBuf],
    exclude: &[String],
    known: &mut HashSet<PathBuf>,
    errors: &mut Vec<ReadError>,
) -> Found {
    let mut files = Vec::new();
    for path in walk::files(paths, exclude, errors) {
        let real = real(&path);
        if known.insert(real.clone()) {
            files.push(File { path, real });
        }
    }
    let charts = take_charts(&mut files);
    let kustomizations = take_kustomizations(&mut files, errors);
    let included: HashSet<_> = kustomizations
        .iter()
        .flat_map(Kustomization::includes)
        .map(|path| real(path))
        .collect();
    Found {
        plain: plain_files(files, paths, &kustomizations, &included),
        kustomizations: roots(&kustomizations, &included),
        charts,
    }
}

/// Removes the charts' files, and returns the folders of the charts to render.
/// A chart's folder belongs to it whole, subcharts and example kustomizations included.
fn take_charts(files: &mut Vec<File>) -> Vec<PathBuf> {
    let charts: BTreeSet<_> = files
        .iter()
        .filter(|file| file.path.ends_with(CHART))
        .map(|file| folder_of(&file.path))
        .collect();
    if charts.is_empty() {
        return Vec::new();
    }
    let is_in_a_chart = |path: &Path| {
        let mut parents = path.ancestors().skip(1);
        parents.any(|folder| charts.contains(folder))
    };
    files.retain(|file| !is_in_a_chart(&file.path) && !file.path.ends_with(CHART));
    charts
        .iter()
        .filter(|folder| !is_in_a_chart(folder) && !helm::is_library(folder))
        .cloned()
        .collect()
}

/// Removes the kustomization files, and reads them.
fn take_kustomizations(files: &mut Vec<File>, errors: &mut Vec<ReadError>) -> Vec<Kustomization> {
    let mut kustomizations = Vec::new();
    for file in files.extract_if(.., |file| kustomize::is_file(&file.path)) {
        match Kustomization::read(&folder_of(&file.path)) {
            Ok(kustomization) => kustomizations.push(kustomization),
            Err(error) => errors.push(error),
        }
    }
    kustomizations
}

/// The files that belong to no kustomization, and those that the user `named` one by one.
fn plain_files(
    files: Vec<File>,
    named: &[PathBuf],
    kustomizations: &[Kustomization],
    included: &HashSet<PathBuf>,
) -> Vec<PathBuf> {
    // What lies beside a kustomization that does not name it is not deployed, and may well be a patch.
    let mut kustomize_folders = HashSet::default();
    for kustomization in kustomizations {
        let folder = real(&kustomization.folder);
        kustomize_folders.insert(folder.join("patches"));
        kustomize_folders.insert(folder);
    }
    let belongs_to_one = |file: &File| {
        let folder = file.real.parent();
        included.contains(&file.real)
            || folder.is_some_and(|folder| kustomize_folders.contains(folder))
    };
    files
        .into_iter()
        .filter(|file| named.contains(&file.path) || !belongs_to_one(file))
        .map(|file| file.path)
        .collect()
}

/// The folders of the kustomizations that nothing includes.
/// A cycle has none such, so it is rendered too, for Kustomize to refuse.
fn roots(all: &[Kustomization], included: &HashSet<PathBuf>) -> Vec<PathBuf> {
    let mut roots: Vec<_> = all
        .iter()
        .filter(|kustomization| !included.contains(&real(&kustomization.folder)))
        .collect();
    roots.extend(unreachable_from(&roots, all));
    roots
        .iter()
        .filter(|root| !root.is_component)
        .map(|root| root.folder.clone())
        .collect()
}

fn unreachable_from<'a>(
    roots: &[&'a Kustomization],
    all: &'a [Kustomization],
) -> Vec<&'a Kustomization> {
    let mut unreached: BTreeMap<_, _> = all
        .iter()
        .map(|kustomization| (real(&kustomization.folder), kustomization))
        .collect();
    let mut pending: Vec<_> = roots.iter().map(|root| &root.folder).collect();
    while let Some(path) = pending.pop() {
        if let Some(reached) = unreached.remove(&real(path)) {
            pending.extend(reached.includes());
        }
    }
    unreached.into_values().collect()
}
