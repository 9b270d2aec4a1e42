//! The rules that depend on what only a live cluster shows: `/scale`, field ownership, APIServices and other projects' kinds.

use std::fs;

use reqwest::Method;
use serde_json::{Value, json};

use super::IMAGE;
use crate::harness::cluster::Cluster;
use crate::harness::metrics_api::MetricsApi;
use crate::harness::namespace::TestNamespace;
use crate::harness::verdict::Verdict::{Clean, Denied, Warned};
use crate::support::objects::{Vary, deployment, hpa};
use crate::support::process::Scratch;
use crate::support::server::Server;
use crate::support::wait::wait_for;

const REPLICAS: &str = "/spec/replicas";

#[test]
fn scaling_by_hand_succeeds_and_warns_only_under_an_autoscaler() {
    let ns = "by-hand";
    let Some(namespace) = TestNamespace::start(
        ns,
        &[
            &deployment(ns, "api"),
            &hpa(ns, "api"),
            &deployment(ns, "fixed"),
        ],
    ) else {
        return;
    };
    namespace.write(
        &["scale", "deployment/api", "--replicas=20"],
        Warned("manual-scale", &["api", "20"]),
    );
    assert_eq!(namespace.field("deployment/api", REPLICAS), 20);
    namespace.write(
        &["scale", "deployment/api", "--replicas=0"],
        Warned("manual-scale", &["0", "stops"]),
    );
    namespace.write(&["scale", "deployment/fixed", "--replicas=20"], Clean);
}

#[test]
fn a_new_vpa_is_denied_until_it_leaves_the_cpu_request_alone() {
    let ns = "vertical";
    let Some(namespace) = TestNamespace::start(ns, &[&deployment(ns, "api"), &hpa(ns, "api")])
    else {
        return;
    };
    let vpa = json!({
        "apiVersion": "autoscaling.k8s.io/v1",
        "kind": "VerticalPodAutoscaler",
        "metadata": {"name": "sizer", "namespace": ns},
        "spec": {"targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "api"}},
    });
    namespace.apply(&vpa, Denied("vpa-conflict", &["sizer", "api"]));
    assert_eq!(namespace.get("verticalpodautoscaler/sizer"), None);
    namespace.apply(&vpa.with("/spec/updatePolicy/updateMode", "Off"), Clean);
    namespace.apply(&vpa, Denied("vpa-conflict", &["sizer", "api"]));
}

#[test]
fn a_disruption_budget_and_a_quota_are_admitted_with_a_warning() {
    let ns = "advised";
    let Some(namespace) = TestNamespace::start(ns, &[&deployment(ns, "api"), &hpa(ns, "api")])
    else {
        return;
    };
    let object = |version: &str, kind: &str, spec: Value| json!({"apiVersion": version, "kind": kind, "metadata": {"name": "api", "namespace": ns}, "spec": spec});
    let budget = object(
        "policy/v1",
        "PodDisruptionBudget",
        json!({"minAvailable": 2, "selector": {"matchLabels": {"app": "api"}}}),
    );
    namespace.apply(&budget, Warned("disruption-budget-blocks", &["api"]));
    namespace.apply(
        &object("v1", "ResourceQuota", json!({"hard": {"pods": "3"}})),
        Warned("quota-exceeded", &["api"]),
    );
}

fn replicas_are_pinned_only_while_the_manifest_sets_them(ns: &str, apply: &[&str]) {
    let Some(namespace) = TestNamespace::start(ns, &[&hpa(ns, "free"), &hpa(ns, "pinned")]) else {
        return;
    };
    let cluster = Cluster::shared().unwrap();
    let send = |object: &Value, expected| namespace.send(apply, object, expected);
    let free = deployment(ns, "free");
    let pinned = deployment(ns, "pinned").with(REPLICAS, 3);
    let warned = Warned("replicas-pinned", &["pinned"]);
    send(&free, Clean);
    send(&pinned, warned);

    // The write that the HPA controller makes.
    for name in ["free", "pinned"] {
        let scale = format!(
            "/apis/apps/v1/namespaces/{ns}/deployments/{name}/scale?fieldManager=kube-controller-manager"
        );
        let (status, answer) = cluster.request(
            Method::PATCH,
            &scale,
            Some(&json!({"spec": {"replicas": 5}})),
        );
        assert!(status.is_success(), "{answer}");
    }
    send(&free.with(IMAGE, "registry.example/app:2"), Clean);
    assert_eq!(namespace.field("deployment/free", REPLICAS), 5);
    send(&pinned.with(IMAGE, "registry.example/app:2"), warned);
    assert_eq!(namespace.field("deployment/pinned", REPLICAS), 3);

    // Deleting the line drops the workload to 1, once.
    send(&pinned.without(REPLICAS), Warned("manual-scale", &["1"]));
    send(
        &pinned
            .without(REPLICAS)
            .with(IMAGE, "registry.example/app:3"),
        Clean,
    );
}

#[test]
fn client_side_apply_pins_replicas_only_with_the_field() {
    replicas_are_pinned_only_while_the_manifest_sets_them("client-side", &["apply"]);
}

#[test]
fn server_side_apply_pins_replicas_only_with_the_field() {
    replicas_are_pinned_only_while_the_manifest_sets_them(
        "server-side",
        &["apply", "--server-side", "--force-conflicts"],
    );
}

#[test]
fn a_first_server_side_apply_pins_no_replicas_that_were_only_defaulted() {
    let ns = "first-apply";
    let Some(namespace) = TestNamespace::start(ns, &[&hpa(ns, "api")]) else {
        return;
    };
    let api = deployment(ns, "api");
    namespace.send(&["apply"], &api, Clean);
    namespace.send(&["apply", "--server-side"], &api, Clean);
    namespace.send(
        &["apply", "--server-side"],
        &api.with(REPLICAS, 1),
        Warned("replicas-pinned", &["api"]),
    );
}

#[test]
fn an_hpa_draws_a_warning_until_its_metrics_api_is_served() {
    let Some(cluster) = Cluster::start() else {
        return;
    };
    let ns = "no-metrics";
    let namespace = TestNamespace::start_in(
        &cluster,
        ns,
        &["--audit-interval=1s"],
        &[&deployment(ns, "api"), &deployment(ns, "web")],
    );
    namespace.apply(
        &hpa(ns, "api"),
        Warned("metrics-api-missing", &["installed", "metrics-server"]),
    );

    // APIServices reach the server only through a watch. Its audit of `api` shows what it has seen.
    let audited = || {
        namespace
            .server
            .metric(r#"audit_findings{rule="metrics-api-missing""#)
    };
    wait_for("the audit finds no metrics API", 1, audited);
    let _metrics = MetricsApi::start(&cluster, Vec::new());
    wait_for("the audit finds the metrics API", 0, audited);
    namespace.apply(&hpa(ns, "web"), Clean);
}

#[test]
fn an_extra_kind_is_watched_only_while_a_rule_needs_it() {
    let Some(cluster) = Cluster::shared() else {
        return;
    };
    let folder = Scratch::create();
    let file = folder.path().join("policy.yaml");
    let draft = folder.path().join("draft");
    let set = |severity: &str| {
        let policy = json!({"apiVersion": "scaleguard.dev/v1alpha1", "kind": "Policy", "rules": {"quota-exceeded": {"severity": severity}}});
        fs::write(&draft, policy.to_string()).unwrap();
        fs::rename(&draft, &file).unwrap();
    };
    set("off");
    let server = Server::start(&[
        "--kubeconfig",
        cluster.kubeconfig(),
        "--policy",
        file.to_str().unwrap(),
    ]);
    let is_watched = |kind| server.times_listed(kind) > 0;
    wait_for("disruption budgets are watched", true, || {
        is_watched("PodDisruptionBudget")
    });
    // A ready server has listed every kind that it watches.
    assert!(!is_watched("ResourceQuota"), "{}", server.logs());
    set("warning");
    wait_for("quotas are watched", true, || is_watched("ResourceQuota"));
}
