//! The Git checkout that is being linted, in which Argo CD's and Flux's paths are looked up.

use std::path::PathBuf;

use super::git;
use super::listing::matching;
use crate::document::placeholders;
use crate::repository::boundary::Boundary;
use crate::repository::deployers::deployer::NotRendered;
use crate::repository::paths::{folder_or_parent, git_top, joined};

pub struct Checkout {
    /// The folders from which a path in the repository may start.
    tops: Vec<PathBuf>,
    /// The last part of each remote's address. Empty if there are none to compare with.
    remotes: Vec<String>,
    pub boundary: Boundary,
}

impl Checkout {
    /// `addresses` are this repository's, besides those of its remotes.
    pub fn around(paths: &[PathBuf], addresses: &[String], boundary: &Boundary) -> Checkout {
        let mut tops = Vec::new();
        for path in paths {
            tops.extend(git_top(path));
            tops.push(folder_or_parent(path));
        }
        tops.push(".".into());
        let remotes = [&git::remote_addresses(&tops[0]), addresses].concat();
        Checkout {
            remotes: remotes.iter().map(|url| repository_name(url)).collect(),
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

    /// The folder at `path` in the repository at `url`. A renamed or forked checkout has other remotes, so one that is here is taken
    /// whatever the address. That does not go for the top, which every repository has.
    pub fn source(&self, url: &str, path: &str) -> Result<PathBuf, NotRendered> {
        let folder = self.find(path).filter(|found| found.is_dir());
        if !self.is_another_repository(url) {
            return folder.ok_or_else(|| NotRendered::MissingSource(path.into()));
        }
        let is_the_top = path.trim_matches(['.', '/']).is_empty();
        match folder {
            Some(folder) if !is_the_top => Ok(folder),
            _ => Err(NotRendered::OtherRepository(url.into())),
        }
    }

    /// Whether `url` matches none of this repository's addresses. With none to compare with, it may be one.
    pub fn is_another_repository(&self, url: &str) -> bool {
        let name = repository_name(url);
        let is_left_open = url.is_empty() || placeholders::is_in(&name);
        !self.remotes.is_empty() && !is_left_open && !self.remotes.contains(&name)
    }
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
