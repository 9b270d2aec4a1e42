//! The rules that depend on a Service, a volume, a topic, the cluster's version, or who wrote the replicas.

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::cluster::{Cluster, CustomKind};
use crate::harness::namespace::TestNamespace;
use crate::harness::verdict::Verdict::{Admitted, Clean, Denied, Warned};
use crate::support::binary::{Run, scaleguard};
use crate::support::input::folder;
use crate::support::json::{items, text};
use crate::support::objects::{Vary, deployment, hpa, scaled_object};
use crate::support::wait::wait_for;

const REPLICAS: &str = "/spec/replicas";

/// The rules that `audit` reports in a namespace.
fn audited(cluster: &Cluster, namespace: &str) -> Vec<String> {
    let args = [
        "audit",
        "--kubeconfig",
        cluster.kubeconfig(),
        "-n",
        namespace,
        "--format=json",
    ];
    let report = Run::of(scaleguard().args(args), "").json();
    assert_eq!(report["errors"], json!([]));
    let mut rules: Vec<_> = items(&report["findings"])
        .iter()
        .map(|finding| text(&finding["rule"]).to_owned())
        .collect();
    rules.sort();
    rules
}

fn with_trigger(namespace: &str, scaler: &str, metadata: Value) -> Value {
    scaled_object(namespace, "api").with(
        "/spec/triggers/0",
        json!({"type": scaler, "metadata": metadata}),
    )
}

#[test]
fn the_recommended_policy_denies_a_broken_trigger_and_zero_replicas_from_a_manifest() {
    let ns = "recommended";
    let Some(cluster) = Cluster::shared() else {
        return;
    };
    let existing = [
        &deployment(ns, "api"),
        &deployment(ns, "web"),
        &hpa(ns, "web"),
    ];
    let namespace = TestNamespace::start_in(cluster, ns, &["--policy=recommended"], &existing);
    let queue = with_trigger(ns, "redis", json!({"address": "cache.data:6379"}));
    namespace.apply(&queue, Denied("keda-invalid", &["listName", "required"]));
    namespace.apply(
        &queue.with("/spec/triggers/0/metadata/listName", "jobs"),
        Clean,
    );

    let at_zero = deployment(ns, "web").with(REPLICAS, 0);
    for apply in [
        &["apply"][..],
        &["apply", "--server-side", "--force-conflicts"],
    ] {
        namespace.send(apply, &at_zero, Denied("target-at-zero", &["web", "2"]));
    }
    namespace.apply(&at_zero.with(REPLICAS, 3), Admitted);
    namespace.write(&["scale", "deployment/web", "--replicas=0"], Admitted);
    namespace.write(&["set", "image", "deployment/web", "app=app:2"], Admitted);
    assert!(!audited(cluster, ns).contains(&"target-at-zero".into()));
}

#[test]
fn a_service_and_a_volume_are_read_by_the_webhook_and_by_audit() {
    let ns = "referenced";
    let metadata = |name| json!({"name": name, "namespace": ns});
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata("cache"),
        "spec": {"type": "ExternalName", "externalName": "cache.example"}});
    let claim = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata("uploads"),
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}});
    let Some(namespace) = TestNamespace::start(ns, &[&service, &claim, &deployment(ns, "api")])
    else {
        return;
    };
    let queue = with_trigger(
        ns,
        "redis",
        json!({"address": "cache:6379", "listName": "jobs"}),
    );
    namespace.apply(&queue, Warned("trigger-unreachable", &["cache"]));
    let mounting = deployment(ns, "api")
        .with(
            "/spec/template/spec/containers/0/volumeMounts",
            json!([{"name": "data", "mountPath": "/data"}]),
        )
        .with(
            "/spec/template/spec/volumes",
            json!([{"name": "data", "persistentVolumeClaim": {"claimName": "uploads"}}]),
        );
    namespace.apply(&mounting, Warned("volume-not-shareable", &["uploads"]));
    assert_eq!(
        audited(Cluster::shared().unwrap(), ns),
        ["trigger-unreachable", "volume-not-shareable"]
    );
}

#[test]
fn a_topic_is_read_in_whichever_version_strimzi_serves() {
    let ns = "partitions";
    let Some(cluster) = Cluster::shared() else {
        return;
    };
    // An error makes the webhook read the topic by name too.
    let files = folder(&[(
        "policy.yaml",
        "rules: {max-above-partitions: {severity: error}}",
    )]);
    let policy = format!("--policy={}", files.path().join("policy.yaml").display());
    let namespace = TestNamespace::start_in(cluster, ns, &[&policy], &[&deployment(ns, "api")]);
    let consumer = with_trigger(
        ns,
        "kafka",
        json!({"bootstrapServers": "kafka.streams", "consumerGroup": "api", "topic": "orders"}),
    );
    let is_denied = || {
        !cluster
            .kubectl
            .send(&["create", "--dry-run=server"], &consumer)
            .status
            .success()
    };
    for version in ["v1beta2", "v1"] {
        cluster.register(&CustomKind {
            group: "kafka.strimzi.io",
            version,
            kind: "KafkaTopic",
            plural: "kafkatopics",
            scalable: false,
        });
        cluster.create(
            &format!("/apis/kafka.strimzi.io/{version}/namespaces/{ns}/kafkatopics"),
            &json!({"apiVersion": format!("kafka.strimzi.io/{version}"), "kind": "KafkaTopic", "metadata": {"name": "orders"}, "spec": {"partitions": 4}}),
        );
        wait_for("the topic is seen", true, is_denied);
        namespace.apply(&consumer, Denied("max-above-partitions", &["4", "orders"]));

        let definition =
            "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/kafkatopics.kafka.strimzi.io";
        cluster.request(Method::DELETE, definition, None);
        wait_for("the CRD is gone", 404, || {
            cluster.request(Method::GET, definition, None).0.as_u16()
        });
        wait_for("the topic is forgotten", false, is_denied);
    }
}

#[test]
fn a_tolerance_is_reported_if_and_only_if_the_api_server_drops_it() {
    const RULE: &str = "feature-unavailable";
    const TOLERANCE: &str = "/spec/behavior/scaleDown/tolerance";
    let ns = "tolerance";
    let names = ["client", "server", "api"];
    let workloads = names.map(|name| deployment(ns, name));
    let Some(namespace) = TestNamespace::start(ns, &workloads.each_ref()) else {
        return;
    };
    let mut is_dropped = false;
    for (name, apply) in [
        ("client", &["apply"][..]),
        ("server", &["apply", "--server-side"]),
    ] {
        let outcome = namespace.send(apply, &hpa(ns, name).with(TOLERANCE, "0.05"), Admitted);
        is_dropped = namespace.field(&format!("hpa/{name}"), TOLERANCE).is_null();
        assert_eq!(
            outcome.stderr.contains(RULE),
            is_dropped,
            "{name}: {outcome}"
        );
    }
    let of_keda = scaled_object(ns, "api").with(
        "/spec/advanced/horizontalPodAutoscalerConfig/behavior/scaleDown/tolerance",
        "0.05",
    );
    assert_eq!(
        namespace.apply(&of_keda, Admitted).stderr.contains(RULE),
        is_dropped
    );
    let reported = audited(Cluster::shared().unwrap(), ns);
    assert_eq!(
        reported.iter().filter(|rule| *rule == RULE).count(),
        if is_dropped { 3 } else { 0 }
    );

    namespace.apply(&hpa(ns, "client"), Clean);
    namespace.send(&["apply", "--server-side"], &hpa(ns, "server"), Clean);
}
