//! The documents that a diagnosis reads.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::json;

use crate::document::{ABSENT, Value};
use crate::index::Index;
use crate::model::Seconds;
use crate::model::decode::{self, Provenance};
use crate::model::id::{Id, group_of};
use crate::model::object::Spec;
use crate::text::Text;

/// On a fetched metric value, the position in `spec.metrics` of the metric that asked for it.
pub const METRIC_POSITION: &str = "scaleguard.dev/metric";

/// Among what is forbidden, the consumers that a budget has in other namespaces.
pub const OTHER_NAMESPACES: &str = "other namespaces";

#[derive(Default)]
pub struct Bundle {
    pub documents: Vec<Value>,
    /// What could not be fetched from the cluster, apart from what is forbidden.
    pub gaps: Vec<String>,
    /// When it was fetched. `None` for an export.
    pub fetched_at: Option<Seconds>,
}

#[derive(Debug, thiserror::Error)]
#[error("in {kind} {name}, {problem}")]
pub struct InvalidObject {
    kind: Text,
    name: String,
    problem: String,
}

pub fn time(value: &Value) -> Option<Seconds> {
    value.as_str()?.parse().ok().map(jiff::Timestamp::as_second)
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
    pub fn of_kind<'a>(&'a self, kind: &str, namespace: &str) -> impl Iterator<Item = &'a Value> {
        self.documents.iter().filter(move |document| {
            document.get("kind").as_str() == Some(kind) && namespace_of(document) == namespace
        })
    }

    /// A null value if there is no such document.
    pub fn document(&self, id: &Id) -> &Value {
        let has_id = |document: &&Value| {
            document.get("kind").to_text() == id.kind
                && group_of(&document.get("apiVersion").to_text()) == id.group
                && name_of(document) == id.name
                && namespace_of(document) == id.namespace
        };
        self.documents.iter().rfind(has_id).unwrap_or(&ABSENT)
    }

    /// The items that `kubectl get --raw` lists have no kind, so these are known by their fields.
    pub fn pod_metrics(&self) -> impl Iterator<Item = &Value> {
        self.documents.iter().filter(|document| {
            !document.get("containers").is_null() && !document.get("timestamp").is_null()
        })
    }

    /// The values of a custom or external metric.
    pub fn metric_values<'a>(&'a self, metric: &'a str) -> impl Iterator<Item = &'a Value> {
        self.documents.iter().filter(move |document| {
            let flat_name = document.get("metricName").as_str();
            let nested_name = document.at(&["metric", "name"]).as_str();
            !document.get("value").is_null() && flat_name.or(nested_name) == Some(metric)
        })
    }

    /// The values of the metric at `position`. Two metrics may share a name, and differ in selector or object.
    pub fn metric_values_at<'a>(
        &'a self,
        metric: &'a str,
        position: usize,
    ) -> impl Iterator<Item = &'a Value> {
        self.metric_values(metric)
            .filter(move |value| match value.get(METRIC_POSITION).int() {
                Ok(Some(fetched_for)) => fetched_for == position as i64,
                _ => true,
            })
    }

    /// Records why a kind of object, or a metric, was not read. It is a document, so that a saved bundle has it too.
    pub fn add_status(&mut self, what: &str, reason: &str) {
        let status = json!({"apiVersion": "v1", "kind": "Status", "reason": reason, "details": {"kind": what}});
        self.documents.extend(serde_json::from_value(status).ok());
    }

    /// What was not read, each with its reason.
    fn statuses(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.documents
            .iter()
            .filter(|document| document.get("kind").as_str() == Some("Status"))
            .filter_map(|status| {
                let what = status.at(&["details", "kind"]).as_str()?;
                Some((what, status.get("reason").as_str()))
            })
    }

    /// Whether it was not read, for any reason.
    pub fn lacks(&self, what: &str) -> bool {
        self.statuses().any(|(unread, _)| unread == what)
    }

    pub fn forbidden(&self) -> BTreeSet<&str> {
        self.statuses()
            .filter(|(_, reason)| *reason == Some("Forbidden"))
            .map(|(what, _)| what)
            .collect()
    }

    pub fn is_forbidden(&self, what: &str) -> bool {
        self.forbidden().contains(what)
    }

    /// For an export, the time of its latest sample or event.
    pub fn now(&self) -> Seconds {
        let latest = |key| {
            self.documents
                .iter()
                .filter_map(|document| time(document.get(key)))
                .max()
        };
        self.fetched_at
            .or_else(|| latest("timestamp"))
            .or_else(|| latest("lastTimestamp"))
            .unwrap_or_else(|| jiff::Timestamp::now().as_second())
    }

    pub fn index(&self) -> Result<Index, InvalidObject> {
        let mut objects = Vec::new();
        for document in &self.documents {
            let kind = document.get("kind").to_text();
            if kind.ends_with("Metrics") {
                continue;
            }
            match decode::object(document, "default", Provenance::Manifest) {
                Ok(mut object) => {
                    // A stored workload always has replicas, even in an export that was trimmed to look like a manifest.
                    if let Some(Spec::Workload(workload)) = object.as_mut().map(|it| &mut it.spec) {
                        workload.pinned &= decode::is_pinned(document, Provenance::Cluster);
                        workload.pinned_at_zero &=
                            decode::is_pinned_at_zero(document, Provenance::Cluster);
                    }
                    objects.extend(object.map(Arc::new))
                }
                Err(mismatch) => {
                    return Err(InvalidObject {
                        kind,
                        name: name_of(document).into(),
                        problem: mismatch.describe(document),
                    });
                }
            }
        }
        Ok(objects.into_iter().collect())
    }
}
