//! Helpers for paths in a repository.

use std::path::{Component, Path, PathBuf};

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
