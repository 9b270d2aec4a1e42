//! Helpers for paths in a repository.

use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use ignore::WalkBuilder;

pub fn has_extension(path: &Path, wanted: &[&str]) -> bool {
    let Some(extension) = path.extension() else {
        return false;
    };
    wanted
        .iter()
        .any(|wanted| extension.eq_ignore_ascii_case(wanted))
}

/// The absolute path with links resolved, or `path` itself if it does not exist.
pub fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

pub fn folder_of(file: &Path) -> PathBuf {
    match file.parent() {
        Some(parent) if !parent.as_os_str().is_empty() => parent.into(),
        _ => ".".into(),
    }
}

/// `folder/relative` without `.` and `..`, as people know the path.
pub fn joined(folder: &Path, relative: &str) -> PathBuf {
    let mut path = PathBuf::new();
    for component in folder.join(relative).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if path.file_name().is_some() && !path.is_symlink() => {
                path.pop();
            }
            other => path.push(other),
        }
    }
    if path.as_os_str().is_empty() {
        ".".into()
    } else {
        path
    }
}

/// The path as reports show it.
pub fn shown(path: &Path) -> String {
    match path.strip_prefix(".") {
        Ok(rest) if !rest.as_os_str().is_empty() => rest.display().to_string(),
        _ => path.display().to_string(),
    }
}

/// The files and folders under `folder` that Git does not ignore, as paths from it, in the order of their names.
pub fn entries_under(folder: &Path, depth: Option<usize>) -> Vec<String> {
    let walk = WalkBuilder::new(folder)
        .hidden(false)
        .git_global(false)
        .ignore(false)
        .require_git(false)
        .max_depth(depth)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(|entry| entry.file_name() != ".git")
        .build();
    let below = walk.flatten().filter(|entry| entry.depth() > 0);
    below
        .filter_map(|entry| Some(entry.path().strip_prefix(folder).ok()?.to_str()?.to_owned()))
        .collect()
}

/// A glob in which `*` stays within one folder, and `**` does not. `None` if the pattern is malformed.
pub fn path_glob(pattern: &str) -> Option<GlobMatcher> {
    let glob = GlobBuilder::new(pattern).literal_separator(true).build();
    Some(glob.ok()?.compile_matcher())
}

/// What `pattern` matches from `folder`, each as the pattern would write it and as a path.
pub fn matching(folder: &Path, pattern: &str) -> Vec<(String, PathBuf)> {
    let first_wildcard = pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len());
    let (fixed, rest) = pattern.split_at(
        pattern[..first_wildcard]
            .rfind('/')
            .map_or(0, |slash| slash + 1),
    );
    let Some(glob) = path_glob(rest) else {
        return Vec::new();
    };
    let start = joined(folder, fixed);
    let depth = if rest.contains("**") {
        None
    } else {
        Some(rest.split('/').count())
    };
    let found = entries_under(&start, depth)
        .into_iter()
        .filter(|entry| glob.is_match(entry));
    found
        .map(|entry| (format!("{fixed}{entry}"), joined(&start, &entry)))
        .collect()
}
