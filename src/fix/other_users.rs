//! Finds the kustomizations that read a file, also in the parts of the repository that `lint` was not given.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::input::checkout;
use crate::input::kustomize::kustomization::{self, Kustomization};
use crate::input::kustomize::reach::Reach;
use crate::input::options::Exclusions;
use crate::input::paths::{real, shown};
use crate::input::walk;

/// For each file, a kustomization that reads it and that no rendered root includes. The keys are real paths.
pub fn unchecked_users(
    paths: &[PathBuf],
    is_rendered: impl Fn(&Path) -> bool,
) -> BTreeMap<PathBuf, String> {
    let tops: BTreeSet<_> = paths
        .iter()
        .map(|path| checkout::top_around(path))
        .collect();
    let files = walk::files(
        &Vec::from_iter(tops),
        &Exclusions::default(),
        &mut Vec::new(),
    );
    let mut users = BTreeMap::new();
    for file in files
        .iter()
        .filter(|file| kustomization::is_file(file) && !is_rendered(&real(file)))
    {
        let folder = file.with_file_name("");
        let manifests = Kustomization::read(&folder).map(|top| Reach::of(top).manifests);
        for manifest in manifests.unwrap_or_default() {
            users.entry(real(&manifest)).or_insert_with(|| shown(file));
        }
    }
    users
}
