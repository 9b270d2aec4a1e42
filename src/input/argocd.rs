//! The roots that an Argo CD Application deploys.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::checkout::{Checkout, NotRendered};
use super::helm::{CHART, HelmValues};
use super::kustomize;
use super::paths::{joined, real};
use super::render::{Renderer, Root};
use crate::model::git_ops::{Application, ApplicationSource, HelmOptions};
use crate::model::id::Id;

/// `None` for a source that needs no rendering: plain files, or one that only lends values files.
/// The real path of the folder that it deploys is added to `folders`, even if it cannot be rendered.
pub fn root(
    id: &Id,
    application: &Application,
    source: &ApplicationSource,
    checkout: &Checkout,
    folders: &mut BTreeSet<PathBuf>,
) -> Result<Option<Root>, NotRendered> {
    let path = match &source.path {
        None if source.reference.is_some() => return Ok(None),
        Some(path) if !checkout.is_another_repository(&source.repo_url) => path,
        _ => return Err(NotRendered::OtherRepository(source.repo_url.clone())),
    };
    let folder = checkout.find(path)?;
    let is_chart = folder.join(CHART).is_file();
    if !is_chart && kustomize::file_in(&folder).is_none() {
        return Ok(None);
    }
    folders.insert(real(&folder));
    if source.changes_output {
        return Err(NotRendered::PluginOrPatches);
    }
    let renderer = if is_chart {
        let release = source.helm.release_name.as_ref().unwrap_or(&id.name);
        Renderer::Helm {
            release: release.to_string(),
            values: values(&source.helm, &folder, checkout)?,
        }
    } else {
        Renderer::Kustomize
    };
    Ok(Some(Root {
        name: format!("{}/{}", id.kind, id.name),
        folder,
        namespace: application.destination_namespace.to_string(),
        renderer,
    }))
}

fn values(
    helm: &HelmOptions,
    chart: &Path,
    checkout: &Checkout,
) -> Result<HelmValues, NotRendered> {
    let mut values = HelmValues {
        inline: helm.inline_values.clone(),
        ..HelmValues::default()
    };
    for name in &helm.value_files {
        match values_file(name, chart, checkout) {
            Some(file) => values.files.push(file),
            None if helm.ignore_missing_value_files => {}
            None => return Err(NotRendered::MissingValuesFile(name.clone())),
        }
    }
    for parameter in &helm.parameters {
        let list = if parameter.force_string {
            &mut values.set_string
        } else {
            &mut values.set
        };
        // Helm would read a bare comma as the start of another value.
        list.push(format!(
            "{}={}",
            parameter.name,
            parameter.value.replace(',', r"\,")
        ));
    }
    Ok(values)
}

/// A name that starts with `/` or `$REF/` is relative to the repository's top, and any other to the chart.
fn values_file(name: &str, chart: &Path, checkout: &Checkout) -> Option<PathBuf> {
    if let Some((first, rest)) = name.split_once('/')
        && (first.is_empty() || first.starts_with('$'))
    {
        return checkout.find(rest).ok();
    }
    let file = joined(chart, name);
    if file.is_file() && checkout.holds(&file) {
        Some(file)
    } else {
        None
    }
}
