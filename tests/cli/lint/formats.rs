//! The outputs that CI systems read.

use std::collections::BTreeSet;

use serde_json::json;

use crate::repository::*;
use crate::support::objects::{Vary, hpa};

const HOSTILE: &str = "a\n::error::b\r\u{1b}[2J<img src=x>|[c](d)%0A]]>&";

/// One warning, `target-not-found`, which quotes a hostile name.
fn hostile(format: &str) -> String {
    let manifest = hpa("shop", "api")
        .with("/metadata/name", HOSTILE)
        .to_string();
    let run = Repository::of(&[("a b,c.yaml", &manifest)])
        .lint(&format!(". --format {format} --fail-on warning"));
    assert_eq!(run.status, 1, "{run:?}");
    assert!(
        run.stdout.contains("target-not-found") && !run.stdout.contains(['\u{1b}', '\r']),
        "{run:?}"
    );
    run.stdout
}

#[test]
fn sarif_has_regions_help_and_fingerprints_that_survive_a_move() {
    let repository = Repository::broken();
    let log = repository.lint(". --format sarif").json();
    assert_eq!(log["version"], "2.1.0");
    let run = only(&log["runs"]);
    let result = only(&run["results"]);
    let rule = &run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
    assert_eq!(
        [&rule["id"], &result["ruleId"], &result["level"]],
        ["budget-exceeded", "budget-exceeded", "error"]
    );
    assert!(text(&rule["help"]["markdown"]).contains("maxReplicas"));
    let region = json!({"startLine": MAX_LINE, "startColumn": 16, "endColumn": 17});
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "hpa.yaml"}, "region": region})
    );

    let moved = repository
        .write("hpa.yaml", format!("\n\n{}", hpa_up_to(9)))
        .lint(". --format sarif")
        .json();
    assert!(result["partialFingerprints"].is_object());
    assert_eq!(
        moved["runs"][0]["results"][0]["partialFingerprints"],
        result["partialFingerprints"]
    );
    let log = hostile("sarif");
    assert!(
        log.parse::<Value>().is_ok() && log.contains("a%20b%2Cc.yaml"),
        "{log}"
    );
}

#[test]
fn sarif_has_paths_from_the_top_of_the_checkout_and_stays_usable_beside_a_broken_file() {
    let repository = Repository::of(&[
        (
            "deploy/shop/api.yaml",
            &joined(&[DEPLOYMENT, &hpa_up_to(9)]),
        ),
        ("deploy/shop/torn.yaml", &hpa_up_to("[")),
    ]);
    repository.set_remote(super::deployers::REMOTE);
    let absolute = repository.path("deploy/shop");
    for path in ["shop", "../deploy/shop", absolute.to_str().unwrap()] {
        let mut command = repository.command(&format!("{path} --format sarif"));
        let linted = Run::of(command.current_dir(repository.path("deploy")), "");
        assert_eq!(linted.status, 2);
        let log = linted.json();
        let run = only(&log["runs"]);
        let place = &only(&run["results"])["locations"][0]["physicalLocation"];
        assert_eq!(place["artifactLocation"]["uri"], "deploy/shop/api.yaml");
        let invocation = only(&run["invocations"]);
        assert_eq!(invocation["executionSuccessful"], true);
        let notifications = invocation["toolExecutionNotifications"].to_string();
        assert!(notifications.contains("torn.yaml"), "{notifications}");
    }
}

#[test]
fn github_gets_one_command_a_finding() {
    let run = Repository::broken().lint(". --format github");
    assert!(
        run.stdout
            .starts_with("::error file=hpa.yaml,line=9,col=16,title=budget-exceeded::"),
        "{run:?}"
    );
    let output = hostile("github");
    let commands: Vec<_> = output
        .lines()
        .filter(|line| line.trim_start().starts_with("::"))
        .collect();
    assert!(
        matches!(commands[..], [one] if one.starts_with("::warning file=a b%2Cc.yaml,") && one.contains("%250A")),
        "{output}"
    );
}

#[test]
fn gitlab_gets_code_quality_issues() {
    let issues = Repository::broken().lint(". --format gitlab").json();
    let issue = only(&issues);
    assert_eq!(
        [&issue["check_name"], &issue["severity"]],
        ["budget-exceeded", "major"]
    );
    assert_eq!(
        issue["location"],
        json!({"path": "hpa.yaml", "lines": {"begin": MAX_LINE}})
    );
    assert_eq!(
        only(&hostile("gitlab").parse().unwrap())["location"]["path"],
        "a b,c.yaml"
    );
}

#[test]
fn different_findings_on_one_line_have_different_fingerprints() {
    let Some(chart) = Repository::chart() else {
        return;
    };
    chart
        .write("base/kustomization.yaml", "resources: [app.yaml]")
        .write("base/app.yaml", format!("{DEPLOYMENT}---\n{HPA}"));
    for (name, limit) in [("a", 3), ("b", 4)] {
        let overlay = format!(
            "resources: [../base]\ncommonAnnotations: {{scaleguard.dev/max-replicas: '{limit}'}}"
        );
        chart.write(&format!("{name}/kustomization.yaml"), overlay);
    }
    let issues = chart.lint("a b --format gitlab").json();
    let fingerprints: BTreeSet<_> = items(&issues)
        .iter()
        .map(|issue| text(&issue["fingerprint"]))
        .collect();
    assert_eq!(
        (items(&issues).len(), fingerprints.len()),
        (2, 2),
        "{issues:#}"
    );
}

#[test]
fn junit_fails_what_fails_the_run() {
    let failures = |xml: &str| {
        quick_junit::Report::deserialize_from_str(xml)
            .unwrap()
            .failures
    };
    assert_eq!(
        failures(&Repository::broken().lint(". --format junit").stdout),
        1
    );
    assert_eq!(
        failures(
            &Repository::broken()
                .lint(". --format junit --fail-on never")
                .stdout
        ),
        0
    );
    let xml = hostile("junit");
    assert!(
        failures(&xml) == 1 && !xml.contains("<img") && xml.contains("&lt;img"),
        "{xml}"
    );
}

#[test]
fn markdown_keeps_a_finding_in_its_row() {
    let run = Repository::broken().lint(". --format markdown");
    assert!(
        run.stdout
            .contains("| error | `budget-exceeded` | hpa.yaml:9 |"),
        "{run:?}"
    );
    let output = hostile("markdown");
    let bars: Vec<_> = output
        .lines()
        .skip_while(|line| !line.starts_with('|'))
        .map(|row| row.matches('|').count())
        .collect();
    assert!(
        bars == [5, 5, 5] && !output.contains("<img") && !output.contains("[c]"),
        "{output}"
    );
}

#[test]
fn text_and_json_keep_a_hostile_name_as_text() {
    let output = hostile("text");
    assert!(
        !output
            .lines()
            .any(|line| line.trim_start().starts_with("::error")),
        "{output}"
    );
    assert_eq!(
        only(&hostile("json").parse::<Value>().unwrap()["findings"])["object"]["name"],
        HOSTILE
    );
}

#[test]
fn every_format_names_an_unreadable_file_and_can_go_to_a_file() {
    let repository = Repository::broken();
    repository.write("torn.yaml", hpa_up_to("[9"));
    for format in [
        "text", "json", "sarif", "github", "gitlab", "junit", "markdown",
    ] {
        let run = repository.lint(&format!(". --format {format} --output report"));
        assert_eq!((run.status, run.stdout.as_str()), (2, ""));
        let report = repository.read("report");
        assert!(
            report.contains("torn.yaml")
                && report.contains("hpa.yaml")
                && !report.contains('\u{1b}'),
            "{report}"
        );
    }
    let run = repository.lint("hpa.yaml --output lost/report");
    assert!(
        run.status == 2 && run.stderr.contains("lost/report"),
        "{run:?}"
    );
}

#[test]
fn errors_come_first_and_a_warning_that_repeats_is_counted() {
    let repository = Repository::of(&[]);
    for name in ["a", "b", "c", "d", "e"] {
        let pinned = DEPLOYMENT.replace("spec:\n  selector", "spec:\n  replicas: 2\n  selector");
        let hpa = hpa_up_to(if name == "e" { 9 } else { 6 });
        let manifests = joined(&[&pinned, &hpa])
            .replace(": api}", &format!(": {name}}}"))
            .replace(": api\n", &format!(": {name}\n"));
        repository.write(&format!("{name}.yaml"), manifests);
    }
    for (format, warning) in [
        ("text", "warning[replicas-pinned]"),
        ("markdown", "| warning |"),
    ] {
        let short = repository.lint(&format!(". --format {format}")).stdout;
        assert!(
            short.find("budget-exceeded") < short.find(warning),
            "{short}"
        );
        assert_eq!(short.matches(warning).count(), 3, "{short}");
        assert!(
            short.contains("2 more replicas-pinned warnings") && short.contains("5 warnings"),
            "{short}"
        );
        let whole = repository
            .lint(&format!(". --format {format} --all-warnings"))
            .stdout;
        assert_eq!(whole.matches(warning).count(), 5, "{whole}");
    }
    assert_eq!(findings(&repository.report(".", 1)).len(), 6);
}

#[test]
fn annotations_have_paths_from_the_top_of_the_checkout() {
    let repository = Repository::of(&[
        ("deploy/api.yaml", DEPLOYMENT),
        ("deploy/hpa.yaml", &hpa_up_to(9)),
    ]);
    repository.git("init --quiet");
    for format in ["github", "gitlab"] {
        let mut command = repository.command(&format!(". --format {format}"));
        let shown = Run::of(command.current_dir(repository.path("deploy")), "").stdout;
        assert!(shown.contains("deploy/hpa.yaml"), "{shown}");
    }
}
