//! One tenant's load changes no verdict on another's writes, and no tenant's passwords reach the journal.

use std::sync::Barrier;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;

use fastrand::Rng;
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::{EXCEEDED, Finish, MAX, wait_for};
use crate::harness::installation::{Installation, collection, via};
use crate::harness::noisy_tenant::{allow_no_deployments, with_many_variables};
use crate::harness::release::Release;
use crate::support::objects::{CONTAINER, USES, Vary, budget, deployment, hpa};
use crate::support::passwords::Passwords;
use crate::support::wait::wait_until;

/// Gives `namespace` a consumer with half of its budget, and returns the HPA.
fn add_consumer(installation: &Installation, namespace: &str) -> Value {
    installation.add_namespace(namespace);
    installation.store(&budget(namespace, 100));
    installation.store(&deployment(namespace, "api").annotated(USES, &format!("{namespace}=10")));
    let autoscaler = hpa(namespace, "api").with(MAX, 5);
    installation.store(&autoscaler);
    autoscaler
}

/// A raise past the budget is denied, and one within it is admitted.
#[track_caller]
fn assert_judged_right(installation: &Installation, autoscaler: &Value, round: usize) {
    let autoscaler = via(round, autoscaler);
    installation
        .update(&autoscaler.with(MAX, 500))
        .denied_for(EXCEEDED)
        .unwrap();
    let good = installation.update(&autoscaler.with(MAX, 5 + round % 2));
    good.admitted().unwrap();
}

#[test]
fn a_namespace_at_its_quota_that_keeps_creating_deployments_changes_no_verdict_in_another() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    let autoscaler = add_consumer(&installation, "beside-noise");
    installation.add_namespace("noisy");
    allow_no_deployments(&installation, "noisy");

    let (finished, refused) = (AtomicBool::new(false), AtomicUsize::new(0));
    thread::scope(|scope| {
        let _finish = Finish(&finished);
        for seed in 0..3 {
            let (installation, finished, refused) = (&installation, &finished, &refused);
            scope.spawn(move || {
                let mut rng = Rng::with_seed(seed);
                while !finished.load(SeqCst) {
                    let answer = installation.create(&with_many_variables("noisy", &mut rng));
                    assert!(answer.admitted().unwrap_err().contains("exceeded quota"));
                    refused.fetch_add(1, SeqCst);
                }
            });
        }
        wait_for("the tenant has been refused 150 times", true, || {
            refused.load(SeqCst) >= 150
        });
        for round in 0..20 {
            assert_judged_right(&installation, &autoscaler, round);
        }
    });
    installation.assert_all_were_judged_in("beside-noise");
}

#[test]
fn failed_helm_installs_give_their_room_back() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    let autoscaler = add_consumer(&installation, "beside-helm");
    let Some(mut release) = Release::new(&installation, "failing", false) else {
        return;
    };
    allow_no_deployments(&installation, "failing");
    let mut rng = Rng::with_seed(0);
    for round in 0..7 {
        let mut objects: Vec<_> = (0..10)
            .map(|_| with_many_variables("failing", &mut rng))
            .collect();
        // This takes all that is left, so each install needs the room of the one before.
        objects[0] = objects[0].annotated(USES, "beside-helm=50");
        release.name = format!("attempt-{round}");
        let failure = release.with_chart("install", &objects, &[]).unwrap_err();
        assert!(
            failure.contains("exceeded quota") && !failure.contains("[budget-exceeded]"),
            "{failure}"
        );
        // The next release renders a Secret of the same name.
        installation.delete(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "credentials", "namespace": "failing"}}));
    }
    assert_judged_right(&installation, &autoscaler, 1);
    let plans =
        installation.journal_text().parse::<Value>().unwrap()["journal"]["plans"].to_string();
    assert!(!plans.contains("attempt-"), "{plans}");
    installation.assert_all_were_judged();
}

#[test]
fn service_accounts_that_fill_their_priority_level_do_not_starve_the_journal() {
    let few_seats = [
        "--max-requests-inflight=12",
        "--max-mutating-requests-inflight=8",
    ];
    let Some(installation) = Installation::start_on_its_own_cluster(&few_seats) else {
        return;
    };
    let cluster = installation.cluster();
    let bind = [
        "create",
        "clusterrolebinding",
        "deployers",
        "--clusterrole=cluster-admin",
        "--group=system:serviceaccounts:deployers",
    ];
    cluster.kubectl.run(&bind).assert_success();
    let create = |writer: usize, query: &str, object: &Value| {
        let account = format!("system:serviceaccount:deployers:tool-{writer}");
        let path = format!("{}{query}", collection(object));
        wait_until("the API server has a seat", || {
            match cluster.request_as(&account, Method::POST, &path, Some(object)) {
                (StatusCode::TOO_MANY_REQUESTS, answer) => Err(answer.to_string()),
                answered => Ok(answered),
            }
        })
    };
    wait_for("the binding is in force", StatusCode::CREATED, || {
        create(0, "?dryRun=All", &deployment("default", "probe")).0
    });

    for round in 0..3 {
        let name = format!("crowded-{round}");
        installation.add_namespace(&name);
        installation.store(&budget(&name, 60));
        let start = Barrier::new(40);
        let write = |writer: usize| {
            let object =
                deployment(&name, &format!("app-{writer}")).annotated(USES, &format!("{name}=10"));
            start.wait();
            create(writer, "", &via(writer, &object))
        };
        let answers: Vec<_> = thread::scope(|scope| {
            let writers: Vec<_> = (0..40)
                .map(|writer| scope.spawn(move || write(writer)))
                .collect();
            writers
                .into_iter()
                .map(|writer| writer.join().unwrap())
                .collect()
        });
        let (stored, refused): (Vec<_>, Vec<_>) = answers
            .into_iter()
            .partition(|(status, _)| status.is_success());
        assert_eq!(stored.len(), 6, "round {round}");
        assert!(
            refused
                .iter()
                .all(|(_, answer)| answer.to_string().contains(EXCEEDED)),
            "{refused:?}"
        );
    }
    installation.assert_all_were_judged();
}

#[test]
fn no_password_in_a_variable_or_a_config_map_reaches_the_journal() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    let ns = "marked";
    installation.add_namespace(ns);
    installation.store(&budget(ns, 1000));
    let mut passwords = Passwords::seeded(0);
    let mut journals = Vec::new();
    for round in 0..3 {
        let name = format!("app-{round}");
        let mut settings = || {
            let names = [
                "DB_PASSWD",
                "REDIS_AUTH",
                "PIN",
                "LICENSE",
                "SENTRY_DSN",
                "SIGNING_SALT",
            ];
            let mut data = json!({"SIZE": "7", "DATABASE_URL": format!("postgres://app:{}@orders/x", passwords.for_an_address())});
            for name in names {
                data[name] = passwords.word().into();
                data[format!("OLD_{name}")] = passwords.digits().into();
            }
            data["SEED"] = passwords.like_a_url().into();
            data
        };
        let (own, imported) = (settings(), settings());
        let env = own
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, value)| json!({"name": name, "value": value}));
        let workload = deployment(ns, &name)
            .annotated(USES, &format!("{ns}=env.SIZE + env.EXTRA_SIZE"))
            .with(&format!("{CONTAINER}/env"), Vec::from_iter(env))
            .with(
                &format!("{CONTAINER}/envFrom"),
                json!([{"prefix": "EXTRA_", "configMapRef": {"name": name}}]),
            );
        let config_map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": ns}, "data": imported});
        for object in [workload, config_map] {
            installation.store(&via(0, &object));
            let journal = installation.journal_text();
            assert!(
                journal.contains(r#"{"Number":7}"#) && journal.contains("orders"),
                "{journal}"
            );
            journals.push(journal);
        }
    }
    for object in passwords.objects(ns).iter().skip(1) {
        installation.store(object);
        journals.push(installation.journal_text());
    }
    passwords.assert_none_in("the journal", &journals.concat());
}
