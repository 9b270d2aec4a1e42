//! Fills the chart cache with `helm pull`.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;

use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use serde::Deserialize;
use tempfile::NamedTempFile;

use super::chart::{CHART, as_json};
use super::remote::{self, Remote};
use crate::progress::progress;
use crate::repository::render::program::{self, RunError};
use crate::repository::render::scratch::Scratch;
use crate::repository::source::Source;

/// A download mostly waits, so there are more of them than a small machine has cores.
const AT_ONCE: usize = 8;

pub struct Fetched {
    /// As its Chart.yaml gives it.
    pub version: String,
    /// Whether the cache held something else, or nothing.
    pub is_new: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error(transparent)]
    Helm(#[from] RunError),
    #[error("cannot put it into the cache: {0}")]
    Cache(#[from] io::Error),
    #[error("the download is not a Helm chart")]
    NoChart,
}

/// One that the user has added with `helm repo add`. Helm uses its credentials only if it is asked for it by name.
#[derive(Deserialize)]
struct Added {
    name: String,
    url: String,
}

/// One result for each chart, in their order.
pub fn fetch(charts: &[Remote], cache: &Path) -> io::Result<Vec<Result<Fetched, FetchError>>> {
    let added = added_repositories(charts);
    let bar = progress(charts.len(), "charts fetched");
    let pool = ThreadPoolBuilder::new().num_threads(AT_ONCE).build();
    let each = charts.par_iter().with_max_len(1).map(|chart| {
        let result = fetch_one(chart, &added, cache);
        bar.inc(1);
        result
    });
    let results = pool.map_err(io::Error::other)?.install(|| each.collect());
    bar.finish_and_clear();
    Ok(results)
}

/// Brings the indexes of those that `charts` need up to date. Where that fails, the pull says why.
fn added_repositories(charts: &[Remote]) -> Vec<Added> {
    let helm = |arguments: &[&str]| program::run(Command::new("helm").args(arguments), None);
    let listed = helm(&["repo", "list", "--output=json"]).unwrap_or_default();
    let added: Vec<Added> = serde_json::from_str(&listed).unwrap_or_default();
    let needed = BTreeSet::from_iter(charts.iter().filter_map(|it| added_name(it, &added)));
    if !needed.is_empty() {
        helm(&[vec!["repo", "update", "--"], Vec::from_iter(needed)].concat()).ok();
    }
    added
}

fn added_name<'a>(chart: &'a Remote, added: &'a [Added]) -> Option<&'a str> {
    let mut all = added.iter();
    let same = all.find(|each| each.url.trim_end_matches('/') == chart.repository);
    let by_address = same.map(|each| each.name.as_str());
    by_address.or(chart.repository.strip_prefix('@'))
}

fn fetch_one(chart: &Remote, added: &[Added], cache: &Path) -> Result<Fetched, FetchError> {
    let download = Scratch::new()?;
    let mut pulled = pull(chart, added, chart.is_insecure, &download);
    // Like Docker, this lets a registry on this machine do without TLS.
    let local = ["oci://localhost:", "oci://127.0.0.1:", "oci://[::1]:"];
    if local.iter().any(|it| chart.repository.starts_with(it)) {
        pulled = pulled.or_else(|_| pull(chart, added, true, &download));
    }
    pulled?;

    let archive = std::fs::read_dir(download.path())?.next();
    let archive = archive.ok_or(FetchError::NoChart)??.path();
    let unpacked = Scratch::new()?;
    remote::unpack(&archive, &unpacked).map_err(|_| FetchError::NoChart)?;
    let manifest = as_json(Source::open(&unpacked.path().join(CHART)));
    let version = match &manifest["version"] {
        serde_json::Value::Null => return Err(FetchError::NoChart),
        version => version.to_string().trim_matches('"').into(),
    };

    let (bytes, place) = (std::fs::read(archive)?, chart.archive_in(cache));
    let is_new = !std::fs::read(&place).is_ok_and(|old| old == bytes);
    if is_new {
        std::fs::create_dir_all(cache)?;
        let mut file = NamedTempFile::new_in(cache)?;
        file.write_all(&bytes)?;
        file.persist(place).map_err(io::Error::from)?;
    }
    Ok(Fetched { version, is_new })
}

fn pull(chart: &Remote, added: &[Added], without_tls: bool, to: &Scratch) -> Result<(), RunError> {
    let Remote {
        repository,
        name,
        version,
        ..
    } = chart;
    let mut command = Command::new("helm");
    command.args(["pull", "--destination"]).arg(to.path());
    let is_oci = repository.starts_with("oci://");
    let mut reference = if is_oci {
        command.args(without_tls.then_some("--plain-http"));
        format!("{repository}/{name}")
    } else if let Some(added) = added_name(chart, added) {
        format!("{added}/{name}")
    } else {
        command.arg(format!("--repo={repository}"));
        name.clone()
    };
    // `--version` takes no tag such as `latest`.
    let is_a_tag = version.starts_with(char::is_alphabetic) && !version.starts_with(['v', 'x']);
    if chart.is_a_digest() {
        reference += &format!("@{version}");
    } else if is_oci && (is_a_tag || version.contains('_')) {
        reference += &format!(":{version}");
    } else if !version.is_empty() {
        command.arg(format!("--version={version}"));
    }
    program::run(command.args(["--", &reference]), Some(to.path()))?;
    Ok(())
}
