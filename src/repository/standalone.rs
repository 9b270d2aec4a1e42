//! The roots of the folders that no Application, Kustomization or HelmRelease deploys.

use std::path::{Path, PathBuf};

use super::boundary::LEADS_OUTSIDE;
use super::cache::RepositoryCache;
use super::discover::Found;
use super::helm::release::{Release, Values};
use super::helm::values_files;
use super::kustomize::inputs::KustomizeInputs;
use super::options::{DeclaredRelease, Purpose};
use super::output::Gap;
use super::paths::{joined, real};
use super::root::{Renderer, Root, ValuesFrom};
use crate::model::loaded::Certainty;

/// The name of a release that only stands in for a cluster.
const PLAIN_RELEASE_NAME: &str = "release";

pub fn roots(found: &Found, cache: &RepositoryCache) -> Vec<Root> {
    let mut roots = Vec::new();
    for kustomization in &found.kustomizations {
        let renderer =
            Renderer::kustomize(KustomizeInputs::of(kustomization.clone(), &cache.boundary));
        roots.push(Root::standalone(
            &kustomization.folder,
            &cache.options.namespace,
            renderer,
        ));
    }
    for folder in &found.charts {
        if !cache.chart(folder).is_library() && declarations_of(folder, cache).next().is_none() {
            roots.extend(chart_roots(folder, cache));
        }
    }
    roots
}

/// The roots that the policy asks for. They are rendered whatever else deploys their charts.
pub fn declared(found: &Found, cache: &RepositoryCache) -> Vec<Root> {
    let mut roots = Vec::new();
    for folder in &found.charts {
        for declared in declarations_of(folder, cache) {
            let mut values = cache.options.values.clone();
            values
                .files
                .splice(..0, declared.values.iter().map(|(_, file)| file.clone()));
            let mut root = chart_root(folder, declared.name.as_deref(), values, cache);
            root.values_from = ValuesFrom::Policy;
            if let Some(namespace) = &declared.namespace {
                root.namespace = namespace.clone();
            }
            let written: Vec<_> = declared
                .values
                .iter()
                .map(|(written, _)| written.as_str())
                .collect();
            if !written.is_empty() {
                root.name = format!("{}[{}]", root.name, written.join(","));
            }
            roots.push(root);
        }
    }
    roots
}

fn declarations_of<'a>(
    folder: &Path,
    cache: &'a RepositoryCache,
) -> impl Iterator<Item = &'a DeclaredRelease> + use<'a> {
    let folder = real(folder);
    cache
        .options
        .charts
        .iter()
        .filter(move |declared| real(&declared.folder) == folder)
}

/// One for the defaults, and one for each values file beside them. Values on the command line take the place of all those.
fn chart_roots(folder: &Path, cache: &RepositoryCache) -> Vec<Root> {
    let options = cache.options;
    let given = options.values.clone();
    if options.purpose == Purpose::Cluster {
        return vec![chart_root(folder, Some(PLAIN_RELEASE_NAME), given, cache)];
    }
    let has_given_values = !given.is_empty();
    let mut defaults = chart_root(folder, None, given, cache);
    if has_given_values {
        return vec![defaults];
    }
    let beside = values_files::beside(folder, &cache.boundary);
    let mut roots: Vec<_> = beside
        .iter()
        .map(|name| with_values_file(folder, name, cache))
        .collect();
    if values_files::can_set_resources(&cache.chart(folder)) {
        defaults.certainty = Certainty::ChartDefaults;
    }
    roots.insert(0, defaults);
    roots
}

/// `name` is the file's path from the chart's folder.
pub fn with_values_file(folder: &Path, name: &str, cache: &RepositoryCache) -> Root {
    let values = Values {
        files: vec![joined(folder, name)],
        ..Values::default()
    };
    let root = chart_root(folder, None, values, cache);
    Root {
        name: format!("{}[{name}]", root.name),
        values_from: ValuesFrom::FileBesideIt,
        ..root
    }
}

fn chart_root(
    folder: &Path,
    name: Option<&str>,
    mut values: Values,
    cache: &RepositoryCache,
) -> Root {
    let is_outside = |file: &mut PathBuf| !cache.boundary.holds(file);
    let outside: Vec<_> = values.files.extract_if(.., is_outside).collect();
    let chart = cache.chart(folder);
    let release = Release {
        name: name.map_or_else(|| chart.release_name(), String::from),
        chart,
        values,
        capabilities: cache.options.capabilities.clone(),
    };
    let mut root = Root::standalone(
        folder,
        &cache.options.namespace,
        Renderer::Helm(Box::new(release)),
    );
    for file in outside {
        let name = file.file_name().unwrap_or_default().display();
        let reason = format!("its values file {name} {LEADS_OUTSIDE}");
        root.refused.push(Gap::in_changes(reason));
    }
    root
}
