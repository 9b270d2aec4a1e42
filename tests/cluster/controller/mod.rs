//! What scaleguard predicts, held against the real HPA controller.

mod resources;

use jiff::{SignedDuration, Timestamp};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use crate::harness::cluster::Cluster;
use crate::support::objects::Vary;
use crate::support::process::Process;
use crate::support::wait::wait_until;

/// What the controller made of an HPA.
#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    /// It could not compute a metric, and says why.
    Failed(String),
    Replicas(u64),
}

/// Runs the HPA controller until the result is dropped. `None` is a skip.
pub fn start_controller(cluster: &Cluster, sync_seconds: u32) -> Option<Process> {
    let period = format!("--horizontal-pod-autoscaler-sync-period={sync_seconds}s");
    cluster.start_controllers_with(&["horizontal-pod-autoscaler-controller"], &[&period])
}

/// Creates a pod from a workload's template, ready for an hour. Returns it with the API server's defaults,
/// or the reason why the API server refuses such a pod.
pub fn run_pod(cluster: &Cluster, workload: &Value, name: &str) -> Result<Value, String> {
    let pods = format!(
        "/api/v1/namespaces/{}/pods",
        workload["metadata"]["namespace"].as_str().unwrap()
    );
    let (status, pod) = cluster.request(
        Method::POST,
        &pods,
        Some(&workload["spec"]["template"].with("/metadata/name", name)),
    );
    if [StatusCode::UNPROCESSABLE_ENTITY, StatusCode::FORBIDDEN].contains(&status) {
        return Err(pod["message"].to_string());
    }
    assert_eq!(status, StatusCode::CREATED, "{pod}");
    let since = format!("{:.0}", Timestamp::now() - SignedDuration::from_hours(1));
    let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": since});
    let running =
        json!({"status": {"phase": "Running", "startTime": since, "conditions": [ready]}});
    let (status, pod) = cluster.request(
        Method::PATCH,
        &format!("{pods}/{name}/status"),
        Some(&running),
    );
    assert_eq!(status, StatusCode::OK, "{pod}");
    Ok(pod)
}

/// The containers of a running pod that use anything: the main ones and native sidecars.
pub fn running_containers(spec: &Value) -> impl Iterator<Item = &Value> {
    let list = |key: &str| spec[key].as_array().into_iter().flatten();
    list("containers")
        .chain(list("initContainers").filter(|container| container["restartPolicy"] == "Always"))
}

/// Waits until the controller has judged every HPA in the cluster, and returns each with its namespace.
pub fn decisions(cluster: &Cluster) -> Vec<(String, Decision)> {
    wait_until("the controller has judged every HPA", || {
        let (_, list) = cluster.request(
            Method::GET,
            "/apis/autoscaling/v2/horizontalpodautoscalers",
            None,
        );
        let judged = |hpa: &Value| {
            Ok((
                hpa["metadata"]["namespace"].as_str().unwrap().to_owned(),
                decision(hpa)?,
            ))
        };
        list["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(judged)
            .collect()
    })
}

fn decision(hpa: &Value) -> Result<Decision, String> {
    let mut conditions = hpa["status"]["conditions"].as_array().into_iter().flatten();
    let active = conditions
        .find(|condition| condition["type"] == "ScalingActive")
        .ok_or_else(|| hpa.to_string())?;
    match active["reason"].as_str().unwrap() {
        "ValidMetricFound" => Ok(Decision::Replicas(
            hpa["status"]["desiredReplicas"].as_u64().unwrap(),
        )),
        reason if reason.starts_with("FailedGet") => {
            Ok(Decision::Failed(active["message"].to_string()))
        }
        _ => Err(hpa.to_string()),
    }
}
