//! What the replicas do when the API server is slow, silent or refuses them, or their own objects are gone.

use std::time::{Duration, Instant};
use std::{fs, thread};

use reqwest::Method;
use serde_json::{Value, json};

use super::{CONFLICT, MAX, SHORT_WINDOW, WINDOW};
use crate::harness::cluster::Cluster;
use crate::harness::installation::{Installation, JOURNAL, unreviewed, via};
use crate::support::json::{items, text};
use crate::support::objects::{Vary, budget, deployment, hpa, scaled_object};
use crate::support::process::Scratch;
use crate::support::review::review_of;
use crate::support::server::Server;
use crate::support::wait::{wait_for, wait_until};

const NOT_JUDGED: &str = r#"reviews_total{verdict="not_judged"}"#;

/// The response to a create, when the API server allows the webhook `timeout`.
fn ask(replica: &Server, object: &Value, timeout: &str) -> Value {
    let url = format!("{}/validate?timeout={timeout}", replica.url);
    let response = replica
        .client
        .post(url)
        .json(&review_of(object))
        .send()
        .unwrap();
    response.json::<Value>().unwrap()["response"].take()
}

#[test]
fn a_silent_watch_shows_in_the_cache_age_and_is_replaced_within_a_minute() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    installation.add_namespace("unheard");
    installation.store(&deployment("unheard", "api"));
    installation.wait_until_every_watch_is_healthy();

    installation.network.silence_open_connections();
    let silenced = Instant::now();
    installation.store(&unreviewed(&scaled_object("unheard", "api")));
    wait_for("both caches show their age", true, || {
        installation
            .metric("cache_age_seconds")
            .iter()
            .all(|age| *age > 15)
    });
    installation.wait_until_every_watch_is_healthy();
    assert!(silenced.elapsed() < Duration::from_secs(60));

    for replica in 0..2 {
        installation.replicas[replica].wait_for_log(&["gone silent"]);
        installation
            .create(&via(replica, &hpa("unheard", "api")))
            .denied_for(CONFLICT)
            .unwrap();
    }
}

#[test]
fn a_watch_with_nothing_to_report_is_not_taken_for_a_silent_one() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    installation.wait_until_every_watch_is_healthy();
    // Longer than two watches last, and than a silent one is given.
    let end = Instant::now() + Duration::from_secs(35);
    while Instant::now() < end {
        assert_eq!(installation.metric("cache_age_seconds"), [0, 0]);
        thread::sleep(Duration::from_millis(250));
    }
    for replica in &installation.replicas {
        assert!(!replica.logs().contains("gone silent"));
    }
}

#[test]
fn a_slow_api_server_is_waited_for_as_long_as_its_timeout_allows() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    installation.add_namespace("slow");
    installation.store(&deployment("slow", "api"));
    installation.store(&hpa("slow", "api"));
    let replica = &installation.replicas[0];
    let rival = scaled_object("slow", "api");
    // After this denial the replica holds the rival's neighbours, whatever its watches do.
    installation
        .dry_run(&via(0, &rival))
        .denied_for(CONFLICT)
        .unwrap();
    installation
        .network
        .delay_answers(Duration::from_millis(1200));

    let hurried = ask(replica, &rival, "1s");
    let denial = text(&hurried["status"]["message"]);
    assert!(
        denial.contains(CONFLICT) && denial.contains("(the API server did not answer in time). If you made one that allows this write, retry"),
        "{hurried}"
    );
    let harmless = ask(replica, &deployment("slow", "web"), "1s");
    assert!(
        harmless["allowed"] == true
            && text(&harmless["warnings"][0]).ends_with("the API server did not answer in time"),
        "{harmless}"
    );
    assert_eq!(replica.metric(NOT_JUDGED), 1);

    let no_window = ask(replica, &hpa("slow", "other").with(WINDOW, 0), "1s");
    assert!(
        text(&no_window["status"]["message"]).contains(SHORT_WINDOW),
        "{no_window}"
    );

    let patient = ask(replica, &rival, "25s");
    assert!(
        text(&patient["status"]["message"]).contains(CONFLICT)
            && !patient.to_string().contains("in time"),
        "{patient}"
    );
    assert_eq!(replica.metric(NOT_JUDGED), 1);
}

#[test]
fn the_leases_and_the_secret_are_created_again_under_the_shipped_role() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    installation.add_namespace("recreated");
    let cluster = installation.cluster();
    let exists = |path: &str| cluster.request(Method::GET, path, None).0.is_success();
    let [lease, journal, secret] = installation.own_objects();
    installation.store(&via(0, &deployment("recreated", "api")));
    for path in [&lease, &journal] {
        assert!(cluster.request(Method::DELETE, path, None).0.is_success());
    }
    installation.store(&via(0, &hpa("recreated", "api")));
    installation
        .create(&via(1, &scaled_object("recreated", "api")))
        .denied_for(CONFLICT)
        .unwrap();
    installation.assert_all_were_judged();
    assert!(exists(&journal));
    wait_for("a replica holds a new Lease", true, || {
        cluster.request(Method::GET, &lease, None).1["spec"]["holderIdentity"].is_string()
    });

    assert!(
        cluster
            .request(Method::DELETE, &secret, None)
            .0
            .is_success()
    );
    wait_for("the Secret holds a new certificate", true, || {
        cluster.request(Method::GET, &secret, None).1["data"]["tls.crt"].is_string()
    });
    assert_eq!(installation.metric("permission_missing"), [0, 0]);
}

#[test]
fn a_journal_that_cannot_be_decoded_starts_anew() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    installation.add_namespace("garbled");
    let [_, journal, _] = installation.own_objects();
    installation.patch(
        &journal,
        &json!({"metadata": {"annotations": {JOURNAL: "not gzip"}}}),
    );
    installation.store(&via(0, &hpa("garbled", "api")));
    installation
        .create(&via(1, &scaled_object("garbled", "api")))
        .denied_for(CONFLICT)
        .unwrap();
    installation.assert_all_were_judged();
}

#[test]
fn two_replicas_with_no_lease_flag_share_a_journal() {
    let Some(cluster) = Cluster::shared() else {
        return;
    };
    cluster.create(
        "/api/v1/namespaces",
        &json!({"metadata": {"name": "no-flag"}}),
    );
    let replicas = [0, 1].map(|_| Server::start(&["--kubeconfig", cluster.kubeconfig()]));
    assert_eq!(
        ask(&replicas[0], &hpa("no-flag", "api"), "3s")["allowed"],
        true
    );
    let denial = ask(&replicas[1], &scaled_object("no-flag", "api"), "3s");
    let message = text(&denial["status"]["message"]);
    assert!(
        message.contains(CONFLICT) && message.contains("HPA api was admitted just now"),
        "{denial}"
    );
}

#[test]
fn a_missing_permission_is_named_and_an_optional_kind_leaves_the_pod_ready() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    let cluster = installation.cluster();
    installation.add_namespace("limited");
    installation.store(&deployment("limited", "api"));
    installation.store(&hpa("limited", "api"));
    installation.store(&budget("limited", 10));

    // The shipped ClusterRole less three of its rules, and with no Role for the Leases.
    let roles = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
    let mut rules = items(&installation.get(&format!("{roles}/scaleguard"))["rules"]).to_vec();
    let removed = ["poddisruptionbudgets", "pods", "downstreambudgets/status"];
    rules.retain(|rule| !removed.contains(&text(&rule["resources"][0])));
    cluster.create(
        roles,
        &json!({"metadata": {"name": "limited"}, "rules": rules}),
    );
    let kubectl = |args: &str| cluster.kubectl.run(&Vec::from_iter(args.split(' ')));
    kubectl("create serviceaccount limited --namespace=limited").assert_success();
    kubectl(
        "create clusterrolebinding limited --clusterrole=limited --serviceaccount=limited:limited",
    )
    .assert_success();
    wait_until("the role is in force", || {
        let outcome =
            kubectl("auth can-i list deployments --as=system:serviceaccount:limited:limited");
        if outcome.status.success() {
            Ok(())
        } else {
            Err(outcome.to_string())
        }
    });
    let token = kubectl("create token limited --namespace=limited")
        .assert_success()
        .stdout;
    let admin: Value = fs::read_to_string(cluster.kubeconfig())
        .unwrap()
        .parse()
        .unwrap();
    let folder = Scratch::create();
    let kubeconfig = folder.path().join("kubeconfig");
    fs::write(
        &kubeconfig,
        admin.with("/users/0/user/token", token.trim()).to_string(),
    )
    .unwrap();

    // This returns once the server is ready.
    let server = Server::start(&["--kubeconfig", kubeconfig.to_str().unwrap()]);
    wait_for("the missing permission shows", 1, || {
        server.metric(r#"permission_missing{resource="poddisruptionbudgets.policy",verb="list"}"#)
    });
    server.wait_for_log(&["a permission is missing", "poddisruptionbudgets.policy"]);

    for resource in [
        "pods.metrics.k8s.io",
        "downstreambudgets.scaleguard.dev --subresource=status",
    ] {
        wait_for(resource, 1, || {
            server.metric(&format!(r#"permission_missing{{resource="{resource}""#))
        });
    }

    let response = ask(&server, &hpa("limited", "api").with(MAX, 7), "3s");
    assert_eq!(response["allowed"], true);
    let warning = text(&response["warnings"][0]);
    assert!(
        warning.contains("cannot read the journal") && warning.contains("forbidden"),
        "{warning}"
    );
    assert_eq!(
        server.metric(r#"permission_missing{resource="leases.coordination.k8s.io/scaleguard-journal",verb="get"}"#),
        1
    );
    assert_eq!(
        server.metric(r#"review_unchecked_total{rule="disruption-budget-blocks"}"#),
        1
    );
    assert_eq!(server.metric(NOT_JUDGED), 1);
}
