//! What is left out of a tree changes nothing that is decoded.

use serde_json::{Value as Json, json};

use super::reviews::{create, update};
use crate::admission::request::parse::Request;
use crate::model::decode::{self, Provenance};
use crate::model::kinds;

fn objects_of(request: &Json) -> [Json; 2] {
    let request: Request = serde_json::from_str(&request.to_string()).unwrap();
    [request.old_object.to_json(), request.object.to_json()]
}

fn config_map(managers: [&str; 2]) -> Json {
    let entries = managers.map(|manager| json!({"manager": manager, "fieldsV1": {"f:data": {}}}));
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "managedFields": entries}})
}

#[test]
fn helms_fields_are_kept_in_both_objects_when_the_managers_change_places() {
    let old = config_map(["helm", "kubectl"]);
    let new = config_map(["kubectl", "helm"]);
    let [old, new] = objects_of(&update(&old, &new));
    let fields =
        |object: &Json, at: usize| object["metadata"]["managedFields"][at]["fieldsV1"].clone();
    assert_eq!(fields(&old, 0), json!({"f:data": {}}));
    assert_eq!(fields(&new, 0), json!({}));
    assert_eq!(fields(&new, 1), json!({"f:data": {}}));
}

#[test]
fn a_status_is_left_out_only_where_it_changes_nothing() {
    let conditions = ["Complete", "Available"].map(|name| json!({"type": name, "status": "True"}));
    for kind in kinds::ALL {
        let object = json!({
            "apiVersion": kind.api_version(),
            "kind": kind.name,
            "metadata": {"name": "v1.metrics.k8s.io"},
            "status": {"conditions": conditions, "allocatable": {"cpu": "2"}},
        });
        let [_, kept] = objects_of(&create(&object));
        if kind.name == "Deployment" {
            assert_eq!(kept["status"], Json::Null);
        }
        let [whole, kept] = [object, kept].map(|json| {
            let root = serde_json::from_value(json).unwrap();
            decode::object(&root, "", Provenance::Cluster).ok()
        });
        assert_eq!(whole, kept, "{}", kind.name);
    }
}
