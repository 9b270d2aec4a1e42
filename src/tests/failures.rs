//! What admission answers when it cannot judge a write.

use std::sync::Arc;

use serde_json::json;

use super::commands::{Commands, admitted, denied, using};
use super::objects::{Vary, deployment, hpa};
use super::reviews::{ask, create, policy, update};
use super::running::{self, Journal};
use crate::admission::cluster::Cluster;
use crate::admission::state::ClusterState;
use crate::rules::Check;

struct Panicking;

impl Cluster for Panicking {
    fn now(&self) -> jiff::Timestamp {
        jiff::Timestamp::UNIX_EPOCH
    }

    fn with_state<T>(&self, _: impl FnOnce(&ClusterState) -> T) -> T {
        panic!("a bug");
    }
}

#[test]
fn a_panic_while_decoding_or_judging_admits_with_a_warning() {
    // Decoding a write to `/scale` reads the workload from the cluster, so there the panic comes before any rule runs.
    let scale = json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "api", "namespace": "shop"}});
    let deployments = create(&deployment("shop", "api"))["resource"].clone();
    let while_decoding = update(&scale, &scale)
        .with("/resource", deployments)
        .with("/subResource", "scale");
    let while_judging = create(&hpa("shop", "api"));
    for request in [while_decoding, while_judging] {
        let reply = ask(&Panicking, &policy(""), &request);
        assert!(reply.0.allowed);
        assert_eq!(
            reply.warnings(),
            ["scaleguard: admitted without a full check: an internal error"]
        );
    }
}

#[test]
fn a_panic_in_a_round_affects_only_the_write_that_sets_it_off() {
    static PANICS: [Check; 1] = [Check::ScaleTarget(|_, resolved, _| {
        assert_ne!(resolved.target.id.name, "cursed");
    })];
    let mut commands = Commands::new("");
    let rules = &mut Arc::make_mut(&mut commands.policy).rules;
    rules.replace_checks("target-not-found", &PANICS);
    let requests = [using("a", 60), using("cursed", 1), using("b", 60)]
        .map(|object| commands.request_for(&object));
    let review = |request| commands.replicas[0].review(&commands.policy, Journal::Used, request);
    let reviews = requests.iter().map(review).collect();

    let replies = running::finish(&commands.api, &mut commands.replicas, reviews);
    let [first, cursed, second] = replies.try_into().unwrap();
    assert!(admitted(first).warnings().is_empty());
    assert_eq!(
        admitted(cursed).warnings(),
        ["scaleguard: admitted without a full check: an internal error"]
    );
    denied(second);
}
