//! Claims that follow a variable, and KEDA's other ways to run pods.

use serde_json::json;

use super::USES;
use crate::harness::cluster::Cluster;
use crate::harness::namespace::TestNamespace;
use crate::harness::verdict::Verdict::{Admitted, Denied, Warned};
use crate::support::objects::{
    Vary, budget, deployment, hpa, pool_in_config_map, pool_in_env, pool_settings, scaled_object,
};

const EXCEEDED: &str = "budget-exceeded";

#[test]
fn a_pool_raised_in_env_is_denied_with_the_arithmetic() {
    let name = "pool-in-env";
    let api = |pool| pool_in_env(name, "api", name, pool);
    let Some(namespace) =
        TestNamespace::start(name, &[&budget(name, 120), &hpa(name, "api"), &api(10)])
    else {
        return;
    };
    namespace.apply(&api(20), Admitted);
    namespace.apply(&api(200), Denied(EXCEEDED, &["6", "200", "1200", "120"]));
    namespace.apply(&budget(name, 119), Warned(EXCEEDED, &["120", "119"]));
}

#[test]
fn a_pool_raised_in_a_config_map_is_denied_with_the_arithmetic() {
    let name = "pool-in-config-map";
    let settings = |pool| pool_settings(name, "api", pool);
    let Some(namespace) = TestNamespace::start(
        name,
        &[&budget(name, 120), &hpa(name, "api"), &settings(10)],
    ) else {
        return;
    };
    // Nothing reads the ConfigMap yet, so the server does not keep it, and must read it for the workload.
    namespace.apply(&settings(30), Admitted);
    let api = pool_in_config_map(name, "api", name);
    namespace.apply(&api, Denied(EXCEEDED, &["6", "30", "180", "120"]));
    namespace.apply(&settings(20), Admitted);
    namespace.apply(&api, Admitted);
    namespace.apply(
        &settings(200),
        Denied(EXCEEDED, &["6", "200", "1200", "120"]),
    );
    assert_eq!(namespace.field("configmap/api", "/data/DB_POOL"), "20");
}

#[test]
fn without_config_maps_such_a_claim_is_unchecked() {
    let name = "no-config-maps";
    let Some(cluster) = Cluster::shared() else {
        return;
    };
    let existing = [
        &budget(name, 120),
        &hpa(name, "api"),
        &pool_settings(name, "api", 200),
    ];
    let namespace = TestNamespace::start_in(cluster, name, &["--no-config-maps"], &existing);
    namespace.apply(&pool_in_config_map(name, "api", name), Admitted);
    namespace.apply(
        &pool_in_env(name, "api", name, 200),
        Denied(EXCEEDED, &["1200"]),
    );
}

#[test]
fn every_way_that_keda_runs_pods_is_counted() {
    let name = "keda-spends";
    let claim = format!("{name}=10");
    let api = deployment(name, "api").annotated(USES, &claim);
    let Some(namespace) = TestNamespace::start(name, &[&budget(name, 120), &api]) else {
        return;
    };
    let paused = scaled_object(name, "api").annotated("autoscaling.keda.sh/paused-replicas", "100");
    namespace.apply(&paused, Denied(EXCEEDED, &["1000", "120"]));

    let http = json!({
        "apiVersion": "http.keda.sh/v1alpha1",
        "kind": "HTTPScaledObject",
        "metadata": {"name": "api", "namespace": name},
        "spec": {"scaleTargetRef": {"name": "api", "service": "api", "port": 80}, "replicas": {"max": 13}},
    });
    namespace.apply(&http, Denied(EXCEEDED, &["130", "120"]));
    namespace.apply(&http.with("/spec/replicas/max", 6), Admitted);

    let job = json!({
        "apiVersion": "keda.sh/v1alpha1",
        "kind": "ScaledJob",
        "metadata": {"name": "import", "namespace": name, "annotations": {USES: claim}},
        "spec": {"maxReplicaCount": 4, "jobTargetRef": {"parallelism": 2, "template": api["spec"]["template"]}},
    });
    namespace.apply(&job, Denied(EXCEEDED, &["80", "140", "120"]));
    namespace.apply(&job.with("/spec/maxReplicaCount", 3), Admitted);
}
