//! Every autoscaler in the text is judged or named.

use crate::repository::*;

const JSONNET: &str =
    "{\n  hpa:: {\n    kind: 'HorizontalPodAutoscaler',\n    metadata: {name: 'api'},\n  },\n}\n";

#[test]
fn an_autoscaler_in_any_language_is_named_with_the_reason() {
    let job = "{apiVersion: keda.sh/v1alpha1, kind: ScaledJob, metadata: {name: batch}}";
    let repository = Repository::of(&[
        ("api.yaml", &joined(&[HPA, DEPLOYMENT])),
        ("ansible/hpa.yaml.j2", &hpa_up_to("{{ most }}")),
        (
            "config/hpa.yml",
            &format!(
                "#@ load(\"@ytt:data\", \"data\")\n{}",
                hpa_up_to("#@ data.values.max")
            ),
        ),
        ("job.yaml", job),
        ("lib/hpa.libsonnet", JSONNET),
        (
            "main.tf",
            "resource \"kubernetes_horizontal_pod_autoscaler_v2\" \"api\" {}\n",
        ),
        ("old/hpa.yaml", HPA),
        ("old/kustomization.yaml", "resources: []"),
    ]);
    assert_eq!(
        coverage(&repository.report(".", 0)),
        [
            "ansible/hpa.yaml.j2:2 Jinja is not rendered",
            "api.yaml:2",
            "config/hpa.yml:3 ytt is not rendered",
            "job.yaml:1",
            "lib/hpa.libsonnet:3 Jsonnet is not rendered",
            "main.tf:1 Terraform is not rendered",
            "old/hpa.yaml:2 the kustomization beside it does not list it",
        ]
    );
}

#[test]
fn a_scaled_object_in_a_retired_api_group_is_named_with_the_reason() {
    let retired = "{apiVersion: keda.k8s.io/v1alpha1, kind: ScaledObject, metadata: {name: api}}";
    let repository = Repository::of(&[("keda.yaml", retired)]);
    assert_eq!(
        coverage(&repository.report(".", 0)),
        [
            "keda.yaml:1 its apiVersion is missing or of another API group, or it is held inside another object"
        ]
    );
}

#[test]
fn documentation_source_and_fixtures_hold_none_unless_they_are_named() {
    let broken = hpa_up_to(9);
    let repository = Repository::of(&[
        ("api.yaml", &joined(&[HPA, DEPLOYMENT])),
        ("README.md", &broken),
        ("tool.py", &broken),
        ("vendor/lib/hpa.yaml", &broken),
        ("web/node_modules/hpa.yaml", &broken),
        ("pkg/testdata/hpa.yaml", &broken),
    ]);
    assert_eq!(
        coverage(&repository.report(". --fail-on-unjudged", 0)),
        ["api.yaml:2"]
    );
    let summary = repository.lint(".").stdout;
    assert!(
        summary.contains("pkg/testdata/hpa.yaml, vendor/lib/hpa.yaml are skipped."),
        "{summary}"
    );
    let report = repository.report(". vendor", 1);
    assert_eq!(only(&report["skippedFiles"]), "pkg/testdata/hpa.yaml");
    for named in ["vendor", "pkg/testdata/hpa.yaml"] {
        assert_eq!(
            coverage(&repository.report(&format!(". {named}"), 1)).len(),
            2
        );
    }
}

#[test]
fn a_file_that_git_tracks_is_read_although_it_is_ignored() {
    let Some(repository) = Repository::with_tools(&[
        (".gitignore", "out/\n*.gen.yaml"),
        ("a.gen.yaml", HPA),
        ("b.gen.yaml", HPA),
        ("out/deep/tracked.yaml", HPA),
        ("out/deep/untracked.yaml", HPA),
    ]) else {
        return;
    };
    repository.set_remote(super::deployers::REMOTE);
    repository.git("add --force a.gen.yaml out/deep/tracked.yaml");
    assert_eq!(
        coverage(&repository.report(".", 0)),
        ["a.gen.yaml:2", "out/deep/tracked.yaml:2"]
    );
}

#[test]
fn every_format_counts_and_names_what_was_not_judged() {
    let repository = Repository::of(&[
        ("api.yaml", &joined(&[HPA, DEPLOYMENT])),
        ("hpa.libsonnet", JSONNET),
    ]);
    for format in [
        "text", "json", "sarif", "github", "gitlab", "junit", "markdown",
    ] {
        let run = repository.lint(&format!(". --format {format}"));
        assert_eq!(run.status, 0);
        assert!(
            run.stdout.contains("hpa.libsonnet") && run.stdout.contains("pipe its output"),
            "{run:?}"
        );
        let has_summary = ["text", "github", "junit", "markdown"].contains(&format);
        assert_eq!(
            run.stdout
                .contains("Checked 1 autoscaler. Not read: 1 autoscaler, 1 file"),
            has_summary,
            "{run:?}"
        );
        assert_eq!(
            repository
                .lint(&format!(". --format {format} --fail-on-unjudged"))
                .status,
            1
        );
    }
}

#[test]
fn the_summary_does_not_count_what_needs_a_cluster() {
    let repository = Repository::of(&[("api.yaml", &joined(&[HPA, DEPLOYMENT]))]);
    let report = repository.report(".", 0);
    assert_eq!(report["summary"]["unchecked"], 0);
    assert!(
        items(&report["unchecked"])
            .iter()
            .any(|entry| entry["rule"] == "usage-exceeds-max")
    );
    assert_ne!(
        repository.write("api.yaml", HPA).report(".", 0)["summary"]["unchecked"],
        0
    );
}

#[test]
fn a_patch_is_no_definition_and_what_every_overlay_deletes_is_not_judged() {
    let Some(fleet) = Repository::overlays() else {
        return;
    };
    let patch = |name: &str, more: &str| {
        format!(
            "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {{name: {name}}}\n{more}"
        )
    };
    fleet.write(
        "base/hpa.yaml",
        joined(&[HPA, &HPA.replace("  name: api\n", "  name: old\n")]),
    );
    for name in ["dev", "prod", "staging"] {
        fleet.write(
            &format!("overlays/{name}/drop.yaml"),
            patch("old", "$patch: delete"),
        );
        fleet.overlay(name, "namePrefix: x-\npatches: [{path: drop.yaml}]");
    }
    let report = fleet.report(".", 0);
    assert_eq!(
        coverage(&report),
        [
            "base/hpa.yaml:2",
            "base/hpa.yaml:14 the roots that include it delete it, or hold it inside another object"
        ]
    );
    assert_eq!(items(&report["coverage"][0]["roots"]).len(), 3);
}

#[test]
fn standard_input_is_counted() {
    let report = crate::support::input::lint_stdin(joined(&[DEPLOYMENT, HPA]), &[]).json();
    assert_eq!(coverage(&report), ["<stdin>:17"]);
}
