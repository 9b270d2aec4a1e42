//! Argo CD Applications and Flux HelmReleases.

use serde_json::json;

use crate::repository::*;
use crate::support::objects::Vary;

pub const REMOTE: &str = "https://git.example/acme/fleet.git";

pub fn application(name: &str, helm: Value) -> Value {
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": name, "namespace": "argocd"}, "spec": {
        "source": {"repoURL": REMOTE, "path": "charts/api", "helm": helm},
        "destination": {"namespace": name},
    }})
}

pub fn release(name: &str, max: u32) -> Value {
    json!({"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": {"name": name, "namespace": "flux"}, "spec": {
        "chart": {"spec": {"chart": "./charts/api", "sourceRef": {"kind": "GitRepository", "name": "fleet"}}},
        "targetNamespace": name,
        "values": {"max": max},
    }})
}

#[test]
fn each_deployer_is_rendered_with_its_own_values_and_namespace() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    // The chart's defaults are never deployed, so they are not judged.
    chart
        .write("charts/api/values.yaml", "max: 50")
        .write("values/big.yaml", "max: 9");
    chart.write(
        "apps/argo.yaml",
        application("fine", json!({"valuesObject": {"max": 5}})).to_string(),
    );
    chart.write("apps/flux.yaml", release("well", 5).to_string());
    for broken in [
        application("shop", json!({"valuesObject": {"max": 9}})),
        application("shop", json!({"values": "max: 9"})),
        application("shop", json!({"valueFiles": ["../../values/big.yaml"]})),
        application(
            "shop",
            json!({"values": "max: 5", "parameters": [{"name": "max", "value": "9"}]}),
        ),
        release("shop", 9),
    ] {
        let report = chart
            .write("apps/shop.yaml", broken.to_string())
            .report(".", 1);
        let finding = only(&report["findings"]);
        assert_eq!(
            finding["roots"],
            json!([format!("{}/shop", text(&broken["kind"]))])
        );
        assert_eq!(finding["object"]["namespace"], "shop");
        assert!(text(&finding["message"]).contains('9'), "{finding}");
    }
}

#[test]
fn a_source_elsewhere_is_unchecked() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    chart.set_remote(REMOTE);
    let argo = application("shop", json!({"values": "max: 9"}));
    let flux = release("shop", 9);
    assert_eq!(
        chart.write("app.yaml", argo.to_string()).lint(".").status,
        1
    );
    for foreign in [
        argo.with("/spec/source/repoURL", "https://git.example/acme/other.git")
            .with("/spec/source/path", "."),
        argo.with(
            "/spec/source",
            json!({"repoURL": "https://charts.example", "chart": "api"}),
        ),
        argo.with("/spec/source/path", "charts/lost"),
        flux.with("/spec/chart/spec/sourceRef/kind", "HelmRepository"),
        flux.with(
            "/spec/valuesFrom",
            json!([{"kind": "Secret", "name": "values"}]),
        ),
    ] {
        let report = chart.write("app.yaml", foreign.to_string()).report(".", 0);
        let listed =
            |entry: &Value| entry["rule"] == "*" && entry["object"]["kind"] == foreign["kind"];
        assert!(
            items(&report["unchecked"]).iter().any(listed),
            "{foreign}: {report:#}"
        );
        assert_eq!(
            chart.lint(". --fail-on-unchecked=budget-exceeded").status,
            1
        );
    }
    chart.write("app.yaml", flux.to_string());
    for (url, status) in [(REMOTE, 1), ("https://git.example/acme/other.git", 0)] {
        let source = json!({"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": "GitRepository", "metadata": {"name": "fleet"}, "spec": {"url": url}});
        assert_eq!(
            chart
                .write("source.yaml", source.to_string())
                .lint(".")
                .status,
            status,
            "{url}"
        );
    }
}

#[test]
fn a_path_that_is_here_under_another_address_only_warns_and_is_not_judged() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    chart.set_remote("https://git.example/fork/renamed.git");
    let source = json!({"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": "GitRepository", "metadata": {"name": "fleet"}, "spec": {"url": REMOTE}});
    chart.write("source.yaml", source.to_string());
    for deployer in [
        application("shop", json!({"values": "max: 9"})),
        release("shop", 9),
    ] {
        let root = format!("{}/shop", text(&deployer["kind"]));
        chart
            .write("app.yaml", deployer.to_string())
            .write(".scaleguard.yaml", POLICY);
        let report = chart.report(". --fail-on-unjudged", 1);
        assert_eq!(
            findings(&report),
            [format!("warning budget-exceeded shop/api in {root}")]
        );
        assert!(text(&only(&report["coverage"])["help"]).contains("lint.repositories"));
        assert_eq!(chart.lint(".").status, 0);

        chart.write(
            ".scaleguard.yaml",
            format!("{POLICY}lint: {{repositories: ['{REMOTE}']}}"),
        );
        let report = chart.report(".", 1);
        assert_eq!(
            findings(&report),
            [format!("error budget-exceeded shop/api in {root}")]
        );
        assert_eq!(coverage(&report), ["charts/api/templates/hpa.yaml:2"]);
    }
}

#[test]
fn the_remotes_of_another_users_checkout_are_read() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    chart.set_remote(REMOTE);
    let foreign = application("shop", json!({"values": "max: 9"}))
        .with("/spec/source/repoURL", "https://git.example/acme/other.git");
    let mut command = chart.write("app.yaml", foreign.to_string()).command(".");
    let run = Run::of(command.env("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1"), "");
    assert_eq!(run.status, 0, "{run:?}");
}

/// `serve --objects` loads its manifests through the same function as `simulate`.
#[test]
fn simulate_finds_the_roots_that_lint_finds() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    chart.set_remote(REMOTE);
    chart.write("charts/api/values.yaml", "max: 4");
    let folder = chart.top.path().to_str().unwrap();
    // The release is rendered into `shop` only while its chart is a path in this repository.
    for (kind, is_rendered) in [("GitRepository", true), ("HelmRepository", false)] {
        let release = release("shop", 9).with("/spec/chart/spec/sourceRef/kind", kind);
        chart.write("app.yaml", release.to_string());
        assert_eq!(chart.lint(".").status == 1, is_rendered, "lint, {kind}");

        let simulated = scaleguard()
            .env("PATH", env::join_paths(&chart.programs).unwrap())
            .args(["simulate", folder, "--load=calm", "--format=json"])
            .output()
            .unwrap();
        let simulated: Value = serde_json::from_slice(&simulated.stdout).unwrap();
        assert_eq!(
            simulated["runs"][0]["peakReplicas"] == 9,
            is_rendered,
            "simulate, {kind}"
        );
    }
}

#[test]
fn a_deployer_that_is_only_context_still_reports_on_the_folder_that_was_named() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    let application = application("shop", json!({"valuesObject": {"max": 9}}));
    chart.write("apps/shop.yaml", application.to_string());
    assert_eq!(
        findings(&chart.report("charts/api --with apps", 1)),
        ["error budget-exceeded shop/api in Application/shop"]
    );
}

#[test]
fn the_summary_counts_each_deployed_autoscaler_and_each_deployer_that_was_not_read() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    for name in ["a", "b", "c"] {
        let application = application(name, Value::Null);
        chart.write(&format!("apps/{name}.yaml"), application.to_string());
    }
    for name in ["d", "e"] {
        let lost = application(name, Value::Null).with("/spec/source/path", "gone");
        chart.write(&format!("apps/{name}.yaml"), lost.to_string());
    }
    let printed = chart.lint(".").stdout;
    assert!(
        printed.contains("Checked 3 autoscalers. Not read: 2 Applications\n"),
        "{printed}"
    );
}
