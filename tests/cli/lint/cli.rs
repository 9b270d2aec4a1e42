//! Inputs, outputs and exit statuses.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{case, finding, lint};
use crate::support::binary::{Run, lint_command};
use crate::support::input::{folder, lint_stdin};
use crate::support::json::{has_rule, items, text};

const BROKEN: &str = "examples/shop/broken";

fn exported_hpa() -> Value {
    json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "api"},
           "spec": {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "api"}, "maxReplicas": 4}})
}

#[test]
fn the_broken_shop_has_four_faults() {
    let run = lint(&[BROKEN, "--format", "json"]);
    let report = run.json();
    let errors = items(&report["findings"])
        .iter()
        .filter(|finding| finding["severity"] == "error");
    let rules: BTreeSet<_> = errors.map(|finding| text(&finding["rule"])).collect();
    assert_eq!(
        rules,
        [
            "autoscaler-conflict",
            "budget-exceeded",
            "cpu-request-missing",
            "scale-down-stabilization-short"
        ]
        .into()
    );
    assert_eq!(run.status, 1);
}

#[test]
fn the_fixed_shop_raises_nothing_under_strict() {
    let run = lint(&[
        "examples/shop/fixed",
        "--policy",
        "strict",
        "--format",
        "json",
    ]);
    assert_eq!((&run.json()["findings"], run.status), (&json!([]), 0));
}

#[test]
fn json_names_the_field_its_place_and_the_fix() {
    let report = lint(&[BROKEN, "--format", "json"]).json();
    assert_eq!(report["version"], 1);
    assert!(
        ["findings", "unchecked", "exempted", "errors"]
            .iter()
            .all(|key| report[key].is_array())
    );
    assert!(report["summary"].is_object());

    let found = finding(&report, "budget-exceeded").unwrap();
    let hpa = json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "namespace": "shop", "name": "checkout-api"});
    assert_eq!(found["object"], hpa);
    assert_eq!(found["pointer"], "/spec/maxReplicas");
    assert_eq!(
        found["location"],
        json!({"file": "examples/shop/broken/hpa.yaml", "line": 11, "column": 16})
    );
    assert_eq!(
        found["fix"],
        json!([{"op": "replace", "path": "/spec/maxReplicas", "value": 6}])
    );
    let budget = items(&found["related"])
        .iter()
        .find(|place| place["object"]["kind"] == "DownstreamBudget")
        .unwrap();
    assert_eq!(budget["pointer"], "/spec/capacity");
    assert_eq!(
        budget["location"],
        json!({"file": "examples/shop/broken/budget.yaml", "line": 6, "column": 13})
    );
    assert_ne!(text(&budget["label"]), "");
}

#[test]
fn an_absent_field_is_located_at_its_nearest_parent() {
    let source = case("request-missing");
    let report = lint_stdin(&source, &[]).json();
    let found = finding(&report, "cpu-request-missing").unwrap();
    assert!(
        text(&found["pointer"]).starts_with("/spec/template/spec/containers/0"),
        "{found}"
    );
    assert_eq!(
        found["location"]["line"],
        source
            .lines()
            .position(|line| line.contains("- name: app"))
            .unwrap()
            + 1
    );
}

#[test]
fn unchecked_and_exempted_entries_give_their_reason() {
    let report = lint_stdin(case("exempted"), &[]).json();
    assert_eq!(report["exempted"][0]["reason"], "batch workers, no warm-up");
    let unchecked = &lint_stdin(case("opaque-target"), &[]).json()["unchecked"][0];
    assert!(
        unchecked["object"]["name"].is_string() && !text(&unchecked["reason"]).is_empty(),
        "{unchecked}"
    );
}

#[test]
fn text_shows_the_source_the_arithmetic_and_a_summary() {
    let Run { stdout, stderr, .. } = lint(&[BROKEN]);
    for part in [
        "error[budget-exceeded]: ",
        "hpa.yaml:11:16",
        "11 |   maxReplicas: 12",
        "^^",
        "capacity: 120",
        "240",
        "= help: ",
    ] {
        assert!(stdout.contains(part), "no {part:?} in\n{stdout}");
    }
    assert!(
        stdout.lines().last().unwrap().contains("4 errors"),
        "{stdout}"
    );
    assert_eq!(stderr, "");
}

#[test]
fn the_summary_counts_what_went_unchecked_or_was_skipped() {
    let run = Run::of(
        &mut lint_command(&["-"]),
        case("opaque-target") + "---\nreplicas: 2\n",
    );
    let summary = run.stdout.lines().last().unwrap();
    assert!(
        summary.contains("unchecked") && summary.contains("skipped"),
        "{summary}"
    );
}

#[test]
fn colour_is_off_in_a_pipe_unless_forced() {
    assert!(!lint(&[BROKEN]).stdout.contains('\x1b'));
    assert!(
        Run::of(lint_command(&[BROKEN]).env("CLICOLOR_FORCE", "1"), "")
            .stdout
            .contains("\x1b[")
    );
    assert!(
        !Run::of(
            lint_command(&[BROKEN, "--format", "json"]).env("CLICOLOR_FORCE", "1"),
            ""
        )
        .stdout
        .contains('\x1b')
    );
}

#[test]
fn fail_on_sets_the_exit_status() {
    for (name, fail_on, status) in [
        ("request-missing", "error", 1),
        ("request-missing", "warning", 1),
        ("request-missing", "never", 0),
        ("window-unset", "error", 0),
        ("window-unset", "warning", 1),
        ("healthy", "warning", 0),
        ("broken-document", "never", 2),
    ] {
        assert_eq!(
            lint_stdin(case(name), &["--fail-on", fail_on]).status,
            status,
            "{name} with --fail-on {fail_on}"
        );
    }
}

#[test]
fn warn_mode_passes_and_says_that_it_softened_errors() {
    let run = lint(&[BROKEN, "--mode", "warn"]);
    assert_eq!(run.status, 0);
    assert!(
        run.stdout.contains("warning[budget-exceeded]") && !run.stdout.contains("error["),
        "{run:?}"
    );
    assert!(
        format!("{}{}", run.stdout, run.stderr).contains("--mode enforce"),
        "{run:?}"
    );
}

#[test]
fn namespace_fills_in_only_an_omitted_namespace() {
    let namespace = |manifests: String| {
        lint_stdin(manifests, &["--namespace", "qa"]).json()["findings"][0]["object"]["namespace"]
            .clone()
    };
    assert_eq!(
        namespace(case("request-missing").replace("  namespace: shop\n", "")),
        "qa"
    );
    assert_eq!(namespace(case("request-missing")), "shop");
}

#[test]
fn bad_usage_and_no_input_exit_2() {
    let empty = folder(&[]);
    for args in [
        &[][..],
        &["-"],
        &[empty.path().to_str().unwrap()],
        &[BROKEN, "--format", "poem"],
        &[BROKEN, "--fail-on", "x"],
    ] {
        let run = lint(args);
        assert_eq!(run.status, 2, "{args:?}: {run:?}");
        assert_ne!(run.stdout + &run.stderr, "", "{args:?}");
    }
}

#[test]
fn nested_folders_files_and_stdin_are_one_cluster() {
    let source = case("request-missing");
    let deployment = source.split("---\n").next().unwrap();
    let files = folder(&[
        ("a/b/api.yml", deployment),
        ("c/hpa.json", &exported_hpa().to_string()),
        ("notes.txt", "[not yaml"),
    ]);
    for (args, stdin) in [
        (&["."][..], ""),
        (&["a", "c/hpa.json"], ""),
        (&["c", "-"], deployment),
        (&[".", "a"], ""),
    ] {
        let run = Run::of(
            lint_command(args)
                .args(["--format", "json"])
                .current_dir(&files),
            stdin,
        );
        let findings = &run.json()["findings"];
        assert!(
            run.status == 1
                && has_rule(findings, "cpu-request-missing")
                && !has_rule(findings, "duplicate-object"),
            "{args:?}: {run:?}"
        );
    }
}

#[test]
fn encodings_and_line_ends_change_nothing() {
    let source = case("budget-12-by-20");
    let expected = lint_stdin(&source, &[]).json();
    assert!(has_rule(&expected["findings"], "budget-exceeded"));
    let marked = format!("\u{feff}{source}");
    for (name, bytes) in [
        ("CRLF", source.replace('\n', "\r\n").into_bytes()),
        ("UTF-8 with a mark", marked.clone().into_bytes()),
        (
            "UTF-16LE",
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ),
        (
            "UTF-16BE",
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        ),
    ] {
        assert_eq!(
            lint_stdin(bytes, &[]).json()["findings"],
            expected["findings"],
            "{name}"
        );
    }
}

#[test]
fn a_stream_of_json_objects_is_read_whole() {
    let mut rival = exported_hpa();
    rival["metadata"]["name"] = "rival".into();
    let report = lint_stdin(format!("{:#}\n{rival:#}\n", exported_hpa()), &[]).json();
    assert!(
        has_rule(&report["findings"], "autoscaler-conflict"),
        "{report}"
    );
}

#[test]
fn a_missing_file_is_named_and_the_rest_is_judged() {
    let run = lint(&["absent.yaml", BROKEN, "--format", "json"]);
    let report = run.json();
    assert_eq!(
        (run.status, text(&report["errors"][0]["file"])),
        (2, "absent.yaml")
    );
    assert!(has_rule(&report["findings"], "budget-exceeded"));
}

#[test]
fn an_unreadable_document_is_named_with_its_line_and_the_rest_is_judged() {
    let head = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: bad}\nspec:\n";
    for fifth_line in [
        "  replicas: 1: 2",
        "  replicas: *nowhere",
        "  replicas: {{ .Values.replicas }}",
        "  template: {spec: {containers: [{name: app, resources: {requests: {memory: 1GB}}}]}}",
    ] {
        let files = folder(&[(
            "app.yaml",
            &format!("{head}{fifth_line}\n---\n{}", case("request-missing")),
        )]);
        let run = Run::of(
            lint_command(&["app.yaml", "--format", "json"]).current_dir(&files),
            "",
        );
        let report = run.json();
        let error = &report["errors"][0];
        assert_eq!(
            (run.status, text(&error["file"]), &error["line"]),
            (2, "app.yaml", &json!(5)),
            "{fifth_line}: {error}"
        );
        assert!(
            has_rule(&report["findings"], "cpu-request-missing"),
            "{fifth_line}"
        );

        let run = Run::of(lint_command(&["app.yaml"]).current_dir(&files), "");
        assert!(
            format!("{}{}", run.stdout, run.stderr).contains("app.yaml:5"),
            "{run:?}"
        );
    }
}

#[test]
fn absurd_input_is_a_read_error() {
    let head = "apiVersion: v1\nkind: List\n";
    let aliases: String = (1..30)
        .map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1))
        .collect();
    for (name, bytes) in [
        ("binary", vec![0x80, 0, 0xff, 1, 0xc3]),
        (
            "deep nesting",
            format!("{head}items: {}{}", "[".repeat(50_000), "]".repeat(50_000)).into_bytes(),
        ),
        (
            "aliases that multiply",
            format!("{head}a0: &a0 [x]\n{aliases}items: *a29\n").into_bytes(),
        ),
    ] {
        let run = lint_stdin(bytes, &[]);
        assert!(
            run.status == 2 && !items(&run.json()["errors"]).is_empty(),
            "{name}: {run:?}"
        );
    }
}
