//! The roots of the folders that no Application, Kustomization or HelmRelease deploys.

use std::path::{Path, PathBuf};

use super::boundary::LEADS_OUTSIDE;
use super::discover::Found;
use super::helm::release::{Release, Values};
use super::helm::values_files;
use super::kustomize::reach::Reach;
use super::options::{DeclaredRelease, Purpose};
use super::output::Gap;
use super::paths::{joined, real};
use super::root::{Renderer, Root, ValuesFrom};
use super::surroundings::Surroundings;
use crate::model::loaded::Certainty;

/// The name of a release that only stands in for a cluster.
const PLAIN_RELEASE_NAME: &str = "release";

pub fn roots(found: &Found, surroundings: &Surroundings) -> Vec<Root> {
    let mut roots = Vec::new();
    for kustomization in &found.kustomizations {
        let renderer =
            Renderer::kustomize(Reach::of(kustomization.clone(), &surroundings.boundary));
        roots.push(Root::standalone(
            &kustomization.folder,
            &surroundings.options.namespace,
            renderer,
        ));
    }
    for folder in &found.charts {
        if !surroundings.chart(folder).is_library()
            && declarations_of(folder, surroundings).next().is_none()
        {
            roots.extend(chart_roots(folder, surroundings));
        }
    }
    roots
}

/// The roots that the policy asks for. They are rendered whatever else deploys their charts.
pub fn declared(found: &Found, surroundings: &Surroundings) -> Vec<Root> {
    let mut roots = Vec::new();
    for folder in &found.charts {
        for declared in declarations_of(folder, surroundings) {
            let mut values = surroundings.options.values.clone();
            values
                .files
                .splice(..0, declared.values.iter().map(|(_, file)| file.clone()));
            let mut root = chart_root(folder, declared.name.as_deref(), values, surroundings);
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
    surroundings: &'a Surroundings,
) -> impl Iterator<Item = &'a DeclaredRelease> + use<'a> {
    let folder = real(folder);
    surroundings
        .options
        .charts
        .iter()
        .filter(move |declared| real(&declared.folder) == folder)
}

/// One for the defaults, and one for each values file beside them. Values on the command line take the place of all those.
fn chart_roots(folder: &Path, surroundings: &Surroundings) -> Vec<Root> {
    let options = surroundings.options;
    let given = options.values.clone();
    if options.purpose == Purpose::Cluster {
        return vec![chart_root(
            folder,
            Some(PLAIN_RELEASE_NAME),
            given,
            surroundings,
        )];
    }
    let has_given_values = !given.is_empty();
    let mut defaults = chart_root(folder, None, given, surroundings);
    if has_given_values {
        return vec![defaults];
    }
    let beside = values_files::beside(folder, &surroundings.boundary);
    let mut roots: Vec<_> = beside
        .iter()
        .map(|name| with_values_file(folder, name, surroundings))
        .collect();
    if values_files::can_set_resources(&surroundings.chart(folder)) {
        defaults.certainty = Certainty::ChartDefaults;
    }
    roots.insert(0, defaults);
    roots
}

/// `name` is the file's path from the chart's folder.
pub fn with_values_file(folder: &Path, name: &str, surroundings: &Surroundings) -> Root {
    let values = Values {
        files: vec![joined(folder, name)],
        ..Values::default()
    };
    let root = chart_root(folder, None, values, surroundings);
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
    surroundings: &Surroundings,
) -> Root {
    let is_outside = |file: &mut PathBuf| !surroundings.boundary.holds(file);
    let outside: Vec<_> = values.files.extract_if(.., is_outside).collect();
    let chart = surroundings.chart(folder);
    let release = Release {
        name: name.map_or_else(|| chart.release_name(), String::from),
        chart,
        values,
        capabilities: surroundings.options.capabilities.clone(),
    };
    let mut root = Root::standalone(
        folder,
        &surroundings.options.namespace,
        Renderer::Helm(Box::new(release)),
    );
    for file in outside {
        let name = file.file_name().unwrap_or_default().display();
        let reason = format!("its values file {name} {LEADS_OUTSIDE}");
        root.refused.push(Gap::in_changes(reason));
    }
    root
}
