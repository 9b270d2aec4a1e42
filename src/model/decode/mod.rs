//! The one decoder that serves files, watches and reviews.

mod behavior;
mod budget;
mod ecosystem;
mod hpa;
mod keda;
mod namespace;
mod pinned;
mod scheduling;
mod spec_reader;
mod usage;
mod workload;

use super::declarations::Declarations;
use super::id::{Id, group_of};
use super::kinds::{self, Kind};
use super::object::{Incidental, Meta, MetricsApi, Object, Spec};
use crate::document::{Read, Value};
use crate::text;

pub use self::workload::pod;

/// Where a document comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Provenance {
    /// As its author wrote it.
    Manifest,
    /// Defaulted and validated by an API server.
    Cluster,
}

/// Decodes a document that names its own kind. `None` if it is no object that a rule could read.
pub fn object<'a>(root: &'a Value, namespace: &str, provenance: Provenance) -> Read<'a, Option<Object>> {
    let Some(kind) = root.get("kind").as_str() else { return Ok(None) };
    match root.get("apiVersion").as_str() {
        Some(api_version) => object_of(api_version, kind, root, namespace, provenance),
        None if kinds::named(kind).is_some() && root.get("metadata").is_map() => {
            Err(root.get("kind").mismatch(format!("is {kind}, but the object has no apiVersion")))
        }
        None => Ok(None),
    }
}

/// Decodes an item of an API server's list, which omits the kind.
pub fn listed<'a>(kind: &Kind, root: &'a Value) -> Read<'a, Option<Object>> {
    object_of(&kind.api_version(), kind.name, root, "", Provenance::Cluster)
}

fn object_of<'a>(
    api_version: &str,
    kind: &str,
    root: &'a Value,
    namespace: &str,
    provenance: Provenance,
) -> Read<'a, Option<Object>> {
    let metadata = root.get("metadata");
    let mut id = Id::new(group_of(api_version), kind, "", "");
    let known = kinds::of(&id);
    if known.is_none() {
        // A kind of ours in another built-in group would be refused, and must not pass unseen.
        if let Some(meant) = kinds::named(kind).filter(|_| kinds::is_built_in(&id.group)) {
            return Err(root
                .get("apiVersion")
                .mismatch(format!("is {api_version}, where Kubernetes serves no {kind}: use {}", meant.api_version())));
        }
        if kinds::is_built_in(&id.group) || metadata.get("name").as_str().is_none() {
            return Ok(None);
        }
    }
    let written_name = metadata.get("name").as_str().unwrap_or_default();
    match known {
        Some(&kinds::AUTOSCALER_STATUS) if written_name != kinds::AUTOSCALER_STATUS_NAME => return Ok(None),
        Some(&kinds::API_SERVICE) if !written_name.ends_with(".metrics.k8s.io") => return Ok(None),
        _ => {}
    }
    let name = metadata.map()?.get("name").text()?.or(metadata.get("generateName").text()?);
    id.name =
        name.filter(|name| !name.is_empty()).ok_or_else(|| root.mismatch(format!("the {kind} has no metadata.name")))?.into();
    if known.is_none_or(|kind| kind.namespaced) {
        id.namespace = metadata.get("namespace").text()?.filter(|written| !written.is_empty()).unwrap_or(namespace).into();
    }
    let spec = match known {
        Some(&kinds::HPA) => Spec::Autoscaler(hpa::decode(root, api_version, &id, provenance)?),
        Some(&kinds::SCALED_OBJECT) => Spec::Autoscaler(keda::decode(root, &id)?),
        Some(&kinds::LIMIT_RANGE) => Spec::LimitRange(namespace::limit_range(root)?),
        Some(&kinds::NAMESPACE) => Spec::Namespace(namespace::namespace(root, &id)),
        Some(&kinds::BUDGET) => Spec::Budget(budget::decode(root, provenance)?),
        Some(&kinds::USAGE) => Spec::Usage(Box::new(usage::decode(root, &id, provenance)?)),
        Some(&kinds::VPA) => match ecosystem::vpa(root, &id)? {
            Some(vpa) => Spec::Vpa(vpa),
            None => return Ok(None),
        },
        Some(&kinds::CANARY) => match ecosystem::canary(root, &id)? {
            Some(canary) => Spec::Canary(canary),
            None => return Ok(None),
        },
        Some(&kinds::QUOTA) => Spec::Quota(namespace::quota(root)?),
        Some(&kinds::DISRUPTION_BUDGET) => Spec::DisruptionBudget(namespace::disruption(root, api_version)?),
        Some(&kinds::NODE) => Spec::Node(scheduling::node(root)?),
        Some(&kinds::API_SERVICE) => Spec::MetricsApi(MetricsApi { available: has_condition(root, "Available") }),
        Some(&kinds::NODE_POOL | &kinds::AUTOSCALER_STATUS) => Spec::NodeAutoscaler,
        None if id.group == kinds::NODE_POOL.group => Spec::NodeAutoscaler,
        _ => Spec::Workload(workload::decode(root, known, &id, provenance)?),
    };
    let controller = metadata.get("ownerReferences").items().iter().find(|owner| owner.get("controller").is_true());
    let meta = Meta {
        owner: controller.map(|owner| reference(owner, &id.namespace)),
        id,
        api_version: api_version.into(),
        deleting: !metadata.get("deletionTimestamp").is_null(),
        declared: Declarations::read(metadata.get("annotations").map()?),
        origin: Incidental(None),
        uid: Incidental(metadata.get("uid").to_text()),
    };
    Ok(Some(Object { meta, spec }))
}

/// Whether a manifest is the output of `kubectl get`.
fn is_exported(root: &Value) -> bool {
    ["resourceVersion", "uid"].iter().all(|key| !root.at(&["metadata", key]).is_null())
}

fn has_condition(root: &Value, kind: &str) -> bool {
    root.at(&["status", "conditions"])
        .items()
        .iter()
        .any(|condition| condition.get("type").as_str() == Some(kind) && condition.get("status").as_str() == Some("True"))
}

/// The object that a map of `apiVersion`, `kind` and `name` refers to.
fn reference(node: &Value, namespace: &str) -> Id {
    let text = |key| node.get(key).as_str().unwrap_or_default();
    Id::referenced(text("apiVersion"), text("kind"), namespace, text("name"))
}

/// Refuses a key that is not among `known`, so that a slip cannot pass for an absent field.
pub fn only_keys<'a>(node: &'a Value, known: &[&str]) -> Read<'a, &'a Value> {
    match node.map()?.entries().iter().find(|(key, _)| !known.contains(&key.as_str())) {
        Some((key, value)) => Err(value.mismatch(format!("is not a known key; {}", text::suggest(key, known)))),
        None => Ok(node),
    }
}
