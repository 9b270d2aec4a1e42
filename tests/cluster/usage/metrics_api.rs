//! Usage from the metrics API and from WorkloadUsage objects, through a real API server.

use std::fs;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::harness::cluster::Cluster;
use crate::harness::metrics_api::{MetricsApi, pod_metrics};
use crate::harness::namespace::TestNamespace;
use crate::harness::verdict::Verdict::{Admitted, Clean, Denied, Warned};
use crate::support::binary::scaleguard;
use crate::support::objects::{Vary, deployment, hpa};
use crate::support::process::Scratch;
use crate::support::reload::mount;
use crate::support::server::Server;
use crate::support::wait::{wait_for, wait_until};

const RULE: &str = "usage-above-target";
const CPU_REQUEST: &str = "/spec/template/spec/containers/0/resources/requests/cpu";
const UP: &str = r#"scaleguard_usage_source_up{source="metrics-api"}"#;
const UNCHECKED: &str = r#"scaleguard_review_unchecked_total{rule="usage-above-target"}"#;

#[test]
fn sampled_usage_warns_but_never_denies() {
    let ns = "sampled";
    let Some(cluster) = Cluster::start() else {
        return;
    };
    let _api = MetricsApi::start(&cluster, at_rest(ns));
    let namespace = sampled_namespace(&cluster, ns);
    wait_for_samples(&cluster, &namespace.server, ns);

    let outcome = namespace.apply(
        &hpa(ns, "api"),
        Warned(RULE, &["80m", "100m", "80", "60", "320m"]),
    );
    assert!(
        outcome.stderr.contains("metrics API"),
        "the warning names no source: {outcome}"
    );
    assert_eq!(metric(&namespace.server, UP), Some(1.0));
    namespace.apply(&requesting(ns, "200m"), Clean);
    namespace.apply(&requesting(ns, "50m"), Warned(RULE, &["80m", "50m", "160"]));
}

#[test]
fn a_failing_metrics_api_leaves_the_rule_unchecked() {
    let ns = "failing";
    let Some(cluster) = Cluster::start() else {
        return;
    };
    let api = MetricsApi::start(&cluster, at_rest(ns));
    let namespace = sampled_namespace(&cluster, ns);
    let dry_run = || {
        cluster
            .kubectl
            .send(&["apply", "--dry-run=server"], &hpa(ns, "api"))
    };
    let assert_judged = || {
        wait_for_samples(&cluster, &namespace.server, ns);
        Warned(RULE, &["80m"]).assert(&dry_run());
    };
    let assert_unchecked = |reason: &str| {
        let failures =
            format!(r#"scaleguard_usage_failures_total{{source="metrics-api",reason="{reason}"}}"#);
        wait_until(&format!("the source counts as {reason}"), || {
            let is_down = metric(&namespace.server, &failures) >= Some(1.0)
                && metric(&namespace.server, UP) == Some(0.0);
            if is_down {
                Ok(())
            } else {
                Err(namespace.server.metrics())
            }
        });
        namespace.server.wait_for_log(&[
            r#""source":"metrics-api""#,
            &format!(r#""reason":"{reason}""#),
        ]);
        let before = metric(&namespace.server, UNCHECKED);
        Clean.assert(&dry_run());
        assert!(
            metric(&namespace.server, UNCHECKED) > before,
            "{}",
            namespace.server.metrics()
        );
    };

    let an_hour_ago = (Timestamp::now() - SignedDuration::from_hours(1)).to_string();
    let stale = at_rest(ns)
        .iter()
        .map(|pod| pod.with("/timestamp", an_hour_ago.as_str()))
        .collect();
    assert_judged();
    for (reason, pods) in [("empty", Vec::new()), ("stale", stale)] {
        api.set(pods);
        assert_unchecked(reason);
        api.set(at_rest(ns));
        assert_judged();
    }
    drop(api);
    assert_unchecked("unavailable");
}

#[test]
fn printed_usage_applies_as_a_workload_usage() {
    let ns = "printed";
    let Some(cluster) = Cluster::start() else {
        return;
    };
    cluster.register_usages();
    let pod = |name, cpu| {
        pod_metrics(
            ns,
            name,
            "api",
            &[("app", cpu, "100Mi"), ("log", "10m", "20Mi")],
        )
    };
    // Nanocores and kibibytes are what metrics-server reports.
    let neighbour = pod_metrics(
        ns,
        "api-worker-0",
        "api-worker",
        &[("app", "900000000n", "1048576Ki")],
    );
    let namesake = pod_metrics("elsewhere", "api-0", "api", &[("app", "5", "5Gi")]);
    let _api = MetricsApi::start(
        &cluster,
        vec![
            pod("api-0", "60m"),
            pod("api-1", "100m"),
            neighbour,
            namesake,
        ],
    );
    cluster.create("/api/v1/namespaces", &json!({"metadata": {"name": ns}}));
    for object in [
        deployment(ns, "api"),
        hpa(ns, "api"),
        deployment(ns, "api-worker"),
        hpa(ns, "api-worker"),
    ] {
        cluster.kubectl.send(&["apply"], &object).assert_success();
    }

    let arguments = [
        "usage",
        "--kubeconfig",
        cluster.kubeconfig(),
        "-n",
        ns,
        "--window",
        "3s",
        "--usage-interval",
        "1s",
    ];
    let printed = scaleguard().args(arguments).output().unwrap();
    assert!(
        printed.status.success(),
        "{}",
        String::from_utf8_lossy(&printed.stderr)
    );
    let folder = Scratch::create();
    let file = folder.path().join("usage.yaml");
    fs::write(&file, printed.stdout).unwrap();
    let applied = cluster
        .kubectl
        .run(&["apply", "--validate=strict", "-f", file.to_str().unwrap()])
        .assert_success();
    assert_eq!(applied.stderr, "");

    let stored = cluster
        .kubectl
        .run(&["get", "workloadusages", "--all-namespaces", "--output=json"])
        .assert_success();
    let stored: Value = stored.stdout.parse().unwrap();
    let specs: Vec<_> = stored["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| &item["spec"])
        .collect();
    let [api, worker] = specs[..] else {
        panic!("expected two objects: {stored}")
    };
    assert_eq!(
        api["targetRef"],
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "api"})
    );
    assert!(api["samples"].as_u64() >= Some(3), "{api}");
    let containers = json!([
        {"name": "app", "perPod": steady("80m"), "total": steady("160m")},
        {"name": "log", "perPod": steady("10m"), "total": steady("20m")},
    ]);
    assert_eq!(
        api["cpu"],
        json!({"perPod": steady("90m"), "total": steady("180m"), "containers": containers})
    );
    assert_eq!(
        (&api["memory"]["perPod"], &api["memory"]["total"]),
        (&steady("120Mi"), &steady("240Mi"))
    );
    // 1024Mi is rounded, so that small drifts make no diff.
    assert_eq!(
        (&worker["cpu"]["total"], &worker["memory"]["total"]),
        (&steady("900m"), &steady("1020Mi"))
    );
}

#[test]
fn strict_denies_from_both_sides_on_a_workload_usage() {
    let ns = "declared";
    let Some(cluster) = Cluster::start() else {
        return;
    };
    let _metrics = MetricsApi::start(&cluster, Vec::new());
    cluster.register_usages();
    let usage = json!({
        "apiVersion": "scaleguard.dev/v1alpha1",
        "kind": "WorkloadUsage",
        "metadata": {"name": "api", "namespace": ns},
        "spec": {
            "targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "api"},
            "from": "2026-12-01T00:00:00Z",
            "to": "2026-12-08T00:00:00Z",
            "samples": 2016,
            "cpu": {"perPod": steady("80m"), "total": steady("320m")},
        },
    });
    let namespace = TestNamespace::start_in(
        &cluster,
        ns,
        &["--policy", "strict"],
        &[&requesting(ns, "100m"), &usage],
    );
    let autoscaler = hpa(ns, "api").annotated("scaleguard.dev/max-replicas", "6");

    namespace.apply(
        &autoscaler,
        Denied(RULE, &["80m", "100m", "60", "WorkloadUsage", "134m"]),
    );
    assert_eq!(namespace.get("hpa/api"), None);
    namespace.apply(&requesting(ns, "134m"), Admitted);
    namespace.apply(&autoscaler, Clean);
    namespace.apply(
        &requesting(ns, "100m"),
        Denied(RULE, &["80m", "100m", "60"]),
    );
    assert_eq!(namespace.field("deployment/api", CPU_REQUEST), "134m");

    namespace
        .kubectl(&["delete", "workloadusage", "api"])
        .assert_success();
    namespace.apply(&requesting(ns, "100m"), Clean);
}

/// Four pods of `api` at 80m, and an idle neighbour that would pull their mean under the target.
fn at_rest(namespace: &str) -> Vec<Value> {
    let pods = |app: &'static str, cpu| {
        (0..4).map(move |index| {
            pod_metrics(
                namespace,
                &format!("{app}-{index}"),
                app,
                &[("app", cpu, "100Mi")],
            )
        })
    };
    pods("api", "80m").chain(pods("api-worker", "1m")).collect()
}

fn requesting(namespace: &str, cpu: &str) -> Value {
    deployment(namespace, "api").with(CPU_REQUEST, cpu)
}

fn steady(amount: &str) -> Value {
    json!({"p5": amount, "p50": amount, "p95": amount, "p99": amount})
}

/// `api` requests 100m, and the rule is an error that needs only seconds of evidence.
fn sampled_namespace<'a>(cluster: &'a Cluster, ns: &'a str) -> TestNamespace<'a> {
    let rules = json!({RULE: {"severity": "error", "minHistory": "3s"}});
    let folder = Scratch::create();
    let policy = folder.path().join("policy.json");
    fs::write(
        &policy,
        json!({"apiVersion": "scaleguard.dev/v1alpha1", "kind": "Policy", "rules": rules})
            .to_string(),
    )
    .unwrap();
    let arguments = [
        "--policy",
        policy.to_str().unwrap(),
        "--usage-interval",
        "1s",
    ];
    TestNamespace::start_in(
        cluster,
        ns,
        &arguments,
        &[&requesting(ns, "100m"), &deployment(ns, "api-worker")],
    )
}

/// Waits until the rule is no longer unchecked for `api-worker`, which is sampled along with `api`.
fn wait_for_samples(cluster: &Cluster, server: &Server, ns: &str) {
    let probe = hpa(ns, "api-worker");
    wait_for("the server has enough samples", true, || {
        let before = metric(server, UNCHECKED);
        cluster
            .kubectl
            .send(&["create", "--dry-run=server"], &probe)
            .assert_success();
        metric(server, UNCHECKED) == before
    });
}

/// The value of one series, given with its labels.
fn metric(server: &Server, series: &str) -> Option<f64> {
    server
        .metrics()
        .lines()
        .find_map(|line| line.strip_prefix(series)?.trim().parse().ok())
}

#[test]
fn no_pod_metrics_are_read_until_a_usage_rule_is_on() {
    let ns = "unwanted";
    let Some(cluster) = Cluster::start() else {
        return;
    };
    let _api = MetricsApi::start(&cluster, at_rest(ns));
    let folder = Scratch::create();
    let policy = folder.path().join("policy.yaml");
    let set = |severity: &str| {
        let rules = [
            RULE,
            "usage-exceeds-max",
            "usage-far-below-target",
            "memory-never-scales-down",
        ];
        let rules: Value = rules
            .into_iter()
            .map(|rule| (rule, json!({"severity": severity})))
            .collect();
        let text =
            json!({"apiVersion": "scaleguard.dev/v1alpha1", "kind": "Policy", "rules": rules})
                .to_string();
        mount(folder.path(), &[("policy.yaml", &text)]);
    };
    set("off");
    let arguments = [
        "--policy",
        policy.to_str().unwrap(),
        "--usage-interval",
        "1s",
    ];
    let namespace = TestNamespace::start_in(&cluster, ns, &arguments, &[&requesting(ns, "100m")]);
    std::thread::sleep(std::time::Duration::from_secs(3));
    assert_eq!(metric(&namespace.server, UP), None);
    set("warning");
    wait_for("it reads them", Some(1.0), || metric(&namespace.server, UP));
}
