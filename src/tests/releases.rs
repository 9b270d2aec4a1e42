//! How a Helm release's Secret is read, and what its end state holds.

use std::io::Read;

use flate2::Compression;
use flate2::read::GzEncoder;
use k8s_openapi::ByteString;
use serde_json::{Value, json};

use super::objects::{
    Vary, budget, deployment, hpa, labelled_namespace, pool_in_config_map, pool_settings,
    release_secret, scaled_object,
};
use super::reviews::{Reply, ask, create, policy, update};
use crate::admission::state::{ClusterState, Observed};
use crate::model::kinds;

const WINDOW: &str = "/spec/behavior/scaleDown/stabilizationWindowSeconds";
const SHORT: &str = "scale-down-stabilization-short";

fn secret_of(manifest: &str, status: &str) -> Value {
    let release =
        json!({"name": "shop", "namespace": "shop", "manifest": manifest, "apply_method": "ssa"});
    release_secret(&release, status)
}

fn secret(objects: &[Value], status: &str) -> Value {
    let manifest: Vec<_> = objects
        .iter()
        .map(|object| format!("---\n{object}\n"))
        .collect();
    secret_of(&manifest.concat(), status)
}

fn installed(object: &Value) -> Value {
    object
        .annotated("meta.helm.sh/release-name", "shop")
        .annotated("meta.helm.sh/release-namespace", "shop")
}

fn review(stored: &[Value], request: &Value) -> Reply {
    review_under("", stored, request)
}

fn review_under(policy_text: &str, stored: &[Value], request: &Value) -> Reply {
    let mut state = ClusterState::default();
    for (number, object) in stored.iter().enumerate() {
        let kind = kinds::named(object["kind"].as_str().unwrap()).unwrap();
        let raw = serde_json::from_value(object.with("/metadata/uid", number.to_string())).unwrap();
        state.observe(Observed::of(kind, &raw));
    }
    ask(&state, &policy(policy_text), request)
}

fn upgrade(stored: &[Value], objects: &[Value]) -> Reply {
    review(stored, &create(&secret(objects, "pending-upgrade")))
}

#[test]
fn only_a_pending_install_or_upgrade_is_denied_for_a_fault_of_its_own() {
    let faulty = [hpa("shop", "api").with(WINDOW, 0)];
    for (status, is_denied) in [
        ("pending-install", true),
        ("pending-upgrade", true),
        ("pending-rollback", false),
        ("deployed", false),
    ] {
        assert_eq!(
            review(&[], &create(&secret(&faulty, status))).denies(SHORT),
            is_denied,
            "{status}"
        );
    }
    assert!(
        review(
            &[],
            &create(&secret(&faulty, "pending-install").with("/type", "Opaque"))
        )
        .0
        .allowed
    );
}

#[test]
fn a_release_for_another_namespace_is_left_to_its_writes() {
    let secret = secret(&[hpa("shop", "api").with(WINDOW, 0)], "pending-install");
    assert!(
        review(
            &[],
            &create(&secret.with("/metadata/namespace", "flux-system"))
        )
        .0
        .allowed
    );
}

#[test]
fn a_release_that_cannot_be_read_is_admitted_and_never_quoted() {
    let broken = deployment("shop", "api").with("/spec/replicas", "swordfish");
    for secret in [
        secret(&[], "pending-install").with("/data/release", "swordfish"),
        secret_of("a: [swordfish", "pending-install"),
        secret(&[broken], "pending-install"),
    ] {
        let reply = review(&[], &create(&secret));
        assert!(
            reply.0.allowed && reply.warnings()[0].contains("cannot be decoded"),
            "{reply:?}"
        );
        assert!(!format!("{reply:?}").contains("swordfish"), "{reply:?}");
    }
}

#[test]
fn a_release_past_the_limit_is_not_decompressed_further() {
    let mut gzipped = Vec::new();
    let spaces = std::io::repeat(b' ').take((16 << 20) + 1);
    GzEncoder::new(spaces, Compression::fast())
        .read_to_end(&mut gzipped)
        .unwrap();
    let twice = ByteString(json!(ByteString(gzipped)).as_str().unwrap().into());
    let reply = review(
        &[],
        &create(&secret(&[], "pending-install").with("/data/release", json!(twice))),
    );
    assert!(
        reply.0.allowed && reply.warnings()[0].contains("larger than 16 MiB"),
        "{reply:?}"
    );
}

#[test]
fn a_release_is_read_only_up_to_each_limit_on_its_manifest() {
    let config_map = |items: usize| {
        let items = vec!["0"; items].join(",");
        format!("---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, x: [{items}]}}\n")
    };
    let comment = |bytes: usize| format!("#{}", " ".repeat(bytes - 1));
    for (within, past, warning) in [
        (
            "---\n".repeat(10_000),
            "---\n".repeat(10_001),
            "more than 10,000 documents",
        ),
        (
            comment(3 << 20),
            comment((3 << 20) + 1),
            "larger than 3 MiB",
        ),
        (
            config_map(10),
            config_map(250_000).repeat(2),
            "more than 500,000 YAML nodes",
        ),
    ] {
        let [within, past] = [within, past]
            .map(|manifest| review(&[], &create(&secret_of(&manifest, "pending-install"))));
        assert!(within.warnings().is_empty(), "{within:?}");
        assert!(
            past.0.allowed && past.warnings()[0].contains(warning),
            "{past:?}"
        );
    }
}

#[test]
fn a_release_whose_aliases_multiply_is_not_expanded() {
    let tenfold = |name: &str, of: &str| format!("{name}: &{name} [{}]\n", [of; 10].join(","));
    let document = [
        "---\n",
        &tenfold("a", "x"),
        &tenfold("b", "*a"),
        &tenfold("c", "*b"),
    ]
    .concat();
    let warnings = |count| {
        review(
            &[],
            &create(&secret_of(&document.repeat(count), "pending-install")),
        )
        .warnings()
        .len()
    };
    assert_eq!([1, 500].map(warnings), [0, 1]);
}

#[test]
fn the_end_state_lacks_only_what_helm_will_delete() {
    let api = deployment("shop", "api");
    let new = [api.clone(), scaled_object("shop", "api")];
    let own = installed(&hpa("shop", "api"));
    assert!(upgrade(&[installed(&api), own.clone()], &new).0.allowed);
    for stays in [
        hpa("shop", "api"),
        own.annotated("helm.sh/resource-policy", "keep"),
        own.annotated("meta.helm.sh/release-name", "other"),
    ] {
        assert!(upgrade(&[installed(&api), stays], &new).denies("autoscaler-conflict"));
    }
}

/// Helm's entry in `managedFields`, with its keys in the order of a built-in kind and in that of a custom resource.
fn written_by_helm(object: &Value, fields: &Value) -> [Value; 2] {
    [
        json!([{"manager": "helm", "operation": "Update", "fieldsV1": fields}]),
        json!([{"fieldsV1": fields, "manager": "helm", "operation": "Update"}]),
    ]
    .map(|entries| installed(object).with("/metadata/managedFields", entries))
}

/// Whether an upgrade to `rendered` and 30 replicas is over a budget that has room for a pool of 2, and not for one of 10.
fn is_over_budget(stored: &[Value], rendered: &[Value]) -> bool {
    let defaults = pool_settings("shop", "api", 2);
    let autoscaler = hpa("shop", "api");
    let others = [
        budget("db", 100),
        installed(&defaults),
        installed(&autoscaler),
    ];
    let raised = [defaults, autoscaler.with("/spec/maxReplicas", 30)];
    let reply = upgrade(&[stored, &others].concat(), &[rendered, &raised].concat());
    reply.denies("budget-exceeded")
}

#[test]
fn a_variable_that_the_chart_drops_stays_only_if_helm_did_not_write_it() {
    let api = pool_in_config_map("shop", "api", "db");
    let variable = json!([{"name": "DB_POOL", "value": "10"}]);
    let stored = api.with("/spec/template/spec/containers/0/env", variable);
    for (name, stays) in [("DB_POOL", false), ("OTHER", true)] {
        let container = json!({"f:env": {format!(r#"k:{{"name":"{name}"}}"#): {}}});
        let pod = json!({"f:containers": {r#"k:{"name":"app"}"#: container}});
        let fields = json!({"f:spec": {"f:template": {"f:spec": pod}}});
        for stored in written_by_helm(&stored, &fields) {
            assert_eq!(
                is_over_budget(&[stored], std::slice::from_ref(&api)),
                stays,
                "{name}"
            );
        }
    }
}

#[test]
fn a_config_map_key_that_the_chart_drops_stays_only_if_helm_did_not_write_it() {
    let api = pool_in_config_map("shop", "api", "db").with(
        "/spec/template/spec/containers/0/envFrom/-",
        json!({"configMapRef": {"name": "tuning"}}),
    );
    let tuning = pool_settings("shop", "tuning", 10);
    let rendered = [api.clone(), tuning.without("/data/DB_POOL")];
    for (key, stays) in [("f:DB_POOL", false), ("f:OTHER", true)] {
        for tuning in written_by_helm(&tuning, &json!({"f:data": {key: {}}})) {
            assert_eq!(
                is_over_budget(&[installed(&api), tuning], &rendered),
                stays,
                "{key}"
            );
        }
    }
}

#[test]
fn what_the_api_server_would_drop_or_convert_is_no_new_error() {
    let stored = [
        installed(&deployment("shop", "api")),
        installed(&hpa("shop", "api")),
    ];
    let rendered = hpa("shop", "api")
        .with("/spec/maxReplicas", 7)
        .with("/spec/cooldown", 5)
        .with("/apiVersion", "autoscaling/v2beta2");
    let reply = upgrade(&stored, &[deployment("shop", "api"), rendered]);
    assert!(reply.0.allowed, "{reply:?}");
}

#[test]
fn a_denial_that_may_be_a_matter_of_order_names_the_setting() {
    let api = installed(&deployment("shop", "api"));
    let request = update(
        &api,
        &api.without("/spec/template/spec/containers/0/resources"),
    );
    for (manager, advice) in [
        ("helm", "webhook.helmReleases"),
        ("argocd-controller", "gitOps.workloadEdits: warn"),
        ("kubectl", "you can change that instead"),
    ] {
        let reply = review(
            &[api.clone(), hpa("shop", "api")],
            &request.with("/options", json!({"fieldManager": manager})),
        );
        assert!(reply.0.status.message.contains(advice), "{reply:?}");
    }
}

#[test]
fn each_workload_of_a_release_is_judged_under_its_own_overrides() {
    let overrides = "overrides:
  - {match: {objectSelector: {matchLabels: {tier: batch}}}, mode: warn}";
    let namespace = labelled_namespace("shop", json!({}));
    let is_denied = |stored: &[Value], objects: &[Value]| {
        let stored = [stored, std::slice::from_ref(&namespace)].concat();
        review_under(
            overrides,
            &stored,
            &create(&secret(objects, "pending-upgrade")),
        )
        .denies(SHORT)
    };
    let faulty = |name| hpa("shop", name).with(WINDOW, 0);
    let batch = |object: Value| object.with("/metadata/labels/tier", "batch");
    assert!(!is_denied(
        &[],
        &[batch(faulty("jobs")), hpa("shop", "api")]
    ));
    assert!(is_denied(&[], &[batch(faulty("jobs")), faulty("api")]));
    // Someone else labelled it, and Helm may leave that label.
    assert!(!is_denied(
        &[installed(&batch(hpa("shop", "jobs")))],
        &[faulty("jobs")]
    ));
    assert!(is_denied(
        &[installed(&hpa("shop", "jobs"))],
        &[faulty("jobs")]
    ));
}
