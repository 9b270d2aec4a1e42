//! The root that a Flux HelmRelease deploys.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::common_metadata::CommonMetadata;
use super::lookup;
use crate::document::{ABSENT, Value, placeholders};
use crate::repository::cache::RepositoryCache;
use crate::repository::deployers::deployer::{Deployer, NotRendered, Planned};
use crate::repository::gap::Gap;
use crate::repository::paths::joined;
use crate::repository::render::helm::chart::{CHART, Chart, LONGEST_RELEASE_NAME, VALUES};
use crate::repository::render::helm::release::Release;
use crate::repository::render::helm::remote::Remote;
use crate::repository::render::helm::values::{Layer, Values, pair};
use crate::repository::root::Renderer;
use crate::text::{self, Text};

const LONGEST_TARGET_PATH: usize = 250;

/// A chart, with the address and the folder that its root has.
struct Found {
    chart: Arc<Chart>,
    url: Text,
    folder: PathBuf,
    /// Those under `valuesFiles`.
    values: Values,
}

/// `None` for a document that names no chart, which is a patch.
pub fn root(deployer: &Deployer, cache: &RepositoryCache) -> Option<Planned> {
    let spec = deployer.spec();
    let reference = spec.get("chartRef").present();
    reference.or(spec.at(&["chart", "spec", "sourceRef", "kind"]).present())?;
    let mut gaps = Vec::new();
    let found = match find(deployer, cache) {
        Ok(found) => found,
        Err(reason) => {
            let release = release(
                deployer,
                Chart::unavailable(),
                Values::default(),
                cache,
                &mut gaps,
            );
            return Some(Err(deployer.skipped_with(reason, Some(release))));
        }
    };
    let release = release(deployer, found.chart, found.values, cache, &mut gaps);
    if !spec.get("postRenderers").items().is_empty() {
        gaps.push(Gap::in_changes("its postRenderers are not applied"));
    }
    let namespace = spec
        .get("targetNamespace")
        .as_str()
        .unwrap_or(&deployer.object.namespace);
    let renderer = Renderer::Helm(Box::new(release));
    let mut root = deployer.root((&found.url, &found.folder), namespace, renderer, cache);
    root.gaps.extend(gaps);
    if let Some(metadata) = spec.get("commonMetadata").present() {
        root.after_rendering = Some(Arc::new(CommonMetadata(metadata.to_json())));
    }
    Some(Ok(root))
}

fn find(deployer: &Deployer, cache: &RepositoryCache) -> Result<Found, NotRendered> {
    let Some(reference) = deployer.spec().get("chartRef").present() else {
        return find_in_source(deployer, deployer.spec().at(&["chart", "spec"]), cache);
    };
    let spec = lookup::source(deployer, reference, cache)?.get("spec");
    if reference.get("kind").as_str() == Some("HelmChart") {
        return find_in_source(deployer, spec, cache);
    }
    let mut versions = ["digest", "semver", "tag"].into_iter();
    let version = versions.find_map(|key| spec.at(&["ref", key]).present());
    let version = version.map_or("latest".into(), Value::to_text);
    let remote = Remote::at(&spec.get("url").to_text(), &version);
    from_cache(deployer, remote, spec, &ABSENT, cache)
}

/// `chart` is the spec of a HelmChart, or the same fields in the HelmRelease.
fn find_in_source(
    deployer: &Deployer,
    chart: &Value,
    cache: &RepositoryCache,
) -> Result<Found, NotRendered> {
    let (source_ref, name) = (chart.get("sourceRef"), chart.get("chart").to_text());
    if source_ref.get("kind").as_str() == Some("HelmRepository") {
        let spec = lookup::source(deployer, source_ref, cache)?.get("spec");
        let remote = Remote::new(
            &spec.get("url").to_text(),
            &name,
            &chart.get("version").to_text(),
        );
        return from_cache(deployer, remote, spec, chart, cache);
    }
    let url = lookup::source_url(deployer, source_ref, cache)?;
    let folder = cache.checkout().source(&url, &name)?;
    if !folder.join(CHART).is_file() {
        return Err(NotRendered::MissingSource(name));
    }
    Ok(Found {
        values: values_files(chart, |name| cache.checkout().find(name))?,
        chart: cache.charts.in_folder(&folder),
        url,
        folder,
    })
}

fn from_cache(
    deployer: &Deployer,
    remote: Option<Remote>,
    source: &Value,
    spec: &Value,
    cache: &RepositoryCache,
) -> Result<Found, NotRendered> {
    let is_insecure = source.get("insecure").is_true();
    let chart = cache.remote_chart(remote.map(|it| Remote { is_insecure, ..it }))?;
    let in_the_chart = |name: &str| {
        Some(joined(&chart.folder, name)).filter(|it| it.starts_with(&chart.folder) && it.is_file())
    };
    Ok(Found {
        values: values_files(spec, in_the_chart)?,
        chart,
        url: Text::default(),
        folder: deployer.folder(),
    })
}

fn values_files(
    chart: &Value,
    find: impl Fn(&str) -> Option<PathBuf>,
) -> Result<Values, NotRendered> {
    let mut values = Values::default();
    for name in chart.get("valuesFiles").items().iter().map(Value::to_text) {
        values.replace_defaults = true;
        match find(&name) {
            Some(file) => values.layers.push(Layer::File(file)),
            None if chart.get("ignoreMissingValuesFiles").is_true() => {}
            None => return Err(NotRendered::MissingValuesFile(name)),
        }
    }
    Ok(values)
}

fn release(
    deployer: &Deployer,
    chart: Arc<Chart>,
    values: Values,
    cache: &RepositoryCache,
    gaps: &mut Vec<Gap>,
) -> Release {
    let name = release_name(deployer);
    let mut release = Release {
        name: if placeholders::is_in(&name) {
            chart.release_name()
        } else {
            name
        },
        chart,
        values,
        capabilities: cache.options.capabilities.clone(),
        declared: deployer.declared(),
    };
    for reference in deployer.spec().get("valuesFrom").items() {
        gaps.extend(add_values_from(reference, &mut release, deployer, cache).err());
    }
    if let Some(inline) = deployer.spec().get("values").present() {
        release.values.add_inline(inline.to_json());
    }
    release
}

fn add_values_from(
    reference: &Value,
    release: &mut Release,
    deployer: &Deployer,
    cache: &RepositoryCache,
) -> Result<(), Gap> {
    let kind = reference.get("kind").to_text();
    let name = reference.get("name").to_text();
    let key = reference.get("valuesKey").as_str().unwrap_or(VALUES);
    let config_map = lookup::config_map(deployer, &name, cache).filter(|_| kind == "ConfigMap");
    let text = config_map.and_then(|(found, _)| found.at(&["data", key]).as_str());
    if let (Some((_, Some(file))), Some(declared)) = (config_map, &mut release.declared) {
        Arc::make_mut(&mut declared.files).push(file.clone());
    }
    let values = &mut release.values;
    let is_literal = reference.get("literal").is_true();
    match (text, reference.get("targetPath").as_str()) {
        (Some(_), Some(path)) if path.len() > LONGEST_TARGET_PATH => {
            return Err(Gap::in_changes(format!(
                "its targetPath is longer than the {LONGEST_TARGET_PATH} characters that Flux takes"
            )));
        }
        // Only Helm can put a value at a position in a list, and that then wins over all others.
        (Some(text), Some(path)) if path.contains('[') || text.starts_with('{') && !is_literal => {
            values.set.push(pair(path, text))
        }
        (Some(text), Some(path)) => values.add_inline(at_target_path(path, text, is_literal)),
        (Some(text), None) => values.add_inline(text),
        // One value from a Secret is nearly always a password, which the chart only needs to have.
        (None, Some(path)) if kind == "Secret" => values.set_string.push(pair(path, "$SECRET")),
        (None, _) => {
            let reason = format!("its valuesFrom {kind} {name} cannot be read here");
            // A release is meant to work without its optional values.
            return Err(if reference.get("optional").is_true() {
                Gap::in_objects(reason)
            } else {
                Gap::in_changes(reason)
            });
        }
    }
    Ok(())
}

/// The values that set one path, which later values override. Its text is read as `--set` would, unless it is in quotes.
fn at_target_path(path: &str, text: &str, is_literal: bool) -> Json {
    let is_in = |quote| text.starts_with(quote) && text.ends_with(quote);
    let mut value = match text.parse() {
        _ if is_literal => text.into(),
        _ if is_in('"') || is_in('\'') => text.trim_matches(['"', '\'']).into(),
        Ok(typed @ (Json::Bool(_) | Json::Null)) => typed,
        _ => text.parse::<i64>().map_or(text.into(), Json::from),
    };
    for key in path.replace(r"\.", "\0").rsplit('.') {
        value = json!({key.replace('\0', "."): value});
    }
    value
}

fn release_name(deployer: &Deployer) -> String {
    let spec = deployer.spec();
    let own = &deployer.object.name;
    shortened(
        match (
            spec.get("releaseName").as_str(),
            spec.get("targetNamespace").as_str(),
        ) {
            (Some(name), _) => name.into(),
            (None, Some(namespace)) => format!("{namespace}-{own}"),
            (None, None) => own.to_string(),
        },
    )
}

/// Flux keeps the first 40 characters of a name that is too long for Helm, and adds 12 of its hash.
fn shortened(name: String) -> String {
    if name.len() <= LONGEST_RELEASE_NAME {
        return name;
    }
    let digits = text::short_hash(&name, 12);
    format!("{}-{digits}", &name[..name.floor_char_boundary(40)])
}
