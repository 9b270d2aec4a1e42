//! `simulate` and `diagnose`, held against the real HPA controller.

mod diagnosis;
mod failing;
mod fleet;
mod history;
mod incident;
mod sequences;

use std::env;
use std::process::Command;

use axum::Json;
use fastrand::Rng;
use jiff::Timestamp;
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use crate::harness::cluster::Cluster;

const EXTERNAL_ROUTE: &str =
    "/apis/external.metrics.k8s.io/v1beta1/namespaces/{namespace}/{metric}";

/// `SCALEGUARD_SEED` picks other cases.
fn seeded() -> Rng {
    Rng::with_seed(env::var("SCALEGUARD_SEED").map_or(1, |seed| seed.parse().unwrap()))
}

/// The JSON report of a command that must succeed.
#[track_caller]
fn report(command: &mut Command) -> Value {
    let output = command.arg("--format=json").output().unwrap();
    assert!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice(&output.stdout).unwrap()
}

fn external_metric(name: &str, target: Value) -> Value {
    json!({"type": "External", "external": {"metric": {"name": name}, "target": target}})
}

/// One series for each value.
fn external_values(metric: &str, values: &[u64]) -> Json<Value> {
    let now = format!("{:.0}", Timestamp::now());
    let item = |value: &u64| json!({"metricName": metric, "metricLabels": {}, "timestamp": now, "value": value.to_string()});
    let items: Vec<_> = values.iter().map(item).collect();
    Json(
        json!({"apiVersion": "external.metrics.k8s.io/v1beta1", "kind": "ExternalMetricValueList", "items": items}),
    )
}

#[track_caller]
fn patch(cluster: &Cluster, path: &str, change: &Value) {
    let (status, answer) = cluster.request(Method::PATCH, path, Some(change));
    assert_eq!(status, StatusCode::OK, "{answer}");
}

/// The Deployment `api` and its HPA, in a namespace of their own.
struct ScaleTarget<'a> {
    cluster: &'a Cluster,
    namespace: String,
}

impl<'a> ScaleTarget<'a> {
    fn create(cluster: &'a Cluster, namespace: &str, workload: &Value) -> Self {
        cluster.create(
            "/api/v1/namespaces",
            &json!({"metadata": {"name": namespace}}),
        );
        cluster.create(
            &format!("/apis/apps/v1/namespaces/{namespace}/deployments"),
            workload,
        );
        let target = Self {
            cluster,
            namespace: namespace.into(),
        };
        target.set_running(target.replicas());
        target
    }

    fn autoscale(&self, hpa: &Value) {
        self.cluster.create(
            &format!(
                "/apis/autoscaling/v2/namespaces/{}/horizontalpodautoscalers",
                self.namespace
            ),
            hpa,
        );
    }

    fn workload(&self) -> String {
        format!(
            "/apis/apps/v1/namespaces/{}/deployments/api",
            self.namespace
        )
    }

    fn replicas(&self) -> u64 {
        self.cluster.request(Method::GET, &self.workload(), None).1["spec"]["replicas"]
            .as_u64()
            .unwrap()
    }

    fn set_running(&self, replicas: u64) {
        patch(
            self.cluster,
            &format!("{}/status", self.workload()),
            &json!({"status": {"replicas": replicas}}),
        );
    }
}
