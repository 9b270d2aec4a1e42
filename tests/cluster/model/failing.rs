//! `audit` and `diagnose` name the cause when the real controller cannot read a metric.

use axum::Router;
use axum::extract::Path;
use axum::response::IntoResponse;
use axum::routing::get;
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::*;
use crate::controller::{run_pod, start_controller};
use crate::harness::metrics_api::MetricsApi;
use crate::support::binary::scaleguard;
use crate::support::json::{items, text};
use crate::support::objects::{Vary, deployment, hpa};
use crate::support::wait::wait_until;

/// The metric and its namespace, what the controller's message holds, and the cause.
const FAULTS: [(&str, &str, &str); 4] = [
    ("refused", "forbidden", "bind its service account"),
    ("failed", "Internal error", "its log says why"),
    (
        "unknown",
        "could not find the metric",
        "does not know that metric",
    ),
    ("empty", "no metrics returned", "has no series"),
];

async fn answer(Path((_, metric)): Path<(String, String)>) -> axum::response::Response {
    let (code, message) = match metric.as_str() {
        "refused" => (
            403,
            "refused.external.metrics.k8s.io is forbidden: User \"hpa\" cannot list resource \"refused\"",
        ),
        "failed" => (500, "Internal error occurred: unable to fetch metrics"),
        "unknown" => (404, "the server could not find the metric unknown"),
        "empty" => return external_values(&metric, &[]).into_response(),
        _ => return external_values(&metric, &[100]).into_response(),
    };
    let status = json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "message": message});
    (StatusCode::from_u16(code).unwrap(), Json(status)).into_response()
}

#[test]
fn a_metrics_api_that_refuses_fails_or_lacks_the_metric_is_named() {
    let Some(cluster) = Cluster::start() else {
        return;
    };
    let api = MetricsApi::start_with(
        &cluster,
        Vec::new(),
        Router::new().route(EXTERNAL_ROUTE, get(answer)),
    );
    api.add_external(&cluster);
    let names = ["refused", "failed", "unknown", "empty", "sound"];
    for name in names {
        let workload = deployment(name, "api").with("/spec/replicas", 2);
        let target = ScaleTarget::create(&cluster, name, &workload);
        for pod in ["api-0", "api-1"] {
            run_pod(&cluster, &workload, pod).unwrap();
        }
        let metric = external_metric(name, json!({"type": "AverageValue", "averageValue": "50"}));
        target.autoscale(&hpa(name, "api").with("/spec/metrics/0", metric));
    }
    let Some(_controller) = start_controller(&cluster, 1) else {
        return;
    };
    let path = |name| {
        format!("/apis/autoscaling/v2/namespaces/{name}/horizontalpodautoscalers/api/status")
    };
    let conditions =
        |name| cluster.request(Method::GET, &path(name), None).1["status"]["conditions"].take();
    wait_until("the controller has synced each", || {
        let waiting = names
            .iter()
            .find(|name| !conditions(**name).to_string().contains("ScalingActive"));
        waiting.map_or(Ok(()), |name| Err(name.to_string()))
    });
    let run = |args: &[&str]| {
        report(
            scaleguard()
                .args(args)
                .args(["--kubeconfig", cluster.kubeconfig()]),
        )
    };
    let failing = || -> Vec<Value> {
        let audit = run(&["audit", "-A", "--fail-on=never"]);
        let findings = items(&audit["findings"]).iter();
        findings
            .filter(|it| it["rule"] == "autoscaler-failing")
            .cloned()
            .collect()
    };
    assert_eq!(failing(), [Value::Null; 0], "it waits for 10 minutes");

    // The controller keeps this time for as long as the condition's status stays.
    for name in names {
        let aged = items(&conditions(name))
            .iter()
            .map(|it| it.with("/lastTransitionTime", "2026-01-01T00:00:00Z"))
            .collect::<Vec<_>>();
        patch(
            &cluster,
            &path(name),
            &json!({"status": {"conditions": aged}}),
        );
    }
    let findings = failing();
    assert_eq!(findings.len(), FAULTS.len(), "{findings:#?}");
    for (name, message, cause) in FAULTS {
        let finding = findings
            .iter()
            .find(|it| it["object"]["namespace"] == name)
            .unwrap();
        assert!(
            text(&finding["message"]).contains(message) && text(&finding["help"]).contains(cause),
            "{finding:#}"
        );
        let decision = &run(&["diagnose", "api", "-n", name])["decision"];
        let said = decision.to_string();
        assert!(
            decision["action"] == "fix-signal" && said.contains(message) && said.contains(cause),
            "{decision:#}"
        );
    }
    assert_eq!(
        run(&["diagnose", "api", "-n", "sound"])["decision"]["action"],
        "healthy"
    );
}
