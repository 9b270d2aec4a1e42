//! From an incident to a patch that ends it, with the real HPA controller and Prometheus.
//!
//! Time runs fast: the controller syncs every second, and a burst lasts eight. No kubelet runs, so the test makes the pods and their usage.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::thread::sleep;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use reqwest::Method;
use serde_json::{Value, json};

use super::{ScaleTarget, report};
use crate::controller::{run_pod, start_controller};
use crate::harness::cluster::Cluster;
use crate::harness::metrics_api::{MetricsApi, pod_metrics};
use crate::harness::prometheus::Prometheus;
use crate::support::binary::{Run, scaleguard};
use crate::support::objects::{Vary, budget, deployment, hpa};
use crate::support::wait::wait_until;

const CONNECTIONS_PER_POD: u64 = 20;
const CAPACITY: u64 = 120;
const LENGTH: u64 = 62;

/// In cores: what 4 pods carry at the target, and in each of three bursts what 12 do.
fn demand(second: u64) -> f64 {
    if second % 18 < 10 { 1.3 } else { 4.1 }
}

/// Stands in for the Deployment's controller, the kubelet and the scrapes.
struct Running<'a> {
    target: &'a ScaleTarget<'a>,
    metrics: MetricsApi,
    template: Value,
    pods: Vec<String>,
    /// Each pod's CPU seconds, by time.
    counters: BTreeMap<String, Vec<(f64, f64)>>,
    replicas: Vec<(f64, u64)>,
}

impl Running<'_> {
    fn follow_the_deployment(&mut self) {
        let cluster = self.target.cluster;
        let (_, workload) = cluster.request(Method::GET, &self.target.workload(), None);
        let wanted = workload["spec"]["replicas"].as_u64().unwrap() as usize;
        let template = &workload["spec"]["template"];
        let kept = if *template == self.template {
            wanted.min(self.pods.len())
        } else {
            0
        };
        self.template = template.clone();
        for name in self.pods.split_off(kept) {
            cluster.request(
                Method::DELETE,
                &format!("/api/v1/namespaces/shop/pods/{name}"),
                None,
            );
        }
        while self.pods.len() < wanted {
            let letters = ["b", "c", "d", "f", "g", "h", "j", "k"];
            let number = self.counters.len();
            let name = format!(
                "api-7d4b9c6f58-xz{}{}{}",
                letters[number / 64],
                letters[number / 8 % 8],
                letters[number % 8]
            );
            run_pod(cluster, &workload, &name).unwrap();
            self.counters.insert(name.clone(), Vec::new());
            self.pods.push(name);
        }
    }

    /// Gives the replicas of every second.
    fn play_the_load(&mut self) -> Vec<u64> {
        let (start, first) = (Instant::now(), self.replicas.len());
        for second in 0..LENGTH {
            self.follow_the_deployment();
            let cores = demand(second) / self.pods.len() as f64;
            let cpu = format!("{:.0}m", cores * 1000.0);
            let sample = |name: &String| pod_metrics("shop", name, "api", &[("app", &cpu, "1Mi")]);
            self.metrics.set(self.pods.iter().map(sample).collect());

            let now = Timestamp::now().as_millisecond() as f64 / 1000.0;
            for name in &self.pods {
                let counter = self.counters.get_mut(name).unwrap();
                let used = counter
                    .last()
                    .map_or(0.0, |(at, used)| used + cores * (now - at));
                counter.push((now, used));
            }
            self.replicas.push((now, self.pods.len() as u64));
            sleep(Duration::from_secs(second + 1).saturating_sub(start.elapsed()));
        }
        self.replicas[first..]
            .iter()
            .map(|(_, count)| *count)
            .collect()
    }

    fn open_metrics(&self) -> String {
        let mut lines = String::new();
        for (pod, counter) in &self.counters {
            for (at, used) in counter {
                let labels = format!(r#"namespace="shop",pod="{pod}",container="app",image="app""#);
                writeln!(
                    lines,
                    "container_cpu_usage_seconds_total{{{labels}}} {used} {at:.3}"
                )
                .unwrap();
            }
        }
        for (at, count) in &self.replicas {
            writeln!(lines, r#"kube_deployment_spec_replicas{{namespace="shop",deployment="api"}} {count} {at:.3}"#).unwrap();
        }
        lines
    }
}

fn direction_changes(replicas: &[u64]) -> usize {
    let steps = replicas.windows(2).filter(|pair| pair[0] != pair[1]);
    let mut directions: Vec<_> = steps.map(|pair| pair[0] < pair[1]).collect();
    directions.dedup();
    directions.len().saturating_sub(1)
}

fn peak_connections(replicas: &[u64]) -> u64 {
    replicas.iter().max().unwrap() * CONNECTIONS_PER_POD
}

#[test]
fn the_suggested_patch_ends_a_real_incident() {
    let (Some(cluster), true) = (Cluster::start(), Prometheus::is_available()) else {
        return;
    };
    cluster.register_budgets();
    cluster.create(
        "/apis/scaleguard.dev/v1alpha1/downstreambudgets",
        &budget("orders-db", CAPACITY),
    );
    let target = ScaleTarget::create(
        &cluster,
        "shop",
        &deployment("shop", "api").with("/spec/replicas", 4),
    );
    let each_sync = json!([{"type": "Percent", "value": 100, "periodSeconds": 1}]);
    let behavior = json!({"scaleUp": {"policies": each_sync}, "scaleDown": {"policies": each_sync, "stabilizationWindowSeconds": 2}});
    let swinging = hpa("shop", "api")
        .annotated(
            "scaleguard.dev/uses",
            &format!("orders-db={CONNECTIONS_PER_POD}"),
        )
        .with("/spec/minReplicas", 4)
        .with("/spec/maxReplicas", 12)
        .with("/spec/metrics/0/resource/target/averageUtilization", 70)
        .with("/spec/behavior", behavior);
    target.autoscale(&swinging);
    let mut running = Running {
        target: &target,
        metrics: MetricsApi::start(&cluster, Vec::new()),
        template: Value::Null,
        pods: Vec::new(),
        counters: BTreeMap::new(),
        replicas: Vec::new(),
    };
    let Some(_controller) = start_controller(&cluster, 1) else {
        return;
    };
    let live = [
        "hpa/api",
        "-n",
        "shop",
        "--kubeconfig",
        cluster.kubeconfig(),
    ];
    let decision = || report(scaleguard().arg("diagnose").args(live))["decision"].take();

    let before = running.play_the_load();
    println!("before: {before:?}");
    assert_eq!(peak_connections(&before), 240);
    assert!(direction_changes(&before) >= 3);
    assert_ne!(decision()["action"], "healthy");

    let prometheus = Prometheus::start(&running.open_metrics());
    let simulate = || {
        let mut command = scaleguard();
        command.arg("simulate").args(live).args([
            "--prometheus-url",
            &prometheus.url,
            "--since=10m",
            "--suggest",
        ]);
        command.args(["--sync-period=1s", "--metric-lag=1s", "--warm-up=0s"]);
        command
    };
    let error = report(&mut simulate())["modelError"].take();
    assert_eq!(error["realPeakReplicas"], 12);
    assert!(error["mean"].as_f64().unwrap() < 2.5, "{error}");
    let html = Run::of(simulate().arg("--format=html"), "").stdout;
    assert!(
        html.contains("class=\"real\"") && html.contains("The model is off by"),
        "{html}"
    );

    let text = Run::of(&mut simulate(), "").stdout;
    println!("{text}");
    assert!(text.lines().last().unwrap().starts_with("kubectl patch "));
    for line in text.lines().filter(|line| line.starts_with("kubectl ")) {
        cluster.kubectl.paste(line).assert_success();
    }

    // The controller needs a sync or two to come down to the new maximum.
    wait_until("the new maximum holds", || {
        let replicas = target.replicas();
        (replicas * CONNECTIONS_PER_POD <= CAPACITY)
            .then_some(())
            .ok_or(replicas.to_string())
    });
    let after = running.play_the_load();
    println!("after: {after:?}");
    assert!(peak_connections(&after) <= CAPACITY);
    assert!(direction_changes(&after) <= 1);
    let decision = decision();
    assert_eq!(decision["action"], "healthy", "{decision}");
}
