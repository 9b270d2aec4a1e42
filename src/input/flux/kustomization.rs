//! The root that a Flux Kustomization deploys. Like Flux, this edits the folder's own kustomization, or generates one.

use std::collections::BTreeMap;
use std::path::Path;

use ignore::WalkBuilder;
use serde_json::json;

use super::lookup;
use crate::document::Value;
use crate::input::deployer::{Deployer, NotRendered};
use crate::input::files::source::Source;
use crate::input::kustomize::kustomization::{Kustomization, file_in};
use crate::input::kustomize::reach::Reach;
use crate::input::output::Gap;
use crate::input::paths::has_extension;
use crate::input::root::{Renderer, Root};
use crate::input::surroundings::Surroundings;
use crate::text::Text;

/// `None` for a document that names no source, which is a patch.
pub fn root(deployer: &Deployer, surroundings: &Surroundings) -> Option<Result<Root, NotRendered>> {
    let source_ref = deployer.spec().get("sourceRef").present()?;
    Some(
        lookup::check_source(deployer, source_ref, surroundings)
            .and_then(|()| local_root(deployer, surroundings)),
    )
}

fn local_root(deployer: &Deployer, surroundings: &Surroundings) -> Result<Root, NotRendered> {
    let spec = deployer.spec();
    let path = spec.get("path").to_text();
    let folder = surroundings
        .checkout()
        .find(&path)
        .filter(|found| found.is_dir());
    let folder = folder.ok_or(NotRendered::MissingSource(path))?;
    let mut kustomization = Kustomization::read(&folder)
        .unwrap_or_else(|| Kustomization::generated(&folder, manifests_under(&folder)));
    edit(&mut kustomization, spec);

    let renderer = Renderer::Kustomize {
        reach: Box::new(Reach::of(kustomization)),
        variables: spec
            .get("postBuild")
            .present()
            .map(|post_build| variables(deployer, post_build, surroundings)),
    };
    let mut root = deployer.root(&folder, &surroundings.options.namespace, renderer);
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
    if let Some(annotations) = spec.at(&["commonMetadata", "annotations"]).present() {
        let transformer = json!({
            "apiVersion": "builtin",
            "kind": "AnnotationsTransformer",
            "metadata": {"name": "common-metadata"},
            "annotations": annotations.to_json(),
            "fieldSpecs": [{"path": "metadata/annotations", "create": true}],
        });
        kustomization.append("transformers", [format!("{transformer}\n").into()]);
    }
}

/// Every manifest under `folder`, where a folder that has a kustomization stands for all that is in it.
fn manifests_under(folder: &Path) -> Vec<String> {
    let top = folder.to_owned();
    let walk = WalkBuilder::new(folder)
        .git_global(false)
        .ignore(false)
        .require_git(false)
        .add_custom_ignore_filename(".sourceignore")
        .sort_by_file_name(Ord::cmp)
        .filter_entry(move |entry| {
            entry
                .path()
                .parent()
                .is_none_or(|parent| parent == top || file_in(parent).is_none())
        })
        .build();
    let mut resources = Vec::new();
    for path in walk.flatten().map(ignore::DirEntry::into_path) {
        let is_resource = if path.is_dir() {
            file_in(&path).is_some()
        } else {
            is_manifest(&path)
        };
        if is_resource && let Ok(relative) = path.strip_prefix(folder) {
            resources.push(format!("./{}", relative.display()));
        }
    }
    resources
}

fn is_manifest(file: &Path) -> bool {
    has_extension(file, &["yaml", "yml"])
        && Source::open(file)
            .is_ok_and(|source| source.text.contains("apiVersion") && source.text.contains("kind"))
}

/// Later ConfigMaps win over earlier ones, and `substitute` over all. What a Secret would give stays unknown.
fn variables(
    deployer: &Deployer,
    post_build: &Value,
    surroundings: &Surroundings,
) -> BTreeMap<Text, Text> {
    let mut maps = Vec::new();
    for reference in post_build.get("substituteFrom").items() {
        if reference.get("kind").as_str() == Some("ConfigMap") {
            let found =
                lookup::config_map(deployer, &reference.get("name").to_text(), surroundings);
            maps.extend(found.map(|config_map| config_map.get("data")));
        }
    }
    maps.push(post_build.get("substitute"));
    let entries = maps.into_iter().flat_map(Value::entries);
    entries
        .map(|(name, value)| (name.clone(), value.to_text()))
        .collect()
}
