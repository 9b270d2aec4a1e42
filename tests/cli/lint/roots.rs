//! Kustomize roots, Helm charts, and what counts as one cluster.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use crate::repository::*;
use crate::support::objects::budget;

const PATCH: &str = "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: api}\nspec:\n  maxReplicas: 9\n";

#[test]
fn only_the_broken_overlay_is_reported_at_its_patch() {
    let Some(fleet) = Repository::fleet() else {
        return;
    };
    assert_eq!(fleet.report(".", 0)["findings"], json!([]));
    fleet
        .overlay("prod", "patches: [{path: max.yaml}]")
        .write("overlays/prod/max.yaml", PATCH);
    let report = fleet.report(".", 1);
    let finding = only(&report["findings"]);
    assert_eq!(
        (text(&finding["rule"]), place(finding)),
        ("budget-exceeded", ("overlays/prod/max.yaml", 5))
    );
    assert_eq!(finding["roots"], json!(["overlays/prod"]));
    assert_eq!(
        fleet.report("overlays/dev charts", 0)["findings"],
        json!([])
    );
}

#[test]
fn a_fault_in_the_base_is_shown_once() {
    let Some(fleet) = Repository::overlays() else {
        return;
    };
    fleet
        .write("base/hpa.yaml", hpa_up_to(9))
        .overlay("dev", "namePrefix: dev-");
    let report = fleet.report(".", 1);
    let finding = only(&report["findings"]);
    assert_eq!(place(finding), ("base/hpa.yaml", MAX_LINE));
    assert_eq!(
        finding["roots"],
        json!(["overlays/dev", "overlays/prod", "overlays/staging"])
    );
}

#[test]
fn a_component_is_judged_only_where_it_is_used() {
    let Some(fleet) = Repository::overlays() else {
        return;
    };
    let component = "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, patches: [{path: max.yaml}]}";
    fleet
        .write("big/kustomization.yaml", component)
        .write("big/max.yaml", PATCH);
    assert_eq!(fleet.report(".", 0)["findings"], json!([]));
    let report = fleet
        .overlay("prod", "components: [../../big]")
        .report(".", 1);
    assert_eq!(place(only(&report["findings"])), ("big/max.yaml", 5));
}

#[test]
fn a_chart_takes_values_and_is_traced_to_them_or_to_its_template() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    chart.write("big.yaml", "max: 9");
    let template = ("charts/api/templates/hpa.yaml", MAX_LINE);
    for (args, line) in [
        ("charts --values big.yaml", ("big.yaml", 1)),
        ("charts --set max=9", template),
    ] {
        let report = chart.report(args, 1);
        let finding = only(&report["findings"]);
        assert_eq!(
            (place(finding), &finding["roots"]),
            (line, &json!(["charts/api"]))
        );
    }
    assert_eq!(
        chart.report("charts --values big.yaml --set max=5", 0)["findings"],
        json!([])
    );
}

#[test]
fn a_missing_tool_is_an_error_and_kubectl_stands_in_for_kustomize() {
    let Some(mut fleet) = Repository::fleet() else {
        return;
    };
    let Some(kubectl) = tool("kubectl") else {
        return;
    };
    fleet.programs = vec![fleet.path("bin")];
    for (root, program) in [("overlays/prod", "kustomize"), ("charts/api", "helm")] {
        let report = fleet.report(root, 2);
        let error = only(&report["errors"]);
        assert!(
            error["file"] == root && text(&error["message"]).contains(program),
            "{error}"
        );
    }
    fs::create_dir(fleet.path("bin")).unwrap();
    symlink(kubectl, fleet.path("bin/kubectl")).unwrap();
    let report = fleet
        .write("base/hpa.yaml", hpa_up_to(9))
        .report("overlays/prod", 1);
    assert_eq!(
        place(only(&report["findings"])),
        ("base/hpa.yaml", MAX_LINE)
    );
}

#[test]
fn a_failed_render_names_its_cause_and_the_rest_is_judged() {
    let Some(fleet) = Repository::fleet() else {
        return;
    };
    fleet
        .overlay("dev", "patches: [{path: lost.yaml}]")
        .write("base/hpa.yaml", hpa_up_to(9));
    let report = fleet
        .write("charts/api/templates/bad.yaml", r#"{{ fail "set a tag" }}"#)
        .report(".", 2);
    for (root, cause) in [("overlays/dev", "lost.yaml"), ("charts/api", "set a tag")] {
        let named =
            |error: &Value| error["file"] == root && text(&error["message"]).contains(cause);
        assert!(items(&report["errors"]).iter().any(named), "{report:#}");
    }
    assert_eq!(
        only(&report["findings"])["roots"],
        json!(["overlays/prod", "overlays/staging"])
    );
}

#[test]
fn kustomizations_that_include_each_other_are_no_pass() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    chart
        .write("a/kustomization.yaml", "resources: [../b, hpa.yaml]")
        .write("a/hpa.yaml", HPA)
        .write("b/kustomization.yaml", "resources: [../a]");
    assert!(chart.report(".", 2)["errors"].to_string().contains("cycle"));
}

#[test]
fn an_exec_function_is_not_run() {
    let Some(fleet) = Repository::overlays() else {
        return;
    };
    let function = json!({"apiVersion": "example.com/v1", "kind": "Function", "metadata": {
        "name": "f", "annotations": {"config.kubernetes.io/function": "exec: {path: ./run.sh}"},
    }});
    fleet
        .overlay("prod", "transformers: [function.yaml]")
        .write("overlays/prod/function.yaml", function.to_string());
    fleet.write(
        "overlays/prod/run.sh",
        format!("#!/bin/sh\n: > '{}'\ncat\n", fleet.path("ran").display()),
    );
    fs::set_permissions(
        fleet.path("overlays/prod/run.sh"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    assert_eq!(
        only(&fleet.report(".", 2)["errors"])["file"],
        "overlays/prod"
    );
    assert!(!fleet.path("ran").exists());
}

#[test]
fn clusters_sum_a_budget_over_their_own_roots() {
    let Some(fleet) = Repository::overlays() else {
        return;
    };
    // Each overlay takes 60 of 100.
    fleet.write(
        "base/hpa.yaml",
        HPA.replace("max-replicas: '6'", "uses: db=10"),
    );
    let report = fleet
        .write("db.yaml", budget("db", 100).to_string())
        .report(".", 0);
    let advises = |entry: &Value| {
        entry["rule"] == "budget-exceeded" && text(&entry["reason"]).contains("clusters")
    };
    assert!(
        items(&report["unchecked"]).iter().any(advises),
        "{report:#}"
    );

    fleet.write(
        ".scaleguard.yaml",
        format!("{POLICY}clusters: {{prod: [overlays/prod], staging: [overlays/staging]}}"),
    );
    assert_eq!(fleet.report(".", 0)["findings"], json!([]));
    fleet.write(
        ".scaleguard.yaml",
        format!("{POLICY}clusters: {{prod: [overlays/prod], test: ['overlays/{{dev,staging}}']}}"),
    );
    let report = fleet.report(".", 1);
    let namespaces: Vec<_> = items(&report["findings"])
        .iter()
        .map(|finding| text(&finding["object"]["namespace"]))
        .collect();
    assert!(
        !namespaces.is_empty() && !namespaces.contains(&"prod"),
        "{report:#}"
    );
    assert!(report["findings"].to_string().contains("120"));
}

#[test]
fn context_counts_but_is_not_reported() {
    let without_request = DEPLOYMENT.replace("cpu: 500m", "");
    let claim = HPA.replace("max-replicas: '6'", "uses: db=10");
    let other = |manifest: &str| manifest.replace(": api", ": other");
    let repository = Repository::of(&[
        ("mine/app.yaml", &format!("{DEPLOYMENT}---\n{claim}")),
        (
            "theirs/app.yaml",
            &other(&format!("{without_request}---\n{claim}")),
        ),
        ("theirs/db.yaml", &budget("db", 100).to_string()),
    ]);
    assert_eq!(
        only(&repository.report("mine", 0)["findings"])["rule"],
        "budget-unknown"
    );
    let report = repository.report("mine --with theirs", 1);
    let finding = only(&report["findings"]);
    assert_eq!(
        (text(&finding["rule"]), place(finding).0),
        ("budget-exceeded", "mine/app.yaml")
    );
}

#[test]
fn a_replicas_entry_is_blamed_on_the_overlay_that_has_it() {
    let Some(fleet) = Repository::overlays() else {
        return;
    };
    let other = DEPLOYMENT
        .replace(": api}", ": other}")
        .replace("spec:\n  selector", "spec:\n  replicas: 4\n  selector");
    fleet.write("base/deployment.yaml", joined(&[DEPLOYMENT, &other]));
    fleet.overlay("prod", "replicas:\n- name: api\n  count: 4\n");
    assert_eq!(
        place(only(&fleet.report(".", 0)["findings"])),
        ("overlays/prod/kustomization.yaml", 5)
    );
}

/// `PATH` is empty, so a root that was rendered would be listed as failed.
#[test]
fn a_root_with_nothing_in_reach_runs_no_program() {
    let other = DEPLOYMENT.replace(": api}", ": other}");
    let repository = Repository::of(&[
        ("api.yaml", &joined(&[DEPLOYMENT, HPA])),
        ("other/kustomization.yaml", "resources: [deployment.yaml]"),
        ("other/deployment.yaml", &other),
        (
            "chart/Chart.yaml",
            "{apiVersion: v2, name: other, version: 1.0.0}",
        ),
        ("chart/templates/deployment.yaml", &other),
    ]);
    assert_eq!(not_read(&repository.report(".", 0)), [""; 0]);
    // Every workload needs a request under this policy, so every root matters.
    assert_eq!(
        items(&repository.report(". --policy strict", 2)["errors"]).len(),
        2
    );
}

#[test]
fn a_root_that_holds_only_the_target_or_its_limit_range_is_rendered() {
    let in_shop = |file: &str| format!("namespace: shop\nresources: [{file}]");
    let Some(repository) = Repository::with_tools(&[
        ("scaling/kustomization.yaml", &in_shop("hpa.yaml")),
        ("scaling/hpa.yaml", HPA),
        ("app/kustomization.yaml", &in_shop("deployment.yaml")),
        ("app/deployment.yaml", &without_request()),
    ]) else {
        return;
    };
    assert_eq!(
        findings(&repository.report(".", 1)),
        ["error cpu-request-missing shop/api in app and scaling"]
    );
    repository.write("platform/kustomization.yaml", in_shop("limits.yaml"));
    repository.write("platform/limits.yaml", super::hiding::LIMIT_RANGE);
    assert_eq!(findings(&repository.report(".", 0)), [""; 0]);
}

#[test]
fn a_target_in_another_namespace_is_pointed_out() {
    let repository = Repository::of(&[
        (
            "deployment.yaml",
            &DEPLOYMENT.replace("{name: api}", "{name: api, namespace: web}"),
        ),
        (
            "hpa.yaml",
            &HPA.replace("  name: api\n", "  name: api\n  namespace: shop\n"),
        ),
    ]);
    let report = repository.report(".", 0);
    let help = text(&only(&report["findings"])["help"]);
    assert!(
        help.contains("Deployment api exists in namespace web"),
        "{help}"
    );
}

#[test]
fn a_duplicate_is_reported_only_where_it_bears_on_autoscaling() {
    let certificate = |secret: &str| {
        format!(
            "{{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {{name: web}}, spec: {{secretName: {secret}}}}}"
        )
    };
    let repository = Repository::of(&[
        ("a.yaml", &joined(&[DEPLOYMENT, &certificate("a")])),
        (
            "b.yaml",
            &joined(&[&DEPLOYMENT.replace("500m", "600m"), &certificate("b")]),
        ),
    ]);
    assert_eq!(findings(&repository.report(".", 0)), [""; 0]);
    let report = repository.write("hpa.yaml", HPA).report(".", 0);
    assert_eq!(findings(&report), ["warning duplicate-object /api in "]);
}

#[test]
fn what_rests_on_the_nearest_of_several_roots_only_warns() {
    let Some(repository) = Repository::with_tools(&[
        ("shop/scaling/kustomization.yaml", "resources: [hpa.yaml]"),
        ("shop/scaling/hpa.yaml", HPA),
        (
            "shop/app/kustomization.yaml",
            "resources: [deployment.yaml]",
        ),
        ("shop/app/deployment.yaml", &without_request()),
        ("demo/kustomization.yaml", "resources: [deployment.yaml]"),
        ("demo/deployment.yaml", DEPLOYMENT),
    ]) else {
        return;
    };
    assert_eq!(
        findings(&repository.report(".", 0)),
        ["warning cpu-request-missing /api in shop/app and shop/scaling"]
    );
}
