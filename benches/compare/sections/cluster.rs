//! Behind a real API server: the first sync, an image bump, and a soak with churn.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use k8s_openapi::ByteString;
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use crate::admission::plural;
use crate::fleet::{App, Fault, Fleet};
use crate::servers::Webhook;
use crate::support::cluster::Cluster;
use crate::support::wait::wait_until;
use crate::{report, size};

/// A slow machine gets a smaller fleet, and the report says so.
const FILLING_TIME: Duration = Duration::from_secs(75);
const BUMPING_TIME: Duration = Duration::from_secs(12);
/// Writes here go to the do-nothing webhook, and all others to scaleguard.
const IDLE_NAMESPACE: &str = "idle";

pub fn run() {
    let cluster = Cluster::start().expect("etcd, kube-apiserver and kubectl are installed");
    cluster.register_budgets();
    let wanted = size::count(10_000);
    let fleet = fill(&cluster, Fleet::of(wanted));
    let mut twin = fleet.app(0);
    twin.namespace = IDLE_NAMESPACE.to_owned();
    create_namespace(&cluster, IDLE_NAMESPACE);
    create(&cluster, &twin);

    let scaleguard = Webhook::scaleguard("--kubeconfig", cluster.kubeconfig());
    let idle = Webhook::do_nothing();
    let method = format!(
        "A real etcd and kube-apiserver hold the Deployments and HPAs of {} applications.",
        fleet.size
    );
    report::section("Cluster", &method);
    if fleet.size < wanted {
        println!(
            "\n**Fewer than the {wanted} intended: no more could be created in {} s.**",
            FILLING_TIME.as_secs()
        );
    }
    report::table(&["First sync", "Until ready (s)", "Peak memory (MB)"]);
    report::row(
        "scaleguard",
        &[
            scaleguard.start_up.as_secs_f64(),
            scaleguard.peak_megabytes(),
        ],
    );

    register(&cluster, &fleet, &scaleguard, &idle);
    bumps(&cluster, [fleet.app(0), twin]);
    soak(&cluster, &fleet, &scaleguard);
}

fn collection(object: &Value) -> String {
    let [version, namespace] = [&object["apiVersion"], &object["metadata"]["namespace"]]
        .map(|text| text.as_str().unwrap());
    format!("/apis/{version}/namespaces/{namespace}/{}", plural(object))
}

/// Replaces or deletes an object.
fn change(cluster: &Cluster, method: Method, object: &Value) {
    let path = format!(
        "{}/{}",
        collection(object),
        object["metadata"]["name"].as_str().unwrap()
    );
    let body = (method != Method::DELETE).then_some(object);
    let (status, answer) = cluster.request(method, &path, body);
    assert!(status.is_success(), "{answer}");
}

fn create_namespace(cluster: &Cluster, name: &str) {
    cluster.create("/api/v1/namespaces", &json!({"metadata": {"name": name}}));
}

fn create(cluster: &Cluster, app: &App) {
    for object in app.scaling_objects() {
        cluster.create(&collection(&object), &object);
    }
}

/// Works through the numbers below `end` on several threads until the time is up, and returns how many were done.
fn concurrently(threads: usize, end: usize, time: Duration, work: impl Fn(usize) + Sync) -> usize {
    let next = AtomicUsize::new(0);
    let deadline = Instant::now() + time;
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                while Instant::now() < deadline
                    && let number = next.fetch_add(1, Relaxed)
                    && number < end
                {
                    work(number);
                }
            });
        }
    });
    next.into_inner().min(end)
}

fn fill(cluster: &Cluster, fleet: Fleet) -> Fleet {
    let namespaces: Vec<_> = fleet
        .apps()
        .step_by(fleet.per_namespace)
        .map(|app| app.namespace)
        .collect();
    concurrently(32, namespaces.len(), FILLING_TIME, |number| {
        create_namespace(cluster, &namespaces[number])
    });
    Fleet::of(concurrently(32, fleet.size, FILLING_TIME, |number| {
        create(cluster, &fleet.app(number))
    }))
}

/// Both webhooks are in one configuration and fail closed, so one denial shows that both are in force.
fn register(cluster: &Cluster, fleet: &Fleet, scaleguard: &Webhook, idle: &Webhook) {
    let entry = |name: &str, webhook: &Webhook, operator: &str| {
        let namespaces = json!({"key": "kubernetes.io/metadata.name", "operator": operator, "values": [IDLE_NAMESPACE]});
        let rule = json!({"operations": ["CREATE", "UPDATE"], "apiGroups": ["apps", "autoscaling"], "apiVersions": ["v1", "v2"],
            "resources": ["deployments", "horizontalpodautoscalers"]});
        json!({
            "name": format!("{name}.scaleguard.dev"),
            "clientConfig": {"url": webhook.url, "caBundle": ByteString(webhook.ca_pem.clone())},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "NoneOnDryRun",
            "failurePolicy": "Fail",
            "namespaceSelector": {"matchExpressions": [namespaces]},
            "rules": [rule],
        })
    };
    let webhooks = [
        entry("validate", scaleguard, "NotIn"),
        entry("idle", idle, "In"),
    ];
    let configuration = json!({"metadata": {"name": "compare"}, "webhooks": webhooks});
    cluster.create(
        "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
        &configuration,
    );
    let rival = fleet.app(0).rival();
    wait_until("scaleguard denies a second HPA", || {
        let (status, answer) = cluster.request(
            Method::POST,
            &format!("{}?dryRun=All", collection(&rival)),
            Some(&rival),
        );
        let denied =
            status == StatusCode::FORBIDDEN && answer.to_string().contains(Fault::Rival.rule());
        if denied {
            Ok(())
        } else {
            Err(answer.to_string())
        }
    });
}

/// `apps` are the one behind scaleguard and its twin. They take turns at going first.
fn bumps(cluster: &Cluster, mut apps: [App; 2]) {
    let warm_up = 5;
    let deadline = Instant::now() + BUMPING_TIME;
    let mut samples = [Vec::new(), Vec::new()];
    for round in (0..warm_up + size::count(500))
        .take_while(|round| *round <= warm_up || Instant::now() < deadline)
    {
        for which in [round % 2, 1 - round % 2] {
            apps[which].release += 1;
            let deployment = apps[which].deployment();
            let started = Instant::now();
            change(cluster, Method::PATCH, &deployment);
            if round >= warm_up {
                samples[which].push(started.elapsed().as_secs_f64() * 1e3);
            }
        }
    }
    let count = samples[0].len();
    let [scaleguard, idle] = samples.map(|times| {
        let mean = times.iter().sum::<f64>() / times.len() as f64;
        [report::median(times), mean]
    });
    report::table(&[
        &format!("Image bump, {count} each, interleaved"),
        "Median (ms)",
        "Mean (ms)",
    ]);
    report::row("Through scaleguard", &scaleguard);
    report::row("Through the do-nothing webhook", &idle);
    report::ratios("scaleguard / do-nothing", &scaleguard, &idle);
}

/// Each cycle creates an application under a name never seen before, changes both its objects, and deletes them.
fn soak(cluster: &Cluster, fleet: &Fleet, scaleguard: &Webhook) {
    let step = size::seconds(5);
    let mut cycles = 0;
    let mut resident = Vec::new();
    report::table(&[
        "Soak: applications created, updated and deleted",
        "Resident memory (MB)",
    ]);
    report::row("0 at the start", &[scaleguard.resident_megabytes()]);
    for steps in 1..=6 {
        cycles += concurrently(4, usize::MAX, Duration::from_secs(step), |number| {
            let mut app = fleet.app((cycles + number) * fleet.per_namespace % fleet.size);
            app.name = format!("churn-{}", cycles + number);
            app.fault = None;
            create(cluster, &app);
            app.release = 1;
            app.max_replicas = 8;
            let objects = app.scaling_objects();
            objects
                .iter()
                .for_each(|object| change(cluster, Method::PATCH, object));
            objects
                .iter()
                .rev()
                .for_each(|object| change(cluster, Method::DELETE, object));
        });
        resident.push(scaleguard.resident_megabytes());
        report::row(
            &format!("{cycles} after {} s", steps * step),
            &resident[resident.len() - 1..],
        );
    }
    report::ratios(
        &format!("The end / after {step} s"),
        &resident[resident.len() - 1..],
        &resident,
    );
}
