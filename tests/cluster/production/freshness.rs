//! No verdict comes from a stale cache, and no live read is wasted.

use serde_json::json;

use super::installation::{Installation, path, unreviewed, via};
use super::{CONFLICT, MAX};
use crate::support::objects::{Vary, deployment, hpa, scaled_object};

#[test]
fn back_to_back_pairs_on_two_replicas_are_judged_right_while_the_watches_stall() {
    let Some(site) = Installation::start(&[]) else {
        return;
    };
    let namespace = |pair: usize| format!("pairs-{}", pair / 10);
    let is_mended = |pair: usize| pair % 3 == 2;
    for pair in 0..200 {
        if pair % 10 == 0 {
            site.add_namespace(&namespace(pair));
        }
        let sound = deployment(&namespace(pair), &format!("app-{pair}"));
        let bare = sound.without("/spec/template/spec/containers/0/resources");
        site.store(&via(pair, if is_mended(pair) { &bare } else { &sound }));
    }
    site.network.stall_watches();

    let reviews = site.growth("reviews_total", || {
        for pair in 0..200 {
            let (namespace, name) = (namespace(pair), format!("app-{pair}"));
            let (hpa, keda) = (hpa(&namespace, &name), scaled_object(&namespace, &name));
            if is_mended(pair) {
                let mended = deployment(&namespace, &name);
                site.patch(&path(&mended), &mended);
                site.store(&via(pair + 1, &hpa));
            } else {
                let (first, second) = if pair % 3 == 0 {
                    (hpa, keda)
                } else {
                    (keda, hpa)
                };
                site.store(&via(pair, &first));
                site.create(&via(pair + 1, &second))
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
    site.assert_all_were_judged();
    assert!(
        site.network.stalled_watches() >= 6,
        "both replicas miss Deployments, HPAs and ScaledObjects"
    );
}

#[test]
fn a_deleted_rival_that_is_still_cached_denies_nothing() {
    let Some(site) = Installation::start(&[]) else {
        return;
    };
    site.add_namespace("handover");
    let (old, new) = (hpa("handover", "api"), scaled_object("handover", "api"));
    site.store(&deployment("handover", "api"));
    site.store(&unreviewed(&old));
    site.network.stall_watches();

    site.create(&new).denied_for(CONFLICT).unwrap();
    site.delete(&old);
    site.store(&new);
    site.assert_all_were_judged();
}

#[test]
fn an_update_that_changes_no_judged_field_makes_no_live_read() {
    let Some(site) = Installation::start(&[]) else {
        return;
    };
    site.add_namespace("quiet");
    let (workload, autoscaler) = (
        via(0, &deployment("quiet", "api")),
        via(0, &hpa("quiet", "api")),
    );
    site.store(&workload);
    site.store(&autoscaler);

    let reads = site.metric("live_reads_total");
    let reviews = site.growth("reviews_total", || {
        for object in [&workload, &autoscaler] {
            site.patch(
                &path(object),
                &json!({"metadata": {"annotations": {"example.com/note": "touched"}}}),
            );
        }
    });
    assert_eq!(reviews, [2, 0]);
    assert_eq!(site.metric("live_reads_total"), reads);

    site.patch(&path(&autoscaler), &autoscaler.with(MAX, 8));
    assert!(site.metric("live_reads_total")[0] > reads[0]);
}
