//! A chart's values: which files hold them, which line a finding points at, and what `--fix` does there.

use crate::repository::*;

const DEFAULTS: &str = "\
autoscaling:
  enabled: true
  minReplicas: 2
  maxReplicas: 6
  cpu: 70
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 300
resources:
  requests: {cpu: 500m}
extraContainers: []
unrelated:
  maxReplicas: 9
";
const WORKLOAD: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
        {{- if .Values.proxy }}
        - name: proxy
          image: registry.example/proxy:1
        {{- end }}
        - name: {{ .Chart.Name }}
          image: registry.example/app:1
          readinessProbe: {tcpSocket: {port: 80}}
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
        {{- with .Values.extraContainers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
";
const AUTOSCALER: &str = r#"{{- $scaling := .Values.autoscaling }}
{{- if $scaling.enabled }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ .Release.Name }}
  annotations: {scaleguard.dev/max-replicas: '6'}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ .Release.Name }} }
  minReplicas: {{ $scaling.minReplicas }}
  maxReplicas: {{ $scaling.maxReplicas }}
  {{- with $scaling.behavior }}
  behavior: {{- toYaml . | nindent 4 }}
  {{- end }}
  metrics:
    {{- include "api.metrics" . | nindent 4 }}
{{- end }}
"#;
const HELPERS: &str = r#"{{- define "api.metrics" -}}
{{- if .Values.autoscaling.cpu }}
- type: Resource
  resource:
    name: cpu
    target:
      type: Utilization
      averageUtilization: {{ .Values.autoscaling.cpu }}
{{- end }}
{{- if .Values.autoscaling.memory }}
- type: Resource
  resource:
    name: memory
    target:
      type: Utilization
      averageUtilization: 80
{{- end }}
{{- end }}
"#;
const HERE: &str = "path: charts/api";
const TOO_MANY: &str = "autoscaling:\n  maxReplicas: 9 # sale\n";

/// A chart as teams write them, with nothing wrong under its defaults.
pub fn shared_chart() -> Option<Repository> {
    Repository::with_tools(&[
        ("charts/api/Chart.yaml", CHART),
        ("charts/api/values.yaml", DEFAULTS),
        ("charts/api/templates/deployment.yaml", WORKLOAD),
        ("charts/api/templates/hpa.yaml", AUTOSCALER),
        ("charts/api/templates/_helpers.tpl", HELPERS),
    ])
}

fn indented(text: &str, spaces: usize) -> String {
    let margin = format!("\n{}", " ".repeat(spaces));
    format!("\n{}", text.trim_end()).replace('\n', &margin) + "\n"
}

fn helm_release(more: &str) -> String {
    format!(
        "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: web, namespace: shop}}\nspec:\n  \
         chart: {{spec: {{chart: charts/api, sourceRef: {{kind: GitRepository, name: flux-system}}}}}}\n  {more}"
    )
}

#[test]
fn a_finding_points_at_the_value_wherever_that_is_written_and_is_fixed_there() {
    let from_a_config_map = helm_release("valuesFrom: [{kind: ConfigMap, name: settings}]\n");
    let config_map = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings, namespace: shop}\ndata:\n  values.yaml: |";
    let with_six = helm_release("values: {autoscaling: {maxReplicas: 6}}\n");
    let inflating = "helmGlobals: {chartHome: ../charts}\nhelmCharts:\n- name: api\n  releaseName: web\n  valuesInline:";
    let neighbour = application("mail", HERE, "valuesObject: {unrelated: {maxReplicas: 9}}");
    let ways: [&[(&str, String)]; 10] = [
        &[("charts/api/values-prod.yaml", TOO_MANY.into())],
        &[("env/web.yaml", TOO_MANY.into()), ("app.yaml", application("web", HERE, "valueFiles: [/env/web.yaml]"))],
        &[("app.yaml", joined(&[&neighbour, &application("web", HERE, &format!("valuesObject:{}", indented(TOO_MANY, 2)))]))],
        &[("app.yaml", application("web", HERE, &format!("values: |{}", indented(TOO_MANY, 2))))],
        &[("app.yaml", application("web", HERE, "parameters:\n- name: autoscaling.maxReplicas\n  value: \"9\" # sale"))],
        &[("release.yaml", helm_release(&format!("values:{}", indented(TOO_MANY, 4))))],
        &[("settings.yaml", format!("{config_map}{}", indented(TOO_MANY, 4))), ("release.yaml", from_a_config_map.clone())],
        &[
            ("prod/values.yaml", TOO_MANY.into()),
            ("prod/release.yaml", from_a_config_map),
            ("prod/kustomization.yaml", "resources: [release.yaml]\nconfigMapGenerator: [{name: settings, namespace: shop, files: [values.yaml], options: {disableNameSuffixHash: true}}]".into()),
        ],
        &[
            ("prod/kustomization.yaml", "resources: [release.yaml]\npatches:\n- target: {kind: HelmRelease}\n  patch: |\n    - op: replace\n      path: /spec/values/autoscaling/maxReplicas\n      value: 9 # sale\n".into()),
            ("prod/release.yaml", with_six),
        ],
        &[("prod/kustomization.yaml", format!("{inflating}{}", indented(TOO_MANY, 4)))],
    ];
    for files in ways {
        let Some(repository) = shared_chart() else {
            return;
        };
        for (name, text) in files {
            repository.write(name, text);
        }
        let (name, before) = &files[0];
        let report = repository.report(".", 1);
        let finding = only(&report["findings"]);
        let line = repository.line_of(finding);
        assert!(
            line.starts_with(name) && line.ends_with("# sale"),
            "{line} in {before}"
        );
        assert_eq!(
            repository.line_of(items(&finding["related"]).last().unwrap()),
            "charts/api/templates/hpa.yaml: maxReplicas: {{ $scaling.maxReplicas }}"
        );

        let run = repository.lint(". --fix --unsafe-fixes");
        assert_eq!(run.status, 0, "{run:?} in {before}");
        let fixed = before
            .replace("9 # sale", "6 # sale")
            .replace("\"9\" # sale", "\"6\" # sale");
        assert_eq!(repository.read(name), fixed);
        assert_eq!(repository.read("charts/api/values.yaml"), DEFAULTS);
    }
}

#[test]
fn a_finding_keeps_its_fingerprint_when_its_value_moves() {
    let Some(repository) = shared_chart() else {
        return;
    };
    let fingerprint = |file: &str| {
        repository.write(file, TOO_MANY).write(
            "app.yaml",
            application("web", HERE, &format!("valueFiles: [/{file}]")),
        );
        only(&repository.report(".", 1)["findings"])["fingerprint"].clone()
    };
    assert_eq!(fingerprint("env/a.yaml"), fingerprint("env/b.yaml"));
}

#[test]
fn a_missing_request_points_at_its_container_and_a_memory_finding_at_the_memory_metric() {
    let Some(repository) = shared_chart() else {
        return;
    };
    let finding = |values: &str| {
        let report = repository
            .write("charts/api/values-prod.yaml", values)
            .report(".", 1);
        only(&report["findings"]).clone()
    };
    assert_eq!(
        repository.line_of(&finding("proxy: true")),
        "charts/api/templates/deployment.yaml: - name: proxy"
    );
    assert_eq!(
        repository.line_of(&finding("extraContainers:\n- name: logs\n  image: logs\n")),
        "charts/api/values-prod.yaml: - name: logs"
    );
    for values in [
        "autoscaling: {memory: true}",
        "autoscaling: {memory: true, cpu: null}",
    ] {
        let finding = finding(values);
        assert_eq!(
            repository.line_of(&finding),
            "charts/api/values.yaml: requests: {cpu: 500m}"
        );
        assert_eq!(
            repository.line_of(&finding["related"][0]),
            "charts/api/templates/_helpers.tpl: averageUtilization: 80"
        );
    }
}

#[test]
fn a_shared_default_is_fixed_only_if_every_release_needs_that() {
    let Some(repository) = shared_chart() else {
        return;
    };
    let defaults = DEFAULTS.replace("  maxReplicas: 6", "  maxReplicas: 8");
    let limit = AUTOSCALER.replace("'6'", "'{{ .Values.limit }}'");
    repository.write("charts/api/templates/hpa.yaml", limit);
    for name in ["mail", "web"] {
        repository.write(
            &format!("apps/{name}.yaml"),
            application(name, HERE, &format!("valueFiles: [/env/{name}.yaml]")),
        );
    }
    let after_the_fix = |limit_of_web: &str| {
        repository.write("charts/api/values.yaml", &defaults);
        repository
            .write("env/mail.yaml", "limit: 6\n")
            .write("env/web.yaml", limit_of_web);
        assert_eq!(repository.lint(".").status, 1);
        let run = repository.lint(". --fix --unsafe-fixes");
        assert_eq!(run.status, 0, "{run:?}");
        ["charts/api/values.yaml", "env/mail.yaml"].map(|name| repository.read(name))
    };
    assert_eq!(after_the_fix("limit: 6\n"), [DEFAULTS, "limit: 6\n"]);
    assert_eq!(
        after_the_fix("limit: 8\n"),
        [&defaults, "limit: 6\nautoscaling:\n  maxReplicas: 6\n"]
    );
}

#[test]
fn a_missing_field_is_added_to_a_map_that_the_template_prints() {
    let Some(repository) = shared_chart() else {
        return;
    };
    let values = "autoscaling:\n  enabled: true\n  minReplicas: 2\n  maxReplicas: 6\n  cpu: 70\n";
    let with_requests = |values: &str| format!("{values}resources: {{requests: {{cpu: 1}}}}\n");
    repository.write("charts/api/values.yaml", with_requests(values));
    let run = repository.lint(". --fix --unsafe-fixes --fail-on warning");
    assert_eq!(run.status, 0, "{run:?}");
    let window = "  behavior:\n    scaleDown:\n      stabilizationWindowSeconds: 300\n";
    assert_eq!(
        repository.read("charts/api/values.yaml"),
        with_requests(&format!("{values}{window}"))
    );
}

#[test]
fn a_value_that_also_changes_something_else_is_left_alone() {
    let Some(repository) = shared_chart() else {
        return;
    };
    let twice = AUTOSCALER.replace("$scaling.minReplicas", "div $scaling.maxReplicas 3");
    repository
        .write("charts/api/templates/hpa.yaml", twice)
        .write("charts/api/values-prod.yaml", TOO_MANY);
    let run = repository.lint(". --fix --unsafe-fixes");
    assert!(
        run.status == 1 && run.stderr.contains("would not render as expected"),
        "{run:?}"
    );
    assert_eq!(repository.read("charts/api/values-prod.yaml"), TOO_MANY);
}

#[test]
fn simulate_writes_its_suggestion_into_the_values() {
    let Some(repository) = shared_chart() else {
        return;
    };
    let values = "autoscaling:\n  behavior:\n    scaleDown:\n      stabilizationWindowSeconds: 0\n";
    repository.write("env/web.yaml", values).write(
        "app.yaml",
        application("web", HERE, "valueFiles: [/env/web.yaml]"),
    );
    let arguments = ["simulate", ".", "--load", "bursts", "--suggest", "--write"];
    let run = Run::of(&mut repository.scaleguard(&arguments), "");
    assert!(
        run.stderr.contains("edited 1 file: env/web.yaml"),
        "{run:?}"
    );
    assert_eq!(findings(&repository.report(".", 0)), [""; 0]);
}

#[test]
fn values_files_are_found_by_their_keys() {
    let Some(repository) = shared_chart() else {
        return;
    };
    let other_chart =
        "controller: {kind: DaemonSet}\nrbac: {create: true}\nautoscaling: {maxReplicas: 9}\n";
    repository
        .write("charts/api/env/live.yaml", TOO_MANY)
        .write("config/eu/api.yml", TOO_MANY)
        .write("config/ingress.yaml", other_chart)
        .write("charts/api/examples/large.yaml", TOO_MANY)
        .write("stages/common.yaml", "autoscaling: {cpu: 5}")
        .write("stages/prod.yaml", "autoscaling: {minReplicas: 3}")
        .write("charts/api/env/broken.yaml", "autoscaling: 7");
    let report = repository.report(".", 1);
    assert_eq!(
        findings(&report),
        [
            "error budget-exceeded /api in charts/api[env/live.yaml]",
            "error budget-exceeded /api in charts/api[../../config/eu/api.yml]",
            "warning target-out-of-range /api in charts/api[../../stages/prod.yaml]",
        ]
    );
    assert!(
        only(&not_read(&report).into())
            .to_string()
            .contains("env/broken.yaml")
    );
}

#[test]
fn what_is_switched_off_is_counted_apart_and_folded_into_a_line() {
    let Some(repository) = shared_chart() else {
        return;
    };
    let off = DEFAULTS
        .replace("enabled: true", "enabled: false")
        .replace("cpu: 70", "cpu: 5");
    let report = repository
        .write("charts/api/values.yaml", off)
        .report(".", 0);
    assert_eq!(
        [
            &report["summary"]["autoscalers"],
            &report["summary"]["switchedOff"]
        ],
        [0, 1]
    );
    assert_eq!(only(&report["findings"])["switchedOff"], true);
    for format in ["text", "markdown"] {
        let short = repository.lint(&format!(". --format {format}")).stdout;
        assert!(
            short.contains("1 warning about autoscalers that are switched off")
                && !short.contains("target-out"),
            "{short}"
        );
        assert!(
            repository
                .lint(&format!(". --format {format} --all-warnings"))
                .stdout
                .contains("target-out-of-range")
        );
    }
}

#[test]
fn an_unset_window_is_shown_once_for_a_run() {
    let unset = |name: &str| {
        joined(&[DEPLOYMENT, HPA.split("  behavior").next().unwrap()])
            .replace("api\n", &format!("{name}\n"))
            .replace("api}", &format!("{name}}}"))
    };
    let repository = Repository::of(&[("all.yaml", &["a", "b", "c"].map(unset).join("---\n"))]);
    assert_eq!(items(&repository.report(".", 0)["findings"]).len(), 3);
    for format in ["text", "markdown"] {
        let shown = repository.lint(&format!(". --format {format}")).stdout;
        assert_eq!(
            shown.matches("scale-down-stabilization-unset").count(),
            1,
            "{shown}"
        );
        assert!(shown.contains("on 3 autoscalers, first at all"), "{shown}");
    }
}

#[test]
fn a_librarys_autoscaler_is_tried_in_each_chart_that_includes_it() {
    let library = format!("{{{{- define \"kit.hpa\" -}}}}\n{HPA}{{{{- end }}}}");
    let Some(repository) = Repository::with_tools(&[
        (
            "kit/Chart.yaml",
            "{apiVersion: v2, name: kit, version: 1.0.0, type: library}",
        ),
        ("kit/templates/_hpa.tpl", &library),
    ]) else {
        return;
    };
    for (name, deployment) in [("mail", DEPLOYMENT), ("web", &without_request())] {
        let manifest = format!(
            "{{apiVersion: v2, name: {name}, version: '', dependencies: [{{name: kit, repository: 'file://../kit'}}]}}"
        );
        repository
            .write(&format!("{name}/Chart.yaml"), manifest)
            .write(
                &format!("{name}/values.yaml"),
                "autoscaling: {enabled: false}",
            )
            .write(&format!("{name}/templates/deployment.yaml"), deployment)
            .write(
                &format!("{name}/templates/hpa.yaml"),
                "{{ if .Values.autoscaling.enabled }}\n{{ include \"kit.hpa\" . }}\n{{ end }}",
            );
    }
    assert_eq!(
        findings(&repository.report(".", 0)),
        ["warning cpu-request-missing /api in web[autoscaling.enabled=true]"]
    );
}

#[test]
fn a_container_with_no_requests_is_shown_once() {
    let Some(repository) = shared_chart() else {
        return;
    };
    let defaults = DEFAULTS
        .replace("  requests: {cpu: 500m}\n", "")
        .replace("cpu: 70", "cpu: 70\n  memory: true");
    let shown = repository
        .write("charts/api/values.yaml", defaults)
        .lint(".")
        .stdout;
    assert!(
        shown.matches("warning[").count() == 1 && shown.contains("1 more memory-request-missing"),
        "{shown}"
    );
}

#[test]
fn a_chart_among_tests_or_examples_need_not_render_unless_it_is_named() {
    let Some(repository) = Repository::chart() else {
        return;
    };
    repository
        .write(
            "tests/starter/Chart.yaml",
            "{apiVersion: v2, name: starter, version: 1.0.0}",
        )
        .write(
            "tests/starter/templates/hpa.yaml",
            hpa_up_to("{{ required \"a maximum\" .Values.max }}"),
        );
    assert!(coverage(&repository.report(".", 0))[1].contains("a maximum"));
    repository.report("tests/starter", 2);
}

#[test]
fn a_fix_leaves_a_charts_defaults_alone_while_other_releases_are_unread() {
    let Some(repository) = Repository::chart() else {
        return;
    };
    let inflating =
        "helmGlobals: {chartHome: ../charts}\nhelmCharts:\n- name: api\n  releaseName: api\n";
    repository
        .write("charts/api/values.yaml", "max: 9\n")
        .write("dev/kustomization.yaml", inflating)
        .write("prod/kustomization.yaml", inflating);
    assert_eq!(repository.lint("dev --fix --unsafe-fixes").status, 1);
    assert_eq!(repository.read("charts/api/values.yaml"), "max: 9\n");
    assert_eq!(repository.lint(". --fix --unsafe-fixes").status, 0);
}

#[test]
fn a_diff_of_values_hides_the_variables_and_secrets_around_the_edit() {
    let Some(repository) = Repository::chart() else {
        return;
    };
    repository.write(
        "charts/api/values.yaml",
        "secrets:\n  STRIPE: hunter1\nmax: 9\nextraEnv:\n- {name: A, value: hunter2}\n",
    );
    let diff = repository.lint(". --diff --unsafe-fixes").stdout;
    assert!(
        diff.contains("+max: 6") && !diff.contains("hunter"),
        "{diff}"
    );
}
