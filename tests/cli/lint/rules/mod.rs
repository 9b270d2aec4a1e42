//! Tables of manifests that differ in one field, for the rules that have many clauses.

mod keda_invalid;
mod metric_sources;
#[path = "../../../support/neighbours.rs"]
mod neighbours;
mod triggers;
mod workloads;

use serde_json::{Value, json};

use super::policy::under;
use crate::support::input::list;
use crate::support::json::{items, text};
use crate::support::objects;

fn report(policy: &str, objects: &[Value]) -> Value {
    let report = under(policy, &list(objects), &[]).json();
    assert_eq!(report["errors"], json!([]));
    report
}

/// What one rule makes of `objects`: `SEVERITY at POINTER: MESSAGE; HELP` for each finding, or else `unchecked: REASON` or `silent`.
fn outcome(policy: &str, rule: &str, objects: &[Value]) -> String {
    let report = report(policy, objects);
    let of_the_rule = |list| items(&report[list]).iter().filter(|it| it["rule"] == rule);
    let lines = of_the_rule("findings").map(|finding| {
        let [severity, pointer, message, help] =
            ["severity", "pointer", "message", "help"].map(|key| text(&finding[key]));
        format!("{severity} at {pointer}: {message}; {help}")
    });
    let lines: Vec<_> = lines.collect();
    match of_the_rule("unchecked").next() {
        _ if !lines.is_empty() => lines.join("\n"),
        Some(unchecked) => format!("unchecked: {}", text(&unchecked["reason"])),
        None => "silent".into(),
    }
}

/// Each row is some manifests, and the parts, split by `…`, that the rule's one outcome must hold.
#[track_caller]
fn check(policy: &str, rule: &str, rows: Vec<(Vec<Value>, &str)>) {
    let mut failures = Vec::new();
    for (objects, expected) in rows {
        let outcome = outcome(policy, rule, &objects);
        let mut parts = expected.split('…');
        if outcome.contains('\n') || !parts.all(|part| outcome.contains(part.trim())) {
            let objects = json!(objects);
            failures.push(format!(
                "expected {expected:?}, got {outcome:?}\n  {objects}"
            ));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
