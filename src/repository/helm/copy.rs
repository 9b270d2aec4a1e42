//! Copies a chart to a temporary folder, with all its dependencies in place, so that nothing is written into the repository.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value as Json, json};

use super::chart::{CHART, Chart, REQUIREMENTS, VALUES, set_value};
use super::markers;
use super::schemas::SchemaFilter;
use crate::repository::files::source::Source;
use crate::repository::scratch::Scratch;

static DEFINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\b(?:define|block)\s+"([\w./-]+)""#).expect("the pattern is valid")
});
static CALL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\b(?:include|template)\s+"([\w./-]+)"([^{}]*)"#).expect("the pattern is valid")
});

/// How the copy differs from the chart.
#[derive(Default)]
pub struct Changes {
    /// Flux's `valuesFiles` take the place of the chart's own values.
    pub without_defaults: bool,
    /// The version of Kubernetes is a guess, so the chart may not refuse it.
    pub any_kubernetes_version: bool,
    /// Templates that need an absent dependency.
    pub without_templates: BTreeSet<PathBuf>,
    /// Values of absent dependencies that the chart reads, as `redis.service.port`. Each gets a placeholder.
    pub dependency_values: BTreeSet<String>,
    /// Named templates of absent dependencies, with the text that stands in for each.
    pub stand_ins: BTreeMap<String, String>,
}

/// Where in the temporary folder the chart is.
pub const FOLDER: &str = "chart";

pub struct Copier<'a> {
    changes: &'a Changes,
    scratch: &'a Scratch,
    pub schemas: SchemaFilter,
}

impl<'a> Copier<'a> {
    pub fn new(changes: &'a Changes, scratch: &'a Scratch) -> Self {
        Copier {
            changes,
            scratch,
            schemas: SchemaFilter::default(),
        }
    }

    pub fn write(&mut self, chart: &Chart) -> io::Result<()> {
        let to = Path::new(FOLDER);
        self.write_tree(chart, to)?;
        if self.changes.without_defaults {
            self.scratch.write(&to.join(VALUES), "")?;
        }
        if !self.changes.stand_ins.is_empty() {
            let defines = self.changes.stand_ins.iter().map(|(name, text)| {
                format!("{{{{- define \"{name}\" -}}}}{text}{{{{- end -}}}}\n")
            });
            let file = to.join("templates/_stand-ins.tpl");
            self.scratch.write(&file, defines.collect::<String>())?;
        }
        Ok(())
    }

    fn write_tree(&mut self, chart: &Chart, to: &Path) -> io::Result<()> {
        for file in &chart.files {
            let from = chart.path_of(file);
            if self.changes.without_templates.contains(&from) {
                continue;
            }
            let mut bytes = std::fs::read(&from)?;
            if file.starts_with("templates")
                && let Some(marked) = markers::add_to(&from, &String::from_utf8_lossy(&bytes))
            {
                bytes = marked.into();
            }
            if let Some(bytes) = self.schemas.filter(&file.to_string_lossy(), bytes)? {
                self.scratch.write(&to.join(file), bytes)?;
            }
        }
        self.write_manifest(chart, to)?;
        for (position, subchart) in chart.subcharts.iter().enumerate() {
            self.write_tree(subchart, &to.join(format!("charts/subchart-{position}")))?;
        }
        for (position, (name, _)) in chart.absent.iter().enumerate() {
            let empty = json!({"apiVersion": "v2", "name": name, "version": "0.0.0"});
            let folder = to.join(format!("charts/absent-{position}"));
            self.scratch.write(&folder.join(CHART), empty.to_string())?;
            let values = placeholders_under(&chart.keys_of(name), &self.changes.dependency_values);
            self.scratch
                .write(&folder.join(VALUES), values.to_string())?;
        }
        Ok(())
    }

    /// Helm applies a dependency's alias and condition only to a subchart whose version fits, so any version must.
    /// A broken Chart.yaml stays as it was copied, for Helm to refuse.
    fn write_manifest(&self, chart: &Chart, to: &Path) -> io::Result<()> {
        let Json::Object(mut manifest) = chart.manifest.clone() else {
            return Ok(());
        };
        if self.changes.any_kubernetes_version {
            manifest.remove("kubeVersion");
        }
        let mut dependencies = chart.dependencies.clone();
        for dependency in dependencies.iter_mut().filter(|entry| entry.is_object()) {
            dependency["version"] = ">=0.0.0-0".into();
        }
        if chart.file(REQUIREMENTS).is_some() {
            let requirements = json!({"dependencies": dependencies});
            self.scratch
                .write(&to.join(REQUIREMENTS), requirements.to_string())?;
        }
        if manifest.contains_key("dependencies") {
            manifest.insert("dependencies".into(), dependencies.into());
        }
        self.scratch
            .write(&to.join(CHART), Json::Object(manifest).to_string())
    }
}

/// The default values of the dependency that goes by `keys`.
fn placeholders_under(keys: &[&str], paths: &BTreeSet<String>) -> Json {
    let mut values = json!({});
    for (key, path) in paths.iter().filter_map(|path| path.split_once('.')) {
        if keys.contains(&key) {
            let placeholder = Json::from(format!("${}", path.replace('.', "_")));
            set_value(&mut values, path.split('.'), placeholder);
        }
    }
    values
}

/// The named templates that the chart calls and nothing in it defines.
/// One that is indented gives whole lines and stands for nothing. Any other gives a placeholder.
pub fn stand_ins_for(chart: &Chart) -> BTreeMap<String, String> {
    let templates = chart.tree().into_iter().flat_map(Chart::templates);
    let sources: Vec<_> = templates
        .filter_map(|file| Source::open(&file).ok())
        .collect();
    let mut stand_ins = BTreeMap::<String, String>::new();
    for call in sources
        .iter()
        .flat_map(|source| CALL.captures_iter(&source.text))
    {
        let placeholder = format!("${}", call[1].replace(['.', '/', '-'], "_"));
        let text = stand_ins.entry(call[1].into()).or_insert(placeholder);
        if call[2].contains("indent") {
            text.clear();
        } else if call[1].to_lowercase().ends_with("kubeversion") {
            // Charts compare this one as a version, which no placeholder is.
            *text = "{{ .Capabilities.KubeVersion.Version }}".into();
        }
    }
    for defined in sources
        .iter()
        .flat_map(|source| DEFINE.captures_iter(&source.text))
    {
        stand_ins.remove(&defined[1]);
    }
    stand_ins
}
