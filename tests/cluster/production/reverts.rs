//! A fault that was tolerated may come back for a while, through either replica and after a restart.

use serde_json::Value;

use super::{SHORT_WINDOW, WINDOW};
use crate::harness::installation::{Installation, path, unreviewed, via};
use crate::harness::kubectl::Outcome;
use crate::support::objects::{Vary, deployment, hpa};

const RESOURCES: &str = "/spec/template/spec/containers/0/resources";

/// As Flux applies a commit: a dry run, and then the write.
fn sync(installation: &Installation, object: &Value) -> Outcome {
    let apply = [
        "apply",
        "--server-side",
        "--force-conflicts",
        "--field-manager=kustomize-controller",
    ];
    let kubectl = &installation.cluster().kubectl;
    let dry_run = kubectl.send(&[&apply[..], &["--dry-run=server"]].concat(), object);
    if dry_run.status.success() {
        kubectl.send(&apply, object)
    } else {
        dry_run
    }
}

/// Stores the object past the webhook, and from then on routes it to a replica.
fn store_faulty(installation: &Installation, object: &Value) {
    installation.store(&unreviewed(object));
    installation.patch(&path(object), &via(0, object));
}

#[test]
fn a_git_revert_passes_after_a_restart_and_a_worse_fault_does_not() {
    let Some(mut installation) = Installation::start(&[]) else {
        return;
    };
    installation.add_namespace("reverted");
    installation.store(&deployment("reverted", "api"));
    let with_window = |seconds| via(0, &hpa("reverted", "api").with(WINDOW, seconds));
    store_faulty(&installation, &with_window(30));
    sync(&installation, &with_window(300)).assert_success();
    installation.replace_replicas();

    assert!(
        sync(&installation, &with_window(10))
            .stderr
            .contains(&format!("[{SHORT_WINDOW}]"))
    );
    // Both replicas review this, since the old object has the label of one and the new object that of the other.
    let revert = sync(&installation, &via(1, &with_window(30))).assert_success();
    assert!(revert.stderr.contains(SHORT_WINDOW), "{revert}");
    installation
        .create(&hpa("reverted", "other").with(WINDOW, 30))
        .denied_for(SHORT_WINDOW)
        .unwrap();
    installation.assert_all_were_judged();
}

#[test]
fn replace_with_force_and_a_stateful_sets_undo_pass() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    let ns = "undone";
    installation.add_namespace(ns);
    let kubectl = &installation.cluster().kubectl;
    let workload = via(
        0,
        &deployment(ns, "api")
            .with("/kind", "StatefulSet")
            .with("/spec/serviceName", "api"),
    );
    let autoscaler = hpa(ns, "api")
        .with("/spec/scaleTargetRef/kind", "StatefulSet")
        .with(WINDOW, 30);
    store_faulty(&installation, &workload.without(RESOURCES));
    store_faulty(&installation, &autoscaler);

    // `rollout undo` reads the revisions that this controller keeps.
    let Some(_controller) = installation.cluster().start_controllers(&["statefulset"]) else {
        return;
    };
    let wait_for_revision = |revision: &str| {
        let condition = format!("--for=jsonpath={{.status.observedGeneration}}={revision}");
        kubectl
            .run(&[
                "wait",
                "statefulset/api",
                &condition,
                "--namespace",
                ns,
                "--timeout=60s",
            ])
            .assert_success();
    };
    wait_for_revision("1");
    installation.patch(&path(&workload), &workload);
    wait_for_revision("2");
    kubectl
        .run(&["rollout", "undo", "statefulset/api", "--namespace", ns])
        .assert_success();
    assert!(
        installation
            .get(&path(&workload))
            .pointer(&format!("{RESOURCES}/requests"))
            .is_none()
    );

    kubectl
        .send(&["replace", "--force"], &via(1, &autoscaler))
        .assert_success();
    installation.assert_all_were_judged();
}
