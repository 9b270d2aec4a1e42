//! What is left out of a tree, or shared between two, changes nothing that is decoded.

use fastrand::Rng;
use serde::de::DeserializeSeed;
use serde_json::{Value as Json, json};

use super::reviews::{create, update};
use crate::admission::request::parse::Request;
use crate::document::{Against, Keep, Value, yaml};
use crate::model::decode::{self, Provenance, is_of_an_unread_kind};
use crate::model::kinds;

fn any_json(rng: &mut Rng, depth: u32) -> Json {
    match rng.u32(..if depth == 0 { 5 } else { 9 }) {
        0 => Json::Null,
        1 => rng.bool().into(),
        2 => rng.i64(-2..2).into(),
        3 => json!([0.5, 1.0, u64::MAX])[rng.usize(..3)].clone(),
        4 => ["", "1", "a\"b"][rng.usize(..3)].into(),
        5 | 6 => (0..rng.u32(..4))
            .map(|_| any_json(rng, depth - 1))
            .collect(),
        _ => (0..rng.u32(..5))
            .map(|_| {
                (
                    ["a", "b", "c\n", "d"][rng.usize(..4)],
                    any_json(rng, depth - 1),
                )
            })
            .collect(),
    }
}

fn edit(rng: &mut Rng, json: &mut Json) {
    match (rng.u32(..12), json) {
        (0, json) => *json = any_json(rng, 2),
        (1, Json::Array(items)) => items.truncate(rng.usize(..3)),
        (2, Json::Array(items)) => items.push(any_json(rng, 1)),
        (1, Json::Object(entries)) => entries.retain(|_, _| rng.bool()),
        (2, Json::Object(entries)) => entries.extend([("e".into(), any_json(rng, 1))]),
        (_, Json::Array(items)) => items.iter_mut().for_each(|item| edit(rng, item)),
        (_, Json::Object(entries)) => entries.values_mut().for_each(|child| edit(rng, child)),
        _ => {}
    }
}

#[test]
fn a_difference_turns_one_tree_into_the_other_and_back() {
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let new = any_json(rng, 4);
        let mut old = new.clone();
        edit(rng, &mut old);
        let [new, old] = [new, old].map(|json| json.to_string());
        let whole = |text: &str| format!("{:?}", serde_json::from_str::<Value>(text).unwrap());

        let mut tree = serde_json::from_str(&new).unwrap();
        let against = Against {
            tree: &tree,
            keep: Keep::All,
        };
        let mut difference = against
            .deserialize(&mut serde_json::Deserializer::from_str(&old))
            .unwrap();
        assert_eq!(
            difference.is_none(),
            whole(&new) == whole(&old),
            "seed {seed}"
        );
        difference.swap(&mut tree);
        assert_eq!(format!("{tree:?}"), whole(&old), "seed {seed}");
        difference.swap(&mut tree);
        assert_eq!(format!("{tree:?}"), whole(&new), "seed {seed}");
    }
}

fn objects_of(request: &Json) -> [Json; 2] {
    let mut request: Request = serde_json::from_str(&request.to_string()).unwrap();
    let old = request.objects.with_old_object(Value::to_json);
    [old, request.objects.new_object().to_json()]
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
fn the_objects_of_a_request_may_come_in_any_order_or_be_null() {
    let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}});
    let pairs = [
        [object.clone(), object.clone()],
        [Json::Null, object.clone()],
        [object.clone(), Json::Null],
    ];
    for [old, new] in pairs {
        let mut fields = [("object", &new), ("oldObject", &old)];
        for _ in 0..2 {
            let mut request = create(&object);
            request.as_object_mut().unwrap().remove("object");
            for (key, value) in fields {
                request[key] = value.clone();
            }
            assert_eq!(objects_of(&request), [old.clone(), new.clone()]);
            fields.reverse();
        }
    }
}

#[test]
fn a_request_with_two_objects_is_refused() {
    let twice = r#"{"object": {"a": 1}, "oldObject": {"a": 2}, "object": {}}"#;
    let error = serde_json::from_str::<Request>(twice).unwrap_err();
    assert!(error.to_string().starts_with("duplicate field `object`"));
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

const ROLE: &str = "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {name: a}\n";

#[test]
fn a_document_of_an_unread_kind_is_not_built() {
    let text = format!("{ROLE}rules:\n- verbs: [get]\n");
    let roots = yaml::parse_skipping(&text, is_of_an_unread_kind).unwrap();
    assert_eq!(roots[0].get("metadata").to_json(), json!({}));
    assert_eq!(roots[0].get("rules").to_json(), json!([]));
}

#[test]
fn skipping_loses_no_object_and_no_error() {
    let too_deep = format!("{ROLE}rules: {}{}", "[".repeat(200), "]".repeat(200));
    let texts = [
        // The `---` is missing.
        format!("{ROLE}spec: {{replicas: 2}}\napiVersion: apps/v1\nkind: Deployment\n"),
        format!("{ROLE}spec: {{replicas: 2}}\n<<: {{apiVersion: apps/v1, kind: Deployment}}\n"),
        format!("{ROLE}rules: [&a [x], *a]\n"),
        format!("{ROLE}rules: [*missing]\n"),
        format!("{ROLE}rules: [{{<<: [a]}}]\n"),
        format!("{ROLE}rules:\n- verbs: {{{{ .Values.verbs }}}}\n"),
        format!("{ROLE}rules:\n- a\n b: [\n"),
        format!("{ROLE}rules:\n- ? {{a: 1, b: 2}}\n"),
        too_deep,
        "apiVersion: v1\nkind: List\nitems: [{a: 1}]".into(),
        "apiVersion: v1\nkind: Template\nobjects: [{a: 1}]".into(),
        "apiVersion: extensions/v1beta1\nkind: Deployment\nspec: {a: 1}".into(),
        "apiVersion: apps/v1\nkind: ${KIND:=Deployment}\nspec: {a: 1}".into(),
        "apiVersion: example.com/v1\nkind: Role\nspec: {replicas: 1}".into(),
    ];
    for text in texts {
        assert_eq!(
            format!("{:?}", yaml::parse_skipping(&text, is_of_an_unread_kind)),
            format!("{:?}", yaml::parse(&text)),
        );
    }
}
