//! Makes a copy of a bundle that is safe to share: it has only the fields that `saved_fields.yaml` lists.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde_json::{Map, Value as Json, json};

use super::bundle::{Bundle, namespace_of};
use super::event::Event;
use crate::document::Value;
use crate::index::View;
use crate::model::autoscaler::Autoscaler;
use crate::model::decode::{self, Provenance};
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::object::{Spec, Typed};
use crate::repository::source::Source;
use crate::rules::scaling_limit::EVENT_REASON;

static SAVED_FIELDS: LazyLock<Json> = LazyLock::new(|| {
    let source = Source::of(
        "saved_fields.yaml",
        include_str!("saved_fields.yaml").to_owned(),
    );
    source.documents().expect("the tests read it")[0].to_json()
});

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// A `List` of the documents that bear on `autoscaler`.
pub fn saved_list(bundle: &Bundle, view: &View, autoscaler: Typed<Autoscaler>) -> Json {
    let budgets = view.budgets_claimed(&view.scale_target(&autoscaler.target));
    let consumers: BTreeSet<_> = budgets
        .into_iter()
        .flat_map(|budget| view.consumers(budget))
        .collect();
    let relevant = bundle
        .documents
        .iter()
        .filter(|document| is_relevant(document, autoscaler, &consumers));
    let mut items: Vec<_> = relevant.map(saved).collect();
    for item in items
        .iter_mut()
        .filter(|item| item["kind"] == kinds::BUDGET.name)
    {
        list_matched_consumers(item, view, &consumers);
    }
    json!({"apiVersion": "v1", "kind": "List", "items": items})
}

/// No variable is saved, so the budget's `match` would no longer find those that it counts by its default.
fn list_matched_consumers(budget: &mut Json, view: &View, consumers: &BTreeSet<Id>) {
    let name = budget["metadata"]["name"]
        .as_str()
        .unwrap_or_default()
        .to_owned();
    let mut entries = budget["spec"]["consumers"]
        .as_array()
        .cloned()
        .unwrap_or_default();
    for id in consumers {
        if let Some(claim) = view.claim(&view.scale_target(id), &name)
            && claim.amount().is_none()
        {
            entries.push(json!({"apiGroup": id.group, "kind": id.kind, "namespace": id.namespace, "name": id.name, "perReplica": claim.per_replica}));
        }
    }
    if !entries.is_empty() {
        budget["spec"]["consumers"] = entries.into();
    }
}

/// Keeps the autoscaler's namespace, the other consumers of its budgets and any node autoscaler, and nothing of a kind that no diagnosis reads.
fn is_relevant(document: &Value, autoscaler: Typed<Autoscaler>, consumers: &BTreeSet<Id>) -> bool {
    let namespace = &autoscaler.id().namespace;
    match document.get("kind").as_str() {
        Some("Pod" | "PodMetrics") => return namespace_of(document) == namespace,
        // The events of other objects may quote anything, such as a probe's output.
        Some("Event") => {
            let event = Event(document);
            let kind = event.object().get("kind").to_text();
            let is_of_an_autoscaler = kind == kinds::HPA.name || kind == kinds::SCALED_OBJECT.name;
            return namespace_of(document) == namespace
                && (is_of_an_autoscaler || event.reason() == EVENT_REASON);
        }
        Some("Status") => return true,
        _ => {}
    }
    let Ok(Some(object)) = decode::object(document, "default", Provenance::Manifest) else {
        return is_a_sample(document);
    };
    let target = object.checked_under();
    let adds_nodes = match &object.spec {
        Spec::Workload(workload) => workload.adds_nodes,
        other => matches!(other, Spec::NodeAutoscaler),
    };
    if consumers.contains(target) || adds_nodes {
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

/// Whether it is an item of one of the metrics APIs. Those may have no kind.
fn is_a_sample(document: &Value) -> bool {
    let has = |key| !document.get(key).is_null();
    !has("spec") && (has("timestamp") || has("metricName"))
}

/// KEDA quotes the address that it could not reach, with its password.
fn redact_messages(value: &mut Json) {
    match value {
        Json::Array(items) => items.iter_mut().for_each(redact_messages),
        Json::Object(fields) => {
            for (key, field) in fields {
                match field {
                    Json::String(text) if key == "message" || key == "note" => {
                        *text = crate::redact::without_credentials(text)
                    }
                    other => redact_messages(other),
                }
            }
        }
        _ => {}
    }
}

fn saved(document: &Value) -> Json {
    let own_fields = match SAVED_FIELDS["kinds"].get(document.get("kind").to_text().as_str()) {
        Some(fields) => fields,
        None if is_a_sample(document) => &SAVED_FIELDS["samples"],
        None => &SAVED_FIELDS["otherKinds"],
    };
    let whole = document.to_json();
    let mut copy = json!({});
    for listed in [&SAVED_FIELDS["everyKind"], own_fields] {
        if let Some(Json::Object(fields)) = only_listed(&whole, listed) {
            for (key, value) in fields {
                copy[key] = value;
            }
        }
    }

    redact_messages(&mut copy);

    // This annotation is a copy of the whole manifest, and only its replicas matter.
    let last_applied = whole["metadata"]["annotations"][LAST_APPLIED].as_str();
    if let Some(manifest) = last_applied.and_then(|text| serde_json::from_str::<Json>(text).ok()) {
        let replicas_only = json!({"spec": {"replicas": manifest["spec"]["replicas"].as_i64()}});
        copy["metadata"]["annotations"][LAST_APPLIED] = replicas_only.to_string().into();
    }
    copy
}

/// `None` if `value` does not have the listed shape: a map where a string is expected might hold anything.
fn only_listed(value: &Json, listed: &Json) -> Option<Json> {
    match (value, listed) {
        (Json::Array(items), _) => Some(
            items
                .iter()
                .filter_map(|item| only_listed(item, listed))
                .collect(),
        ),
        (Json::Object(fields), Json::Object(listed)) => {
            let kept = |(key, value): (&String, _)| {
                Some((key.clone(), only_listed(value, entry_for(key, listed)?)?))
            };
            Some(Json::Object(fields.iter().filter_map(kept).collect()))
        }
        (Json::Object(_), _) | (_, Json::Object(_)) => None,
        _ => Some(value.clone()),
    }
}

fn entry_for<'a>(key: &str, listed: &'a Map<String, Json>) -> Option<&'a Json> {
    let matches = |pattern: &str| match pattern.strip_suffix('*') {
        Some(prefix) => key.starts_with(prefix),
        None => key == pattern,
    };
    listed
        .iter()
        .find(|(pattern, _)| matches(pattern))
        .map(|(_, entry)| entry)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::keda::scalers;

    #[test]
    fn every_scalers_threshold_is_saved_and_no_address() {
        let listed = SAVED_FIELDS["shared"]["triggers"]["metadata"]
            .as_object()
            .unwrap();
        for name in scalers::names() {
            let Some(scaler) = scalers::described(name) else {
                continue;
            };
            for key in scaler.threshold.iter().chain(&scaler.activation) {
                assert!(entry_for(key, listed).is_some(), "{key} of {name}");
            }
        }
        for key in scalers::ADDRESS_KEYS {
            assert!(entry_for(key, listed).is_none(), "{key}");
        }
    }
}
