//! Whether a workload's manifest sets `spec.replicas`.

use serde::Deserialize;

use super::common::{LAST_APPLIED, Provenance, is_exported};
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
    let replicas = root.at(&["spec", "replicas"]);
    if provenance == Provenance::Manifest && !is_exported(root) {
        return !replicas.is_null();
    }
    let metadata = root.get("metadata");
    let managed_fields = metadata.get("managedFields").items();
    managed_fields
        .iter()
        .any(|entry| applies_replicas(entry, replicas))
        || last_applied_replicas(metadata).is_some()
}

/// Whether it is the manifest that keeps the workload at zero, and not someone who scaled it there.
pub fn is_pinned_at_zero(root: &Value, provenance: Provenance) -> bool {
    let replicas = root.at(&["spec", "replicas"]);
    if !matches!(replicas.int(), Ok(Some(0))) {
        return false;
    }
    if provenance == Provenance::Manifest && !is_exported(root) {
        return true;
    }
    let metadata = root.get("metadata");
    let mut managed_fields = metadata.get("managedFields").items().iter();
    managed_fields.any(|entry| applies_replicas(entry, replicas))
        || last_applied_replicas(metadata) == Some(0)
}

/// Whether it was a write to `/scale` that last set the replicas.
pub fn was_scaled(root: &Value) -> bool {
    let mut managed_fields = root.at(&["metadata", "managedFields"]).items().iter();
    managed_fields
        .any(|entry| entry.get("subresource").as_str() == Some("scale") && owns_replicas(entry))
}

pub fn owns_replicas(entry: &Value) -> bool {
    entry.at(&["fieldsV1", "f:spec", "f:replicas"]).is_map()
}

/// Whether an entry of `managedFields` shows that its manager wrote the replicas from a manifest.
fn applies_replicas(entry: &Value, replicas: &Value) -> bool {
    let manager = entry.get("manager").as_str().unwrap_or_default();
    if !owns_replicas(entry)
        || manager.starts_with("handover")
        || !entry.get("subresource").is_null()
    {
        return false;
    }
    let is_apply = entry.get("operation").as_str() == Some("Apply");
    if is_apply && !owns_defaults(entry) {
        return true;
    }
    // An update also owns what was defaulted, which is 1.
    (is_apply || PATCHING_TOOLS.contains(&manager))
        && replicas.int().is_ok_and(|replicas| replicas != Some(1))
}

/// Before its first server-side apply, a tool relabels its earlier updates as an apply. That entry still owns what was defaulted.
fn owns_defaults(entry: &Value) -> bool {
    let pod = entry.at(&["fieldsV1", "f:spec", "f:template", "f:spec"]);
    ["f:schedulerName", "f:dnsPolicy", "f:restartPolicy"]
        .iter()
        .all(|field| pod.get(field).is_map())
}

fn last_applied_replicas(metadata: &Value) -> Option<i64> {
    let json = metadata.at(&["annotations", LAST_APPLIED]).as_str()?;
    // Searching is much cheaper than parsing.
    if !json.contains("\"replicas\"") {
        return None;
    }
    let applied: LastApplied = serde_json::from_str(json).ok()?;
    applied.spec?.replicas
}
