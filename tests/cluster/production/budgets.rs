//! Reservations keep concurrent writes within a budget.

use std::sync::Barrier;
use std::thread;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::installation::{Installation, collection, path, unreviewed, via};
use super::{MAX, review_of, wait_for};
use crate::support::json::{items, text};
use crate::support::objects::{Vary, budget, deployment, hpa};

const EXCEEDED: &str = "budget-exceeded";

/// Stores a namespace, its Deployments, and a budget of the same name with room for `places` claims of 6 x 10.
/// Returns an HPA with such a claim for each Deployment, going to the two replicas in turn.
fn claims<const N: usize>(site: &Installation, name: &str, places: u64) -> [Value; N] {
    site.add_namespace(name);
    site.store(&unreviewed(&budget(name, places * 60)));
    std::array::from_fn(|index| {
        let app = format!("app-{index}");
        site.store(&unreviewed(&deployment(name, &app)));
        via(
            index,
            &hpa(name, &app).annotated("scaleguard.dev/uses", &format!("{name}=10")),
        )
    })
}

fn reservations(site: &Installation, name: &str) -> Vec<Value> {
    items(&site.get(&path(&budget(name, 0)))["status"]["reservations"]).to_vec()
}

#[test]
fn forty_concurrent_claims_on_two_replicas_fill_exactly_ten_places() {
    let Some(site) = Installation::start(&[]) else {
        return;
    };
    for name in ["race-a", "race-b", "race-c"] {
        let (claims, start) = (claims::<40>(&site, name, 10), Barrier::new(40));
        let claim = |claim| {
            start.wait();
            let answer = site.create(claim);
            assert!(
                answer.admitted().is_ok() || answer.denied_for(EXCEEDED).is_ok(),
                "{:?}",
                answer.admitted()
            );
        };
        let reviews = site.growth("reviews_total", || {
            thread::scope(|scope| {
                claims
                    .iter()
                    .for_each(|each| drop(scope.spawn(move || claim(each))))
            });
        });
        assert_eq!(reviews, [20, 20]);
        site.assert_all_were_judged();
        assert_eq!(items(&site.get(&collection(&claims[0]))["items"]).len(), 10);
    }

    wait_for(
        "kubectl shows the totals",
        ["CAPACITY 600", "CLAIMED 600", "CONSUMERS 10"]
            .map(String::from)
            .to_vec(),
        || {
            let table = site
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
    let Some(site) = Installation::start(&[]) else {
        return;
    };
    let [lost, second, third] = claims(&site, "lapse", 2);
    for claim in [&lost, &second, &third] {
        site.dry_run(claim).admitted().unwrap();
    }
    assert_eq!(
        reservations(&site, "lapse"),
        [] as [Value; 0],
        "a dry run reserves nothing"
    );

    // As when a later webhook refuses the write, and its author tries again.
    for replica in site.replicas.iter().cycle().take(3) {
        assert_eq!(
            replica.review(&review_of(&lost))["response"]["allowed"],
            true
        );
    }
    let [held] = &reservations(&site, "lapse")[..] else {
        panic!("retries must share one reservation")
    };
    let lasts = text(&held["expires"])
        .parse::<Timestamp>()
        .unwrap()
        .as_second()
        - Timestamp::now().as_second();
    assert!((1..=30).contains(&lasts), "{held}");

    site.store(&second);
    let denial = site.create(&third).denied_for(EXCEEDED).unwrap();
    assert!(
        denial.contains("60 are reserved") && denial.contains("retry in 30 s"),
        "{denial}"
    );

    // Ages the reservations, in place of a wait.
    let aged: Vec<_> = reservations(&site, "lapse")
        .iter()
        .map(|held| held.with("/expires", Timestamp::now().to_string()))
        .collect();
    site.patch(
        &format!("{}/status", path(&budget("lapse", 0))),
        &json!({"status": {"reservations": aged}}),
    );
    site.store(&third);
    assert_eq!(
        reservations(&site, "lapse").len(),
        1,
        "lapsed reservations are removed"
    );
    let denial = site.create(&lost).denied_for(EXCEEDED).unwrap();
    assert!(
        !denial.contains("reserved"),
        "the budget is really full: {denial}"
    );
    site.assert_all_were_judged();
}

#[test]
fn lowering_or_deleting_a_consumer_frees_its_place_at_once() {
    let Some(site) = Installation::start(&[]) else {
        return;
    };
    let [first, second, third] = claims(&site, "freed", 1);
    let (second, third) = (second.with(MAX, 3), via(1, &third.with(MAX, 3)));
    site.store(&first);

    site.create(&second).denied_for(EXCEEDED).unwrap();
    site.patch(&path(&first), &first.with(MAX, 3));
    site.store(&second);

    site.create(&third).denied_for(EXCEEDED).unwrap();
    site.delete(&first);
    site.store(&third);
    site.assert_all_were_judged();
}
