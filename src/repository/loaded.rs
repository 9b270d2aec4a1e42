//! What was read from a repository, and what was not.

use std::collections::BTreeMap;

use super::boundary::Boundary;
use super::coverage::Covered;
use super::files::source::Source;
use super::not_read::NotRead;
use crate::model::id::Id;
use crate::model::loaded::{Contents, LoadedSource, MissingTargetHint};

#[derive(Default)]
pub struct Loaded {
    pub boundary: Boundary,
    pub sources: Vec<Source>,
    /// One for each source.
    pub loaded_sources: Vec<LoadedSource>,
    /// The counts and errors. The objects are in `loaded_sources`.
    pub contents: Contents,
    pub not_read: Vec<NotRead>,
    /// Every autoscaler in the text.
    pub coverage: Vec<Covered>,
    /// The files under `vendor/` or `testdata/` that have an autoscaler, and that nothing deploys.
    pub skipped_files: Vec<String>,
    pub missing_target_hints: BTreeMap<Id, MissingTargetHint>,
    /// Whether the paths held no document, no root and no template.
    pub is_empty: bool,
}

impl Loaded {
    /// Adds a source, whose objects are those of `contents`.
    pub fn push(&mut self, source: Source, loaded_source: LoadedSource, mut contents: Contents) {
        self.loaded_sources.push(LoadedSource {
            path: source.path.clone(),
            objects: std::mem::take(&mut contents.objects),
            ..loaded_source
        });
        self.contents = std::mem::take(&mut self.contents).merge(contents);
        self.sources.push(source);
    }
}
