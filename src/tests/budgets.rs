//! Which writes to pools, budgets and exemptions are denied.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::fake_cluster::{id_of, kind_of, raw};
use super::objects::{
    Vary, budget, deployment, hpa, pool_in_config_map, pool_in_env, pool_settings, scaled_object,
};
use super::reviews::{self, ask, cluster_of, create, update};
use super::verdicts::Verdict::*;
use super::verdicts::{annotate, check, edit, exempt, owned_by};
use crate::admission::state::{ClusterState, Observed, Watch, WatchStatus};
use crate::model::decode::OwnLabels;
use crate::model::kinds;

const BUDGET: &str = "budget-exceeded";
const STALE: &str = "budget-claim-stale";
const INVALID: &str = "annotation-invalid";
const USES: &str = "scaleguard.dev/uses";
const UNTIL: &str = "scaleguard.dev/ignore-until";
const POOL: &str = "/spec/template/spec/containers/0/env/0/value";

/// A budget of 120, and an HPA that allows `shop/api` 6 replicas.
fn around(others: &[&Value]) -> Vec<Value> {
    let others = others.iter().copied().cloned();
    [budget("db", 120), hpa("shop", "api")]
        .into_iter()
        .chain(others)
        .collect()
}

fn in_days(days: i64) -> String {
    (Timestamp::now() + SignedDuration::from_hours(24 * days)).to_string()
}

#[test]
#[rustfmt::skip]
fn a_raised_pool_is_judged_like_a_raised_maximum() {
    let own = |pool| pool_in_env("shop", "api", "db", pool);
    let reader = pool_in_config_map("shop", "api", "db");
    let settings = |pool| pool_settings("shop", "api", pool);
    check("", vec![
        ("a pool that still fits", around(&[]), update(&own(5), &own(10)), Silent),
        ("a pool raised in env", around(&[]), update(&own(20), &own(21)), Denied(BUDGET)),
        ("a pool lowered, still over", around(&[]), update(&own(40), &own(30)), Warned(BUDGET)),
        ("a pool raised in a ConfigMap", around(&[&reader]), update(&settings(20), &settings(21)), Denied(BUDGET)),
        ("a ConfigMap lowered, still over", around(&[&reader]), update(&settings(40), &settings(30)), Warned(BUDGET)),
        ("another key of that ConfigMap", around(&[&reader]), edit(&settings(40), "/data/LOG", "debug"), Admitted),
        ("a ConfigMap that nothing reads", around(&[&own(20)]), update(&settings(20), &settings(900)), Silent),
        ("a ConfigMap that arrives after its reader", around(&[&reader]), create(&settings(21)), Denied(BUDGET)),
        ("a workload that starts to read a larger pool", around(&[&settings(21)]), update(&own(20), &reader), Denied(BUDGET)),
        ("a higher maximum under a ConfigMap's pool", vec![budget("db", 120), reader.clone(), settings(20)], edit(&hpa("shop", "api"), "/spec/maxReplicas", 7), Denied(BUDGET)),
        ("a variable that is no number", around(&[]), edit(&own(20), POOL, "many"), Denied(INVALID)),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_guess_never_denies_and_the_truth_may_be_told() {
    let typed = |claim: &str, pool| pool_in_env("shop", "api", "db", pool).annotated(USES, claim);
    let unclaimed = typed("db=10", 10).without("/metadata/annotations");
    let matching = budget("db", 120).with("/spec/match", json!({"hosts": ["orders.db"]}));
    let client = deployment("shop", "web").with("/spec/template/spec/containers/0/env", json!([{"name": "DB_HOST", "value": "orders.db"}]));
    check("rules: {budget-claim-stale: {severity: error}, budget-consumer-undeclared: {severity: error}}", vec![
        ("a pool raised past a typed claim", around(&[]), edit(&typed("db=10", 10), POOL, "200"), Warned(STALE)),
        ("the claim corrected to the pool", around(&[]), annotate(&typed("db=10", 200), USES, "db=200"), Warned(BUDGET)),
        ("the claim bound to the pool", around(&[]), annotate(&typed("db=10", 200), USES, "db=env.DB_POOL"), Warned(BUDGET)),
        ("but not as the pool grows", around(&[]), update(&typed("db=10", 200), &typed("db=env.DB_POOL", 201)), Denied(BUDGET)),
        ("a claim removed", around(&[]), update(&typed("db=10", 10), &unclaimed), Warned(STALE)),
        ("a client with no claim", vec![matching], create(&client), Warned("budget-consumer-undeclared")),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_write_to_a_budget_only_warns() {
    let consumers = || vec![hpa("shop", "api"), pool_in_env("shop", "api", "db", 10)];
    let naming = |name: &str| budget("db", 500).with("/spec/consumers", json!([{"namespace": "shop", "kind": "Deployment", "name": name, "perReplica": 1}]));
    check("", vec![
        ("room for all", consumers(), create(&budget("db", 500)), Silent),
        ("a cut below the claims", consumers(), edit(&budget("db", 500), "/spec/capacity", 59), Warned(BUDGET)),
        ("a consumer that exists", consumers(), create(&naming("api")), Silent),
        ("one that does not", consumers(), create(&naming("apj")), Warned("budget-unknown")),
    ]);
}

#[test]
fn a_denial_names_the_exempted_consumer_that_takes_the_room() {
    let greedy =
        exempt(&pool_in_env("load", "test", "db", 10_000), BUDGET).annotated(UNTIL, "2099-01-01");
    let cluster = cluster_of(&around(&[&greedy]));
    let reply = ask(
        &cluster,
        &reviews::policy(""),
        &create(&pool_in_env("shop", "api", "db", 1)),
    );
    let denial = &reply.0.status.message;
    assert!(reply.denies(BUDGET), "{reply:?}");
    for fact in ["load/test", "exempt", "2099-01-01"] {
        assert!(denial.contains(fact), "no {fact} in {denial}");
    }
}

#[test]
#[rustfmt::skip]
fn an_exemption_may_not_outlast_the_limit() {
    let waived = exempt(&pool_in_env("shop", "api", "db", 21), BUDGET);
    let short = exempt(&hpa("shop", "web").with("/spec/behavior/scaleDown/stabilizationWindowSeconds", 0), "scale-down-stabilization-short");
    check("exemptions: {maxDuration: 30d}", vec![
        ("29 days", around(&[]), create(&waived.annotated(UNTIL, &in_days(29))), Admitted),
        ("31 days", around(&[]), create(&waived.annotated(UNTIL, &in_days(31))), Denied(BUDGET)),
        ("no end", vec![deployment("shop", "web")], create(&short), Denied("scale-down-stabilization-short")),
    ]);
}

#[test]
#[rustfmt::skip]
fn only_the_named_groups_add_or_extend_an_exemption() {
    let plain = deployment("shop", "api");
    let until = |days| exempt(&plain, BUDGET).annotated(UNTIL, &in_days(days));
    let granted = until(10);
    let by_platform = |request: Value| request.with("/userInfo/groups/-", "platform");
    let scaler = exempt(&scaled_object("shop", "api"), BUDGET);
    let generated = owned_by(&exempt(&hpa("shop", "api"), BUDGET).with("/metadata/name", "keda-hpa-api"), &scaler);
    check("exemptions: {grantedBy: {groups: [platform]}}", vec![
        ("added by anyone", vec![], update(&plain, &granted), Denied(INVALID)),
        ("created by anyone", vec![], create(&granted), Denied(INVALID)),
        ("added by the group", vec![], by_platform(update(&plain, &granted)), Admitted),
        ("extended by anyone", vec![], update(&granted, &until(20)), Denied(INVALID)),
        ("widened by anyone", vec![], annotate(&granted, "scaleguard.dev/ignore", "budget-exceeded, annotation-invalid"), Denied(INVALID)),
        ("shortened by anyone", vec![], update(&granted, &until(5)), Admitted),
        ("removed by anyone", vec![], update(&granted, &plain), Admitted),
        ("kept through another edit", vec![], edit(&granted, "/spec/replicas", 3), Admitted),
        ("copied by KEDA", vec![plain.clone(), scaler.clone()], create(&generated), Admitted),
    ]);
    check("mode: warn\nexemptions: {grantedBy: {groups: [platform]}}", vec![
        ("in warn mode", vec![], update(&plain, &granted), Warned(INVALID)),
    ]);
}

#[test]
fn a_replica_keeps_only_the_config_maps_that_workloads_read() {
    let mut state = ClusterState::default();
    let listed = Watch {
        status: WatchStatus::Listed,
        position: Default::default(),
    };
    state.set_watch(&kinds::CONFIG_MAP, Some(listed));
    let mut version = 0;
    let mut observe = |state: &mut ClusterState, object: &Value| {
        version += 1;
        let uid = format!("{}/{}", object["kind"], object["metadata"]["name"]);
        let stored = object
            .with("/metadata/resourceVersion", version.to_string())
            .with("/metadata/uid", uid);
        state.observe(Observed::of(
            kind_of(&stored),
            &raw(&stored),
            OwnLabels::Keep,
        ));
    };
    let settings = pool_settings("shop", "api", 10);
    for number in 0..100 {
        observe(
            &mut state,
            &pool_settings("shop", &format!("other-{number}"), 10),
        );
    }
    observe(&mut state, &settings);
    assert_eq!(state.index.objects().count(), 0);

    observe(&mut state, &pool_in_config_map("shop", "api", "db"));
    assert_eq!(state.unread_config_maps(), [id_of(&settings)]);
    observe(
        &mut state,
        &settings.with("/data/nginx.conf", "a line of a file\n".repeat(10_000)),
    );
    let kept = format!("{:?}", state.index.get(&id_of(&settings)).unwrap());
    assert!(
        kept.contains("DB_POOL") && !kept.contains("a line of a file"),
        "{kept}"
    );

    observe(&mut state, &pool_in_env("shop", "api", "db", 10));
    state.drop_unwanted_config_maps();
    assert!(state.index.get(&id_of(&settings)).is_none());
}
