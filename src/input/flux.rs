//! The root that a Flux HelmRelease deploys.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::checkout::{Checkout, NotRendered};
use super::helm::HelmValues;
use super::paths::real;
use super::render::{Renderer, Root};
use crate::model::git_ops::{GitRepository, HelmRelease};
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::loaded::LoadedSource;
use crate::model::object::Typed;
use crate::text::Text;

/// The real path of the chart's folder is added to `folders`, even if it cannot be rendered.
pub fn root(
    id: &Id,
    release: &HelmRelease,
    sources: &[LoadedSource],
    checkout: &Checkout,
    folders: &mut BTreeSet<PathBuf>,
) -> Result<Root, NotRendered> {
    if let Some(url) = git_url(&release.source_name, sources)
        && checkout.is_another_repository(url)
    {
        return Err(NotRendered::OtherRepository(url.clone()));
    }
    if release.source_kind != kinds::GIT_REPOSITORY.name {
        return Err(NotRendered::RemoteChart);
    }
    let folder = checkout.find(&release.chart)?;
    folders.insert(real(&folder));
    if let Some(field) = release.unsupported_field {
        return Err(NotRendered::UnsupportedField(field));
    }
    let values = HelmValues {
        files: release
            .values_files
            .iter()
            .map(|file| checkout.find(file))
            .collect::<Result<_, _>>()?,
        inline: release.inline_values.clone(),
        ..HelmValues::default()
    };
    Ok(Root {
        name: format!("{}/{}", id.kind, id.name),
        folder,
        namespace: release
            .target_namespace
            .as_ref()
            .unwrap_or(&id.namespace)
            .to_string(),
        renderer: Renderer::Helm {
            release: release_name(id, release),
            values,
        },
    })
}

fn release_name(id: &Id, release: &HelmRelease) -> String {
    match (&release.release_name, &release.target_namespace) {
        (Some(name), _) => name.to_string(),
        (None, Some(namespace)) => format!("{namespace}-{}", id.name),
        (None, None) => id.name.to_string(),
    }
}

/// The address of the GitRepository of this name, if that is among the manifests.
fn git_url<'a>(name: &str, sources: &'a [LoadedSource]) -> Option<&'a Text> {
    let objects = sources.iter().flat_map(|source| &source.objects);
    let repository = objects
        .filter_map(Typed::<GitRepository>::of)
        .find(|repository| repository.id().name == name)?;
    Some(&repository.spec().url)
}
