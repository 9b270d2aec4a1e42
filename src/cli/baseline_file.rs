//! Applies a baseline to what could not be read, and writes a new one.

use std::path::Path;

use anyhow::ensure;

use super::output::{note, write_file};
use super::policy_file;
use crate::engine::results::Results;
use crate::policy::baseline::{Baseline, BaselineEntry};
use crate::report::Report;
use crate::repository::Repository;
use crate::repository::skipped::{Reason, Skipped};
use crate::text::{Text, count};

/// Keeps the read errors that `baseline` tolerates from failing the run.
pub fn tolerate(repository: &mut Repository, baseline: &Baseline) {
    for each in &mut repository.skipped {
        if each.fails_the_run && baseline.tolerates_unreadable(&each.error.file) {
            (each.fails_the_run, each.why) = (false, Reason::Tolerated);
            each.error.message += " (the baseline tolerates this)";
        }
    }
}

fn read_errors(repository: &Repository) -> impl Iterator<Item = &Skipped> {
    let all = repository.skipped.iter();
    all.filter(|each| each.fails_the_run || each.why == Reason::Tolerated)
}

/// Whether the entry's fault may well still be in what could not be read.
fn may_be_hidden(entry: &BaselineEntry, repository: &Repository) -> bool {
    let mut groups = repository.loaded_sources.iter().flat_map(|it| &it.cluster);
    let is_of_a_group = groups.any(|group| *group == entry.root);
    read_errors(repository).any(|error| match error.root_id() {
        _ if is_of_a_group => true,
        Some(id) => id.may_be_called(&entry.root),
        None => entry.root.is_empty(),
    })
}

/// Says which entries tolerate nothing any more.
pub fn report_stale(
    baseline: &Baseline,
    repository: &Repository,
    results: &Results,
    report: &mut Report,
) {
    let mut unmatched = baseline.unmatched(results.to_tolerate());
    unmatched.retain(|entry| !may_be_hidden(entry, repository));
    let is_fixed = |name: &&Text| read_errors(repository).all(|it| it.error.file != **name);
    report.add_stale(&unmatched, baseline.unreadable().filter(is_fixed));
}

/// `repository` is `None` for a live cluster.
pub fn write(
    path: &Path,
    results: &Results,
    report: &Report,
    repository: Option<&Repository>,
) -> anyhow::Result<()> {
    // It would lose the entries of whatever could not be read.
    ensure!(
        report.errors.is_empty()
            || (repository.is_some() && report.summary.objects + report.coverage().len() > 0),
        "{} was not written, since the input could not be read",
        path.display()
    );
    let mut kept = Vec::new();
    if let Some(repository) = repository
        && !report.errors.is_empty()
        && path.exists()
    {
        kept = policy_file::load_baseline(path)?.unmatched(results.to_tolerate());
        kept.retain(|entry| may_be_hidden(entry, repository));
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
