//! Reads a repository step by step: its plain files, then what its deployers deploy, then the folders that none of them does.

mod finish;
mod leftovers;
mod rendering;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use indicatif::ProgressBar;
use rayon::prelude::*;

use super::deployer::{Deployer, Kind};
use super::deployers::{Plan, Unrendered};
use super::discover::{self, File, Role};
use super::failures::{Failure, Standing};
use super::files::source::{STANDARD_INPUT, Source};
use super::judged::Placed;
use super::loaded::Loaded;
use super::options::{Options, Purpose};
use super::output::Gap;
use super::paths::real;
use super::root::{Lineage, Root};
use super::surroundings::Surroundings;
use super::{plain_files, standalone};
use crate::model::loaded::LoadedSource;
use crate::text::Text;

const FILES_AT_ONCE: usize = 512;

pub struct Loader<'a> {
    surroundings: Surroundings<'a>,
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
    /// The identities of the roots so far, so that none is rendered twice.
    seen_roots: HashSet<String>,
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

impl Start {
    fn real_path(&self) -> PathBuf {
        match self {
            Start::File(path, _) => real(path),
            Start::Root(root) => real(&root.folder),
        }
    }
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
            surroundings: Surroundings::new(all, options),
            progress,
            loaded: Loaded::default(),
            is_context: false,
            known: HashSet::default(),
            files: Vec::new(),
            seen_roots: HashSet::default(),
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
        let exclude = &self.surroundings.options.exclude;
        let mut found = discover::discover(
            paths,
            exclude,
            &mut self.known,
            &mut self.loaded.contents.errors,
        );
        let mut starts = self.read_plain_files(&found.files);
        // Standard input cannot be read again, and its scan is kept under the name that reports show.
        for file in found
            .files
            .iter_mut()
            .filter(|file| file.path == Path::new("-"))
        {
            (file.path, file.real) = (STANDARD_INPUT.into(), STANDARD_INPUT.into());
        }
        let surroundings = &self.surroundings;
        let scans = &surroundings.scans;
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
                .filter_map(|file| plain_files::in_another_language(file, surroundings)),
        );
        self.surroundings.flux_input_files.extend(flux_input_files);

        let roots = standalone::roots(&found, &self.surroundings);
        let has_deployers = |root: &Root| self.surroundings.has_deployers(&root.files());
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
        self.render_with_all_below(standalone::declared(&found, &self.surroundings));

        if !self.is_context {
            let contents = &self.loaded.contents;
            let documents =
                contents.seen + contents.skipped + contents.errors.len() + self.failures.len();
            self.loaded.is_empty = documents + found.charts.len() + found.kustomizations.len() == 0;
            self.name_remote_releases(&found.files);
            self.files = found.files;
        }
    }

    fn read_plain_files(&mut self, files: &[File]) -> Vec<Start> {
        let plain: Vec<_> = files
            .iter()
            .filter(|file| plain_files::is_read(file, &self.surroundings))
            .collect();
        self.progress.inc_length(plain.len() as u64);
        let mut starts = Vec::new();
        for chunk in plain.chunks(FILES_AT_ONCE) {
            let results: Vec<_> = chunk
                .par_iter()
                .map(|file| Source::open(&file.path))
                .collect();
            let mut opened = Vec::new();
            for (file, result) in chunk.iter().zip(results) {
                match result {
                    Ok(source) => opened.push((file, source)),
                    Err(error) => self
                        .failures
                        .push(plain_files::failure_to_open(file, error)),
                }
            }
            let first = self.loaded.sources.len();
            let read = |(offset, (file, source)): (usize, &(&&File, Source))| {
                self.progress.inc(1);
                plain_files::read(file, source, first + offset, &self.surroundings)
            };
            let all: Vec<_> = opened.par_iter().enumerate().map(read).collect();
            for ((file, mut source), read) in opened.into_iter().zip(all) {
                if self.surroundings.options.purpose == Purpose::Cluster {
                    // No finding will be located in it.
                    source.text = String::new();
                }
                if !read.deployers.is_empty() {
                    starts.push(Start::File(file.path.clone(), read.deployers));
                }
                self.failures.extend(read.failures);
                let loaded_source = LoadedSource {
                    context: self.is_context,
                    ..LoadedSource::default()
                };
                self.loaded.push(source, loaded_source, read.contents);
            }
        }
        starts
    }

    /// The deployers of a file as they are written, before anything renders it.
    fn written_deployers(&self, file: &File) -> Vec<Deployer> {
        let is_manifest = matches!(file.role, Role::Named | Role::Plain | Role::InKustomization);
        let Some(source) = Source::open(&file.path)
            .ok()
            .filter(|_| is_manifest && file.path.is_file())
        else {
            return Vec::new();
        };
        Deployer::all_in(
            &source,
            &self.surroundings.options.namespace,
            &Lineage::default(),
        )
    }

    /// The real paths of what deployers name. A deployer that manages its own file or folder does not count for those.
    fn named_by_others(&self, files: &[File]) -> HashSet<PathBuf> {
        let named_by = |file: &File| {
            let plan = Plan::of(&self.written_deployers(file), &self.surroundings);
            let mut paths: Vec<_> = plan.roots.iter().flat_map(Root::deploys).collect();
            paths.retain(|path| !file.real.starts_with(path));
            paths
        };
        let with_deployers = files.par_iter().filter(|file| {
            self.surroundings
                .has_deployers(std::slice::from_ref(&file.path))
        });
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
        let plan = Plan::of(deployers, &self.surroundings);
        if !self.is_context {
            self.unrendered.extend(plan.unrendered);
        }
        plan.roots
    }

    /// No root is rendered only to find that a HelmRelease's chart is elsewhere. Its file says so.
    fn name_remote_releases(&mut self, files: &[File]) {
        for file in files {
            if self.surroundings.scans.of(&file.path).mentions.helm_release {
                let mut releases = self.written_deployers(file);
                releases.retain(|each| {
                    each.kind == Kind::HelmRelease
                        && !self.met_releases.contains(&each.subject.name)
                });
                self.unrendered
                    .extend(Plan::of(&releases, &self.surroundings).unrendered);
            }
        }
    }

    fn standing_of(&self, root: &Root) -> Standing {
        let is_named = root
            .main_file()
            .is_some_and(|file| self.named.contains(&real(&file)));
        if is_named && root.deployer.is_none() {
            Standing::Named
        } else {
            Standing::Broken
        }
    }
}
