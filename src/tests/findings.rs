//! What the rules report for a list of manifests.

use serde_json::{Value, json};

use super::reviews;
use crate::engine::Checker;
use crate::engine::results::Results;
use crate::engine::scope::Scope;
use crate::policy::Policy;
use crate::repository::files::source::{Placeholders, Source};
use crate::rules::context::Environment;

pub fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap_or_else(|error| panic!("{text}: {error}"))
}

pub fn lint_under(policy: &Policy, objects: &[Value]) -> Results {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    let contents = Source::of("objects", list.to_string()).contents(0, "", Placeholders::Unknown);
    assert_eq!(contents.errors, []);
    let checker = Checker {
        policy,
        environment: &Environment::offline(jiff::Timestamp::now()),
        user: None,
    };
    checker.check_scope(&Scope::of(&contents.objects))
}

/// What one rule makes of `objects`: `SEVERITY at POINTER: MESSAGE; HELP` for each finding, or else `unchecked: REASON` or `silent`.
pub fn outcome(policy: &str, rule: &str, objects: &[Value]) -> String {
    let results = lint_under(&reviews::policy(policy), objects);
    let findings = results
        .findings
        .iter()
        .filter(|finding| finding.rule == rule);
    let lines: Vec<_> = findings
        .map(|each| {
            format!(
                "{} at {}: {}; {}",
                each.severity().word(),
                each.at.pointer,
                each.message,
                each.help
            )
        })
        .collect();
    if !lines.is_empty() {
        return lines.join("\n");
    }
    match results
        .unchecked
        .iter()
        .find(|unchecked| unchecked.rule == rule)
    {
        Some(unchecked) => format!("unchecked: {}", unchecked.reason),
        None => "silent".into(),
    }
}

/// Each row is some manifests, and the parts, split by `…`, that the rule's one outcome must hold.
#[track_caller]
pub fn check(policy: &str, rule: &str, rows: Vec<(Vec<Value>, &str)>) {
    let mut failures = Vec::new();
    for (objects, expected) in rows {
        let outcome = outcome(policy, rule, &objects);
        if outcome.contains('\n')
            || !expected
                .split('…')
                .all(|part| outcome.contains(part.trim()))
        {
            failures.push(format!(
                "expected {expected:?}, got {outcome:?}\n  {}",
                json!(objects)
            ));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
