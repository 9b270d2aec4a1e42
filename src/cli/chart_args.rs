//! The flags for charts from other repositories.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Context;

use super::output::note;
use crate::document::ReadError;
use crate::model::reference::Reference;
use crate::model::root_id::RootId;
use crate::repository::Repository;
use crate::repository::options::Options;
use crate::repository::render::helm::fetch::{Fetched, fetch};
use crate::repository::render::helm::remote::Remote;
use crate::repository::skipped::{Place, Reason, Skipped};

#[derive(Default, clap::Args)]
pub struct ChartArgs {
    /// Download the charts of other repositories that are not in the cache, with `helm pull`
    #[arg(long)]
    fetch_charts: bool,
    /// The folder that keeps those charts [default: ~/.cache/scaleguard/charts]
    #[arg(long, value_name = "DIR")]
    chart_cache: Option<PathBuf>,
}

impl ChartArgs {
    pub fn apply(&self, options: Options) -> Options {
        Options {
            chart_cache: self.chart_cache.clone().or(options.chart_cache),
            ..options
        }
    }

    /// Only reading tells which charts are needed, and one of those may deploy others. So this reads again until nothing new comes.
    pub fn read(&self, paths: &[PathBuf], options: &Options) -> anyhow::Result<Repository> {
        let mut repository = Repository::read(paths, options);
        if !self.fetch_charts {
            return Ok(repository);
        }
        let cache = options.chart_cache.as_ref();
        let cache =
            cache.context("--fetch-charts needs --chart-cache, since there is no home folder")?;
        let mut tried = BTreeMap::new();
        loop {
            let charts = &repository.remote_charts;
            let may_have_moved = charts.cached.keys().filter(|it| !it.is_pinned());
            let wanted = charts.missing.iter().chain(may_have_moved);
            let wanted: Vec<_> = wanted
                .filter(|it| !tried.contains_key(*it))
                .cloned()
                .collect();
            if wanted.is_empty() {
                break;
            }
            let results = fetch(&wanted, cache)?;
            // Another run may have put it into the cache since this one looked.
            let is_any_new = wanted.iter().zip(&results).any(|(chart, result)| {
                result
                    .as_ref()
                    .is_ok_and(|it| it.is_new || charts.missing.contains(chart))
            });
            tried.extend(wanted.into_iter().zip(results));
            if is_any_new {
                repository = Repository::read(paths, options);
            }
        }
        for (chart, result) in tried {
            match result {
                Ok(_) if chart.is_pinned() => note(&format!("fetched {chart}")),
                Ok(Fetched { version, .. }) => {
                    note(&format!("fetched {chart}, which is {version}"))
                }
                Err(error) => tell_of_failure(&chart, &error.to_string(), &mut repository),
            }
        }
        Ok(repository)
    }
}

fn tell_of_failure(chart: &Remote, cause: &str, repository: &mut Repository) {
    let error = ReadError::in_file(chart, format!("cannot download it: {cause}"));
    if repository.remote_charts.cached.contains_key(chart) {
        return note(&format!("warning: {error}; the one in the cache is used"));
    }
    note(&format!("warning: {error}"));
    let object = Reference {
        kind: "Chart".into(),
        name: chart.to_string().into(),
        ..Reference::default()
    };
    let place = Place::Root(RootId::Deployer {
        object,
        under: None,
    });
    repository
        .skipped
        .push(Skipped::new(place, Reason::NotHere, error));
}
