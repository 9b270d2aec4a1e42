//! `diagnose` reads a real API server, and says what the controller then does.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::sync::Arc;

use axum::extract::{Path, RawQuery, State};
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{EXTERNAL_ROUTE, ScaleTarget, external_metric, external_values, patch, report, seeded};
use crate::controller::{decisions, run_pod, start_controller};
use crate::harness::cluster::Cluster;
use crate::harness::metrics_api::{MetricsApi, pod_metrics};
use crate::support::binary::scaleguard;
use crate::support::objects::{Vary, deployment, hpa};
use crate::support::process::Scratch;
use crate::support::wait::wait_until;

const PRIVATE: &str = "not-for-sharing";
const CUSTOM_ROUTE: &str =
    "/apis/custom.metrics.k8s.io/v1beta1/namespaces/{namespace}/{resource}/{name}/{metric}";

/// What the custom and external metrics of one namespace read.
struct Readings {
    /// The series of the external metric `queue`: one for the shard `a`, and one for `b`.
    queue: [u64; 2],
    /// For each Service, `a` and `b`.
    hits: [u64; 2],
    /// By pod.
    sessions: Vec<(String, u64)>,
}

type Served = State<Arc<HashMap<String, Readings>>>;

fn metric_sets() -> Vec<Vec<Value>> {
    let average = |value: &str| json!({"type": "AverageValue", "averageValue": value});
    let whole = |value: &str| json!({"type": "Value", "value": value});
    let utilization = json!({"type": "Utilization", "averageUtilization": 60});
    let cpu = json!({"type": "Resource", "resource": {"name": "cpu", "target": utilization}});
    let queue = external_metric("queue", average("100"));
    let shard = |shard: &str| queue.with("/external/metric/selector/matchLabels/shard", shard);
    let hits = |service: &str| {
        let described = json!({"apiVersion": "v1", "kind": "Service", "name": service});
        json!({"type": "Object", "object": {"describedObject": described, "metric": {"name": "hits"}, "target": whole("300")}})
    };
    vec![
        vec![cpu.clone()],
        vec![
            json!({"type": "Resource", "resource": {"name": "memory", "target": average("300Mi")}}),
        ],
        vec![
            json!({"type": "ContainerResource", "containerResource": {"name": "cpu", "container": "app", "target": utilization}}),
        ],
        vec![
            json!({"type": "Pods", "pods": {"metric": {"name": "sessions"}, "target": average("300")}}),
        ],
        vec![hits("a"), hits("b")],
        vec![queue.clone()],
        vec![external_metric("queue", whole("600"))],
        vec![shard("a"), shard("b")],
        vec![cpu.clone(), queue.clone()],
        vec![cpu, external_metric("broken", average("100"))],
    ]
}

/// Creates a workload with pods in mixed states. Each metric of a pod is on target at a `level` of 300.
fn populate<'a>(
    cluster: &'a Cluster,
    rng: &mut Rng,
    namespace: &str,
    level: u64,
    samples: &mut Vec<Value>,
) -> (ScaleTarget<'a>, Readings) {
    let replicas = rng.u64(4..9);
    let proxy = json!({"name": "proxy", "image": "registry.example/proxy:1", "resources": {"requests": {"cpu": "100m"}}});
    let workload = deployment(namespace, "api")
        .with("/spec/replicas", replicas)
        .with(
            "/spec/template/spec/containers/0/env",
            json!([{"name": "DATABASE_URL", "value": PRIVATE}]),
        )
        .with(
            "/spec/template/spec/containers/-",
            proxy.with("/args", json!([PRIVATE])),
        );
    let applied = workload.annotated(
        "kubectl.kubernetes.io/last-applied-configuration",
        &workload.to_string(),
    );
    let target = ScaleTarget::create(cluster, namespace, &applied);

    let ago = |seconds| {
        format!(
            "{:.0}",
            Timestamp::now() - SignedDuration::from_secs(seconds)
        )
    };
    let status = |started, ready: &str, since| json!({"startTime": ago(started), "conditions": [{"type": "Ready", "status": ready, "lastTransitionTime": ago(since)}]});
    let mut sessions = Vec::new();
    for number in 0..replicas {
        let name = format!("api-{number}");
        run_pod(cluster, &workload, &name).unwrap();
        let (change, is_sampled) = match if number < 2 { u8::MAX } else { rng.u8(0..12) } {
            0 => (json!({"phase": "Pending"}), false),
            1 => (json!({"phase": "Failed"}), true),
            2 => (status(10, "False", 10), true),
            3 => (status(3600, "False", 3590), true),
            4 => (status(3600, "False", 60), true),
            5 => (json!({}), false),
            _ => (json!({}), true),
        };
        patch(
            cluster,
            &format!("/api/v1/namespaces/{namespace}/pods/{name}/status"),
            &json!({"status": change}),
        );
        if is_sampled {
            let used = level * rng.u64(80..121) / 100;
            let containers = [
                ("app", &*format!("{used}m"), &*format!("{used}Mi")),
                ("proxy", "30m", "1Mi"),
            ];
            samples.push(pod_metrics(namespace, &name, "api", &containers));
            sessions.push((name, used));
        }
    }
    let mut near = |level: u64| [(); 2].map(|()| level * rng.u64(80..121) / 100);
    (
        target,
        Readings {
            queue: near(level),
            hits: near(level),
            sessions,
        },
    )
}

async fn external(
    State(all): Served,
    Path((namespace, metric)): Path<(String, String)>,
    RawQuery(query): RawQuery,
) -> Result<Json<Value>, StatusCode> {
    let queue = &all[&namespace].queue;
    match (metric.as_str(), query.unwrap_or_default()) {
        ("queue", query) if query.contains("labelSelector=shard%3Da") => {
            Ok(external_values(&metric, &queue[..1]))
        }
        ("queue", query) if query.contains("labelSelector=shard%3Db") => {
            Ok(external_values(&metric, &queue[1..]))
        }
        ("queue", _) => Ok(external_values(&metric, queue)),
        _ => Err(StatusCode::NOT_FOUND),
    }
}

async fn custom(
    State(all): Served,
    Path((namespace, resource, name, metric)): Path<(String, String, String, String)>,
) -> Json<Value> {
    let (readings, now) = (&all[&namespace], format!("{:.0}", Timestamp::now()));
    let item = |kind: &str, name: &str, value: u64| {
        let described =
            json!({"apiVersion": "/v1", "kind": kind, "namespace": namespace, "name": name});
        json!({"describedObject": described, "metricName": metric, "timestamp": now, "value": value.to_string()})
    };
    let items = match resource.as_str() {
        "pods" => readings
            .sessions
            .iter()
            .map(|(pod, value)| item("Pod", pod, *value))
            .collect(),
        "services" => vec![item(
            "Service",
            &name,
            readings.hits[usize::from(name == "b")],
        )],
        _ => Vec::new(),
    };
    Json(
        json!({"apiVersion": "custom.metrics.k8s.io/v1beta1", "kind": "MetricValueList", "items": items}),
    )
}

/// The live diagnosis, once its saved bundle has proved to give the same answer and to hold nothing private.
fn diagnose(target: &ScaleTarget) -> Value {
    let folder = Scratch::create();
    let command = ["diagnose", "api", "-n", &target.namespace];
    let live = report(
        scaleguard()
            .args(command)
            .args(["--kubeconfig", target.cluster.kubeconfig(), "--save"])
            .arg(folder.path()),
    );
    let saved = report(scaleguard().args(command).arg("--from").arg(folder.path()));
    for field in ["/expectedReplicas", "/decision/action", "/metrics", "/pods"] {
        assert_eq!(
            Some(live.pointer(field).unwrap()),
            saved.pointer(field),
            "{field} of {}",
            target.namespace
        );
    }
    let text: String = fs::read_dir(folder.path())
        .unwrap()
        .map(|file| fs::read_to_string(file.unwrap().path()).unwrap())
        .collect();
    assert!(
        text.contains("DATABASE_URL") && !text.contains(PRIVATE),
        "{text}"
    );
    live
}

#[test]
fn diagnose_predicts_the_controller_live_and_from_a_saved_bundle() {
    let Some(cluster) = Cluster::start() else {
        return;
    };
    // With no window and no rate limit, the controller goes to the expected count in one sync and stays there.
    let free = json!({"stabilizationWindowSeconds": 0, "policies": [{"type": "Pods", "value": 100, "periodSeconds": 1}]});
    let (mut rng, mut targets, mut samples, mut readings) =
        (seeded(), Vec::new(), Vec::new(), HashMap::new());
    for (set, metrics) in metric_sets().into_iter().enumerate() {
        for (round, level) in [40..160, 260..380, 500..1200].into_iter().enumerate() {
            let (namespace, level) = (format!("set-{set}-{round}"), rng.u64(level));
            let (target, own) = populate(&cluster, &mut rng, &namespace, level, &mut samples);
            let hpa = hpa(&namespace, "api")
                .with("/spec/maxReplicas", 20)
                .with("/spec/metrics", metrics.clone());
            target.autoscale(&hpa.with(
                "/spec/behavior",
                json!({"scaleUp": free, "scaleDown": free}),
            ));
            readings.insert(namespace, own);
            targets.push(target);
        }
    }
    let routes = Router::new()
        .route(EXTERNAL_ROUTE, get(external))
        .route(CUSTOM_ROUTE, get(custom));
    let metrics = MetricsApi::start_with(&cluster, samples, routes.with_state(Arc::new(readings)));
    metrics.add_external(&cluster);
    metrics.add_custom(&cluster);

    let predictions: Vec<_> = targets
        .iter()
        .map(|target| (target.replicas(), diagnose(target)))
        .collect();
    let Some(controller) = start_controller(&cluster, 2) else {
        return;
    };
    assert_eq!(decisions(&cluster).len(), targets.len());
    drop(controller);

    let (mut moves, mut wrong) = (BTreeMap::<_, usize>::new(), Vec::new());
    for (target, (before, prediction)) in targets.iter().zip(&predictions) {
        let real = target.replicas();
        *moves.entry(real.cmp(before)).or_default() += 1;
        // The second diagnosis has the controller's status and events to read.
        for (when, diagnosis) in [("before", prediction), ("after", &diagnose(target))] {
            if diagnosis["expectedReplicas"] != real {
                wrong.push(format!(
                    "{} went from {before} to {real}, but {when} that: {}",
                    target.namespace, diagnosis["metrics"]
                ));
            }
        }
    }
    println!(
        "{} HPAs, against their first count: {moves:?}",
        targets.len()
    );
    assert!(
        wrong.is_empty(),
        "{} diagnoses differ:\n{}",
        wrong.len(),
        wrong.join("\n")
    );
    assert!(
        moves.len() == 3 && moves.values().all(|count| *count >= 2),
        "{moves:?}"
    );
}

#[test]
fn what_the_user_may_not_read_is_no_fault_of_the_controller() {
    let Some(cluster) = Cluster::start() else {
        return;
    };
    let workload = deployment("shop", "api").with("/spec/replicas", 2);
    let target = ScaleTarget::create(&cluster, "shop", &workload);
    target.autoscale(&hpa("shop", "api"));
    let samples = ["api-0", "api-1"].map(|name| {
        run_pod(&cluster, &workload, name).unwrap();
        pod_metrics("shop", name, "api", &[("app", "300m", "1Mi")])
    });
    let _metrics = MetricsApi::start(&cluster, samples.into());

    let readable = [
        ("nothing", "autoscaling", "horizontalpodautoscalers"),
        ("Deployment", "apps", "deployments"),
        ("Pod", "", "pods"),
        ("PodMetrics", "metrics.k8s.io", "pods"),
        ("Event", "", "events"),
    ];
    for (hidden, ..) in readable {
        let user = format!("no-{}", hidden.to_lowercase());
        let allowed = readable
            .iter()
            .filter(|(kind, ..)| *kind != hidden || *kind == "nothing");
        let rules: Vec<_> = allowed.map(|(_, group, resource)| json!({"apiGroups": [group], "resources": [resource], "verbs": ["list"]})).collect();
        let rbac = "/apis/rbac.authorization.k8s.io/v1/namespaces/shop";
        cluster.create(
            &format!("{rbac}/roles"),
            &json!({"metadata": {"name": user}, "rules": rules}),
        );
        let binding = json!({"metadata": {"name": user}, "roleRef": {"kind": "Role", "name": user}, "subjects": [{"kind": "User", "name": user}]});
        cluster.create(&format!("{rbac}/rolebindings"), &binding);
        wait_until("the role is in force", || {
            let answer = cluster
                .kubectl
                .run(&["auth", "can-i", "list", "hpa", "-n", "shop", "--as", &user]);
            answer.status.success().then_some(()).ok_or(answer.stdout)
        });

        let folder = Scratch::create();
        let kubeconfig = cluster.kubeconfig_as(&user);
        let command = ["diagnose", "hpa/api", "-n", "shop"];
        let live = report(
            scaleguard()
                .args(command)
                .arg("--kubeconfig")
                .arg(kubeconfig.path())
                .arg("--save")
                .arg(folder.path()),
        );
        let saved = report(scaleguard().args(command).arg("--from").arg(folder.path()));
        let decision = &live["decision"];
        assert_eq!(*decision, saved["decision"]);
        if hidden == "nothing" {
            assert_eq!(decision["action"], "healthy", "{live:#}");
        } else {
            assert_eq!(decision["action"], "cannot-tell", "{live:#}");
            let line =
                format!("you may not read {hidden}, which says nothing about the controller");
            assert_eq!(decision["evidence"], json!([line]));
        }
    }
}
