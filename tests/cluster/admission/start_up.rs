//! The server needs no CRD to start.

use super::{MAX_REPLICAS, USES};
use crate::harness::cluster::{Cluster, SCALED_OBJECT};
use crate::harness::namespace::TestNamespace;
use crate::harness::verdict::Verdict::{Admitted, Denied, Warned};
use crate::support::objects::{Vary, budget, deployment, hpa, scaled_object};

#[test]
fn kinds_installed_after_the_start_are_picked_up() {
    let ns = "late-kinds";
    let Some(cluster) = Cluster::start() else {
        return;
    };
    let namespace = TestNamespace::start_in(
        &cluster,
        ns,
        &[],
        &[&deployment(ns, "api"), &deployment(ns, "worker")],
    );
    let claiming = hpa(ns, "api").annotated(USES, &format!("{ns}=20"));
    namespace.apply(&claiming, Warned("budget-unknown", &[ns]));

    cluster.register(&SCALED_OBJECT);
    namespace.apply(&scaled_object(ns, "worker"), Admitted);
    namespace.apply(
        &hpa(ns, "worker"),
        Denied("autoscaler-conflict", &["ScaledObject", "worker"]),
    );

    cluster.register_budgets();
    namespace.apply(&budget(ns, 120), Admitted);
    namespace.apply(
        &claiming.with(MAX_REPLICAS, 12),
        Denied("budget-exceeded", &["240", "120"]),
    );
}
