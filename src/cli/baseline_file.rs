//! Applies a baseline to what could not be read, and writes a new one.

use std::path::Path;

use anyhow::ensure;

use super::output::{note, write_file};
use super::policy_file;
use crate::document::ReadError;
use crate::engine::results::Results;
use crate::policy::baseline::{Baseline, BaselineEntry};
use crate::report::Report;
use crate::repository::loaded::Loaded;
use crate::repository::not_read::{NotRead, Subject};
use crate::text::{Text, count};

/// The errors of one run of `lint`, tolerated or not. A fault may well still be in what they hid.
pub struct Unreadable {
    errors: Vec<ReadError>,
    clusters: Vec<Text>,
}

impl Unreadable {
    /// Moves the errors that `baseline` tolerates to what is listed as unchecked.
    pub fn take(loaded: &mut Loaded, baseline: &Baseline) -> Unreadable {
        let errors = loaded.contents.errors.clone();
        let is_tolerated = |error: &mut ReadError| baseline.tolerates_unreadable(&error.file);
        for error in loaded.contents.errors.extract_if(.., is_tolerated) {
            let kind = if error.source.is_some() {
                "Root"
            } else {
                "File"
            };
            loaded.not_read.push(NotRead::new(
                Subject::of_path(kind, &error.file),
                format!("{} (the baseline tolerates this)", error.message),
            ));
        }
        let clusters = loaded
            .loaded_sources
            .iter()
            .filter_map(|source| source.cluster.clone());
        Unreadable {
            errors,
            clusters: clusters.collect(),
        }
    }

    fn may_hide(&self, entry: &BaselineEntry) -> bool {
        // A root's name may have a values file or the place of its deployer after it.
        let stem = |root: &str| {
            root.split(['[', '('])
                .next()
                .map(|stem| stem.trim_end().to_owned())
        };
        self.errors.iter().any(|error| {
            let is_plain = error.source.is_none();
            let is_its_root = if is_plain {
                entry.root.is_empty()
            } else {
                stem(&error.file) == stem(&entry.root)
            };
            is_its_root || self.clusters.contains(&entry.root)
        })
    }

    /// Says which entries tolerate nothing any more.
    pub fn report_stale(&self, baseline: &Baseline, results: &Results, report: &mut Report) {
        let mut unmatched = baseline.unmatched(results.to_tolerate());
        unmatched.retain(|entry| !self.may_hide(entry));
        let is_mended = |name: &&Text| self.errors.iter().all(|error| error.file != **name);
        report.add_stale(&unmatched, baseline.unreadable().filter(is_mended));
    }
}

/// `unreadable` is `None` for a live cluster.
pub fn write(
    path: &Path,
    results: &Results,
    report: &Report,
    unreadable: Option<&Unreadable>,
) -> anyhow::Result<()> {
    // It would lose the entries of whatever could not be read.
    ensure!(
        report.errors.is_empty()
            || (unreadable.is_some() && report.summary.objects + report.coverage().len() > 0),
        "{} was not written, since the input could not be read",
        path.display()
    );
    let mut kept = Vec::new();
    if let Some(unreadable) = unreadable.filter(|_| !report.errors.is_empty() && path.exists()) {
        kept = policy_file::load_baseline(path)?.unmatched(results.to_tolerate());
        kept.retain(|entry| unreadable.may_hide(entry));
    }
    let names = report.errors.iter().map(|error| error.file.as_str().into());
    let text = Baseline::text(results.to_tolerate(), kept, names.collect())?;
    write_file(path, text)?;

    let mut tolerated = count(report.findings.len(), "finding");
    if !report.errors.is_empty() {
        tolerated += &format!(" and {}", count(report.errors.len(), "read error"));
    }
    note(&format!("{} now tolerates {tolerated}", path.display()));
    Ok(())
}
