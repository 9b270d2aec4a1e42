//! What users stored with an earlier release still opens, and means the same. See `tests/data/README.md`.

use serde_json::{Value, json};

use crate::support::binary::{Run, lint_command, scaleguard};
use crate::support::input::{folder, lint_stdin, list};
use crate::support::json::{has_rule, items, text};
use crate::support::objects::{Vary, deployment, hpa};
use crate::support::reload::{SHORT_WINDOW, WINDOW};
use crate::support::review::{create, review};
use crate::support::server::Server;
use crate::support::tools::tool;

const POLICY: &str = "tests/data/released/policy-v1alpha1.yaml";
const CONTAINERS: &str = "/spec/template/spec/containers";
const TARGET: &str = "/spec/metrics/0/resource/target/averageUtilization";

/// The report on these objects, with more arguments. Every input must be readable.
#[track_caller]
fn report(objects: &[Value], args: &[&str]) -> Value {
    let report = lint_stdin(list(objects), args).json();
    assert_eq!(report["errors"], json!([]));
    report
}

#[track_caller]
fn message<'a>(report: &'a Value, rule: &str) -> &'a str {
    let finding = items(&report["findings"])
        .iter()
        .find(|finding| finding["rule"] == rule);
    text(&finding.unwrap_or_else(|| panic!("no {rule} in {report:#}"))["message"])
}

#[test]
fn a_v1alpha1_policy_sets_rules_cluster_facts_and_overrides() {
    let batch = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "batch", "labels": {"tier": "batch", "team": "data"}}});
    let capped = deployment("tolerance", "api")
        .with(&format!("{CONTAINERS}/0/resources/limits/cpu"), "500m");
    let objects = [
        deployment("minimum", "api"),
        hpa("minimum", "api").with(WINDOW, 90),
        deployment("default-window", "api"),
        hpa("default-window", "api").without("/spec/behavior"),
        capped,
        hpa("tolerance", "api").with(TARGET, 85),
        deployment("preview-1", "api"),
        hpa("preview-1", "api").with(WINDOW, 90),
        batch,
        deployment("batch", "api").without(&format!("{CONTAINERS}/0/resources")),
        hpa("batch", "api").with(WINDOW, 10),
    ];
    let report = report(&objects, &["--policy", POLICY]);
    let mut found: Vec<_> = items(&report["findings"])
        .iter()
        .map(|finding| {
            [
                &finding["object"]["namespace"],
                &finding["rule"],
                &finding["severity"],
            ]
            .map(text)
        })
        .collect();
    found.sort();
    assert_eq!(
        found,
        [
            ["default-window", SHORT_WINDOW, "error"],
            ["minimum", SHORT_WINDOW, "error"],
            ["preview-1", SHORT_WINDOW, "warning"],
            ["tolerance", "target-unreachable", "error"],
        ]
    );
}

#[test]
fn a_v1alpha1_policy_sets_whose_writes_the_webhook_lets_through() {
    let bare = deployment("shop", "api").without(&format!("{CONTAINERS}/0/resources"));
    let files = folder(&[("hpa.json", &hpa("shop", "api").to_string())]);
    let server = Server::start(&[
        "--policy",
        POLICY,
        "--objects",
        files.path().to_str().unwrap(),
    ]);
    let allows = |request: Value| server.review(&review(&request))["response"]["allowed"] == true;
    assert!(!allows(create(&bare)));
    assert!(allows(create(&bare).with("/userInfo/groups/-", "on-call")));
    assert!(allows(
        create(&bare).with("/options/fieldManager", "deployer")
    ));
}

#[test]
fn a_v1alpha1_budget_counts_its_reserved_part_and_its_declared_consumers() {
    let claiming = |max: u32| {
        let objects = [
            deployment("released", "reports").with("/spec/replicas", 2),
            deployment("released", "api"),
            hpa("released", "api")
                .with("/spec/maxReplicas", max)
                .annotated("scaleguard.dev/uses", "released=20"),
        ];
        report(
            &objects,
            &["tests/data/released/downstream-budget-v1alpha1.json"],
        )
    };
    // Of 200, 20 are reserved and `reports` takes 2 x 10. That leaves 8 x 20.
    assert!(!has_rule(&claiming(8)["findings"], "budget-exceeded"));
    let over = claiming(9);
    assert!(
        message(&over, "budget-exceeded").contains("180"),
        "{over:#}"
    );
}

#[test]
fn a_v1alpha1_workload_usage_is_evidence_for_pods_and_containers() {
    let proxy =
        json!({"name": "proxy", "image": "proxy:1", "resources": {"requests": {"cpu": "50m"}}});
    let workload = deployment("shop", "api")
        .with(&format!("{CONTAINERS}/0/resources/requests/cpu"), "100m")
        .with(&format!("{CONTAINERS}/-"), proxy);
    let per_container = json!({"type": "ContainerResource", "containerResource": {
        "name": "cpu", "container": "app", "target": {"type": "Utilization", "averageUtilization": 60},
    }});
    for (autoscaler, at_rest) in [
        (hpa("shop", "api"), "196m"),
        (
            hpa("shop", "api").with("/spec/metrics/0", per_container),
            "154m",
        ),
    ] {
        let report = report(
            &[workload.clone(), autoscaler],
            &["tests/data/released/workload-usage-v1alpha1.yaml"],
        );
        assert!(
            message(&report, "usage-above-target").contains(at_rest),
            "{report:#}"
        );
    }
}

#[test]
fn a_version_1_baseline_hides_its_findings_in_files_and_roots() {
    let Some(kustomize) = tool("kustomize") else {
        return;
    };
    let mut command = lint_command(&[
        "checkout.yaml",
        "prod",
        "--baseline=baseline.json",
        "--format=json",
    ]);
    command
        .current_dir(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/tests/data/released/baseline-v1"
        ))
        .env("PATH", kustomize.parent().unwrap());
    let run = Run::of(&mut command, "");
    assert_eq!(run.status, 0, "{run:?}");
    let report = run.json();
    let mut hidden: Vec<_> = items(&report["baselined"])
        .iter()
        .map(|entry| text(&entry["rule"]))
        .collect();
    hidden.sort();
    assert_eq!(
        hidden,
        [
            "autoscaler-conflict",
            "budget-exceeded",
            "cpu-request-missing",
            SHORT_WINDOW
        ]
    );
}

#[test]
fn a_saved_bundle_gives_the_diagnosis_that_it_was_saved_with() {
    let args = [
        "diagnose",
        "api",
        "--from=tests/data/released/diagnose-bundle",
        "--format=json",
    ];
    let report = Run::of(scaleguard().args(args), "").json();
    let proposals: Vec<_> = items(&report["metrics"])
        .iter()
        .map(|metric| &metric["proposal"])
        .collect();
    assert_eq!(proposals, [3, 6]);
    assert_eq!(report["currentReplicas"], 2);
    assert_eq!(report["expectedReplicas"], 4);
    assert_eq!(report["cycles"][0]["at"], "2026-03-02T09:10:00Z");
    assert_eq!(report["decision"]["action"], "raise-bound");
    assert!(
        text(&report["decision"]["advice"]).contains("budget has room"),
        "{report:#}"
    );
}

#[test]
fn a_load_csv_gives_each_metric_its_column_and_keeps_its_gaps() {
    let queue = json!({"type": "External", "external": {"metric": {"name": "queue"}, "target": {"type": "AverageValue", "averageValue": "10"}}});
    let objects = [
        deployment("shop", "api"),
        hpa("shop", "api").with("/spec/metrics/-", queue),
    ];
    let args = [
        "simulate",
        "-",
        "--load=tests/data/released/load.csv",
        "--format=json",
    ];
    let report = Run::of(scaleguard().args(args), list(&objects)).json();
    let mut changes: Vec<_> = items(&report["runs"][0]["timeline"])
        .iter()
        .map(|at| [&at["seconds"], &at["replicas"]].map(|number| number.as_i64().unwrap()))
        .collect();
    changes.dedup_by_key(|[_, replicas]| *replicas);
    // The queue asks for 5, its gap blocks the scale-down until 900 s, and then the CPU asks for 4.
    assert_eq!(changes, [[0, 2], [75, 5], [915, 2], [1515, 4]]);
}
