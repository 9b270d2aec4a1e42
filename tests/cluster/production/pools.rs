//! Pools in ConfigMaps, under the shipped permissions and on two replicas.

use serde_json::json;

use super::wait_for;
use crate::harness::installation::{Installation, assert_one_is_denied, path, unreviewed, via};
use crate::support::objects::{budget, hpa, pool_in_config_map, pool_in_env, pool_settings};

#[test]
fn a_config_map_and_a_neighbour_that_arrive_together_cannot_overspend() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    for round in 0..10 {
        let name = format!("pools-together-{round}");
        installation.add_namespace(&name);
        installation.store(&unreviewed(&budget(&name, 100)));
        installation.store(&hpa(&name, "api"));
        installation.store(&via(round, &pool_in_config_map(&name, "api", &name)));
        let answers = installation.create_together(&[
            via(round / 2, &pool_settings(&name, "api", 10)),
            via(round / 4, &pool_in_env(&name, "mail", &name, 60)),
        ]);
        assert_one_is_denied(&answers, "budget-exceeded");
    }
    installation.assert_all_were_judged();
}

#[test]
fn the_status_and_the_gauges_follow_an_edit_that_no_replica_reviewed() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    let name = "pools-status";
    installation.add_namespace(name);
    let (budget, settings) = (budget(name, 500), pool_settings(name, "api", 10));
    for object in [
        &budget,
        &settings,
        &hpa(name, "api"),
        &pool_in_config_map(name, "api", name),
        &pool_in_env(name, "mail", name, 70),
    ] {
        installation.store(&unreviewed(object));
    }
    let consumer = |workload, demand| json!({"namespace": name, "kind": "Deployment", "name": workload, "demand": demand});
    let largest = || installation.get(&path(&budget))["status"]["largestConsumers"].take();
    wait_for(
        "the status lists both",
        json!([consumer("mail", 70), consumer("api", 60)]),
        largest,
    );

    installation.patch(&path(&settings), &json!({"data": {"DB_POOL": "20"}}));
    wait_for(
        "the status follows",
        json!([consumer("api", 120), consumer("mail", 70)]),
        largest,
    );
    let gauge = |gauge| {
        installation
            .metric(&format!(r#"budget_{gauge}{{budget="{name}"}}"#))
            .into_iter()
            .max()
    };
    wait_for("the gauges follow", [Some(500), Some(190)], || {
        ["capacity", "claimed"].map(gauge)
    });
}
