//! Renewals, reloads and restarts lose no request.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use k8s_openapi::ByteString;
use serde_json::Value;

use super::installation::{CONFIGURATION, Installation, path, unreviewed};
use super::{CONFLICT, SHORT_WINDOW, hpa_with_window, review_of, wait_for};
use crate::support::certificates::client_trusting;
use crate::support::json::items;
use crate::support::objects::{Vary, deployment, hpa, scaled_object};
use crate::support::reload::{marked_policy, wait_for_marked_policy};
use crate::support::wait::wait_until;

type Request = fn(&Installation) -> Result<(), String>;

fn bundles(site: &Installation) -> Vec<Option<ByteString>> {
    let bundle = |webhook: &Value| {
        serde_json::from_value(webhook["clientConfig"]["caBundle"].clone()).unwrap()
    };
    items(&site.get(CONFIGURATION)["webhooks"])
        .iter()
        .map(bundle)
        .collect()
}

/// Ends the load however the test ends.
struct Finish<'a>(&'a AtomicBool);

impl Drop for Finish<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

/// The API server keeps its connections, so this makes the handshake that it would make if it needed a new one now.
fn review_on_a_new_connection(site: &Installation) -> Result<(), String> {
    let client = client_trusting(&bundles(site).remove(0).ok_or("there is no caBundle")?.0);
    let sent = client
        .post(format!("https://{}/validate", site.service.address))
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
    let Some(mut site) = Installation::start(&["--tls-lifetime=30s"]) else {
        return;
    };
    let first_expiry = site.metric("certificate_expiry_timestamp_seconds")[0];
    let (mut replicas, finished) = (std::mem::take(&mut site.replicas), AtomicBool::new(false));
    let requests: [Request; 3] = [
        |site| site.dry_run(&hpa_with_window(300)).admitted().map(drop),
        |site| {
            site.dry_run(&hpa_with_window(0))
                .denied_for(SHORT_WINDOW)
                .map(drop)
        },
        review_on_a_new_connection,
    ];
    let repeat = |request: Request| {
        let mut outcomes = Vec::new();
        while !finished.load(SeqCst) {
            outcomes.push(request(&site));
            thread::sleep(Duration::from_millis(20));
        }
        outcomes
    };

    let outcomes = thread::scope(|scope| {
        let finish = Finish(&finished);
        let load = requests.map(|request| scope.spawn(move || repeat(request)));

        site.mount_policy(&marked_policy(120));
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
            replicas.extend(site.start_replicas(1));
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
    let Some(site) = Installation::start(&[]) else {
        return;
    };
    let bundle = site.secret_bundle();
    site.configure_webhooks(None);
    wait_for("every entry has the bundle", true, || {
        bundles(&site)
            .iter()
            .all(|found| found.as_ref() == Some(&bundle))
    });
    site.wait_until_called();
}

/// Whether each replica's cache holds a rival of this HPA. An update that changes nothing is judged from the cache alone.
fn cached_conflicts(site: &Installation, autoscaler: &Value) -> Vec<bool> {
    let stored = site.get(&path(autoscaler));
    let update = review_of(&stored).with("/request/operation", "UPDATE");
    let update = update
        .with("/request/object", stored.clone())
        .with("/request/oldObject", stored);
    site.replicas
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
    let Some(mut site) = Installation::start(&[]) else {
        return;
    };
    site.add_namespace("restart");
    let [mended, broken, probe] = ["mended", "broken", "probe"].map(|name| {
        site.store(&deployment("restart", name));
        site.store(&hpa("restart", name));
        hpa("restart", name)
    });
    let conflicts = |site: &Installation| {
        [&mended, &broken]
            .into_iter()
            .flat_map(|each| cached_conflicts(site, each))
            .collect::<Vec<_>>()
    };
    site.store(&unreviewed(&scaled_object("restart", "mended")));
    // A watch delivers in order, so a cache that holds this rival holds the one before.
    site.store(&unreviewed(&scaled_object("restart", "probe")));
    wait_for(
        "the caches hold the probe's rival",
        vec![true, true],
        || cached_conflicts(&site, &probe),
    );
    assert_eq!(conflicts(&site), [true, true, false, false]);

    // The second restart empties the API server's history, so no watch can replay these writes.
    site.network.refuse_connections(true);
    site.installed.cluster.restart_api_server();
    site.delete(&scaled_object("restart", "mended"));
    let second_rival = unreviewed(&scaled_object("restart", "broken"));
    wait_until("the API server takes writes", || {
        site.dry_run(&second_rival).admitted()
    });
    site.store(&second_rival);
    site.installed.cluster.restart_api_server();
    wait_for("the replicas report a stale cache", true, || {
        site.metric("cache_age_seconds").iter().all(|age| *age > 0)
    });
    let reads = site.metric("live_reads_total");
    let lists: Vec<_> = site
        .replicas
        .iter()
        .map(|replica| replica.times_listed("ScaledObject"))
        .collect();
    site.network.refuse_connections(false);

    for (replica, before) in site.replicas.iter().zip(lists) {
        wait_for("it lists ScaledObjects again", true, || {
            replica.times_listed("ScaledObject") > before
        });
    }
    wait_for("every watch is healthy", vec![0, 0], || {
        site.metric("cache_age_seconds")
    });
    assert_eq!(conflicts(&site), [false, false, true, true]);
    assert_eq!(site.metric("live_reads_total"), reads);
    site.wait_until_called();
}
