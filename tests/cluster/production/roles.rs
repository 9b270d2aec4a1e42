//! The roles that the chart ships for people.

use std::fs;

use serde_json::Value;

use super::installation::{Installation, unreviewed};
use crate::support::binary::{Run, scaleguard};
use crate::support::json::items;
use crate::support::objects::{Vary, budget, hpa, pool_in_config_map, pool_settings};
use crate::support::wait::wait_until;

#[test]
fn anyone_reads_a_budget_and_an_auditor_reads_all_that_the_commands_need() {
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
    kubectl
        .run(&["--as=viewer", "get", "downstreambudget", name])
        .assert_success();
    let deleted = kubectl.run(&["--as=viewer", "delete", "downstreambudget", name]);
    assert!(deleted.stderr.contains("Forbidden"), "{deleted}");

    let admin: Value = fs::read_to_string(&kubectl.kubeconfig)
        .unwrap()
        .parse()
        .unwrap();
    let kubeconfig = tempfile::NamedTempFile::new().unwrap();
    fs::write(
        &kubeconfig,
        admin.with("/users/0/user/as", "auditor").to_string(),
    )
    .unwrap();
    let as_auditor = |args: &[&str]| {
        Run::of(
            scaleguard()
                .args(args)
                .arg("--kubeconfig")
                .arg(kubeconfig.path()),
            "",
        )
    };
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
