//! Flux dry-runs a whole commit against the old state, and only then applies it.

use super::{CONTAINER_RESOURCES, WINDOW};
use crate::harness::cluster::Cluster;
use crate::harness::namespace::TestNamespace;
use crate::harness::verdict::Verdict::{Clean, Denied, Warned};
use crate::support::objects::{Vary, deployment, hpa};

const FLUX: &[&str] = &[
    "apply",
    "--server-side",
    "--field-manager=kustomize-controller",
];
const FLUX_DRY_RUN: &[&str] = &[
    "apply",
    "--server-side",
    "--field-manager=kustomize-controller",
    "--dry-run=server",
];

#[test]
fn a_fix_that_spans_two_objects_passes_the_dry_run_and_the_apply() {
    let ns = "flux";
    let Some(cluster) = Cluster::shared() else {
        return;
    };
    let kubectl = &cluster.kubectl;
    let namespace = TestNamespace::start_in(cluster, ns, &[], &[]);
    // The commit adds a CPU request, and the HPA that needs it.
    let mended = deployment(ns, "api");
    let autoscaler = hpa(ns, "api");
    kubectl
        .send(FLUX, &mended.without(CONTAINER_RESOURCES))
        .assert_success();

    // Anyone else's dry run gets the real verdict, as does Flux's real write.
    let denied = Denied("cpu-request-missing", &["app"]);
    namespace.send(&["apply", "--server-side"], &autoscaler, denied);
    denied.assert(&kubectl.send(FLUX, &autoscaler));

    Clean.assert(&kubectl.send(FLUX_DRY_RUN, &mended));
    Warned("cpu-request-missing", &["app"]).assert(&kubectl.send(FLUX_DRY_RUN, &autoscaler));
    assert_eq!(namespace.get("hpa/api"), None);

    Clean.assert(&kubectl.send(FLUX, &mended));
    namespace.send(FLUX, &autoscaler, Clean);
    assert!(namespace.get("hpa/api").is_some());
}

#[test]
fn a_dry_run_by_flux_is_still_denied_for_a_fault_in_one_object() {
    let ns = "flux-own-fault";
    let Some(cluster) = Cluster::shared() else {
        return;
    };
    let _namespace = TestNamespace::start_in(cluster, ns, &[], &[&deployment(ns, "api")]);
    let outcome = cluster
        .kubectl
        .send(FLUX_DRY_RUN, &hpa(ns, "api").with(WINDOW, 0));
    Denied("scale-down-stabilization-short", &["0", "60"]).assert(&outcome);
}
