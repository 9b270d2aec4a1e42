//! The webhook keeps of the variables only what a rule reads, and still comes to the verdicts that it would with all of them.

use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};

use super::commands::{Commands, admitted, denied, in_release, using};
use super::objects::{CONTAINER, USES, Vary, budget, deployment, hpa};
use super::reviews::{ask, cluster_of, policy};
use super::running::PAST_EXPIRY;
use crate::admission::cluster::{Cluster, LiveCluster};
use crate::admission::journal::stored;

const PASSWORD: &str = "731946285";

fn with_env(env: Value) -> Value {
    deployment("shop", "api").with(&format!("{CONTAINER}/env"), env)
}

fn sized(size: &str) -> Value {
    with_env(json!([{"name": "DB_PASSWD", "value": PASSWORD}, {"name": "SIZE", "value": size}]))
}

fn claiming(max: u64) -> Value {
    hpa("shop", "api")
        .with("/spec/maxReplicas", max)
        .annotated(USES, "db=env.SIZE")
}

fn in_memory(commands: &Commands) -> String {
    let caches = commands.replicas.iter().map(|running| {
        running.replica.deliver_all();
        running
            .replica
            .with_state(|state| format!("{:?}", state.index))
    });
    caches.collect()
}

fn in_the_journal(commands: &Commands) -> String {
    String::from_utf8(stored::to_json(&commands.api.lock().journal())).unwrap()
}

/// A workload and its ConfigMap that give the variable `name` a number by one of the ways there are, beside passwords.
fn random_source(rng: &mut Rng, name: &str) -> [Value; 2] {
    let size = rng.u8(1..40).to_string();
    let mut env = vec![
        json!({"name": "REDIS_AUTH", "value": PASSWORD}),
        json!({"name": "PIN", "value": format!("{PASSWORD}$(REDIS_AUTH)")}),
    ];
    let mut data = json!({"DB_PASSWD": PASSWORD});
    let mut imports = json!([]);
    let holder = if rng.bool() { name } else { "DB_OTHER" };
    match rng.u8(..4) {
        0 => env.push(json!({"name": holder, "value": size})),
        1 => {
            data["size"] = size.into();
            env.push(json!({"name": holder, "valueFrom": {"configMapKeyRef": {"name": "api", "key": "size"}}}));
        }
        way => {
            let (prefix, key) = holder.split_at(if way == 2 { 0 } else { 3 });
            data[key] = size.into();
            imports = json!([{"prefix": prefix, "configMapRef": {"name": "api"}}]);
        }
    }
    if holder != name {
        env.push(json!({"name": name, "value": "$(DB_OTHER)"}));
    }
    [
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "api", "namespace": "shop"}, "data": data}),
        with_env(env.into()).with(&format!("{CONTAINER}/envFrom"), imports),
    ]
}

#[test]
fn no_denial_depends_on_what_was_dropped_and_no_password_is_kept() {
    let mut denials = 0;
    for seed in 0..120 {
        let mut rng = Rng::with_seed(seed);
        let name = rng.choice(["DB_POOL", "DB_SIZE"]).unwrap();
        let amount = format!("env.{name}{}", rng.choice(["", " ?? 1"]).unwrap());
        let mut objects = Vec::from(random_source(&mut rng, name));
        objects.push(hpa("shop", "api").with("/spec/maxReplicas", 4));
        let claim_on = |object: &Value| object.annotated(USES, &format!("db={amount}"));
        match rng.u8(..3) {
            0 => objects[1] = claim_on(&objects[1]),
            1 => objects[2] = claim_on(&objects[2]),
            _ => {
                let consumer = json!({"namespace": "shop", "kind": "Deployment", "name": "api", "perReplicaFrom": amount});
                objects.push(budget("db", 100).with("/spec/consumers/-", consumer));
            }
        }
        rng.shuffle(&mut objects);
        // Whether the others fit depends on a total that each replica must have come to in full.
        objects.extend([using("b", 30), using("c", 30)]);
        objects.extend(random_source(&mut rng, name).into_iter().take(1));

        let mut commands = Commands::new("revertWindow: 0s");
        for object in &objects {
            let everything = cluster_of(&Vec::from_iter(
                commands.api.lock().objects.values().cloned(),
            ));
            let expected = ask(&everything, &policy(""), &commands.request_for(object));
            let reply = commands.apply(object);
            assert_eq!(
                reply.0.allowed, expected.0.allowed,
                "seed {seed}: {reply:?}\n{expected:?}"
            );
            denials += usize::from(reply.denies("budget-exceeded"));
            assert!(!in_the_journal(&commands).contains(PASSWORD), "seed {seed}");
            assert!(!in_memory(&commands).contains(PASSWORD), "seed {seed}");
        }
    }
    assert!(denials > 40, "{denials}");
}

#[test]
fn a_number_is_kept_only_while_a_claim_reads_it() {
    let mut commands = Commands::new("revertWindow: 0s");
    admitted(commands.apply(&sized("17")));
    assert!(!in_memory(&commands).contains("Number(17)"));
    admitted(commands.apply(&claiming(5)));
    assert!(in_memory(&commands).contains("Number(17)"));

    commands.delete(&claiming(5));
    commands.wait(Duration::from_secs(121));
    for running in &commands.replicas {
        running.replica.deliver_all();
        running.replica.update_state(|state| state.drop_unwanted());
    }
    assert!(!in_memory(&commands).contains("Number(17)"));
}

#[test]
fn variables_that_no_rule_reads_add_nothing_to_a_pending_write() {
    let bytes_with = |count: usize| {
        let variable = |number: usize| json!({"name": format!("SETTING_{number}"), "value": number.to_string()});
        let mut commands = Commands::new("");
        admitted(commands.apply(&with_env((0..count).map(variable).collect())));
        commands.api.lock().journal().pending[0].bytes
    };
    assert_eq!(bytes_with(1), bytes_with(100));
}

#[test]
fn a_claim_waits_for_a_pending_write_whose_value_the_journal_lacks() {
    let mut commands = Commands::new("");
    admitted(commands.ask(0, &sized("50")));
    let denial = denied(commands.ask(1, &claiming(5)));
    assert!(
        denial.contains("a pending write of Deployment api may change it"),
        "{denial}"
    );
    commands.wait(PAST_EXPIRY);
    admitted(commands.ask(1, &claiming(5)));
}

#[test]
fn a_pending_claim_counts_on_a_replica_that_had_dropped_its_number() {
    let mut commands = Commands::new("");
    commands.store(&[sized("18")]);
    admitted(commands.ask(0, &claiming(5)));
    denied(commands.ask(1, &using("b", 11)));
    denied(commands.ask(1, &sized("21")));
}

#[test]
fn a_release_is_compared_with_numbers_that_only_its_own_claim_reads() {
    for (size, max, passes) in [
        ("30", 5, true),
        ("31", 5, false),
        ("30", 6, false),
        ("10", 10, true),
    ] {
        let mut commands = Commands::new("");
        let running = [sized("30"), claiming(5).without("/metadata/annotations")];
        commands.store(&running.map(|object| in_release("api", &object)));
        let objects = [sized(size), claiming(max)];
        let reply = commands.begin_release("api", "upgrade", 2, &objects);
        assert_eq!(reply.0.allowed, passes, "{size} x {max}: {reply:?}");
        assert!(!in_the_journal(&commands).contains(PASSWORD));
        if passes {
            for object in &objects {
                admitted(commands.write_as_helm("api", object));
            }
            admitted(commands.apply(&deployment("shop", "other")));
            assert!(
                commands.api.lock().journal().plans.0.is_empty(),
                "{size} x {max}"
            );
        }
    }
}
