//! `examples/pools`, from no declaration to a denial, beside the database that it describes.

use std::fs;

use serde_json::Value;

use crate::harness::cluster::Cluster;
use crate::harness::namespace::TestNamespace;
use crate::harness::postgres::Postgres;
use crate::harness::verdict::Verdict::{Admitted, Denied};
use crate::support::binary::{Run, scaleguard};
use crate::support::json::{items, text};
use crate::support::objects::Vary;

const EXAMPLE: &str = "examples/pools";

fn example(file: &str) -> Vec<Value> {
    let path = format!("{}/{EXAMPLE}/{file}", env!("CARGO_MANIFEST_DIR"));
    serde_saphyr::from_multiple(&fs::read_to_string(path).unwrap()).unwrap()
}

#[test]
fn postgres_takes_the_maximum_that_is_admitted_and_refuses_the_one_that_is_denied() {
    let [database, checkout, reports] =
        ["database.yaml", "checkout.yaml", "reports.yaml"].map(example);
    let container =
        |workload: &Value| workload["spec"]["template"]["spec"]["containers"][0].clone();
    let server = container(&database[0]);
    let Some(postgres) =
        Postgres::start(&items(&server["args"]).iter().map(text).collect::<Vec<_>>())
    else {
        return;
    };
    let Some(cluster) = Cluster::start() else {
        return;
    };
    cluster.register_budgets();
    let objects: Vec<_> = database.iter().chain(&checkout).chain(&reports).collect();
    cluster.create(
        "/api/v1/namespaces",
        &serde_json::json!({"metadata": {"name": "shop"}}),
    );
    for object in objects {
        cluster.kubectl.send(&["apply"], object).assert_success();
    }

    let budgets = |args: &[&str]| Run::of(scaleguard().arg("budgets").args(args), "");
    let draft = budgets(&["--discover", "--kubeconfig", cluster.kubeconfig()]).stdout;
    assert_eq!(draft, budgets(&["--discover", "--from", EXAMPLE]).stdout);
    cluster
        .kubectl
        .send(&["apply"], &serde_saphyr::from_str(&draft).unwrap())
        .assert_success();
    let shares = budgets(&["--format=json", "--kubeconfig", cluster.kubeconfig()]).json();
    let allowed = shares["budgets"][0]["consumers"][0]["maxReplicasThatFit"]
        .as_u64()
        .unwrap();
    assert_eq!(allowed, 4);

    let shop = TestNamespace::serve(&cluster, "shop", &[]);
    let with_maximum = |maximum: u64| checkout[2].with("/spec/maxReplicas", maximum);
    shop.apply(&with_maximum(allowed), Admitted);
    shop.apply(
        &with_maximum(allowed + 1),
        Denied("budget-exceeded", &["110", "97"]),
    );

    let open_pool = |size: &Value| {
        (0..text(size).parse().unwrap())
            .map(|_: u32| postgres.connect())
            .collect::<Result<Vec<_>, _>>()
    };
    let (checkout_pool, reports_pool) = (
        &checkout[0]["data"]["DB_POOL_SIZE"],
        &container(&reports[0])["env"][1]["value"],
    );
    let mut pods = Vec::new();
    pods.extend(
        (0..reports[0]["spec"]["replicas"].as_u64().unwrap())
            .map(|_| open_pool(reports_pool).unwrap()),
    );
    pods.extend((0..allowed).map(|_| open_pool(checkout_pool).unwrap()));
    assert_eq!(pods.iter().flatten().count(), 90);
    let refusal = open_pool(checkout_pool).unwrap_err();
    assert!(
        refusal.contains("C53300"),
        "not too_many_connections: {refusal}"
    );
}
