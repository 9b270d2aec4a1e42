//! The ways in which commands read a repository.

use std::path::PathBuf;

use indicatif::ProgressBar;

use super::cache::boundary_of;
use super::discover::{self, Role};
use super::failures::Failure;
use super::loaded::Loaded;
use super::loader::Loader;
use super::options::{Exclusions, Options, Purpose};
use crate::document::ReadError;

/// What `paths` hold. `context` is read as well, but not reported on.
pub fn load(
    paths: &[PathBuf],
    context: &[PathBuf],
    options: &Options,
    progress: &ProgressBar,
) -> Loaded {
    let mut loaded = Loader::load(paths, context, options, progress);
    if loaded.is_empty && options.purpose == Purpose::Lint {
        loaded.contents.errors.push(no_input(paths));
    }
    loaded
}

/// The plain files that `paths` name or hold.
pub fn plain_files_in(paths: &[PathBuf]) -> Result<Vec<PathBuf>, ReadError> {
    let boundary = boundary_of(paths);
    let exclude = Exclusions::default();
    let found = discover::discover(paths, &exclude, &boundary, &mut Default::default());
    let outside = found
        .outside
        .iter()
        .map(|link| Failure::of_link(link).error);
    if let Some(error) = found.errors.into_iter().chain(outside).next() {
        return Err(error);
    }
    let plain = found
        .files
        .into_iter()
        .filter(|file| matches!(file.role, Role::Named | Role::Plain));
    Ok(plain.map(|file| file.path).collect())
}

/// Fails if anything cannot be read.
pub fn load_whole(paths: &[PathBuf], options: &Options) -> Result<Loaded, ReadError> {
    let loaded = load(paths, &[], options, &ProgressBar::hidden());
    match loaded.contents.errors.first() {
        Some(error) => Err(error.clone()),
        None => Ok(loaded),
    }
}

fn no_input(paths: &[PathBuf]) -> ReadError {
    let paths: Vec<_> = paths
        .iter()
        .map(|path| path.display().to_string())
        .collect();
    ReadError::in_file(paths.join(", "), "no input: found no YAML or JSON document")
}
