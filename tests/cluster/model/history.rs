//! `simulate` takes its load from a real Prometheus.

use std::fmt::Write;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{external_metric, report};
use crate::harness::prometheus::Prometheus;
use crate::support::binary::{Run, scaleguard};
use crate::support::json::items;
use crate::support::objects::{Vary, deployment, hpa, scaled_object};
use crate::support::process::Scratch;

/// Three days, scraped every 30 s. `api` uses 0.6 cores, and 1.5 in the last hour. Its neighbour `api-gateway` uses 9.
fn samples() -> String {
    let now = Timestamp::now().as_second();
    let times = || (now - 3 * 86_400..now).step_by(30);
    let mut lines = String::new();
    for (pod, usual, lately) in [
        ("api-7d4b9c6f58-bcdfg", 0.3, 0.75),
        ("api-7d4b9c6f58-hjklm", 0.3, 0.75),
        ("api-gateway-7d4b9c6f58-bcdfg", 9.0, 9.0),
    ] {
        let mut used = 0.0;
        for at in times() {
            used += 30.0 * if at > now - 3600 { lately } else { usual };
            let labels = format!(r#"namespace="shop",pod="{pod}",container="app",image="app""#);
            writeln!(
                lines,
                "container_cpu_usage_seconds_total{{{labels}}} {used} {at}"
            )
            .unwrap();
        }
    }
    for (name, more, value) in [
        ("status_current_replicas", r#""api""#, 4),
        ("status_current_replicas", r#""keda-hpa-api""#, 3),
        ("status_target_metric", r#""api",metric_name="queue""#, 10),
        (
            "status_target_metric",
            r#""keda-hpa-api",metric_name="s0-redis-jobs""#,
            10,
        ),
    ] {
        for at in times() {
            let labels = format!(r#"namespace="shop",horizontalpodautoscaler={more}"#);
            writeln!(
                lines,
                "kube_horizontalpodautoscaler_{name}{{{labels}}} {value} {at}"
            )
            .unwrap();
        }
    }
    lines
}

#[test]
fn the_demand_of_each_kind_of_metric_is_read_from_prometheus() {
    if !Prometheus::is_available() {
        return;
    }
    let prometheus = Prometheus::start(&samples());
    let folder = Scratch::create();
    let simulate = |autoscaler: &Value, flags: &[&str]| {
        let namespace = autoscaler["metadata"]["namespace"].as_str().unwrap();
        let path = folder.path().join("api.yaml");
        std::fs::write(
            &path,
            format!("{}\n---\n{autoscaler}", deployment(namespace, "api")),
        )
        .unwrap();
        let mut command = scaleguard();
        command
            .arg("simulate")
            .arg(path)
            .args(["--prometheus-url", &prometheus.url])
            .args(flags);
        command
    };
    // In replicas at the target, at the start and at the end.
    let demand = |autoscaler: &Value, flags: &[&str]| {
        let simulation = report(&mut simulate(autoscaler, flags));
        let timeline = items(&simulation["runs"][0]["timeline"]);
        [&timeline[10], timeline.last().unwrap()].map(|sync| sync["demand"].as_f64().unwrap())
    };

    let on_cpu = hpa("shop", "api");
    assert_eq!(demand(&on_cpu, &[]), [2.0, 5.0]);
    assert_eq!(demand(&on_cpu, &["--since=30m"]), [5.0, 5.0]);
    assert_eq!(demand(&on_cpu, &["--since=7d"]), [2.0, 5.0]);
    assert_eq!(
        demand(&on_cpu, &["--query=vector(0.9) # cores"]),
        [3.0, 3.0]
    );

    let target = json!({"type": "AverageValue", "averageValue": "10"});
    let on_a_queue = on_cpu.with("/spec/metrics/0", external_metric("queue", target));
    assert_eq!(demand(&on_a_queue, &[]), [4.0, 4.0]);
    assert_eq!(
        report(&mut simulate(&on_a_queue, &[]))["modelError"]["mean"],
        0.0
    );
    let trigger = json!({"type": "redis", "metadata": {"listLength": "10"}});
    let keda = scaled_object("shop", "api").with("/spec/triggers", json!([trigger]));
    assert_eq!(demand(&keda, &[]), [3.0, 3.0]);

    let elsewhere = Run::of(&mut simulate(&hpa("test", "api"), &[]), "");
    assert_eq!(elsewhere.status, 2);
    assert!(
        elsewhere
            .stderr
            .contains("Prometheus has no cpu for Deployment test/api"),
        "{}",
        elsewhere.stderr
    );
}
