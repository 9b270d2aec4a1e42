//! Behind a real API server: a change of `maxReplicas` and a scale-up, which go through the journal, in a small and in a large cluster.

use std::ops::Range;
use std::time::{Duration, Instant};

use k8s_openapi::ByteString;
use reqwest::Method;
use serde_json::{Value, json};

use crate::api_server::{change, collection, concurrently, create_namespace, register};
use crate::fleet::{App, Fleet};
use crate::harness::cluster::Cluster;
use crate::servers::Webhook;
use crate::support::json::text;
use crate::support::objects::Vary;
use crate::support::wait::wait_until;
use crate::{report, size};

const BUDGETS: &str = "/apis/scaleguard.dev/v1alpha1/downstreambudgets";
const FILLING_TIME: Duration = Duration::from_secs(600);
const WARM_UP_ROUNDS: usize = 20;

/// Where a write goes. The number is that of the application whose HPA is written, and the value of its label `via`.
const FIRST_REPLICA: usize = 0;
const SECOND_REPLICA: usize = 1;
const DO_NOTHING: usize = 2;
/// Stands for an update of a Lease, in the place of a write.
const LEASE_ALONE: usize = 3;

pub fn run() {
    let cluster = Cluster::start().expect("etcd, kube-apiserver and kubectl are installed");
    cluster.register_budgets();
    let (small, large) = (10, size::count(2_500));
    let budgets = size::count(1_000);
    create_namespace(&cluster, &app(0).namespace);
    add(&cluster, 0..small, 0..1);

    let replicas = [(); 2].map(|()| Webhook::scaleguard("--kubeconfig", cluster.kubeconfig()));
    let idle = Webhook::do_nothing();
    let labelled =
        |via: usize| json!({"objectSelector": {"matchLabels": {"via": via.to_string()}}});
    let routes = [
        (&replicas[0], labelled(FIRST_REPLICA)),
        (&replicas[1], labelled(SECOND_REPLICA)),
        (&idle, labelled(DO_NOTHING)),
    ];
    let mut rival = hpa(FIRST_REPLICA);
    rival["metadata"]["name"] = json!("rival");
    register(&cluster, routes, &rival);
    register_for_scale(&cluster, [&replicas[0], &replicas[1], &idle]);

    report::section(
        "Journal",
        "Two replicas run behind a real API server. All HPAs are in one namespace, and all claim from one of the budgets.",
    );
    report::table(&[
        "Median (ms)",
        "One replica gets every write",
        "The replicas take turns",
    ]);
    let mut counts = [[0; 3]; 2];
    let few = measure(
        &cluster,
        &mut counts,
        &replicas,
        &format!("{small} HPAs and 1 budget"),
    );
    add(&cluster, small..large, 1..budgets);
    let many = measure(
        &cluster,
        &mut counts,
        &replicas,
        &format!("{large} HPAs and {budgets} budgets"),
    );
    for (position, write) in WRITES.iter().enumerate() {
        report::ratios(
            &format!("{}: scaleguard, large / small", write.name),
            &many[position],
            &few[position],
        );
    }
}

/// Returns a function that updates a new Lease. No write through the journal can add less time than that takes.
fn lease_updater(cluster: &Cluster) -> impl FnMut() {
    const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/default/leases";
    let new = json!({"metadata": {"generateName": "bare-"}});
    let (_, mut lease) = cluster.request(Method::POST, LEASES, Some(&new));
    let path = format!("{LEASES}/{}", text(&lease["metadata"]["name"]));
    move || {
        let journal = format!("{:0>1000}", text(&lease["metadata"]["resourceVersion"]));
        let next = lease
            .with("/metadata/annotations/journal", journal)
            .with("/metadata/managedFields", json!([{}]));
        let (status, stored) = cluster.request(Method::PUT, &path, Some(&next));
        assert!(status.is_success(), "{stored}");
        lease = stored;
    }
}

struct Write {
    name: &'static str,
    /// Makes it for the application with this number. The other number is one higher each time.
    make: fn(&Cluster, usize, usize),
}

const WRITES: [Write; 2] = [
    Write {
        name: "Change of maxReplicas",
        make: |cluster, via, count| {
            change(
                cluster,
                Method::PATCH,
                &hpa(via).with("/spec/maxReplicas", 7 - count % 2),
            )
        },
    },
    Write {
        name: "Scale-up",
        make: |cluster, via, count| {
            let path = format!(
                "{}/{}/scale",
                collection(&app(via).deployment()),
                app(via).name
            );
            let (_, scale) = cluster.request(
                Method::PATCH,
                &path,
                Some(&json!({"spec": {"replicas": 10 + count}})),
            );
            assert_eq!(scale["spec"]["replicas"], 10 + count, "{scale}");
        },
    },
];

/// The webhook at each position gets the writes to `/scale` of the application with that number.
fn register_for_scale(cluster: &Cluster, webhooks: [&Webhook; 3]) {
    let entry = |(via, webhook): (usize, &Webhook)| {
        let url = if via == DO_NOTHING {
            webhook.url.clone()
        } else {
            webhook.url.replace("/validate", "/mutate")
        };
        json!({
            "name": format!("webhook-{via}.scaleguard.dev"),
            "clientConfig": {"url": url, "caBundle": ByteString(webhook.ca_pem.clone())},
            "admissionReviewVersions": ["v1"], "sideEffects": "NoneOnDryRun", "failurePolicy": "Fail",
            "matchConditions": [{"name": "own", "expression": format!("request.name == '{}'", app(via).name)}],
            "rules": [{"operations": ["UPDATE"], "apiGroups": ["apps"], "apiVersions": ["v1"], "resources": ["deployments/scale"]}],
        })
    };
    cluster.create(
        "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
        &json!({"metadata": {"name": "compare"}, "webhooks": Vec::from_iter(webhooks.into_iter().enumerate().map(entry))}),
    );
}

fn app(number: usize) -> App {
    let fleet = Fleet {
        size: usize::MAX,
        per_namespace: usize::MAX,
        shares_budget: true,
    };
    let mut app = fleet.app(number);
    app.fault = None;
    app
}

fn hpa(number: usize) -> Value {
    let mut hpa = app(number).hpa();
    hpa["metadata"]["labels"]["via"] = json!(number.to_string());
    hpa
}

/// Creates the applications and the budgets with these numbers.
fn add(cluster: &Cluster, apps: Range<usize>, budgets: Range<usize>) {
    concurrently(32, budgets.len(), FILLING_TIME, |offset| {
        let name = match budgets.start + offset {
            0 => "shared-db".to_owned(),
            number => format!("db-{number}"),
        };
        let budget = json!({"apiVersion": "scaleguard.dev/v1alpha1", "kind": "DownstreamBudget",
            "metadata": {"name": name}, "spec": {"capacity": 1_000_000, "unit": "connections", "limitScaling": true}});
        cluster.create(BUDGETS, &budget);
    });
    let created = concurrently(32, apps.len(), FILLING_TIME, |offset| {
        let number = apps.start + offset;
        for object in [app(number).deployment(), hpa(number)] {
            cluster.create(&collection(&object), &object);
        }
    });
    assert_eq!(created, apps.len(), "the machine is too slow");
}

/// Prints the rows of one size of cluster, and returns scaleguard's medians for each write. `counts` says how often each has been made.
fn measure(
    cluster: &Cluster,
    counts: &mut [[usize; 3]; 2],
    replicas: &[Webhook; 2],
    size: &str,
) -> [[f64; 2]; 2] {
    // Until then, the API server is busy with the updates of the budgets' status.
    wait_until("every budget has a status", || {
        let (_, list) = cluster.request(Method::GET, BUDGETS, None);
        let budgets = list["items"].as_array().unwrap();
        match budgets
            .iter()
            .filter(|budget| budget["status"].is_null())
            .count()
        {
            0 => Ok(()),
            count => Err(format!("{count} have none")),
        }
    });
    let journal_updates = || -> f64 {
        let updates = |replica: &Webhook| replica.metric("scaleguard_journal_updates_total");
        replicas.iter().map(updates).sum()
    };
    let rounds = size::count(500);
    let mut update_a_lease = lease_updater(cluster);
    [0, 1].map(|position| {
        let (write, counts) = (&WRITES[position], &mut counts[position]);
        let mut make = |via: usize| {
            if via == LEASE_ALONE {
                return update_a_lease();
            }
            (write.make)(cluster, via, counts[via]);
            counts[via] += 1;
        };
        let updates_before = journal_updates();
        let one = alternate(&mut make, &[FIRST_REPLICA], rounds);
        let both = alternate(&mut make, &[FIRST_REPLICA, SECOND_REPLICA], rounds);
        assert!(
            journal_updates() - updates_before >= 2.0 * rounds as f64,
            "some writes did not go through the journal"
        );

        let (name, judged, idle) = (write.name, [one[0], both[0]], [one[1], both[1]]);
        report::row(&format!("{name}: scaleguard, {size}"), &judged);
        report::row(&format!("{name}: do-nothing webhook, {size}"), &idle);
        report::row(
            &format!("{name}: a Lease alone, {size}"),
            &[one[2], both[2]],
        );
        report::ratios(&format!("{name}: scaleguard / do-nothing"), &judged, &idle);
        judged
    })
}

/// Writes through `replicas` in turn, each time followed by the do-nothing webhook and a Lease alone. Returns the three medians, in milliseconds.
fn alternate(make: &mut impl FnMut(usize), replicas: &[usize], rounds: usize) -> [f64; 3] {
    let mut samples = [Vec::new(), Vec::new(), Vec::new()];
    for round in 0..WARM_UP_ROUNDS + rounds {
        for (which, via) in [replicas[round % replicas.len()], DO_NOTHING, LEASE_ALONE]
            .into_iter()
            .enumerate()
        {
            let started = Instant::now();
            make(via);
            if round >= WARM_UP_ROUNDS {
                samples[which].push(started.elapsed().as_secs_f64() * 1e3);
            }
        }
    }
    samples.map(report::median)
}
