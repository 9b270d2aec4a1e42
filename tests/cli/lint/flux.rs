//! Flux Kustomizations, against what the real `flux` builds, and the values of HelmReleases.

use serde_json::json;

use super::deployers::release;
use crate::repository::*;
use crate::support::input::lint_stdin;
use crate::support::objects::Vary;

pub fn kustomization(more: Value) -> Value {
    let mut spec = json!({"interval": "1m", "prune": true, "path": "./apps", "sourceRef": {"kind": "GitRepository", "name": "flux-system"}});
    json_patch::merge(&mut spec, &more);
    json!({"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "metadata": {"name": "apps", "namespace": "flux-system"}, "spec": spec})
}

fn config_map(name: &str, data: Value) -> String {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})
        .to_string()
}

fn messages(report: &Value) -> Vec<String> {
    let line = |finding: &Value| format!("{} {}", finding["object"], finding["message"]);
    let mut lines: Vec<_> = items(&report["findings"]).iter().map(line).collect();
    lines.sort();
    lines
}

/// Each case has a fault whose message holds the name, the namespace and the maximum that came out.
#[test]
fn a_kustomization_gives_the_findings_of_what_flux_builds() {
    let Some(flux) = tool("flux") else {
        return;
    };
    let own = "namePrefix: own-\nnamespace: own\nresources: [deployment.yaml, scaling/hpa.yaml]";
    let raise = json!({"target": {"kind": "HorizontalPodAutoscaler"}, "patch": "- {op: replace, path: /spec/maxReplicas, value: 11}"});
    let substitute =
        json!({"postBuild": {"substitute": {"MAX": "12", "LONG": "a-134", "EMPTY": ""}}});
    let disabled = hpa_up_to(9)
        .replace(
            "annotations: {",
            "annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled, ",
        )
        .replace("  name: api\n", "  name: ${MAX}\n");
    let outside = [
        (
            "apps/kustomization.yaml",
            "resources: [deployment.yaml, ../shared/hpa.yaml]".into(),
        ),
        ("shared/hpa.yaml", hpa_up_to(10)),
    ];
    let component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nreplicas: [{name: api, count: 3}]";
    let in_hpa = |max: &str| vec![("apps/scaling/hpa.yaml", hpa_up_to(max))];
    let cases: Vec<(Value, Vec<(&str, String)>)> = vec![
        (json!({"targetNamespace": "shop"}), vec![]),
        (
            json!({}),
            vec![(
                "apps/scaling/kustomization.yaml",
                "nameSuffix: -x\nresources: [hpa.yaml]".into(),
            )],
        ),
        (
            json!({"targetNamespace": "shop", "namePrefix": "flux-"}),
            vec![("apps/kustomization.yaml", own.into())],
        ),
        (
            json!({"patches": [raise]}),
            vec![("apps/kustomization.yaml", own.into())],
        ),
        (
            json!({"components": ["../pin"]}),
            vec![("pin/kustomization.yaml", component.into())],
        ),
        (
            json!({"commonMetadata": {"annotations": {"scaleguard.dev/max-replicas": "4"}}}),
            vec![],
        ),
        (json!({}), outside.into()),
        (substitute.clone(), in_hpa("${MAX}")),
        (substitute.clone(), in_hpa("${UNSET:=14}")),
        (substitute.clone(), in_hpa("${EMPTY:-${MAX}}")),
        (substitute.clone(), in_hpa("${LONG:2:2}")),
        (substitute.clone(), in_hpa("${LONG/a-/}")),
        (substitute, vec![("apps/scaling/hpa.yaml", disabled)]),
    ];
    for (spec, files) in cases {
        let repository = Repository::with_tools(&[
            ("apps/deployment.yaml", DEPLOYMENT),
            ("apps/scaling/hpa.yaml", &hpa_up_to(9)),
        ])
        .unwrap();
        for (name, contents) in &files {
            repository.write(name, contents);
        }
        if files.iter().any(|(name, _)| name.starts_with("shared")) {
            fs::remove_dir_all(repository.path("apps/scaling")).unwrap();
        }
        repository.write(
            "clusters/apps.yaml",
            kustomization(spec.clone()).to_string(),
        );
        let ours = repository.report(".", 1);

        let mut build = Command::new(&flux);
        build.current_dir(repository.top.path()).args([
            "build",
            "kustomization",
            "apps",
            "--dry-run",
            "--path=./apps",
            "--kustomization-file=clusters/apps.yaml",
        ]);
        let built = Run::of(build.env("KUBECONFIG", repository.path("no-cluster")), "");
        assert_eq!(built.status, 0, "{built:?}");
        assert_eq!(
            messages(&ours),
            messages(&lint_stdin(built.stdout, &[]).json()),
            "{spec} {files:?}"
        );
        assert_eq!(
            only(&ours["coverage"])["roots"],
            json!(["Kustomization/apps"])
        );
    }
}

#[test]
fn each_cluster_substitutes_from_its_own_config_map() {
    let Some(repository) = Repository::with_tools(&[(
        "apps/api.yaml",
        &joined(&[DEPLOYMENT, &hpa_up_to("${MAX}")]),
    )]) else {
        return;
    };
    let from = json!({"postBuild": {"substituteFrom": [{"kind": "ConfigMap", "name": "settings"}, {"kind": "Secret", "name": "unseen"}]}});
    for (cluster, max) in [("dev", "5"), ("prod", "9")] {
        let own = kustomization(json!({"path": format!("./clusters/{cluster}")}))
            .with("/metadata/name", "flux-system");
        repository.write(
            &format!("clusters/{cluster}/flux-system/sync.yaml"),
            own.to_string(),
        );
        repository.write(
            &format!("clusters/{cluster}/flux-system/kustomization.yaml"),
            "resources: [sync.yaml]",
        );
        repository.write(
            &format!("clusters/{cluster}/apps.yaml"),
            kustomization(from.clone()).to_string(),
        );
        repository.write(
            &format!("clusters/{cluster}/settings.yaml"),
            config_map("settings", json!({"MAX": max})),
        );
    }
    let report = repository.report(".", 1);
    assert_eq!(
        findings(&report),
        ["error budget-exceeded /api in Kustomization/apps (clusters/prod/flux-system)"]
    );
    assert_eq!(
        place(&report["findings"][0]),
        ("apps/api.yaml", 15 + MAX_LINE)
    );
    assert_eq!(items(&only(&report["coverage"])["roots"]).len(), 2);

    let clusters = format!("{POLICY}clusters: {{prod: ['*(clusters/prod/*']}}");
    repository
        .write(".scaleguard.yaml", clusters)
        .lint(". --baseline known.json --write-baseline");
    assert!(repository.read("known.json").contains(r#""root": "prod""#));
}

#[test]
fn a_default_is_unknown_where_something_unseen_may_set_the_variable() {
    let objects = joined(&[DEPLOYMENT, &hpa_up_to("${MAX:=9}")]);
    let Some(repository) = Repository::with_tools(&[
        ("apps/api.yaml", &objects),
        ("settings.yaml", &config_map("seen", json!({"OTHER": "1"}))),
    ]) else {
        return;
    };
    for (from, status) in [
        (json!({"kind": "ConfigMap", "name": "seen"}), 1),
        (json!({"kind": "ConfigMap", "name": "unseen"}), 0),
        (json!({"kind": "Secret", "name": "seen"}), 0),
    ] {
        let deployer = kustomization(json!({"postBuild": {"substituteFrom": [from]}}));
        repository.write("flux.yaml", deployer.to_string());
        assert_eq!(repository.lint(".").status, status, "{from}");
        let strict = repository.lint(". --fail-on-unchecked=budget-exceeded");
        assert_eq!(strict.status, 1, "{from}");
    }
}

#[test]
fn replicas_are_not_pinned_where_a_kustomization_ignores_them() {
    let pinned = DEPLOYMENT.replace("spec:\n  selector", "spec:\n  replicas: 2\n  selector");
    let Some(repository) = Repository::with_tools(&[("apps/api.yaml", &joined(&[&pinned, HPA]))])
    else {
        return;
    };
    for (path, target, warnings) in [
        ("/spec/replicas", json!(null), 0),
        (
            "/spec/replicas",
            json!({"kind": "(Deployment|StatefulSet)", "name": "a.*"}),
            0,
        ),
        ("/spec/replicas", json!({"name": "other"}), 1),
        ("/spec/paused", json!(null), 1),
    ] {
        let deployer = kustomization(json!({"ignore": [{"paths": [path], "target": target}]}));
        let report = repository
            .write("flux.yaml", deployer.to_string())
            .report(".", 0);
        assert_eq!(report["summary"]["warnings"], warnings, "{deployer}");
    }
}

#[test]
fn a_helm_release_puts_its_common_metadata_on_what_the_chart_renders() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    let limited = |limit: &str| {
        let metadata = json!({"annotations": {"scaleguard.dev/max-replicas": limit}});
        release("shop", 5)
            .with("/spec/commonMetadata", metadata)
            .to_string()
    };
    chart.write("release.yaml", limited("5")).report(".", 0);
    let report = chart.write("release.yaml", limited("4")).report(".", 1);
    let template = "charts/api/templates/hpa.yaml";
    let related = items(&only(&report["findings"])["related"]);
    assert_eq!(place(related.last().unwrap()), (template, MAX_LINE));
    assert_eq!(coverage(&report), [format!("{template}:2")]);
}

#[test]
fn a_kustomization_is_taken_as_its_parent_patches_it() {
    let Some(repository) =
        Repository::with_tools(&[("apps/api.yaml", &joined(&[DEPLOYMENT, &hpa_up_to(9)]))])
    else {
        return;
    };
    let patch = json!({"target": {"kind": "Kustomization"}, "patch": "- {op: add, path: /spec/targetNamespace, value: shop}"});
    let parent = kustomization(json!({"path": "./children", "patches": [patch]}))
        .with("/metadata/name", "parent");
    repository
        .write("parent.yaml", parent.to_string())
        .write("children/apps.yaml", kustomization(json!({})).to_string());
    assert_eq!(
        findings(&repository.report(".", 1)),
        ["error budget-exceeded shop/api in Kustomization/apps"]
    );
}

#[test]
fn a_kustomization_reads_no_file_beyond_the_repository() {
    let beyond = folder(&[("deployment.yaml", DEPLOYMENT)]);
    let resources = json!({"resources": ["hpa.yaml", beyond.path().join("deployment.yaml")]});
    let Some(repository) = Repository::with_tools(&[
        ("apps/hpa.yaml", HPA),
        ("apps/kustomization.yaml", &resources.to_string()),
    ]) else {
        return;
    };
    repository.write(
        "flux.yaml",
        kustomization(json!({"targetNamespace": "shop"})).to_string(),
    );
    let report = repository.report(".", 0);
    assert!(not_read(&report)[0].ends_with("leads outside the repository"));
    assert_eq!(report["summary"]["objects"], 2);
    only(&repository.report(". --fail-on-unreadable", 2)["errors"]);
}

#[test]
fn a_helm_release_takes_its_values_in_the_order_that_flux_does() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    chart.write(
        "charts/api/templates/hpa.yaml",
        hpa_up_to("{{ add .Values.max .Values.more }}"),
    );
    chart
        .write("charts/api/values.yaml", "{max: 6, more: 10}")
        .write("charts/api/big.yaml", "max: 7");
    chart.write(
        "values.yaml",
        config_map(
            "values",
            json!({"values.yaml": "{max: 1, more: 20}", "one": "30"}),
        ),
    );
    let files = "/spec/chart/spec/valuesFiles";
    let from = json!({"kind": "ConfigMap", "name": "values"});
    let base = release("shop", 2);
    for (release, max) in [
        (
            base.with("/spec/values", json!({}))
                .with(files, json!(["charts/api/big.yaml"])),
            7,
        ),
        (
            base.with(
                files,
                json!(["charts/api/values.yaml", "charts/api/big.yaml"]),
            ),
            12,
        ),
        (base.with("/spec/valuesFrom", json!([from])), 22),
        (
            base.with(
                "/spec/valuesFrom",
                json!([from.with("/valuesKey", "one").with("/targetPath", "max")]),
            ),
            12,
        ),
        (
            base.with("/spec/values", json!({})).with(
                "/spec/valuesFrom",
                json!([
                    from,
                    from.with("/valuesKey", "one").with("/targetPath", "max")
                ]),
            ),
            50,
        ),
        (
            base.with("/spec/values", json!({})).with(
                "/spec/valuesFrom",
                json!([
                    from.with("/valuesKey", "one").with("/targetPath", "max"),
                    from
                ]),
            ),
            21,
        ),
    ] {
        let report = chart
            .write("release.yaml", release.to_string())
            .report(".", 1);
        let message = text(&only(&report["findings"])["message"]);
        assert!(message.contains(&format!(" {max} ")), "{max}: {message}");
    }
}

#[test]
fn a_release_name_that_is_too_long_for_helm_is_shortened() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    chart.write(
        "charts/api/templates/hpa.yaml",
        hpa_up_to(9).replace("  name: api\n", "  name: {{ .Release.Name }}\n"),
    );
    // The example in Flux's own documentation.
    let long = release("with-a-nice-object-name", 9)
        .with("/spec/targetNamespace", "a-very-lengthy-target-namespace");
    let report = chart.write("release.yaml", long.to_string()).report(".", 1);
    assert_eq!(
        only(&report["findings"])["object"]["name"],
        "a-very-lengthy-target-namespace-with-a-n-97af5d7f41f3"
    );
}

#[test]
fn the_target_of_a_chart_from_elsewhere_is_not_called_missing() {
    let remote = release("api", 1).with("/spec/chart/spec/sourceRef/kind", "HelmRepository");
    let report =
        Repository::of(&[("release.yaml", &remote.to_string()), ("hpa.yaml", HPA)]).report(".", 0);
    assert_eq!(findings(&report), [""; 0]);
    assert_eq!(
        not_read(&report),
        ["api: its source HelmRepository fleet is not in this repository"]
    );
}
