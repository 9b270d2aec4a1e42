//! `scaleguard audit`, and the audit that `serve` runs in the background.

use super::{SHORT_WINDOW, WINDOW, wait_for};
use crate::harness::installation::{Installation, path, unreviewed};
use crate::support::binary::Run;
use crate::support::binary::scaleguard;
use crate::support::json::{items, text};
use crate::support::objects::{Vary, deployment, hpa};

fn store_app(installation: &Installation, namespace: &str, name: &str, window: u32) {
    installation.store(&unreviewed(&deployment(namespace, name)));
    installation.store(&unreviewed(&hpa(namespace, name).with(WINDOW, window)));
}

#[test]
fn the_command_reads_every_page_and_keeps_to_its_scope() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    for (namespace, apps, window) in [
        ("audit-large", 210, 0),
        ("audit-small", 1, 0),
        ("audit-sound", 1, 300),
    ] {
        installation.add_namespace(namespace);
        (0..apps)
            .for_each(|index| store_app(&installation, namespace, &format!("app-{index}"), window));
    }
    let audit = |args: &[&str]| {
        Run::of(
            scaleguard()
                .args(["audit", "--kubeconfig", installation.cluster().kubeconfig()])
                .args(args),
            "",
        )
    };
    let counts = |scope: &[&str]| {
        let run = audit(&[scope, &["--format=json"]].concat());
        let report = run.json();
        assert!(items(&report["errors"]).is_empty(), "{}", report["errors"]);
        let within = |namespace| {
            items(&report["findings"])
                .iter()
                .filter(|found| found["object"]["namespace"] == namespace)
                .count()
        };
        (
            run.status,
            ["audit-large", "audit-small", "audit-sound"].map(within),
        )
    };
    assert_eq!(counts(&["-A"]), (1, [210, 1, 0]));
    assert_eq!(counts(&["-n", "audit-large"]), (1, [210, 0, 0]));
    assert_eq!(counts(&["-n", "audit-sound"]), (0, [0, 0, 0]));
    assert_eq!(
        counts(&["-n", "audit-small", "--fail-on=never"]),
        (0, [0, 1, 0])
    );

    let run = audit(&["-n", "audit-small"]);
    assert!(
        run.status == 1 && run.stdout.contains(&format!("error[{SHORT_WINDOW}]")),
        "{run:?}"
    );
    let folder = tempfile::tempdir().unwrap();
    let baseline = format!(
        "--baseline={}",
        folder.path().join("baseline.json").display()
    );
    assert_eq!(
        audit(&["-n", "audit-small", &baseline, "--write-baseline"]).status,
        0
    );
    assert_eq!(counts(&["-A", &baseline]), (1, [210, 0, 0]));

    let run = audit(&["-n", "audit-absent"]);
    assert!(
        run.status == 2 && run.stderr.contains("audit-absent"),
        "{run:?}"
    );
}

/// The reasons of the namespace's Events, sorted.
fn events(installation: &Installation) -> Vec<String> {
    let mut reasons = Vec::new();
    for event in items(&installation.get("/api/v1/namespaces/announced/events")["items"]) {
        assert!(text(&event["message"]).starts_with(SHORT_WINDOW), "{event}");
        assert!(
            event["source"]["component"] == "scaleguard"
                && event["involvedObject"]["name"] == "api",
            "{event}"
        );
        reasons.push(text(&event["reason"]).to_owned());
    }
    reasons.sort();
    reasons
}

#[test]
fn one_replica_audits_with_gauges_and_one_event_for_each_change() {
    const FAULT: &str = "AutoscalingFault";
    const RESOLVED: &str = "AutoscalingFaultResolved";
    let Some(mut installation) = Installation::start(&["--audit-interval=1s"]) else {
        return;
    };
    wait_for("a replica leads", 1, || {
        installation.metric("leader").iter().sum()
    });
    installation
        .replicas
        .sort_by_key(|replica| replica.metric("leader"));
    let gauge = format!(
        r#"audit_findings{{rule="{SHORT_WINDOW}",severity="error",namespace="announced"}}"#
    );
    let settles_at = |installation: &Installation, findings: &[i64], reasons: &[&str]| {
        wait_for("the gauges show it", findings.to_vec(), || {
            installation.metric(&gauge)
        });
        wait_for("the Events show it", reasons.join(" "), || {
            events(installation).join(" ")
        });
        let last_run = || {
            installation
                .replicas
                .last()
                .unwrap()
                .metric("audit_last_run_timestamp_seconds")
        };
        let seen = last_run();
        wait_for("it audits again", true, || last_run() >= seen + 2);
        assert_eq!(events(installation), reasons);
    };
    let set_window = |installation: &Installation, seconds: u32| {
        let autoscaler = hpa("announced", "api").with(WINDOW, seconds);
        installation.patch(&path(&autoscaler), &autoscaler);
    };

    installation.add_namespace("announced");
    store_app(&installation, "announced", "api", 0);
    settles_at(&installation, &[0, 1], &[FAULT]);
    set_window(&installation, 300);
    settles_at(&installation, &[0, 0], &[FAULT, RESOLVED]);
    set_window(&installation, 0);
    settles_at(&installation, &[0, 1], &[FAULT, FAULT, RESOLVED]);
    assert_eq!(installation.metric("leader"), [0, 1]);
    assert_eq!(
        installation.replicas[0].metric("audit_last_run_timestamp_seconds"),
        0
    );

    // The other replica takes over from a dead leader, and repeats nothing.
    installation.replicas.pop();
    settles_at(&installation, &[1], &[FAULT, FAULT, RESOLVED]);
}

#[test]
fn the_background_audit_follows_a_status_and_no_write_hears_of_it() {
    let Some(installation) = Installation::start(&["--audit-interval=1s"]) else {
        return;
    };
    installation.add_namespace("no-metric");
    store_app(&installation, "no-metric", "api", 300);
    let autoscaler = hpa("no-metric", "api");
    let gauge =
        r#"audit_findings{rule="autoscaler-failing",severity="warning",namespace="no-metric"}"#;
    for (status, findings, max) in [("False", 1, 7), ("True", 0, 8)] {
        let condition = serde_json::json!({"type": "ScalingActive", "status": status, "lastTransitionTime": "2026-01-01T00:00:00Z"});
        installation.patch(
            &format!("{}/status", path(&autoscaler)),
            &serde_json::json!({"status": {"conditions": [condition]}}),
        );
        wait_for("the gauge shows it", findings, || {
            installation.metric(gauge).iter().sum()
        });
        let raised = autoscaler.with("/spec/maxReplicas", max);
        let answer = installation
            .cluster()
            .kubectl
            .send(&["replace"], &raised)
            .assert_success();
        assert!(
            !answer.stderr.contains("autoscaler-failing"),
            "{}",
            answer.stderr
        );
    }
}
