//! Finds the manifests under some paths, and reads them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use rayon::prelude::*;

use super::ReadError;
use super::source::{Contents, Source};
use crate::engine::namespaces;
use crate::index::Index;
use crate::model::object::Object;

#[derive(Debug, Default)]
pub struct Loaded {
    pub sources: Vec<Source>,
    pub contents: Contents,
}

impl Loaded {
    pub fn paths(&self) -> Vec<&Path> {
        self.sources.iter().map(|source| source.path.as_path()).collect()
    }
}

fn has_extension(path: &Path, wanted: &[&str]) -> bool {
    path.extension().is_some_and(|extension| wanted.iter().any(|wanted| extension.eq_ignore_ascii_case(wanted)))
}

/// The files that `paths` name or hold, each once.
fn find(paths: &[PathBuf], errors: &mut Vec<ReadError>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        for entry in ignore::WalkBuilder::new(path).standard_filters(false).hidden(true).sort_by_file_name(Ord::cmp).build() {
            match entry {
                Ok(entry) if has_extension(entry.path(), &["yaml", "yml", "json"]) && !entry.path().is_dir() => {
                    files.push(entry.into_path())
                }
                Ok(_) => {}
                Err(error) => errors.push(ReadError::in_file(path.display(), error)),
            }
        }
    }
    let mut seen = HashSet::default();
    files.retain(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())));
    files
}

pub fn load(paths: &[PathBuf], namespace: &str) -> Loaded {
    let mut errors = Vec::new();
    let opened: Vec<_> = find(paths, &mut errors).par_iter().map(|file| Source::open(file)).collect();
    let sources: Vec<_> = opened.into_iter().filter_map(|source| source.map_err(|error| errors.push(error)).ok()).collect();
    let read = sources.par_iter().enumerate().map(|(number, source)| {
        // A folder may hold JSON of any dialect, such as an editor's settings with comments.
        let foreign =
            has_extension(&source.path, &["json"]) && !source.text.contains("\"kind\"") && !paths.contains(&source.path);
        if foreign { Contents { skipped: 1, ..Contents::default() } } else { source.contents(number, namespace) }
    });
    let contents = Contents { errors, ..Contents::default() }.merge(read.reduce(Contents::default, Contents::merge));
    Loaded { sources, contents }
}

/// The cluster that applying `paths` would give. As in `kubectl apply`, what has no namespace goes to the default one.
pub fn as_cluster(paths: &[PathBuf], namespace: Option<&str>) -> Result<Index, ReadError> {
    let mut contents = load(paths, namespace.unwrap_or_default()).contents;
    if let Some(error) = contents.errors.into_iter().next() {
        return Err(error);
    }
    namespaces::pair(&mut contents.objects);
    let place =
        |object: Arc<Object>| if namespaces::is_omitted(&object) { Arc::new(object.moved_to(&"default".into())) } else { object };
    Ok(contents.objects.into_iter().map(place).collect())
}
