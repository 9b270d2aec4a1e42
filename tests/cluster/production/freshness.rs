//! No verdict comes from a stale cache, and no live read is wasted.

use serde_json::json;

use super::{CONFLICT, MAX};
use crate::harness::installation::{Installation, assert_one_is_denied, path, unreviewed, via};
use crate::support::objects::{Vary, deployment, hpa, scaled_object};

#[test]
fn back_to_back_pairs_on_two_replicas_are_judged_right_while_the_watches_stall() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    let namespace = |pair: usize| format!("pairs-{}", pair / 10);
    let is_mended = |pair: usize| pair % 3 == 2;
    for pair in 0..200 {
        if pair % 10 == 0 {
            installation.add_namespace(&namespace(pair));
        }
        let sound = deployment(&namespace(pair), &format!("app-{pair}"));
        let bare = sound.without("/spec/template/spec/containers/0/resources");
        installation.store(&via(pair, if is_mended(pair) { &bare } else { &sound }));
    }
    installation.network.stall_watches();

    let reviews = installation.growth("reviews_total", || {
        for pair in 0..200 {
            let (namespace, name) = (namespace(pair), format!("app-{pair}"));
            let (hpa, keda) = (hpa(&namespace, &name), scaled_object(&namespace, &name));
            if is_mended(pair) {
                let mended = deployment(&namespace, &name);
                installation.patch(&path(&mended), &mended);
                installation.store(&via(pair + 1, &hpa));
            } else {
                let (first, second) = if pair % 3 == 0 {
                    (hpa, keda)
                } else {
                    (keda, hpa)
                };
                installation.store(&via(pair, &first));
                installation
                    .create(&via(pair + 1, &second))
                    .denied_for(CONFLICT)
                    .unwrap();
            }
        }
    });
    assert_eq!(
        reviews,
        [200, 200],
        "each replica sees one half of every pair"
    );
    installation.assert_all_were_judged();
    assert!(
        installation.network.stalled_watches() >= 6,
        "both replicas miss Deployments, HPAs and ScaledObjects"
    );
}

#[test]
fn a_deleted_rival_that_is_still_cached_denies_nothing() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    installation.add_namespace("handover");
    let (old, new) = (hpa("handover", "api"), scaled_object("handover", "api"));
    installation.store(&deployment("handover", "api"));
    installation.store(&unreviewed(&old));
    installation.network.stall_watches();

    installation.create(&new).denied_for(CONFLICT).unwrap();
    installation.delete(&old);
    installation.store(&new);
    installation.assert_all_were_judged();
}

#[test]
fn an_update_that_changes_no_judged_field_makes_no_request() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    installation.add_namespace("quiet");
    let (workload, autoscaler) = (
        via(0, &deployment("quiet", "api")),
        via(0, &hpa("quiet", "api")),
    );
    installation.store(&workload);
    installation.store(&autoscaler);

    let requests =
        || ["live_reads_total", "journal_updates_total"].map(|name| installation.metric(name)[0]);
    let before = requests();
    let reviews = installation.growth("reviews_total", || {
        for object in [&workload, &autoscaler] {
            installation.patch(
                &path(object),
                &json!({"metadata": {"annotations": {"example.com/note": "touched"}}}),
            );
        }
    });
    assert_eq!(reviews, [2, 0]);
    assert_eq!(requests(), before);

    installation.patch(&path(&autoscaler), &autoscaler.with(MAX, 8));
    let [reads, updates] = requests();
    assert!(reads <= before[0] + 1);
    assert_eq!(updates, before[1] + 1);
}

#[test]
fn replicas_that_take_turns_learn_the_journal_from_its_watch() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    installation.add_namespace("turns");
    let reads = installation.growth("live_reads_total", || {
        for turn in 0..40 {
            installation.store(&via(turn, &deployment("turns", &format!("app-{turn}"))));
        }
    });
    // A write can overtake the watch, and then costs a read. With no watch, each would.
    assert!(reads.iter().sum::<i64>() < 20, "{reads:?}");
    installation.assert_all_were_judged();
}

#[test]
fn an_hpa_and_a_scaled_object_that_arrive_together_are_never_both_stored() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    installation.add_namespace("rivals");
    for round in 0..20 {
        let name = format!("app-{round}");
        installation.store(&deployment("rivals", &name));
        let rivals = [
            via(round, &hpa("rivals", &name)),
            via(round / 2, &scaled_object("rivals", &name)),
        ];
        assert_one_is_denied(&installation.create_together(&rivals), CONFLICT);
    }
    installation.assert_all_were_judged();
}
