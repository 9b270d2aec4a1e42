//! A chart's files and dependencies.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use semver::{Version, VersionReq};
use serde_json::Value as Json;

use crate::input::files::source::Source;
use crate::input::paths::{has_extension, joined, real};

/// The file that makes a folder a chart.
pub const CHART: &str = "Chart.yaml";
pub const VALUES: &str = "values.yaml";
/// Where a chart of API version 1 lists its dependencies.
pub const REQUIREMENTS: &str = "requirements.yaml";

/// Helm refuses a chart with a larger file.
const LARGEST_FILE: u64 = 5 << 20;
/// Helm refuses a longer release name.
pub const LONGEST_RELEASE_NAME: usize = 53;

#[derive(Debug)]
pub struct Chart {
    pub folder: PathBuf,
    pub name: String,
    /// Its Chart.yaml. Null if that is broken.
    pub manifest: Json,
    pub dependencies: Vec<Json>,
    /// From its folder. Those of its subcharts' folders are not among them.
    pub files: Vec<PathBuf>,
    /// Those in `charts/`, and the dependencies that lie elsewhere in the repository.
    pub subcharts: Vec<Chart>,
    /// The names of the dependencies that would have to be fetched.
    pub absent: Vec<String>,
}

/// The file's one document. Null if it has none, or is broken.
pub fn read_json(file: &Path) -> Json {
    let documents = Source::open(file).and_then(|source| source.documents());
    let document = documents
        .unwrap_or_default()
        .into_iter()
        .find(|document| document.is_map());
    document.map_or(Json::Null, |document| document.to_json())
}

/// Sets the value under `keys`, creating the maps on the way.
pub fn set_value(values: &mut Json, keys: impl DoubleEndedIterator<Item: AsRef<str>>, value: Json) {
    let patch = keys
        .rev()
        .fold(value, |below, key| serde_json::json!({key.as_ref(): below}));
    json_patch::merge(values, &patch);
}

impl Chart {
    pub fn read(folder: &Path) -> Chart {
        Chart::read_below(folder, &mut Vec::new())
    }

    /// `parents` are the real folders of the charts that depend on this one, so that a cycle ends.
    fn read_below(folder: &Path, parents: &mut Vec<PathBuf>) -> Chart {
        let manifest = read_json(&folder.join(CHART));
        let requirements = read_json(&folder.join(REQUIREMENTS));
        let dependencies = manifest["dependencies"]
            .as_array()
            .or(requirements["dependencies"].as_array());
        let folder_name = real(folder)
            .file_name()
            .unwrap_or_default()
            .display()
            .to_string();
        let mut chart = Chart {
            folder: folder.into(),
            name: manifest["name"].as_str().map_or(folder_name, String::from),
            dependencies: dependencies.cloned().unwrap_or_default(),
            manifest,
            files: own_files(folder),
            subcharts: Vec::new(),
            absent: Vec::new(),
        };
        parents.push(real(folder));
        for subchart in subchart_folders(folder) {
            if !parents.contains(&real(&subchart)) {
                chart.subcharts.push(Chart::read_below(&subchart, parents));
            }
        }
        for dependency in chart.dependencies.clone() {
            let name = dependency["name"].as_str().unwrap_or_default();
            if name.is_empty() || chart.has_dependency(name) {
                continue;
            }
            match local_folder(folder, &dependency).filter(|found| !parents.contains(&real(found)))
            {
                Some(found) => chart.subcharts.push(Chart::read_below(&found, parents)),
                None => chart.absent.push(name.into()),
            }
        }
        parents.pop();
        chart
    }

    fn has_dependency(&self, name: &str) -> bool {
        let is_its_archive = |file: &PathBuf| {
            let text = file.to_string_lossy();
            let version = text
                .strip_prefix(&format!("charts/{name}-"))
                .unwrap_or_default();
            has_extension(file, &["tgz"])
                && version
                    .trim_start_matches('v')
                    .starts_with(|c: char| c.is_ascii_digit())
        };
        self.subcharts.iter().any(|subchart| subchart.name == name)
            || self.absent.iter().any(|absent| absent == name)
            || self.files.iter().any(is_its_archive)
    }

    /// `key` is the dependency's name or alias.
    pub fn is_absent_dependency(&self, key: &str) -> bool {
        self.absent
            .iter()
            .any(|name| self.keys_of(name).contains(&key))
    }

    /// A library chart only lends templates to others, and cannot be rendered.
    pub fn is_library(&self) -> bool {
        self.manifest["type"] == "library"
    }

    /// The chart's name, as far as Helm takes it for a release's.
    pub fn release_name(&self) -> String {
        let start: String = self.name.chars().take(LONGEST_RELEASE_NAME).collect();
        crate::text::as_object_name(&start).unwrap_or_else(|| "release".into())
    }

    /// This chart and all those below it.
    pub fn tree(&self) -> Vec<&Chart> {
        let mut charts = vec![self];
        charts.extend(self.subcharts.iter().flat_map(Chart::tree));
        charts
    }

    pub fn templates(&self) -> impl Iterator<Item = PathBuf> {
        let templates = self
            .files
            .iter()
            .filter(|file| file.starts_with("templates"));
        templates.map(|file| self.path_of(file))
    }

    pub fn path_of(&self, file: &Path) -> PathBuf {
        joined(&self.folder, &file.to_string_lossy())
    }

    /// The templates, default values and packaged subcharts of the whole tree: all that objects can come from.
    pub fn sources(&self) -> Vec<PathBuf> {
        let mut sources = Vec::new();
        for chart in self.tree() {
            sources.extend(
                chart
                    .templates()
                    .filter(|file| !has_extension(file, &["txt", "md"])),
            );
            let others = chart
                .files
                .iter()
                .filter(|file| *file == Path::new(VALUES) || file.starts_with("charts"));
            sources.extend(others.map(|file| chart.path_of(file)));
        }
        sources
    }

    /// The templates of the whole tree by the names that Helm gives them, less the chart's own:
    /// `templates/hpa.yaml`, or `charts/SUBCHART/templates/hpa.yaml`.
    pub fn templates_by_name(&self) -> BTreeMap<String, PathBuf> {
        let own = self
            .files
            .iter()
            .filter(|file| file.starts_with("templates"));
        let mut templates: BTreeMap<_, _> = own
            .map(|file| (file.display().to_string(), self.path_of(file)))
            .collect();
        for subchart in &self.subcharts {
            for (name, file) in subchart.templates_by_name() {
                for key in self.keys_of(&subchart.name) {
                    templates.insert(format!("charts/{key}/{name}"), file.clone());
                }
            }
        }
        templates
    }

    /// The keys under which the values of `subchart` go: its name, or its aliases.
    pub fn keys_of<'a>(&'a self, subchart: &'a str) -> Vec<&'a str> {
        let entries = self
            .dependencies
            .iter()
            .filter(|entry| entry["name"] == subchart);
        let keys: Vec<_> = entries
            .map(|entry| entry["alias"].as_str().unwrap_or(subchart))
            .collect();
        if keys.is_empty() {
            vec![subchart]
        } else {
            keys
        }
    }
}

fn own_files(folder: &Path) -> Vec<PathBuf> {
    let walk = WalkBuilder::new(folder)
        .standard_filters(false)
        .add_custom_ignore_filename(".helmignore")
        .follow_links(true)
        .max_filesize(Some(LARGEST_FILE))
        .sort_by_file_name(Ord::cmp)
        .filter_entry(|entry| {
            let is_foreign = entry.file_name() == ".git" || entry.file_name() == "node_modules";
            !is_foreign && !entry.path().join(CHART).is_file()
        })
        .build();
    let files = walk.flatten().filter(|entry| entry.path().is_file());
    files
        .filter_map(|entry| Some(entry.path().strip_prefix(folder).ok()?.to_owned()))
        .collect()
}

fn subchart_folders(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(joined(folder, "charts"))
        .into_iter()
        .flatten()
        .flatten();
    let mut folders: Vec<_> = entries.map(|entry| entry.path()).collect();
    folders.retain(|path| path.join(CHART).is_file());
    folders.sort();
    folders
}

/// Where `file://` leads. A collection of charts also publishes each one, so the neighbour of that name and version is the same chart.
fn local_folder(folder: &Path, dependency: &Json) -> Option<PathBuf> {
    let repository = dependency["repository"].as_str().unwrap_or_default();
    if let Some(path) = repository.strip_prefix("file://") {
        return Some(joined(folder, path)).filter(|found| found.join(CHART).is_file());
    }
    let neighbour = joined(folder, &format!("../{}", dependency["name"].as_str()?));
    let manifest = read_json(&neighbour.join(CHART));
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
