//! The webhook expects of a release the end state that the real `helm` then makes.

use std::thread;

use serde_json::{Value, json};

use super::{CONFLICT, KEDA_MAX, MAX};
use crate::harness::installation::{Installation, path, unreviewed};
use crate::harness::release::{self, Release};
use crate::support::objects::{
    USES, Vary, budget, deployment, hpa, owned_by, pool_in_env, scaled_object,
};

const ENV: &str = "/spec/template/spec/containers/0/env";

/// Runs `trial` on a new release for each of these ways to apply. The namespace has a budget of 100 under its own name.
fn with_releases(name: &str, server_side: &[bool], trial: impl Fn(&Installation, &Release, &str)) {
    let Some(installation) = Installation::start_under(&release::policy(), &[]) else {
        return;
    };
    for server_side in server_side {
        let ns = format!("{name}-{server_side}");
        installation.store(&unreviewed(&budget(&ns, 100)));
        if let Some(release) = Release::new(&installation, &ns, *server_side) {
            trial(&installation, &release, &ns);
        }
    }
    installation.assert_all_were_judged();
}

fn claiming(ns: &str, amount: u32) -> Value {
    deployment(ns, "api").annotated(USES, &format!("{ns}={amount}"))
}

#[test]
fn the_hpa_of_a_failed_revision_stays_until_a_rollback() {
    with_releases("failed", &[false, true], |installation, release, ns| {
        let (workload, autoscaler) = (deployment(ns, "api"), hpa(ns, "api"));
        release.install(std::slice::from_ref(&workload));
        // No pod ever becomes ready here.
        let with_hpa = [workload.clone(), autoscaler.clone()];
        release
            .with_chart("upgrade", &with_hpa, &["--wait", "--timeout=1s"])
            .unwrap_err();
        installation.get(&path(&autoscaler));

        let with_keda = [workload, scaled_object(ns, "api")];
        let denial = release.upgrade(&with_keda).unwrap_err();
        assert!(
            denial.contains(CONFLICT) && denial.contains("nothing was changed"),
            "{denial}"
        );
        release.run("rollback", &["1"]).unwrap();
        release.upgrade(&with_keda).unwrap();
        assert!(!release.versions().contains("HorizontalPodAutoscaler"));
    });
}

#[test]
fn helm_owns_all_of_a_list_of_containers_that_is_atomic() {
    with_releases("atomic", &[false, true], |installation, release, ns| {
        let rollout = |variables: Value| {
            pool_in_env(ns, "api", ns, 0)
                .with("/apiVersion", "argoproj.io/v1alpha1")
                .with("/kind", "Rollout")
                .annotated(USES, &format!("{ns}=env.DB_POOL ?? 2"))
                .with(ENV, variables)
        };
        let target =
            json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "name": "api"});
        let autoscaler = hpa(ns, "api").with("/spec/scaleTargetRef", target);
        let old = rollout(json!([{"name": "DB_POOL", "value": "10"}]));
        release.install(&[old.clone(), autoscaler.clone()]);
        release
            .upgrade(&[rollout(json!([])), autoscaler.with(MAX, 30)])
            .unwrap();
        assert_eq!(installation.get(&path(&old)).pointer(ENV), Some(&json!([])));
    });
}

#[test]
fn a_client_side_upgrade_leaves_what_was_changed_by_hand_in_a_custom_resource() {
    with_releases("drifted", &[false], |installation, release, ns| {
        let scaler = scaled_object(ns, "api").with(KEDA_MAX, 10);
        release.install(&[claiming(ns, 10), scaler.clone()]);
        installation.patch(&path(&scaler), &json!({"spec": {"maxReplicaCount": 4}}));
        release
            .upgrade(&[claiming(ns, 20), scaler.clone()])
            .unwrap();
        assert_eq!(
            installation.get(&path(&scaler)).pointer(KEDA_MAX),
            Some(&json!(4))
        );
        let denial = release.upgrade(&[claiming(ns, 30), scaler]).unwrap_err();
        assert!(denial.contains("nothing was changed"), "{denial}");
    });
}

#[test]
fn an_upgrade_with_force_wipes_what_others_have_added() {
    with_releases("forced", &[false], |installation, release, ns| {
        let workload = deployment(ns, "api").annotated(USES, &format!("{ns}=env.DB_POOL ?? 2"));
        release.install(&[workload.clone(), hpa(ns, "api")]);
        let set_env = [
            "set",
            "env",
            "deployment/api",
            "DB_POOL=10",
            "--namespace",
            ns,
        ];
        installation
            .cluster()
            .kubectl
            .run(&set_env)
            .assert_success();
        let raised = [workload, hpa(ns, "api").with(MAX, 30)];
        release
            .with_chart("upgrade", &raised, &["--force-replace"])
            .unwrap();
        assert_eq!(installation.get(&path(&raised[0])).pointer(ENV), None);
    });
}

#[test]
fn the_http_add_ons_scaled_object_is_taken_to_follow() {
    with_releases("http", &[false, true], |installation, release, ns| {
        let http = |max: u32| {
            json!({"apiVersion": "http.keda.sh/v1alpha1", "kind": "HTTPScaledObject", "metadata": {"name": "api", "namespace": ns},
                "spec": {"scaleTargetRef": {"name": "api"}, "replicas": {"max": max}}})
        };
        release.install(&[claiming(ns, 10), http(10)]);
        let generated = owned_by(&scaled_object(ns, "api").with(KEDA_MAX, 10), &http(10));
        installation.store(&generated);
        installation.store(&owned_by(
            &hpa(ns, "api")
                .with("/metadata/name", "keda-hpa-api")
                .with(MAX, 10),
            &generated,
        ));
        release.upgrade(&[claiming(ns, 20), http(5)]).unwrap();
        release
            .upgrade(&[claiming(ns, 20), hpa(ns, "api").with(MAX, 5)])
            .unwrap();
    });
}

#[test]
fn twenty_concurrent_upgrades_that_keep_their_demand_pass_in_a_full_budget() {
    let Some(installation) = Installation::start_under(&release::policy(), &[]) else {
        return;
    };
    installation.store(&unreviewed(&budget("all-at-once", 20 * 8)));
    let revision = |number: usize, round: usize| {
        let (pool, max) = [(1, 8), (4, 2)][(number + round) % 2];
        let ns = format!("all-at-once-{number}");
        [
            deployment(&ns, "api").annotated(USES, &format!("all-at-once={pool}")),
            hpa(&ns, "api").with(MAX, max),
        ]
    };
    let mut releases = Vec::new();
    for number in 0..20 {
        let Some(release) = Release::new(
            &installation,
            &format!("all-at-once-{number}"),
            number % 4 < 2,
        ) else {
            return;
        };
        release.install(&revision(number, 0));
        releases.push(release);
    }
    let rounds =
        std::env::var("SCALEGUARD_UPGRADE_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    for round in 1..=rounds {
        thread::scope(|scope| {
            for (number, release) in releases.iter().enumerate() {
                scope.spawn(move || release.upgrade(&revision(number, round)).unwrap());
            }
        });
    }
    installation.assert_all_were_judged();
}
