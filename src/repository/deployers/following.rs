//! Follows deployers from the top down, so that each is taken as its parent renders it. Then it takes the folders that none deploys.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use rayon::iter::Either;
use rayon::prelude::*;

use super::deployer::Deployer;
use crate::model::loaded::Destination;
use crate::repository::cache::RepositoryCache;
use crate::repository::find::discover::{File, Found, Role};
use crate::repository::find::standalone;
use crate::repository::paths::real;
use crate::repository::reading::{Decoded, Reading};
use crate::repository::render::{can_matter, render};
use crate::repository::root::Root;
use crate::repository::source::Source;

/// Every root, rendered or postponed. `plain` are the plain files.
pub fn follow(plain: &Reading, found: &Found, cache: &RepositoryCache) -> Reading {
    let mut following = Following {
        cache,
        reading: Reading::default(),
        seen: HashSet::default(),
        destinations: HashMap::default(),
    };
    let (mut parents, others): (Vec<_>, Vec<_>) = standalone::roots(found, cache)
        .into_iter()
        .partition(|root| has_deployers(root, cache));
    let mut files = Vec::from_iter(plain.decoded.iter().filter(|it| !it.deployers.is_empty()));

    // What another deployer deploys is followed from there, since that one may patch it or fill it in.
    let named = named_by_others(&found.files, cache);
    let is_first = |path: &Path| !named.contains(&real(path));
    let first_files = files.extract_if(.., |file| is_first(&file.source.path));
    let first_parents = parents.extract_if(.., |root| is_first(&root.folder));
    following.start_at(first_files.collect(), first_parents.collect());
    following.start_at(files, parents);
    following.start_at(Vec::new(), others);
    following.render_with_all_below(standalone::declared(found, cache));
    following.finish()
}

fn has_deployers(root: &Root, cache: &RepositoryCache) -> bool {
    cache.scans.mentions(&root.files()).deployer
}

/// The real paths of what deployers name, as they are written. A deployer that manages its own file or folder does not count for those.
fn named_by_others(files: &[File], cache: &RepositoryCache) -> HashSet<PathBuf> {
    let named_by = |file: &File| {
        let is_manifest = matches!(file.role, Role::Named | Role::Plain | Role::InKustomization);
        let mut paths = Vec::new();
        if is_manifest
            && cache.scans.of(&file.path).mentions.deployer
            && let Some(source) = Source::reopen(&file.path)
        {
            let deployers = Deployer::all_in_file(&source, file, cache);
            let roots = deployers.iter().flat_map(|each| each.plan(cache)).flatten();
            paths.extend(roots.flat_map(|root| root.inputs()).map(|path| real(&path)));
        }
        paths.retain(|path| !file.real.starts_with(path));
        paths
    };
    let paths: Vec<_> = files.par_iter().flat_map_iter(named_by).collect();
    paths.into_iter().collect()
}

struct Following<'a> {
    cache: &'a RepositoryCache<'a>,
    reading: Reading,
    /// The identities of the roots so far, so that none is rendered twice.
    seen: HashSet<String>,
    /// By a root's identity, all the clusters that it is sent to.
    destinations: HashMap<String, BTreeSet<Destination>>,
}

impl Following<'_> {
    /// Leaves out those that a deployer has been found to deploy.
    fn start_at(&mut self, mut files: Vec<&Decoded>, mut roots: Vec<Root>) {
        let deployed = self.reading.deployed();
        files.retain(|file| !deployed.contains(&real(&file.source.path)));
        roots.retain(|root| !deployed.contains(&real(&root.folder)));
        let planned = self.plan(files);
        self.render_with_all_below([planned, roots].concat());
    }

    fn render_with_all_below(&mut self, mut roots: Vec<Root>) {
        let cache = self.cache;
        while !roots.is_empty() {
            roots.retain(|root| self.is_new(root));
            let (chosen, postponed): (Vec<_>, Vec<_>) = roots
                .into_par_iter()
                .partition(|root| can_matter(root, cache));
            let rendered = render(chosen, cache);
            roots = self.plan(rendered.decoded.iter().collect());
            self.reading.postponed.extend(postponed);
            self.reading.add(rendered);
        }
    }

    fn is_new(&mut self, root: &Root) -> bool {
        let identity = root.identity();
        // The deployers below one root may find other ConfigMaps in each cluster. And a group of the policy counts each cluster's pods.
        let is_per_cluster =
            has_deployers(root, self.cache) || !self.cache.options.clusters.is_empty();
        let cluster = is_per_cluster.then(|| (root.lineage.top.parent(), &root.destinations));
        let is_new = self.seen.insert(format!("{identity} {cluster:?}"));
        let destinations = self.destinations.entry(identity).or_default();
        destinations.extend(root.destinations.clone());
        is_new
    }

    fn plan(&mut self, parents: Vec<&Decoded>) -> Vec<Root> {
        let cache = self.cache;
        let deployers = parents.into_par_iter().flat_map(|each| &each.deployers);
        let (roots, skipped): (Vec<_>, Vec<_>) = deployers
            .flat_map_iter(|deployer| {
                let mut planned = deployer.plan(cache);
                planned.retain(|each| each.is_ok() || !deployer.lineage.is_context);
                planned
            })
            .partition_map(|planned| planned.map_or_else(Either::Right, Either::Left));
        self.reading
            .skipped
            .extend(skipped.into_iter().map(|it| *it));
        roots
    }

    fn finish(mut self) -> Reading {
        let rendered = self.reading.decoded.iter_mut().flat_map(|it| &mut it.root);
        for root in rendered.chain(&mut self.reading.postponed) {
            root.destinations = self.destinations[&root.identity()].clone();
        }
        self.reading
    }
}
