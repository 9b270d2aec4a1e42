//! Behind a real API server: the first sync, an image bump, and memory under churn.

use std::time::{Duration, Instant};

use reqwest::Method;
use serde_json::json;

use crate::api_server::{change, collection, concurrently, create, create_namespace, register};
use crate::fleet::{App, Fault, Fleet};
use crate::harness::cluster::Cluster;
use crate::servers::Webhook;
use crate::support::wait::wait_until;
use crate::{programs, report, size};

/// A slow machine gets a smaller fleet, and the report says so.
const FILLING_TIME: Duration = Duration::from_secs(75);
const BUMPING_TIME: Duration = Duration::from_secs(15);
/// Writes here go to the do-nothing webhook.
const IDLE_NAMESPACE: &str = "idle";
/// Writes here go to the ValidatingAdmissionPolicies. All others go to scaleguard.
const POLICY_NAMESPACE: &str = "built-in";

pub fn run() {
    let cluster = Cluster::start().expect("etcd, kube-apiserver and kubectl are installed");
    cluster.register_budgets();
    let wanted = size::count(10_000);
    let fleet = fill(&cluster, Fleet::of(wanted));
    let [idle_twin, policy_twin] = [IDLE_NAMESPACE, POLICY_NAMESPACE].map(|namespace| {
        let mut twin = fleet.app(0);
        twin.namespace = namespace.to_owned();
        create_namespace(&cluster, namespace);
        create(&cluster, &twin);
        twin
    });
    apply_policies(&cluster, &policy_twin);

    let scaleguard = Webhook::scaleguard("--kubeconfig", cluster.kubeconfig());
    let idle = Webhook::do_nothing();
    let method = format!(
        "A real etcd and kube-apiserver hold the Deployments and HPAs of {} applications.",
        fleet.size
    );
    report::section("Cluster", &method);
    if fleet.size < wanted {
        println!(
            "\n**Fewer than the {wanted} intended: no more could be created in {} s.**",
            FILLING_TIME.as_secs()
        );
    }
    report::table(&["First sync", "Until ready (s)", "Peak memory (MB)"]);
    report::row(
        "scaleguard",
        &[
            scaleguard.start_up.as_secs_f64(),
            scaleguard.peak_megabytes(),
        ],
    );

    let namespaces = |operator: &str, names: &[&str]| {
        let expression =
            json!({"key": "kubernetes.io/metadata.name", "operator": operator, "values": names});
        json!({"namespaceSelector": {"matchExpressions": [expression]}})
    };
    let routes = [
        (
            &scaleguard,
            namespaces("NotIn", &[IDLE_NAMESPACE, POLICY_NAMESPACE]),
        ),
        (&idle, namespaces("In", &[IDLE_NAMESPACE])),
    ];
    register(&cluster, routes, &fleet.app(0).rival());
    bumps(&cluster, [fleet.app(0), idle_twin, policy_twin]);
    churn(&cluster, &fleet, &scaleguard);
}

fn fill(cluster: &Cluster, fleet: Fleet) -> Fleet {
    let namespaces: Vec<_> = fleet
        .apps()
        .step_by(fleet.per_namespace)
        .map(|app| app.namespace)
        .collect();
    concurrently(32, namespaces.len(), FILLING_TIME, |number| {
        create_namespace(cluster, &namespaces[number])
    });
    Fleet::of(concurrently(32, fleet.size, FILLING_TIME, |number| {
        create(cluster, &fleet.app(number))
    }))
}

/// Returns once they deny each of the faults that they can see.
fn apply_policies(cluster: &Cluster, app: &App) {
    let file = programs::asset("validating-admission-policy.yaml");
    cluster
        .kubectl
        .run(&["apply", "-f", file.to_str().unwrap()])
        .assert_success();
    for fault in [Fault::NoRequest, Fault::ShortWindow, Fault::OverBudget] {
        let mut faulty = app.clone();
        faulty.name = "faulty".into();
        faulty.fault = Some(fault);
        wait_until("the policies deny", || {
            let answers = faulty.scaling_objects().into_iter().map(|object| {
                cluster
                    .request(
                        Method::POST,
                        &format!("{}?dryRun=All", collection(&object)),
                        Some(&object),
                    )
                    .1
                    .to_string()
            });
            let answers: String = answers.collect();
            answers.contains(fault.rule()).then_some(()).ok_or(answers)
        });
    }
}

/// `apps` are the one behind scaleguard and its two twins. They take turns at going first.
fn bumps(cluster: &Cluster, mut apps: [App; 3]) {
    let warm_up = 5;
    let deadline = Instant::now() + BUMPING_TIME;
    let mut samples = [Vec::new(), Vec::new(), Vec::new()];
    for round in (0..warm_up + size::count(500))
        .take_while(|round| *round <= warm_up || Instant::now() < deadline)
    {
        for which in [0, 1, 2].map(|turn| (round + turn) % 3) {
            apps[which].release += 1;
            let deployment = apps[which].deployment();
            let started = Instant::now();
            change(cluster, Method::PATCH, &deployment);
            if round >= warm_up {
                samples[which].push(started.elapsed().as_secs_f64() * 1e3);
            }
        }
    }
    let count = samples[0].len();
    let [scaleguard, idle, policy] = samples.map(|times| {
        let mean = times.iter().sum::<f64>() / times.len() as f64;
        [report::median(times), mean]
    });
    report::table(&[
        &format!("Image bump, {count} each, interleaved"),
        "Median (ms)",
        "Mean (ms)",
    ]);
    report::row("Through scaleguard", &scaleguard);
    report::row("Through the do-nothing webhook", &idle);
    report::row("Through ValidatingAdmissionPolicy", &policy);
    report::ratios("scaleguard / do-nothing", &scaleguard, &idle);
    report::ratios(
        "scaleguard / ValidatingAdmissionPolicy",
        &scaleguard,
        &policy,
    );
}

/// Each cycle creates an application under a name never seen before, changes both its objects, and deletes them.
fn churn(cluster: &Cluster, fleet: &Fleet, scaleguard: &Webhook) {
    let step = size::seconds(5);
    let mut cycles = 0;
    let mut resident = Vec::new();
    report::table(&[
        "Applications created, updated and deleted",
        "Resident memory (MB)",
    ]);
    report::row("0 at the start", &[scaleguard.resident_megabytes()]);
    for steps in 1..=6 {
        cycles += concurrently(4, usize::MAX, Duration::from_secs(step), |number| {
            let mut app = fleet.app((cycles + number) * fleet.per_namespace % fleet.size);
            app.name = format!("churn-{}", cycles + number);
            app.fault = None;
            create(cluster, &app);
            app.release = 1;
            app.max_replicas = 8;
            let objects = app.scaling_objects();
            objects
                .iter()
                .for_each(|object| change(cluster, Method::PATCH, object));
            objects
                .iter()
                .rev()
                .for_each(|object| change(cluster, Method::DELETE, object));
        });
        resident.push(scaleguard.resident_megabytes());
        report::row(
            &format!("{cycles} after {} s", steps * step),
            &resident[resident.len() - 1..],
        );
    }
    report::ratios(
        &format!("The end / after {step} s"),
        &resident[resident.len() - 1..],
        &resident,
    );
}
