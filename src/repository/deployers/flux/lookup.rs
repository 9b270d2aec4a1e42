//! Finds the ConfigMaps and the sources that a Flux object names.

use std::path::{Path, PathBuf};

use crate::document::Value;
use crate::model::loaded::folders_in_common;
use crate::repository::cache::RepositoryCache;
use crate::repository::deployers::deployer::{Deployer, NotRendered};
use crate::repository::paths::joined;
use crate::text::Text;

/// The name that `flux bootstrap` gives the source that holds the cluster's own manifests.
const OWN_SOURCE: &str = "flux-system";

pub fn config_map<'a>(
    deployer: &'a Deployer,
    name: &str,
    cache: &'a RepositoryCache,
) -> Option<Found<'a>> {
    nearest(
        deployer,
        "ConfigMap",
        &deployer.object.namespace,
        name,
        cache,
    )
}

/// The source that a `sourceRef` or a `chartRef` names.
pub fn source<'a>(
    deployer: &'a Deployer,
    reference: &Value,
    cache: &'a RepositoryCache,
) -> Result<&'a Value, NotRendered> {
    let [kind, name] = ["kind", "name"].map(|key| reference.get(key).to_text());
    let namespace = reference.get("namespace").as_str();
    let namespace = namespace.unwrap_or(&deployer.object.namespace);
    // A kustomization often gives a source another namespace than the one that it is written with.
    let found = [namespace, ""]
        .into_iter()
        .find_map(|it| nearest(deployer, &kind, it, &name, cache));
    let (source, _) =
        found.ok_or_else(|| NotRendered::MissingSource(format!("{kind} {name}").into()))?;
    Ok(source)
}

/// An object, with its file unless it was rendered together with the deployer.
type Found<'a> = (&'a Value, Option<&'a PathBuf>);

/// `None` if the repository does not hold it, or holds several that are equally near and differ.
fn nearest<'a>(
    deployer: &'a Deployer,
    kind: &str,
    namespace: &str,
    name: &str,
    cache: &'a RepositoryCache,
) -> Option<Found<'a>> {
    let is_wanted = |object: &Value| {
        let own = object.at(&["metadata", "namespace"]).to_text();
        is_named(object, kind, name) && (namespace.is_empty() || own.is_empty() || own == namespace)
    };
    if let Some(found) = deployer.beside.iter().find(|object| is_wanted(object)) {
        return Some((found, None));
    }
    let mut written: Vec<_> = cache
        .looked_up()
        .iter()
        .filter(|(_, object)| is_wanted(object))
        .collect();
    let top = joined(&deployer.lineage.top, "");
    let nearness = |file: &Path| folders_in_common(&joined(file, ""), &top);
    let most = written.iter().map(|(file, _)| nearness(file)).max()?;
    written.retain(|(file, _)| nearness(file) == most);
    let (file, first) = written.first()?;
    let digest = |object: &Value| ["data", "spec"].map(|key| object.get(key).digest("interval"));
    let is_clear = written
        .iter()
        .all(|(_, other)| digest(other) == digest(first));
    // SOPS leaves the keys readable, and encrypts the values.
    (is_clear && first.get("sops").is_null()).then_some((first, Some(file)))
}

/// The source's address. It is empty for one that no manifest here describes, which may well be this repository.
pub fn source_url(
    deployer: &Deployer,
    source_ref: &Value,
    cache: &RepositoryCache,
) -> Result<Text, NotRendered> {
    let kind = source_ref.get("kind").to_text();
    let name = source_ref.get("name").to_text();
    if kind != "GitRepository" {
        return if name == OWN_SOURCE {
            Ok(Text::default())
        } else {
            Err(NotRendered::OtherSource(kind))
        };
    }
    let written = cache.looked_up().iter().map(|(_, object)| object);
    let repositories = deployer
        .beside
        .iter()
        .chain(written)
        .filter(|object| is_named(object, &kind, &name));
    let urls: Vec<_> = repositories
        .filter_map(|object| object.at(&["spec", "url"]).as_str())
        .collect();
    let checkout = cache.checkout();
    let own = urls.iter().find(|url| !checkout.is_another_repository(url));
    Ok(own.or(urls.first()).copied().unwrap_or_default().into())
}

fn is_named(object: &Value, kind: &str, name: &str) -> bool {
    object.get("kind").as_str() == Some(kind)
        && object.at(&["metadata", "name"]).as_str() == Some(name)
}
