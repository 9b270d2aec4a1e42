//! A chart's files and dependencies.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde_json::{Value as Json, json};

use super::remote::Remote;
use crate::document::ReadError;
use crate::repository::paths::{has_extension, joined};
use crate::repository::source::Source;

/// The file that makes a folder a chart.
pub const CHART: &str = "Chart.yaml";
pub const VALUES: &str = "values.yaml";
/// Where a chart of API version 1 lists its dependencies.
pub const REQUIREMENTS: &str = "requirements.yaml";

/// Helm refuses a longer release name.
pub const LONGEST_RELEASE_NAME: usize = 53;

#[derive(Clone, Debug, Default)]
pub struct Chart {
    pub folder: PathBuf,
    pub name: String,
    /// Its Chart.yaml. Null if that is broken.
    pub manifest: Json,
    pub dependencies: Vec<Json>,
    /// What Helm needs, from its folder. Those of its subcharts' folders are not among them.
    pub files: Vec<PathBuf>,
    /// Those in `charts/`, and the dependencies that lie elsewhere in the repository.
    pub subcharts: Vec<Chart>,
    /// The dependencies that are not among those, by name.
    pub absent: Vec<(String, Absence)>,
    /// From its folder, the links that lead outside the boundary.
    pub outside: Vec<PathBuf>,
    /// Whether its links repeat so many files that some were not followed.
    pub has_skipped_links: bool,
    /// Where it came from, if that is not this repository. Its folder is then a temporary one, which no report may name.
    pub remote: Option<Remote>,
    pub(super) defaults: OnceLock<Json>,
    pub(super) template_sources: OnceLock<Arc<Vec<Source>>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Absence {
    NotFetched,
    Outside,
    /// It is rendered in another place of the tree.
    Repeated,
}

/// The file's one document. Null if it has none, or is broken.
pub fn as_json(opened: Result<Source, ReadError>) -> Json {
    let documents = opened.and_then(|source| source.documents());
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
        .fold(value, |below, key| json!({key.as_ref(): below}));
    json_patch::merge(values, &patch);
}

/// Whether it is a file of named templates, which Helm does not render by itself.
pub fn is_partial(template: &Path) -> bool {
    let name = template.file_name().unwrap_or_default();
    name.as_encoded_bytes().starts_with(b"_")
}

impl Chart {
    /// Stands for one that is not here, so that its release can still say what its values switch on.
    pub fn unavailable() -> Arc<Chart> {
        Arc::default()
    }

    pub(super) fn mark_as_from(&mut self, remote: &Remote) {
        self.remote = Some(remote.clone());
        for subchart in &mut self.subcharts {
            subchart.mark_as_from(remote);
        }
    }

    /// The chart in the tree that came from another repository and has `file`.
    pub fn remote_with(&self, file: &Path) -> Option<&Chart> {
        let mut charts = self.tree().into_iter();
        charts.find(|chart| chart.remote.is_some() && file.starts_with(&chart.folder))
    }

    /// Its own values, over those of its subcharts.
    pub fn defaults(&self) -> &Json {
        self.defaults.get_or_init(|| {
            let mut values = self.defaults_of_subcharts();
            if let Some(file) = self.file(VALUES)
                && let own @ Json::Object(_) = as_json(Source::open(&file))
            {
                json_patch::merge(&mut values, &own);
            }
            values
        })
    }

    pub fn defaults_of_subcharts(&self) -> Json {
        let mut values = json!({});
        for subchart in &self.subcharts {
            for key in self.keys_of(&subchart.name) {
                values[key] = subchart.defaults().clone();
            }
        }
        values
    }

    /// The templates of the whole tree, opened.
    pub fn template_sources(&self) -> &[Source] {
        self.template_sources.get_or_init(|| {
            let files = self.tree().into_iter().flat_map(Chart::templates);
            Arc::new(files.filter_map(|file| Source::open(&file).ok()).collect())
        })
    }

    pub fn has_archive_of(&self, name: &str) -> bool {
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
        self.files.iter().any(is_its_archive)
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

    /// `None` if it has no such file, or that leads outside.
    pub fn file(&self, name: &str) -> Option<PathBuf> {
        let file = self.files.iter().find(|file| *file == Path::new(name))?;
        Some(self.path_of(file))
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
