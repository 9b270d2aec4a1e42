//! What a run may read and write: the Git checkout, or with none the working folder, and what the command line names.
//!
//! Anyone can propose a link or a `..` in a pull request, so a path that the repository supplies is checked here before it is opened.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::find::git;
use super::paths::{destination, folder_of, git_top, real};
use super::source::Source;
use crate::document::ReadError;

/// What is said of a path that is refused.
pub const LEADS_OUTSIDE: &str = "leads outside the repository";

#[derive(Clone, Debug, Default)]
pub struct Boundary {
    /// The real paths of the folders and files that are inside.
    tops: Vec<PathBuf>,
    tracked_but_ignored: Arc<OnceLock<BTreeSet<PathBuf>>>,
}

impl Boundary {
    /// Around the files and folders to check.
    pub fn around(paths: &[PathBuf]) -> Boundary {
        let mut boundary = Boundary::default();
        for path in paths.iter().filter(|path| check_named(path).is_ok()) {
            boundary.tops.extend(git_top(path).map(|top| real(&top)));
        }
        if boundary.tops.is_empty() {
            let here = Path::new(".");
            boundary
                .tops
                .push(real(&git_top(here).unwrap_or(here.into())));
        }
        boundary.tops.dedup();
        boundary.with(paths)
    }

    pub fn only(folder: &Path) -> Boundary {
        Boundary {
            tops: vec![real(folder)],
            ..Boundary::default()
        }
    }

    /// With more that the command line names.
    pub fn with(mut self, paths: &[PathBuf]) -> Boundary {
        for path in paths {
            if !self.holds(path) && check_named(path).is_ok() {
                self.tops.push(real(path));
            }
        }
        self
    }

    /// Whether the path leads to somewhere inside, whether or not anything is there.
    pub fn holds(&self, path: &Path) -> bool {
        let destination = destination(path);
        self.tops.iter().any(|top| is_in(&destination, top))
    }

    /// For a real path that an ignore file names: whether Git tracks it anyway, or a file in it.
    pub fn is_tracked(&self, ignored: &Path) -> bool {
        let all = self.tracked_but_ignored.get_or_init(|| {
            let checkouts = self.tops.iter().filter(|top| top.join(".git").exists());
            checkouts
                .flat_map(|top| git::tracked_but_ignored(top))
                .collect()
        });
        let next = all.range(ignored.to_owned()..).next();
        next.is_some_and(|file| file.starts_with(ignored))
    }

    pub fn open(&self, path: &Path) -> Result<Source, ReadError> {
        if !self.holds(path) {
            return Err(ReadError::in_file(
                path.display(),
                format!("it {LEADS_OUTSIDE}"),
            ));
        }
        Source::open(path)
    }
}

/// `.git` is outside, since CI systems keep their token there.
fn is_in(real: &Path, top: &Path) -> bool {
    real.strip_prefix(top)
        .is_ok_and(|below| below.iter().all(|name| !name.eq_ignore_ascii_case(".git")))
}

/// For a path on the command line. A pipeline names the same path in every run, and a commit can put a link there.
pub fn check_named(path: &Path) -> Result<(), ReadError> {
    check_links(path, git_top)
}

/// Opens a file that the command line names.
pub fn open_named(path: &Path) -> Result<Source, ReadError> {
    check_named(path)?;
    Source::open(path)
}

/// For a file that is to be written, or that was found and not named. Here the links of the working folder count too.
pub fn check_stays_inside(path: &Path) -> Result<(), ReadError> {
    let here = real(Path::new("."));
    check_links(path, |folder| {
        git_top(folder).or_else(|| real(folder).starts_with(&here).then(|| here.clone()))
    })
}

/// Refuses a path on which some link leads out of the repository that holds that link.
fn check_links(
    path: &Path,
    repository_of: impl Fn(&Path) -> Option<PathBuf>,
) -> Result<(), ReadError> {
    // Without a final `/` or `/.`, which would have the link followed before it is seen.
    let path: PathBuf = path.components().collect();
    for link in path.ancestors().filter(|part| part.is_symlink()) {
        if let Some(top) = repository_of(&folder_of(link))
            && !is_in(&destination(link), &real(&top))
        {
            let message = format!(
                "the link {} {LEADS_OUTSIDE}; if that is meant, name its target on the command line",
                link.display()
            );
            return Err(ReadError::in_file(path.display(), message));
        }
    }
    Ok(())
}
