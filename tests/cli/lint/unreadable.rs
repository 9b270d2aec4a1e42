//! What cannot be read fails the run only where it could affect an autoscaler.

use crate::repository::*;

const TORN: &str = "\n  torn: [\n";

#[test]
fn a_broken_file_fails_the_run_if_it_could_hold_an_autoscaler_a_target_or_a_claim() {
    let other = DEPLOYMENT.replace(": api}", ": other}");
    let claiming = other.replace(
        "{name: other}",
        "{name: other, annotations: {scaleguard.dev/uses: db=1}}",
    );
    for (contents, status) in [
        ("development:\n  <<: *missing\n  pool: <%= 5 %>\n".into(), 0),
        ("%{ if on }\nimage: ${tag}\n%{ endif }\n".into(), 0),
        (other + TORN, 0),
        (claiming + TORN, 2),
        (format!("{DEPLOYMENT}{TORN}"), 2),
        (format!("{HPA}{TORN}"), 2),
        (hpa_up_to("{{ .Max }}"), 0),
        (format!("{{{{ if .On }}}}\n{HPA}{{{{ end }}}}\n"), 0),
    ] {
        let repository = Repository::of(&[("hpa.yaml", HPA), ("broken.yml", &contents)]);
        let report = repository.report(".", status);
        assert_eq!(
            not_read(&report).len() + items(&report["errors"]).len(),
            1,
            "{contents}"
        );
        assert_eq!(
            repository.lint(". --fail-on-unreadable").status,
            2,
            "{contents}"
        );
        assert_eq!(repository.lint(". broken.yml").status, 2, "{contents}");
    }
}

#[test]
fn a_target_that_could_not_be_read_is_not_called_missing() {
    for (file, status) in [("deployment.yaml", 2), ("deployment.yaml.j2", 0)] {
        let repository =
            Repository::of(&[("hpa.yaml", HPA), (file, &format!("{DEPLOYMENT}{TORN}"))]);
        let report = repository.report(".", status);
        assert_eq!(findings(&report), [""; 0]);
        let says_where = |entry: &Value| {
            entry["rule"] == "target-not-found" && text(&entry["reason"]).contains(file)
        };
        assert!(
            items(&report["unchecked"]).iter().any(says_where),
            "{report:#}"
        );
    }
}

#[test]
fn files_that_fail_alike_are_listed_together() {
    let repository = Repository::of(&[]);
    for number in 0..5 {
        repository.write(&format!("config-{number}.yaml"), "a: [");
        repository.write(&format!("hpa-{number}.yaml"), hpa_up_to("a: b"));
    }
    let text = repository.lint(".").stdout;
    assert!(text.contains("not read: File config-0.yaml, File config-1.yaml, File config-2.yaml and 2 more: invalid YAML"), "{text}");
    assert!(
        text.contains(
            "cannot read hpa-0.yaml:9, hpa-1.yaml:9, hpa-2.yaml:9 and 2 more: invalid YAML"
        ),
        "{text}"
    );
}

#[test]
fn a_failed_chart_keeps_the_end_of_the_error_and_is_annotated_on_a_file() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    let failing = format!("{{{{ fail \"{} the cause\" }}}}", "context: ".repeat(300));
    chart.write("charts/api/templates/config.yaml", failing);
    let run = chart.lint(". --format github");
    let error = run.stdout.lines().next().unwrap();
    assert_eq!(run.status, 2);
    assert!(
        error.starts_with("::error file=charts/api/Chart.yaml,") && error.ends_with("the cause"),
        "{error}"
    );

    // Without its autoscaler the chart cannot matter, until an HPA elsewhere needs its Deployment.
    fs::remove_file(chart.path("charts/api/templates/hpa.yaml")).unwrap();
    assert_eq!(chart.lint(".").status, 0);
    assert_eq!(chart.lint(". --fail-on-unreadable").status, 2);
    assert_eq!(
        findings(&chart.write("hpa.yaml", HPA).report(".", 2)),
        [""; 0]
    );
}

#[test]
fn a_broken_kustomization_matters_by_what_it_names() {
    let Some(repository) = Repository::with_tools(&[(
        "base/kustomization.yaml",
        "resources:\n- hpa.yaml\n torn: [",
    )]) else {
        return;
    };
    assert_eq!(
        repository.write("base/hpa.yaml", "a: 1").lint(".").status,
        0
    );
    let report = repository.write("base/hpa.yaml", HPA).report(".", 2);
    assert_eq!(only(&report["errors"])["source"], "base/kustomization.yaml");
}

#[test]
fn the_autoscaler_of_an_unrendered_template_is_named_and_the_rest_of_its_file_is_judged() {
    let templated = hpa_up_to("{{ .Max }}").replace("  name: api\n", "  name: other\n");
    let all = joined(&[DEPLOYMENT, HPA, &templated]);
    let repository = Repository::of(&[("all.yaml", &all)]);
    let listed = coverage(&repository.report(".", 0));
    assert_eq!(listed[0], "all.yaml:17");
    assert!(listed[1].contains("unrendered template"), "{listed:?}");
    assert_eq!(repository.lint(". --fail-on-unjudged").status, 1);
}

#[test]
fn a_jinja_filter_that_breaks_the_next_line_shows_a_template() {
    let ingress =
        "kind: Ingress\nmetadata:\n  annotations:\n    a: {{ ranges|join(',') }}\n    b: '1'\n";
    let repository = Repository::of(&[("all.yml", &joined(&[DEPLOYMENT, HPA, ingress]))]);
    assert_eq!(not_read(&repository.report(".", 0)).len(), 1);
}
