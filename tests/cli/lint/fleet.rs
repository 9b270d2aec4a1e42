//! Reports on a whole fleet: groups, the HTML page and PolicyReports.

use serde_json::json;

use crate::repository::*;
use crate::support::helm::parse;
use crate::support::input::list;
use crate::support::objects::{Vary, budget, deployment, hpa, labelled_namespace};

const HOSTILE: &str = "<script>\"&|";

/// Four applications. Their team is on the autoscaler, the workload, the namespace and nowhere.
fn fleet() -> Repository {
    let team = |object: Value, team: &str| object.with("/metadata/labels/team", team);
    let claiming =
        |namespace, name| deployment(namespace, name).annotated("scaleguard.dev/uses", "db=10");
    let exempted = hpa("shop", "search")
        .with("/spec/behavior/scaleDown/stabilizationWindowSeconds", 0)
        .annotated("scaleguard.dev/ignore", "scale-down-stabilization-short")
        .annotated("scaleguard.dev/ignore-reason", HOSTILE)
        .annotated("scaleguard.dev/ignore-until", "2999-01-02T00:00:00Z");
    let objects = [
        budget("db", 200),
        labelled_namespace("mail", json!({"team": HOSTILE})),
        claiming("shop", "api"),
        team(hpa("shop", "api"), "checkout")
            .without("/spec/behavior")
            .annotated("scaleguard.dev/max-replicas", "5"),
        team(claiming("shop", "search"), "search"),
        exempted.with("/spec/maxReplicas", 4),
        deployment("mail", "sender"),
        hpa("mail", "sender").without("/spec/behavior"),
        deployment("idle", "lone"),
        hpa("idle", "lone"),
    ];
    Repository::of(&[("all.json", &list(&objects))])
}

#[test]
fn findings_and_autoscalers_are_counted_by_namespace_rule_or_label() {
    let repository = fleet();
    let group = |key: &str, errors: u8, warnings: u8, autoscalers: u8| json!({"key": key, "errors": errors, "warnings": warnings, "autoscalers": autoscalers});
    for (by, expected) in [
        (
            "namespace",
            vec![
                group("shop", 1, 1, 2),
                group("mail", 0, 1, 1),
                group("idle", 0, 0, 1),
            ],
        ),
        (
            "rule",
            vec![
                group("budget-exceeded", 1, 0, 1),
                group("scale-down-stabilization-unset", 0, 2, 2),
            ],
        ),
        (
            "label:team",
            vec![
                group("checkout", 1, 1, 1),
                group(HOSTILE, 0, 1, 1),
                group("(none)", 0, 0, 1),
                group("search", 0, 0, 1),
            ],
        ),
    ] {
        let report = repository.report(&format!(". --group-by {by}"), 1);
        assert_eq!(
            (&report["groups"], items(&report["findings"]).len()),
            (&json!(expected), 3),
            "{by}"
        );
    }
    assert!(repository.report(".", 1).get("groups").is_none());

    let table = "NAMESPACE  ERRORS  WARNINGS  AUTOSCALERS\nshop       1       1         2\nmail       0       1         1\nidle       0       0         1\n\nChecked";
    assert!(
        repository
            .lint(". --group-by namespace")
            .stdout
            .starts_with(table)
    );
    let markdown = repository
        .lint(". --group-by label:team --format markdown")
        .stdout;
    assert!(
        markdown.contains("| checkout | 1 | 1 | 1 |")
            && !markdown.contains("<script>")
            && !markdown.contains("budget-exceeded"),
        "{markdown}"
    );
    for wrong in [
        "--group-by team",
        "--group-by label:",
        "--group-by rule --format sarif",
    ] {
        assert_eq!(repository.lint(&format!(". {wrong}")).status, 2, "{wrong}");
    }
}

#[test]
fn the_page_has_every_section_and_users_text_stays_text() {
    let repository = fleet();
    repository.write(
        "<b>.jsonnet",
        "{kind: 'HorizontalPodAutoscaler', apiVersion: 'autoscaling/v2', spec: {scaleTargetRef: {}, maxReplicas: 3}}",
    );
    let run = repository.lint(". --format html");
    assert_eq!(run.status, 1);
    for shown in [
        "By team",
        "Checked 4 autoscalers. Not read: 1 autoscaler",
        "&lt;b&gt;.jsonnet:1",
        "Help: set maxReplicas to 5 or less",
        "db: 100 of 200 connections claimed",
        "style=\"width:30.00%\" title=\"Deployment shop/api: 60\"",
        "style=\"width:20.00%\" title=\"Deployment shop/search: 40\"",
        "<td>2999-01-02 00:00 UTC<td>active<td>&lt;script&gt;&quot;&amp;|",
    ] {
        assert!(
            run.stdout.contains(shown),
            "{shown} is not in {}",
            run.stdout
        );
    }
    for absent in ["<script", "<b>.", "src=", "href=\"http", "url("] {
        assert!(!run.stdout.contains(absent), "{absent}");
    }
}

#[test]
fn overlays_count_in_their_own_namespaces_and_have_their_own_bars() {
    let Some(repository) = Repository::overlays() else {
        return;
    };
    let claiming = HPA
        .replace(
            "scaleguard.dev/max-replicas: '6'",
            "scaleguard.dev/uses: db=10",
        )
        .replace(": 300", ": 0");
    repository
        .write("base/hpa.yaml", claiming)
        .write("budget.json", budget("db", 100).to_string());
    let report = repository.report(". --group-by namespace", 1);
    assert_eq!(items(&report["findings"]).len(), 1);
    assert_eq!(
        Vec::from_iter(
            items(&report["groups"])
                .iter()
                .map(|group| &group["errors"])
        ),
        [1, 1, 1]
    );
    assert_eq!(
        repository
            .lint(". --format html")
            .stdout
            .matches("db: 60 of 100")
            .count(),
        3
    );
    let reports = parse(&repository.lint(". --format policy-report").stdout);
    for (report, namespace) in reports.iter().zip(["dev", "prod", "staging"]) {
        assert_eq!(report["results"][0]["resources"][0]["namespace"], namespace);
    }
    assert_eq!(reports.len(), 3);
}

#[test]
fn each_namespace_has_one_policy_report() {
    let reports = parse(&fleet().lint(". --format policy-report").stdout);
    let outline = |report: &Value| {
        assert_eq!(
            (text(&report["apiVersion"]), text(&report["kind"])),
            ("wgpolicyk8s.io/v1alpha2", "PolicyReport")
        );
        let results: Vec<_> = items(&report["results"])
            .iter()
            .map(|result| text(&result["result"]))
            .collect();
        for outcome in ["fail", "warn", "skip"] {
            assert_eq!(
                report["summary"][outcome],
                results.iter().filter(|own| **own == outcome).count()
            );
        }
        format!(
            "{}: {}",
            text(&report["metadata"]["namespace"]),
            results.join(" ")
        )
    };
    assert_eq!(
        Vec::from_iter(reports.iter().map(outline)),
        ["idle: ", "mail: warn", "shop: fail warn skip"]
    );
}
