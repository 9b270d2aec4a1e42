//! `limitScaling`: what the mutating webhook grants.

use fastrand::Rng;
use serde_json::{Value, json};

use super::commands::{Commands, admitted};
use super::objects::{USES, Vary, budget, deployment, hpa, job, owned_by, scaled_object};
use super::running::{self, Journal, PAST_EXPIRY};
use crate::model::kinds;

pub fn running(name: &str, claim: u64, replicas: u64) -> Value {
    deployment("shop", name)
        .annotated(USES, &format!("db={claim}"))
        .with("/spec/replicas", replicas)
}

fn limiting() -> Value {
    budget("db", 100)
        .with("/spec/overcommit", 9)
        .with("/spec/limitScaling", true)
}

/// `api` and `web` run 2 and 5 pods of 10 each, and may run 2 to 8.
fn shop(policy: &str) -> Commands {
    let mut commands = Commands::new(policy);
    let scaling = |name| hpa("shop", name).with("/spec/maxReplicas", 8);
    commands.store(&[
        limiting(),
        running("api", 10, 2),
        scaling("api"),
        running("web", 10, 5),
        scaling("web"),
    ]);
    commands
}

impl Commands {
    /// What it is granted. That is not stored.
    fn ask_for(&mut self, replica: usize, name: &str, replicas: u64) -> u64 {
        let request = self.request_to_mutate(&deployment("shop", name), replicas);
        self.review_on(replica, &request).granted(replicas)
    }
}

#[test]
fn a_scale_up_is_cut_to_what_fits_and_gets_the_rest_when_there_is_room() {
    let mut commands = shop("");
    let request = commands.request_to_mutate(&deployment("shop", "api"), 8);
    let reply = admitted(commands.review_on(0, &request));
    assert_eq!(reply.granted(8), 5);
    assert_eq!(
        reply.warnings(),
        [
            "scaleguard: Deployment api asked for 8, but db holds it at 5 replicas, since others use 50 of its 100 connections (shop/web has 50)"
        ]
    );
    commands.store(&[running("api", 10, 5), running("web", 10, 2)]);
    assert_eq!(commands.ask_for(1, "api", 8), 8);
}

#[test]
fn room_that_was_granted_is_held_until_the_write_lapses_unless_it_is_a_dry_run() {
    let mut commands = shop("");
    let dry_run = commands
        .request_to_mutate(&deployment("shop", "api"), 8)
        .with("/dryRun", true);
    assert_eq!(commands.review_on(0, &dry_run).granted(8), 5);
    assert_eq!(commands.ask_for(1, "web", 7), 7);
    assert_eq!(commands.ask_for(0, "api", 8), 3);
    commands.wait(PAST_EXPIRY);
    assert_eq!(commands.ask_for(0, "api", 8), 5);
}

#[test]
fn no_count_is_lowered_and_every_consumer_reaches_its_minimum_however_full_the_budget_is() {
    let mut commands = shop("");
    let sleeping = scaled_object("shop", "worker").with("/spec/minReplicaCount", 0);
    commands.store(&[
        running("web", 10, 30),
        running("api", 10, 1),
        running("worker", 10, 0),
        sleeping,
    ]);
    for (name, asked, granted) in [
        ("web", 31, 30),
        ("web", 20, 20),
        ("api", 8, 2),
        ("worker", 4, 1),
    ] {
        assert_eq!(commands.ask_for(0, name, asked), granted, "{name}");
    }
}

#[test]
fn the_minimums_of_others_and_their_jobs_are_kept_free() {
    let mut commands = shop("");
    commands.store(&[
        running("web", 10, 0),
        job("shop", "batch", 3).annotated(USES, "db=10"),
    ]);
    assert_eq!(commands.ask_for(0, "api", 8), 5);
}

#[test]
fn the_tightest_of_several_budgets_decides() {
    let mut commands = shop("");
    let cache = limiting()
        .with("/metadata/name", "cache")
        .with("/spec/capacity", 4);
    commands.store(&[
        cache,
        running("api", 10, 2).annotated(USES, "db=10, cache=1, missing=1"),
    ]);
    assert_eq!(commands.ask_for(0, "api", 8), 4);
}

#[test]
fn only_an_exemption_that_holds_lets_a_consumer_past() {
    for (until, granted) in [(Some("1970-01-02"), 8), (Some("1969-12-30"), 5), (None, 5)] {
        let mut commands = shop("");
        let mut exempted = running("api", 10, 2)
            .annotated("scaleguard.dev/ignore", "budget-exceeded")
            .annotated("scaleguard.dev/ignore-reason", "a sale");
        if let Some(until) = until {
            exempted = exempted.annotated("scaleguard.dev/ignore-until", until);
        }
        commands.store(&[exempted]);
        assert_eq!(commands.ask_for(0, "api", 8), granted, "{until:?}");
    }
}

#[test]
fn a_mode_that_does_not_enforce_cuts_nothing_and_its_scale_ups_count_in_full() {
    for (mode, warnings) in [("warn", 1), ("audit", 0)] {
        let mut commands = shop(&format!(
            "overrides: [{{match: {{users: [trial]}}, mode: {mode}}}]"
        ));
        let request = commands
            .request_to_mutate(&deployment("shop", "api"), 8)
            .with("/userInfo/username", "trial");
        let reply = commands.review_on(0, &request);
        assert_eq!((reply.granted(8), reply.warnings().len()), (8, warnings));
        assert!(
            reply
                .warnings()
                .iter()
                .all(|line| line.contains("(would be cut)"))
        );
        assert_eq!(commands.ask_for(1, "web", 8), 5);
    }
}

#[test]
fn a_claim_that_was_removed_is_still_cut() {
    let mut commands = shop("");
    admitted(commands.apply(&deployment("shop", "api").with("/spec/replicas", 2)));
    assert_eq!(commands.ask_for(1, "api", 8), 5);
}

#[test]
fn flaggers_primary_shares_its_room_with_the_original() {
    let mut commands = shop("");
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "api"});
    let canary = json!({"apiVersion": "flagger.app/v1beta1", "kind": "Canary", "metadata": {"name": "api", "namespace": "shop", "uid": "c"}, "spec": {"targetRef": target}});
    let primary = owned_by(
        &deployment("shop", "api-primary").with("/spec/replicas", 2),
        &canary,
    );
    commands.store(&[canary, primary.clone()]);
    let cluster = super::reviews::cluster_of(&Vec::from_iter(
        commands.api.lock().objects.values().cloned(),
    ));
    let request = commands.request_to_mutate(&primary, 8);
    assert_eq!(
        super::reviews::ask(&cluster, &commands.policy, &request).granted(8),
        3
    );
}

#[test]
fn a_workload_on_no_such_budget_costs_no_request_and_nor_does_a_scale_down() {
    let mut commands = shop("");
    let others = [
        deployment("shop", "plain"),
        deployment("shop", "other").annotated(USES, "small=10"),
    ];
    commands.store(&[budget("small", 1)]);
    commands.store(&others);
    let before = commands.api.lock().requests;
    for (name, replicas) in [("plain", 50), ("other", 50), ("web", 3)] {
        assert_eq!(commands.ask_for(0, name, replicas), replicas);
    }
    assert_eq!(commands.api.lock().requests, before);
}

#[test]
fn a_late_journal_still_cuts_and_a_broken_watch_lets_scaling_go_on() {
    let mut commands = shop("");
    commands.api.lock().is_journal_stuck = true;
    assert_eq!(commands.ask_for(0, "api", 8), 5);
    assert_eq!(commands.ask_for(0, "web", 8), 5);
    commands.replicas[0].replica.silence(&kinds::DEPLOYMENT);
    assert_eq!(commands.ask_for(0, "web", 8), 8);
}

#[test]
fn scale_ups_that_race_across_replicas_fill_the_capacity_and_never_pass_it() {
    let mut cuts = 0;
    for seed in 0..25 {
        let mut rng = Rng::with_seed(seed);
        let mut commands = Commands::new("");
        let apps: Vec<_> = (0..5)
            .map(|number| (format!("app-{number}"), rng.u64(1..8)))
            .collect();
        let mut replicas = [2; 5];
        commands.store(&[limiting()]);
        for (name, claim) in &apps {
            commands.store(&[
                running(name, *claim, 2),
                hpa("shop", name).with("/spec/maxReplicas", 30),
            ]);
        }
        let in_use = |replicas: &[u64]| {
            apps.iter()
                .zip(replicas)
                .map(|((_, claim), count)| claim * count)
                .sum::<u64>()
        };
        for _ in 0..6 {
            commands
                .replicas
                .iter()
                .for_each(|running| running.replica.deliver_all());
            let asked = replicas.map(|_| rng.u64(2..16));
            let mut reviews = Vec::new();
            for (position, (name, _)) in apps.iter().enumerate() {
                let request = commands
                    .request_to_mutate(&deployment("shop", name), asked[position])
                    .with("/uid", position.to_string());
                reviews.push(commands.replicas[rng.usize(..2)].review(
                    &commands.policy,
                    Journal::Used,
                    &request,
                ));
            }
            let mut replies = running::finish(&commands.api, &mut commands.replicas, reviews);
            rng.shuffle(&mut replies);
            let mut highest = replicas;
            let mut held_back = Vec::new();
            for reply in replies {
                let position: usize = reply.0.uid.parse().unwrap();
                let ((name, claim), granted) = (&apps[position], reply.granted(asked[position]));
                assert!(
                    granted >= asked[position].min(replicas[position]),
                    "seed {seed}"
                );
                held_back.extend((granted < asked[position]).then_some(*claim));
                highest[position] = highest[position].max(granted);
                replicas[position] = granted;
                commands.store(&[running(name, *claim, granted)]);
            }
            assert!(in_use(&highest) <= 100, "seed {seed}: {highest:?}");
            assert!(
                held_back.iter().all(|claim| in_use(&highest) + claim > 100),
                "seed {seed}: {highest:?}"
            );
            cuts += held_back.len();
        }
    }
    assert!(cuts > 100, "{cuts}");
}
