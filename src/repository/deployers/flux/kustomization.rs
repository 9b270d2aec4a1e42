//! The root that a Flux Kustomization deploys. Like Flux, this edits the folder's own kustomization, or generates one.

use std::path::Path;
use std::sync::Arc;

use itertools::iproduct;
use serde_json::json;

use super::lookup;
use super::substitute::Variables;
use crate::document::Value;
use crate::model::id::Id;
use crate::repository::boundary::Boundary;
use crate::repository::cache::RepositoryCache;
use crate::repository::deployers::deployer::{Deployer, NotRendered};
use crate::repository::find::listing::{Entry, GITIGNORE, Lister};
use crate::repository::gap::Gap;
use crate::repository::paths::has_extension;
use crate::repository::render::kustomize::kustomization::{Kustomization, file_in};
use crate::repository::root::{Renderer, Root};
use crate::repository::source::Source;

/// For one rule under `ignore`, whose alternatives multiply.
const MOST_PATTERNS: usize = 1000;

/// `None` for a document that names no source, which is a patch.
pub fn root(deployer: &Deployer, cache: &RepositoryCache) -> Option<Result<Root, NotRendered>> {
    let source_ref = deployer.spec().get("sourceRef").present()?;
    Some(
        lookup::source_url(deployer, source_ref, cache)
            .and_then(|url| local_root(deployer, &url, cache)),
    )
}

fn local_root(
    deployer: &Deployer,
    url: &str,
    cache: &RepositoryCache,
) -> Result<Root, NotRendered> {
    let spec = deployer.spec();
    let checkout = cache.checkout();
    let folder = checkout.source(url, &spec.get("path").to_text())?;
    let boundary = &cache.found.boundary;
    let mut kustomization = Kustomization::read(&folder, boundary)
        .unwrap_or_else(|| Kustomization::generated(&folder, manifests_under(&folder, boundary)));
    edit(&mut kustomization, spec);

    let renderer = Renderer::kustomize(kustomization, cache);
    let mut root = deployer.root((url, &folder), &cache.options.namespace, renderer, cache);
    if let Some(post_build) = spec.get("postBuild").present() {
        root.after_rendering = Some(Arc::new(variables(deployer, post_build, cache)));
    }
    // Each cluster has a Kustomization called `apps`.
    root.lineage.may_repeat = true;
    root.replicas_ignored = replicas_ignored(spec);
    for field in ["patchesStrategicMerge", "patchesJson6902"] {
        if !spec.get(field).items().is_empty() {
            root.gaps.push(Gap::in_changes(format!(
                "its {field} is not applied: move that to patches"
            )));
        }
    }
    Ok(root)
}

fn edit(kustomization: &mut Kustomization, spec: &Value) {
    for (from, to) in [
        ("targetNamespace", "namespace"),
        ("namePrefix", "namePrefix"),
        ("nameSuffix", "nameSuffix"),
    ] {
        if let Some(value) = spec.get(from).as_str().filter(|value| !value.is_empty()) {
            kustomization.set(to, value.into());
        }
    }
    for field in ["patches", "images"] {
        kustomization.append(field, spec.get(field).items().iter().map(Value::to_json));
    }
    kustomization.append_components(spec);

    // Unlike Kustomize's `commonAnnotations`, these go on the objects alone, and not on their pod templates.
    for (field, kind) in [
        ("annotations", "AnnotationsTransformer"),
        ("labels", "LabelTransformer"),
    ] {
        if let Some(pairs) = spec.at(&["commonMetadata", field]).present() {
            let transformer = json!({
                "apiVersion": "builtin",
                "kind": kind,
                "metadata": {"name": "common-metadata"},
                field: pairs.to_json(),
                "fieldSpecs": [{"path": format!("metadata/{field}"), "create": true}],
            });
            kustomization.append("transformers", [format!("{transformer}\n").into()]);
        }
    }
}

/// A target's fields are regular expressions, of which alternatives and `.*` are understood. Its selectors are taken to match.
fn replicas_ignored(spec: &Value) -> Vec<Id> {
    let mut patterns = Vec::new();
    for rule in spec.get("ignore").items() {
        if !rule
            .get("paths")
            .items()
            .iter()
            .any(|path| path.as_str() == Some("/spec/replicas"))
        {
            continue;
        }
        let [groups, kinds, namespaces, names] =
            ["group", "kind", "namespace", "name"].map(|key| {
                let written = rule
                    .at(&["target", key])
                    .as_str()
                    .filter(|text| !text.is_empty());
                let alternatives = written
                    .unwrap_or(".*")
                    .trim_matches(['^', '$', '(', ')'])
                    .split('|');
                alternatives
                    .map(|each| each.replace(".*", "*"))
                    .collect::<Vec<_>>()
            });
        let all = iproduct!(&groups, &kinds, &namespaces, &names).take(MOST_PATTERNS);
        patterns.extend(
            all.map(|(group, kind, namespace, name)| Id::new(group, kind, namespace, name)),
        );
    }
    patterns
}

/// Every manifest under `folder`, where a folder that has a kustomization stands for all that is in it.
fn manifests_under(folder: &Path, boundary: &Boundary) -> Vec<String> {
    let lister = Lister {
        ignore_files: &[GITIGNORE, ".sourceignore"],
        is_wanted: &|Entry { path, .. }| {
            let name = path.file_name().unwrap_or_default();
            let parent = path.parent();
            !name.as_encoded_bytes().starts_with(b".")
                && parent.is_none_or(|parent| parent == folder || file_in(parent).is_none())
        },
        ..Lister::of(boundary)
    };
    let listing = lister.list(folder);
    let is_resource = |entry: &&Entry| {
        if entry.is_folder {
            return file_in(&entry.path).is_some();
        }
        // A link that leads outside is listed, so that it is named when it is taken out again.
        let is_manifest = |text: &str| text.contains("apiVersion") && text.contains("kind");
        has_extension(&entry.path, &["yaml", "yml"])
            && (!boundary.holds(&entry.path)
                || Source::open(&entry.path).is_ok_and(|source| is_manifest(&source.text)))
    };
    let resources = listing
        .entries
        .iter()
        .chain(&listing.outside)
        .filter(is_resource);
    resources
        .filter_map(|entry| entry.path.strip_prefix(folder).ok())
        .map(|relative| format!("./{}", relative.display()))
        .collect()
}

/// Later ConfigMaps win over earlier ones, and `substitute` over all. What a Secret would give stays unknown.
fn variables(deployer: &Deployer, post_build: &Value, cache: &RepositoryCache) -> Variables {
    let mut variables = Variables::default();
    let mut maps = Vec::new();
    for reference in post_build.get("substituteFrom").items() {
        if reference.get("kind").as_str() != Some("ConfigMap") {
            variables.may_be_more = true;
            continue;
        }
        let found = lookup::config_map(deployer, &reference.get("name").to_text(), cache);
        variables.may_be_more |= found.is_none() && !reference.get("optional").is_true();
        maps.extend(found.map(|(config_map, _)| config_map.get("data")));
    }
    maps.push(post_build.get("substitute"));
    let entries = maps.into_iter().flat_map(Value::entries);
    variables
        .known
        .extend(entries.map(|(name, value)| (name.clone(), value.to_text())));
    variables
}
