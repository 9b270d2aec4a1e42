//! The rules about what an autoscaled pod holds and runs, where they must fire and where they must not.

use serde_json::{Value, json};

use super::neighbours::*;
use super::{check, report};
use crate::support::json::{items, text};
use crate::support::objects::{Vary, deployment, hpa, scaled_object};

const POD: &str = "/spec/template/spec";

fn api() -> Value {
    deployment("shop", "api")
}

fn api_hpa() -> Value {
    hpa("shop", "api")
}

fn container_with(path: &str, value: Value) -> Value {
    api().with(&format!("{POD}/containers/0/{path}"), value)
}

fn flat(name: &str, resource: &str, amount: i64, unit: &str, pods: i64) -> Value {
    let twice = |amount: i64| [format!("{amount}{unit}"), format!("{amount}{unit}")];
    usage(name, resource, twice(amount), twice(amount * pods))
}

#[test]
#[rustfmt::skip]
fn a_volume_for_one_node_passes_only_on_one_node() {
    let placed = |path: &str, value: &str| mounting(&api()).with(&format!("{POD}/{path}"), yaml(value));
    let together = "{podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname}]}}";
    let stateful = mounting(&api()).with("/kind", "StatefulSet");
    let stateful_hpa = api_hpa().with("/spec/scaleTargetRef/kind", "StatefulSet");
    check("", "volume-not-shareable", vec![
        (vec![mounting(&api()), scaled_object("shop", "api"), claim("ReadWriteOnce")], "/volumes/0/persistentVolumeClaim/claimName … one node"),
        (vec![placed("affinity", together), api_hpa(), claim("ReadWriteOnce")], "silent"),
        (vec![placed("nodeSelector", "{kubernetes.io/hostname: a}"), api_hpa(), claim("ReadWriteOnce")], "silent"),
        (vec![placed("nodeName", "a"), api_hpa(), claim("ReadWriteOncePod")], "only one pod"),
        (vec![mounting(&api()), api_hpa(), claim("ReadWriteOnce").with("/spec/accessModes/-", "ReadOnlyMany")], "silent"),
        (vec![mounting(&api()), api_hpa(), claim("${MODE}")], "unchecked"),
        (vec![placed("containers/0/volumeMounts", "[]"), api_hpa(), claim("ReadWriteOnce")], "silent"),
        (vec![stateful.clone(), stateful_hpa.clone(), claim("ReadWriteOnce")], "one node"),
        (vec![stateful.with("/spec/volumeClaimTemplates", yaml("[{metadata: {name: data}}]")), stateful_hpa, claim("ReadWriteOnce")], "silent"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_scheduler_is_found_in_a_command_or_a_script() {
    let running = |script: &str| vec![container_with("command", json!(["sh", "-c", script])), api_hpa()];
    let beat = "Celery's beat";
    check("", "singleton-autoscaled", vec![
        (running("migrate && exec /venv/bin/celery -A shop \\\n beat"), beat),
        (running("python -m celery worker -B"), beat),
        (running("celery -A shop worker & celery -A shop beat"), beat),
        (vec![container_with("args", json!(["worker", "--beat"])), api_hpa()], beat),
        (running("while true; do php artisan schedule:run; sleep 60; done"), "Laravel"),
        (running("python manage.py run_huey"), "Huey"),
        (running("python manage.py run_huey --no-periodic"), "silent"),
        (running("celery worker -Q beat"), "silent"),
        (running("# celery beat runs elsewhere\necho celery beat; celery worker"), "silent"),
        (running("celery beat -S redbeat.RedBeatScheduler"), "silent"),
        (running("if [ $HOSTNAME = api-0 ]; then celery beat; fi"), "silent"),
        (running("python -B worker"), "silent"),
        (running("airflow scheduler"), "silent"),
    ]);
}

#[test]
#[rustfmt::skip]
fn zero_replicas_switch_off_only_a_plain_hpa() {
    let at_zero = || api().with("/spec/replicas", 0);
    let generated = api_hpa().with("/metadata/ownerReferences", yaml("[{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, name: a, controller: true}]"));
    let exported = at_zero().with("/metadata/uid", "1").with("/metadata/resourceVersion", "1");
    check("", "target-at-zero", vec![
        (vec![at_zero(), api_hpa()], "warning at /spec/replicas"),
        (vec![at_zero(), generated], "silent"),
        (vec![at_zero(), api_hpa().with("/spec/minReplicas", 0)], "never wakes it"),
        (vec![exported, api_hpa()], "silent"),
        (vec![api().with("/spec/replicas", "${COUNT}"), api_hpa()], "unchecked"),
    ]);
    // replicas-pinned reports it where target-at-zero is off, or where replicas-pinned is an error.
    for policy in ["rules: {target-at-zero: {severity: off}}", "rules: {replicas-pinned: {severity: error}}"] {
        check(policy, "replicas-pinned", vec![(vec![at_zero(), api_hpa()], "at /spec/replicas")]);
    }
}

#[test]
#[rustfmt::skip]
fn a_lender_of_a_template_must_run_no_pods() {
    let rollout = yaml("{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: api, namespace: shop}, spec: {workloadRef: {apiVersion: apps/v1, kind: Deployment, name: api}}}");
    check("", "workload-ref-running", vec![
        (vec![rollout.clone(), api()], "1 pod of its own"),
        (vec![rollout.with("/spec/workloadRef/scaleDown", "never"), api().with("/spec/replicas", 3)], "3 pods"),
        (vec![rollout.clone(), api(), api_hpa()], "target the Rollout"),
        (vec![rollout.with("/spec/workloadRef/scaleDown", "progressively"), api()], "silent"),
        (vec![rollout], "unchecked"),
    ]);
}

#[test]
#[rustfmt::skip]
fn flat_memory_is_no_demand() {
    let on_memory = |mebibytes: i64, pods: i64| vec![
        container_with("resources/requests/memory", json!("1000Mi")),
        api_hpa().with("/spec/metrics/0/resource/name", "memory").with("/spec/metrics/0/resource/target/averageUtilization", 50).with("/spec/maxReplicas", 11),
        flat("api", "memory", mebibytes, "Mi", pods),
    ];
    check("", "memory-never-scales-down", vec![
        (on_memory(600, 11), "up to 11 replicas stay, not 2"),
        (on_memory(380, 4), "up to 4 replicas"),
        (on_memory(340, 3), "up to 3 replicas"),
        (on_memory(330, 2), "silent"),
    ]);
    let report = report("", &on_memory(600, 11));
    assert_eq!(items(&report["findings"]).len(), 3);
    for finding in items(&report["findings"]) {
        let help = text(&finding["help"]);
        assert!(help.contains("use of memory: drop the memory metric") && !help.contains("maxReplicas"), "{help}");
    }
    check("", "usage-far-below-target", vec![(vec![api(), api_hpa(), flat("api", "cpu", 10, "m", 2)], "scale on another metric")]);
}

#[test]
#[rustfmt::skip]
fn under_flagger_the_usage_is_that_of_the_primary() {
    let canary = yaml("{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: api, namespace: shop}, spec: {targetRef: {kind: Deployment, name: api}}}");
    let busy_primary = flat("api-primary", "cpu", 400, "m", 4);
    let quiet_original = flat("api", "cpu", 200, "m", 2);
    check("", "usage-above-target", vec![
        (vec![api(), api_hpa(), canary.clone(), busy_primary.clone(), quiet_original], "400m"),
        (vec![api(), api_hpa(), canary, flat("api", "cpu", 400, "m", 4)], "400m"),
        (vec![api(), api_hpa(), busy_primary], "unchecked"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_feature_is_judged_by_its_own_release() {
    let tolerant = scaled_object("shop", "api").with("/spec/advanced/horizontalPodAutoscalerConfig/behavior/scaleDown/tolerance", "0.05");
    let queue = yaml("{type: External, external: {metric: {name: a}, target: {type: AverageValue, averageValue: 5}}}");
    let to_zero = api_hpa().with("/spec/minReplicas", 0).with("/spec/metrics/0", queue);
    let of_one_container = scaled_object("shop", "api").with("/spec/triggers/0/metadata/containerName", "app");
    for (object, off, on) in [(tolerant, "1.34", "1.35"), (to_zero, "v1.36.2-gke.1", "1.37"), (of_one_container, "1.26", "1.27")] {
        for (version, expected) in [(off, "warning"), (on, "silent")] {
            check(&format!("cluster: {{version: '{version}'}}"), "feature-unavailable", vec![(vec![object.clone()], expected)]);
        }
        check("", "feature-unavailable", vec![(vec![object], "silent")]);
    }
}

#[test]
#[rustfmt::skip]
fn a_pod_behind_a_service_drains_with_a_hook() {
    check("rules: {scale-down-undrained: {severity: warning}}", "scale-down-undrained", vec![
        (vec![api(), api_hpa(), service("api")], "Service api"),
        (vec![container_with("lifecycle", yaml("{preStop: {sleep: {seconds: 5}}}")), api_hpa(), service("api")], "silent"),
        (vec![api(), api_hpa(), service("web")], "silent"),
        (vec![api(), api_hpa(), service("api").without("/spec/selector")], "silent"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_high_target_passes_as_a_share_of_the_limit() {
    let targeting = |percent: i64, limit: &str| vec![
        container_with("resources/limits/cpu", json!(limit)),
        api_hpa().with("/spec/metrics/0/resource/target/averageUtilization", percent),
    ];
    check("", "target-out-of-range", vec![
        (targeting(300, "2"), "silent"),
        (targeting(200, "2"), "silent"),
        (targeting(360, "2"), "silent"),
        (targeting(361, "2"), "little room"),
        (targeting(199, "2"), "beyond their request"),
        (targeting(10, "2"), "below 20%"),
    ]);
}

#[test]
#[rustfmt::skip]
fn an_overlap_says_whether_the_metric_fails() {
    let newcomer = deployment("shop", "mail").with("/spec/template/metadata/labels/role", "mail").with("/spec/template/metadata/labels/app", "api")
        .with("/spec/selector/matchLabels", json!({"role": "mail"}));
    check("", "selector-overlap", vec![
        (vec![api(), api_hpa(), newcomer.clone()], "averages them in … relabel the pods of mail"),
        (vec![api(), api_hpa(), newcomer.without(&format!("{POD}/containers/0/resources"))], "no CPU request, so the metric of HPA api fails … relabel the pods of mail"),
    ]);
}

#[test]
#[rustfmt::skip]
fn daprs_sidecar_needs_a_request_beside_a_meshs_proxy_too() {
    let annotated = |annotations: &str| vec![api().with("/spec/template/metadata/annotations", yaml(annotations)), api_hpa()];
    check("", "sidecar-request-missing", vec![
        (annotated("{dapr.io/enabled: 'yes', linkerd.io/inject: enabled, config.linkerd.io/proxy-cpu-request: 50m}"), "daprd … dapr.io/sidecar-cpu-request"),
        (annotated("{dapr.io/enabled: 'true', dapr.io/sidecar-cpu-limit: 50m}"), "silent"),
    ]);
}
