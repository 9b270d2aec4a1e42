//! Whether a workload's manifest sets `spec.replicas`.

use serde::Deserialize;

use super::common::{Provenance, is_exported};
use crate::document::Value;

/// Tools that patch from a manifest without leaving a copy of it on the object.
const PATCHING_TOOLS: [&str; 4] = ["helm", "helm-controller", "Helm", "terraform"];

#[derive(Deserialize)]
struct LastApplied {
    spec: Option<AppliedSpec>,
}

#[derive(Deserialize)]
struct AppliedSpec {
    replicas: Option<i64>,
}

/// In a cluster the field is always there, by default or from the autoscaler, so only its history tells.
pub fn is_pinned(root: &Value, provenance: Provenance) -> bool {
    let (metadata, replicas) = (root.get("metadata"), root.at(&["spec", "replicas"]));
    if provenance == Provenance::Manifest && !is_exported(root) {
        return !replicas.is_null();
    }
    let applies_it = |entry: &Value| {
        let manager = entry.get("manager").as_str().unwrap_or_default();
        // An update also owns what was defaulted, which is 1.
        let wrote_it = entry.get("operation").as_str() == Some("Apply")
            || (PATCHING_TOOLS.contains(&manager)
                && replicas.int().is_ok_and(|replicas| replicas != Some(1)));
        wrote_it
            && !manager.starts_with("handover")
            && entry.get("subresource").is_null()
            && entry.at(&["fieldsV1", "f:spec", "f:replicas"]).is_map()
    };
    let last_applied = metadata
        .at(&[
            "annotations",
            "kubectl.kubernetes.io/last-applied-configuration",
        ])
        .as_str()
        .filter(|json| json.contains("\"replicas\""));
    metadata.get("managedFields").items().iter().any(applies_it)
        || last_applied
            .and_then(|json| {
                serde_json::from_str::<LastApplied>(json)
                    .ok()?
                    .spec?
                    .replicas
            })
            .is_some()
}
