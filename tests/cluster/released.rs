//! What an earlier release stored in a cluster still opens, and means the same. See `tests/data/README.md`.

use std::fs;

use k8s_openapi::ByteString;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::cluster::Cluster;
use crate::harness::namespace::TestNamespace;
use crate::harness::verdict::Verdict::{Admitted, Denied};
use crate::support::binary::scaleguard;
use crate::support::certificates::Certificates;
use crate::support::json::text;
use crate::support::objects::{Vary, deployment, hpa};
use crate::support::process::Scratch;
use crate::support::reload::hpa_with_window;
use crate::support::review::review_of;
use crate::support::server::Server;
use crate::support::wait::wait_for;

fn sample(name: &str) -> Value {
    let path = format!("{}/tests/data/released/{name}", env!("CARGO_MANIFEST_DIR"));
    serde_saphyr::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}

/// Creates the object under today's CRD, which must neither refuse nor drop any of its spec.
#[track_caller]
fn assert_spec_is_kept(cluster: &Cluster, object: &Value) {
    let created = cluster
        .kubectl
        .send(&["create", "--validate=strict", "--output=json"], object)
        .assert_success();
    let stored: Value = created.stdout.parse().unwrap();
    assert_eq!(stored["spec"], object["spec"]);
}

#[test]
fn a_v1alpha1_budget_keeps_its_status_and_is_enforced() {
    let ns = "released";
    let Some(cluster) = Cluster::shared() else {
        return;
    };
    let budget = sample("downstream-budget-v1alpha1.json");
    assert_spec_is_kept(cluster, &budget);
    let path = "/apis/scaleguard.dev/v1alpha1/downstreambudgets/released/status";
    let (_, stored) = cluster.request(
        Method::PATCH,
        path,
        Some(&json!({"status": budget["status"]})),
    );
    assert_eq!(stored["status"], budget["status"], "{stored}");

    let existing = [
        &deployment(ns, "reports").with("/spec/replicas", 2),
        &deployment(ns, "worker"),
        &deployment(ns, "api"),
    ];
    let namespace = TestNamespace::start_in(cluster, ns, &[], &existing);
    // 180 are available and `reports` takes 20.
    let claiming =
        |each: u32| hpa(ns, "api").annotated("scaleguard.dev/uses", &format!("released={each}"));
    namespace.apply(&claiming(27), Denied("budget-exceeded", &["162", "180"]));
    namespace.apply(&claiming(26), Admitted);
    wait_for(
        "the totals are written beside the old status",
        json!(176),
        || cluster.request(Method::GET, path, None).1["status"]["claimed"].take(),
    );
    let (_, stored) = cluster.request(Method::GET, path, None);
    assert_eq!(
        stored["status"]["reservations"],
        budget["status"]["reservations"]
    );
}

#[test]
fn a_v1alpha1_workload_usage_is_stored_whole() {
    let Some(cluster) = Cluster::start() else {
        return;
    };
    cluster.register_usages();
    let usage = sample("workload-usage-v1alpha1.yaml").with("/metadata/namespace", "default");
    assert_spec_is_kept(&cluster, &usage);
}

/// The Secret's layout, with the PEM of two new certificates in place of its placeholders.
fn filled(layout: &str, current: &Certificates, next: &Certificates) -> Value {
    let mut secret = sample(layout);
    for value in secret["data"].as_object_mut().unwrap().values_mut() {
        let mut pem = text(value).to_owned();
        for (age, files) in [("current", current), ("next", next)] {
            for (part, file) in [
                ("CA", &files.ca),
                ("certificate", &files.cert),
                ("key", &files.key),
            ] {
                pem = pem.replace(
                    &format!("<{age} {part}>"),
                    &fs::read_to_string(file).unwrap(),
                );
            }
        }
        *value = json!(ByteString(pem.into_bytes()));
    }
    secret
}

/// Stores the Secret in a new namespace, and serves from it. A client that trusts only `trusted`
/// must get an answer. Returns the Secret's data as the server leaves it.
fn serve_from(cluster: &Cluster, namespace: &str, secret: &Value, trusted: &Certificates) -> Value {
    let secrets = format!("/api/v1/namespaces/{namespace}/secrets");
    let name = text(&secret["metadata"]["name"]);
    cluster.create(
        "/api/v1/namespaces",
        &json!({"metadata": {"name": namespace}}),
    );
    cluster.create(&secrets, &secret.with("/metadata/namespace", namespace));

    let mut command = scaleguard();
    command
        .args([
            "serve",
            "--listen=127.0.0.1:0",
            "--health-listen=127.0.0.1:0",
        ])
        .args([
            "--kubeconfig",
            cluster.kubeconfig(),
            "--namespace",
            namespace,
        ])
        .args(["--tls-secret", name, "--tls-host=127.0.0.1"]);
    let server = Server::spawn(&mut command, &trusted.ca);
    server.wait_until_ready();
    let answer = server.review(&review_of(&hpa_with_window(300)));
    assert_eq!(answer["response"]["allowed"], true, "{answer}");

    let (_, stored) = cluster.request(Method::GET, &format!("{secrets}/{name}"), None);
    stored["data"].clone()
}

#[test]
fn a_certificate_secret_is_served_as_it_is_and_its_renewal_is_finished() {
    let Some(cluster) = Cluster::shared() else {
        return;
    };
    let folders = [Scratch::create(), Scratch::create()];
    let current = Certificates::write(folders[0].path());
    let next = Certificates::write(folders[1].path());

    let steady = filled("certificate-secret.json", &current, &next);
    assert_eq!(
        serve_from(cluster, "released-secret", &steady, &current),
        steady["data"]
    );

    let renewing = filled("certificate-secret-renewing.json", &current, &next);
    let data = &renewing["data"];
    assert_eq!(
        serve_from(cluster, "released-renewal", &renewing, &next),
        json!({"ca.crt": data["ca.crt"], "tls.crt": data["next.crt"], "tls.key": data["next.key"]})
    );
}
