//! The root that a Flux HelmRelease deploys.

use std::sync::Arc;

use ring::digest::{SHA256, digest};
use serde_json::{Value as Json, json};

use super::common_metadata::CommonMetadata;
use super::lookup;
use crate::document::{Value, placeholders};
use crate::repository::cache::RepositoryCache;
use crate::repository::deployers::deployer::{Deployer, NotRendered};
use crate::repository::gap::Gap;
use crate::repository::render::helm::chart::{CHART, LONGEST_RELEASE_NAME, VALUES};
use crate::repository::render::helm::release::{self, Release, Values};
use crate::repository::root::{Renderer, Root};

const LONGEST_TARGET_PATH: usize = 250;

/// `None` for a document that names no chart, which is a patch.
pub fn root(deployer: &Deployer, cache: &RepositoryCache) -> Option<Result<Root, NotRendered>> {
    let spec = deployer.spec();
    if !spec.get("chartRef").is_null() {
        return Some(Err(NotRendered::RemoteChart));
    }
    let chart = spec.at(&["chart", "spec"]);
    if chart.get("sourceRef").get("kind").as_str()? != "GitRepository" {
        return Some(Err(NotRendered::RemoteChart));
    }
    Some(local_root(deployer, chart, cache))
}

fn local_root(
    deployer: &Deployer,
    chart: &Value,
    cache: &RepositoryCache,
) -> Result<Root, NotRendered> {
    let url = lookup::source_url(deployer, chart.get("sourceRef"), cache)?;
    let spec = deployer.spec();
    let path = chart.get("chart").to_text();
    let checkout = cache.checkout();
    let folder = checkout.source(&url, &path)?;
    if !folder.join(CHART).is_file() {
        return Err(NotRendered::MissingSource(path));
    }

    let mut gaps = Vec::new();
    let mut values = values_files(chart, cache)?;
    for reference in spec.get("valuesFrom").items() {
        gaps.extend(add_values_from(reference, &mut values, deployer, cache).err());
    }
    values.inline.extend(
        spec.get("values")
            .present()
            .map(|inline| inline.to_json().to_string()),
    );
    if !spec.get("postRenderers").items().is_empty() {
        gaps.push(Gap::in_changes("its postRenderers are not applied"));
    }

    let chart = cache.chart(&folder);
    let name = release_name(deployer);
    let release = Release {
        name: if placeholders::is_in(&name) {
            chart.release_name()
        } else {
            name
        },
        chart,
        values,
        capabilities: cache.options.capabilities.clone(),
    };
    let namespace = spec
        .get("targetNamespace")
        .as_str()
        .unwrap_or(&deployer.object.namespace);
    let renderer = Renderer::Helm(Box::new(release));
    let mut root = deployer.root((&url, &folder), namespace, renderer, cache);
    root.gaps.extend(gaps);
    if let Some(metadata) = spec.get("commonMetadata").present() {
        root.after_rendering = Some(Arc::new(CommonMetadata(metadata.to_json())));
    }
    Ok(root)
}

fn values_files(chart: &Value, cache: &RepositoryCache) -> Result<Values, NotRendered> {
    let mut values = Values::default();
    for name in chart.get("valuesFiles").items().iter().map(Value::to_text) {
        values.replace_defaults = true;
        match cache.checkout().find(&name) {
            Some(file) => values.files.push(file),
            None if chart.get("ignoreMissingValuesFiles").is_true() => {}
            None => return Err(NotRendered::MissingValuesFile(name)),
        }
    }
    Ok(values)
}

fn add_values_from(
    reference: &Value,
    values: &mut Values,
    deployer: &Deployer,
    cache: &RepositoryCache,
) -> Result<(), Gap> {
    let kind = reference.get("kind").to_text();
    let name = reference.get("name").to_text();
    let key = reference.get("valuesKey").as_str().unwrap_or(VALUES);
    let config_map = lookup::config_map(deployer, &name, cache).filter(|_| kind == "ConfigMap");
    let text = config_map.and_then(|found| found.at(&["data", key]).as_str());
    let is_literal = reference.get("literal").is_true();
    match (text, reference.get("targetPath").as_str()) {
        (Some(_), Some(path)) if path.len() > LONGEST_TARGET_PATH => {
            return Err(Gap::in_changes(format!(
                "its targetPath is longer than the {LONGEST_TARGET_PATH} characters that Flux takes"
            )));
        }
        // Only Helm can put a value at a position in a list, and that then wins over all others.
        (Some(text), Some(path)) if path.contains('[') || text.starts_with('{') && !is_literal => {
            values.set.push(release::pair(path, text))
        }
        (Some(text), Some(path)) => values
            .inline
            .push(at_target_path(path, text, is_literal).to_string()),
        (Some(text), None) => values.inline.push(text.into()),
        // One value from a Secret is nearly always a password, which the chart only needs to have.
        (None, Some(path)) if kind == "Secret" => {
            values.set_string.push(release::pair(path, "$SECRET"))
        }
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
    let hash = digest(&SHA256, name.as_bytes());
    let digits: String = hash.as_ref()[..6]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    format!("{}-{digits}", &name[..name.floor_char_boundary(40)])
}
