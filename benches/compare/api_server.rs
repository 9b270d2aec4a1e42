//! Writes to a real API server, and puts webhooks in front of it.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use k8s_openapi::ByteString;
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use crate::admission::plural;
use crate::fleet::{App, Fault};
use crate::harness::cluster::Cluster;
use crate::servers::Webhook;
use crate::support::wait::wait_until;

pub fn collection(object: &Value) -> String {
    let [version, namespace] = [&object["apiVersion"], &object["metadata"]["namespace"]]
        .map(|text| text.as_str().unwrap());
    format!("/apis/{version}/namespaces/{namespace}/{}", plural(object))
}

/// Replaces or deletes an object.
pub fn change(cluster: &Cluster, method: Method, object: &Value) {
    let path = format!(
        "{}/{}",
        collection(object),
        object["metadata"]["name"].as_str().unwrap()
    );
    let body = (method != Method::DELETE).then_some(object);
    let (status, answer) = cluster.request(method, &path, body);
    assert!(status.is_success(), "{answer}");
}

pub fn create_namespace(cluster: &Cluster, name: &str) {
    cluster.create("/api/v1/namespaces", &json!({"metadata": {"name": name}}));
}

pub fn create(cluster: &Cluster, app: &App) {
    for object in app.scaling_objects() {
        cluster.create(&collection(&object), &object);
    }
}

/// Works through the numbers below `end` on several threads until the time is up, and returns how many were done.
pub fn concurrently(
    threads: usize,
    end: usize,
    time: Duration,
    work: impl Fn(usize) + Sync,
) -> usize {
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

/// Each route is a webhook and the selector of the writes that go to it. `rival` is a second HPA that scaleguard must deny.
///
/// The webhooks are in one configuration and fail closed, so that one denial shows that all are in force.
pub fn register<const N: usize>(cluster: &Cluster, routes: [(&Webhook, Value); N], rival: &Value) {
    let rule = json!({"operations": ["CREATE", "UPDATE"], "apiGroups": ["apps", "autoscaling"], "apiVersions": ["v1", "v2"],
        "resources": ["deployments", "horizontalpodautoscalers"]});
    let mut webhooks = Vec::new();
    for (number, (webhook, mut entry)) in routes.into_iter().enumerate() {
        entry["name"] = json!(format!("webhook-{number}.scaleguard.dev"));
        entry["clientConfig"] =
            json!({"url": webhook.url, "caBundle": ByteString(webhook.ca_pem.clone())});
        entry["admissionReviewVersions"] = json!(["v1"]);
        entry["sideEffects"] = json!("NoneOnDryRun");
        entry["failurePolicy"] = json!("Fail");
        entry["rules"] = json!([rule]);
        webhooks.push(entry);
    }
    cluster.create(
        "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
        &json!({"metadata": {"name": "compare"}, "webhooks": webhooks}),
    );
    wait_until("scaleguard denies a second HPA", || {
        let dry_run = format!("{}?dryRun=All", collection(rival));
        let (status, answer) = cluster.request(Method::POST, &dry_run, Some(rival));
        if status == StatusCode::FORBIDDEN && answer.to_string().contains(Fault::Rival.rule()) {
            Ok(())
        } else {
            Err(answer.to_string())
        }
    });
}
