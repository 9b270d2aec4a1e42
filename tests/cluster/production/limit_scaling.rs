//! `examples/overcommit` under the real HPA controller, beside the database that it describes.

use std::collections::BTreeMap;
use std::net::TcpStream;
use std::sync::Barrier;
use std::{fs, thread};

use reqwest::Method;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::wait_for;
use crate::controller::run_pod;
use crate::harness::installation::{Installation, path, unreviewed};
use crate::harness::metrics_api::pod_metrics;
use crate::harness::postgres::Postgres;
use crate::support::binary::{Run, scaleguard};
use crate::support::helm::{ROOT, parse};
use crate::support::json::{items, text};
use crate::support::objects::{Vary, budget, deployment, hpa};
use crate::support::wait::wait_until;

const APPS: [&str; 3] = ["checkout", "reports", "search"];
const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/shop/deployments";
const CONTROLLER: &str = "system:serviceaccount:kube-system:horizontal-pod-autoscaler";
const POOL: u64 = 10;
/// In millicores. The first needs 20 replicas.
const HEAVY: u64 = 6000;
const CALM: u64 = 300;

fn example(name: &str) -> Vec<Value> {
    parse(&fs::read_to_string(format!("{ROOT}/examples/overcommit/{name}.yaml")).unwrap())
}

/// Stands in for the Deployment controller and the kubelet. Each pod opens its pool.
struct Shop {
    installation: Installation,
    /// These go first, since PostgreSQL waits for its clients when it stops.
    pods: [Vec<Vec<TcpStream>>; 3],
    postgres: Postgres,
    refusals: Vec<String>,
}

impl Shop {
    /// Runs the pods that each Deployment asks for under these loads, and returns their numbers.
    fn run(&mut self, loads: [u64; 3]) -> [u64; 3] {
        let workloads = self.installation.get(DEPLOYMENTS)["items"].take();
        let wanted = [0, 1, 2].map(|app| workloads[app]["spec"]["replicas"].as_u64().unwrap());
        let cluster = self.installation.cluster();
        for (app, pods) in self.pods.iter_mut().enumerate() {
            while pods.len() as u64 > wanted[app] {
                pods.pop();
                cluster.request(
                    Method::DELETE,
                    &format!("/api/v1/namespaces/shop/pods/{}-{}", APPS[app], pods.len()),
                    None,
                );
            }
        }
        let mut held = self.pods.iter().flatten().flatten().count() as u64;
        let mut samples = Vec::new();
        for (app, pods) in self.pods.iter_mut().enumerate() {
            while (pods.len() as u64) < wanted[app] {
                run_pod(
                    cluster,
                    &workloads[app],
                    &format!("{}-{}", APPS[app], pods.len()),
                )
                .unwrap();
                // PostgreSQL takes a moment to free a closed connection, and a real pod takes longer to start.
                let connect = |_| match held + POOL {
                    ..=200 => Ok(wait_until("a connection is free", || {
                        self.postgres.connect()
                    })),
                    _ => self.postgres.connect(),
                };
                let pool: Result<_, _> = (0..POOL).map(connect).collect();
                held += POOL;
                pods.push(
                    pool.map_err(|refusal| self.refusals.push(refusal))
                        .unwrap_or_default(),
                );
            }
            let cpu = format!("{}m", loads[app] / wanted[app]);
            let sample = |pod| {
                pod_metrics(
                    "shop",
                    &format!("{}-{pod}", APPS[app]),
                    APPS[app],
                    &[("app", &cpu, "100Mi")],
                )
            };
            samples.extend((0..pods.len()).map(sample));
        }
        self.installation.installed.metrics.set(samples);
        wanted
    }

    fn run_until_the_use_is(&mut self, in_use: u64, loads: [u64; 3]) -> [u64; 3] {
        wait_for("the use", in_use, || {
            self.run(loads).iter().sum::<u64>() * POOL
        });
        self.run(loads)
    }

    /// The use after each write of a Deployment since `version`, and the fewest replicas that any had.
    fn history(&self, version: &str) -> (Vec<u64>, u64) {
        let watch = format!("{DEPLOYMENTS}?watch=1&timeoutSeconds=1&resourceVersion={version}");
        let events = self
            .installation
            .cluster()
            .kubectl
            .run(&["get", "--raw", &watch])
            .assert_success()
            .stdout;
        let mut replicas = BTreeMap::new();
        let (mut uses, mut fewest) = (Vec::new(), u64::MAX);
        for event in events.lines().map(|line| line.parse::<Value>().unwrap()) {
            let count = event["object"]["spec"]["replicas"].as_u64().unwrap();
            replicas.insert(event["object"]["metadata"]["name"].to_string(), count);
            uses.push(replicas.values().sum::<u64>() * POOL);
            fewest = fewest.min(count);
        }
        (uses, fewest)
    }
}

#[test]
fn three_consumers_under_load_share_the_database_and_overflow_it_only_without_the_limit() {
    let server = example("database")[0]["spec"]["template"]["spec"]["containers"][0].take();
    let Some(postgres) = Postgres::start(&Vec::from_iter(items(&server["args"]).iter().map(text)))
    else {
        return;
    };
    let Some(installation) = Installation::start_limiting_scaling() else {
        return;
    };
    let flags = [
        "--horizontal-pod-autoscaler-sync-period=1s",
        "--use-service-account-credentials",
    ];
    let Some(_controller) = installation
        .cluster()
        .start_controllers_with(&["horizontal-pod-autoscaler-controller"], &flags)
    else {
        return;
    };
    installation.add_namespace("shop");
    let start = installation.get(DEPLOYMENTS)["metadata"]["resourceVersion"].take();
    let budget = example("budget").remove(0);
    installation.store(&budget);
    for name in APPS {
        let [workload, autoscaler] = example(name).try_into().unwrap();
        installation.store(&workload.with("/spec/replicas", 2));
        installation.dry_run(&autoscaler).admitted().unwrap();
        // So that the story takes seconds.
        let quick = json!({"stabilizationWindowSeconds": 0, "policies": [{"type": "Percent", "value": 100, "periodSeconds": 1}]});
        installation.store(&unreviewed(&autoscaler.with(
            "/spec/behavior",
            json!({"scaleUp": quick, "scaleDown": quick}),
        )));
    }
    let mut shop = Shop {
        installation,
        postgres,
        pods: Default::default(),
        refusals: Vec::new(),
    };

    let full = shop.run_until_the_use_is(200, [HEAVY; 3]);
    wait_for("both replicas have cut several scale-ups", true, || {
        shop.run([HEAVY; 3]);
        shop.installation
            .metric(r#"scale_ups_limited_total{budget="orders-db",namespace="shop",verdict="cut"}"#)
            .iter()
            .all(|cuts| *cuts > 5)
    });
    assert_eq!(shop.run([HEAVY; 3]), full);
    assert_it_shows(&shop.installation, &budget);

    let busiest = (0..3).max_by_key(|app| full[*app]).unwrap();
    let loads = [0, 1, 2].map(|app| if app == busiest { CALM } else { HEAVY });
    wait_for("the others have its room", (2, 20), || {
        let replicas = shop.run(loads);
        (replicas[busiest], replicas.iter().sum::<u64>())
    });
    let (uses, fewest) = shop.history(text(&start));
    assert_eq!((uses.iter().max(), fewest), (Some(&200), 2), "{uses:?}");
    assert_eq!(
        (
            shop.pods.iter().flatten().flatten().count(),
            &shop.refusals[..]
        ),
        (200, &[][..])
    );
    shop.installation.assert_all_were_judged();

    shop.installation
        .update(&budget.with("/spec/limitScaling", false))
        .admitted()
        .unwrap();
    shop.run_until_the_use_is(480, [HEAVY; 3]);
    assert!(
        !shop.refusals.is_empty()
            && shop
                .refusals
                .iter()
                .all(|refusal| refusal.contains("C53300")),
        "{:?}",
        shop.refusals
    );

    shop.run_until_the_use_is(60, [CALM; 3]);
    shop.installation.update(&budget).admitted().unwrap();
    shop.installation.replicas.clear();
    shop.run_until_the_use_is(480, [HEAVY; 3]);
}

/// In the budget's status and gauge, in one Event for each workload, and in `diagnose`.
fn assert_it_shows(installation: &Installation, budget: &Value) {
    wait_for("the status has the use", json!(200), || {
        installation.get(&path(budget))["status"]["inUse"].take()
    });
    assert_eq!(
        installation.metric("budget_in_use").iter().sum::<i64>(),
        200
    );

    let events =
        installation.get("/api/v1/namespaces/shop/events?fieldSelector=reason=ScaleUpLimited");
    let mut about: Vec<_> = items(&events["items"])
        .iter()
        .map(|event| text(&event["involvedObject"]["name"]))
        .collect();
    about.sort_unstable();
    assert_eq!(about, APPS);
    let message = text(&events["items"][0]["message"]);
    assert!(
        message.contains("orders-db holds it at") && message.matches("shop/").count() == 2,
        "{message}"
    );

    let cluster = installation.cluster();
    let role = [
        "create",
        "role",
        "team",
        "-n",
        "shop",
        "--verb=get,list",
        "--resource=hpa,deployments,pods,events",
    ];
    cluster.kubectl.run(&role).assert_success();
    cluster
        .kubectl
        .run(&[
            "create",
            "rolebinding",
            "team",
            "-n",
            "shop",
            "--role=team",
            "--user=team",
        ])
        .assert_success();
    let as_the_team = cluster.kubeconfig_as("team");
    assert_diagnosed(installation, &as_the_team);

    // With a longer period, the steps that were cut use up the controller's rate, and its status no longer asks for more.
    let autoscaler = "/apis/autoscaling/v2/namespaces/shop/horizontalpodautoscalers/search";
    let set_period = |seconds: u64| {
        let policies = json!([{"type": "Percent", "value": 100, "periodSeconds": seconds}]);
        let patch = json!({"spec": {"behavior": {"scaleUp": {"policies": policies}}}});
        let (status, answer) = cluster.request(Method::PATCH, autoscaler, Some(&patch));
        assert!(status.is_success(), "{answer}");
    };
    set_period(600);
    wait_for("the controller waits", true, || {
        let status = installation.get(autoscaler)["status"].take();
        status["desiredReplicas"] == status["currentReplicas"]
    });
    assert_diagnosed(installation, &as_the_team);
    set_period(1);
}

fn assert_diagnosed(installation: &Installation, as_the_team: &NamedTempFile) {
    let cluster = installation.cluster();
    for (kubeconfig, evidence) in [
        (cluster.kubeconfig(), "it asks for"),
        (as_the_team.path().to_str().unwrap(), "an Event says"),
    ] {
        let diagnosis = Run::of(
            scaleguard().args([
                "diagnose",
                "search",
                "-n",
                "shop",
                "--format=json",
                "--kubeconfig",
                kubeconfig,
            ]),
            "",
        )
        .json();
        let decision = &diagnosis["decision"];
        assert!(
            decision["action"] == "make-room" && decision.to_string().contains(evidence),
            "{diagnosis:#}"
        );
    }
}

#[test]
fn scale_ups_that_arrive_together_at_two_replicas_get_exactly_the_room_that_there_is() {
    let Some(installation) = Installation::start_limiting_scaling() else {
        return;
    };
    installation.add_namespace("shop");
    installation.store(
        &budget("db", 200)
            .with("/spec/overcommit", 10)
            .with("/spec/limitScaling", true),
    );
    let names: Vec<_> = (1..=12).map(|length| "a".repeat(length)).collect();
    for name in &names {
        installation.store(&deployment("shop", name).annotated("scaleguard.dev/uses", "db=5"));
        installation.store(&hpa("shop", name).with("/spec/maxReplicas", 12));
    }
    installation.store(&deployment("shop", "plain"));
    let scale = |name: &str, replicas: u64| {
        let scale = json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": name, "namespace": "shop"}, "spec": {"replicas": replicas}});
        let (status, answer) = installation.cluster().request_as(
            CONTROLLER,
            Method::PUT,
            &format!("{DEPLOYMENTS}/{name}/scale"),
            Some(&scale),
        );
        assert!(status.is_success(), "{answer}");
        answer["spec"]["replicas"].as_u64().unwrap_or(0)
    };

    for round in 0..10 {
        // From 0 too, which a Scale omits.
        names.iter().for_each(|name| _ = scale(name, round % 2 * 2));
        wait_for("the scale-downs are seen", json!(120), || {
            installation.get(&path(&budget("db", 0)))["status"]["inUse"].take()
        });
        let start = Barrier::new(names.len());
        let granted: Vec<_> = thread::scope(|scope| {
            let ask = |name| {
                let (start, scale) = (&start, &scale);
                scope.spawn(move || {
                    start.wait();
                    scale(name, 9)
                })
            };
            let asking: Vec<_> = names.iter().map(String::as_str).map(ask).collect();
            asking
                .into_iter()
                .map(|thread| thread.join().unwrap())
                .collect()
        });
        assert_eq!(
            granted.iter().sum::<u64>() * 5,
            200,
            "round {round}: {granted:?}"
        );
        wait_for("the scale-ups are seen", json!(200), || {
            installation.get(&path(&budget("db", 0)))["status"]["inUse"].take()
        });
    }
    let updates = installation.growth("journal_updates_total", || {
        (2..20).for_each(|replicas| assert_eq!(scale("plain", replicas), replicas))
    });
    assert_eq!(updates, [0, 0]);
    installation.assert_all_were_judged();
}

#[test]
fn the_crd_refuses_what_lint_refuses_and_names_the_cause() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    for (spec, cause) in [
        (json!({"overcommit": 0.5}), "overcommit"),
        (json!({"defaultPerReplica": 10}), "match"),
        (
            json!({"defaultPerReplica": 10, "match": {"hosts": []}}),
            "match",
        ),
        (json!({"shares": [{"capacity": 10}]}), "namespaces"),
        (
            json!({"shares": [{"capacity": 10, "namespaces": []}]}),
            "namespaces",
        ),
    ] {
        let bad = budget("bad", 100).with("/spec", spec.with("/capacity", 100));
        let refusal = installation.dry_run(&bad).admitted().unwrap_err();
        assert!(
            refusal.contains("Invalid") && refusal.contains(cause),
            "{refusal}"
        );
        let linted = Run::of(scaleguard().args(["lint", "-"]), bad.to_string());
        assert!(
            linted.status == 2 && format!("{linted:?}").contains(cause),
            "{linted:?}"
        );
    }
}
