//! Reads a chart, and the dependencies that lie in the repository or in the chart cache. Each folder is read once.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use semver::{Version, VersionReq};
use serde_json::Value as Json;

use super::chart::{Absence, CHART, Chart, REQUIREMENTS, VALUES, as_json};
use super::remote::Remote;
use crate::repository::boundary::Boundary;
use crate::repository::find::listing::{Entry, Links, Lister};
use crate::repository::paths::{has_extension, joined, real};
use crate::repository::source::Source;

/// Helm refuses a chart with a larger file.
const LARGEST_FILE: u64 = 5 << 20;
/// Helm renders a dependency once for each way to it, and fifteen charts that share theirs make thousands of ways.
pub const MOST_REPEATED_DEPENDENCIES: usize = 256;
/// Helm also reads a folder once for each link to it.
pub const MOST_REPEATED_FILES: usize = 2000;

const HELMS_OWN: [&str; 7] = [
    CHART,
    VALUES,
    REQUIREMENTS,
    "values.schema.json",
    "templates",
    "charts",
    "crds",
];

/// Gives a chart from another repository, if the cache has it.
pub type Cached<'a> = &'a dyn Fn(&Remote) -> Option<Arc<Chart>>;

pub fn read(folder: &Path, boundary: &Boundary, cached: Cached) -> Chart {
    let mut reader = Reader {
        boundary,
        cached,
        known: HashMap::default(),
        parents: Vec::new(),
        repeats: 0,
    };
    reader.with_dependencies(folder, 1)
}

struct Reader<'a> {
    boundary: &'a Boundary,
    cached: Cached<'a>,
    /// By real path, each chart so far without its subcharts, and their folders.
    known: HashMap<PathBuf, (Chart, Vec<PathBuf>)>,
    /// The real paths of the charts that depend on the present one, so that a cycle ends.
    parents: Vec<PathBuf>,
    repeats: usize,
}

impl Reader<'_> {
    /// `copies` is how often aliases have Helm render it in this place.
    fn with_dependencies(&mut self, folder: &Path, copies: usize) -> Chart {
        let real = real(folder);
        let is_repeat = self.known.contains_key(&real);
        let (boundary, cached) = (self.boundary, self.cached);
        let known = self.known.entry(real.clone());
        let (mut chart, subcharts) = known
            .or_insert_with(|| alone(folder, boundary, cached))
            .clone();
        if is_repeat {
            self.repeats += copies * subcharts.len();
        }
        let is_cut = copies > MOST_REPEATED_DEPENDENCIES
            || (is_repeat && self.repeats > MOST_REPEATED_DEPENDENCIES);
        self.parents.push(real);
        for subchart in subcharts {
            let name = name_of(&subchart, &read_json(&subchart.join(CHART), boundary));
            if self.parents.contains(&self::real(&subchart)) {
                chart.absent.push((name, Absence::NotFetched));
            } else if is_cut {
                chart.absent.push((name, Absence::Repeated));
            } else {
                let copies = copies * chart.keys_of(&name).len();
                chart
                    .subcharts
                    .push(self.with_dependencies(&subchart, copies));
            }
        }
        self.parents.pop();
        chart
    }
}

/// The chart without the subcharts that lie in the repository, and their folders.
fn alone(folder: &Path, boundary: &Boundary, cached: Cached) -> (Chart, Vec<PathBuf>) {
    let manifest = read_json(&folder.join(CHART), boundary);
    let requirements = read_json(&folder.join(REQUIREMENTS), boundary);
    let dependencies = manifest["dependencies"]
        .as_array()
        .or(requirements["dependencies"].as_array());
    let mut chart = Chart {
        folder: folder.into(),
        name: name_of(folder, &manifest),
        dependencies: dependencies.cloned().unwrap_or_default(),
        manifest,
        ..Chart::default()
    };
    list_files(&mut chart, boundary);
    leave_out_unread_files(&mut chart);

    let is_inside =
        |subchart: &Path| boundary.holds(subchart) && boundary.holds(&subchart.join(CHART));
    let (mut subcharts, outside): (Vec<_>, Vec<_>) = subchart_folders(folder, boundary)
        .into_iter()
        .partition(|subchart| is_inside(subchart));
    chart.outside.extend(
        outside
            .iter()
            .filter_map(|subchart| Some(Path::new("charts").join(subchart.file_name()?))),
    );
    let mut names: Vec<_> = subcharts
        .iter()
        .map(|subchart| name_of(subchart, &read_json(&subchart.join(CHART), boundary)))
        .collect();
    for dependency in &chart.dependencies {
        let name = dependency["name"].as_str().unwrap_or_default().to_owned();
        if name.is_empty() || names.contains(&name) || chart.has_archive_of(&name) {
            continue;
        }
        names.push(name.clone());
        match local_folder(folder, dependency, boundary) {
            Some(found) if !is_inside(&found) => chart.absent.push((name, Absence::Outside)),
            Some(found) if found.join(CHART).is_file() => subcharts.push(found),
            _ => match published(folder, dependency, boundary).and_then(|it| cached(&it)) {
                Some(subchart) => chart.subcharts.push(Chart::clone(&subchart)),
                None => chart.absent.push((name, Absence::NotFetched)),
            },
        }
    }
    (chart, subcharts)
}

/// As in `helm dependency build`, a lock file settles a range.
fn published(folder: &Path, dependency: &Json, boundary: &Boundary) -> Option<Remote> {
    let version = |entry: &Json| match &entry["version"] {
        Json::Number(number) => number.to_string(),
        other => other.as_str().unwrap_or_default().to_owned(),
    };
    let repository = dependency["repository"].as_str()?.replace("alias:", "@");
    let name = dependency["name"].as_str()?;
    let mut remote = Remote::new(&repository, name, &version(dependency))?;
    let locks = ["Chart.lock", "requirements.lock"].map(|it| read_json(&folder.join(it), boundary));
    let mut locked = locks
        .iter()
        .filter_map(|lock| lock["dependencies"].as_array())
        .flatten();
    if let Some(entry) = locked.find(|entry| entry["name"] == name)
        && !remote.is_pinned()
    {
        remote.version = version(entry);
    }
    Some(remote)
}

fn read_json(file: &Path, boundary: &Boundary) -> Json {
    as_json(boundary.open(file))
}

fn name_of(folder: &Path, manifest: &Json) -> String {
    match manifest["name"].as_str() {
        Some(name) => name.into(),
        None => real(folder)
            .file_name()
            .unwrap_or_default()
            .display()
            .to_string(),
    }
}

fn list_files(chart: &mut Chart, boundary: &Boundary) {
    let lister = Lister {
        ignore_files: &[".helmignore"],
        links: Links::Followed {
            most_repeats: MOST_REPEATED_FILES,
        },
        is_wanted: &|entry| {
            !entry.path.ends_with("node_modules") && !entry.path.join(CHART).is_file()
        },
        ..Lister::of(boundary)
    };
    let listing = lister.list(&chart.folder);
    let relative = |entry: &Entry| Some(entry.path.strip_prefix(&chart.folder).ok()?.to_owned());
    let is_small = |file: &&Entry| {
        file.path
            .metadata()
            .is_ok_and(|it| it.len() <= LARGEST_FILE)
    };
    let files = listing.entries.iter().filter(|entry| !entry.is_folder);
    chart.files = files.filter(is_small).filter_map(relative).collect();
    chart.outside = listing.outside.iter().filter_map(relative).collect();
    chart.has_skipped_links = listing.has_skipped_repeats;
}

/// A chart's folder may hold the values of a thousand releases. Only a template that asks for `.Files` can read other files than
/// Helm's own.
fn leave_out_unread_files(chart: &mut Chart) {
    let templates = chart.templates().filter_map(|file| Source::reopen(&file));
    let texts: Vec<_> = templates.map(|source| source.text).collect();
    let may_read_values = texts.iter().any(|text| text.contains(".Files"));
    // A dependency's named templates may read the files of the chart that calls them, and so may a value that `tpl` fills in.
    let may_read = may_read_values
        || !chart.dependencies.is_empty()
        || texts.iter().any(|text| text.contains("tpl "));
    chart.files.retain(|file| {
        let is_values =
            file.to_string_lossy().contains("values") && has_extension(file, &["yaml", "yml"]);
        HELMS_OWN.iter().any(|own| file.starts_with(own))
            || (may_read && (!is_values || may_read_values))
    });
}

fn subchart_folders(folder: &Path, boundary: &Boundary) -> Vec<PathBuf> {
    let charts = joined(folder, "charts");
    if !boundary.holds(&charts) {
        return Vec::new();
    }
    let entries = std::fs::read_dir(charts).into_iter().flatten().flatten();
    let mut folders: Vec<_> = entries.map(|entry| entry.path()).collect();
    folders.retain(|path| path.join(CHART).is_file());
    folders.sort();
    folders
}

/// Where `file://` leads. A collection of charts also publishes each one, so the neighbour of that name and version is the same chart.
fn local_folder(folder: &Path, dependency: &Json, boundary: &Boundary) -> Option<PathBuf> {
    let repository = dependency["repository"].as_str().unwrap_or_default();
    if let Some(path) = repository.strip_prefix("file://") {
        return Some(joined(folder, path));
    }
    let neighbour = joined(folder, &format!("../{}", dependency["name"].as_str()?));
    let manifest = read_json(&neighbour.join(CHART), boundary);
    let is_the_same = manifest["name"] == dependency["name"]
        && is_within(
            manifest["version"].as_str()?,
            dependency["version"].as_str()?,
        );
    is_the_same.then_some(neighbour)
}

/// To Helm, a plain version means that version alone.
fn is_within(version: &str, range: &str) -> bool {
    if Version::parse(range).is_ok() {
        return version == range;
    }
    let parsed = Version::parse(version)
        .ok()
        .zip(VersionReq::parse(range).ok());
    parsed.is_some_and(|(version, range)| range.matches(&version))
}
