//! What the commands print. After a deliberate change, run
//! `INSTA_UPDATE=always cargo test --test cli snapshots::` and read the diff.

use insta::assert_snapshot;
use serde_json::Value;

use crate::support::binary::{Run, scaleguard};

const BROKEN: &str = "examples/shop/broken";
/// Stands for a rule's page, whose wording `docs/rules.md` already records.
const PAGE: &str = "[the rule's page]";

/// What a command prints. It gets no environment, since `--help` shows the values of variables and
/// wraps at `COLUMNS`.
#[track_caller]
fn output(args: &str, status: i32) -> String {
    let run = Run::of(scaleguard().env_clear().args(args.split(' ')), "");
    assert_eq!(run.status, status, "{run:?}");
    assert_eq!(run.stderr, "");
    run.stdout
}

/// Replaces a string that must be there.
#[track_caller]
fn redact(value: &mut Value, placeholder: &str) {
    assert!(value.is_string(), "{value}");
    *value = placeholder.into();
}

#[test]
fn lint_formats() {
    for format in ["text", "json", "github", "gitlab", "junit", "markdown"] {
        let report = output(&format!("lint {BROKEN} --format {format}"), 1);
        assert_snapshot!(format!("lint_{format}"), report);
    }
}

#[test]
fn lint_sarif() {
    let mut log: Value = output(&format!("lint {BROKEN} --format sarif"), 1)
        .parse()
        .unwrap();
    let driver = &mut log["runs"][0]["tool"]["driver"];
    redact(&mut driver["version"], "[version]");
    for rule in driver["rules"].as_array_mut().unwrap() {
        redact(&mut rule["help"]["text"], PAGE);
        redact(&mut rule["help"]["markdown"], PAGE);
    }
    assert_snapshot!(format!("{log:#}"));
}

#[test]
fn lint_text_with_no_findings_and_the_unchecked_rules() {
    assert_snapshot!(output("lint examples/shop/fixed --explain-unchecked", 0));
}

#[test]
fn rules_text() {
    assert_snapshot!(output("rules", 0));
}

#[test]
fn rules_json() {
    let mut rules: Value = output("rules --format json", 0).parse().unwrap();
    for rule in rules.as_array_mut().unwrap() {
        redact(&mut rule["page"], PAGE);
    }
    assert_snapshot!(format!("{rules:#}"));
}

#[test]
fn help() {
    assert_snapshot!(output("--help", 0));
}

#[test]
fn simulate_text_with_a_suggestion() {
    assert_snapshot!(output(
        "simulate examples/swings/before --load bursts --suggest",
        0
    ));
}

#[test]
fn simulate_text_of_a_comparison() {
    assert_snapshot!(output(
        "simulate examples/swings/before --load bursts --against examples/swings/damped",
        0
    ));
}

#[test]
fn diagnose_text_of_a_contradiction() {
    assert_snapshot!(output("diagnose api --from examples/stuck", 0));
}

#[test]
fn diagnose_text_with_pods_and_events() {
    assert_snapshot!(output(
        "diagnose api --from tests/data/released/diagnose-bundle",
        0
    ));
}
