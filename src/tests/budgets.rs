//! Which writes to pools, budgets and exemptions are denied.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::fake_cluster::{id_of, kind_of, raw};
use super::objects::{
    USES, Vary, budget, deployment, hpa, job, labelled_namespace, owned_by, pool_in_config_map,
    pool_in_env, pool_settings, scaled_object,
};
use super::reviews::{self, ask, cluster_of, create, update};
use super::verdicts::Verdict::*;
use super::verdicts::{annotate, check, edit, exempt};
use crate::admission::state::{ClusterState, Observed, Watch, WatchStatus};
use crate::model::kinds;
use crate::policy::Policy;
use crate::policy::baseline::Baseline;

const BUDGET: &str = "budget-exceeded";
const STALE: &str = "budget-claim-stale";
const INVALID: &str = "annotation-invalid";
const UNTIL: &str = "scaleguard.dev/ignore-until";
const MAX: &str = "/spec/maxReplicas";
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
fn a_guess_denies_only_where_the_policy_says_so() {
    const UNDECLARED: &str = "budget-consumer-undeclared";
    let typed = |claim: &str, pool| pool_in_env("shop", "api", "db", pool).annotated(USES, claim);
    let unclaimed = typed("db=10", 10).without("/metadata/annotations");
    let matching = budget("db", 120).with("/spec/match", json!({"hosts": ["orders.db"]}));
    let client = deployment("shop", "web").with("/spec/template/spec/containers/0/env", json!([{"name": "DB_HOST", "value": "orders.db"}]));
    let as_errors = "rules: {budget-claim-stale: {severity: error}, budget-consumer-undeclared: {severity: error}}";
    for (policy, verdict) in [("", Warned as fn(_) -> _), (as_errors, Denied)] {
        check(policy, vec![
            ("a pool raised past a typed claim", around(&[]), edit(&typed("db=10", 10), POOL, "200"), verdict(STALE)),
            ("a claim removed", around(&[]), update(&typed("db=10", 10), &unclaimed), verdict(STALE)),
            ("a client with no claim", vec![matching.clone()], create(&client), verdict(UNDECLARED)),
            ("a client whose claim is removed", vec![matching.clone()], update(&client.annotated(USES, "db=1"), &client), verdict(UNDECLARED)),
        ]);
    }
}

#[test]
#[rustfmt::skip]
fn only_a_first_claim_on_what_runs_may_overspend() {
    let typed = |claim: &str, pool| pool_in_env("shop", "api", "db", pool).annotated(USES, claim);
    let unclaimed = typed("db=10", 200).without("/metadata/annotations");
    let autoscaler = hpa("shop", "api");
    let claiming = autoscaler.annotated(USES, "db=200");
    check("", vec![
        ("a first claim", around(&[]), update(&unclaimed, &typed("db=env.DB_POOL", 200)), Warned(BUDGET)),
        ("as the pool grows", around(&[]), update(&unclaimed, &typed("db=env.DB_POOL", 201)), Denied(BUDGET)),
        ("with another maximum", vec![budget("db", 120), unclaimed.clone()], update(&autoscaler, &claiming.with(MAX, 5)), Denied(BUDGET)),
        ("where nothing runs yet", vec![budget("db", 120)], update(&autoscaler, &claiming), Denied(BUDGET)),
        ("one that can never be counted", around(&[]), annotate(&unclaimed, USES, "db=env.OTHER"), Denied(INVALID)),
        ("a claim corrected to the pool", around(&[]), annotate(&typed("db=10", 200), USES, "db=200"), Denied(BUDGET)),
        ("a claim removed as the maximum grows", vec![budget("db", 120), unclaimed], update(&autoscaler.annotated(USES, "db=20"), &autoscaler.with(MAX, 7)), Denied(BUDGET)),
    ]);
}

#[test]
#[rustfmt::skip]
fn whichever_write_completes_a_claim_is_judged_and_the_others_are_told() {
    let claiming = hpa("shop", "api").annotated(USES, "db=env.DB_POOL");
    let reader = pool_in_config_map("shop", "api", "db").without("/metadata/annotations");
    let objects = [claiming.clone(), reader.clone(), pool_settings("shop", "api", 21)];
    let all_but = |last: usize| [&[budget("db", 120)], &objects[..last], &objects[last + 1..]].concat();
    let from_a_secret = reader.with("/spec/template/spec/containers/0/envFrom", json!([{"secretRef": {"name": "all"}}]));
    let daemons = deployment("shop", "agent").with("/kind", "DaemonSet");
    check("", vec![
        ("the autoscaler last", all_but(0), create(&objects[0]), Denied(BUDGET)),
        ("the workload last", all_but(1), create(&objects[1]), Denied(BUDGET)),
        ("the ConfigMap last", all_but(2), create(&objects[2]), Denied(BUDGET)),
        ("no workload yet", vec![budget("db", 120)], create(&claiming), Warned(BUDGET)),
        ("no ConfigMap yet", vec![budget("db", 120), claiming.clone()], create(&reader), Warned(BUDGET)),
        ("a neighbour of that", all_but(2), create(&pool_in_env("shop", "web", "db", 1)), Warned(BUDGET)),
        ("a limit on a DaemonSet", vec![], create(&daemons.annotated("scaleguard.dev/max-replicas", "3")), Warned(BUDGET)),
        ("a pool in a Secret", vec![budget("db", 120), claiming.clone()], create(&from_a_secret), Denied(INVALID)),
        ("a higher maximum over that", vec![budget("db", 120), from_a_secret.clone()], edit(&claiming, MAX, 7), Denied(INVALID)),
        ("a lower one", vec![budget("db", 120), from_a_secret], edit(&claiming, MAX, 5), Warned(INVALID)),
    ]);
}

#[test]
#[rustfmt::skip]
fn what_keda_generates_counts_against_others_and_not_against_its_own_consumer() {
    const KEDA_MAX: &str = "/spec/maxReplicaCount";
    const HPA_NAME: &str = "/spec/advanced/horizontalPodAutoscalerConfig/name";
    let workload = |pool| pool_in_env("shop", "api", "db", pool);
    let scaler = scaled_object("shop", "api");
    let generated = |name: &str, max: u32| owned_by(&hpa("shop", "api").with("/metadata/name", name).with(MAX, max), &scaler);
    let own = generated("keda-hpa-api", 12);
    let cluster = |others: &[&Value]| [vec![budget("db", 120)], others.iter().copied().cloned().collect()].concat();
    let renamed = scaler.with(HPA_NAME, "first").with(KEDA_MAX, 12);
    let restoring = scaler.with("/spec/advanced/restoreToOriginalReplicaCount", true);
    let http = json!({"apiVersion": "http.keda.sh/v1alpha1", "kind": "HTTPScaledObject", "metadata": {"name": "api", "namespace": "shop"},
        "spec": {"scaleTargetRef": {"name": "api"}, "replicas": {"max": 6}}});
    let from_http = owned_by(&scaler.without("/spec/advanced"), &http);
    check("", vec![
        ("a neighbour, while KEDA's HPA lags", cluster(&[&workload(10), &scaler, &own]), create(&pool_in_env("shop", "web", "db", 1)), Denied(BUDGET)),
        ("the consumer itself", cluster(&[&scaler, &own]), update(&workload(10), &workload(20)), Admitted),
        ("a person raises KEDA's HPA", cluster(&[&workload(10), &scaler]), edit(&own, MAX, 13), Denied(BUDGET)),
        ("a copy of it", cluster(&[&workload(10), &scaler]), create(&generated("copy", 6)), Denied("autoscaler-conflict")),
        ("a rename", cluster(&[&workload(10), &generated("first", 12)]), edit(&renamed, HPA_NAME, "second"), Admitted),
        ("a count to be restored", cluster(&[&workload(10).with("/spec/replicas", 13)]), update(&scaler, &restoring), Denied(BUDGET)),
    ]);
    check("extends: strict", vec![
        ("the HTTP add-on's ScaledObject", cluster(&[&workload(10), &http]), create(&from_http), Silent),
        ("the same with a higher maximum", cluster(&[&workload(10), &http]), create(&from_http.with(KEDA_MAX, 13)), Denied(BUDGET)),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_job_with_a_claim_counts_until_it_has_finished() {
    let claiming = |parallelism| job("shop", "load", parallelism).annotated(USES, "db=10");
    let finished = claiming(12).with("/metadata/name", "earlier").with("/status/conditions", json!([{"type": "Complete", "status": "True"}]));
    let schedule = json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "nightly", "namespace": "shop"},
        "spec": {"jobTemplate": {"spec": claiming(12)["spec"]}}});
    let room = || vec![budget("db", 120)];
    check("", vec![
        ("one that fits", room(), create(&claiming(12)), Silent),
        ("one that does not", room(), create(&claiming(13)), Denied(BUDGET)),
        ("beside a finished one", [room(), vec![finished]].concat(), create(&claiming(12)), Silent),
        ("one that its CronJob has claimed for", [room(), vec![schedule.annotated(USES, "db=10")]].concat(), create(&owned_by(&claiming(12), &schedule)), Silent),
        ("a CronJob's claim is removed while one runs", [room(), vec![owned_by(&claiming(12), &schedule)]].concat(), update(&schedule.annotated(USES, "db=10"), &schedule), Warned(STALE)),
        ("one whose CronJob has no claim", [room(), vec![schedule.clone()]].concat(), create(&owned_by(&claiming(13), &schedule)), Denied(BUDGET)),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_reference_counts_as_the_kubelet_expands_it() {
    let with_env = |variables: &[(&str, &str)]| {
        let env: Vec<_> = variables.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
        create(&pool_in_config_map("shop", "api", "db").with("/spec/template/spec/containers/0/env", env))
    };
    let settings = pool_settings("shop", "api", 3).with("/data/SIZE", "21");
    let doubling = [("DB_POOL", "$(DB_POOL)$(DB_POOL)"); 100];
    check("", vec![
        ("to a ConfigMap's key", around(&[&settings]), with_env(&[("DB_POOL", "$(SIZE)")]), Denied(BUDGET)),
        ("to an earlier entry", around(&[&settings]), with_env(&[("SIZE", "2"), ("DB_POOL", "$(SIZE)")]), Silent),
        ("with digits", around(&[&settings]), with_env(&[("DB_POOL", "$(DB_POOL)0")]), Denied(BUDGET)),
        ("to a later entry", around(&[&settings]), with_env(&[("DB_POOL", "$(LATER)"), ("LATER", "2")]), Denied(INVALID)),
        ("too many to follow", around(&[&settings]), with_env(&doubling), Warned(BUDGET)),
    ]);
}

#[test]
fn a_baseline_tolerates_no_higher_total_than_it_was_written_for() {
    let entry = json!({"namespace": "shop", "name": "api", "kind": "Deployment", "apiGroup": "apps", "rule": BUDGET, "subject": "db", "magnitude": 180});
    let baseline = Baseline::parse(&json!({"version": 1, "findings": [entry]}).to_string());
    let policy = Arc::new(Policy::clone(&reviews::policy("")).with_baseline(baseline.unwrap()));
    let [lowered, restored] = [5, 30].map(|pool| pool_in_env("shop", "api", "db", pool));
    for (taken, is_tolerated) in [(0, true), (1, false)] {
        let cluster = cluster_of(&around(&[
            &lowered,
            &pool_in_env("shop", "web", "db", taken),
        ]));
        assert_eq!(
            ask(&cluster, &policy, &update(&lowered, &restored))
                .0
                .allowed,
            is_tolerated
        );
    }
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
    let limited = labelled_namespace("shop", json!({})).annotated("scaleguard.dev/max-replicas", "3");
    let past_it = exempt(&hpa("shop", "web"), BUDGET);
    check("extends: recommended", vec![
        ("29 days from a budget", around(&[]), create(&waived.annotated(UNTIL, &in_days(29))), Admitted),
        ("31 days from a budget", around(&[]), create(&waived.annotated(UNTIL, &in_days(31))), Denied(BUDGET)),
        ("31 days from a Namespace's limit", vec![limited], create(&past_it.annotated(UNTIL, &in_days(31))), Denied(BUDGET)),
        ("no end to any other", vec![deployment("shop", "web")], create(&short), Admitted),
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
        ("added while the HPA is taken from KEDA", vec![plain.clone(), scaler.clone()],
            update(&generated.without("/metadata/annotations"), &generated.without("/metadata/ownerReferences")), Denied(INVALID)),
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
        state.observe(Observed::of(kind_of(&stored), &raw(&stored)));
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
    assert_eq!(
        Vec::from_iter(state.unread().map(|(id, _)| id)),
        [id_of(&settings)]
    );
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
    state.drop_unwanted();
    assert!(state.index.get(&id_of(&settings)).is_none());
}
