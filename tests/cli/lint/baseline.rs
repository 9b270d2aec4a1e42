//! Faults that are tolerated until they get worse.

use serde_json::json;

use crate::repository::*;
use crate::serve::Webhook;
use crate::support::input::list;
use crate::support::objects::{Vary, deployment, hpa};
use crate::support::review::create;

const WRITE: &str = ". --baseline known.json --write-baseline";
const READ: &str = ". --baseline known.json";

#[test]
fn only_new_or_worse_findings_fail() {
    let repository = Repository::broken();
    assert_eq!(repository.lint(WRITE).status, 0);
    fs::remove_file(repository.path("hpa.yaml")).unwrap();
    for max in [9, 8] {
        let report = repository
            .write("moved.yaml", format!("# moved\n\n{}", hpa_up_to(max)))
            .report(READ, 0);
        assert_eq!(
            (
                &report["findings"],
                text(&only(&report["baselined"])["rule"])
            ),
            (&json!([]), "budget-exceeded")
        );
    }
    let worse = repository
        .write("moved.yaml", hpa_up_to(10))
        .report(READ, 1);
    assert_eq!(only(&worse["findings"])["rule"], "budget-exceeded");
    let new = repository
        .write("moved.yaml", hpa_up_to(9).replace("300", "5"))
        .report(READ, 1);
    assert_eq!(
        only(&new["findings"])["rule"],
        "scale-down-stabilization-short"
    );
}

#[test]
fn a_fault_tolerated_in_one_root_is_new_in_another() {
    let Some(fleet) = Repository::overlays() else {
        return;
    };
    let broken = "resources: [../../base]\ncommonAnnotations: {scaleguard.dev/max-replicas: '3'}";
    assert_eq!(
        fleet
            .write("overlays/staging/kustomization.yaml", broken)
            .lint(WRITE)
            .status,
        0
    );
    let report = fleet
        .write("overlays/prod/kustomization.yaml", broken)
        .report(READ, 1);
    assert_eq!(only(&report["findings"])["roots"], json!(["overlays/prod"]));
}

#[test]
fn a_baseline_is_neither_guessed_nor_written_from_no_input() {
    let repository = Repository::broken();
    for contents in [None, Some("[]"), Some(r#"{"version": 2}"#)] {
        if let Some(contents) = contents {
            repository.write("known.json", contents);
        }
        let run = repository.lint(READ);
        assert!(
            run.status == 2 && run.stderr.contains("known.json"),
            "{run:?}"
        );
    }
    repository.write("known.json", "{}");
    assert_eq!(
        repository
            .lint("lost --baseline known.json --write-baseline")
            .status,
        2
    );
    assert_eq!(repository.read("known.json"), "{}");
    assert_eq!(repository.lint("hpa.yaml --write-baseline").status, 2);
}

#[test]
fn serve_admits_the_restore_of_a_tolerated_fault() {
    let workload = deployment("shop", "api");
    let broken = hpa("shop", "api").annotated("scaleguard.dev/max-replicas", "4");
    let repository = Repository::of(&[("app.yaml", &format!("{workload}\n---\n{broken}"))]);
    assert_eq!(repository.lint(WRITE).status, 0);
    let objects = [workload];
    assert!(
        !Webhook::start(&objects, "", &[])
            .ask(&create(&broken))
            .allowed()
    );
    let webhook = Webhook::start(
        &objects,
        "",
        &[
            "--baseline",
            repository.path("known.json").to_str().unwrap(),
        ],
    );
    assert!(webhook.ask(&create(&broken)).allowed());
    assert!(
        !webhook
            .ask(&create(&broken.with("/spec/maxReplicas", 7)))
            .allowed()
    );
}

#[test]
fn a_written_baseline_leaves_out_the_faults_of_the_context() {
    let repository = Repository::broken();
    let sound = [deployment("shop", "web"), hpa("shop", "web")];
    repository.write("own/web.json", list(&sound));
    let run = repository.lint("own --with . --baseline known.json --write-baseline");
    assert!(
        run.stderr.contains("now tolerates 0 findings"),
        "{}",
        run.stderr
    );
    let written: Value = repository.read("known.json").parse().unwrap();
    assert_eq!(written["findings"], json!([]));
    assert_eq!(
        repository.lint(READ).status,
        1,
        "the context's fault is still new"
    );
}

#[test]
fn a_read_error_is_tolerated_and_costs_the_baseline_no_entry() {
    let repository = Repository::broken();
    assert_eq!(repository.lint(WRITE).status, 0);
    repository.write("hpa.yaml", hpa_up_to("[9"));
    assert_eq!(repository.lint(READ).status, 2);
    assert_eq!(repository.lint(WRITE).status, 0);

    let report = repository.report(READ, 0);
    assert!(not_read(&report)[0].ends_with("(the baseline tolerates this)"));
    assert_eq!(only(&report["coverage"])["judged"], false);
    assert_eq!(report["staleBaseline"], Value::Null);
    assert_eq!(
        repository
            .write("other.yaml", hpa_up_to("[9"))
            .lint(READ)
            .status,
        2
    );

    repository
        .write("other.yaml", "")
        .write("hpa.yaml", hpa_up_to(9));
    let report = repository.report(READ, 0);
    assert_eq!(only(&report["baselined"])["rule"], "budget-exceeded");
    assert_eq!(
        report["staleBaseline"],
        json!([{"rule": "unreadable", "name": "hpa.yaml"}])
    );
}

#[test]
fn an_entry_whose_fault_is_mended_is_reported() {
    let repository = Repository::broken();
    repository.lint(WRITE);
    assert!(!repository.lint(READ).stdout.contains("did not find"));
    let run = repository.write("hpa.yaml", HPA).lint(READ);
    assert_eq!(run.status, 0);
    assert!(
        run.stdout.contains("did not find: budget-exceeded for"),
        "{run:?}"
    );
}

/// A stored entry may name an object as it is rendered under the release name `release`.
#[test]
fn what_was_stored_for_a_chart_still_matches_under_its_own_release_name() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    chart.write("charts/api/values-prod.yaml", "{}");
    let usual = r#"{{ if eq .Release.Name "api" }}api{{ else }}{{ .Release.Name }}-api{{ end }}"#;
    for (template, stored, status) in [
        ("{{ .Release.Name }}-web", "release-web", 0),
        ("web-{{ .Release.Name }}", "web-release", 0),
        (usual, "release-api", 0),
        ("{{ .Release.Name }}-web", "release-other", 1),
    ] {
        let named = |manifest: &str| manifest.replace("name: api", &format!("name: {template} "));
        chart.write("charts/api/templates/deployment.yaml", named(DEPLOYMENT));
        chart.write("charts/api/templates/hpa.yaml", named(&hpa_up_to(9)));
        let known = r#"{"version": 1, "findings": [{"root": "charts/api", "namespace": "", "name": "NAME", "kind": "Deployment", "apiGroup": "apps", "rule": "budget-exceeded", "subject": "scaleguard.dev/max-replicas", "magnitude": 9}]}"#;
        chart.write("known.json", known.replace("NAME", stored));
        assert_eq!(
            chart.report(READ, status)["staleBaseline"].is_null(),
            status == 0,
            "{stored}"
        );
    }
}

#[test]
fn an_entry_for_a_folder_covers_the_kustomization_that_deploys_it() {
    let manifests = joined(&[DEPLOYMENT, &hpa_up_to(9)]);
    let Some(repository) = Repository::with_tools(&[
        ("apps/api.yaml", &manifests),
        ("apps/kustomization.yaml", "resources: [api.yaml]"),
    ]) else {
        return;
    };
    repository.lint(WRITE);
    repository.write(
        "flux.yaml",
        super::flux::kustomization(json!({"targetNamespace": "shop"})).to_string(),
    );
    assert_eq!(
        only(&repository.report(READ, 0)["baselined"])["roots"],
        json!(["Kustomization/apps"])
    );
}
