//! The ways in which commands read a repository.

use std::path::PathBuf;
use std::sync::Arc;

use indicatif::ProgressBar;

use super::discover::{self, Role};
use super::failures::Failure;
use super::loaded::Loaded;
use super::loader::Loader;
use super::not_read::NotRead;
use super::options::{Exclusions, Options};
use super::surroundings::boundary_of;
use crate::document::ReadError;
use crate::index::Index;
use crate::model::decode::OwnLabels;
use crate::model::loaded::{Certainty, LoadedSource};
use crate::model::omitted_namespaces;

/// What `paths` hold. `context` is read as well, but not reported on.
pub fn load(
    paths: &[PathBuf],
    context: &[PathBuf],
    options: &Options,
    progress: &ProgressBar,
) -> Loaded {
    Loader::load(paths, context, options, progress)
}

/// The plain files that `paths` name or hold.
pub fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>, ReadError> {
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

/// The cluster that applying `paths` would give. As in `kubectl apply`, what has no namespace goes to the default one.
pub fn as_cluster(
    paths: &[PathBuf],
    namespace: Option<&str>,
    own_labels: OwnLabels,
) -> Result<Index, ReadError> {
    let options = Options {
        own_labels,
        drops_text: true,
        ..Options::of_a_cluster(namespace)
    };
    Ok(applied(load_whole(paths, &options)?.loaded_sources))
}

/// Fails if anything cannot be read.
pub fn load_whole(paths: &[PathBuf], options: &Options) -> Result<Loaded, ReadError> {
    let loaded = load(paths, &[], options, &ProgressBar::hidden());
    match loaded.contents.errors.first() {
        Some(error) => Err(error.clone()),
        None => Ok(loaded),
    }
}

/// The same for a repository as `lint` reads it: with its placeholders, and with whatever cannot matter left unread.
/// A chart that nothing deploys counts once, with its defaults.
pub fn as_one_cluster(paths: &[PathBuf]) -> (Index, Vec<ReadError>, Vec<NotRead>) {
    let options = Options {
        every_root: true,
        ..Options::default()
    };
    let mut loaded = load(paths, &[], &options, &ProgressBar::hidden());
    if loaded.is_empty {
        loaded.contents.errors.push(no_input(paths));
    }
    loaded
        .loaded_sources
        .retain(|source| !source.is_one_of_several && source.certainty != Certainty::SwitchedOn);
    (
        applied(loaded.loaded_sources),
        loaded.contents.errors,
        loaded.not_read,
    )
}

pub fn no_input(paths: &[PathBuf]) -> ReadError {
    let paths: Vec<_> = paths
        .iter()
        .map(|path| path.display().to_string())
        .collect();
    ReadError::in_file(paths.join(", "), "no input: found no YAML or JSON document")
}

pub fn applied(sources: Vec<LoadedSource>) -> Index {
    let mut objects: Vec<_> = sources
        .into_iter()
        .flat_map(|source| source.objects)
        .collect();
    omitted_namespaces::pair(&mut objects);
    for object in &mut objects {
        if omitted_namespaces::is_omitted(object) {
            *object = Arc::new(object.moved_to(&"default".into()));
        }
    }
    Index::from_iter(objects)
}
