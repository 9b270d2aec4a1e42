//! What planning a root may look up in the repository. Each answer is worked out once, and only if it is asked for.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use indicatif::ProgressBar;

use super::deployers::LOOKED_UP;
use super::deployers::deployer::NotRendered;
use super::find::checkout::Checkout;
use super::find::discover::{File, Found, Role};
use super::find::scan::scans::Scans;
use super::options::Options;
use super::paths::real;
use super::render::helm::chart::Chart;
use super::render::helm::charts::Charts;
use super::render::helm::remote::Remote;
use super::render::helm::values_files;
use super::render::kustomize::inputs::Bases;
use super::source::Source;
use crate::document::Value;
use crate::progress::progress;

pub struct RepositoryCache<'a> {
    pub options: &'a Options,
    pub found: &'a Found,
    pub scans: Scans,
    pub charts: Charts<'a>,
    pub bases: Bases,
    /// Those that were named, also for context.
    pub paths: Vec<PathBuf>,
    pub progress: ProgressBar,
    positions_by_real_path: OnceLock<HashMap<PathBuf, usize>>,
    looked_up: OnceLock<Vec<(PathBuf, Value)>>,
    checkout: OnceLock<Checkout>,
}

impl<'a> RepositoryCache<'a> {
    pub fn new(paths: &[PathBuf], found: &'a Found, options: &'a Options) -> Self {
        RepositoryCache {
            options,
            found,
            scans: Scans::default(),
            bases: Bases::default(),
            paths: [paths, &options.context].concat(),
            progress: progress(0, "files and roots"),
            positions_by_real_path: OnceLock::new(),
            looked_up: OnceLock::new(),
            checkout: OnceLock::new(),
            charts: Charts::new(&found.boundary, options.chart_cache.as_deref()),
        }
    }

    /// `None` if the paths that were named do not hold it.
    pub fn file(&self, path: &Path) -> Option<&'a File> {
        let files = &self.found.files;
        let all = files.iter().map(|file| file.real.clone()).zip(0..);
        let positions = self.positions_by_real_path.get_or_init(|| all.collect());
        Some(&files[*positions.get(&real(path))?])
    }

    /// Whether it lies in a folder of tests or examples, below the path that was named.
    pub fn is_a_sample(&self, path: &Path) -> bool {
        let mut below = self
            .paths
            .iter()
            .filter_map(|named| path.strip_prefix(named).ok())
            .peekable();
        below.peek().is_some() && below.all(values_files::is_a_sample)
    }

    /// Looking at the checkout runs git, which most runs do not need.
    pub fn checkout(&self) -> &Checkout {
        self.checkout.get_or_init(|| {
            Checkout::around(
                &self.paths,
                &self.options.repositories,
                &self.found.boundary,
            )
        })
    }

    /// `None` stands for a chart that Helm could not pull.
    pub fn remote_chart(&self, remote: Option<Remote>) -> Result<Arc<Chart>, NotRendered> {
        let remote = remote.ok_or(NotRendered::NoChartAddress)?;
        self.charts.cached(&remote).ok_or(NotRendered::NotInCache)
    }

    /// The objects that deployers look up by name, as they are written, each with its file.
    pub fn looked_up(&self) -> &[(PathBuf, Value)] {
        self.looked_up.get_or_init(|| {
            let mut all = Vec::new();
            for File { path, role, .. } in &self.found.files {
                if *role != Role::InChart
                    && self.scans.of(path).mentions.looked_up
                    && let Some(source) = Source::reopen(path)
                {
                    let objects = source.objects_of_kinds(LOOKED_UP).into_iter();
                    all.extend(objects.map(|object| (path.clone(), object)));
                }
            }
            all
        })
    }
}
