//! The charts of one run, from the repository and from the chart cache. Each is read once.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::chart::{CHART, Chart};
use super::reading;
use super::remote::{self, Remote};
use crate::repository::boundary::Boundary;
use crate::repository::render::scratch::Scratch;

pub struct Charts<'a> {
    boundary: &'a Boundary,
    cache: Option<&'a Path>,
    local: Mutex<HashMap<PathBuf, Arc<Chart>>>,
    /// `None` for one that the cache lacks.
    remote: Mutex<BTreeMap<Remote, Option<Unpacked>>>,
}

type Unpacked = (Arc<Chart>, Scratch);

/// What a run needed from other repositories.
#[derive(Default)]
pub struct RemoteCharts {
    pub missing: BTreeSet<Remote>,
    /// Each with the folder that it was unpacked into, which goes when this does.
    pub cached: BTreeMap<Remote, Scratch>,
}

impl<'a> Charts<'a> {
    pub fn new(boundary: &'a Boundary, cache: Option<&'a Path>) -> Self {
        Charts {
            boundary,
            cache,
            local: Mutex::default(),
            remote: Mutex::default(),
        }
    }

    pub fn in_folder(&self, folder: &Path) -> Arc<Chart> {
        let read = || reading::read(folder, self.boundary, &|remote| self.cached(remote)).into();
        let mut charts = self.local.lock();
        charts.entry(folder.into()).or_insert_with(read).clone()
    }

    /// `None` unless the cache holds it whole.
    pub fn cached(&self, remote: &Remote) -> Option<Arc<Chart>> {
        let mut charts = self.remote.lock();
        let entry = charts.entry(remote.clone());
        let (chart, _) = entry.or_insert_with(|| self.unpack(remote)).as_ref()?;
        Some(chart.clone())
    }

    fn unpack(&self, remote: &Remote) -> Option<Unpacked> {
        let scratch = Scratch::new().ok()?;
        remote::unpack(&remote.archive_in(self.cache?), &scratch).ok()?;
        let folder = scratch.path();
        // A published chart brings its dependencies, and may read nothing but itself.
        let mut chart = reading::read(folder, &Boundary::only(folder), &|_| None);
        chart.file(CHART)?;
        chart.mark_as_from(remote);
        Some((chart.into(), scratch))
    }

    pub fn take_remote(&self) -> RemoteCharts {
        let mut all = RemoteCharts::default();
        for (remote, unpacked) in std::mem::take(&mut *self.remote.lock()) {
            if let Some((_, scratch)) = unpacked {
                all.cached.insert(remote, scratch);
            } else {
                all.missing.insert(remote);
            }
        }
        all
    }
}
