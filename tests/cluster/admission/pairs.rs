//! An autoscaler and its workload are judged together, whichever of the two is written.

use super::{CONTAINER_RESOURCES, WINDOW};
use crate::harness::namespace::TestNamespace;
use crate::harness::verdict::Verdict::{Admitted, Clean, Denied, Warned};
use crate::support::objects::{Vary, deployment, hpa};

#[test]
fn dropping_the_request_under_an_hpa_is_denied() {
    let ns = "dropped-request";
    let api = deployment(ns, "api");
    let Some(namespace) = TestNamespace::start(ns, &[&api, &hpa(ns, "api")]) else {
        return;
    };
    let bare = api.without(CONTAINER_RESOURCES);
    namespace.apply(&bare, Denied("cpu-request-missing", &["HPA", "app"]));
    assert_eq!(
        namespace.field(
            "deployment/api",
            &format!("{CONTAINER_RESOURCES}/requests/cpu")
        ),
        "500m"
    );

    namespace.write(&["delete", "hpa/api"], Clean);
    namespace.apply(&bare, Clean);
}

#[test]
fn an_hpa_may_come_before_its_target() {
    let ns = "early-hpa";
    let Some(namespace) = TestNamespace::start(ns, &[]) else {
        return;
    };
    namespace.apply(
        &hpa(ns, "api").with(WINDOW, 0),
        Denied("scale-down-stabilization-short", &["0", "60"]),
    );
    namespace.apply(&hpa(ns, "api"), Warned("target-not-found", &["api"]));
    namespace.apply(
        &deployment(ns, "api").without(CONTAINER_RESOURCES),
        Denied("cpu-request-missing", &["app"]),
    );
    namespace.apply(&deployment(ns, "api"), Clean);
}

#[test]
fn a_late_workload_is_not_denied_for_the_faults_of_its_hpa() {
    let ns = "late-workload";
    let Some(namespace) = TestNamespace::start(ns, &[&hpa(ns, "api").with(WINDOW, 0)]) else {
        return;
    };
    let outcome = namespace.apply(&deployment(ns, "api"), Admitted);
    assert!(outcome.stdout.contains("created"), "{outcome}");
}
