//! The Git checkout that is being linted, in which Argo CD's and Flux's paths are looked up.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::boundary::Boundary;
use super::listing::matching;
use super::paths::{folder_or_parent, git_top, joined};
use crate::document::placeholders;

pub struct Checkout {
    /// The folders from which a path in the repository may start.
    tops: Vec<PathBuf>,
    /// The last part of each remote's address. Empty if there are none to compare with.
    remotes: Vec<String>,
    pub boundary: Boundary,
}

impl Checkout {
    pub fn around(paths: &[PathBuf], boundary: &Boundary) -> Checkout {
        let mut tops = Vec::new();
        for path in paths {
            tops.extend(git_top(path));
            tops.push(folder_or_parent(path));
        }
        tops.push(".".into());
        Checkout {
            remotes: remotes(&tops[0]),
            tops,
            boundary: boundary.clone(),
        }
    }

    /// The file or folder at `relative`, which may not lead out of the repository.
    pub fn find(&self, relative: &str) -> Option<PathBuf> {
        let mut candidates = self
            .tops
            .iter()
            .map(|top| joined(top, relative.trim_start_matches('/')));
        candidates.find(|path| path.exists() && self.boundary.holds(path))
    }

    /// What a glob matches from the repository's top, as [`matching`] gives it.
    pub fn matching(&self, pattern: &str) -> Vec<(String, PathBuf)> {
        let from = |top: &PathBuf| matching(&self.boundary, top, pattern.trim_start_matches('/'));
        self.tops
            .iter()
            .map(from)
            .find(|found| !found.is_empty())
            .unwrap_or_default()
    }

    /// Whether `url` is certainly not this repository's. With no remote to compare with, it may be.
    pub fn is_another_repository(&self, url: &str) -> bool {
        let name = repository_name(url);
        let is_left_open = url.is_empty() || placeholders::is_in(&name);
        !self.remotes.is_empty() && !is_left_open && !self.remotes.contains(&name)
    }
}

fn remotes(folder: &Path) -> Vec<String> {
    let mut git = Command::new("git");
    // A CI job's checkout often belongs to another user. Reading its configuration runs nothing from it.
    git.args(["-c", "safe.directory=*", "-C"])
        .arg(folder)
        .args(["config", "--local", "--get-regexp", r"^remote\..*\.url$"]);
    let Ok(output) = git.output() else {
        return Vec::new();
    };
    String::from_utf8_lossy(&output.stdout)
        .lines()
        .map(repository_name)
        .collect()
}

fn repository_name(url: &str) -> String {
    url.trim()
        .trim_end_matches('/')
        .trim_end_matches(".git")
        .rsplit(['/', ':'])
        .next()
        .unwrap_or_default()
        .to_lowercase()
}
