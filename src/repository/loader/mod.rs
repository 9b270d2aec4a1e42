//! Reads a repository step by step: its plain files, then what its deployers deploy, then the folders that none of them does.

mod finish;
mod following;
mod leftovers;
mod reading;
mod rendering;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use indicatif::ProgressBar;
use rayon::prelude::*;

use super::cache::RepositoryCache;
use super::deployer::Deployer;
use super::deployers::Unrendered;
use super::discover::{self, File, Role};
use super::failures::{Failure, FailureKind};
use super::files::source::STANDARD_INPUT;
use super::judged::Placed;
use super::loaded::Loaded;
use super::options::{Options, Purpose};
use super::output::Gap;
use super::paths::real;
use super::plain_files;
use super::root::Root;
use crate::model::loaded::{Certainty, Destination};
use crate::text::Text;

pub struct Loader<'a> {
    cache: RepositoryCache<'a>,
    progress: &'a ProgressBar,
    loaded: Loaded,
    /// Whether what is being added is only context.
    is_context: bool,
    /// The real paths of all files so far, so that none is read twice.
    known: HashSet<PathBuf>,
    /// The real paths of the files on the command line.
    named: HashSet<PathBuf>,
    /// All that were found, other than for context.
    files: Vec<File>,
    skipped_folders: Vec<PathBuf>,
    /// The identities of the roots so far, so that none is rendered twice.
    seen_roots: HashSet<String>,
    /// By a root's identity, the clusters that it is sent to.
    destinations: HashMap<String, BTreeSet<Destination>>,
    rendered: Vec<RenderedRoot>,
    /// The roots that have no autoscaler and no claim in reach.
    postponed: Vec<Root>,
    /// The real paths of the files and folders that some deployer deploys.
    deployed: HashSet<PathBuf>,
    /// The names of the HelmReleases that were met in a plain file or in a root's output.
    met_releases: BTreeSet<Text>,
    unrendered: Vec<Unrendered>,
    failures: Vec<Failure>,
    /// The folders of the charts that nothing deploys, and that render with none of their values.
    charts_without_values: Vec<PathBuf>,
    /// By the real path of a template, why its chart failed with an autoscaler switched on.
    not_switched_on: BTreeMap<PathBuf, String>,
}

struct RenderedRoot {
    root: Root,
    /// Its position among the sources.
    source: usize,
    gaps: Vec<Gap>,
    /// The definitions of the autoscalers in its output.
    judged: Vec<Placed>,
}

/// Where a chain of deployers can start.
enum Start {
    File(PathBuf, Vec<Deployer>),
    Root(Box<Root>),
}

impl<'a> Loader<'a> {
    /// `context` is read as well, but not reported on.
    pub fn load(
        paths: &[PathBuf],
        context: &[PathBuf],
        options: &'a Options,
        progress: &'a ProgressBar,
    ) -> Loaded {
        let all = [paths, context].concat();
        let mut loader = Loader {
            named: all
                .iter()
                .filter(|path| !path.is_dir())
                .map(|path| real(path))
                .collect(),
            cache: RepositoryCache::new(all, options),
            progress,
            loaded: Loaded::default(),
            is_context: false,
            known: HashSet::default(),
            files: Vec::new(),
            skipped_folders: Vec::new(),
            seen_roots: HashSet::default(),
            destinations: HashMap::default(),
            rendered: Vec::new(),
            postponed: Vec::new(),
            deployed: HashSet::default(),
            met_releases: BTreeSet::new(),
            unrendered: Vec::new(),
            failures: Vec::new(),
            charts_without_values: Vec::new(),
            not_switched_on: BTreeMap::new(),
        };
        loader.add(paths);
        loader.is_context = true;
        loader.add(context);
        loader.is_context = false;
        if options.purpose == Purpose::Lint {
            loader.try_test_values();
            loader.switch_autoscalers_on();
            loader.render_what_is_needed();
        }
        loader.finish()
    }

    fn add(&mut self, paths: &[PathBuf]) {
        let exclude = &self.cache.options.exclude;
        let boundary = &self.cache.boundary;
        let mut found = discover::discover(paths, exclude, boundary, &mut self.known);
        self.loaded.contents.errors.append(&mut found.errors);
        self.failures
            .extend(found.outside.iter().map(|link| Failure::of_link(link)));
        let starts = self.read_plain_files(&found.files);
        // Standard input cannot be read again, and its scan is kept under the name that reports show.
        for file in found
            .files
            .iter_mut()
            .filter(|file| file.path == Path::new("-"))
        {
            (file.path, file.real) = (STANDARD_INPUT.into(), STANDARD_INPUT.into());
        }
        let cache = &self.cache;
        let scans = &cache.scans;
        let has_flux_input =
            |file: &&File| file.role != Role::InChart && scans.of(&file.path).mentions.flux_input;
        let flux_input_files: Vec<_> = found
            .files
            .par_iter()
            .filter(has_flux_input)
            .map(|file| file.path.clone())
            .collect();
        self.failures.extend(
            found
                .files
                .iter()
                .filter_map(|file| plain_files::in_another_language(file, cache)),
        );
        self.cache.flux_input_files.extend(flux_input_files);

        self.render_roots(&found, starts);

        if !self.is_context {
            let contents = &self.loaded.contents;
            let documents =
                contents.seen + contents.skipped + contents.errors.len() + self.failures.len();
            self.loaded.is_empty = documents + found.charts.len() + found.kustomizations.len() == 0;
            self.name_remote_releases(&found.files);
            self.files = found.files;
            self.skipped_folders = found.skipped_folders;
        }
    }

    fn failure_kind_of(&self, root: &Root) -> FailureKind {
        let is_named = root
            .main_file()
            .is_some_and(|file| self.named.contains(&real(&file)));
        if is_named && root.deployer.is_none() {
            FailureKind::Named
        } else if root.certainty == Certainty::MayBeElsewhere {
            FailureKind::Replaced
        } else {
            FailureKind::Broken
        }
    }
}
