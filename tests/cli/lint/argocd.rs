//! Argo CD's ApplicationSets, and what an Application changes about its source.

use serde_json::json;

use super::deployers::{REMOTE, application};
use crate::repository::*;
use crate::support::objects::Vary;

/// Plain folders need no program, which keeps these tests quick.
fn services() -> Repository {
    let broken = joined(&[DEPLOYMENT, &hpa_up_to(9)]);
    Repository::of(&[
        ("services/cart/api.yaml", &broken),
        (
            "services/cart/app.json",
            r#"{"team": {"name": "Red_Team"}}"#,
        ),
        ("services/till/api.yaml", &broken),
        (
            "services/till/app.json",
            r#"[{"team": {"name": "blue"}}, {"team": {"name": "green"}}]"#,
        ),
    ])
}

fn application_set(generator: Value, name: &str, path: &str) -> Value {
    let template = json!({"metadata": {"name": name}, "spec": {"source": {"repoURL": REMOTE, "path": path}, "destination": {"namespace": "shop"}}});
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": "all"}, "spec": {"generators": [generator], "template": template}})
}

fn applications_in(report: &Value) -> String {
    let roots = items(&report["coverage"])
        .iter()
        .flat_map(|entry| items(&entry["roots"]));
    roots
        .map(|root| text(root).trim_start_matches("Application/"))
        .collect::<Vec<_>>()
        .join(" ")
}

fn of_folder(path: &str) -> Value {
    application("shop", Value::Null).with("/spec/source", json!({"repoURL": REMOTE, "path": path}))
}

#[test]
fn generators_give_the_applications_that_argo_cd_would() {
    let folders = json!({"git": {"repoURL": REMOTE, "directories": [{"path": "services/*"}]}});
    let files = json!({"git": {"repoURL": REMOTE, "files": [{"path": "services/**/app.json"}]}});
    let stages = json!({"list": {"elements": [{"stage": "dev"}, {"stage": "prod"}]}});
    let matrix = |first: &Value, second: &Value| json!({"matrix": {"generators": [first, second]}});
    let go = |set: Value| set.with("/spec/goTemplate", true);
    let cases = [
        (
            application_set(stages.clone(), "{{ stage }}", "services/cart"),
            "dev prod",
        ),
        (
            application_set(
                stages.with("/selector", json!({"matchLabels": {"stage": "prod"}})),
                "{{stage}}",
                "services/cart",
            ),
            "prod",
        ),
        (
            application_set(folders.clone(), "{{path[0]}}-{{path.basename}}", "{{path}}"),
            "services-cart services-till",
        ),
        (
            application_set(
                folders.with(
                    "/git/directories",
                    json!([{"path": "services/*"}, {"path": "services/c*", "exclude": true}]),
                ),
                "{{path.basename}}",
                "{{path}}",
            ),
            "till",
        ),
        (
            application_set(files.clone(), "{{team.name}}", "{{path}}"),
            "Red_Team blue green",
        ),
        (
            go(application_set(
                files.clone(),
                "{{ normalize .team.name }}-{{ index .path.segments 1 }}",
                "{{ .path.path }}",
            )),
            "red-team-cart blue-till green-till",
        ),
        (
            application_set(
                matrix(&folders, &stages),
                "{{path.basename}}-{{stage}}",
                "{{path}}",
            ),
            "cart-dev cart-prod till-dev till-prod",
        ),
        (
            go(application_set(
                matrix(
                    &json!({"list": {"elements": [{"app": "till"}]}}),
                    &files.with("/git/files/0/path", "services/{{ .app }}/app.json"),
                ),
                "{{ .app | upper }}-{{ .tier | default .team.name }}",
                "{{ .path.path }}",
            )),
            "TILL-blue TILL-green",
        ),
        (
            go(application_set(
                stages.clone(),
                "{{ .stage }}",
                "services/cart",
            ))
            .with(
                "/spec/templatePatch",
                "{{ if eq .stage \"dev\" }}spec: {source: {path: services/till}}{{ end }}",
            ),
            "prod dev",
        ),
        (
            application_set(
                files.with("/git/files/0/path", "ser*.json"),
                "{{team.name}}",
                "{{path}}",
            ),
            "Red_Team blue green",
        ),
        (
            application_set(
                json!({"merge": {"mergeKeys": ["stage"], "generators": [
                    {"list": {"elements": [{"stage": "dev", "size": "small"}, {"stage": "prod", "size": "small"}]}},
                    {"list": {"elements": [{"stage": "prod", "size": "big"}, {"stage": "none", "size": "big"}]}},
                ]}}),
                "{{stage}}-{{size}}",
                "services/cart",
            ),
            "dev-small prod-big",
        ),
    ];
    for (set, expected) in cases {
        let report = services().write("set.yaml", set.to_string()).report(".", 1);
        assert_eq!(not_read(&report), [""; 0], "{set}");
        assert_eq!(applications_in(&report), expected, "{set}");
    }
}

#[test]
fn the_keys_of_a_template_are_filled_in_too() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    let one = json!({"list": {"elements": [{"key": "max"}]}});
    let set = application_set(one, "shop", "charts/api").with(
        "/spec/template/spec/source/helm",
        json!({"valuesObject": {"{{key}}": 9}}),
    );
    assert_eq!(
        findings(&chart.write("set.yaml", set.to_string()).report(".", 1)),
        ["error budget-exceeded shop/api in Application/shop"]
    );
}

#[test]
fn a_source_is_rendered_with_the_tool_that_argo_cd_picks() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    chart
        .write("charts/api/kustomization.yaml", "resources: [plain.yaml]")
        .write(
            "charts/api/plain.yaml",
            joined(&[DEPLOYMENT, &hpa_up_to(7)]),
        )
        .write("charts/api/values.yaml", "max: 8");
    let plain = of_folder("charts/api");
    let hydrator = json!({"drySource": plain["spec"]["source"], "syncSource": {"targetBranch": "live", "path": "live"}});
    for (application, max) in [
        (plain.clone(), 7),
        (
            plain.with("/spec/source/directory", json!({"recurse": false})),
            7,
        ),
        (
            plain.with("/spec/source/helm", json!({"releaseName": "api"})),
            8,
        ),
        (of_folder("lost").with("/spec/sourceHydrator", hydrator), 7),
    ] {
        let report = chart
            .write("app.yaml", application.to_string())
            .report(".", 1);
        let finding = only(&report["findings"]);
        assert_eq!(finding["roots"], json!(["Application/shop"]));
        assert!(
            text(&finding["message"]).contains(&format!(" {max} ")),
            "{application}: {finding}"
        );
    }
}

#[test]
fn what_cannot_be_generated_is_named_and_the_folder_is_still_judged() {
    let one = json!({"list": {"elements": [{"a": "b"}]}});
    let go = |name: &str| {
        application_set(one.clone(), name, "services/cart").with("/spec/goTemplate", true)
    };
    for (set, reason) in [
        (
            application_set(json!({"clusters": {}}), "{{name}}", "services/cart"),
            "its clusters generator is not run",
        ),
        (
            application_set(
                json!({"matrix": {"generators": [one, {"pullRequest": {}}]}}),
                "a",
                "services/cart",
            ),
            "pullRequest",
        ),
        (go("{{ .a | sha1sum }}"), "sha1sum"),
        (
            go("{{ define \"a\" }}{{ template \"a\" }}{{ end }}{{ template \"a\" }}"),
            "named templates",
        ),
    ] {
        let report = services()
            .write("set.yaml", set.to_string())
            .report(". --fail-on-unjudged", 1);
        assert!(not_read(&report).concat().contains(reason), "{report:#}");
        assert!(
            items(&report["coverage"])
                .iter()
                .all(|entry| entry["judged"] == true)
        );
    }
}

#[test]
fn a_plain_folder_lands_in_its_destination_namespace() {
    let limit_range =
        super::hiding::LIMIT_RANGE.replace("{name: defaults}", "{name: defaults, namespace: shop}");
    let repository = Repository::of(&[
        ("app/api.yaml", &without_request()),
        ("app/more/hpa.yaml", &hpa_up_to(9)),
        ("limits.yaml", &limit_range),
    ]);
    let recursive = of_folder("app").with("/spec/source/directory", json!({"recurse": true}));
    let report = repository
        .write("app.yaml", recursive.to_string())
        .report(".", 1);
    assert_eq!(
        findings(&report),
        ["error budget-exceeded shop/api in Application/shop"]
    );
    assert_eq!(
        place(&report["findings"][0]),
        ("app/more/hpa.yaml", MAX_LINE)
    );
    for without_the_hpa in [
        of_folder("app"),
        recursive.with("/spec/source/directory/exclude", "more/*"),
    ] {
        let report = repository
            .write("app.yaml", without_the_hpa.to_string())
            .report(".", 1);
        assert_eq!(only(&report["coverage"])["roots"], json!([]));
    }
}

#[test]
fn replicas_are_not_pinned_where_a_sync_leaves_them_alone() {
    let pinned = DEPLOYMENT.replace("spec:\n  selector", "spec:\n  replicas: 2\n  selector");
    let repository = Repository::of(&[("app/api.yaml", &joined(&[&pinned, HPA]))]);
    let entry = json!({"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]});
    let respected = json!({"syncOptions": ["RespectIgnoreDifferences=true"]});
    for (entry, sync_policy, warnings) in [
        (entry.clone(), respected.clone(), 0),
        (entry.with("/name", "other"), respected, 1),
        (entry, json!({}), 1),
    ] {
        let application = of_folder("app")
            .with("/spec/ignoreDifferences", json!([entry]))
            .with("/spec/syncPolicy", sync_policy);
        assert_eq!(
            repository
                .write("app.yaml", application.to_string())
                .report(".", 0)["summary"]["warnings"],
            warnings
        );
    }
}

#[test]
fn kustomize_overrides_are_applied() {
    let Some(repository) = Repository::with_tools(&[
        ("app/api.yaml", &joined(&[DEPLOYMENT, HPA])),
        (
            "app/kustomization.yaml",
            "namePrefix: own-\nresources: [api.yaml]",
        ),
    ]) else {
        return;
    };
    let raise = json!({"target": {"kind": "HorizontalPodAutoscaler"}, "patch": "- {op: replace, path: /spec/maxReplicas, value: 9}"});
    let overrides = json!({"namePrefix": "eu-", "patches": [raise], "replicas": [{"name": "api", "count": "3"}]});
    let report = repository
        .write(
            "app.yaml",
            of_folder("app")
                .with("/spec/source/kustomize", overrides)
                .to_string(),
        )
        .report(".", 1);
    assert_eq!(
        findings(&report),
        [
            "error budget-exceeded shop/eu-api in Application/shop",
            "warning replicas-pinned shop/eu-api in Application/shop"
        ]
    );
}

#[test]
fn values_come_from_other_sources_globs_and_override_files() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    chart
        .write("env/a.yaml", "max: 7")
        .write("env/b.yaml", "max: 8");
    let lender = json!({"repoURL": REMOTE, "ref": "values"});
    let with_files = |files: Value| {
        let single = application("shop", json!({"valueFiles": files}));
        single.with("/spec/sources", json!([single["spec"]["source"], lender]))
    };
    let max_under = |application: Value| {
        let report = chart
            .write("app.yaml", application.to_string())
            .report(".", 1);
        text(&only(&report["findings"])["message"]).to_owned()
    };
    assert!(max_under(with_files(json!(["$values/env/a.yaml"]))).contains(" 7 "));
    assert!(max_under(with_files(json!(["../../env/*.yaml"]))).contains(" 8 "));
    assert!(max_under(with_files(json!(["/env/b.yaml", "$values/env/*.yaml"]))).contains(" 7 "));
    let parameter =
        |max: &str| json!({"helm": {"parameters": [{"name": "max", "value": max}]}}).to_string();
    chart.write("charts/api/.argocd-source.yaml", parameter("10"));
    assert!(max_under(with_files(json!([]))).contains(" 10 "));
    chart.write("charts/api/.argocd-source-shop.yaml", parameter("11"));
    assert!(max_under(with_files(json!([]))).contains(" 11 "));
}

#[test]
fn applications_that_a_chart_renders_are_followed_even_in_a_circle() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    let child = application("shop", json!({"values": "max: {{ .Values.most }}"}));
    let itself = of_folder("charts/apps").with("/metadata/name", "apps");
    chart
        .write(
            "charts/apps/Chart.yaml",
            "{apiVersion: v2, name: apps, version: 1.0.0}",
        )
        .write("charts/apps/values.yaml", "most: 9");
    chart.write(
        "charts/apps/templates/apps.yaml",
        joined(&[&child.to_string(), &itself.to_string()]),
    );
    assert_eq!(
        findings(&chart.report(".", 1)),
        ["error budget-exceeded shop/api in Application/shop"]
    );
}

#[test]
fn a_plugin_is_named_and_what_it_might_change_only_warns() {
    let repository = services();
    fs::remove_dir_all(repository.path("services/till")).unwrap();
    let with_plugin =
        of_folder("services/cart").with("/spec/source/plugin", json!({"name": "vault"}));
    let report = repository
        .write("app.yaml", with_plugin.to_string())
        .report(".", 0);
    assert_eq!(
        findings(&report),
        ["warning budget-exceeded shop/api in Application/shop"]
    );
    assert_eq!(not_read(&report), ["shop: its plugin is not run"]);
}
