//! The Go templates of ApplicationSets, against Helm, which runs Go's own engine and Sprig.

use serde_json::json;

use super::deployers::REMOTE;
use crate::repository::*;

const TEMPLATES: &[&str] = &[
    r#"{{ eq .stage "dev" "prod" }} {{ eq .stage "dev" "test" }} {{ ne .stage "dev" }}"#,
    r#"{{ range $key, $value := .labels }}{{ $key }}={{ $value }},{{ end }}"#,
    r#"{{ range $at, $zone := .zones }}{{ if $at }}+{{ end }}{{ $zone }}{{ else }}none{{ end }}"#,
    r#"{{ range .none }}some{{ else }}none{{ end }}"#,
    r#"{{ if .off }}a{{ else if .zones }}b{{ else }}c{{ end }}"#,
    r#"{{ with .team }}{{ .name }} {{ $.stage }}{{ end }}{{ with .off }}a{{ else }}b{{ end }}"#,
    r#"{{ $name := "a" }}{{ if .stage }}{{ $name = "b" }}{{ $name := "c" }}{{ end }}{{ $name }}"#,
    "a  {{- /* note */ -}}  b {{- ` c ` -}} d",
    r#"{{ and .stage .team.name }} {{ or .off .stage }} {{ not .off }} {{ and .off (index .zones 9) }}"#,
    r#"{{ lt (len .zones) 3 }} {{ ge .stage "q" }} {{ index .labels "b" }} {{ slice .zones 1 }}"#,
    r#"{{ printf "%s-%d-%q%%" .stage 3 .team.name }} {{ print 1 2 "a" .zones .labels }}"#,
    r#"{{ .lost | default "d" }} {{ dig "team" "name" "d" .nested }} {{ hasKey .team "name" }} {{ ternary "y" "n" .off }}"#,
    r#"{{ .team.name | lower | replace "_" "-" | trunc 5 | quote }} {{ trunc -2 .stage | upper }}"#,
    r#"{{ splitList "/" .folder | last }} {{ base .folder }} {{ dir .folder }} {{ join "." .zones }} {{ first .zones }}"#,
    r#"{{ trimPrefix "apps" .folder }} {{ trimSuffix "api" .folder }} {{ contains "s/a" .folder }} {{ (.nested).team.name }}"#,
    r#"{{ toJson .labels }} {{ toYaml .labels | nindent 2 | toJson }}"#,
];

/// Each result becomes the name of a missing target, which the report then shows.
#[test]
fn a_go_template_gives_what_go_gives() {
    let parameters = json!({
        "stage": "prod", "off": false, "none": [], "folder": "apps/api", "zones": ["west", "east"],
        "labels": {"c": "three", "a": "one", "b": "two"}, "team": {"name": "Red_Team"}, "nested": {"team": {"name": "blue"}},
    });
    let all = TEMPLATES.join(" | ");
    let autoscaler = |name: &str| {
        HPA.replace(
            "Deployment, name: api",
            &format!("Deployment, name: {name}"),
        )
    };
    let Some(by_helm) = Repository::with_tools(&[
        ("chart/Chart.yaml", CHART),
        ("chart/values.yaml", &parameters.to_string()),
        (
            "chart/templates/_all.tpl",
            &format!(r#"{{{{ define "all" }}}}{all}{{{{ end }}}}"#),
        ),
        (
            "chart/templates/hpa.yaml",
            &autoscaler(r#"{{ include "all" .Values | toJson }}"#),
        ),
    ]) else {
        return;
    };
    let source =
        json!({"repoURL": REMOTE, "path": "chart", "helm": {"valuesObject": {"target": all}}});
    let set = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": "all"}, "spec": {
        "goTemplate": true,
        "generators": [{"list": {"elements": [parameters]}}],
        "template": {"metadata": {"name": "api"}, "spec": {"source": source}},
    }});
    let by_us = Repository::with_tools(&[
        ("set.yaml", &set.to_string()),
        ("chart/Chart.yaml", CHART),
        (
            "chart/templates/hpa.yaml",
            &autoscaler("{{ toJson .Values.target }}"),
        ),
    ])
    .unwrap();

    let [ours, theirs] = [by_us, by_helm].map(|repository| {
        let report = repository.report(".", 0);
        assert_eq!(not_read(&report), [""; 0]);
        text(&only(&report["findings"])["message"]).to_owned()
    });
    assert_eq!(
        theirs.matches(" | ").count(),
        TEMPLATES.len() - 1,
        "{theirs}"
    );
    assert_eq!(ours, theirs);
}
