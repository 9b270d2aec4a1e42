//! One owner for each workload: an HPA or KEDA, and the move between the two.

use serde_json::json;

use super::MAX_REPLICAS;
use crate::harness::namespace::TestNamespace;
use crate::harness::verdict::Verdict::{Admitted, Clean, Denied, Warned};
use crate::support::objects::{Vary, deployment, hpa, scaled_object};

const CONFLICT: &str = "autoscaler-conflict";

#[test]
fn a_scaled_object_after_an_hpa_is_denied() {
    let ns = "hpa-first";
    let Some(namespace) = TestNamespace::start(ns, &[&deployment(ns, "api")]) else {
        return;
    };
    namespace.apply(&hpa(ns, "api").with("/metadata/name", "first"), Clean);
    namespace.apply(
        &scaled_object(ns, "api"),
        Denied(CONFLICT, &["HPA", "first"]),
    );
}

#[test]
fn an_hpa_after_a_scaled_object_is_denied() {
    let ns = "keda-first";
    let Some(namespace) = TestNamespace::start(ns, &[&deployment(ns, "api")]) else {
        return;
    };
    namespace.apply(
        &scaled_object(ns, "api").with("/metadata/name", "first"),
        Clean,
    );
    namespace.apply(
        &hpa(ns, "api"),
        Denied(CONFLICT, &["ScaledObject", "first"]),
    );
}

#[test]
fn a_move_from_an_hpa_to_keda_and_its_revert_are_admitted() {
    let ns = "move";
    let old = hpa(ns, "api").with("/metadata/name", "old");
    let Some(namespace) = TestNamespace::start(ns, &[&deployment(ns, "api"), &old]) else {
        return;
    };
    let new = scaled_object(ns, "api").with("/metadata/name", "new");
    namespace.apply(&new, Denied(CONFLICT, &["old", "replaces"]));

    // Helm and Argo CD create the new object before they delete the old one.
    namespace.apply(
        &new.annotated("scaleguard.dev/replaces", "HorizontalPodAutoscaler/old"),
        Warned(CONFLICT, &["old", "new"]),
    );
    let owner = json!([{
        "apiVersion": "keda.sh/v1alpha1",
        "kind": "ScaledObject",
        "name": "new",
        "uid": namespace.field("scaledobject/new", "/metadata/uid"),
        "controller": true,
    }]);
    namespace.apply(
        &old.with("/metadata/name", "keda-hpa-new")
            .with("/metadata/ownerReferences", owner),
        Admitted,
    );
    namespace.write(&["delete", "hpa/old"], Clean);

    // The annotation excuses one rival, not any.
    namespace.apply(
        &old.with("/metadata/name", "stranger"),
        Denied(CONFLICT, &["new", "stranger"]),
    );

    // The revert brings the HPA back as it was, with no annotation.
    namespace.apply(&old, Warned(CONFLICT, &["old", "new"]));
    namespace.write(&["delete", "scaledobject/new", "hpa/keda-hpa-new"], Clean);
    namespace.apply(&old.with(MAX_REPLICAS, 7), Clean);
}
