//! Makes a copy of a bundle that is safe to share.

use std::collections::BTreeSet;

use serde_json::{Map, Value as Json, json};

use super::bundle::{Bundle, namespace_of};
use crate::document::Value;
use crate::index::View;
use crate::model::autoscaler::Autoscaler;
use crate::model::decode::{self, OwnLabels, Provenance};
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::object::Typed;

/// Fields that may hold secrets, and that no diagnosis reads.
const DROPPED_FIELDS: [&str; 12] = [
    "command",
    "args",
    "envFrom",
    "exec",
    "httpHeaders",
    "lifecycle",
    "volumes",
    "volumeMounts",
    "imagePullSecrets",
    "terminated",
    "data",
    "images",
];
const KEPT_ANNOTATION_PREFIXES: [&str; 8] = [
    "scaleguard.dev/",
    "autoscaling.",
    "sidecar.istio.io/proxy",
    "sidecar.istio.io/inject",
    "linkerd.io/inject",
    "config.linkerd.io/proxy-",
    "scaledobject.keda.sh/",
    "validations.keda.sh/",
];
/// The rest of a KEDA trigger's metadata may hold a connection string.
const KEPT_TRIGGER_METADATA: [&str; 4] = ["type", "value", "containerName", "query"];
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// A `List` of the documents that bear on `autoscaler`, with no environment value, argument or secret.
pub fn scrubbed_list(bundle: &Bundle, view: &View, autoscaler: Typed<Autoscaler>) -> Json {
    let budgets = view.budgets_claimed(&view.scale_target(&autoscaler.target));
    let consumers: BTreeSet<_> = budgets
        .into_iter()
        .flat_map(|budget| view.consumers(budget))
        .collect();
    let mut items = Vec::new();
    for document in &bundle.documents {
        if is_relevant(document, autoscaler, &consumers) {
            let mut copy = document.to_json();
            scrub(&mut copy);
            items.push(copy);
        }
    }
    json!({"apiVersion": "v1", "kind": "List", "items": items})
}

/// Keeps the autoscaler's namespace, the other consumers of its budgets, and nothing of a kind that no diagnosis reads.
fn is_relevant(document: &Value, autoscaler: Typed<Autoscaler>, consumers: &BTreeSet<Id>) -> bool {
    let namespace = &autoscaler.id().namespace;
    if let Some("Pod" | "PodMetrics" | "Event") = document.get("kind").as_str() {
        return namespace_of(document) == namespace;
    }
    let Ok(Some(object)) =
        decode::object(document, "default", Provenance::Manifest, OwnLabels::Keep)
    else {
        // The items of the metrics APIs have no kind.
        return !document.get("timestamp").is_null() || !document.get("metricName").is_null();
    };
    let target = object.checked_under();
    if consumers.contains(target) {
        return true;
    }
    let id = &object.meta.id;
    let is_another_namespace = kinds::NAMESPACE.is(id) && id.name != *namespace;
    let is_in_scope =
        id.namespace == *namespace || (id.namespace.is_empty() && !is_another_namespace);
    let is_read =
        (kinds::of(id).is_some() && !object.is_only_referenced()) || *target == autoscaler.target;
    is_in_scope && is_read
}

fn scrub(value: &mut Json) {
    match value {
        Json::Array(items) => {
            for item in items {
                scrub(item);
            }
        }
        Json::Object(fields) => {
            fields.retain(|key, _| !DROPPED_FIELDS.contains(&key.as_str()));
            for (key, value) in fields {
                scrub_field(key, value);
            }
        }
        _ => {}
    }
}

fn scrub_field(key: &str, value: &mut Json) {
    match (key, value) {
        // A label may have the name of a dropped field.
        ("labels" | "matchLabels" | "nodeSelector", _) => {}
        ("env", Json::Array(variables)) => {
            for variable in variables {
                *variable = json!({"name": variable["name"]});
            }
        }
        ("fieldsV1", fields) => {
            *fields = json!({"f:spec": {"f:replicas": fields["f:spec"]["f:replicas"]}})
        }
        ("httpGet", probe) => *probe = json!({"port": probe["port"]}),
        ("annotations", Json::Object(annotations)) => scrub_annotations(annotations),
        ("triggers", Json::Array(triggers)) => {
            for trigger in triggers {
                if let Some(Json::Object(metadata)) = trigger.get_mut("metadata") {
                    metadata.retain(|key, _| KEPT_TRIGGER_METADATA.contains(&key.as_str()));
                }
            }
        }
        (_, value) => scrub(value),
    }
}

fn scrub_annotations(annotations: &mut Map<String, Json>) {
    let last_applied = annotations
        .get(LAST_APPLIED)
        .and_then(|text| serde_json::from_str::<Json>(text.as_str()?).ok());
    annotations.retain(|key, _| {
        KEPT_ANNOTATION_PREFIXES
            .iter()
            .any(|prefix| key.starts_with(prefix))
    });
    if let Some(last_applied) = last_applied {
        let replicas_only = json!({"spec": {"replicas": last_applied["spec"]["replicas"]}});
        annotations.insert(LAST_APPLIED.into(), replicas_only.to_string().into());
    }
}
