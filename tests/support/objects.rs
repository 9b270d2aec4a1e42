//! Healthy objects, and ways to vary them. An autoscaler targets the Deployment of its own name.

use std::io::Read;

use flate2::Compression;
use flate2::read::GzEncoder;
use jsonptr::Pointer;
use k8s_openapi::ByteString;
use serde_json::{Value, json};

pub const USES: &str = "scaleguard.dev/uses";
pub const CONTAINER: &str = "/spec/template/spec/containers/0";

/// One container, `app`, with a CPU request of 500m and no limit.
pub fn deployment(namespace: &str, name: &str) -> Value {
    let probe = json!({"httpGet": {"path": "/ready", "port": 8080}});
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {
            "selector": {"matchLabels": {"app": name}},
            "template": {
                "metadata": {"labels": {"app": name}},
                "spec": {"containers": [{
                    "name": "app",
                    "image": "registry.example/app:1",
                    "resources": {"requests": {"cpu": "500m"}},
                    "readinessProbe": probe,
                    "startupProbe": probe,
                }]},
            },
        },
    })
}

/// 2 to 6 replicas at 60% CPU, with a scale-down window of 300 s.
pub fn hpa(namespace: &str, name: &str) -> Value {
    json!({
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {
            "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name},
            "minReplicas": 2,
            "maxReplicas": 6,
            "metrics": [{"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 60}}}],
            "behavior": {"scaleDown": {"stabilizationWindowSeconds": 300}},
        },
    })
}

/// What [`hpa`] asks for, in KEDA's terms.
pub fn scaled_object(namespace: &str, name: &str) -> Value {
    json!({
        "apiVersion": "keda.sh/v1alpha1",
        "kind": "ScaledObject",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {
            "scaleTargetRef": {"name": name},
            "minReplicaCount": 2,
            "maxReplicaCount": 6,
            "triggers": [{"type": "cpu", "metricType": "Utilization", "metadata": {"value": "60"}}],
            "advanced": {"horizontalPodAutoscalerConfig": {"behavior": {"scaleDown": {"stabilizationWindowSeconds": 300}}}},
        },
    })
}

pub fn job(namespace: &str, name: &str, parallelism: u64) -> Value {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "app", "image": "registry.example/app:1"}]});
    json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"parallelism": parallelism, "template": {"spec": pod}},
    })
}

/// The Secret in which Helm stores `release`, which has at least a name and a namespace.
pub fn release_secret(release: &Value, status: &str) -> Value {
    let mut gzipped = Vec::new();
    GzEncoder::new(release.to_string().as_bytes(), Compression::none())
        .read_to_end(&mut gzipped)
        .unwrap();
    let once = json!(ByteString(gzipped));
    let twice = ByteString(once.as_str().unwrap().into());
    let name = format!(
        "sh.helm.release.v1.{}.v2",
        release["name"].as_str().unwrap()
    );
    json!({"apiVersion": "v1", "kind": "Secret", "type": "helm.sh/release.v1", "data": {"release": twice},
        "metadata": {"name": name, "namespace": release["namespace"], "labels": {"owner": "helm", "status": status}}})
}

/// The object, with `owner` as its controller.
pub fn owned_by(object: &Value, owner: &Value) -> Value {
    let reference = json!({
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "uid": "u-1",
        "controller": true,
    });
    object.with("/metadata/ownerReferences", json!([reference]))
}

pub fn labelled_namespace(name: &str, labels: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
}

pub fn budget(name: &str, capacity: u64) -> Value {
    json!({
        "apiVersion": "scaleguard.dev/v1alpha1",
        "kind": "DownstreamBudget",
        "metadata": {"name": name},
        "spec": {"capacity": capacity, "unit": "connections"},
    })
}

/// A ConfigMap that sets `DB_POOL`.
pub fn pool_settings(namespace: &str, name: &str, pool: u32) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name, "namespace": namespace},
        "data": {"DB_POOL": pool.to_string()},
    })
}

/// A [`deployment`] that sets `DB_POOL` itself, and claims that much of `budget`.
pub fn pool_in_env(namespace: &str, name: &str, budget: &str, pool: u32) -> Value {
    deployment(namespace, name)
        .annotated("scaleguard.dev/uses", &format!("{budget}=env.DB_POOL"))
        .with(
            "/spec/template/spec/containers/0/env",
            json!([{"name": "DB_POOL", "value": pool.to_string()}]),
        )
}

/// The same, but `DB_POOL` comes from the ConfigMap of its own name.
pub fn pool_in_config_map(namespace: &str, name: &str, budget: &str) -> Value {
    pool_in_env(namespace, name, budget, 0)
        .without("/spec/template/spec/containers/0/env")
        .with(
            "/spec/template/spec/containers/0/envFrom",
            json!([{"configMapRef": {"name": name}}]),
        )
}

/// Each method returns a changed copy.
pub trait Vary {
    /// Sets the field at a JSON pointer, creating its parents. `-` appends to a list.
    fn with(&self, pointer: &str, value: impl Into<Value>) -> Value;
    /// Removes a field, which must be there.
    fn without(&self, pointer: &str) -> Value;
    /// Sets an annotation by its full key, such as `scaleguard.dev/uses`.
    fn annotated(&self, key: &str, value: &str) -> Value;
}

impl Vary for Value {
    fn with(&self, pointer: &str, value: impl Into<Value>) -> Value {
        let mut copy = self.clone();
        Pointer::parse(pointer)
            .unwrap()
            .assign(&mut copy, value.into())
            .unwrap();
        copy
    }

    fn without(&self, pointer: &str) -> Value {
        let mut copy = self.clone();
        assert!(
            Pointer::parse(pointer).unwrap().delete(&mut copy).is_some(),
            "{pointer} is not in {self}"
        );
        copy
    }

    fn annotated(&self, key: &str, value: &str) -> Value {
        let mut copy = self.clone();
        copy["metadata"]["annotations"][key] = value.into();
        copy
    }
}
