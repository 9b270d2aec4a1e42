//! Sorts what lies under some paths into plain files, Kustomize roots and Helm charts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use ignore::WalkBuilder;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::files::source::Source;
use super::kustomize::{self, Kustomization};
use crate::document::{ReadError, yaml};
use crate::model::loaded::Contents;

pub const CHART: &str = "Chart.yaml";

#[derive(Default)]
pub struct Found {
    pub plain: Vec<PathBuf>,
    /// Those that no other includes, and that are no components.
    pub kustomizations: Vec<PathBuf>,
    pub charts: Vec<PathBuf>,
}

pub fn has_extension(path: &Path, wanted: &[&str]) -> bool {
    path.extension().is_some_and(|extension| {
        wanted
            .iter()
            .any(|wanted| extension.eq_ignore_ascii_case(wanted))
    })
}

pub fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

fn folder_of(file: &Path) -> PathBuf {
    file.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
        .into()
}

/// Patterns as in `.gitignore`, matched from the working folder and from the path given.
fn exclusions(patterns: &[String]) -> Result<Gitignore, ignore::Error> {
    let mut builder = GitignoreBuilder::new("");
    patterns.iter().try_for_each(|pattern| {
        builder
            .add_line(None, pattern.trim_start_matches("./"))
            .map(drop)
    })?;
    builder.build()
}

fn is_loop(error: &ignore::Error) -> bool {
    match error {
        ignore::Error::WithPath { err, .. } | ignore::Error::WithDepth { err, .. } => is_loop(err),
        other => matches!(other, ignore::Error::Loop { .. }),
    }
}

fn walk(top: &Path, excluded: &Gitignore, errors: &mut Vec<ReadError>) -> Vec<PathBuf> {
    let (excluded, base) = (excluded.clone(), top.to_owned());
    let mut walker = WalkBuilder::new(top);
    walker
        .hidden(false)
        .git_global(false)
        .ignore(false)
        .require_git(false)
        .follow_links(true)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(move |entry| {
            let (path, is_folder) = (
                entry.path(),
                entry.file_type().is_some_and(|kind| kind.is_dir()),
            );
            let is_excluded = [Some(path), path.strip_prefix(&base).ok()]
                .into_iter()
                .flatten()
                .any(|path| excluded.matched(path, is_folder).is_ignore());
            entry.file_name() != ".git" && !is_excluded
        });
    let is_manifest =
        |path: &Path| has_extension(path, &["yaml", "yml", "json"]) || kustomize::is_file(path);
    let mut files = Vec::new();
    for entry in walker.build() {
        match entry {
            Ok(entry)
                if entry.file_type().is_some_and(|kind| kind.is_file())
                    && is_manifest(entry.path()) =>
            {
                files.push(entry.into_path())
            }
            // A broken link matters only where it might have been a manifest.
            Err(ignore::Error::WithPath { path, .. })
                if path.is_symlink() && !is_manifest(&path) => {}
            Err(error) if !is_loop(&error) => errors.push(ReadError::in_file(top.display(), error)),
            _ => {}
        }
    }
    files
}

/// Leaves out what `known` holds, and adds the rest to it.
pub fn discover(
    paths: &[PathBuf],
    exclude: &[String],
    known: &mut HashSet<PathBuf>,
    contents: &mut Contents,
) -> Found {
    let excluded = match exclusions(exclude) {
        Ok(excluded) => excluded,
        Err(error) => {
            contents.errors.push(ReadError::in_file("--exclude", error));
            return Found::default();
        }
    };
    let named_file = |path: &PathBuf| {
        Vec::from_iter((!excluded.matched(path, false).is_ignore()).then(|| path.clone()))
    };
    let files = paths.iter().flat_map(|path| {
        if path.is_dir() {
            walk(path, &excluded, &mut contents.errors)
        } else {
            named_file(path)
        }
    });
    let mut files: Vec<_> = files
        .map(|file| (real(&file), file))
        .filter(|(real, _)| known.insert(real.clone()))
        .collect();

    // A chart's folder belongs to it whole, subcharts and example kustomizations included.
    let charts: BTreeSet<_> = files
        .iter()
        .filter(|(_, file)| file.ends_with(CHART))
        .map(|(_, file)| folder_of(file))
        .collect();
    let in_a_chart = |path: &Path| {
        !charts.is_empty()
            && path
                .ancestors()
                .skip(1)
                .any(|folder| charts.contains(folder))
    };
    files.retain(|(_, file)| !in_a_chart(file) && !file.ends_with(CHART));
    let (kustomizations, files): (Vec<_>, Vec<_>) = files
        .into_iter()
        .partition(|(_, file)| kustomize::is_file(file));

    let read = kustomizations
        .iter()
        .map(|(_, file)| Kustomization::read(&folder_of(file)));
    let kustomizations: Vec<_> = read
        .filter_map(|read| read.map_err(|error| contents.errors.push(error)).ok())
        .collect();
    let included: HashSet<_> = kustomizations
        .iter()
        .flat_map(Kustomization::includes)
        .map(|path| real(path))
        .collect();
    let folders: HashSet<_> = kustomizations
        .iter()
        .flat_map(|own| [real(&own.folder), real(&own.folder).join("patches")])
        .collect();
    // What lies beside a kustomization that does not name it is not deployed, and may well be a patch.
    let is_plain = |(real, file): &(PathBuf, PathBuf)| {
        paths.contains(file)
            || !(included.contains(real)
                || real.parent().is_some_and(|folder| folders.contains(folder)))
    };
    Found {
        plain: files
            .into_iter()
            .filter(is_plain)
            .map(|(_, file)| file)
            .collect(),
        kustomizations: roots(&kustomizations, &included),
        charts: charts
            .iter()
            .filter(|folder| !in_a_chart(folder) && !is_library(folder))
            .cloned()
            .collect(),
    }
}

/// Those that nothing includes. A cycle has none such, so it is rendered too, for Kustomize to refuse.
fn roots(all: &[Kustomization], included: &HashSet<PathBuf>) -> Vec<PathBuf> {
    let mut unreached: BTreeMap<_, _> = all.iter().map(|own| (real(&own.folder), own)).collect();
    let tops: Vec<_> = all
        .iter()
        .filter(|own| !included.contains(&real(&own.folder)))
        .collect();
    let mut next: Vec<_> = tops.iter().map(|own| &own.folder).collect();
    while let Some(path) = next.pop() {
        next.extend(
            unreached
                .remove(&real(path))
                .into_iter()
                .flat_map(Kustomization::includes),
        );
    }
    tops.into_iter()
        .chain(unreached.into_values())
        .filter(|own| !own.is_component)
        .map(|own| own.folder.clone())
        .collect()
}

fn is_library(chart: &Path) -> bool {
    let documents = Source::open(&chart.join(CHART))
        .ok()
        .and_then(|source| yaml::parse(&source.text).ok());
    documents
        .iter()
        .flatten()
        .any(|document| document.get("type").as_str() == Some("library"))
}
