//! The roles that the chart ships for people.

use serde_json::{Value, json};

use crate::harness::installation::{Installation, unreviewed};
use crate::support::binary::{Run, scaleguard};
use crate::support::helm::Helm;
use crate::support::json::{has_rule, items, text};
use crate::support::objects::{Vary, budget, deployment, hpa, pool_in_config_map, pool_settings};
use crate::support::wait::wait_until;

fn run_as(installation: &Installation, user: &str, args: &[&str]) -> Run {
    let kubeconfig = installation.cluster().kubeconfig_as(user);
    Run::of(
        scaleguard()
            .args(args)
            .arg("--kubeconfig")
            .arg(kubeconfig.path()),
        "",
    )
}

#[test]
fn nobody_reads_a_budget_by_default_and_an_auditor_reads_all_that_the_commands_need() {
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    let name = "roles";
    installation.add_namespace(name);
    for object in [
        budget(name, 100),
        pool_settings(name, "api", 20),
        hpa(name, "api"),
        pool_in_config_map(name, "api", name),
    ] {
        installation.store(&unreviewed(&object));
    }
    let kubectl = &installation.cluster().kubectl;
    let read = kubectl.run(&["--as=viewer", "get", "downstreambudget", name]);
    assert!(read.stderr.contains("Forbidden"), "{read}");

    let as_auditor = |args: &[&str]| run_as(&installation, "auditor", args);
    assert_eq!(
        as_auditor(&["audit", "-A"]).status,
        2,
        "before the role is bound"
    );

    kubectl
        .run(&[
            "create",
            "clusterrolebinding",
            "auditor",
            "--clusterrole=scaleguard-auditor",
            "--user=auditor",
        ])
        .assert_success();
    let report = wait_until("the auditor may read everything", || {
        let run = as_auditor(&["audit", "-A", "--format=json"]);
        (run.status == 1).then(|| run.json()).ok_or(run.stderr)
    });
    assert_eq!(
        report["policy"],
        "the installed one, from ConfigMap scaleguard/scaleguard"
    );
    let is_expected = |finding: &Value| {
        finding["rule"] == "budget-exceeded" && finding["object"]["namespace"] == name
    };
    assert!(
        items(&report["findings"]).iter().any(is_expected),
        "{report}"
    );
    for command in [
        &["budgets"][..],
        &["budgets", "--discover"],
        &["exemptions"],
    ] {
        let run = as_auditor(command);
        assert!(
            run.status == 0 && !run.stderr.contains("may not"),
            "{run:?}"
        );
    }
}

#[test]
fn a_namespaces_viewer_gets_a_report_under_the_installed_policy_once_they_may_read_it() {
    let Some(helm) = Helm::find() else { return };
    let Some(installation) = Installation::start(&[]) else {
        return;
    };
    let name = "tenant";
    let cluster = installation.cluster();
    // The `view` role has no rules until this controller gathers them.
    let Some(_controllers) = cluster.start_controllers(&["clusterrole-aggregation"]) else {
        return;
    };
    installation.add_namespace(name);
    let claiming = deployment(name, "api").annotated("scaleguard.dev/uses", "tenant=1");
    for object in [
        budget(name, 100),
        claiming,
        hpa(name, "api").without("/spec/behavior"),
    ] {
        installation.store(&unreviewed(&object));
    }
    let limit = [
        "annotate",
        "namespace",
        name,
        "scaleguard.dev/max-replicas=5",
    ];
    cluster.kubectl.run(&limit).assert_success();
    let bind = [
        "create",
        "rolebinding",
        "viewer",
        "--clusterrole=view",
        "--user=tenant",
        "--namespace",
        name,
    ];
    cluster.kubectl.run(&bind).assert_success();
    let audit = |wanted_policy: &str| {
        wait_until("the role is in force", || {
            let run = run_as(
                &installation,
                "tenant",
                &["audit", "-n", name, "--format=json"],
            );
            let is_ready = run.status == 1 && run.stderr.contains(wanted_policy);
            is_ready.then(|| run.json()).ok_or(format!("{run:?}"))
        })
    };

    let report = audit("policy: default, since you may not read ConfigMap scaleguard/scaleguard");
    assert!(
        has_rule(&report["findings"], "budget-exceeded")
            && has_rule(&report["findings"], "scale-down-stabilization-unset"),
        "{report}"
    );
    let unchecked = items(&report["unchecked"]);
    let unread = unchecked
        .iter()
        .filter(|entry| entry["rule"] == "*")
        .map(|entry| text(&entry["object"]["kind"]));
    let unread = Vec::from_iter(unread);
    // Canaries are not installed here, so there are none to miss.
    assert!(
        unread.contains(&"ScaledObject") && unread.contains(&"Node") && !unread.contains(&"Canary"),
        "{unread:?}"
    );
    assert!(
        unchecked
            .iter()
            .any(|entry| entry["rule"] == "budget-exceeded")
    );
    assert!(
        unread.contains(&"DownstreamBudget") && !has_rule(&report["findings"], "budget-unknown"),
        "{report}"
    );

    let readers =
        json!([{"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": "tenant"}]);
    let values = json!({"roles": {"policyReaders": readers, "budgetReaders": readers}, "policy": {"rules": {"scale-down-stabilization-unset": {"severity": "off"}}}});
    let is_for_readers = |object: &&Value| {
        object["kind"] == "ConfigMap" || text(&object["metadata"]["name"]).ends_with("-reader")
    };
    let apply = |values: &Value| {
        for object in helm.render(values).iter().filter(is_for_readers) {
            cluster.kubectl.send(&["apply"], object).assert_success();
        }
    };
    apply(&values);
    let report = audit("policy: the installed one");
    let unchecked = items(&report["unchecked"]);
    let is_about_others = |entry: &Value| {
        entry["rule"] == "budget-exceeded" && text(&entry["reason"]).contains("other namespaces")
    };
    assert!(unchecked.iter().any(is_about_others), "{report}");
    apply(&json!({}));
    assert!(
        !has_rule(&report["findings"], "scale-down-stabilization-unset"),
        "{report}"
    );
}
