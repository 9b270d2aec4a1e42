//! The journal keeps concurrent writes within a budget.

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use reqwest::{Method, StatusCode};
use serde_json::Value;

use super::{EXCEEDED, MAX, review_of, wait_for};
use crate::harness::installation::{
    Installation, assert_one_is_denied, collection, path, unreviewed, via,
};
use crate::support::json::items;
use crate::support::objects::{USES, Vary, budget, deployment, hpa};

/// Stores a namespace, its Deployments, and a budget of the same name with room for `places` claims of 6 x 10.
/// Returns an HPA with such a claim for each Deployment, going to the two replicas in turn.
fn claims<const N: usize>(installation: &Installation, name: &str, places: u64) -> [Value; N] {
    installation.add_namespace(name);
    installation.store(&unreviewed(&budget(name, places * 60)));
    std::array::from_fn(|index| {
        let app = format!("app-{index}");
        installation.store(&unreviewed(&deployment(name, &app)));
        via(
            index,
            &hpa(name, &app).annotated(USES, &format!("{name}=10")),
        )
    })
}

#[test]
fn forty_concurrent_claims_on_two_replicas_fill_exactly_ten_places() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    for name in ["race-a", "race-b", "race-c"] {
        let (claims, start) = (claims::<40>(&installation, name, 10), Barrier::new(40));
        let claim = |claim| {
            start.wait();
            let answer = installation.create(claim);
            assert!(
                answer.admitted().is_ok() || answer.denied_for(EXCEEDED).is_ok(),
                "{:?}",
                answer.admitted()
            );
        };
        let reviews = installation.growth("reviews_total", || {
            thread::scope(|scope| {
                claims
                    .iter()
                    .for_each(|each| drop(scope.spawn(move || claim(each))))
            });
        });
        assert_eq!(reviews, [20, 20]);
        installation.assert_all_were_judged();
        assert_eq!(
            items(&installation.get(&collection(&claims[0]))["items"]).len(),
            10
        );
    }

    wait_for(
        "kubectl shows the totals",
        ["CAPACITY 600", "CLAIMED 600", "CONSUMERS 10"]
            .map(String::from)
            .to_vec(),
        || {
            let table = installation
                .cluster()
                .kubectl
                .run(&["get", "downstreambudgets", "race-c"])
                .assert_success()
                .stdout;
            let (header, row) = table.split_once('\n').unwrap();
            let cells = header.split_whitespace().zip(row.split_whitespace());
            let cells =
                cells.filter(|(column, _)| ["CAPACITY", "CLAIMED", "CONSUMERS"].contains(column));
            cells
                .map(|(column, value)| format!("{column} {value}"))
                .collect()
        },
    );
}

#[test]
fn a_write_that_is_never_stored_holds_one_place_until_it_lapses() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    let [lost, second, third] = claims(&installation, "lapse", 2);
    let before = installation.journal();
    for claim in [&lost, &second, &third] {
        installation.dry_run(claim).admitted().unwrap();
    }
    assert_eq!(installation.journal(), before, "a dry run changes nothing");

    // As when a later webhook refuses the write, and its author tries again. The tries share one place.
    for replica in installation.replicas.iter().cycle().take(3) {
        assert_eq!(
            replica.review(&review_of(&lost))["response"]["allowed"],
            true
        );
    }
    let lapses = Instant::now() + Duration::from_secs(30);

    installation.store(&second);
    let denial = installation.create(&third).denied_for(EXCEEDED).unwrap();
    assert!(
        denial.contains("60 are reserved") && denial.contains("retry in 30 s"),
        "{denial}"
    );

    thread::sleep(lapses.saturating_duration_since(Instant::now()));
    installation.store(&third);
    let denial = installation.create(&lost).denied_for(EXCEEDED).unwrap();
    assert!(
        !denial.contains("reserved"),
        "the budget is really full: {denial}"
    );
    installation.assert_all_were_judged();
}

#[test]
fn lowering_or_deleting_a_consumer_frees_its_place_at_once() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    let [first, second, third] = claims(&installation, "freed", 1);
    let (second, third) = (second.with(MAX, 3), via(1, &third.with(MAX, 3)));
    installation.store(&first);

    installation.create(&second).denied_for(EXCEEDED).unwrap();
    installation.patch(&path(&first), &first.with(MAX, 3));
    installation.store(&second);

    installation.create(&third).denied_for(EXCEEDED).unwrap();
    installation.delete(&first);
    // The claim of its HPA stays on the workload.
    installation.create(&third).denied_for(EXCEEDED).unwrap();
    installation.delete(&deployment("freed", "app-0"));
    installation.store(&third);
    installation.assert_all_were_judged();
}

/// An HPA that claims 1 a replica of the budget named after its namespace.
fn claim_of(namespace: &str, name: &str, max: u32) -> Value {
    hpa(namespace, name)
        .annotated(USES, &format!("{namespace}=1"))
        .with(MAX, max)
}

fn add_budget(installation: &Installation, name: &str, capacity: u64) {
    installation.add_namespace(name);
    installation.store(&unreviewed(&budget(name, capacity)));
}

#[test]
fn a_workload_and_its_autoscaler_that_arrive_together_cannot_overspend() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    for round in 0..20 {
        let name = format!("together-{round}");
        add_budget(&installation, &name, 100);
        let workload = deployment(&name, "api").annotated(USES, &format!("{name}=10"));
        let autoscaler = hpa(&name, "api").with(MAX, 50);
        let answers =
            installation.create_together(&[via(round, &workload), via(round / 2, &autoscaler)]);
        assert_one_is_denied(&answers, EXCEEDED);
    }
    installation.assert_all_were_judged();
}

#[test]
fn three_hundred_claims_fifty_at_a_time_use_all_the_room_and_no_more() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    add_budget(&installation, "sync", 2000);
    let claims: Vec<_> = (0..300)
        .map(|number| via(number, &claim_of("sync", &format!("app-{number}"), 10)))
        .collect();
    let next = AtomicUsize::new(0);
    let updates = installation.growth("journal_updates_total", || {
        thread::scope(|scope| {
            for _ in 0..50 {
                scope.spawn(|| {
                    while let Some(claim) = claims.get(next.fetch_add(1, Ordering::Relaxed)) {
                        let answer = installation.create(claim);
                        if answer.admitted().is_err() {
                            answer.denied_for(EXCEEDED).unwrap();
                        }
                    }
                });
            }
        });
    });
    installation.assert_all_were_judged();
    assert_eq!(
        items(&installation.get(&collection(&claims[0]))["items"]).len(),
        200
    );
    println!("updates of the journal, by replica: {updates:?}");
    assert!(
        updates.iter().sum::<i64>() < 200,
        "writes share updates: {updates:?}"
    );
}

#[test]
fn a_write_that_loses_to_another_erases_nothing() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    add_budget(&installation, "loser", 100);
    installation.network.stall_watches();
    installation.store(&via(0, &claim_of("loser", "a", 90)));
    let loser = via(1, &claim_of("loser", "a", 11));
    let (status, _) =
        installation
            .cluster()
            .request(Method::POST, &collection(&loser), Some(&loser));
    assert_eq!(status, StatusCode::CONFLICT);
    for replica in 0..2 {
        installation
            .create(&via(replica, &claim_of("loser", "b", 80)))
            .denied_for(EXCEEDED)
            .unwrap();
    }
    installation.store(&claim_of("loser", "b", 10));
    installation.assert_all_were_judged();
}

#[test]
fn sixty_deleted_consumers_hold_nothing_even_while_the_watches_stall() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    for (name, watches_stall) in [("deleted", false), ("deleted-unseen", true)] {
        add_budget(&installation, name, 600);
        let consumers: Vec<_> = (0..60)
            .map(|number| via(number, &claim_of(name, &format!("app-{number}"), 10)))
            .collect();
        for consumer in &consumers {
            installation.store(consumer);
        }
        if watches_stall {
            installation.network.stall_watches();
        }
        for consumer in &consumers {
            installation.delete(consumer);
        }
        installation.store(&claim_of(name, "large", 540));
    }
    installation.assert_all_were_judged();
}

#[test]
fn a_write_stored_while_the_connections_are_silent_counts_for_good() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    add_budget(&installation, "silent", 100);
    installation.network.silence_open_connections();
    installation.store(&via(0, &claim_of("silent", "a", 90)));
    for replica in 0..2 {
        installation
            .create(&via(replica, &claim_of("silent", "b", 90)))
            .denied_for(EXCEEDED)
            .unwrap();
    }
    installation.store(&via(1, &claim_of("silent", "b", 10)));
    installation.assert_all_were_judged();
}
