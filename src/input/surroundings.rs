//! What planning a root may look up in the repository. Each answer is worked out once, and only if it is asked for.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use parking_lot::Mutex;

use super::checkout::Checkout;
use super::files::source::Source;
use super::helm::chart::Chart;
use super::options::Options;
use super::scan::scans::Scans;
use crate::document::Value;

pub struct Surroundings<'a> {
    pub options: &'a Options,
    pub scans: Scans,
    /// The paths that were named.
    paths: Vec<PathBuf>,
    /// The files that hold ConfigMaps or GitRepositories.
    pub flux_input_files: Vec<PathBuf>,
    flux_inputs: OnceLock<Vec<(PathBuf, Value)>>,
    checkout: OnceLock<Checkout>,
    charts: Mutex<HashMap<PathBuf, Arc<Chart>>>,
}

impl<'a> Surroundings<'a> {
    pub fn new(paths: Vec<PathBuf>, options: &'a Options) -> Self {
        Surroundings {
            options,
            scans: Scans::default(),
            paths,
            flux_input_files: Vec::new(),
            flux_inputs: OnceLock::new(),
            checkout: OnceLock::new(),
            charts: Mutex::default(),
        }
    }

    /// Looking at the checkout runs git, which most runs do not need.
    pub fn checkout(&self) -> &Checkout {
        self.checkout.get_or_init(|| Checkout::around(&self.paths))
    }

    pub fn chart(&self, folder: &Path) -> Arc<Chart> {
        let mut charts = self.charts.lock();
        let chart = charts.entry(folder.into());
        chart
            .or_insert_with(|| Arc::new(Chart::read(folder)))
            .clone()
    }

    /// The ConfigMaps and GitRepositories as they are written, each with its file.
    pub fn flux_inputs(&self) -> &[(PathBuf, Value)] {
        self.flux_inputs.get_or_init(|| {
            let mut inputs = Vec::new();
            for source in self
                .flux_input_files
                .iter()
                .filter_map(|file| Source::open(file).ok())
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
