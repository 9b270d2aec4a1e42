//! Finds the values files that neither a deployer nor their names tie to a chart, by the keys that they have.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use rayon::prelude::*;
use regex::Regex;
use serde_json::Value as Json;

use super::discover::{File, Role};
use crate::model::loaded::folders_in_common;
use crate::repository::cache::RepositoryCache;
use crate::repository::paths::{folder_of, has_extension, real};
use crate::repository::render::helm::chart::{CHART, Chart, VALUES, as_json};
use crate::repository::render::helm::values_files::is_a_sample;
use crate::repository::source::Source;

/// How many folders above a chart the search starts: `charts/api` and `env/prod/api.yaml` are near.
const LEVELS_ABOVE: usize = 2;
/// The values that the files beside them, and below them, go on top of.
const SHARED_NAMES: [&str; 7] = [
    "base", "common", "default", "defaults", "global", "shared", "values",
];

static VALUE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\.Values\.(\w+)(?:\.(\w+))?").expect("the pattern is valid"));

pub struct ValuesFile {
    /// The chart's folder.
    pub chart: PathBuf,
    pub file: PathBuf,
    /// The shared files that go under it.
    pub below: Vec<PathBuf>,
}

struct Known {
    chart: Arc<Chart>,
    real: PathBuf,
    /// The keys that its templates read, each alone and with the one below it.
    read: BTreeSet<(String, String)>,
}

/// `is_used` says whether some release already has the file with this real path.
pub fn find(is_used: impl Fn(&Path) -> bool + Sync, cache: &RepositoryCache) -> Vec<ValuesFile> {
    let charts = cache
        .found
        .charts
        .par_iter()
        .map(|it| Known::of(cache.charts.in_folder(it)));
    let charts: Vec<_> = charts.filter(|it| !it.chart.is_library()).collect();
    let found = cache.found.files.par_iter().filter_map(|file| {
        if !may_hold_values(file) || is_used(&file.real) {
            return None;
        }
        let within = innermost_chart(file);
        let is_near = |chart: &&Known| chart.is_near(file, within);
        let near: Vec<_> = charts.iter().filter(is_near).collect();
        if near.is_empty() {
            return None;
        }
        Some((owner(file, &near)?, &file.path))
    });
    let found: Vec<_> = found.collect();

    let is_shared = |file: &Path| {
        SHARED_NAMES
            .iter()
            .any(|it| file.file_stem().is_some_and(|stem| stem == *it))
    };
    let goes_under = |lower: &Path, upper: &Path| {
        let is_above = folder_of(lower) != folder_of(upper) || !is_shared(upper);
        is_shared(lower) && lower != upper && upper.starts_with(folder_of(lower)) && is_above
    };
    let mut files = Vec::new();
    for (chart, file) in &found {
        let others = found
            .iter()
            .filter(|(other, _)| other == chart)
            .map(|(_, it)| *it);
        if others.clone().any(|other| goes_under(file, other)) {
            continue;
        }
        let mut below: Vec<_> = others.filter(|it| goes_under(it, file)).cloned().collect();
        below.sort_by_key(|it| it.components().count());
        files.push(ValuesFile {
            chart: chart.to_path_buf(),
            file: file.to_path_buf(),
            below,
        });
    }
    files
}

fn may_hold_values(file: &File) -> bool {
    matches!(file.role, Role::Plain | Role::InChart | Role::Unlisted)
        && !file.is_context
        && has_extension(&file.path, &["yaml", "yml"])
}

fn innermost_chart(file: &File) -> Option<&Path> {
    if !file.is_under_a_chart {
        return None;
    }
    let mut folders = file.real.ancestors().skip(1);
    folders.find(|folder| folder.join(CHART).is_file())
}

/// `None` if the file is no chart's, or fits several equally.
fn owner<'a>(file: &File, near: &[&'a Known]) -> Option<&'a Path> {
    let source = Source::reopen(&file.path).filter(|it| !it.text.starts_with("apiVersion"))?;
    let values = as_json(Ok(source));
    if !values["apiVersion"].is_null() || !values["sops"].is_null() {
        return None;
    }
    let fit = |known: &'a Known| {
        let percent = known.percent_of_keys(&values)?;
        let mut names = file
            .real
            .iter()
            .skip(folders_in_common(&known.real, &file.real));
        let is_named = names.any(|it| it.to_string_lossy().contains(&known.chart.name));
        Some((
            (
                folders_in_common(&known.real, &file.real),
                is_named,
                percent,
            ),
            known,
        ))
    };
    let mut fitting: Vec<_> = near.iter().copied().filter_map(fit).collect();
    fitting.sort_by_key(|(fit, _)| *fit);
    let (best, known) = fitting.pop()?;
    let is_clear = fitting.last().is_none_or(|(next, _)| *next < best);
    is_clear.then_some(&*known.chart.folder)
}

impl Known {
    fn of(chart: Arc<Chart>) -> Known {
        let mut read = BTreeSet::new();
        for value in chart
            .template_sources()
            .iter()
            .flat_map(|it| VALUE.captures_iter(&it.text))
        {
            read.insert((
                value[1].into(),
                value.get(2).map_or("", |it| it.as_str()).into(),
            ));
        }
        let names = chart
            .dependencies
            .iter()
            .filter_map(|it| it["name"].as_str());
        let keys = names.flat_map(|name| chart.keys_of(name)).chain(["global"]);
        read.extend(keys.map(|key| (key.into(), String::new())));
        Known {
            real: real(&chart.folder),
            chart,
            read,
        }
    }

    /// `within` is the innermost chart that holds the file.
    fn is_near(&self, file: &File, within: Option<&Path>) -> bool {
        let shared = folders_in_common(&self.real, &file.real);
        let levels_above = self.real.components().count() - shared;
        let is_in_another_chart = within.is_some_and(|it| it.components().count() > shared);
        if levels_above > LEVELS_ABOVE || (levels_above > 0 && is_in_another_chart) {
            return false;
        }
        let way: PathBuf = file.real.iter().skip(shared).collect();
        let own = [CHART, VALUES, "templates", "charts", "crds", "files"];
        let is_the_charts_own = levels_above == 0 && own.iter().any(|it| way.starts_with(it));
        !is_the_charts_own && !is_a_sample(&way)
    }

    /// Counts the first two levels. `None` unless most are the chart's, and some are more than an image or a name.
    fn percent_of_keys(&self, values: &Json) -> Option<usize> {
        let defaults = self.chart.defaults();
        let reads = |top: &str, below: &str| self.read.contains(&(top.into(), below.into()));
        let (mut all, mut known) = (0, 0);
        for (top, value) in values.as_object()? {
            let is_known = defaults.get(top).is_some() || self.read.iter().any(|(it, _)| it == top);
            // A map that a template prints whole may hold any keys.
            let below = value.as_object().filter(|_| is_known && !reads(top, ""));
            let below: Vec<_> = below.into_iter().flat_map(|it| it.keys()).collect();
            let is_known_below =
                |key: &&&String| defaults[top].get(key).is_some() || reads(top, key);
            all += 2;
            known += match below.len() {
                0 => 2 * usize::from(is_known),
                count => 1 + usize::from(2 * below.iter().filter(is_known_below).count() >= count),
            };
        }
        let says_more = values
            .as_object()?
            .keys()
            .any(|it| !it.starts_with("image") && !it.ends_with("Override") && it != "global");
        (says_more && 3 * known >= 2 * all).then(|| 100 * known / all)
    }
}
