//! Reads the `helm` block of an Application's source.

use std::path::PathBuf;
use std::sync::Arc;

use super::application::sources;
use crate::document::Value;
use crate::repository::boundary::Boundary;
use crate::repository::cache::RepositoryCache;
use crate::repository::deployers::deployer::{Deployer, NotRendered};
use crate::repository::find::listing::matching;
use crate::repository::gap::Gap;
use crate::repository::paths::joined;
use crate::repository::render::helm::chart::Chart;
use crate::repository::render::helm::release::Release;
use crate::repository::render::helm::values::{Values, pair};
use crate::text;

/// The release of a source whose chart is not here. `None` if the source gives it no values.
pub fn without_chart(
    application: &Deployer,
    source: &Value,
    cache: &RepositoryCache,
) -> Option<Release> {
    source.get("helm").present()?;
    release(
        application,
        source,
        Chart::unavailable(),
        cache,
        &mut Vec::new(),
    )
    .ok()
}

pub fn release(
    application: &Deployer,
    source: &Value,
    chart: Arc<Chart>,
    cache: &RepositoryCache,
    gaps: &mut Vec<Gap>,
) -> Result<Release, NotRendered> {
    let helm = source.get("helm");
    let files = ValuesFiles {
        application,
        chart: &chart,
        cache,
    };
    let mut values = Values::of_files(files.all(helm, gaps)?);
    match helm
        .get("valuesObject")
        .present()
        .or(helm.get("values").present())
    {
        Some(map) if map.is_map() => values.add_inline(map.to_json()),
        Some(text) => values.add_inline(text.to_text()),
        None => {}
    }
    for parameter in helm.get("parameters").items() {
        let list = if parameter.get("forceString").is_true() {
            &mut values.set_string
        } else {
            &mut values.set
        };
        let value = with_environment(&parameter.get("value").to_text(), application);
        list.push(pair(&parameter.get("name").to_text(), &value));
    }
    if !helm.get("fileParameters").items().is_empty() {
        gaps.push(Gap::in_changes("its fileParameters are not applied"));
    }

    let mut capabilities = cache.options.capabilities.clone();
    if let Some(version) = helm
        .get("kubeVersion")
        .as_str()
        .filter(|version| text::is_kubernetes_version(version))
    {
        capabilities.kubernetes_version = Some(version.into());
    }
    let api_versions = helm.get("apiVersions").items().iter();
    capabilities
        .api_versions
        .extend(api_versions.map(|each| each.to_text().into()));
    let name = helm
        .get("releaseName")
        .as_str()
        .filter(|name| !name.is_empty());
    Ok(Release {
        chart,
        name: name.unwrap_or(&application.object.name).into(),
        values,
        capabilities,
        declared: application.declared(),
    })
}

/// The variables of Argo CD's build environment that a manifest alone settles.
fn with_environment(text: &str, application: &Deployer) -> String {
    let namespace = application
        .spec()
        .at(&["destination", "namespace"])
        .to_text();
    let mut text = text.to_owned();
    for (name, value) in [
        ("ARGOCD_APP_NAMESPACE", &namespace),
        ("ARGOCD_APP_NAME", &application.object.name),
    ] {
        text = text
            .replace(&format!("${{{name}}}"), value)
            .replace(&format!("${name}"), value);
    }
    text
}

struct ValuesFiles<'a> {
    application: &'a Deployer,
    chart: &'a Chart,
    cache: &'a RepositoryCache<'a>,
}

impl ValuesFiles<'_> {
    fn all(&self, helm: &Value, gaps: &mut Vec<Gap>) -> Result<Vec<PathBuf>, NotRendered> {
        let mut found = Vec::new();
        let may_be_missing =
            helm.get("ignoreMissingValueFiles").is_true() || self.chart.files.is_empty();
        for written in helm.get("valueFiles").items() {
            let name = with_environment(&written.to_text(), self.application);
            match self.named(&name) {
                None => gaps.push(Gap::in_changes(format!(
                    "its values file {name} is not in this repository"
                ))),
                Some(files) if files.is_empty() && !may_be_missing => {
                    return Err(NotRendered::MissingValuesFile(name.into()));
                }
                Some(files) => found.extend(files.into_iter().map(|file| (file, is_glob(&name)))),
            }
        }
        // A file that is also named itself keeps that place, and is not read again for a glob.
        let mut files = Vec::new();
        for (file, is_from_a_glob) in &found {
            let is_repeat = files.contains(file) || found.contains(&(file.clone(), false));
            if !(*is_from_a_glob && is_repeat) {
                files.push(file.clone());
            }
        }
        Ok(files)
    }

    /// A name that starts with `/` or `$REF/` is relative to the repository's top, and any other to the chart.
    /// `None` if it leads to somewhere else than this repository.
    fn named(&self, name: &str) -> Option<Vec<PathBuf>> {
        let checkout = self.cache.checkout();
        if name.contains("://") {
            return None;
        }
        let (start, relative) = match name.split_once('/') {
            Some(("", rest)) => (None, rest),
            Some((first, rest)) if first.starts_with('$') => {
                let lender = sources(self.application)
                    .iter()
                    .find(|source| source.get("ref").as_str() == Some(&first[1..]));
                if lender.is_some_and(|source| {
                    checkout.is_another_repository(&source.get("repoURL").to_text())
                }) {
                    return None;
                }
                (None, rest)
            }
            _ if self.chart.files.is_empty() => return None,
            _ => (Some(&self.chart.folder), name),
        };
        let of_remote_chart = Boundary::only(&self.chart.folder);
        let boundary = match (start, &self.chart.remote) {
            (Some(_), Some(_)) => &of_remote_chart,
            _ => &checkout.boundary,
        };
        let mut files = match (start, is_glob(relative)) {
            (Some(chart), false) => vec![joined(chart, relative)],
            (Some(chart), true) => matching(boundary, chart, relative)
                .into_iter()
                .map(|(_, path)| path)
                .collect(),
            (None, false) => checkout.find(relative).into_iter().collect(),
            (None, true) => checkout
                .matching(relative)
                .into_iter()
                .map(|(_, path)| path)
                .collect(),
        };
        if !files.iter().all(|file| boundary.holds(file)) {
            return None;
        }
        files.retain(|file| file.is_file());
        Some(files)
    }
}

fn is_glob(name: &str) -> bool {
    name.contains(['*', '?', '['])
}
