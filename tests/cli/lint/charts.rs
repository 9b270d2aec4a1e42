//! Helm charts that nothing in the repository deploys.

use serde_json::json;

use crate::repository::*;

const HPA_TEMPLATE: &str = "charts/api/templates/hpa.yaml";
const DEPLOYMENT_TEMPLATE: &str = "charts/api/templates/deployment.yaml";
const VALUES: &str = "charts/api/values.yaml";

fn depending_on(dependency: Value) -> String {
    json!({"apiVersion": "v2", "name": "api", "version": "1.0.0", "dependencies": [dependency]})
        .to_string()
}

fn files_under(folder: &std::path::Path) -> Vec<(PathBuf, Vec<u8>)> {
    let mut paths: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    let read = |path: PathBuf| match fs::read(&path) {
        Ok(bytes) => vec![(path, bytes)],
        Err(_) => files_under(&path),
    };
    paths.into_iter().flat_map(read).collect()
}

#[test]
fn each_values_file_beside_a_chart_is_a_root_and_the_defaults_need_not_render() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    chart.write(VALUES, "").write(
        HPA_TEMPLATE,
        hpa_up_to("{{ required \"max is needed\" .Values.max }}"),
    );
    assert!(
        chart.report(".", 2)["errors"]
            .to_string()
            .contains("max is needed")
    );
    chart
        .write("charts/api/values-dev.yaml", "max: 6")
        .write("charts/api/values-a,b.yaml", "max: 9");
    let report = chart.report(".", 1);
    assert_eq!(
        findings(&report),
        ["error budget-exceeded /api in charts/api[values-a,b.yaml]"]
    );
    assert_eq!(report["errors"], json!([]));
    assert_eq!(chart.lint(". --set max=6").status, 0);
}

#[test]
fn a_request_that_only_the_defaults_lack_is_a_warning() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    chart.write(
        DEPLOYMENT_TEMPLATE,
        DEPLOYMENT.replace("{requests: {cpu: 500m}}", "{{ toJson .Values.resources }}"),
    );
    assert_eq!(
        findings(&chart.report(".", 0)),
        ["warning cpu-request-missing /api in charts/api"]
    );
    chart.write("charts/api/values-prod.yaml", "max: 5");
    assert_eq!(
        findings(&chart.report(".", 1)),
        ["error cpu-request-missing /api in charts/api[values-prod.yaml]"]
    );
}

#[test]
fn the_policy_says_how_a_chart_is_installed_and_what_to_leave_out() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    chart.write(
        HPA_TEMPLATE,
        hpa_up_to("{{ .Values.max }}").replace("  name: api\n", "  name: {{ .Release.Name }}\n"),
    );
    chart
        .write(VALUES, "max: 50")
        .write("charts/api/env/prod.yaml", "max: 9")
        .write("hack/hpa.yaml", "kind: HorizontalPodAutoscaler\n[");
    let policy = |values: &str| {
        format!(
            "{POLICY}lint:\n  exclude: [hack/**]\n  charts: [{{path: charts/api, release: web, namespace: shop, values: [{values}]}}]"
        )
    };
    let report = chart
        .write(".scaleguard.yaml", policy("env/prod.yaml"))
        .report(".", 1);
    assert_eq!(
        findings(&report),
        ["error budget-exceeded shop/web in charts/api[env/prod.yaml]"]
    );

    let from_below = Run::of(chart.command("..").current_dir(chart.path("charts")), "");
    assert_eq!(from_below.status, 1, "{from_below:?}");
    let run = chart
        .write(".scaleguard.yaml", policy("lost.yaml"))
        .lint(".");
    assert!(
        run.status == 2 && run.stderr.contains("lost.yaml"),
        "{run:?}"
    );
}

#[test]
fn a_chart_finds_the_versions_of_the_flags_and_the_policy() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    let has = |api: &str| format!("(.Capabilities.APIVersions.Has \"{api}\")");
    let usual = has("keda.sh/v1alpha1") + " " + &has("autoscaling/v2/HorizontalPodAutoscaler");
    let asked = format!(
        "(eq .Capabilities.KubeVersion.Minor \"30\") {}",
        has("acme.example/v1")
    );
    chart.write(
        HPA_TEMPLATE,
        hpa_up_to(format!(
            "{{{{ if and {usual} {asked} }}}}9{{{{ else }}}}6{{{{ end }}}}"
        )),
    );
    assert_eq!(chart.lint(". --kube-version 1.30").status, 0);
    assert_eq!(
        chart
            .lint(". --kube-version 1.30 --api-versions acme.example/v1")
            .status,
        1
    );
    let policy = |version: &str| {
        format!("{POLICY}cluster: {{version: {version}, apiVersions: [acme.example/v1]}}")
    };
    assert_eq!(
        chart
            .write(".scaleguard.yaml", policy("'1.30'"))
            .lint(".")
            .status,
        1
    );
    let run = chart.write(".scaleguard.yaml", policy("1.30")).lint(".");
    assert!(
        run.status == 2 && run.stderr.contains("in quotes"),
        "{run:?}"
    );
}

#[test]
fn a_local_dependency_is_resolved_and_nothing_is_written() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    chart.write(
        "charts/api/Chart.yaml",
        depending_on(
            json!({"name": "common", "version": "~2", "repository": "file://../../lib/common"}),
        ),
    );
    chart.write(
        "lib/common/Chart.yaml",
        "{apiVersion: v2, name: common, version: 2.1.0, type: library}",
    );
    chart.write(
        "lib/common/templates/_hpa.tpl",
        format!(
            "{{{{ define \"common.hpa\" }}}}\n{}{{{{ end }}}}",
            hpa_up_to(9)
        ),
    );
    chart.write(
        HPA_TEMPLATE,
        "{{ include \"common.hpa\" . | fromYaml | toYaml }}",
    );
    let before = files_under(chart.top.path());
    let report = chart.report(".", 1);
    assert_eq!(
        findings(&report),
        ["error budget-exceeded /api in charts/api"]
    );
    assert_eq!(coverage(&report), ["lib/common/templates/_hpa.tpl:3"]);
    assert!(files_under(chart.top.path()) == before);
}

#[test]
fn a_chart_is_judged_without_its_absent_dependency() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    chart.write("charts/api/Chart.yaml", depending_on(json!({"name": "redis", "alias": "cache", "version": "19.x", "repository": "https://charts.example"})));
    chart.write(VALUES, "max: 9");
    chart.write(
        "charts/api/templates/config.yaml",
        "a: {{ include \"redis.host\" . }}",
    );
    chart.write(
        DEPLOYMENT_TEMPLATE,
        DEPLOYMENT.replace("port: 80", "port: {{ .Values.cache.service.ports.main }} "),
    );
    let report = chart.report(".", 1);
    assert_eq!(
        findings(&report),
        ["error budget-exceeded /api in charts/api"]
    );
    assert_eq!(
        not_read(&report),
        ["charts/api: its dependency redis is absent: use --fetch-charts"]
    );

    // Its named template might have given the pods anything.
    chart.write(
        DEPLOYMENT_TEMPLATE,
        without_request().replace(
            "resources: {}",
            "{{- include \"redis.resources\" . | nindent 10 }}",
        ),
    );
    assert_eq!(chart.report(".", 0)["summary"]["warnings"], 2);
}

#[test]
fn an_autoscaler_that_is_off_is_switched_on_and_only_warns() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    chart.write(DEPLOYMENT_TEMPLATE, without_request());
    for (values, opening, change) in [
        (
            "autoscaling: {enabled: false}",
            "if .Values.autoscaling.enabled",
            "autoscaling.enabled=true",
        ),
        ("scaler: none", "if eq .Values.scaler \"hpa\"", "scaler=hpa"),
        (
            "apps: [{hpa: {enabled: false}}]",
            "if (first .Values.apps).hpa.enabled",
            "apps.0.hpa.enabled=true",
        ),
    ] {
        chart.write(VALUES, values).write(
            HPA_TEMPLATE,
            format!("{{{{ {opening} }}}}\n{HPA}{{{{ end }}}}"),
        );
        let report = chart.report(". --fail-on-unjudged", 0);
        assert_eq!(
            findings(&report),
            [format!(
                "warning cpu-request-missing /api in charts/api[{change}]"
            )]
        );
    }
}

#[test]
fn of_two_autoscalers_in_one_template_only_the_rendered_one_is_judged() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    chart.write(
        HPA_TEMPLATE,
        format!("{{{{ if .Release.IsUpgrade }}}}\n{HPA}{{{{ else }}}}\n{HPA}{{{{ end }}}}"),
    );
    assert_eq!(
        coverage(&chart.report(".", 0)),
        [
            format!("{HPA_TEMPLATE}:3 no values here switch it on"),
            format!("{HPA_TEMPLATE}:14")
        ]
    );
}

#[test]
fn a_chart_at_the_top_does_not_own_the_manifests_beside_it() {
    let repository = Repository::broken();
    repository.write("extra/hpa.yaml", hpa_up_to("{{ .Values.max }}"));
    repository.write(
        "Chart.yaml",
        "{apiVersion: v2, name: tools, version: 1.0.0}",
    );
    assert_eq!(
        findings(&repository.report(".", 1)),
        ["error budget-exceeded /api in "]
    );
}

#[test]
fn a_values_file_joins_a_cluster_only_by_its_own_name() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    chart.write("charts/api/values-prod.yaml", "max: 9");
    for (glob, root) in [
        ("charts/*", "charts/api[values-prod.yaml]"),
        ("charts/api[[]values-prod.yaml]", "prod"),
    ] {
        chart.write(
            ".scaleguard.yaml",
            format!("{POLICY}clusters: {{prod: ['{glob}']}}"),
        );
        chart.lint(". --baseline known.json --write-baseline");
        let known: Value = chart.read("known.json").parse().unwrap();
        assert_eq!(only(&known["findings"])["root"], root);
    }
}

#[test]
fn a_neighbouring_chart_is_the_dependency_if_its_version_fits() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    chart.write(
        "charts/common/Chart.yaml",
        "{apiVersion: v2, name: common, version: 2.1.0, type: library}",
    );
    for (range, absent) in [("2.1.0", 0), ("2.x.x", 0), ("2.0.0", 1), ("~1", 1)] {
        let dependency =
            json!({"name": "common", "version": range, "repository": "https://charts.example"});
        let report = chart
            .write("charts/api/Chart.yaml", depending_on(dependency))
            .report(".", 0);
        assert_eq!(not_read(&report).len(), absent, "{range}");
    }
}

#[test]
fn the_values_of_its_tests_stand_in_where_no_others_render_a_chart() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    chart
        .write("charts/api/ci/a-values.yaml", "{}")
        .write("charts/api/ci/b-values.yaml", "max: 9");
    assert_eq!(findings(&chart.report(".", 0)), [""; 0]);
    chart.write(VALUES, "").write(
        HPA_TEMPLATE,
        hpa_up_to("{{ required \"max is needed\" .Values.max }}"),
    );
    let report = chart.report(". --fail-on-unjudged", 0);
    assert_eq!(
        findings(&report),
        ["warning budget-exceeded /api in charts/api[ci/b-values.yaml]"]
    );
}

#[test]
fn a_file_of_the_chart_is_there_for_every_way_of_reading_it() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    for (file, read) in [
        ("limits/max", ".Files.Get \"limits/max\""),
        ("values/max.yaml", ".Files.Get \"values/max.yaml\""),
        ("limits/max", "tpl .Values.max ."),
        (
            "sizes/values.yaml",
            "$path := \"sizes/values.yaml\" }}{{ .Files.Get $path",
        ),
    ] {
        chart
            .write(&format!("charts/api/{file}"), "9")
            .write(VALUES, "max: '{{ .Files.Get \"limits/max\" }}'")
            .write(HPA_TEMPLATE, hpa_up_to(format!("{{{{ {read} }}}}")));
        let report = chart.report(". --set unused=1", 1);
        assert_eq!(
            only(&report["findings"])["rule"],
            "budget-exceeded",
            "{read}"
        );
    }
}

#[test]
fn a_command_that_takes_one_cluster_has_the_roots_and_names_that_lint_has() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    let named = |text: &str| text.replace("name: api}", "name: '{{ .Release.Name }}'}");
    chart
        .write(HPA_TEMPLATE, named(&hpa_up_to("{{ .Values.max }}")))
        .write(DEPLOYMENT_TEMPLATE, named(DEPLOYMENT))
        .write("charts/api/values-prod.yaml", "max: 5")
        .write("load.csv", "time,cpu\n0,100\n3600,100\n");
    for (more, most) in [
        (&[][..], 6),
        (&["--cluster", "charts/api[values-prod.yaml]"], 5),
    ] {
        let args = [
            &["simulate", "charts", "--load=load.csv", "--format=json"],
            more,
        ]
        .concat();
        let run = Run::of(&mut chart.scaleguard(&args), "");
        assert_eq!(run.json()["autoscaler"], "HPA api", "{run:?}");
        assert_eq!(run.json()["runs"][0]["peakReplicas"], most, "{run:?}");
    }
}

/// Of a repeated key the last one counts, so Helm installs the HPA.
#[test]
fn a_crd_hides_no_object_that_follows_it_without_a_separator() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    let crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: a.b.c}\n";
    chart.write(HPA_TEMPLATE, format!("{crd}{}", hpa_up_to(9)));
    let report = chart.report(". --set unused=1", 1);
    assert_eq!(only(&report["findings"])["rule"], "budget-exceeded");
}
