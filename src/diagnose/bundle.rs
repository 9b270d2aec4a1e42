//! The documents that a diagnosis reads, and a copy of them that is safe to share.

use std::sync::Arc;

use serde_json::{Value as Json, json};

use crate::document::{ABSENT, Mismatch, Value};
use crate::index::Index;
use crate::model::Seconds;
use crate::model::decode::{self, Provenance};
use crate::model::id::{Id, group_of};

/// Fields that may hold secrets, and that no diagnosis reads.
const DROPPED: [&str; 12] = [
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
const KEPT_ANNOTATIONS: [&str; 8] = [
    "scaleguard.dev/",
    "autoscaling.",
    "sidecar.istio.io/proxy",
    "sidecar.istio.io/inject",
    "linkerd.io/inject",
    "config.linkerd.io/proxy-",
    "scaledobject.keda.sh/",
    "validations.keda.sh/",
];
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// On a fetched value, the position in `spec.metrics` of the metric that asked for it.
pub const READ_FOR: &str = "scaleguard.dev/metric";

#[derive(Default)]
pub struct Bundle {
    pub documents: Vec<Value>,
    /// What could not be read.
    pub gaps: Vec<String>,
    /// The time of a live reading.
    pub taken: Option<Seconds>,
}

pub fn time(node: &Value) -> Option<Seconds> {
    node.as_str()?.parse().ok().map(jiff::Timestamp::as_second)
}

/// As in `kubectl apply`, what names no namespace is in the default one.
pub fn namespace_of(document: &Value) -> &str {
    document
        .at(&["metadata", "namespace"])
        .as_str()
        .unwrap_or("default")
}

pub fn name_of(document: &Value) -> &str {
    document
        .at(&["metadata", "name"])
        .as_str()
        .unwrap_or_default()
}

impl Bundle {
    pub fn of_kind<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        self.documents
            .iter()
            .filter(move |document| document.get("kind").as_str() == Some(kind))
    }

    /// An empty node if there is no such document.
    pub fn document(&self, id: &Id) -> &Value {
        let is_it = |document: &&Value| {
            document.get("kind").to_text() == id.kind
                && group_of(&document.get("apiVersion").to_text()) == id.group
                && name_of(document) == id.name
                && namespace_of(document) == id.namespace
        };
        self.documents.iter().rfind(is_it).unwrap_or(&ABSENT)
    }

    /// The items of a raw list have no kind, so these go by their shape.
    pub fn pod_metrics(&self) -> impl Iterator<Item = &Value> {
        self.documents.iter().filter(|document| {
            !document.get("containers").is_null() && !document.get("timestamp").is_null()
        })
    }

    /// The values of a custom or external metric.
    pub fn values<'a>(&'a self, metric: &'a str) -> impl Iterator<Item = &'a Value> {
        self.documents.iter().filter(move |document| {
            !document.get("value").is_null()
                && document
                    .get("metricName")
                    .as_str()
                    .or(document.at(&["metric", "name"]).as_str())
                    == Some(metric)
        })
    }

    /// The values of the metric at `position`. Two metrics may share a name, and differ in selector or object.
    pub fn values_for<'a>(
        &'a self,
        metric: &'a str,
        position: usize,
    ) -> impl Iterator<Item = &'a Value> {
        self.values(metric).filter(move |value| {
            value
                .get(READ_FOR)
                .int()
                .ok()
                .flatten()
                .is_none_or(|own| own == position as i64)
        })
    }

    /// For an export, the time of its latest sample or event.
    pub fn now(&self) -> Seconds {
        let latest = |key| {
            self.documents
                .iter()
                .filter_map(|document| time(document.get(key)))
                .max()
        };
        self.taken
            .or_else(|| latest("timestamp"))
            .or_else(|| latest("lastTimestamp"))
            .unwrap_or_else(|| jiff::Timestamp::now().as_second())
    }

    pub fn index(&self) -> Result<Index, String> {
        let decoded = self
            .documents
            .iter()
            .filter(|document| !document.get("kind").to_text().ends_with("Metrics"))
            .filter_map(|document| {
                let named = |mismatch: Mismatch| {
                    format!(
                        "in {} {}, {}",
                        document.get("kind").to_text(),
                        name_of(document),
                        mismatch.describe(document)
                    )
                };
                decode::object(document, "default", Provenance::Manifest)
                    .map_err(named)
                    .transpose()
            });
        decoded.map(|object| object.map(Arc::new)).collect()
    }

    /// A `List` of the documents that `keep` picks, with no environment value, argument or secret.
    pub fn shareable(&self, keep: impl Fn(&Value) -> bool) -> Json {
        let items = self
            .documents
            .iter()
            .filter(|document| keep(document))
            .map(|document| {
                let mut copy = document.to_json();
                scrub(&mut copy);
                copy
            });
        json!({"apiVersion": "v1", "kind": "List", "items": items.collect::<Vec<_>>()})
    }
}

fn scrub(value: &mut Json) {
    if let Some(items) = value.as_array_mut() {
        items.iter_mut().for_each(scrub);
    }
    let Some(map) = value.as_object_mut() else {
        return;
    };
    map.retain(|key, _| !DROPPED.contains(&key.as_str()));
    for (key, value) in map {
        match (key.as_str(), value) {
            ("labels" | "matchLabels" | "nodeSelector", _) => {}
            ("env", Json::Array(variables)) => variables
                .iter_mut()
                .for_each(|variable| *variable = json!({"name": variable["name"]})),
            ("fieldsV1", fields) => {
                *fields = json!({"f:spec": {"f:replicas": fields["f:spec"]["f:replicas"]}})
            }
            ("httpGet", probe) => *probe = json!({"port": probe["port"]}),
            ("annotations", Json::Object(annotations)) => {
                let applied = annotations
                    .get(LAST_APPLIED)
                    .and_then(|text| serde_json::from_str::<Json>(text.as_str()?).ok());
                annotations.retain(|key, _| {
                    KEPT_ANNOTATIONS
                        .iter()
                        .any(|prefix| key.starts_with(prefix))
                });
                annotations.extend(applied.map(|applied| {
                    (
                        LAST_APPLIED.into(),
                        json!({"spec": {"replicas": applied["spec"]["replicas"]}})
                            .to_string()
                            .into(),
                    )
                }));
            }
            // A KEDA trigger may hold a connection string.
            ("triggers", Json::Array(triggers)) => {
                let settings = triggers
                    .iter_mut()
                    .filter_map(|trigger| trigger.get_mut("metadata")?.as_object_mut());
                settings.for_each(|settings| {
                    settings.retain(|key, _| {
                        ["type", "value", "containerName", "query"].contains(&key.as_str())
                    })
                });
            }
            (_, value) => scrub(value),
        }
    }
}
