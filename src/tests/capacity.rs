//! The budget's invariant for `overcommit`, `shares` and `defaultPerReplica`.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use super::commands::{Commands, admitted, denied};
use super::ledger::key;
use super::objects::{CONTAINER, USES, Vary, budget, deployment, hpa};
use super::running::PAST_EXPIRY;

const APPS: [(&str, &str); 5] = [
    ("shop", "a"),
    ("shop", "b"),
    ("shop", "c"),
    ("reports-eu", "d"),
    ("reports-us", "e"),
];

fn matching(capacity: u64) -> Value {
    budget("db", capacity)
        .with("/spec/match", json!({"hosts": ["orders.db"]}))
        .with("/spec/defaultPerReplica", 4)
}

fn client(namespace: &str, name: &str) -> Value {
    deployment(namespace, name).with(
        &format!("{CONTAINER}/env"),
        json!([{"name": "DB_HOST", "value": "orders.db"}]),
    )
}

fn scaling(name: &str, min: u64, max: u64) -> Value {
    hpa("shop", name)
        .with("/spec/minReplicas", min)
        .with("/spec/maxReplicas", max)
}

#[derive(Clone)]
struct Stored {
    overcommit: u64,
    objects: BTreeMap<(String, String), Value>,
}

impl Stored {
    fn with(&self, objects: &[Value]) -> Stored {
        let mut next = self.clone();
        next.objects
            .extend(objects.iter().map(|object| (key(object), object.clone())));
        next
    }

    /// At its minimum and at its maximum.
    fn demand(&self, namespace: &str, name: &str) -> (u64, u64) {
        let Some(workload) = self.objects.get(&key(&deployment(namespace, name))) else {
            return (0, 0);
        };
        let env = &workload.pointer(CONTAINER).unwrap()["env"];
        let number = |text: &Value| text.as_str()?.trim_start_matches("db=").parse::<u64>().ok();
        let claim = match number(&workload["metadata"]["annotations"][USES]) {
            Some(claim @ 1..) => claim,
            _ if env[0]["value"] != "orders.db" => 0,
            _ => number(&env[1]["value"]).unwrap_or(4),
        };
        let (min, max) = match self.objects.get(&key(&hpa(namespace, name))) {
            Some(hpa) => (&hpa["spec"]["minReplicas"], &hpa["spec"]["maxReplicas"]),
            None => (&workload["spec"]["replicas"], &workload["spec"]["replicas"]),
        };
        (claim * min.as_u64().unwrap(), claim * max.as_u64().unwrap())
    }

    /// Each limit's name, total and capacity.
    fn limits(&self) -> Vec<(&'static str, u64, u64)> {
        let demands = APPS.map(|(namespace, name)| self.demand(namespace, name));
        let minimums: u64 = demands.iter().map(|(least, _)| least).sum();
        let mut limits = vec![
            (
                "whole",
                demands.iter().map(|(_, most)| most).sum(),
                100 * self.overcommit,
            ),
            ("share", demands[3].1 + demands[4].1, 60),
        ];
        if self.overcommit > 1 {
            limits.extend(demands.map(|(least, most)| ("peak", minimums - least + most, 100)));
        }
        limits
    }

    fn broken_by(&self, next: &Stored) -> Vec<&'static str> {
        let both = self.limits().into_iter().zip(next.limits());
        both.filter(|((_, before, _), (_, after, capacity))| after > before.max(capacity))
            .map(|((name, ..), _)| name)
            .collect()
    }
}

/// A workload that has no claim never gets one later, since that is the invariant's exception.
fn random_object(rng: &mut Rng, (namespace, name): (&str, &str), is_a_workload: bool) -> Value {
    if !is_a_workload {
        let min = rng.u64(1..7);
        return hpa(namespace, name)
            .with("/spec/minReplicas", min)
            .with("/spec/maxReplicas", min + rng.u64(..14));
    }
    let mut env = vec![
        json!({"name": "DB_HOST", "value": rng.choice(["orders.db", "orders.db", "other.db"])}),
    ];
    if rng.bool() {
        env.push(json!({"name": "DB_POOL", "value": rng.u8(1..8).to_string()}));
    }
    let workload = deployment(namespace, name)
        .with(&format!("{CONTAINER}/env"), env)
        .with("/spec/replicas", rng.u64(1..6));
    match name {
        "a" | "d" => workload,
        _ => workload.annotated(USES, &format!("db={}", rng.u8(..8))),
    }
}

#[test]
fn a_write_or_a_release_is_denied_exactly_when_it_takes_a_limit_past_its_capacity_or_further() {
    let mut denials = BTreeMap::<&str, usize>::new();
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let mut commands = Commands::new("revertWindow: 0s");
        let mut stored = Stored {
            overcommit: 1,
            objects: BTreeMap::new(),
        };
        for step in 0..90 {
            // A smaller overcommit leaves limits exceeded.
            if step % 30 == 0 {
                stored.overcommit = rng.u64(1..4);
                let shares = json!([{"namespaces": ["reports-*"], "capacity": 60}]);
                commands.store(&[matching(100)
                    .with("/spec/overcommit", stored.overcommit)
                    .with("/spec/shares", shares)]);
            }
            let app = rng.choice(APPS).unwrap();
            let is_a_workload = rng.bool();
            let objects = match app.1 {
                "c" => vec![
                    random_object(&mut rng, app, true),
                    random_object(&mut rng, app, false),
                ],
                _ => vec![random_object(&mut rng, app, is_a_workload)],
            };
            let next = stored.with(&objects);
            let broken = stored.broken_by(&next);
            let reply = match app.1 {
                "c" => commands.begin_release("c", "upgrade", step + 2, &objects),
                _ => commands.apply(&objects[0]),
            };
            assert_eq!(
                reply.0.allowed,
                broken.is_empty(),
                "seed {seed}, step {step}, {:?} -> {:?}: {reply:?}",
                stored.limits(),
                next.limits()
            );
            if let Some(limit) = broken.first() {
                denied(reply);
                *denials.entry(limit).or_default() += 1;
                continue;
            }
            for object in objects.iter().filter(|_| app.1 == "c") {
                admitted(commands.write_as_helm("c", object));
            }
            stored = next;
        }
    }
    assert!(
        denials.len() == 3 && denials.values().all(|count| *count > 10),
        "{denials:?}"
    );
}

fn overcommitted(policy: &str) -> Commands {
    let mut commands = Commands::new(policy);
    commands.store(&[matching(100).with("/spec/overcommit", 3)]);
    for name in ["a", "b", "c"] {
        commands.store(&[client("shop", name), scaling(name, 2, 10)]);
    }
    commands
}

#[test]
fn a_higher_maximum_and_anothers_higher_minimum_do_not_both_pass_while_one_is_pending() {
    let writes = [scaling("b", 2, 20), scaling("c", 4, 10)];
    for [first, second] in [[0, 1], [1, 0]] {
        let mut commands = overcommitted("");
        admitted(commands.ask(0, &writes[first]));
        assert!(denied(commands.ask(1, &writes[second])).contains("104 in all"));
        commands.wait(PAST_EXPIRY);
        admitted(commands.apply(&writes[second]));
    }
}

#[test]
fn a_revert_may_bring_back_a_minimum_that_did_not_fit_and_no_more() {
    let mut commands = overcommitted("");
    commands.store(&[scaling("a", 2, 20), scaling("b", 6, 10)]);
    admitted(commands.apply(&scaling("b", 2, 10)));
    let denial = denied(commands.apply(&scaling("b", 7, 10)));
    assert!(
        denial.contains("set minReplicas to 3 or less") && denial.contains("maximum of shop/a"),
        "{denial}"
    );
    admitted(commands.apply(&scaling("b", 6, 10)));
}

#[test]
fn whichever_write_makes_a_workload_match_is_judged() {
    let settings = |host: &str| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "api", "namespace": "shop"}, "data": {"DB_HOST": host}});
    let workload = deployment("shop", "api")
        .with(
            &format!("{CONTAINER}/envFrom"),
            json!([{"configMapRef": {"name": "api"}}]),
        )
        .with("/spec/replicas", 26);
    let orders = [
        vec![settings("orders.db"), workload.clone()],
        vec![workload.clone(), settings("orders.db")],
        vec![
            settings("other.db"),
            workload.clone(),
            settings("orders.db"),
        ],
    ];
    for mut writes in orders {
        let mut commands = Commands::new("");
        commands.store(&[matching(100)]);
        let last = writes.pop().unwrap();
        for object in &writes {
            admitted(commands.apply(object));
        }
        assert!(denied(commands.apply(&last)).contains("104"));
    }
}

#[test]
fn a_default_stops_no_first_claim_and_does_not_replace_a_larger_one_that_is_removed() {
    let mut commands = Commands::new("");
    let workload = client("shop", "api").with("/spec/replicas", 10);
    commands.store(&[matching(100), workload.clone()]);
    admitted(commands.apply(&workload.annotated(USES, "db=20")));
    admitted(commands.apply(&workload));
    denied(commands.apply(&client("shop", "other")));
    admitted(commands.apply(&workload.annotated(USES, "db=0")));
    admitted(commands.apply(&client("shop", "other").with("/spec/replicas", 15)));
    denied(commands.apply(&client("shop", "third")));
}
