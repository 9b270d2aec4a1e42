//! Helpers for paths in a repository.

use std::ffi::OsString;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use foldhash::HashMap;
use parking_lot::Mutex;

/// Linux gives up after as many.
const MOST_LINKS: usize = 40;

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
    resolved(path).unwrap_or_else(|_| path.into())
}

/// As `canonicalize`, which makes a system call for each part of a path. A repository asks about the same paths many thousand times.
fn resolved(path: &Path) -> io::Result<PathBuf> {
    static KNOWN: LazyLock<Mutex<HashMap<OsString, PathBuf>>> = LazyLock::new(Mutex::default);

    // The working folder changes for another revision, so only an absolute path can be a key.
    let path = std::path::absolute(path)?;
    if let Some(real) = KNOWN.lock().get(path.as_os_str()) {
        return Ok(real.clone());
    }
    // With a final `/`, a link would be followed before it is seen.
    let is_link = path.components().as_path().symlink_metadata()?.is_symlink();
    let (Some(folder), Some(name), false) = (path.parent(), path.file_name(), is_link) else {
        return path.canonicalize();
    };
    let real = resolved(folder)?.join(name);
    KNOWN.lock().insert(path.into(), real.clone());
    Ok(real)
}

/// Where a path leads, also if nothing is there yet: writing through a broken link creates its target.
pub fn destination(path: &Path) -> PathBuf {
    if let Ok(real) = resolved(path) {
        return real;
    }
    let mut reached = real(Path::new("."));
    let mut pending: Vec<OsString> = path.iter().rev().map(Into::into).collect();
    let mut links = 0;
    while let Some(name) = pending.pop() {
        if name == ".." {
            reached.pop();
        } else if links < MOST_LINKS
            && let Ok(target) = reached.join(&name).read_link()
        {
            links += 1;
            pending.extend(target.iter().rev().map(Into::into));
        } else if name != "." {
            reached.push(name);
        }
    }
    reached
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
        _ if path == Path::new("-") => "<stdin>".into(),
        Ok(rest) if !rest.as_os_str().is_empty() => rest.display().to_string(),
        _ => path.display().to_string(),
    }
}

/// The same from the top of the Git checkout that the working folder is in, for a file in that.
pub fn shown_from_the_top(file: &Path) -> String {
    let from_the_top = || {
        let top = real(&git_top(Path::new("."))?);
        let absolute = real(&folder_of(file)).join(file.file_name()?);
        absolute
            .exists()
            .then_some(shown(absolute.strip_prefix(top).ok()?))
    };
    from_the_top().unwrap_or_else(|| shown(file))
}

/// The top of the Git checkout that holds a file or folder.
pub fn git_top(path: &Path) -> Option<PathBuf> {
    let folder = folder_or_parent(path);
    let depth = real(&folder).components().count();
    (0..depth)
        .map(|up| joined(&folder, &"../".repeat(up)))
        .find(|top| top.join(".git").exists())
}

pub fn folder_or_parent(path: &Path) -> PathBuf {
    if path.is_dir() {
        path.into()
    } else {
        folder_of(path)
    }
}

/// Neither has a link or a `..` in it. The way starts with a dot, so that Kustomize cannot take it for an address.
pub fn way_between(from: &Path, to: &Path) -> String {
    let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
    let mut way: PathBuf = from.iter().skip(shared).map(|_| "..").collect();
    if way.as_os_str().is_empty() {
        way.push(".");
    }
    way.extend(to.iter().skip(shared));
    way.display().to_string()
}
