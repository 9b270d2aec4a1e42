//! Lists the files under some paths that may be manifests, or templates of them.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::{DirEntry, WalkBuilder};

use super::kustomize::kustomization;
use super::options::Exclusions;
use super::paths::{has_extension, real};
use crate::document::ReadError;

pub const MANIFESTS: &[&str] = &["yaml", "yml", "json"];
pub const TEMPLATES: &[&str] = &["tpl", "tmpl", "template", "envsubst", "in", "tftpl"];
const OTHER_LANGUAGES: &[&str] = &[
    "jsonnet",
    "libsonnet",
    "cue",
    "j2",
    "jinja",
    "jinja2",
    "njk",
    "gotmpl",
    "tf",
    "hcl",
    "erb",
    "ejs",
    "hbs",
    "mustache",
    "liquid",
    "ftl",
    "vm",
    "dhall",
    "pkl",
    "k",
    "ncl",
    "nix",
    "star",
    "ytt",
];
/// Documentation, and the expected output of tests.
const NEVER_DEPLOYED: &[&str] = &["md", "rst", "txt", "adoc", "html", "snap", "golden"];

/// These hold other people's files and tests' fixtures, which are not deployed.
const SKIPPED_FOLDERS: [&str; 4] = [".git", "vendor", "node_modules", "testdata"];

#[derive(Clone)]
struct Excluded {
    by_flags: Gitignore,
    by_policy: Gitignore,
}

/// A file that is named itself is listed whatever its extension.
pub fn files(paths: &[PathBuf], exclude: &Exclusions, errors: &mut Vec<ReadError>) -> Vec<PathBuf> {
    let excluded = match Excluded::new(exclude) {
        Ok(excluded) => excluded,
        Err(error) => {
            errors.push(error);
            return Vec::new();
        }
    };
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() {
            files.extend(in_folder(path, &excluded, errors));
        } else if !excluded.by_flags.matched(path, false).is_ignore() {
            files.push(path.clone());
        }
    }
    files
}

impl Excluded {
    fn new(exclude: &Exclusions) -> Result<Excluded, ReadError> {
        Ok(Excluded {
            by_flags: exclusions(Path::new(""), &exclude.flags)
                .map_err(|error| ReadError::in_file("--exclude", error))?,
            by_policy: exclusions(&real(&exclude.policy_folder), &exclude.policy)
                .map_err(|error| ReadError::in_file("lint.exclude", error))?,
        })
    }
}

fn exclusions(from: &Path, patterns: &[String]) -> Result<Gitignore, ignore::Error> {
    let mut builder = GitignoreBuilder::new(from);
    for pattern in patterns {
        builder.add_line(None, pattern.trim_start_matches("./"))?;
    }
    builder.build()
}

fn in_folder(top: &Path, excluded: &Excluded, errors: &mut Vec<ReadError>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in walker(top.to_owned(), excluded.clone()) {
        match entry {
            Ok(entry) => {
                let is_file = entry.file_type().is_some_and(|kind| kind.is_file());
                if is_file && (is_manifest(entry.path()) || is_template(entry.path())) {
                    files.push(entry.into_path());
                }
            }
            // A broken link matters only where it might have been a manifest.
            Err(ignore::Error::WithPath { path, .. })
                if path.is_symlink() && !is_manifest(&path) => {}
            Err(error) if is_loop(&error) => {}
            Err(error) => errors.push(ReadError::in_file(top.display(), error)),
        }
    }
    files
}

fn walker(top: PathBuf, excluded: Excluded) -> ignore::Walk {
    WalkBuilder::new(&top)
        .hidden(false)
        .git_global(false)
        .ignore(false)
        .require_git(false)
        .follow_links(true)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(move |entry| {
            let is_skipped = SKIPPED_FOLDERS
                .iter()
                .any(|name| entry.file_name() == *name);
            !is_skipped && !is_excluded(entry, &top, &excluded)
        })
        .build()
}

/// A flag's pattern is matched both from the working folder and from `top`.
fn is_excluded(entry: &DirEntry, top: &Path, excluded: &Excluded) -> bool {
    let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
    let matches = |path: &Path| excluded.by_flags.matched(path, is_folder).is_ignore();
    let by_policy = &excluded.by_policy;
    matches(entry.path())
        || entry.path().strip_prefix(top).is_ok_and(matches)
        || (!by_policy.is_empty() && by_policy.matched(real(entry.path()), is_folder).is_ignore())
}

fn is_manifest(path: &Path) -> bool {
    has_extension(path, MANIFESTS) || kustomization::is_file(path)
}

/// `hpa.yaml.anything` is one too.
fn is_template(path: &Path) -> bool {
    let has_a_manifest_stem = has_extension(&path.with_extension(""), &["yaml", "yml"]);
    has_extension(path, TEMPLATES)
        || has_extension(path, OTHER_LANGUAGES)
        || (has_a_manifest_stem && !has_extension(path, NEVER_DEPLOYED))
}

fn is_loop(error: &ignore::Error) -> bool {
    match error {
        ignore::Error::WithPath { err, .. } | ignore::Error::WithDepth { err, .. } => is_loop(err),
        other => matches!(other, ignore::Error::Loop { .. }),
    }
}
