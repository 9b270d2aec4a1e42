//! The Git checkout that is being linted, in which Argo CD's and Flux's paths are looked up.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::paths::{joined, matching, real};
use crate::document::placeholders;

pub struct Checkout {
    /// The folders from which a path in the repository may start.
    tops: Vec<PathBuf>,
    /// The last part of each remote's address. Empty if there are none to compare with.
    remotes: Vec<String>,
}

impl Checkout {
    pub fn around(paths: &[PathBuf]) -> Checkout {
        let mut tops = Vec::new();
        for path in paths {
            let folder = folder_or_parent(path);
            tops.extend(git_top(&folder));
            tops.push(folder);
        }
        tops.push(".".into());
        Checkout {
            remotes: remotes(&tops[0]),
            tops,
        }
    }

    /// The file or folder at `relative`, which may not lead out of the repository.
    pub fn find(&self, relative: &str) -> Option<PathBuf> {
        let mut candidates = self
            .tops
            .iter()
            .map(|top| joined(top, relative.trim_start_matches('/')));
        candidates.find(|path| path.exists() && self.holds(path))
    }

    /// What a glob matches from the repository's top, each as the glob would write it and as a path.
    pub fn matching(&self, pattern: &str) -> Vec<(String, PathBuf)> {
        let from = |top: &PathBuf| {
            let mut found = matching(top, pattern.trim_start_matches('/'));
            found.retain(|(_, path)| self.holds(path));
            found
        };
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

    pub fn holds(&self, path: &Path) -> bool {
        self.tops
            .iter()
            .any(|top| real(path).starts_with(real(top)))
    }
}

/// The top of the repository that holds `path`. Outside Git, that is the working folder if it holds the path, and else the path's own folder.
pub fn top_around(path: &Path) -> PathBuf {
    let folder = folder_or_parent(path);
    let is_below_here = real(&folder).starts_with(real(Path::new("."))) && path.is_relative();
    git_top(&folder).unwrap_or(if is_below_here { ".".into() } else { folder })
}

fn folder_or_parent(path: &Path) -> PathBuf {
    if path.is_dir() {
        path.into()
    } else {
        joined(path, "..")
    }
}

fn git_top(folder: &Path) -> Option<PathBuf> {
    let depth = real(folder).components().count();
    (0..depth)
        .map(|up| joined(folder, &"../".repeat(up)))
        .find(|top| top.join(".git").exists())
}

fn remotes(folder: &Path) -> Vec<String> {
    let mut git = Command::new("git");
    git.arg("-C")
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
