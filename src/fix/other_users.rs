//! Finds the kustomizations that read a file, also in the parts of the repository that `lint` was not given.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::repository::boundary::Boundary;
use crate::repository::find::walk;
use crate::repository::options::Exclusions;
use crate::repository::paths::{folder_of, folder_or_parent, git_top, real, shown};
use crate::repository::render::kustomize::inputs::{Bases, KustomizeInputs};
use crate::repository::render::kustomize::kustomization::{self, Kustomization};

/// For each file, a kustomization that reads it and that no rendered root includes. The keys are real paths.
pub fn unchecked_users(
    paths: &[PathBuf],
    boundary: &Boundary,
    is_rendered: impl Fn(&Path) -> bool,
) -> BTreeMap<PathBuf, String> {
    let tops: BTreeSet<_> = paths.iter().map(|path| top_around(path)).collect();
    let files = walk::files(&Vec::from_iter(tops), &Exclusions::default(), boundary).files;
    let bases = Bases::default();
    let mut users = BTreeMap::new();
    for file in files
        .iter()
        .filter(|file| kustomization::is_file(file) && !is_rendered(&real(file)))
    {
        let folder = folder_of(file);
        let manifests = Kustomization::read(&folder, boundary)
            .map(|top| KustomizeInputs::of(top, boundary, &bases).manifests);
        for manifest in manifests.unwrap_or_default() {
            users.entry(real(&manifest)).or_insert_with(|| shown(file));
        }
    }
    users
}

/// Whether `lint` was given less than the whole repository.
pub fn is_partial(paths: &[PathBuf]) -> bool {
    !paths
        .iter()
        .any(|path| real(path) == real(&top_around(path)))
}

/// The top of the repository that holds `path`. Outside Git, that is the working folder if it holds the path, and else the path's own folder.
fn top_around(path: &Path) -> PathBuf {
    let folder = folder_or_parent(path);
    let is_below_here = real(&folder).starts_with(real(Path::new("."))) && path.is_relative();
    git_top(&folder).unwrap_or(if is_below_here { ".".into() } else { folder })
}
