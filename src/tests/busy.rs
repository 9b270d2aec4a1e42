//! Verdicts while the journal is late or crowded, and after a restore of etcd.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};

use super::commands::{Commands, admitted, denied, in_release, using};
use super::fake_cluster::{id_of, raw};
use super::objects::{CONTAINER, Vary, deployment, hpa, scaled_object};
use super::reviews::Reply;
use crate::admission::journal::stored::Packed;
use crate::admission::state::{ClusterState, Observed};
use crate::model::kinds;

const WINDOW: &str = "/spec/behavior/scaleDown/stabilizationWindowSeconds";
const SHORT: &str = "scale-down-stabilization-short";

fn is_unjudged(reply: &Reply) -> bool {
    reply.0.allowed && reply.warnings()[0].contains("without a full check")
}

/// From now on no update of the journal gets an answer, and the round of the first replica waits for one.
fn stall(commands: &mut Commands) {
    commands.api.lock().is_journal_stuck = true;
    assert!(is_unjudged(&commands.ask(0, &deployment("other", "first"))));
}

#[test]
fn a_late_journal_denies_what_the_cache_shows_and_says_to_retry() {
    for fails_reads in [false, true] {
        let mut commands = Commands::new("");
        commands.store(&[
            using("a", 90),
            deployment("shop", "api"),
            hpa("shop", "api"),
        ]);
        stall(&mut commands);
        commands.api.lock().fails_reads = fails_reads;

        let denial = denied(commands.ask(0, &using("b", 11)));
        assert!(denial.contains("allows this write, retry"), "{denial}");
        assert!(
            commands
                .ask(0, &scaled_object("shop", "api"))
                .denies("autoscaler-conflict")
        );
        assert!(is_unjudged(&commands.ask(0, &using("b", 10))));
    }
}

#[test]
fn a_late_journal_denies_a_whole_release() {
    let mut commands = Commands::new("");
    commands.api.lock().is_journal_stuck = true;
    for replica in 0..2 {
        commands.ask(replica, &deployment("other", "first"));
    }
    denied(commands.begin_release("a", "install", 1, &[using("a", 101)]));
}

#[test]
fn a_late_write_counts_on_its_replica_at_once_and_on_the_other_once_the_journal_works() {
    let mut commands = Commands::new("");
    stall(&mut commands);
    assert!(is_unjudged(&commands.ask(0, &using("a", 60))));
    denied(commands.ask(0, &using("b", 60)));

    commands.api.lock().is_journal_stuck = false;
    commands.idle_for(Duration::from_secs(6));
    denied(commands.ask(1, &using("b", 60)));
}

#[test]
fn a_late_journal_still_knows_of_reverts_and_removed_claims() {
    let mut commands = Commands::new("");
    let faulty = hpa("shop", "api").with(WINDOW, 30);
    commands.store(&[faulty.clone(), using("a", 90)]);
    admitted(commands.apply(&hpa("shop", "api")));
    admitted(commands.apply(&using("a", 90).without("/metadata/annotations")));
    stall(&mut commands);
    assert!(commands.ask(0, &faulty).only_warns(SHORT));
    denied(commands.ask(0, &using("b", 11)));
}

#[test]
fn what_may_be_a_rollback_passes_only_while_that_cannot_be_read_and_never_past_a_budget() {
    let mut commands = Commands::new("");
    let workload = using("api", 1);
    commands.store(&[workload.clone(), hpa("shop", "api")]);
    stall(&mut commands);
    let bare = workload.without(&format!("{CONTAINER}/resources"));
    assert!(commands.ask(0, &bare).denies("cpu-request-missing"));

    commands.api.lock().fails_reads = true;
    denied(commands.ask(0, &bare.annotated("scaleguard.dev/uses", "db=50")));
    assert!(commands.ask(0, &bare).only_warns("cpu-request-missing"));
}

#[test]
fn with_a_stale_cache_and_no_reads_only_an_error_of_the_object_alone_denies() {
    let mut commands = Commands::new("");
    let slow = deployment("shop", "api").annotated("scaleguard.dev/warm-up", "2m");
    commands.store(&[slow, using("a", 90)]);
    stall(&mut commands);
    commands.replicas[0].replica.silence(&kinds::HPA);
    commands.api.lock().fails_reads = true;

    let no_window = hpa("shop", "api").with(WINDOW, 0);
    assert!(commands.ask(0, &no_window).denies(SHORT));
    let owner = json!([{"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "name": "api", "controller": true}]);
    for (rule, object) in [
        (SHORT, hpa("shop", "api").with(WINDOW, 90)),
        (SHORT, no_window.with("/metadata/ownerReferences", owner)),
        ("budget-exceeded", using("b", 11)),
    ] {
        let reply = commands.ask(0, &object);
        assert!(reply.only_warns(rule) && is_unjudged(&reply), "{reply:?}");
    }
}

#[test]
fn a_denial_names_the_pending_write_that_would_make_room() {
    let mut commands = Commands::new("");
    commands.store(&[using("a", 90)]);
    admitted(commands.ask(0, &using("a", 10)));
    let denial = denied(commands.ask(1, &using("b", 50)));
    assert!(
        denial.contains("Deployment a was admitted just now") && denial.contains("Retry"),
        "{denial}"
    );
}

/// A Deployment with this many labels that do not compress.
fn bulky(rng: &mut Rng, labels: usize) -> Value {
    let mut object = deployment("noisy", &format!("app-{}", rng.u64(..)));
    for _ in 0..labels {
        let key = format!("k{:x}", rng.u128(..));
        object["spec"]["template"]["metadata"]["labels"][key] =
            format!("{:x}", rng.u128(..)).into();
    }
    object
}

#[test]
fn refused_writes_of_one_namespace_push_out_nothing_of_anothers() {
    // The first fills the Lease, the second could never fit in it, and the third only lingers.
    for (count, labels, pause) in [(12, 500, 0), (1, 40_000, 0), (25, 100, 1)] {
        let mut rng = Rng::with_seed(count);
        let mut commands = Commands::new("");
        admitted(commands.ask(0, &using("a", 60)));
        let mut warned = 0;
        for _ in 0..count {
            let reply = admitted(commands.ask(1, &bulky(&mut rng, labels)));
            warned += reply
                .warnings()
                .iter()
                .filter(|line| line.contains("too many pending writes"))
                .count();
            commands.wait(Duration::from_secs(pause));
        }
        assert_eq!(warned > 0, pause == 0, "{labels} labels");
        assert!(commands.api.lock().journal().pending.len() <= count as usize * 3 / 4 + 1);
        denied(commands.apply(&using("b", 41)));
        admitted(commands.apply(&using("b", 40)));
    }
}

#[test]
fn fixes_and_releases_of_one_namespace_push_out_nothing_of_anothers() {
    let mut commands = Commands::new("");
    let faulty = hpa("shop", "api").with(WINDOW, 30);
    commands.store(std::slice::from_ref(&faulty));
    admitted(commands.apply(&hpa("shop", "api")));
    admitted(commands.begin_release("a", "install", 1, &[using("a", 60)]));

    let mut journal = commands.api.lock().journal();
    let (mut error, mut plan) = (
        journal.recently_fixed.0[0].clone(),
        journal.plans.0[0].clone(),
    );
    error.identity.owner = id_of(&hpa("noisy", "earlier"));
    journal.recently_fixed.0.resize(500, error);
    plan.release.namespace = "noisy".into();
    plan.end.demands.clear();
    plan.objects = vec![plan.objects[0].moved_to(&"noisy".into()); 100];
    for number in 0..12 {
        plan.release.name = number.to_string().into();
        journal.plans.replace(plan.clone());
    }
    journal.revision += 1;
    Packed::of(journal)
        .0
        .write_to(&mut commands.api.lock().annotations);
    commands.store(&[hpa("noisy", "api").with(WINDOW, 30)]);
    admitted(commands.apply(&hpa("noisy", "api")));

    assert_eq!(commands.api.lock().journal().recently_fixed.0.len(), 500);
    assert!(commands.apply(&faulty).only_warns(SHORT));
    denied(commands.apply(&using("b", 41)));
}

#[test]
fn a_failed_release_gives_back_the_room_of_the_write_that_was_refused() {
    let mut commands = Commands::new("");
    admitted(commands.begin_release("a", "install", 1, &[using("a", 90)]));
    admitted(commands.ask(0, &in_release("a", &using("a", 90))));
    denied(commands.apply(&using("b", 50)));
    commands.fail_release("a", 1);
    admitted(commands.apply(&using("b", 50)));
}

#[test]
fn a_journal_that_is_ahead_of_the_api_server_is_repaired_and_keeps_its_entries() {
    for waits_for_a_write in [true, false] {
        let mut commands = Commands::new("");
        admitted(commands.ask(0, &using("a", 60)));
        let mut journal = commands.api.lock().journal();
        journal
            .stored_up_to
            .extend(["Deployment", "Job"].map(|kind| (kind.into(), 9000)));
        journal.revision += 1;
        Packed::of(journal)
            .0
            .write_to(&mut commands.api.lock().annotations);

        if waits_for_a_write {
            admitted(commands.apply(&using("b", 40)));
        } else {
            commands.idle_for(Duration::from_secs(16));
        }
        assert!(
            commands
                .api
                .lock()
                .journal()
                .stored_up_to
                .values()
                .all(|version| *version < 9000)
        );
        denied(commands.apply(&using("b", 41)));
    }
}

#[test]
fn a_list_replaces_what_was_known_before_it_and_nothing_that_was_heard_since() {
    let at = |name: &str, version: u64| {
        let object = using(name, version).with("/metadata/uid", name);
        let object = object.with("/metadata/resourceVersion", version.to_string());
        Observed::of(&kinds::DEPLOYMENT, &raw(&object))
    };
    let id = |name| id_of(&using(name, 0));
    let mut state = ClusterState::default();
    for name in [
        "reverted",
        "deleted-before",
        "created-later",
        "changed",
        "deleted-since",
    ] {
        state.observe(at(name, 50));
    }
    state.observe_deletion(&id("deleted-before"), &"deleted-before".into(), Some(60));

    let began = state.moment();
    state.observe(at("changed", 70));
    state.observe(at("new", 71));
    state.observe_deletion(&id("deleted-since"), &"deleted-since".into(), Some(72));
    for name in ["reverted", "deleted-before", "changed", "deleted-since"] {
        state.observe_read(at(name, 10), began);
    }
    // A snapshot that is restored with a raised revision lists its old objects at a later version than any before.
    state.finish_list(&kinds::DEPLOYMENT, began, 1_000_000);

    let replicas = |object: &Arc<crate::model::object::Object>| {
        (
            object.meta.id.name.to_string(),
            object.replicas().unwrap().0,
        )
    };
    let mut known: Vec<_> = state.index.objects().map(replicas).collect();
    known.sort();
    let expected = [
        ("changed", 70),
        ("deleted-before", 10),
        ("new", 71),
        ("reverted", 10),
    ];
    assert_eq!(
        known,
        expected.map(|(name, replicas)| (name.to_owned(), replicas))
    );
}
