//! The webhook never stands between an operator and a recovery.

use serde_json::json;

use super::{CONTAINER_RESOURCES, IMAGE, MAX_REPLICAS, USES, WINDOW};
use crate::harness::cluster::Cluster;
use crate::harness::kubectl::Outcome;
use crate::harness::namespace::TestNamespace;
use crate::harness::verdict::Verdict::{Admitted, Denied, Warned};
use crate::harness::verdict::denial;
use crate::support::objects::{Vary, budget, deployment, hpa};
use crate::support::wait::wait_until;

#[test]
fn an_image_bump_on_a_broken_workload_only_warns() {
    let ns = "image-bump";
    let bare = deployment(ns, "api").without(CONTAINER_RESOURCES);
    let Some(namespace) = TestNamespace::start(ns, &[&bare, &hpa(ns, "api")]) else {
        return;
    };
    namespace.write(
        &[
            "set",
            "image",
            "deployment/api",
            "app=registry.example/app:2",
        ],
        Warned("cpu-request-missing", &["app"]),
    );
    assert_eq!(
        namespace.field("deployment/api", IMAGE),
        "registry.example/app:2"
    );

    // The old fault is no cover for a new one.
    let sidecar = json!({"name": "logger", "image": "registry.example/logger:1"});
    namespace.apply(
        &bare.with("/spec/template/spec/containers/-", sidecar),
        Denied("cpu-request-missing", &["logger"]),
    );
}

#[test]
fn a_broken_hpa_can_lose_its_finalizer_and_go() {
    let ns = "finalizer";
    let broken = hpa(ns, "api").with(WINDOW, 0).with(
        "/metadata/finalizers",
        json!(["example.com/a", "example.com/b"]),
    );
    let Some(namespace) = TestNamespace::start(ns, &[&deployment(ns, "api"), &broken]) else {
        return;
    };
    let remove_one = [
        "patch",
        "hpa/api",
        "--type=json",
        r#"--patch=[{"op": "remove", "path": "/metadata/finalizers/0"}]"#,
    ];
    namespace.write(
        &remove_one,
        Warned("scale-down-stabilization-short", &["0", "60"]),
    );
    namespace.write(&["delete", "hpa/api", "--wait=false"], Admitted);
    assert!(
        namespace
            .field("hpa/api", "/metadata/deletionTimestamp")
            .is_string()
    );
    namespace.write(&remove_one, Admitted);
    assert_eq!(namespace.get("hpa/api"), None);
}

#[test]
fn a_maximum_over_budget_may_fall_but_not_rise_past_where_it_was() {
    let ns = "lower-maximum";
    let greedy = hpa(ns, "api")
        .with(MAX_REPLICAS, 12)
        .annotated(USES, &format!("{ns}=20"));
    let Some(namespace) =
        TestNamespace::start(ns, &[&deployment(ns, "api"), &budget(ns, 120), &greedy])
    else {
        return;
    };
    namespace.apply(
        &greedy.with(MAX_REPLICAS, 10),
        Warned("budget-exceeded", &["200", "120"]),
    );
    namespace.apply(
        &greedy.with(MAX_REPLICAS, 13),
        Denied("budget-exceeded", &["260", "120"]),
    );
    assert_eq!(namespace.field("hpa/api", MAX_REPLICAS), 10);
    namespace.apply(&greedy, Warned("budget-exceeded", &["240", "120"]));
}

#[test]
fn a_budget_may_shrink_below_what_already_runs() {
    let ns = "smaller-budget";
    let claiming = hpa(ns, "api").annotated(USES, &format!("{ns}=20"));
    let Some(namespace) =
        TestNamespace::start(ns, &[&deployment(ns, "api"), &budget(ns, 200), &claiming])
    else {
        return;
    };
    namespace.apply(&budget(ns, 50), Admitted);
    namespace.apply(
        &claiming.with(MAX_REPLICAS, 7),
        Denied("budget-exceeded", &["140", "50"]),
    );
}

#[test]
fn rollout_undo_may_return_to_a_template_with_no_request() {
    let ns = "rollback";
    let Some(cluster) = Cluster::start() else {
        return;
    };
    let Some(_controllers) = cluster.start_controllers(&["deployment-controller"]) else {
        return;
    };
    let mended = deployment(ns, "api");
    let bare = mended.without(CONTAINER_RESOURCES);
    let namespace = TestNamespace::start_in(&cluster, ns, &[], &[&bare]);
    let wait_for_revision = |wanted: &str| {
        wait_until("the controller records the revision", || {
            let revision = namespace.field(
                "deployment/api",
                "/metadata/annotations/deployment.kubernetes.io~1revision",
            );
            if revision == wanted {
                Ok(())
            } else {
                Err(format!("it is {revision}, not {wanted}"))
            }
        });
    };
    wait_for_revision("1");
    namespace.apply(&mended, Admitted);
    wait_for_revision("2");
    namespace.apply(&hpa(ns, "api"), Admitted);

    // The same fault in a template that never ran is no rollback.
    namespace.apply(
        &bare.with(IMAGE, "registry.example/app:2"),
        Denied("cpu-request-missing", &["app"]),
    );
    namespace.write(
        &["rollout", "undo", "deployment/api"],
        Warned("cpu-request-missing", &["app"]),
    );
    wait_for_revision("3");
    assert_eq!(
        namespace.field("deployment/api", CONTAINER_RESOURCES),
        json!({})
    );
}

fn paste_override(cluster: &Cluster, denied: &Outcome) {
    let (_, command) = denial(denied).unwrap();
    assert!(
        command.trim_start().starts_with("kubectl annotate "),
        "{denied}"
    );
    cluster.kubectl.paste(command).assert_success();
}

#[test]
fn the_printed_override_lets_an_update_through() {
    let ns = "override-update";
    let Some(cluster) = Cluster::shared() else {
        return;
    };
    let claiming = hpa(ns, "api").annotated(USES, &format!("{ns}=20"));
    let namespace = TestNamespace::start_in(
        cluster,
        ns,
        &[],
        &[&deployment(ns, "api"), &budget(ns, 120), &claiming],
    );
    let urgent = claiming.with(MAX_REPLICAS, 12).with(WINDOW, 0);
    paste_override(
        cluster,
        &namespace.apply(&urgent, Denied("budget-exceeded", &["240", "120"])),
    );
    namespace.apply(&urgent, Admitted);
    assert_eq!(namespace.field("hpa/api", MAX_REPLICAS), 12);

    let expiries = ["hpa/api", "deployment/api"].map(|object| {
        namespace.field(object, "/metadata/annotations/scaleguard.dev~1ignore-until")
    });
    let expiry: jiff::Timestamp = expiries
        .iter()
        .find_map(|until| until.as_str())
        .expect("the override expires")
        .parse()
        .unwrap();
    let minutes_left = expiry.duration_since(jiff::Timestamp::now()).as_mins();
    assert!(
        (235..=241).contains(&minutes_left),
        "it lasts {minutes_left} minutes, not four hours"
    );
}

#[test]
fn the_printed_override_lets_a_new_hpa_through() {
    let ns = "override-hpa";
    let Some(cluster) = Cluster::shared() else {
        return;
    };
    let namespace = TestNamespace::start_in(
        cluster,
        ns,
        &[],
        &[&deployment(ns, "api").without(CONTAINER_RESOURCES)],
    );
    paste_override(
        cluster,
        &namespace.apply(&hpa(ns, "api"), Denied("cpu-request-missing", &["app"])),
    );
    // It waives the rule that denied, and no other.
    namespace.apply(
        &hpa(ns, "api").with(WINDOW, 0),
        Denied("scale-down-stabilization-short", &["0", "60"]),
    );
    namespace.apply(&hpa(ns, "api"), Admitted);
}

#[test]
fn the_printed_override_lets_a_new_workload_through() {
    let ns = "override-workload";
    let Some(cluster) = Cluster::shared() else {
        return;
    };
    let namespace = TestNamespace::start_in(cluster, ns, &[], &[&hpa(ns, "api")]);
    let bare = deployment(ns, "api").without(CONTAINER_RESOURCES);
    paste_override(
        cluster,
        &namespace.apply(&bare, Denied("cpu-request-missing", &["app"])),
    );
    namespace.apply(&bare, Admitted);
}

#[test]
fn the_printed_override_applies_the_manifest_when_nothing_is_stored() {
    let ns = "override-file";
    let Some(cluster) = Cluster::shared() else {
        return;
    };
    let namespace = TestNamespace::start_in(cluster, ns, &[], &[]);
    let hasty = hpa(ns, "api").with(WINDOW, 0);
    let manifest = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&manifest, hasty.to_string()).unwrap();
    let denied = namespace.apply(
        &hasty,
        Denied("scale-down-stabilization-short", &["MANIFEST"]),
    );
    let (_, command) = denial(&denied).unwrap();
    cluster
        .kubectl
        .paste(&format!(
            "MANIFEST='{}'\n{command}",
            manifest.path().display()
        ))
        .assert_success();
    assert_eq!(namespace.field("hpa/api", WINDOW), 0);
}
