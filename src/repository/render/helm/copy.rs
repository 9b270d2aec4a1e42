//! Copies a chart to a temporary folder, with all its dependencies in place, so that nothing is written into the repository.

use std::io;
use std::path::Path;

use serde_json::{Value as Json, json};

use super::chart::{CHART, Chart, REQUIREMENTS, VALUES};
use super::markers;
use super::schemas::SchemaFilter;
use super::stand_ins::StandIns;
use crate::repository::render::copy::Copy;

/// Where in the temporary folder the chart is.
pub const FOLDER: &str = "chart";

pub struct Copier<'a> {
    pub copy: &'a mut Copy,
    /// Flux's `valuesFiles` take the place of the chart's own values.
    pub without_defaults: bool,
    /// The version of Kubernetes is a guess, so the chart may not refuse it.
    pub any_kubernetes_version: bool,
    pub stand_ins: &'a StandIns,
    pub schemas: SchemaFilter,
}

impl Copier<'_> {
    pub fn write(&mut self, chart: &Chart) -> io::Result<()> {
        let to = Path::new(FOLDER);
        self.write_tree(chart, to)?;
        if self.without_defaults {
            self.copy.write(&to.join(VALUES), "");
        }
        if !self.stand_ins.named_templates.is_empty() {
            let defines = self.stand_ins.named_templates.iter().map(|(name, text)| {
                format!("{{{{- define \"{name}\" -}}}}{text}{{{{- end -}}}}\n")
            });
            let file = to.join("templates/_stand-ins.tpl");
            self.copy.write(&file, defines.collect::<String>());
        }
        Ok(())
    }

    fn write_tree(&mut self, chart: &Chart, to: &Path) -> io::Result<()> {
        for file in &chart.files {
            let from = chart.path_of(file);
            if self.stand_ins.emptied.contains(&from) {
                self.copy.write(&to.join(file), "");
                continue;
            }
            let mut bytes = std::fs::read(&from)?;
            if file.starts_with("templates")
                && chart.remote.is_none()
                && let Some(marked) = markers::add_to(&from, &String::from_utf8_lossy(&bytes))
            {
                bytes = marked.into();
            }
            if let Some(bytes) = self.schemas.filter(&file.to_string_lossy(), bytes)? {
                self.copy.write(&to.join(file), bytes);
            }
        }
        self.write_manifest(chart, to);
        for (position, subchart) in chart.subcharts.iter().enumerate() {
            self.write_tree(subchart, &to.join(format!("charts/subchart-{position}")))?;
        }
        for (position, (name, _)) in chart.absent.iter().enumerate() {
            let empty = json!({"apiVersion": "v2", "name": name, "version": "0.0.0"});
            let folder = to.join(format!("charts/absent-{position}"));
            self.copy.write(&folder.join(CHART), empty.to_string());
            let values = self.stand_ins.values_under(&chart.keys_of(name));
            self.copy.write(&folder.join(VALUES), values.to_string());
        }
        Ok(())
    }

    /// Helm applies a dependency's alias and condition only to a subchart whose version fits, so any version must.
    /// A broken Chart.yaml stays as it was copied, for Helm to refuse.
    fn write_manifest(&mut self, chart: &Chart, to: &Path) {
        let Json::Object(mut manifest) = chart.manifest.clone() else {
            return;
        };
        if self.any_kubernetes_version {
            manifest.remove("kubeVersion");
        }
        // A release tool often fills the version in, and Helm refuses a chart without one.
        let version = chart.manifest["version"].to_string();
        let number = version.trim_start_matches(['"', 'v']);
        if !number.starts_with(|c: char| c.is_ascii_digit()) {
            manifest.insert("version".into(), "0.0.0".into());
        }
        let mut dependencies = chart.dependencies.clone();
        for dependency in dependencies.iter_mut().filter(|entry| entry.is_object()) {
            dependency["version"] = ">=0.0.0-0".into();
        }
        if chart.file(REQUIREMENTS).is_some() {
            let requirements = json!({"dependencies": dependencies});
            self.copy
                .write(&to.join(REQUIREMENTS), requirements.to_string());
        }
        if manifest.contains_key("dependencies") {
            manifest.insert("dependencies".into(), dependencies.into());
        }
        self.copy
            .write(&to.join(CHART), Json::Object(manifest).to_string());
    }
}
