//! Scans each file once, and keeps the result without the text.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flate2::read::GzDecoder;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::definitions::{self, Definition};
use super::mentions::Mentions;
use crate::repository::paths::{has_extension, real};
use crate::repository::source::{MAX_BYTES, Source};

#[derive(Debug, Default)]
pub struct Scan {
    /// The file's absolute path, with links resolved.
    pub real: PathBuf,
    pub definitions: Vec<Definition>,
    pub mentions: Mentions,
}

/// By real path, and by each path that it was asked for under, since resolving one takes a system call for each of its parts.
#[derive(Default)]
pub struct Scans(Mutex<HashMap<PathBuf, Arc<Scan>>>);

impl Scans {
    /// For a file that is already open.
    pub fn add(&self, source: &Source, real: &Path) -> Arc<Scan> {
        let scan = Arc::new(Scan {
            real: real.into(),
            definitions: definitions::find(&source.text),
            mentions: Mentions::of(&source.text),
        });
        self.0
            .lock()
            .extend([&source.path, real].map(|path| (path.into(), scan.clone())));
        scan
    }

    /// A file that cannot be opened might hold anything.
    pub fn of(&self, file: &Path) -> Arc<Scan> {
        let known = |path: &Path| self.0.lock().get(path).cloned();
        if let Some(scan) = known(file) {
            return scan;
        }
        let real = real(file);
        if let Some(scan) = known(&real) {
            self.0.lock().insert(file.into(), scan.clone());
            return scan;
        }
        let mentions = if has_extension(file, &["tgz"]) {
            mentions_in_archive(file).ok()
        } else if let Some(source) = Source::reopen(file) {
            return self.add(&source, &real);
        } else {
            None
        };
        let scan = Arc::new(Scan {
            real: real.clone(),
            definitions: Vec::new(),
            mentions: mentions.unwrap_or(Mentions {
                scaling: true,
                scale_target_ref: true,
                max_replicas: true,
                ..Mentions::default()
            }),
        });
        self.0.lock().insert(real, scan.clone());
        scan
    }

    pub fn mentions(&self, files: &[PathBuf]) -> Mentions {
        let each = files.iter().map(|file| self.of(file).mentions);
        each.fold(Mentions::default(), Mentions::and)
    }
}

/// A tar archive holds its files as they are, so a packaged chart can be searched as one text.
fn mentions_in_archive(file: &Path) -> std::io::Result<Mentions> {
    let mut bytes = Vec::new();
    GzDecoder::new(std::fs::File::open(file)?)
        .take(MAX_BYTES)
        .read_to_end(&mut bytes)?;
    Ok(Mentions {
        // Nearly every published chart has an autoscaler that is off. It counts once the values beside it give it a maximum.
        max_replicas: false,
        ..Mentions::of(&String::from_utf8_lossy(&bytes))
    })
}
