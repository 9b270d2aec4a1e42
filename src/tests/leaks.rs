//! Ways past a budget that lead through a copy, a name or a default.

use serde_json::{Value, json};

use super::commands::{Commands, admitted, denied, in_release, using};
use super::objects::{CONTAINER, USES, Vary, budget, deployment, owned_by};
use super::scale_ups::running;

fn with_a_default() -> Value {
    budget("db", 100)
        .with("/spec/match", json!({"hosts": ["orders.db"]}))
        .with("/spec/defaultPerReplica", 10)
}

#[test]
fn scaling_flaggers_primary_by_hand_is_held_to_the_budget() {
    let canary = json!({"apiVersion": "flagger.app/v1beta1", "kind": "Canary", "metadata": {"name": "api", "namespace": "shop"},
        "spec": {"targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "api"}}});
    let primary = owned_by(&running("api-primary", 10, 5), &canary);
    let mut commands = Commands::new("");
    commands.store(&[canary, running("api", 10, 0), primary.clone()]);
    denied(commands.scale(&primary, 11));
    admitted(commands.scale(&primary, 10));
}

#[test]
fn an_account_is_a_controller_by_its_own_name_and_not_by_its_namespace() {
    let api = running("api", 10, 2);
    for (account, field_manager, is_admitted) in [
        ("makeda:deploy", "", false),
        ("keda-demo:ci", "", false),
        ("shop:makeda", "", false),
        ("shop:ci", "keda-demo", false),
        ("autoscaling:keda-operator", "", true),
        ("autoscaling:prod-flagger", "", true),
        ("autoscaling:operator", "keda", true),
    ] {
        let mut commands = Commands::new("");
        commands.store(std::slice::from_ref(&api));
        let request = commands
            .request_to_mutate(&api, 50)
            .with("/mayBePatched", false)
            .with("/options/fieldManager", field_manager)
            .with(
                "/userInfo/username",
                format!("system:serviceaccount:{account}"),
            );
        let reply = commands.review_on(0, &request);
        assert_eq!(reply.0.allowed, is_admitted, "{account}: {reply:?}");
    }
}

#[test]
fn a_first_claim_does_not_hide_a_larger_pool_that_the_default_counted() {
    let with_pool = |size: &str| {
        let env = json!([{"name": "DB_HOST", "value": "orders.db"}, {"name": "DB_POOL_SIZE", "value": size}]);
        deployment("shop", "api")
            .with("/spec/replicas", 5)
            .with(&format!("{CONTAINER}/env"), env)
    };
    let mut commands = Commands::new("");
    commands.store(&[with_a_default(), with_pool("10")]);
    denied(commands.apply(&with_pool("50").annotated(USES, "db=50")));
    admitted(commands.apply(&with_pool("10").annotated(USES, "db=50")));
}

#[test]
fn a_workload_counts_once_the_config_map_that_pointed_it_elsewhere_is_gone() {
    let host = |name: &str, host: &str| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "shop"}, "data": {"DB_HOST": host}});
    let imports = json!([{"configMapRef": {"name": "base"}}, {"configMapRef": {"name": "over", "optional": true}}]);
    let reader = deployment("shop", "reader")
        .with("/spec/replicas", 8)
        .with(&format!("{CONTAINER}/envFrom"), imports);
    let over = host("over", "other.db");
    let mut commands = Commands::new("");
    commands.store(&[
        with_a_default(),
        host("base", "orders.db"),
        reader,
        in_release("shop", &over),
        in_release("shop", &using("api", 20)),
    ]);
    let refusal = denied(commands.begin_release("shop", "upgrade", 2, &[using("api", 50)]));
    assert!(refusal.contains("130"), "{refusal}");
    admitted(commands.begin_release("shop", "upgrade", 2, &[over, using("api", 50)]));
}
