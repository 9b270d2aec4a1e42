//! What planning a root may look up in the repository. Each answer is worked out once, and only if it is asked for.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

use foldhash::HashMap;
use parking_lot::Mutex;
use regex::Regex;

use super::boundary::Boundary;
use super::checkout::Checkout;
use super::files::source::Source;
use super::helm::chart::{CHART, Chart};
use super::helm::reading;
use super::kustomize::kustomization;
use super::options::Options;
use super::paths::folder_of;
use super::scan::scans::Scans;
use crate::document::{Value, placeholders};

static CHART_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"chart["']?:[ \t]*["']?((?:\{\{.*?\}\}|\$\{.*?\}|[\w./-])+)"#)
        .expect("the pattern is valid")
});

pub struct RepositoryCache<'a> {
    pub options: &'a Options,
    pub boundary: Boundary,
    pub scans: Scans,
    /// The paths that were named.
    pub paths: Vec<PathBuf>,
    /// The files that hold ConfigMaps or GitRepositories.
    pub flux_input_files: Vec<PathBuf>,
    flux_inputs: OnceLock<Vec<(PathBuf, Value)>>,
    checkout: OnceLock<Checkout>,
    charts: Mutex<HashMap<PathBuf, Arc<Chart>>>,
    local_releases: Mutex<HashMap<PathBuf, bool>>,
}

impl<'a> RepositoryCache<'a> {
    pub fn new(paths: Vec<PathBuf>, options: &'a Options) -> Self {
        RepositoryCache {
            options,
            boundary: boundary_of(&paths).with(&options.values.files),
            scans: Scans::default(),
            paths,
            flux_input_files: Vec::new(),
            flux_inputs: OnceLock::new(),
            checkout: OnceLock::new(),
            charts: Mutex::default(),
            local_releases: Mutex::default(),
        }
    }

    /// Looking at the checkout runs git, which most runs do not need.
    pub fn checkout(&self) -> &Checkout {
        self.checkout.get_or_init(|| {
            Checkout::around(&self.paths, &self.options.repositories, &self.boundary)
        })
    }

    pub fn chart(&self, folder: &Path) -> Arc<Chart> {
        let mut charts = self.charts.lock();
        let chart = charts.entry(folder.into());
        chart
            .or_insert_with(|| Arc::new(reading::read(folder, &self.boundary)))
            .clone()
    }

    /// Whether any of `files` has a deployer that may deploy something from this repository.
    pub fn has_deployers(&self, files: &[PathBuf]) -> bool {
        files.iter().any(|file| {
            let mentions = self.scans.of(file).mentions;
            mentions.deployer || (mentions.helm_release && self.may_name_a_local_chart(file))
        })
    }

    /// Most HelmReleases take their charts from elsewhere, and no root is worth rendering for those.
    fn may_name_a_local_chart(&self, file: &Path) -> bool {
        if let Some(known) = self.local_releases.lock().get(file) {
            return *known;
        }
        let is_local = |path: &str| {
            let found = self.checkout().find(path);
            placeholders::is_in(path) || found.is_some_and(|folder| folder.join(CHART).is_file())
        };
        let text = Source::reopen(file)
            .map(|source| source.text)
            .unwrap_or_default();
        let answer = CHART_FIELD
            .captures_iter(&text)
            .any(|field| is_local(&field[1]));
        self.local_releases.lock().insert(file.into(), answer);
        answer
    }

    /// The ConfigMaps and GitRepositories as they are written, each with its file.
    pub fn flux_inputs(&self) -> &[(PathBuf, Value)] {
        self.flux_inputs.get_or_init(|| {
            let mut inputs = Vec::new();
            for source in self
                .flux_input_files
                .iter()
                .filter_map(|file| Source::reopen(file))
            {
                let objects = source.objects_of_kinds(&["ConfigMap", "GitRepository"]);
                inputs.extend(
                    objects
                        .into_iter()
                        .map(|object| (source.path.clone(), object)),
                );
            }
            inputs
        })
    }
}

/// To name a kustomization or a Chart.yaml is to name its folder.
pub fn boundary_of(paths: &[PathBuf]) -> Boundary {
    let roots = paths
        .iter()
        .filter(|path| kustomization::is_file(path) || path.ends_with(CHART));
    let folders: Vec<_> = roots.map(|file| folder_of(file)).collect();
    Boundary::around(paths).with(&folders)
}
