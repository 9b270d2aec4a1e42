//! The replicas find their way back by themselves after a restore of etcd, and while an API server refuses them.

use reqwest::Method;
use serde_json::{Value, json};

use super::{EXCEEDED, MAX, wait_for};
use crate::harness::installation::{Installation, path, via};
use crate::support::json::{items, text};
use crate::support::objects::{USES, Vary, budget, deployment, hpa};
use crate::support::review::review_of;
use crate::support::wait::wait_until;

fn using(name: &str, demand: u64) -> Value {
    deployment("default", name).annotated(USES, &format!("db={demand}"))
}

/// The budget has exactly this much left, on each replica, and each write is judged in full.
#[track_caller]
fn assert_room_left(installation: &Installation, room: u64) {
    let unjudged = installation.growth(r#"reviews_total{verdict="not_judged"}"#, || {
        for replica in 0..2 {
            let probe = |demand| installation.dry_run(&via(replica, &using("probe", demand)));
            probe(room).admitted().unwrap();
            probe(room + 1).denied_for(EXCEEDED).unwrap();
        }
    });
    assert_eq!(unjudged, [0, 0]);
}

#[test]
fn after_a_restore_of_etcd_the_replicas_count_what_it_brought_back() {
    let Some(mut installation) = Installation::start_on_its_own_cluster(&[]) else {
        return;
    };
    for object in [
        budget("db", 100),
        using("lowered", 40),
        using("deleted", 30),
    ] {
        installation.store(&object);
    }
    let snapshot = installation.cluster().snapshot_etcd();
    let churn = |installation: &Installation, count| {
        for number in 0..count {
            installation.patch(
                "/api/v1/namespaces/default",
                &json!({"metadata": {"annotations": {"count": format!("{number}")}}}),
            );
        }
    };

    // In the second, the versions have passed the old ones before a replica is back, as with `etcdutl snapshot restore --bump-revision`.
    for writes_meanwhile in [0, 800] {
        churn(&installation, 300);
        installation
            .update(&using("lowered", 1))
            .admitted()
            .unwrap();
        installation.delete(&using("deleted", 0));
        installation.store(&using("created", 9));
        assert_room_left(&installation, 90);
        let lists = |installation: &Installation| {
            Vec::from_iter(
                installation
                    .replicas
                    .iter()
                    .map(|replica| replica.times_listed("Deployment")),
            )
        };
        let before = lists(&installation);

        installation.network.refuse_connections(true);
        installation.installed.cluster.restore_etcd(&snapshot);
        churn(&installation, writes_meanwhile);
        installation.network.refuse_connections(false);
        wait_for("both have listed again", true, || {
            lists(&installation)
                .iter()
                .zip(&before)
                .all(|(now, before)| now > before)
        });
        installation.wait_until_every_watch_is_healthy();
        installation.wait_until_called();
        assert_room_left(&installation, 30);
    }
}

#[test]
fn new_replicas_repair_a_journal_that_is_ahead_of_the_api_server() {
    let Some(mut installation) = Installation::start(&[]) else {
        return;
    };
    installation.add_namespace("ahead");
    installation.store(&budget("ahead", 10));
    installation.store(&deployment("ahead", "first"));
    installation.replicas.clear();
    installation.rewrite_journal(|journal| {
        journal["storedUpTo"] =
            json!({"Deployment": 1u64 << 40, "HorizontalPodAutoscaler": 1u64 << 40})
    });
    installation.replace_replicas();

    installation.store(&via(
        0,
        &deployment("ahead", "api").annotated(USES, "ahead=1"),
    ));
    installation
        .create(&via(1, &hpa("ahead", "api").with(MAX, 11)))
        .denied_for(EXCEEDED)
        .unwrap();
    installation.assert_all_were_judged();
    assert!(
        !installation
            .journal_text()
            .contains(&(1u64 << 40).to_string())
    );
}

#[test]
fn a_moment_of_403_forgets_no_budget_whether_a_replica_runs_or_starts() {
    let Some(installation) = Installation::start_on_its_own_cluster(&[]) else {
        return;
    };
    installation.store(&budget("db", 100));
    installation.store(&using("api", 70));
    assert_room_left(&installation, 30);

    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/scaleguard";
    let rules = installation.get(role)["rules"].take();
    let grant = |rules: &[&Value]| installation.patch(role, &json!({"rules": rules}));
    let all = Vec::from_iter(items(&rules));
    let mut without_budgets = all.clone();
    without_budgets.retain(|rule| text(&rule["resources"][0]) != "downstreambudgets");

    for rules in [&without_budgets[..], &[]] {
        grant(rules);
        wait_for("both watches of budgets are refused", vec![1, 1], || {
            installation.metric(
                r#"permission_missing{resource="downstreambudgets.scaleguard.dev",verb="watch"}"#,
            )
        });
        for replica in 0..2 {
            let probe = |demand| installation.dry_run(&via(replica, &using("probe", demand)));
            probe(31).denied_for(EXCEEDED).unwrap();
            probe(30).admitted().unwrap();
        }
        wait_for("both say that their cache is stale", false, || {
            installation.metric("cache_age_seconds").contains(&0)
        });
    }

    let starting = installation.spawn_replica();
    starting.wait_for_log(&["a permission is missing", "downstreambudgets"]);
    grant(&all);
    let started = installation.when_ready(starting);
    assert!(
        !started
            .logs()
            .contains("the rules that need it are unchecked")
    );
    let denial = started.review(&review_of(&using("probe", 31)));
    assert_eq!(denial["response"]["allowed"], false, "{denial}");
    installation.wait_until_every_watch_is_healthy();
    assert_room_left(&installation, 30);
}

#[test]
fn a_status_an_event_and_the_secret_are_written_after_every_connection_has_gone_silent() {
    let Some(installation) = Installation::start(&["--audit-interval=1s"]) else {
        return;
    };
    let (ns, cluster) = ("silenced", installation.cluster());
    installation.add_namespace(ns);
    installation.store(&budget(ns, 100));
    let claimed = || installation.get(&path(&budget(ns, 0)))["status"]["claimed"].take();
    wait_for("the budget has a status", json!(0), claimed);

    installation.network.silence_open_connections();
    let [_, _, secret] = installation.own_objects();
    let certificate = installation.get(&secret)["data"]["tls.crt"].take();
    installation.store(&via(
        0,
        &deployment(ns, "api").annotated(USES, "silenced=7"),
    ));
    installation.store(&via(1, &hpa(ns, "api").without("/spec/behavior")));
    installation.patch(&secret, &json!({"data": {"tls.crt": null}}));

    wait_for("the status has the claim", json!(42), claimed);
    wait_until("there is an Event", || {
        let (_, events) = cluster.request(
            Method::GET,
            &format!("/api/v1/namespaces/{ns}/events"),
            None,
        );
        items(&events["items"])
            .first()
            .cloned()
            .ok_or(events.to_string())
    });
    wait_for("the Secret has another certificate", true, || {
        let stored = installation.get(&secret)["data"]["tls.crt"].take();
        stored.is_string() && stored != certificate
    });
}
