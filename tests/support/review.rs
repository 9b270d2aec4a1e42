//! AdmissionReviews as the API server sends them.

use serde_json::{Value, json};

use super::json::text;
use super::objects::Vary;

pub fn review(request: &Value) -> Value {
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
}

/// The request to create `object`.
pub fn create(object: &Value) -> Value {
    let (group, version) = text(&object["apiVersion"])
        .split_once('/')
        .unwrap_or(("", "v1"));
    let kind = text(&object["kind"]);
    json!({
        "uid": format!("{:032x}", fastrand::u128(..)),
        "kind": {"group": group, "version": version, "kind": kind},
        "resource": {"group": group, "version": version, "resource": format!("{}s", kind.to_lowercase())},
        "name": object["metadata"]["name"],
        "namespace": text(&object["metadata"]["namespace"]),
        "operation": "CREATE",
        "userInfo": {"username": "dana", "groups": ["system:authenticated"]},
        "object": object,
        "oldObject": null,
        "dryRun": false,
    })
}

/// The AdmissionReview for creating `object`, which gets a new uid as it does at each try.
pub fn review_of(object: &Value) -> Value {
    let object = object.with("/metadata/uid", format!("{:032x}", fastrand::u128(..)));
    review(&create(&object))
}
