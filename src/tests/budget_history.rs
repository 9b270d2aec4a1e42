//! Verdicts on a budget that depend on what happened earlier: reverts, removed claims and releases in progress.

use std::time::Duration;

use fastrand::Rng;
use serde_json::Value;

use super::commands::{Commands, admitted, denied, in_release, using};
use super::objects::{
    USES, Vary, budget, deployment, hpa, pool_in_config_map, pool_settings, scaled_object,
};
use super::running::PAST_EXPIRY;
use super::verdicts::exempt;

const BUDGET: &str = "budget-exceeded";
const MAX: &str = "/spec/maxReplicas";

fn pooled(name: &str, pool: u64, max: u64) -> [Value; 2] {
    [
        deployment("shop", name).annotated(USES, &format!("db={pool}")),
        hpa("shop", name).with(MAX, max),
    ]
}

fn installed(commands: &mut Commands, name: &str, objects: &[Value]) {
    commands.store(&Vec::from_iter(
        objects.iter().map(|object| in_release(name, object)),
    ));
}

#[test]
fn the_revert_of_a_commit_restores_each_consumer_that_it_lowered_and_no_other() {
    let mut commands = Commands::new("");
    commands.store(&[using("a", 70), using("b", 60)]);
    admitted(commands.apply(&using("a", 30)));
    admitted(commands.apply(&using("b", 20)));
    denied(commands.apply(&using("c", 51)));
    admitted(commands.apply(&using("a", 70)));
    denied(commands.apply(&using("b", 61)));
    admitted(commands.apply(&using("b", 60)));
}

#[test]
fn whoever_took_the_room_has_no_revert_of_their_own() {
    let mut commands = Commands::new("");
    commands.store(&[using("a", 120)]);
    for object in [
        using("a", 20),
        using("b", 80),
        using("b", 70),
        using("a", 30),
    ] {
        admitted(commands.apply(&object));
    }
    denied(commands.apply(&using("b", 80)));
}

#[test]
fn what_an_exemption_let_in_is_not_tolerated_once_that_is_gone() {
    let mut commands = Commands::new("");
    commands.store(&[using("a", 120)]);
    let waived =
        exempt(&using("a", 600), BUDGET).annotated("scaleguard.dev/ignore-until", "2099-01-01");
    for object in [waived, using("a", 600), using("a", 50)] {
        admitted(commands.apply(&object));
        commands.wait(PAST_EXPIRY);
    }
    denied(commands.apply(&using("a", 121)));
    admitted(commands.apply(&using("a", 120)));
}

#[test]
fn a_removed_claim_counts_until_the_window_ends_or_its_workload_goes() {
    let endings: [fn(&mut Commands); 3] = [
        |commands| commands.wait(Duration::from_hours(24)),
        |commands| commands.delete(&using("a", 90)),
        |commands| _ = admitted(commands.apply(&using("a", 90).annotated(USES, "db=0"))),
    ];
    for end in endings {
        let mut commands = Commands::new("");
        commands.store(&[using("a", 90)]);
        let removal = commands.apply(&using("a", 90).without("/metadata/annotations"));
        assert!(removal.only_warns("budget-claim-stale"), "{removal:?}");
        commands.wait(Duration::from_hours(23));
        let denial = denied(commands.apply(&using("b", 11)));
        assert!(
            denial.contains("shop/a has 90 from a removed claim"),
            "{denial}"
        );
        end(&mut commands);
        admitted(commands.apply(&using("b", 100)));
    }
}

#[test]
fn a_claim_is_removed_with_its_amount_even_if_its_config_map_was_not_read_yet() {
    for is_deleted in [true, false] {
        let mut commands = Commands::new("");
        let workload = pool_in_config_map("shop", "a", "db").without("/metadata/annotations");
        let claiming = hpa("shop", "a").annotated(USES, "db=env.DB_POOL");
        commands.store(&[pool_settings("shop", "a", 10)]);
        admitted(commands.apply(&using("other", 1)));
        commands.store(&[workload, claiming.clone()]);
        if is_deleted {
            commands.delete(&claiming);
        } else {
            admitted(commands.apply(&hpa("shop", "a")));
        }
        denied(commands.apply(&using("b", 90)));
    }
}

#[test]
fn a_claim_that_held_no_room_is_gone_once_it_is_removed() {
    let mut commands = Commands::new("");
    let closed = budget("closed", 100).with("/spec/namespaces/-", "other");
    commands.store(&[
        closed,
        using("a", 5).annotated(USES, "closed=1, misspelt=1"),
    ]);
    admitted(commands.apply(&using("a", 5)));
    let reply = admitted(commands.apply(&using("a", 6)));
    assert!(reply.warnings().is_empty(), "{reply:?}");
}

#[test]
fn the_claim_of_an_hpa_that_keda_takes_over_stays_on_the_workload() {
    let mut commands = Commands::new("");
    commands.store(&[
        deployment("shop", "a"),
        hpa("shop", "a").annotated(USES, "db=10"),
    ]);
    let successor = scaled_object("shop", "a")
        .annotated("scaledobject.keda.sh/transfer-hpa-ownership", "true")
        .with("/spec/advanced/horizontalPodAutoscalerConfig/name", "a");
    denied(commands.apply(&successor.with("/spec/maxReplicaCount", 11)));
    admitted(commands.apply(&successor));
    denied(commands.apply(&using("b", 41)));
}

#[test]
fn a_release_in_progress_holds_its_room_until_it_fails_or_stalls() {
    for fails in [true, false] {
        let mut commands = Commands::new("");
        installed(&mut commands, "a", &pooled("a", 10, 2));
        let larger = pooled("a", 10, 9);
        admitted(commands.begin_release("a", "upgrade", 2, &larger));
        let by_kubectl = denied(commands.apply(&using("b", 50)));
        let by_helm = denied(commands.begin_release("b", "install", 1, &[using("b", 50)]));
        for denial in [by_kubectl, by_helm] {
            assert!(
                denial.contains("release shop/a is in progress")
                    && denial.contains("Retry when it has finished, or in"),
                "{denial}"
            );
        }
        if fails {
            commands.fail_release("a", 2);
        } else {
            commands.wait(PAST_EXPIRY);
        }
        admitted(commands.apply(&using("b", 50)));
        denied(commands.write_as_helm("a", &larger[1]));
    }
}

#[test]
fn twenty_upgrades_that_keep_their_demand_pass_in_any_order_in_a_full_budget() {
    for seed in 0..4 {
        let mut rng = Rng::with_seed(seed);
        let mut commands = Commands::new("");
        commands.store(&[using("rest", 20)]);
        let mut releases = Vec::new();
        for name in (0..20).map(|number| format!("app-{number}")) {
            let mut shapes = [pooled(&name, 1, 4), pooled(&name, 2, 2)];
            rng.shuffle(&mut shapes);
            let [old, new] = shapes;
            installed(&mut commands, &name, &old);
            releases.push((name, new, 0));
        }
        while !releases.is_empty() {
            let position = rng.usize(..releases.len());
            let (name, objects, step) = &mut releases[position];
            admitted(match *step {
                0 => commands.begin_release(name, "upgrade", 2, objects),
                step => commands.write_as_helm(name, &objects[step - 1]),
            });
            *step += 1;
            if *step == 3 {
                releases.remove(position);
            }
            // With half the seeds, hooks take long between the Secret and the first write.
            if seed % 2 == 1 && releases.iter().all(|(_, _, step)| *step < 2) {
                commands.wait(PAST_EXPIRY);
            }
        }
    }
}

#[test]
fn only_a_rollback_deletes_what_a_failed_upgrade_created() {
    let workload = deployment("shop", "a");
    let with_keda = [workload.clone(), scaled_object("shop", "a")];
    for (first, fails, stays) in [
        ("upgrade", true, true),
        ("upgrade", false, false),
        ("install", true, false),
    ] {
        let mut commands = Commands::new("");
        installed(&mut commands, "a", std::slice::from_ref(&workload));
        admitted(commands.begin_release("a", first, 2, &[workload.clone(), hpa("shop", "a")]));
        admitted(commands.write_as_helm("a", &hpa("shop", "a")));
        if fails {
            commands.fail_release("a", 2);
        }
        commands.wait(Duration::from_hours(48));
        admitted(commands.apply(&using("other", 1)));
        let reply = commands.begin_release("a", "upgrade", 3, &with_keda);
        assert_eq!(
            reply.denies("autoscaler-conflict"),
            stays,
            "{first} {fails}: {reply:?}"
        );
        if stays {
            admitted(commands.begin_release("a", "rollback", 3, &with_keda));
            admitted(commands.write_as_helm("a", &with_keda[1]));
        }
    }
}
