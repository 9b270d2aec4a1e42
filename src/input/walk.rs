//! Lists the files under some paths that may be manifests.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::{DirEntry, WalkBuilder};

use super::kustomize;
use super::paths::has_extension;
use crate::document::ReadError;

/// A file that is named itself is listed whatever its extension.
/// `exclude` holds patterns as in `.gitignore`.
pub fn files(paths: &[PathBuf], exclude: &[String], errors: &mut Vec<ReadError>) -> Vec<PathBuf> {
    let excluded = match exclusions(exclude) {
        Ok(excluded) => excluded,
        Err(error) => {
            errors.push(ReadError::in_file("--exclude", error));
            return Vec::new();
        }
    };
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() {
            files.extend(in_folder(path, &excluded, errors));
        } else if !excluded.matched(path, false).is_ignore() {
            files.push(path.clone());
        }
    }
    files
}

fn exclusions(patterns: &[String]) -> Result<Gitignore, ignore::Error> {
    let mut builder = GitignoreBuilder::new("");
    for pattern in patterns {
        builder.add_line(None, pattern.trim_start_matches("./"))?;
    }
    builder.build()
}

fn in_folder(top: &Path, excluded: &Gitignore, errors: &mut Vec<ReadError>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in walker(top.to_owned(), excluded.clone()) {
        match entry {
            Ok(entry) => {
                let is_file = entry.file_type().is_some_and(|kind| kind.is_file());
                if is_file && is_manifest(entry.path()) {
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

fn walker(top: PathBuf, excluded: Gitignore) -> ignore::Walk {
    WalkBuilder::new(&top)
        .hidden(false)
        .git_global(false)
        .ignore(false)
        .require_git(false)
        .follow_links(true)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(move |entry| {
            entry.file_name() != ".git" && !is_excluded(entry, &top, &excluded)
        })
        .build()
}

/// A pattern is matched both from the working folder and from `top`.
fn is_excluded(entry: &DirEntry, top: &Path, excluded: &Gitignore) -> bool {
    let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
    let matches = |path: &Path| excluded.matched(path, is_folder).is_ignore();
    matches(entry.path()) || entry.path().strip_prefix(top).is_ok_and(matches)
}

fn is_manifest(path: &Path) -> bool {
    has_extension(path, &["yaml", "yml", "json"]) || kustomize::is_file(path)
}

fn is_loop(error: &ignore::Error) -> bool {
    match error {
        ignore::Error::WithPath { err, .. } | ignore::Error::WithDepth { err, .. } => is_loop(err),
        other => matches!(other, ignore::Error::Loop { .. }),
    }
}
