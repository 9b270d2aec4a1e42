//! KEDA's objects, and those that a trigger or a pod refers to.

use serde_json::{Value, json};

use super::objects::{Vary, deployment, scaled_object};

const POD: &str = "/spec/template/spec";

pub fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap_or_else(|error| panic!("{text}: {error}"))
}

pub fn with_trigger(trigger: &str) -> Value {
    scaled_object("shop", "api").with("/spec/triggers", json!([yaml(trigger)]))
}

pub fn scaled_job(trigger: &str) -> Value {
    let template = deployment("shop", "mail")["spec"]["template"].clone();
    json!({"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledJob", "metadata": {"name": "mail", "namespace": "shop"},
        "spec": {"jobTargetRef": {"template": template}, "triggers": [yaml(trigger)]}})
}

pub fn service(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name, "namespace": "shop"},
        "spec": {"selector": {"app": name}, "ports": [{"port": 80}]}})
}

pub fn topic(name: &str, partitions: i64) -> Value {
    json!({"apiVersion": "kafka.strimzi.io/v1", "kind": "KafkaTopic", "metadata": {"name": name, "namespace": "streams"},
        "spec": {"partitions": partitions}})
}

pub fn redis(metadata: &str) -> Value {
    with_trigger(&format!(
        "{{type: redis, metadata: {{listName: jobs, {metadata}}}}}"
    ))
}

pub fn claim(mode: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "uploads", "namespace": "shop"},
        "spec": {"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}}})
}

pub fn mounting(workload: &Value) -> Value {
    workload
        .with(
            &format!("{POD}/containers/0/volumeMounts"),
            yaml("[{name: data, mountPath: /data}]"),
        )
        .with(
            &format!("{POD}/volumes"),
            yaml("[{name: data, persistentVolumeClaim: {claimName: uploads}}]"),
        )
}

/// A week in which the average pod's 5th and 95th percentiles were `per_pod`, and those of all pods were `total`.
pub fn usage(name: &str, resource: &str, per_pod: [String; 2], total: [String; 2]) -> Value {
    let percentiles =
        |[low, high]: [String; 2]| json!({"p5": low, "p50": low, "p95": high, "p99": high});
    json!({"apiVersion": "scaleguard.dev/v1alpha1", "kind": "WorkloadUsage", "metadata": {"name": name, "namespace": "shop"},
        "spec": {"targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name},
            "from": "2026-12-01T00:00:00Z", "to": "2026-12-08T00:00:00Z", "samples": 2016,
            resource: {"perPod": percentiles(per_pod), "total": percentiles(total)}}})
}
