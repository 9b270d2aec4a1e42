//! What it takes to be called healthy, and when more replicas are no cure.

use super::*;
use crate::repository::{Run, folder};
use crate::support::objects::owned_by;
use crate::usage::mock::Mock;

/// The same from the export and from the bundle that is saved of it.
#[track_caller]
fn always_decides(objects: &[Value], action: &str, because: &str) {
    decides(objects, action, because);
    let folder = TempDir::new().unwrap();
    let shown = text(objects, &["api", "--save", folder.path().to_str().unwrap()]);
    assert!(!shown.contains("NaN") && !shown.contains("inf"), "{shown}");
    let saved = fs::read_to_string(folder.path().join("bundle.json")).unwrap();
    assert!(
        !saved.contains("hunter2") && !shown.contains("hunter2"),
        "{saved}"
    );
    decides(
        saved.parse::<Value>().unwrap()["items"].as_array().unwrap(),
        action,
        because,
    );
}

fn condition(type_: &str, status: &str, reason: &str, message: &str) -> Value {
    json!({"type": type_, "status": status, "reason": reason, "message": message})
}

#[test]
fn pods_that_do_not_run_are_fixed_before_any_are_added() {
    let crashed = json!({"reason": "OOMKilled", "finishedAt": "2026-03-02T09:58:00Z"});
    let with = |cpu, list: &str, status: Value| {
        changed(
            running_app(cpu),
            2,
            &format!("/status/{list}"),
            json!([status]),
        )
    };
    let waiting = json!({"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": {"terminated": crashed}});
    always_decides(
        &with("750m", "containerStatuses", waiting.clone()),
        "fix-pods",
        "CrashLoopBackOff after OOMKilled",
    );
    always_decides(
        &with("300m", "initContainerStatuses", waiting),
        "fix-pods",
        "1 of 4 pods",
    );
    let between = json!({"restartCount": 7, "lastState": {"terminated": crashed}});
    always_decides(
        &with("750m", "containerStatuses", between.clone()),
        "fix-pods",
        "restarted 7 times",
    );
    let long_ago = between.with("/lastState/terminated/finishedAt", "2026-03-01T09:58:00Z");
    always_decides(&with("300m", "containerStatuses", long_ago), "healthy", "");
    always_decides(
        &changed(running_app("300m"), 1, "/spec/replicas", 6),
        "fix-pods",
        "only 4 of 6",
    );
}

#[test]
fn memory_that_idle_pods_hold_asks_for_no_more_of_them() {
    let on_memory = |cpu| {
        let metric =
            json!({"name": "memory", "target": {"type": "AverageValue", "averageValue": "100Mi"}});
        let mut objects = changed(running_app(cpu), 0, "/spec/metrics/0/resource", metric);
        for sample in objects.iter_mut().filter(|it| it["kind"] == "PodMetrics") {
            sample["containers"][0]["usage"]["memory"] = "200Mi".into();
        }
        objects
    };
    always_decides(&on_memory("10m"), "recalibrate-requests", "idle pods hold");
    always_decides(&on_memory("400m"), "raise-bound", "maximum to 8");
}

#[test]
fn with_no_pods_it_reasons_from_the_status() {
    let export = |utilization: i64, limited: &str, status: Value| {
        let conditions = [
            condition("ScalingActive", "True", "ValidMetricFound", ""),
            condition("ScalingLimited", "True", limited, ""),
        ];
        let reading =
            json!([{"resource": {"name": "cpu", "current": {"averageUtilization": utilization}}}]);
        // It has no uid, as after a trim.
        vec![
            hpa("shop", "api").with(
                "/status",
                json!({"desiredReplicas": 6, "conditions": conditions, "currentMetrics": reading}),
            ),
            deployment("shop", "api")
                .with("/spec/replicas", 6)
                .with("/status", status),
        ]
    };
    let ready = |count: i64| json!({"replicas": 6, "readyReplicas": count});
    always_decides(
        &export(90, "TooManyReplicas", ready(6)),
        "raise-bound",
        "maximum to 9",
    );
    always_decides(
        &export(90, "TooManyReplicas", ready(2)),
        "cannot-tell",
        "crash",
    );
    always_decides(&export(60, "DesiredWithinRange", ready(6)), "healthy", "");
    always_decides(
        &export(60, "DesiredWithinRange", json!({})),
        "cannot-tell",
        "export the pods",
    );
}

#[test]
fn room_is_promised_only_when_every_consumer_is_counted() {
    let claim = json!({"scaleguard.dev/uses": "db=10"});
    let with = |others: Vec<Value>| {
        plus(
            changed(
                running_app("750m"),
                0,
                "/metadata/annotations",
                claim.clone(),
            ),
            others,
        )
    };
    let hidden = json!({"apiVersion": "v1", "kind": "Status", "reason": "Forbidden", "details": {"kind": "other namespaces"}});
    let counted = budget("db", 120).with("/status/claimed", 100);
    always_decides(
        &with(vec![counted, hidden.clone()]),
        "raise-bound",
        "maximum to 8,",
    );
    always_decides(
        &with(vec![budget("db", 120), hidden]),
        "cannot-tell",
        "ask the owner of db",
    );
    always_decides(&with(vec![]), "cannot-tell", "ask the owner of db");
}

#[test]
fn the_observed_peak_sets_the_maximum_as_it_does_for_the_rules_and_for_simulate() {
    let spread = |low: &str, high: &str| json!({"p5": low, "p50": low, "p95": high, "p99": high});
    let usage = json!({"apiVersion": "scaleguard.dev/v1alpha1", "kind": "WorkloadUsage", "metadata": {"name": "api", "namespace": "shop"},
        "spec": {"targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "api"}, "samples": 2016,
            "from": "2026-02-23T10:00:00Z", "to": "2026-03-02T10:00:00Z", "cpu": {"perPod": spread("200m", "900m"), "total": spread("600m", "5400m")}}});
    // The present reading asks for 19, and the observed peak for 18.
    let objects = plus(running_app("1400m"), [usage.clone()]);
    decides(&objects, "raise-bound", "maximum to 18");
    assert!(
        report(&objects, &["api"])["findings"]
            .to_string()
            .contains("needs 18 replicas")
    );
    decides(
        &plus(running_app("3"), [usage.clone()]),
        "raise-bound",
        "maximum to 40",
    );

    let manifests = json!({"apiVersion": "v1", "kind": "List", "items": [hpa("shop", "api"), deployment("shop", "api"), usage]});
    let mut simulate = scaleguard();
    simulate.args(["simulate", "-", "--load=ramp", "--suggest", "--format=json"]);
    let suggestion =
        crate::support::binary::Run::of(&mut simulate, manifests.to_string()).json()["suggestion"]
            .take();
    assert_eq!(
        suggestion["tradeOffs"][1]["settings"]["maxReplicas"], 18,
        "{suggestion:#}"
    );
}

/// The ScaledObject, its HPA, the Deployment, the trigger's value and the pods. The threshold is 100.
fn on_kafka(replicas: usize, lag: i64, cpu: &str) -> Vec<Value> {
    let metadata = json!({"bootstrapServers": "kafka.streams:9092", "consumerGroup": "g", "lagThreshold": "100", "activationLagThreshold": "5"});
    let active = if replicas > 0 { "True" } else { "False" };
    let scaler = live(scaled_object("shop", "api"))
        .with("/spec/minReplicaCount", 0)
        .with("/spec/maxReplicaCount", 24)
        .with(
            "/spec/triggers/0",
            json!({"type": "kafka", "metadata": metadata}),
        )
        .with(
            "/status/conditions",
            json!([
                condition("Ready", "True", "", ""),
                condition("Active", active, "", "")
            ]),
        );
    let metric = json!({"type": "External", "external": {"metric": {"name": "s0-kafka"}, "target": {"type": "AverageValue", "averageValue": "100"}}});
    let generated = hpa("shop", "api")
        .with("/metadata/name", "keda-hpa-api")
        .with("/spec/minReplicas", 1)
        .with("/spec/maxReplicas", 24)
        .with("/spec/metrics/0", metric);
    let workload = live(deployment("shop", "api").with("/spec/replicas", replicas));
    let value = json!({"metricName": "s0-kafka", "value": lag.to_string()});
    plus(
        vec![
            scaler.clone(),
            owned_by(&generated, &scaler),
            workload,
            value,
        ],
        pods(replicas, cpu),
    )
}

#[test]
fn a_reading_must_make_sense() {
    always_decides(
        &on_kafka(22, 2400, "300m"),
        "fix-signal",
        "cap for 24 partitions",
    );
    always_decides(&on_kafka(22, 2371, "300m"), "healthy", "");
    let uncapped = changed(
        on_kafka(22, 2400, "300m"),
        0,
        "/spec/triggers/0/metadata/allowIdleConsumers",
        "true",
    );
    always_decides(&uncapped, "healthy", "");
    always_decides(
        &on_kafka(2, 0, "450m"),
        "fix-signal",
        "reads 0 while the pods use 90%",
    );
    always_decides(&on_kafka(2, 0, "10m"), "healthy", "");
    always_decides(&on_kafka(0, 3, "0"), "fix-signal", "activation value of 5");
    always_decides(&on_kafka(0, 0, "0"), "healthy", "");
}

#[test]
fn keda_is_quoted_when_it_fails_or_is_paused() {
    let sound = || on_kafka(2, 190, "300m");
    let saying = |condition: Value| changed(sound(), 0, "/status/conditions/0", condition);
    let refused = condition(
        "Ready",
        "False",
        "TriggerError",
        "dial amqp://app:hunter2@broker: no such host",
    );
    always_decides(
        &saying(refused.clone()),
        "fix-signal",
        "likely cause: a host name does not resolve",
    );
    always_decides(
        &changed(on_kafka(0, 0, "0"), 0, "/status/conditions/0", refused),
        "fix-signal",
        "no such host",
    );
    let fallback = saying(condition(
        "Fallback",
        "True",
        "FallbackExists",
        "At least one trigger is falling back",
    ));
    let event = rescale(5, 2)
        .with("/involvedObject/kind", "ScaledObject")
        .with("/reason", "KEDAScalerFailed")
        .with("/message", "x509: certificate has expired");
    always_decides(
        &plus(fallback, [event]),
        "fix-signal",
        "likely cause: a certificate",
    );
    let paused = |how: &str| {
        changed(
            sound(),
            0,
            "/metadata/annotations",
            json!({format!("autoscaling.keda.sh/{how}"): "1"}),
        )
    };
    always_decides(&paused("paused-replicas"), "resume", "paused-replicas");
    always_decides(&paused("paused"), "resume", "keda.sh/paused holds");
    always_decides(&paused("paused-scale-out"), "healthy", "");
}

#[test]
fn room_is_not_promised_when_the_list_of_all_consumers_fails() {
    let decision = |status_for_all_namespaces: u16| {
        let claim = json!({"scaleguard.dev/uses": "db=10"});
        let app = changed(running_app("750m"), 0, "/metadata/annotations", claim);
        let objects = plus(app, vec![budget("db", 120)]);
        let api = Mock::start(None, move |request| {
            let path = request.line.split([' ', '?']).nth(1).unwrap();
            if path == "/apis/apps/v1/deployments" && status_for_all_namespaces != 200 {
                return Some((status_for_all_namespaces, "etcd is slow".into()));
            }
            let is_listed = |object: &&Value| {
                let kind = object["kind"]
                    .as_str()
                    .unwrap()
                    .to_lowercase()
                    .replace("metrics", "");
                path.contains(object["apiVersion"].as_str().unwrap())
                    && path.ends_with(&format!("/{kind}s"))
                    && path.contains("metrics") == (object["kind"] == "PodMetrics")
            };
            let items = Vec::from_iter(objects.iter().filter(is_listed));
            Some((200, json!({"metadata": {}, "items": items}).to_string()))
        });
        let kubeconfig = json!({"current-context": "a", "contexts": [{"name": "a", "context": {"cluster": "a"}}], "clusters": [{"name": "a", "cluster": {"server": api.url}}]});
        let files = folder(&[("kubeconfig", &kubeconfig.to_string())]);
        let mut command = scaleguard();
        command
            .env_clear()
            .env("KUBECONFIG", files.path().join("kubeconfig"));
        let run = Run::of(
            command.args(["diagnose", "api", "-n", "shop", "--format", "json"]),
            "",
        );
        run.json()["decision"]["action"].take()
    };
    assert_eq!([200, 500].map(decision), ["raise-bound", "cannot-tell"]);
}
