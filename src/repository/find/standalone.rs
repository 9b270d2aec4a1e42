//! The roots of the folders that no Application, Kustomization or HelmRelease deploys.

use std::path::{Path, PathBuf};

use super::discover::Found;
use crate::model::loaded::Certainty;
use crate::model::root_id::{RootId, ValuesFrom};
use crate::repository::cache::RepositoryCache;
use crate::repository::gap::{Effect, Gap};
use crate::repository::options::DeclaredRelease;
use crate::repository::paths::{joined, real, shown};
use crate::repository::render::helm::release::Release;
use crate::repository::render::helm::values::{Layer, Values};
use crate::repository::render::helm::values_files;
use crate::repository::root::{Renderer, Root};

pub fn roots(found: &Found, cache: &RepositoryCache) -> Vec<Root> {
    let mut roots = Vec::new();
    for kustomization in &found.kustomizations {
        let folder = &kustomization.folder;
        let renderer = Renderer::kustomize(kustomization.clone(), cache);
        let id = RootId::Folder(shown(folder).into());
        roots.push(root(id, folder, renderer, cache));
    }
    for folder in &found.charts {
        if !cache.charts.in_folder(folder).is_library() && declarations_of(folder, cache).is_empty()
        {
            roots.extend(chart_roots(folder, cache));
        }
    }
    roots
}

fn root(id: RootId, folder: &Path, renderer: Renderer, cache: &RepositoryCache) -> Root {
    let mut root = Root::new(id, folder, &cache.options.namespace, renderer);
    let main_file = root.main_file().and_then(|path| cache.file(&path));
    root.lineage.is_context = main_file.is_some_and(|file| file.is_context);
    root
}

/// The roots that the policy asks for. They are rendered whatever else deploys their charts.
pub fn declared(found: &Found, cache: &RepositoryCache) -> Vec<Root> {
    let mut roots = Vec::new();
    for folder in &found.charts {
        for declared in declarations_of(folder, cache) {
            let (written, files): (_, Vec<_>) = declared.values.iter().cloned().unzip();
            let mut values = cache.options.values.clone();
            values
                .layers
                .splice(..0, files.into_iter().map(Layer::File));
            let from = ValuesFrom::Policy(written);
            let mut root = chart_root(folder, declared.name.as_deref(), from, values, cache);
            if let Some(namespace) = &declared.namespace {
                root.namespace = namespace.clone();
            }
            roots.push(root);
        }
    }
    roots
}

fn declarations_of<'a>(folder: &Path, cache: &'a RepositoryCache) -> Vec<&'a DeclaredRelease> {
    let all = cache.options.charts.iter();
    all.filter(|it| real(&it.folder) == real(folder)).collect()
}

/// One for the defaults, and one for each values file beside them. Values on the command line take the place of all those.
fn chart_roots(folder: &Path, cache: &RepositoryCache) -> Vec<Root> {
    let given = &cache.options.values;
    let mut roots = vec![chart_root(
        folder,
        None,
        ValuesFrom::Defaults,
        given.clone(),
        cache,
    )];
    if !given.is_empty() {
        return roots;
    }
    if values_files::can_set_resources(&cache.charts.in_folder(folder)) {
        roots[0].certainty = Certainty::ChartDefaults;
    }
    let beside = values_files::beside(folder, &cache.found.boundary);
    roots.extend(
        beside
            .iter()
            .map(|name| with_values_file(folder, name, &[], cache)),
    );
    roots
}

/// `name` is the file's path from the chart's folder. The files `below` go under it.
pub fn with_values_file(
    folder: &Path,
    name: &str,
    below: &[PathBuf],
    cache: &RepositoryCache,
) -> Root {
    let values = Values::of_files([below, &[joined(folder, name)]].concat());
    chart_root(folder, None, ValuesFrom::File(name.into()), values, cache)
}

fn chart_root(
    folder: &Path,
    name: Option<&str>,
    from: ValuesFrom,
    mut values: Values,
    cache: &RepositoryCache,
) -> Root {
    let is_outside = |layer: &mut Layer| {
        layer
            .file()
            .is_some_and(|it| !cache.found.boundary.holds(it))
    };
    let outside: Vec<_> = values.layers.extract_if(.., is_outside).collect();
    let chart = cache.charts.in_folder(folder);
    let release = Release {
        name: name.map_or_else(|| chart.release_name(), String::from),
        chart,
        values,
        capabilities: cache.options.capabilities.clone(),
        declared: None,
    };
    let id = RootId::Chart {
        folder: shown(folder).into(),
        values: from,
    };
    let mut root = root(id, folder, Renderer::Helm(Box::new(release)), cache);
    for file in outside.iter().filter_map(Layer::file) {
        let name = file.file_name().unwrap_or_default().display();
        let what = format!("its values file {name}");
        root.gaps.push(Gap::outside(&what, Effect::ChangedObjects));
    }
    root
}
