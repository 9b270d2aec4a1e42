//! Reads the plain files, a batch at a time and each batch in parallel.

use rayon::prelude::*;

use super::{Loader, Start};
use crate::model::loaded::LoadedSource;
use crate::repository::discover::File;
use crate::repository::files::source::Source;
use crate::repository::plain_files;

const FILES_AT_ONCE: usize = 256;

impl Loader<'_> {
    /// Returns the files that have deployers.
    pub(super) fn read_plain_files(&mut self, files: &[File]) -> Vec<Start> {
        let plain: Vec<_> = files
            .iter()
            .filter(|file| plain_files::is_read(file, &self.cache))
            .collect();
        self.progress.inc_length(plain.len() as u64);
        let mut starts = Vec::new();
        for chunk in plain.chunks(FILES_AT_ONCE) {
            let results: Vec<_> = chunk
                .par_iter()
                .map(|file| Source::open(&file.path))
                .collect();
            let mut opened = Vec::new();
            for (file, result) in chunk.iter().zip(results) {
                match result {
                    Ok(source) => opened.push((file, source)),
                    Err(error) => self
                        .failures
                        .push(plain_files::failure_to_open(file, error)),
                }
            }
            let first = self.loaded.sources.len();
            let read = |(offset, (file, source)): (usize, &(&&File, Source))| {
                self.progress.inc(1);
                plain_files::read(file, source, first + offset, &self.cache)
            };
            let all: Vec<_> = opened.par_iter().enumerate().map(read).collect();
            for ((file, mut source), read) in opened.into_iter().zip(all) {
                if self.cache.options.drops_text {
                    source.text = String::new();
                }
                if !read.deployers.is_empty() {
                    starts.push(Start::File(file.path.clone(), read.deployers));
                }
                self.failures.extend(read.failures);
                let loaded_source = LoadedSource {
                    context: self.is_context,
                    ..LoadedSource::default()
                };
                self.loaded.push(source, loaded_source, read.contents);
            }
        }
        starts
    }
}
