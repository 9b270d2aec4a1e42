//! The server needs no CRD to start.

use super::{MAX_REPLICAS, USES};
use crate::harness::cluster::{Cluster, SCALED_OBJECT};
use crate::harness::namespace::Scene;
use crate::harness::verdict::Verdict::{Admitted, Denied, Warned};
use crate::support::objects::{Vary, budget, deployment, hpa, scaled_object};

#[test]
fn kinds_installed_after_the_start_are_picked_up() {
    let ns = "late-kinds";
    let Some(cluster) = Cluster::start() else {
        return;
    };
    let scene = Scene::start_in(
        &cluster,
        ns,
        &[],
        &[&deployment(ns, "api"), &deployment(ns, "worker")],
    );
    let claiming = hpa(ns, "api").annotated(USES, &format!("{ns}=20"));
    scene.apply(&claiming, Warned("budget-unknown", &[ns]));

    cluster.register(&SCALED_OBJECT);
    scene.apply(&scaled_object(ns, "worker"), Admitted);
    scene.apply(
        &hpa(ns, "worker"),
        Denied("autoscaler-conflict", &["ScaledObject", "worker"]),
    );

    cluster.register_budgets();
    scene.apply(&budget(ns, 120), Admitted);
    scene.apply(
        &claiming.with(MAX_REPLICAS, 12),
        Denied("budget-exceeded", &["240", "120"]),
    );
}
