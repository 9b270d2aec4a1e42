//! The same load gives the same replica counts in `simulate` and under the controller.
//!
//! The controller's own period drifts, so the test sets the pace: the controller asks early, and gets each value at
//! its place on a grid of two seconds. Every window and period is odd, so a sync that ends within a second of its
//! place sees the same records as the model's. Nothing is compared from the first sync that does not.
//! What a busy machine cuts short is repeated with all these times stretched.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};
use std::{fs, thread};

use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use fastrand::Rng;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::{EXTERNAL_ROUTE, ScaleTarget, external_metric, external_values, report, seeded};
use crate::harness::cluster::Cluster;
use crate::harness::metrics_api::MetricsApi;
use crate::support::binary::scaleguard;
use crate::support::objects::{Vary, deployment, hpa};
use crate::support::process::Scratch;

const SYNCS: usize = 17;
const PERIOD: Duration = Duration::from_secs(2);
const SLACK: Duration = Duration::from_secs(1);
const DEFAULT_WINDOW: u32 = 7;
/// A run that a stall cuts shorter than this is repeated.
const ENOUGH: usize = 12;
/// These keep the default policies' 15 s halfway between two syncs too.
const STRETCHES: [u32; 3] = [1, 3, 5];
const PATIENCE: Duration = Duration::from_secs(60);

/// A request for the metric, which fails if this is dropped.
type Ask = oneshot::Sender<u64>;
/// By namespace.
type Listeners = Arc<Mutex<HashMap<String, Sender<Ask>>>>;

struct Case {
    name: &'static str,
    behavior: Value,
    stretch: u32,
    replicas: u64,
    /// For each sync. `None` is a lost metric.
    demand: Vec<Option<u64>>,
}

fn behaviors(stretch: u32) -> Vec<(&'static str, Value)> {
    let pods = |value: u32, period: u32| json!({"type": "Pods", "value": value, "periodSeconds": period * stretch});
    let percent = |value: u32, period: u32| json!({"type": "Percent", "value": value, "periodSeconds": period * stretch});
    let rules = |window: u32, select: &str, policies: &[Value]| json!({"stabilizationWindowSeconds": window * stretch, "selectPolicy": select, "policies": policies});
    let both = |up: Value, down: Value| json!({"scaleUp": up, "scaleDown": down});
    let free = |window| rules(window, "Max", &[pods(100, 1)]);
    let mixed = |select| {
        both(
            rules(0, select, &[pods(3, 3), percent(40, 5)]),
            rules(0, select, &[pods(2, 3), percent(30, 5)]),
        )
    };
    vec![
        ("absent-a", Value::Null),
        ("absent-b", Value::Null),
        ("absent-c", Value::Null),
        ("empty", json!({})),
        ("up-window", both(free(5), free(0))),
        ("down-window", both(free(0), free(5))),
        ("both-windows", both(free(3), free(5))),
        (
            "pods",
            both(
                rules(0, "Max", &[pods(3, 5)]),
                rules(0, "Max", &[pods(2, 3)]),
            ),
        ),
        (
            "percent",
            both(
                rules(0, "Max", &[percent(50, 3)]),
                rules(0, "Max", &[percent(20, 5)]),
            ),
        ),
        ("select-max", mixed("Max")),
        ("select-min", mixed("Min")),
        (
            "up-disabled",
            both(
                rules(0, "Disabled", &[pods(4, 1)]),
                rules(0, "Max", &[pods(1, 3)]),
            ),
        ),
        (
            "down-disabled",
            both(
                rules(0, "Max", &[pods(2, 3)]),
                rules(0, "Disabled", &[pods(4, 1)]),
            ),
        ),
        // The controller overwrites an event that its own direction no longer needs, and the other direction loses it.
        (
            "uneven-periods",
            both(
                rules(0, "Max", &[pods(3, 1)]),
                rules(0, "Max", &[percent(40, 11)]),
            ),
        ),
        (
            "windows-and-policies",
            both(
                rules(3, "Min", &[pods(5, 3), percent(80, 7)]),
                rules(3, "Max", &[percent(35, 3)]),
            ),
        ),
    ]
}

impl Case {
    /// High and low stretches in turn, with noise about the size of the tolerance. One pod carries 100.
    fn generate(rng: &mut Rng, name: &'static str, behavior: Value, stretch: u32) -> Self {
        let (mut demand, mut is_high) = (Vec::new(), rng.bool());
        while demand.len() < SYNCS {
            let (level, lasts) = if is_high {
                (rng.u64(1400..3400), rng.usize(3..5))
            } else {
                (rng.u64(50..500), rng.usize(4..7))
            };
            demand.extend((0..lasts).map(|_| Some(level * rng.u64(85..116) / 100)));
            is_high = !is_high;
        }
        demand.truncate(SYNCS);
        let lost = rng.usize(1..SYNCS - 2);
        demand[lost..lost + rng.usize(1..3)].fill(None);
        Self {
            name,
            behavior,
            stretch,
            replicas: rng.u64(6..12),
            demand,
        }
    }

    fn period(&self) -> Duration {
        PERIOD * self.stretch
    }

    fn objects(&self, namespace: &str) -> [Value; 2] {
        let metric = external_metric(
            "queue",
            json!({"type": "AverageValue", "averageValue": "100"}),
        );
        let hpa = hpa(namespace, "api")
            .with("/spec/maxReplicas", 28)
            .with("/spec/metrics", json!([metric]));
        let hpa = if self.behavior.is_null() {
            hpa.without("/spec/behavior")
        } else {
            hpa.with("/spec/behavior", self.behavior.clone())
        };
        [
            deployment(namespace, "api").with("/spec/replicas", self.replicas),
            hpa,
        ]
    }

    fn simulate(&self) -> Vec<u64> {
        let folder = Scratch::create();
        let write = |name: &str, text: String| fs::write(folder.path().join(name), text).unwrap();
        let rows = self.demand.iter().zip(0..).map(|(demand, sync)| {
            format!(
                "{},{}\n",
                (self.period() * sync).as_secs(),
                demand.map(|demand| demand.to_string()).unwrap_or_default()
            )
        });
        write(
            "load.csv",
            format!("seconds,demand\n{}", rows.collect::<String>()),
        );
        write(
            "api.yaml",
            self.objects("shop")
                .map(|object| format!("---\n{object}\n"))
                .concat(),
        );
        write(
            "policy.yaml",
            format!(
                "cluster: {{defaultWindowSeconds: {}}}\n",
                DEFAULT_WINDOW * self.stretch
            ),
        );
        let report = report(
            scaleguard()
                .current_dir(folder.path())
                .args([
                    "simulate",
                    "api.yaml",
                    "--load=load.csv",
                    "--policy=policy.yaml",
                    "--metric-lag=0s",
                    "--warm-up=0s",
                ])
                .args([
                    format!("--replicas={}", self.replicas),
                    format!("--sync-period={}s", self.period().as_secs()),
                ]),
        );
        report["runs"][0]["timeline"]
            .as_array()
            .unwrap()
            .iter()
            .map(|point| point["replicas"].as_u64().unwrap())
            .collect()
    }

    /// Creates the objects, and returns the controller's requests and a time before its first record.
    fn start<'a>(
        &self,
        cluster: &'a Cluster,
        listeners: &Listeners,
        namespace: &str,
    ) -> (ScaleTarget<'a>, Receiver<Ask>, Instant) {
        let (sender, asks) = channel();
        listeners.lock().insert(namespace.into(), sender);
        let [workload, hpa] = self.objects(namespace);
        let target = ScaleTarget::create(cluster, namespace, &workload);
        let origin = Instant::now();
        target.autoscale(&hpa);
        (target, asks, origin)
    }

    /// The count after each sync, up to the first that was late.
    fn observe(&self, cluster: &Cluster, listeners: &Listeners, namespace: &str) -> Vec<u64> {
        let (target, asks, origin) = self.start(cluster, listeners, namespace);
        let next = || {
            asks.recv_timeout(PATIENCE)
                .expect("the controller asks for the metric")
        };
        let (mut counts, mut ask) = (Vec::new(), next());
        for (demand, sync) in self.demand.iter().zip(0..) {
            let due = origin + self.period() * sync;
            thread::sleep(due.saturating_duration_since(Instant::now()));
            match demand {
                Some(demand) => ask
                    .send(*demand)
                    .expect("the controller waits for the metric"),
                None => drop(ask),
            }
            // The next request shows that this sync is over.
            ask = next();
            if due.elapsed() >= SLACK * self.stretch {
                break;
            }
            let replicas = target.replicas();
            if replicas != *counts.last().unwrap_or(&self.replicas) {
                // The waiting sync has read the old `status.replicas`, so it is made to fail.
                target.set_running(replicas);
                drop(ask);
                ask = next();
            }
            counts.push(replicas);
        }
        retire(&target);
        counts
    }
}

fn retire(target: &ScaleTarget) {
    let path = format!(
        "/apis/autoscaling/v2/namespaces/{}/horizontalpodautoscalers/api",
        target.namespace
    );
    assert!(
        target
            .cluster
            .request(reqwest::Method::DELETE, &path, None)
            .0
            .is_success()
    );
}

async fn serve(
    State(listeners): State<Listeners>,
    Path((namespace, metric)): Path<(String, String)>,
) -> Response {
    let (ask, answer) = oneshot::channel();
    // An error drops the request, as is right once its run is over.
    drop(listeners.lock()[&namespace].send(ask));
    match answer.await {
        Ok(value) => external_values(&metric, &[value]).into_response(),
        Err(_) => StatusCode::NOT_FOUND.into_response(),
    }
}

/// Runs the cases at once under a controller of their own, and returns the counts, which agree with the model's.
fn compare(
    cluster: &Cluster,
    listeners: &Listeners,
    cases: &[Case],
    stretch: u32,
) -> Option<Vec<Vec<u64>>> {
    let modelled: Vec<_> = cases.iter().map(Case::simulate).collect();
    let flags = [
        "--horizontal-pod-autoscaler-sync-period=50ms",
        &format!(
            "--horizontal-pod-autoscaler-downscale-stabilization={}s",
            DEFAULT_WINDOW * stretch
        ),
        // Every HPA keeps a worker waiting.
        "--concurrent-horizontal-pod-autoscaler-syncs=64",
    ];
    let _controller =
        cluster.start_controllers_with(&["horizontal-pod-autoscaler-controller"], &flags)?;
    let (probe, asks, _) = cases[0].start(cluster, listeners, &format!("probe-{stretch}"));
    asks.recv_timeout(PATIENCE).expect("the controller starts");
    retire(&probe);
    drop(asks);

    let run = |number: usize| {
        let (case, model) = (&cases[number], &modelled[number]);
        assert_eq!(model.len(), SYNCS);
        // Spreads the syncs over the period, and the costlier starts over three.
        thread::sleep(
            case.period() * (number % 3) as u32
                + case.period() * number as u32 / cases.len() as u32,
        );
        let real = case.observe(cluster, listeners, &format!("{}-{stretch}", case.name));
        println!("{} from {}: {real:?}", case.name, case.replicas);
        assert_eq!(
            real,
            model[..real.len()],
            "{}: the controller and the model differ on {:?}",
            case.name,
            case.demand
        );
        real
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..cases.len())
            .map(|number| scope.spawn(move || run(number)))
            .collect();
        Some(
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap())
                .collect(),
        )
    })
}

#[test]
fn simulate_gives_the_controllers_replica_counts() {
    let Some(cluster) = Cluster::start() else {
        return;
    };
    let listeners = Listeners::default();
    let routes = Router::new()
        .route(EXTERNAL_ROUTE, get(serve))
        .with_state(listeners.clone());
    let metrics = MetricsApi::start_with(&cluster, Vec::new(), routes);
    metrics.add_external(&cluster);

    let mut runs = HashMap::new();
    for stretch in STRETCHES {
        let mut rng = seeded();
        let cases = behaviors(stretch)
            .into_iter()
            .map(|(name, behavior)| Case::generate(&mut rng, name, behavior, stretch));
        let cases: Vec<_> = cases.filter(|case| !runs.contains_key(case.name)).collect();
        if cases.is_empty() {
            break;
        }
        let Some(counts) = compare(&cluster, &listeners, &cases, stretch) else {
            return;
        };
        runs.extend(
            cases
                .iter()
                .map(|case| case.name)
                .zip(counts)
                .filter(|(_, counts)| counts.len() >= ENOUGH),
        );
    }
    assert_eq!(
        runs.len(),
        behaviors(1).len(),
        "the machine is too slow to keep the pace"
    );
    let steps = || runs.values().flat_map(|run| run.windows(2));
    let (ups, downs) = (
        steps().filter(|pair| pair[1] > pair[0]).count(),
        steps().filter(|pair| pair[1] < pair[0]).count(),
    );
    let syncs: usize = runs.values().map(Vec::len).sum();
    println!(
        "{syncs} syncs of {} HPAs agree, with {ups} steps up and {downs} down",
        runs.len()
    );
    assert!(
        ups >= 15 && downs >= 15,
        "the loads move too little: {ups} steps up and {downs} down"
    );
}
