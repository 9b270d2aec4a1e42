//! The ways in which commands read a repository.

use std::path::PathBuf;
use std::sync::Arc;

use indicatif::ProgressBar;

use super::discover::{self, Role};
use super::loaded::Loaded;
use super::loader::Loader;
use super::options::{Exclusions, Options, Purpose};
use crate::document::ReadError;
use crate::index::Index;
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
    let mut errors = Vec::new();
    let found = discover::discover(
        paths,
        &Exclusions::default(),
        &mut Default::default(),
        &mut errors,
    );
    if let Some(error) = errors.into_iter().next() {
        return Err(error);
    }
    let plain = found
        .files
        .into_iter()
        .filter(|file| matches!(file.role, Role::Named | Role::Plain));
    Ok(plain.map(|file| file.path).collect())
}

/// The cluster that applying `paths` would give. As in `kubectl apply`, what has no namespace goes to the default one.
pub fn as_cluster(paths: &[PathBuf], namespace: Option<&str>) -> Result<Index, ReadError> {
    let options = Options {
        purpose: Purpose::Cluster,
        namespace: namespace.unwrap_or_default().into(),
        every_root: true,
        ..Options::default()
    };
    let loaded = load(paths, &[], &options, &ProgressBar::hidden());
    if let Some(error) = loaded.contents.errors.into_iter().next() {
        return Err(error);
    }
    let sources = loaded.loaded_sources.into_iter();
    let mut objects: Vec<_> = sources.flat_map(|source| source.objects).collect();
    omitted_namespaces::pair(&mut objects);
    for object in &mut objects {
        if omitted_namespaces::is_omitted(object) {
            *object = Arc::new(object.moved_to(&"default".into()));
        }
    }
    Ok(Index::from_iter(objects))
}
