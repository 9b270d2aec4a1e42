//! Follows deployers from the top down, so that each is taken as its parent renders it.

use std::path::PathBuf;

use foldhash::HashSet;
use rayon::prelude::*;

use super::{Loader, Start};
use crate::repository::deployer::{Deployer, Kind};
use crate::repository::deployers::Plan;
use crate::repository::discover::{File, Found, Role};
use crate::repository::files::source::Source;
use crate::repository::paths::real;
use crate::repository::root::{Lineage, Root};
use crate::repository::standalone;

impl Start {
    fn real_path(&self) -> PathBuf {
        match self {
            Start::File(path, _) => real(path),
            Start::Root(root) => real(&root.folder),
        }
    }
}

impl Loader<'_> {
    /// `starts` are the plain files that have deployers.
    pub(super) fn render_roots(&mut self, found: &Found, mut starts: Vec<Start>) {
        let roots = standalone::roots(found, &self.cache);
        let has_deployers = |root: &Root| self.cache.has_deployers(&root.files());
        let (with_deployers, others): (Vec<_>, Vec<_>) = roots.into_iter().partition(has_deployers);
        starts.extend(
            with_deployers
                .into_iter()
                .map(|root| Start::Root(Box::new(root))),
        );

        // What another deployer deploys is followed from there, since that one may patch it or fill it in.
        let named_by_others = self.named_by_others(&found.files);
        let (later, first): (Vec<_>, Vec<_>) = starts
            .into_iter()
            .partition(|start| named_by_others.contains(&start.real_path()));
        self.follow(first);
        self.follow(later);
        self.follow(
            others
                .into_iter()
                .map(|root| Start::Root(Box::new(root)))
                .collect(),
        );
        self.render_with_all_below(standalone::declared(found, &self.cache));
    }

    /// The deployers of a file as they are written, before anything renders it.
    fn written_deployers(&self, file: &File) -> Vec<Deployer> {
        let is_manifest = matches!(file.role, Role::Named | Role::Plain | Role::InKustomization);
        let Some(source) = Source::reopen(&file.path).filter(|_| is_manifest) else {
            return Vec::new();
        };
        Deployer::all_in(&source, &self.cache.options.namespace, &Lineage::default())
    }

    /// The real paths of what deployers name. A deployer that manages its own file or folder does not count for those.
    fn named_by_others(&self, files: &[File]) -> HashSet<PathBuf> {
        let named_by = |file: &File| {
            let plan = Plan::of(&self.written_deployers(file), &self.cache);
            let mut paths: Vec<_> = plan.roots.iter().flat_map(Root::deploys).collect();
            paths.retain(|path| !file.real.starts_with(path));
            paths
        };
        let with_deployers = files
            .par_iter()
            .filter(|file| self.cache.has_deployers(std::slice::from_ref(&file.path)));
        let paths: Vec<_> = with_deployers.flat_map_iter(named_by).collect();
        paths.into_iter().collect()
    }

    fn follow(&mut self, starts: Vec<Start>) {
        let mut roots = Vec::new();
        for start in starts {
            match start {
                _ if self.deployed.contains(&start.real_path()) => {}
                Start::File(_, deployers) => roots.extend(self.plan(&deployers)),
                Start::Root(root) => roots.push(*root),
            }
        }
        self.render_with_all_below(roots);
    }

    fn render_with_all_below(&mut self, mut roots: Vec<Root>) {
        while !roots.is_empty() {
            let deployers = self.render_those_that_matter(roots);
            roots = self.plan(&deployers);
        }
    }

    fn plan(&mut self, deployers: &[Deployer]) -> Vec<Root> {
        let releases = deployers
            .iter()
            .filter(|deployer| deployer.kind == Kind::HelmRelease);
        self.met_releases
            .extend(releases.map(|release| release.subject.name.clone()));
        let plan = Plan::of(deployers, &self.cache);
        if !self.is_context {
            self.unrendered.extend(plan.unrendered);
        }
        plan.roots
    }

    /// No root is rendered only to find that a HelmRelease's chart is elsewhere. Its file says so.
    pub(super) fn name_remote_releases(&mut self, files: &[File]) {
        for file in files {
            if self.cache.scans.of(&file.path).mentions.helm_release {
                let mut releases = self.written_deployers(file);
                releases.retain(|each| {
                    each.kind == Kind::HelmRelease
                        && !self.met_releases.contains(&each.subject.name)
                });
                self.unrendered
                    .extend(Plan::of(&releases, &self.cache).unrendered);
            }
        }
    }
}
