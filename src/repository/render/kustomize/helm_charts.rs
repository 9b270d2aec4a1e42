//! The charts that a kustomization inflates. Kustomize would fetch them itself, so they are rendered here and handed to it as resources.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value as Json;

use super::inputs::KustomizeInputs;
use super::kustomization::Kustomization;
use super::plugins;
use crate::document::Value;
use crate::repository::boundary::Boundary;
use crate::repository::cache::RepositoryCache;
use crate::repository::deployers::deployer::NotRendered;
use crate::repository::gap::Gap;
use crate::repository::paths::joined;
use crate::repository::render::helm::chart::{CHART, Chart, VALUES};
use crate::repository::render::helm::release::{Declared, Release};
use crate::repository::render::helm::remote::Remote;
use crate::repository::render::helm::values::{Layer, Values};
use crate::repository::render::output::RenderError;
use crate::repository::render::renders::Renders;
use crate::text;

/// What `helm template` calls a release that has no name.
const UNNAMED: &str = "release-name";

#[derive(Clone, Debug)]
pub struct HelmChart {
    /// The position of its kustomization among the root's.
    pub kustomization: usize,
    pub release: Release,
    namespace: String,
    /// Empty until it is rendered.
    pub output: Result<Arc<str>, NotRendered>,
    pub gaps: Vec<Gap>,
}

pub fn is_a_generator(settings: &Json) -> bool {
    plugins::is_built_in(settings) && settings["kind"] == "HelmChartInflationGenerator"
}

pub fn of(inputs: &KustomizeInputs, cache: &RepositoryCache) -> Vec<HelmChart> {
    let mut charts = Vec::new();
    for (position, kustomization) in inputs.kustomizations.iter().enumerate() {
        for (entry, file) in entries(kustomization, &inputs.boundary) {
            let mut chart = HelmChart::of(&entry, file, kustomization, cache);
            chart.kustomization = position;
            charts.push(chart);
        }
    }
    charts
}

/// Each with the file that it is written in.
fn entries(kustomization: &Kustomization, boundary: &Boundary) -> Vec<(Value, Option<PathBuf>)> {
    let mut all = Vec::new();
    for entry in kustomization.entries("helmCharts") {
        let mut entry = entry.clone();
        if let Some(fields) = entry.as_object_mut() {
            let home = kustomization.document["helmGlobals"]["chartHome"].clone();
            fields.insert("chartHome".into(), home);
        }
        all.push((entry, kustomization.file.clone()));
    }
    for entry in kustomization.entries("generators") {
        let file = joined(&kustomization.folder, entry.as_str().unwrap_or_default());
        let file = Some(file)
            .filter(|it| it.is_file())
            .or(kustomization.file.clone());
        let settings = plugins::settings_of(kustomization, entry, boundary).into_iter();
        all.extend(settings.filter(is_a_generator).map(|it| (it, file.clone())));
    }
    let as_value = |(entry, file)| Some((serde_json::from_value(entry).ok()?, file));
    all.into_iter().filter_map(as_value).collect()
}

impl HelmChart {
    fn of(
        entry: &Value,
        file: Option<PathBuf>,
        kustomization: &Kustomization,
        cache: &RepositoryCache,
    ) -> HelmChart {
        let found = chart(entry, kustomization, cache);
        let chart = found.clone().unwrap_or_else(|_| Chart::unavailable());
        let mut gaps = Vec::new();
        let mut capabilities = cache.options.capabilities.clone();
        let version = entry.get("kubeVersion").to_text();
        if text::is_kubernetes_version(&version) {
            capabilities.kubernetes_version = Some(version.into());
        }
        let api_versions = entry.get("apiVersions").items().iter();
        capabilities
            .api_versions
            .extend(api_versions.map(|it| it.to_text().into()));
        let namespace = entry.get("namespace").as_str();
        let namespace = namespace.or(kustomization.document["namespace"].as_str());
        HelmChart {
            kustomization: 0,
            release: Release {
                name: entry.get("releaseName").as_str().unwrap_or(UNNAMED).into(),
                values: values(
                    entry,
                    &chart,
                    kustomization,
                    &cache.found.boundary,
                    &mut gaps,
                ),
                chart,
                capabilities,
                declared: Some(Declared {
                    name: entry
                        .get("releaseName")
                        .present()
                        .unwrap_or(entry.get("name"))
                        .to_text(),
                    files: Vec::from_iter(file).into(),
                }),
            },
            namespace: namespace.unwrap_or(&cache.options.namespace).into(),
            output: found.map(|_| "".into()),
            gaps,
        }
    }

    /// Only a chart of this repository fails its root. Where another does not render, the rest is still checked.
    pub fn render(&mut self, renders: &Renders) -> Result<(), RenderError> {
        if self.output.is_err() {
            return Ok(());
        }
        match self.release.render(&self.namespace, renders) {
            Ok(output) => {
                self.output = Ok(output.text.into());
                self.gaps.extend(output.gaps);
            }
            Err(error) if self.release.chart.remote.is_none() => return Err(error),
            Err(error) => self.output = Err(NotRendered::ChartFails(error.to_string())),
        }
        Ok(())
    }

    pub fn gaps(&self) -> Vec<Gap> {
        let Err(why) = &self.output else {
            return [self.gaps.clone(), self.release.refused()].concat();
        };
        let name = self.release.declared.as_ref().map_or("", |it| &it.name);
        vec![Gap::in_objects(format!(
            "its helmCharts entry {name} is not rendered: {why}"
        ))]
    }
}

/// Kustomize takes a chart that lies in `chartHome` before it asks a repository.
fn chart(
    entry: &Value,
    kustomization: &Kustomization,
    cache: &RepositoryCache,
) -> Result<Arc<Chart>, NotRendered> {
    let [name, repository, version] = ["name", "repo", "version"].map(|it| entry.get(it).to_text());
    let mut home = entry
        .get("chartHome")
        .as_str()
        .unwrap_or("charts")
        .to_owned();
    if !version.is_empty() && !repository.is_empty() {
        home += &format!("/{name}-{version}");
    }
    let path = format!("{home}/{name}");
    let folder = joined(&kustomization.folder, &path);
    let manifest = folder.join(CHART);
    if manifest.is_file() && cache.found.boundary.holds(&manifest) {
        return Ok(cache.charts.in_folder(&folder));
    }
    if repository.is_empty() {
        return Err(NotRendered::MissingSource(path.into()));
    }
    let version = entry.get("digest").as_str().unwrap_or(&version);
    cache.remote_chart(Remote::new(&repository, &name, version))
}

fn values(
    entry: &Value,
    chart: &Chart,
    kustomization: &Kustomization,
    boundary: &Boundary,
    gaps: &mut Vec<Gap>,
) -> Values {
    let mut file = |name: &Value| {
        let path = joined(&kustomization.folder, name.as_str()?);
        if path.is_file() && boundary.holds(&path) {
            return Some(Layer::File(path));
        }
        let reason = NotRendered::MissingValuesFile(name.to_text());
        gaps.push(Gap::in_changes(reason.to_string()));
        None
    };
    let named = file(entry.get("valuesFile"));
    let inline = entry.get("valuesInline");
    let inline =
        (!inline.entries().is_empty()).then(|| Layer::Inline(inline.to_json().to_string()));
    let first = match entry.get("valuesMerge").as_str() {
        Some("replace") if inline.is_some() => [inline, None],
        Some("merge") => [inline, named.or(chart.file(VALUES).map(Layer::File))],
        _ => [named, inline],
    };
    let additional = entry.get("additionalValuesFiles").items().iter().map(file);
    Values {
        layers: first.into_iter().chain(additional).flatten().collect(),
        ..Values::default()
    }
}
