//! What each stage of reading a repository returns.

use std::path::PathBuf;

use foldhash::HashSet;

use super::deployers::deployer::Deployer;
use super::paths::real;
use super::render::judged::Placed;
use super::root::Root;
use super::skipped::Skipped;
use super::source::Source;
use crate::model::loaded::Contents;
use crate::model::object::Object;
use crate::model::root_id::RootId;

#[derive(Default)]
pub struct Reading {
    pub decoded: Vec<Decoded>,
    /// The roots that were not rendered, since they have no autoscaler and no claim in reach.
    pub postponed: Vec<Root>,
    pub skipped: Vec<Skipped>,
}

/// A plain file or a root's output, and all that was read from it.
pub struct Decoded {
    pub source: Source,
    /// Without its errors, which are among what was skipped.
    pub contents: Contents,
    /// `None` for a plain file.
    pub root: Option<Root>,
    /// Whether it is read, but not reported on.
    pub is_context: bool,
    pub deployers: Vec<Deployer>,
    /// The definitions of its autoscalers.
    pub judged: Vec<Placed>,
}

impl Reading {
    pub fn and(mut self, other: Reading) -> Reading {
        self.add(other);
        self
    }

    pub fn add(&mut self, other: Reading) {
        self.decoded.extend(other.decoded);
        self.postponed.extend(other.postponed);
        self.skipped.extend(other.skipped);
    }

    pub fn rendered(&self) -> impl Iterator<Item = &Root> {
        self.decoded.iter().filter_map(|each| each.root.as_ref())
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        let all = self.decoded.iter().flat_map(|each| &each.contents.objects);
        all.map(|object| &**object)
    }

    /// The real paths of the files and folders that some deployer or kustomization deploys. A postponed root leaves its files to be read as they are.
    pub fn deployed(&self) -> HashSet<PathBuf> {
        let deploys = |root: &Root| {
            let paths = match &root.id {
                RootId::Deployer { .. } => root.inputs(),
                RootId::Folder(_) => root.chart_folders(),
                RootId::Chart { .. } => Vec::new(),
            };
            paths.into_iter().map(|path| real(&path))
        };
        let folders = self.postponed.iter().flat_map(deploys);
        let folders = folders.filter(|path| path.is_dir());
        self.rendered().flat_map(deploys).chain(folders).collect()
    }
}

impl From<Skipped> for Reading {
    fn from(skipped: Skipped) -> Reading {
        Reading {
            skipped: vec![skipped],
            ..Reading::default()
        }
    }
}
