//! The rules that read a trigger's meaning, where they must fire and where they must not.

use serde_json::Value;

use super::neighbours::*;
use super::{check, outcome};
use crate::support::objects::{CONTAINER, Vary, deployment, hpa};

fn api() -> Value {
    deployment("shop", "api")
}

fn prometheus(query: &str) -> Value {
    with_trigger("{type: prometheus, metadata: {serverAddress: 'http://prometheus.monitoring', threshold: '20'}}")
        .with("/spec/triggers/0/metadata/query", query)
}

fn kafka(metadata: &str) -> Value {
    with_trigger(&format!(
        "{{type: kafka, metadata: {{bootstrapServers: kafka.streams, consumerGroup: api, {metadata}}}}}"
    ))
}

#[test]
#[rustfmt::skip]
fn an_unknown_type_or_key_is_a_warning() {
    check("", "trigger-unknown", vec![
        (vec![with_trigger("{type: Prometheus, metadata: {}}")], "warning at /spec/triggers/0/type … \"prometheus\""),
        (vec![with_trigger("{type: sqs, metadata: {}}")], "\"aws-sqs-queue\""),
        (vec![scaled_job("{type: carrier-pigeon, metadata: {}}")], "warning … keda.sh"),
        (vec![with_trigger("{type: '${TYPE}', metadata: {}}")], "unchecked"),
        (vec![kafka("lagTreshold: '5'")], "warning … rename lagTreshold to lagThreshold"),
        (vec![kafka("activationThreshold: '5'")], "rename activationThreshold to activationLagThreshold"),
        (vec![with_trigger("{type: azure-servicebus, metadata: {queueName: a, queueLength: '5'}}")], "rename queueLength to messageCount"),
        (vec![kafka("lagThreshold: '5', settingOfALaterKeda: a")], "warning … settingOfALaterKeda is ignored"),
        (vec![kafka("password: a")], "give password through a TriggerAuthentication"),
        (vec![kafka("metricName: a")], "silent"),
        (vec![with_trigger("{type: external, metadata: {scalerAddress: a.b, activationValue: '1'}}")], "silent"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_host_or_variable_must_resolve_in_the_operator() {
    let with_env = |env: &str| api().with(&format!("{CONTAINER}/env"), yaml(env));
    let importing = api().with(&format!("{CONTAINER}/envFrom"), yaml("[{configMapRef: {name: settings}}]"));
    let settings = |data: &str| yaml(&format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: settings, namespace: shop}}, data: {data}}}"));
    let from_env = || redis("addressFromEnv: REDIS_ADDRESS");
    let in_keda = |object: Value| object.with("/metadata/namespace", "keda");
    let sidecar = yaml("[{name: proxy, restartPolicy: Always, env: [{name: REDIS_ADDRESS, value: a.b}]}]");
    check("", "trigger-unreachable", vec![
        (vec![redis("address: '127.0.0.1:6379'")], "127.0.0.1 … own pod"),
        (vec![redis("addresses: 'a.b:1,cache:1'"), service("cache")], "cache.shop.svc"),
        (vec![with_trigger("{type: rabbitmq, metadata: {host: 'amqp://app:p@ss@cache:5672/'}}"), service("cache").without("/spec/selector")], "connects to cache,"),
        (vec![redis("address: 'cache:1'")], "unchecked: Service/cache was not found"),
        (vec![in_keda(redis("address: 'cache:1'")), in_keda(service("cache"))], "silent"),
        (vec![redis("address: 'cache:1'"), service("cache"), deployment("shop", "keda-operator")], "silent"),
        (vec![with_trigger("{type: external-push, metadata: {scalerAddress: a.keda, hosts: localhost}}")], "silent"),
        (vec![from_env(), with_env("[{name: REDIS_ADDRESS, value: 'cache:1'}]"), service("cache")], "cache.shop.svc"),
        (vec![from_env(), with_env("[{name: REDIS_ADDRESS, value: 'cache.shop:1'}]"), service("cache")], "silent"),
        (vec![from_env(), api()], "does not set it"),
        (vec![from_env(), api().with("/spec/template/spec/initContainers", sidecar)], "does not set it"),
        (vec![from_env(), importing.clone(), settings("{OTHER: a}")], "does not set it"),
        (vec![from_env(), importing.clone(), settings("{REDIS_ADDRESS: a.b}")], "silent"),
        (vec![from_env(), importing], "unchecked: … ConfigMap settings"),
        (vec![from_env()], "unchecked: … not found"),
        (vec![redis("address: a.b, addressFromEnv: UNUSED"), api()], "silent"),
        (vec![redis("address: a.b").with("/spec/scaleTargetRef/envSourceContainerName", "ap"), api()], "container ap … \"app\""),
        (vec![scaled_job("{type: redis, metadata: {addressFromEnv: A}}")], "reads A from container app"),
    ]);
    let misplaced = outcome("", "trigger-unreachable", &[redis("addressFromEnv: 'redis://:hunter2@a.b'"), api()]);
    assert!(misplaced.contains("holds a value") && !misplaced.contains("hunter2"), "{misplaced}");
}

#[test]
#[rustfmt::skip]
fn the_metric_type_must_suit_the_number() {
    let as_value = |object: Value| object.with("/spec/triggers/0/metricType", "Value");
    let metric = |metric: &str| vec![hpa("shop", "api").with("/spec/metrics/0", yaml(metric))];
    let external = |name: &str, target: &str| metric(&format!("{{type: External, external: {{metric: {{name: '{name}'}}, target: {target}}}}}"));
    let rabbitmq = |mode: &str| with_trigger(&format!("{{type: rabbitmq, metadata: {{mode: {mode}}}}}"));
    check("", "metric-type-mismatch", vec![
        (vec![prometheus("avg(gpu_busy)")], "an average … metricType to Value"),
        (vec![prometheus("avg(gpu_busy)").with("/spec/maxReplicaCount", 1).with("/spec/minReplicaCount", 0)], "silent"),
        (vec![prometheus("avg(gpu_busy)").with("/spec/advanced/scalingModifiers", yaml("{formula: a, target: '1'}"))], "silent"),
        (vec![prometheus("sum(jobs) / sum(slots)").with("/spec/triggers/0/metadata/threshold", "1")], "silent"),
        (vec![as_value(prometheus("sum(rabbitmq_queue_messages_ready)"))], "metricType to AverageValue"),
        (vec![as_value(prometheus("sum(rate(requests_total[1m]))"))], "silent"),
        (vec![prometheus("median_over_time(avg(gpu_busy)) default 0")], "unchecked: the query is not PromQL"),
        (vec![as_value(kafka("topic: a"))], "a queue's length"),
        (vec![as_value(rabbitmq("MessageRate"))], "silent"),
        (vec![rabbitmq("PublishedToDeliveredRatio")], "a ratio"),
        (vec![as_value(with_trigger("{type: cron, metadata: {}}"))], "desiredReplicas"),
        (vec![with_trigger("{type: aws-cloudwatch, metadata: {metricStat: p99.9}}")], "a quantile"),
        (external("pubsub.googleapis.com|subscription|num_undelivered_messages", "{type: Value, value: 5}"), "type AverageValue"),
        (external("queue_messages_per_pod", "{type: Value, value: 5}"), "silent"),
        (external("checkout_latency_p95", "{type: AverageValue, averageValue: 5}"), "type Value"),
        (external("requests", "{type: Value, averageValue: 5}"), "treats it as AverageValue"),
        (metric("{type: Resource, resource: {name: memory, target: {type: Utilization, averageValue: 1Gi}}}"), "averageUtilization"),
        (metric("{type: Object, object: {describedObject: {kind: Ingress, name: a}, metric: {name: b}, target: {type: AverageValue, value: 5}}}"), "the metric fails"),
    ]);
}

#[test]
#[rustfmt::skip]
fn something_must_wake_a_workload_at_zero() {
    let at_zero = |object: Value| object.with("/spec/minReplicaCount", 0);
    let reading = |query: &str| vec![at_zero(prometheus(query)), api(), service("api")];
    let stuck = "nothing can wake";
    let own = "sum(rate(requests_total{pod=~'api-.*'}[1m]))";
    let pods_metric = yaml("{type: Pods, pods: {metric: {name: a}, target: {type: AverageValue, averageValue: 5}}}");
    check("", "scale-to-zero-stuck", vec![
        (reading(&format!("{own} or vector(0)")), stuck),
        (reading("sum(in_flight{app='api'})"), stuck),
        (reading("sum(in_flight{job='shop/api'})"), stuck),
        (reading("sum(nginx_connections_active{service='api'})"), stuck),
        (reading(&format!("{own} or vector(1)")), "silent"),
        (reading(&format!("{own} + sum(jobs_waiting)")), "silent"),
        (reading("sum(in_flight{pod=~'api-.*', namespace='blog'})"), "silent"),
        (reading("sum(in_flight{pod!~'api-.*'})"), "silent"),
        (reading("sum(in_flight{app='web'})"), "silent"),
        (reading("sum(rate(nginx_ingress_controller_requests{service='api'}[1m]))"), "silent"),
        (reading("sum(rate(istio_requests_total{app='api'}[1m]))"), "silent"),
        (reading("sum(in_flight{pod=~'api-.*'}"), "unchecked"),
        (vec![at_zero(prometheus(own)), api(), deployment("shop", "api-gateway")], "silent"),
        (vec![prometheus(own).with("/spec/idleReplicaCount", 0), api()], "remove idleReplicaCount"),
        (vec![at_zero(prometheus(own)).with("/spec/triggers/-", yaml("{type: cpu, metricType: Utilization, metadata: {value: '60'}}")), api()], stuck),
        (vec![at_zero(with_trigger("{type: metrics-api, metadata: {url: 'http://api.shop.svc.cluster.local/load'}}")), api(), service("api")], stuck),
        (vec![at_zero(with_trigger("{type: metrics-api, metadata: {url: 'http://web.shop/load'}}")), api(), service("web")], "silent"),
        (vec![at_zero(with_trigger("{type: kubernetes-workload, metadata: {podSelector: app=api}}")), api()], stuck),
        (vec![at_zero(with_trigger("{type: kubernetes-workload, metadata: {podSelector: app!=api}}")), api()], "silent"),
        (vec![hpa("shop", "api").with("/spec/minReplicas", 0).with("/spec/metrics/0", pods_metric)], stuck),
        (vec![at_zero(kafka("activationLagThreshold: '1'"))], "set activationLagThreshold to \"0\""),
        (vec![at_zero(kafka("activationLagThreshold: '5'"))], "silent"),
        (vec![kafka("activationLagThreshold: '1'")], "silent"),
        (vec![scaled_job("{type: redis, metadata: {activationListLength: '1'}}")], "lone job"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_cooldown_matters_only_on_the_way_to_zero() {
    let cooling = |object: Value| object.with("/spec/minReplicaCount", 0).with("/spec/cooldownPeriod", 30);
    check("", "cooldown-short", vec![
        (vec![kafka("").with("/spec/idleReplicaCount", 0).with("/spec/cooldownPeriod", 0)], "to 60 or more"),
        (vec![kafka("").with("/spec/minReplicaCount", 0).annotated("scaleguard.dev/warm-up", "10m")], "300 s … to 600"),
        (vec![cooling(with_trigger("{type: cron, metadata: {}}"))], "silent"),
        (vec![cooling(kafka("")).annotated("autoscaling.keda.sh/paused-scale-in", "true")], "silent"),
        (vec![cooling(kafka("")).with("/spec/cooldownPeriod", "${COOLDOWN}")], "unchecked"),
    ]);
    check("rules: {cooldown-short: {minSeconds: 30}}", "cooldown-short", vec![(vec![cooling(kafka(""))], "silent")]);
}

#[test]
#[rustfmt::skip]
fn the_partitions_are_those_of_the_largest_trigger() {
    let orders = || kafka("topic: orders");
    let two_triggers = orders().with("/spec/triggers/-", kafka("topic: refunds")["spec"]["triggers"][0].clone());
    check("", "max-above-partitions", vec![
        (vec![orders(), topic("renamed", 4).with("/spec/topicName", "orders")], "4 partitions … set maxReplicaCount to 4"),
        (vec![orders(), topic("orders", 1)], "set minReplicaCount and maxReplicaCount to 1"),
        (vec![orders().without("/spec/maxReplicaCount"), topic("orders", 12)], "maximum of 100"),
        (vec![kafka("topic: orders, allowIdleConsumers: 'true'"), topic("orders", 4)], "sit idle"),
        (vec![orders(), topic("orders", 4), topic("orders", 6).with("/metadata/namespace", "other")], "silent"),
        (vec![two_triggers.clone(), topic("orders", 4), topic("refunds", 3)], "4 partitions"),
        (vec![two_triggers, topic("orders", 4)], "unchecked: KafkaTopic/refunds"),
        (vec![kafka("topic: 'orders,refunds'"), topic("orders", 4), topic("refunds", 3)], "silent"),
        (vec![orders(), topic("orders", 4).without("/spec/partitions")], "unchecked"),
    ]);
}
