//! Renewals, reloads and restarts lose no request.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use k8s_openapi::ByteString;
use serde_json::Value;

use super::{CONFLICT, Finish, SHORT_WINDOW, hpa_with_window, review_of, wait_for};
use crate::harness::installation::{CONFIGURATION, Installation, path, unreviewed};
use crate::support::certificates::client_trusting;
use crate::support::json::items;
use crate::support::objects::{Vary, deployment, hpa, scaled_object};
use crate::support::reload::{marked_policy, wait_for_marked_policy};
use crate::support::wait::wait_until;

type Request = fn(&Installation) -> Result<(), String>;

pub fn bundles(installation: &Installation) -> Vec<Option<ByteString>> {
    let bundle = |webhook: &Value| {
        serde_json::from_value(webhook["clientConfig"]["caBundle"].clone()).unwrap()
    };
    items(&installation.get(CONFIGURATION)["webhooks"])
        .iter()
        .map(bundle)
        .collect()
}

/// The API server keeps its connections, so this makes the handshake that it would make if it needed a new one now.
pub fn review_on_a_new_connection(installation: &Installation) -> Result<(), String> {
    let client = client_trusting(
        &bundles(installation)
            .remove(0)
            .ok_or("there is no caBundle")?
            .0,
    );
    let sent = client
        .post(format!("https://{}/validate", installation.service.address))
        .json(&review_of(&hpa_with_window(0)))
        .send();
    let answer: Value = sent
        .and_then(|response| response.json())
        .map_err(|error| format!("{error:?}"))?;
    if answer["response"]["allowed"] == false {
        Ok(())
    } else {
        Err(answer.to_string())
    }
}

#[test]
fn a_renewal_a_policy_reload_and_a_rolling_restart_lose_no_request() {
    let Some(mut installation) = Installation::start(&["--tls-lifetime=30s"]) else {
        return;
    };
    let expiry = || installation.metric("certificate_expiry_timestamp_seconds")[0];
    wait_for("the expiry shows", true, || expiry() > 0);
    let first_expiry = expiry();
    let mut replicas = std::mem::take(&mut installation.replicas);
    let finished = AtomicBool::new(false);
    let requests: [Request; 3] = [
        |installation| {
            installation
                .dry_run(&hpa_with_window(300))
                .admitted()
                .map(drop)
        },
        |installation| {
            installation
                .dry_run(&hpa_with_window(0))
                .denied_for(SHORT_WINDOW)
                .map(drop)
        },
        review_on_a_new_connection,
    ];
    let repeat = |request: Request| {
        let mut outcomes = Vec::new();
        while !finished.load(SeqCst) {
            outcomes.push(request(&installation));
            thread::sleep(Duration::from_millis(20));
        }
        outcomes
    };

    let outcomes = thread::scope(|scope| {
        let finish = Finish(&finished);
        let load = requests.map(|request| scope.spawn(move || repeat(request)));

        installation.mount_policy(&marked_policy(120));
        for replica in &replicas {
            wait_for_marked_policy(replica);
            let answer = replica.review(&review_of(&hpa_with_window(90)));
            assert_eq!(answer["response"]["allowed"], false, "{answer}");
        }

        wait_for("both replicas serve a renewed certificate", true, || {
            replicas.iter().all(|replica| {
                replica.metric("certificate_expiry_timestamp_seconds") > first_expiry
            })
        });

        for _ in 0..2 {
            replicas.extend(installation.start_replicas(1));
            let mut old = replicas.remove(0);
            old.process.terminate();
            assert!(old.process.wait_for_exit().success());
        }
        wait_for("both new replicas take requests", true, || {
            replicas
                .iter()
                .all(|replica| replica.metric("reviews_total") >= 20)
        });
        drop(finish);
        load.map(|thread| thread.join().unwrap()).concat()
    });
    let lost: Vec<_> = outcomes
        .iter()
        .filter_map(|outcome| outcome.as_ref().err())
        .collect();
    println!("{} of {} requests were lost", lost.len(), outcomes.len());
    assert!(lost.is_empty(), "{lost:#?}");
}

#[test]
fn a_wiped_ca_bundle_is_restored() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    let bundle = installation.secret_bundle();
    installation.configure_webhooks(None);
    wait_for("every entry has the bundle", true, || {
        bundles(&installation)
            .iter()
            .all(|found| found.as_ref() == Some(&bundle))
    });
    installation.wait_until_called();
}

/// Whether each replica's cache holds a rival of this HPA. An update that changes nothing is judged from the cache alone.
fn cached_conflicts(installation: &Installation, autoscaler: &Value) -> Vec<bool> {
    let stored = installation.get(&path(autoscaler));
    let update = review_of(&stored).with("/request/operation", "UPDATE");
    let update = update
        .with("/request/object", stored.clone())
        .with("/request/oldObject", stored);
    installation
        .replicas
        .iter()
        .map(|replica| {
            replica.review(&update)["response"]["warnings"]
                .to_string()
                .contains(CONFLICT)
        })
        .collect()
}

#[test]
fn after_an_api_server_restart_the_index_catches_up_with_deletions_too() {
    let Some(mut installation) = Installation::start(&[]) else {
        return;
    };
    installation.add_namespace("restart");
    let [mended, broken, probe] = ["mended", "broken", "probe"].map(|name| {
        installation.store(&deployment("restart", name));
        installation.store(&hpa("restart", name));
        hpa("restart", name)
    });
    let conflicts = |installation: &Installation| {
        [&mended, &broken]
            .into_iter()
            .flat_map(|each| cached_conflicts(installation, each))
            .collect::<Vec<_>>()
    };
    installation.store(&unreviewed(&scaled_object("restart", "mended")));
    // A watch delivers in order, so a cache that holds this rival holds the one before.
    installation.store(&unreviewed(&scaled_object("restart", "probe")));
    wait_for(
        "the caches hold the probe's rival",
        vec![true, true],
        || cached_conflicts(&installation, &probe),
    );
    assert_eq!(conflicts(&installation), [true, true, false, false]);

    // The second restart empties the API server's history, so no watch can replay these writes.
    installation.network.refuse_connections(true);
    installation.installed.cluster.restart_api_server();
    installation.delete(&scaled_object("restart", "mended"));
    let second_rival = unreviewed(&scaled_object("restart", "broken"));
    wait_until("the API server takes writes", || {
        installation.dry_run(&second_rival).admitted()
    });
    installation.store(&second_rival);
    installation.installed.cluster.restart_api_server();
    wait_for("the replicas report a stale cache", true, || {
        installation
            .metric("cache_age_seconds")
            .iter()
            .all(|age| *age > 0)
    });
    let lists: Vec<_> = installation
        .replicas
        .iter()
        .map(|replica| replica.times_listed("ScaledObject"))
        .collect();
    installation.network.refuse_connections(false);

    for (replica, before) in installation.replicas.iter().zip(lists) {
        wait_for("it lists ScaledObjects again", true, || {
            replica.times_listed("ScaledObject") > before
        });
    }
    installation.wait_until_every_watch_is_healthy();
    // Another watch may still break once, when it finds the history gone.
    let expected = (vec![false, false, true, true], vec![0, 0]);
    wait_for("the caches alone give the new state", expected, || {
        let mut found = Vec::new();
        let reads = installation.growth("live_reads_total", || found = conflicts(&installation));
        (found, reads)
    });
    installation.wait_until_called();
}
