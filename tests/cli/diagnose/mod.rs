//! `scaleguard diagnose --from`: the sum, the contradiction, each decision, and saved bundles.

mod health;

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::binary::scaleguard;
use crate::support::objects::{Vary, budget, deployment, hpa, scaled_object};

const STUCK: [&str; 3] = ["api", "--from", "examples/stuck"];

/// What `diagnose` prints for `objects`, given as one export.
fn text(objects: &[Value], args: &[&str]) -> String {
    let folder = TempDir::new().unwrap();
    fs::write(
        folder.path().join("all.json"),
        json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string(),
    )
    .unwrap();
    let output = scaleguard()
        .arg("diagnose")
        .args(args)
        .arg("--from")
        .arg(folder.path())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn report(objects: &[Value], args: &[&str]) -> Value {
    text(objects, &[args, &["--format", "json"]].concat())
        .parse()
        .unwrap()
}

/// An object that the API server has stored.
fn live(object: Value) -> Value {
    object
        .with("/metadata/uid", "5b0c1d52")
        .with("/metadata/resourceVersion", "7")
}

fn pod(index: usize) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": format!("api-{index}"), "namespace": "shop", "labels": {"app": "api", "pod-template-hash": "old"}},
        "spec": deployment("shop", "api")["spec"]["template"]["spec"],
        "status": {
            "phase": "Running",
            "startTime": "2026-03-02T08:00:00Z",
            "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": "2026-03-02T08:01:00Z"}],
        },
    })
}

fn unschedulable(index: usize) -> Value {
    let condition = json!({"type": "PodScheduled", "status": "False", "message": "0/3 nodes are available: 3 Insufficient cpu"});
    pod(index).with(
        "/status",
        json!({"phase": "Pending", "conditions": [condition]}),
    )
}

/// Ready pods that each use `cpu`, with their PodMetrics.
fn pods(count: usize, cpu: &str) -> Vec<Value> {
    let sample = |index| {
        json!({
            "apiVersion": "metrics.k8s.io/v1beta1",
            "kind": "PodMetrics",
            "metadata": pod(index)["metadata"],
            "timestamp": "2026-03-02T10:00:00Z",
            "window": "15s",
            "containers": [{"name": "app", "usage": {"cpu": cpu}}],
        })
    };
    (0..count)
        .flat_map(|index| [pod(index), sample(index)])
        .collect()
}

/// The HPA, then its Deployment at 4 replicas, then the pods. 300m is on target.
fn running_app(cpu: &str) -> Vec<Value> {
    [
        vec![
            live(hpa("shop", "api")),
            live(deployment("shop", "api").with("/spec/replicas", 4)),
        ],
        pods(4, cpu),
    ]
    .concat()
}

fn changed(
    mut objects: Vec<Value>,
    index: usize,
    pointer: &str,
    value: impl Into<Value>,
) -> Vec<Value> {
    objects[index] = objects[index].with(pointer, value);
    objects
}

fn plus(objects: Vec<Value>, more: impl IntoIterator<Item = Value>) -> Vec<Value> {
    objects.into_iter().chain(more).collect()
}

fn rescale(minute: usize, size: i64) -> Value {
    let reason = if size > 4 {
        "cpu resource utilization (percentage of request) above target"
    } else {
        "All metrics below target"
    };
    json!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": format!("api.{minute}"), "namespace": "shop"},
        "involvedObject": {"kind": "HorizontalPodAutoscaler", "name": "api"},
        "reason": "SuccessfulRescale",
        "message": format!("New size: {size}; reason: {reason}"),
        "lastTimestamp": format!("2026-03-02T09:{minute:02}:00Z"),
    })
}

#[track_caller]
fn decides(objects: &[Value], action: &str, because: &str) {
    let decision = &report(objects, &["api"])["decision"];
    assert!(
        decision["action"] == action && decision.to_string().contains(because),
        "{decision:#}"
    );
}

#[test]
fn the_sum_matches_every_recorded_decision_of_the_controller() {
    let recorded: Vec<Value> = include_str!("../../data/decisions.jsonl")
        .lines()
        .map(|line| line.parse().unwrap())
        .collect();
    assert_eq!(recorded.len(), 100);
    for (index, case) in recorded.iter().enumerate() {
        let report = report(case["objects"].as_array().unwrap(), &["w"]);
        assert_eq!(
            report["expectedReplicas"],
            case["desiredReplicas"],
            "line {}: {report:#}",
            index + 1
        );
    }
}

#[test]
fn a_stuck_hpa_is_called_out() {
    let text = text(&[], &STUCK);
    for part in [
        "188% (943m)",
        "10 counted pods would give 23",
        "TooFewReplicas",
        "below target",
        "Decision: fix-signal",
    ] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
    assert!(
        !text.contains("nothing moves"),
        "pods that were not exported are no failed metric: {text}"
    );
}

#[test]
fn the_evidence_tells_the_causes_of_a_contradiction_apart() {
    let states = |objects: Vec<Value>| {
        let causes = report(&objects, &STUCK)["contradiction"]["causes"].take();
        [0, 1, 2].map(|index| causes[index]["state"].clone())
    };
    assert_eq!(states(vec![]), ["unknown"; 3]);
    assert_eq!(
        states(pods(4, "943m")),
        ["supported", "ruled-out", "ruled-out"]
    );
    assert_eq!(
        states(plus(pods(4, "943m"), (4..10).map(pod))),
        ["ruled-out", "supported", "ruled-out"]
    );
    assert_eq!(
        states(pods(10, "100m")),
        ["ruled-out", "ruled-out", "supported"]
    );
    assert_eq!(states(pods(10, "943m")), ["ruled-out"; 3]);
    assert_eq!(report(&pods(10, "943m"), &STUCK)["expectedReplicas"], 23);
}

#[test]
fn on_target_or_scaling_within_bounds_is_healthy() {
    decides(&running_app("310m"), "healthy", "cpu wins with 4");
    decides(
        &plus(running_app("440m"), [rescale(0, 6), rescale(20, 4)]),
        "healthy",
        "cpu wins with 6",
    );
}

#[test]
fn an_injected_container_with_no_request_breaks_the_signal() {
    let objects = changed(
        running_app("300m"),
        2,
        "/spec/containers/-",
        json!({"name": "proxy", "image": "proxy"}),
    );
    decides(
        &objects,
        "fix-signal",
        "container proxy (not in the template) of pod api-0 has no cpu request",
    );
}

#[test]
fn a_target_that_the_limit_hides_needs_recalibrating() {
    let limited = changed(
        running_app("500m"),
        1,
        "/spec/template/spec/containers/0/resources/limits/cpu",
        "500m",
    );
    let objects = changed(
        limited,
        0,
        "/spec/metrics/0/resource/target/averageUtilization",
        95,
    );
    decides(&objects, "recalibrate-requests", "target-unreachable");
}

#[test]
fn cycles_in_the_events_call_for_damping() {
    let objects = plus(
        running_app("300m"),
        [
            rescale(30, 4),
            rescale(0, 6),
            rescale(20, 6),
            rescale(10, 2),
        ],
    );
    decides(&objects, "damp-scale-down", "6, 2, 6, 4");
}

#[test]
fn unschedulable_pods_need_nodes_before_a_higher_bound() {
    let objects = plus(
        changed(running_app("900m"), 1, "/spec/replicas", 6),
        [unschedulable(4), unschedulable(5)],
    );
    decides(&objects, "add-node-capacity", "Insufficient cpu");
}

#[test]
fn a_second_writer_is_named() {
    let owned_by = |manager: &str| {
        let fields = json!([{"manager": manager, "operation": "Update", "fieldsV1": {"f:spec": {"f:replicas": {}}}}]);
        plus(
            changed(running_app("300m"), 1, "/metadata/managedFields", fields),
            [rescale(0, 6)],
        )
    };
    decides(
        &owned_by("argocd-controller"),
        "remove-second-writer",
        "argocd-controller",
    );
    decides(&owned_by("kube-controller-manager"), "healthy", "");
}

#[test]
fn a_bound_is_raised_only_as_far_as_the_budget_allows() {
    let with_budget = |capacity| {
        let claim = json!({"scaleguard.dev/uses": "db=10"});
        plus(
            changed(running_app("750m"), 0, "/metadata/annotations", claim),
            [budget("db", capacity)],
        )
    };
    decides(&running_app("750m"), "raise-bound", "no budget is declared");
    decides(&with_budget(500), "raise-bound", "maximum to 10");
    decides(&with_budget(80), "raise-bound", "maximum to 8");
    decides(&with_budget(60), "recalibrate-requests", "no room");
}

#[test]
fn a_workload_that_its_budget_holds_back_is_not_healthy_in_an_export_or_in_its_bundle() {
    let spec = json!({"capacity": 100, "overcommit": 2, "limitScaling": true, "defaultPerReplica": 10, "match": {"hosts": ["orders.db"]}});
    let env = json!([{"name": "DB_HOST", "value": "orders.db"}]);
    let connect =
        |workload: &Value| workload.with("/spec/template/spec/containers/0/env", env.clone());
    let mut objects = running_app("400m");
    let workload = objects
        .iter_mut()
        .find(|object| object["kind"] == "Deployment")
        .unwrap();
    *workload = connect(workload);
    let replicas = workload["spec"]["replicas"].as_u64().unwrap();
    let neighbour = |replicas: u64| {
        [
            budget("db", 0).with("/spec", spec.clone()),
            connect(&deployment("mail", "worker")).with("/spec/replicas", replicas),
        ]
    };
    assert_eq!(
        report(&plus(objects.clone(), neighbour(1)), &["api"])["decision"]["action"],
        "healthy"
    );

    let crowded = plus(objects, neighbour(10 - replicas));
    decides(&crowded, "make-room", "mail/worker has");
    let bundle = TempDir::new().unwrap();
    let saved = bundle.path().join("saved");
    let live = report(&crowded, &["api", "--save", saved.to_str().unwrap()]);
    let output = scaleguard()
        .args(["diagnose", "api", "--format=json", "--from"])
        .arg(saved)
        .output()
        .unwrap();
    assert_eq!(
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["decision"],
        live["decision"]
    );
}

#[test]
fn a_broken_newest_revision_is_rolled_back() {
    let crashing = pod(4)
        .with("/metadata/labels/pod-template-hash", "new")
        .with("/status/startTime", "2026-03-02T09:58:00Z")
        .with("/status/conditions/0/status", "False")
        .with(
            "/status/containerStatuses",
            json!([{"name": "app", "state": {"waiting": {"reason": "CrashLoopBackOff"}}}]),
        );
    decides(
        &plus(running_app("300m"), [crashing]),
        "roll-back",
        "CrashLoopBackOff",
    );
}

/// Beside CPU on target: a Pods metric that asks for 5, an Object metric for 2 and an External one for 6.
fn many_metrics() -> Vec<Value> {
    let average = json!({"type": "AverageValue", "averageValue": "10"});
    let ingress = json!({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "name": "front"});
    let metrics = [
        json!({"type": "Pods", "pods": {"metric": {"name": "sessions"}, "target": average}}),
        json!({"type": "Object", "object": {"metric": {"name": "hits"}, "describedObject": ingress, "target": {"type": "Value", "value": "100"}}}),
        json!({"type": "External", "external": {"metric": {"name": "queue"}, "target": average}}),
    ];
    let at = "2026-03-02T10:00:00Z";
    let custom = |object: Value, name: &str, value: &str| json!({"describedObject": object, "metric": {"name": name}, "timestamp": at, "value": value});
    let sessions = (0..4).map(|index| {
        custom(
            json!({"kind": "Pod", "namespace": "shop", "name": format!("api-{index}")}),
            "sessions",
            "12",
        )
    });
    let queues = ["25", "35"]
        .map(|value| json!({"metricName": "queue", "metricLabels": {"shard": value}, "timestamp": at, "value": value}));
    let objects = metrics
        .into_iter()
        .fold(running_app("300m"), |objects, metric| {
            changed(objects, 0, "/spec/metrics/-", metric)
        });
    plus(
        objects,
        sessions
            .chain([custom(ingress, "hits", "50")])
            .chain(queues),
    )
}

#[test]
fn custom_and_external_metrics_propose_and_the_largest_wins() {
    let report = report(&many_metrics(), &["api"]);
    assert_eq!(
        [0, 1, 2, 3].map(|index| report["metrics"][index]["proposal"].clone()),
        [4, 5, 2, 6]
    );
    assert_eq!(
        (&report["metrics"][3]["wins"], &report["expectedReplicas"]),
        (&json!(true), &json!(6))
    );
}

#[test]
fn a_failed_metric_blocks_scale_down() {
    let objects = changed(
        running_app("50m"),
        0,
        "/spec/metrics/-",
        many_metrics()[0]["spec"]["metrics"][3].clone(),
    );
    assert_eq!(report(&running_app("50m"), &["api"])["expectedReplicas"], 2);
    assert_eq!(report(&objects, &["api"])["expectedReplicas"], 4);
    decides(&objects, "fix-signal", "queue fails");
}

#[test]
fn a_namespace_picks_among_namesakes() {
    let objects = plus(
        running_app("300m"),
        [
            hpa("test", "api"),
            deployment("test", "api").with("/spec/replicas", 3),
        ],
    );
    assert_eq!(
        ["shop", "test"]
            .map(|namespace| report(&objects, &["api", "-n", namespace])["currentReplicas"].take()),
        [4, 3]
    );
}

#[test]
fn a_saved_bundle_holds_no_secret_and_gives_the_same_diagnosis() {
    const PRIVATE: &str = "not-for-sharing";
    let container = deployment("shop", "api")["spec"]["template"]["spec"]["containers"][0]
        .with("/env", json!([{"name": "PASSWORD", "value": PRIVATE}]))
        .with("/command", json!([PRIVATE]))
        .with("/args", json!([PRIVATE]))
        .with(
            "/readinessProbe/httpGet",
            json!({"port": 80, "path": PRIVATE, "httpHeaders": [{"name": "a", "value": PRIVATE}]}),
        )
        .with("/startupProbe", json!({"exec": {"command": [PRIVATE]}}));
    let mut objects = changed(
        changed(
            many_metrics(),
            1,
            "/spec/template/spec/containers/0",
            container.clone(),
        ),
        2,
        "/spec/containers/0",
        container,
    );
    objects[1] = objects[1]
        .annotated(
            "kubectl.kubernetes.io/last-applied-configuration",
            &objects[1].without("/spec/replicas").to_string(),
        )
        .annotated("note", PRIVATE);
    let holder = |kind, field: &str| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "db", "namespace": "shop"}, field: {"password": PRIVATE}});
    let keda = scaled_object("shop", "worker").with(
        "/spec/triggers/-",
        json!({"type": "rabbitmq", "metadata": {"host": PRIVATE}}),
    );
    objects.extend([
        holder("Secret", "stringData"),
        holder("ConfigMap", "data"),
        keda,
        rescale(0, 6),
    ]);

    let folder = TempDir::new().unwrap();
    let saved = folder.path().to_str().unwrap();
    let original = report(&objects, &["api", "--save", saved]);
    let bundle = fs::read_to_string(folder.path().join("bundle.json")).unwrap();
    assert!(
        bundle.contains("PASSWORD") && !bundle.contains(PRIVATE),
        "{bundle}"
    );
    assert_eq!(report(&[], &["api", "--from", saved]), original);
}

#[test]
fn an_error_is_never_called_healthy() {
    let claim = json!({"scaleguard.dev/uses": "db=40"});
    let claiming = changed(running_app("300m"), 0, "/metadata/annotations", claim);
    decides(
        &plus(claiming.clone(), [budget("db", 120)]),
        "fix-findings",
        "budget-exceeded",
    );
    decides(&plus(claiming, [budget("db", 400)]), "healthy", "");
}

fn swings() -> [Value; 4] {
    [
        rescale(0, 6),
        rescale(10, 2),
        rescale(20, 6),
        rescale(30, 4),
    ]
}

#[test]
fn a_return_to_a_bound_is_no_change_of_direction() {
    let back = |minute, size, reason: &str| {
        rescale(minute, size).with(
            "/message",
            format!("New size: {size}; reason: Current number of replicas {reason}"),
        )
    };
    for (size, other, reason) in [
        (2, 6, "below Spec.MinReplicas"),
        (6, 3, "above Spec.MaxReplicas"),
    ] {
        let events = [
            rescale(0, other),
            back(5, size, reason),
            rescale(10, other),
            back(15, size, reason),
            rescale(20, other),
        ];
        decides(&plus(running_app("300m"), events), "healthy", "");
    }
}

#[test]
fn events_from_before_the_last_change_to_the_spec_drive_no_advice() {
    let written = |entry: Value| {
        plus(
            changed(
                running_app("300m"),
                0,
                "/metadata/managedFields",
                json!([entry]),
            ),
            swings(),
        )
    };
    let patch = json!({"manager": "kubectl-patch", "time": "2026-03-02T09:25:00Z", "fieldsV1": {"f:spec": {"f:behavior": {}}}});
    decides(&written(patch.clone()), "healthy", "");
    assert!(text(&written(patch.clone()), &["api"]).contains("leaves out 3 scale events"));
    assert_eq!(
        report(&written(patch.clone()), &["api"])["cycles"]
            .as_array()
            .unwrap()
            .len(),
        4
    );

    let earlier = patch.with("/time", "2026-03-02T08:00:00Z");
    let of_the_status = patch.with("/subresource", "status");
    let of_a_label = patch.with("/fieldsV1", json!({"f:metadata": {}}));
    for entry in [earlier, of_the_status, of_a_label] {
        decides(&written(entry), "damp-scale-down", "6, 2, 6, 4");
    }

    // An export with no managed fields: 6 replicas cannot be the work of a maximum of 5.
    let lowered = changed(running_app("300m"), 0, "/spec/maxReplicas", 5);
    decides(&plus(lowered, swings()), "healthy", "");
}

#[test]
fn a_kind_picks_among_namesakes_as_in_kubectl() {
    let keda = scaled_object("shop", "api").with("/spec/scaleTargetRef/name", "worker");
    let objects = plus(running_app("300m"), [keda, deployment("shop", "worker")]);
    for (name, kind) in [
        ("hpa/api", "HorizontalPodAutoscaler"),
        (
            "horizontalpodautoscaler.autoscaling/api",
            "HorizontalPodAutoscaler",
        ),
        ("so/api", "ScaledObject"),
        ("scaledobjects/api", "ScaledObject"),
    ] {
        assert_eq!(
            report(&objects, &[name])["autoscaler"],
            format!("{kind} shop/api")
        );
    }
}

#[test]
fn an_average_value_is_explained_in_plain_numbers() {
    let queue = |side: &str, value: &str| json!([{"type": "External", "external": {"metric": {"name": "queue"}, side: {"type": "AverageValue", "averageValue": value}}}]);
    let status = json!({"currentReplicas": 3, "desiredReplicas": 3, "currentMetrics": queue("current", "9334m")});
    let objects = changed(
        changed(
            running_app("300m"),
            0,
            "/spec/metrics",
            queue("target", "9k"),
        ),
        0,
        "/status",
        status,
    );
    let text = text(&objects, &["api"]);
    let explanation = "queue: 9334m/9k is 9.334 for each pod, against a target of 9000 for each pod: \
        a total of about 28, divided by 3 replicas; m means thousandths; k means thousands";
    assert!(text.contains(explanation), "{text}");
}

/// Puts a field that nobody listed into every map, except those whose keys are the user's to choose.
fn with_unknown_fields(value: &mut Value, key: &str) {
    let is_open = ["labels", "matchLabels", "requests", "limits", "usage"].contains(&key);
    match value {
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| with_unknown_fields(item, key)),
        Value::Object(fields) if !is_open => {
            fields
                .iter_mut()
                .for_each(|(key, value)| with_unknown_fields(value, key));
            fields.insert("password".into(), "not-for-sharing".into());
        }
        _ => {}
    }
}

#[test]
fn a_saved_bundle_has_only_listed_fields_even_of_a_custom_target() {
    let target = json!({"apiVersion": "db.example/v1", "kind": "Proxy", "name": "api"});
    let proxy = json!({
        "apiVersion": "db.example/v1",
        "kind": "Proxy",
        "metadata": {"name": "api", "namespace": "shop"},
        "spec": {"replicas": 4, "connection": {}, "selector": "not-for-sharing", "strategy": {"type": {}}},
        "status": {"replicas": 4},
    });
    let probe = rescale(5, 4)
        .with("/involvedObject/kind", "Pod")
        .with("/message", "not-for-sharing");
    let objects = changed(many_metrics(), 0, "/spec/scaleTargetRef", target);
    let mut objects = plus(
        objects,
        [proxy, scaled_object("shop", "worker"), rescale(0, 6), probe],
    );
    objects
        .iter_mut()
        .for_each(|object| with_unknown_fields(object, ""));

    let folder = TempDir::new().unwrap();
    let saved = folder.path().to_str().unwrap();
    text(&objects, &["api", "--save", saved]);
    let bundle = fs::read_to_string(folder.path().join("bundle.json")).unwrap();
    assert!(!bundle.contains("not-for-sharing"), "{bundle}");
    assert_eq!(report(&[], &["api", "--from", saved])["currentReplicas"], 4);
}

#[test]
fn aliases_that_are_within_the_limit_one_by_one_are_refused_together() {
    let tenfold = |name: &str, of: &str| format!("{name}: &{name} [{}]\n", [of; 10].join(", "));
    let document = [
        "---\n",
        &tenfold("a", "x"),
        &tenfold("b", "*a"),
        &tenfold("c", "*b"),
    ]
    .concat();
    let long_text = format!(
        "a: &a {}\nb: [{}]\n",
        "x".repeat(100_000),
        vec!["*a"; 1000].join(", ")
    );
    for (files, contents) in [(1, document.repeat(500)), (500, document), (1, long_text)] {
        let folder = TempDir::new().unwrap();
        for file in 0..files {
            fs::write(folder.path().join(format!("{file}.yaml")), &contents).unwrap();
        }
        let output = scaleguard()
            .args(["diagnose", "api", "--from"])
            .arg(folder.path())
            .output()
            .unwrap();
        let refusal = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2)
                && refusal.contains("aliases expand to more than 200000 nodes"),
            "{refusal}"
        );
    }
}
