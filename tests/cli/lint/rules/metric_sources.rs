//! The rules that follow an HPA's metric to an adapter's rule, a DatadogMetric or an APIService.

use serde_json::{Value, json};

use super::check;
use super::neighbours::*;
use crate::support::objects::{Vary, deployment, hpa};

const RATE: &str = "sum(rate(<<.Series>>{<<.LabelMatchers>>}[2m])) by (<<.GroupBy>>)";

fn on(source: &str, name: &str, others: &[Value]) -> Vec<Value> {
    let mut metric =
        json!({"metric": {"name": name}, "target": {"type": "AverageValue", "averageValue": "20"}});
    if source == "Object" {
        metric["describedObject"] = json!({"apiVersion": "v1", "kind": "Service", "name": "api"});
    }
    let metrics = json!([{"type": source, source.to_lowercase(): metric}]);
    [
        &[
            deployment("shop", "api"),
            hpa("shop", "api").with("/spec/metrics", metrics),
        ],
        others,
    ]
    .concat()
}

fn rule() -> Value {
    json!({"seriesQuery": "hits_total{pod!=\"\"}", "resources": {"overrides": {"pod": {"resource": "pod"}}},
        "name": {"matches": "^(.*)_total$", "as": "${1}_rate"}, "metricsQuery": RATE})
}

fn adapter(list: &str, rule: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "adapter", "namespace": "monitoring"},
        "data": {"config.yaml": json!({list: [rule]}).to_string()}})
}

fn served_by(service: &str) -> Value {
    json!({"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "v1beta1.external.metrics.k8s.io"},
        "spec": {"service": {"namespace": "system", "name": service}}})
}

fn datadog(query: &str) -> Value {
    json!({"apiVersion": "datadoghq.com/v1alpha1", "kind": "DatadogMetric", "metadata": {"name": "busy", "namespace": "shop"}, "spec": {"query": query}})
}

#[test]
#[rustfmt::skip]
fn an_adapters_rules_prove_only_that_a_metric_is_not_served() {
    let pods = |name, rule| on("Pods", name, &[adapter("rules", rule)]);
    let query = |query: &str| pods("hits_rate", rule().with("/metricsQuery", query));
    let any_series = || rule().with("/seriesQuery", "{__name__=~\"^app_.*\"}");
    check("", "metric-not-served", vec![
        (pods("hits_rate", rule()), "silent"),
        (pods("hits_total", rule()), "warning at /spec/metrics/0/pods/metric/name … did you mean hits_rate?"),
        (pods("app_jobs_rate", any_series()), "silent"),
        (pods("app_jobs", any_series()), "no rule"),
        (pods("anything", any_series().without("/name")), "silent"),
        (pods("hits_rate", rule().with("/resources/overrides/pod/resource", "service")), "no label"),
        (pods("hits_rate", rule().with("/resources", json!({"template": "<<.Resource>>"}))), "silent"),
        (query("sum(<<.Series>>) by (namespace)"), "no label"),
        (query("sum(<<.Series>>) by (namespace, pod)"), "silent"),
        (query("rate(<<.Series>>{<<.LabelMatchers>>}[1m])"), "silent"),
        (query("sum(a) by (<<.GroupBy>>) / scalar(sum(b))"), "silent"),
        (query("label_replace(sum(a), \"pod\", \"x\", \"\", \"\")"), "silent"),
        (query("sum(a{<< range .X >>})"), "silent"),
        (on("Object", "hits_rate", &[adapter("rules", rule())]), "silent"),
        (on("External", "hits_rate", &[adapter("rules", rule())]), "only under rules … externalRules"),
        (on("External", "queue", &[adapter("rules", rule())]), "unchecked"),
        (on("External", "queue", &[adapter("externalRules", rule())]), "no rule"),
        (on("External", "queue", &[adapter("externalRules", rule()), served_by("stackdriver-adapter")]), "unchecked"),
        (on("Pods", "hits_rate", &[]), "unchecked"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_metric_needs_its_own_server_and_its_datadog_metric() {
    let busy = || datadog("sum:busy{*}");
    let keda = || served_by("keda-operator-metrics-apiserver");
    check("", "metric-not-served", vec![
        (on("External", "DatadogMetric@shop:BUSY", &[busy()]), "silent"),
        (on("External", "datadogmetric@shop:bussy", &[busy()]), "did you mean datadogmetric@shop:busy?"),
        (on("External", "datadogmetric@shop:bussy", &[]), "unchecked"),
        (on("External", "datadogmetric@busy", &[]), "NAMESPACE:NAME"),
        (on("External", "datadogmetric@shop:busy", &[busy(), keda()]), "not by Datadog"),
        (on("External", "queue", &[keda()]), "ScaledObject"),
        (on("External", "s0-redis-jobs", &[keda()]), "unchecked"),
        (on("Pods", "queue", &[keda()]), "unchecked"),
        (vec![redis("address: 'a.b:1'"), keda()], "silent"),
        (vec![redis("address: 'a.b:1'"), served_by("prometheus-adapter")], "not by KEDA"),
        (vec![redis("address: 'a.b:1'"), served_by("metrics-proxy")], "silent"),
    ]);
}

#[test]
#[rustfmt::skip]
fn the_query_behind_a_metric_counts_for_more_than_its_name() {
    let bare = || rule().with("/metricsQuery", "sum(<<.Series>>) by (<<.GroupBy>>)");
    check("", "counter-as-metric", vec![
        (on("Pods", "hits_total", &[adapter("rules", rule().without("/name"))]), "silent"),
        (on("Pods", "hits_rate", &[adapter("rules", bare())]), "scales on hits_total"),
        (on("Pods", "hits_rate", &[adapter("rules", bare().with("/seriesQuery", "{pod!=\"\"}"))]), "scales on hits_rate"),
        (on("External", "datadogmetric@shop:busy", &[datadog("sum:hits_total{*}")]), "scales on hits_total"),
        (on("External", "datadogmetric@shop:busy", &[datadog("sum:hits_total{*}.as_rate()")]), "silent"),
    ]);
    let average = rule().with("/metricsQuery", "avg(rate(<<.Series>>[1m]))");
    check("", "metric-type-mismatch", vec![
        (on("External", "hits_rate", &[adapter("externalRules", average)]), "divides an average"),
        (on("External", "hits_rate", &[adapter("externalRules", rule())]), "silent"),
    ]);
}
