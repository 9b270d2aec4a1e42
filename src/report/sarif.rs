//! SARIF 2.1.0, for code scanning.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::resolve::{Entry, Report, ResolvedField};
use crate::rules::{RuleSet, page};

/// SARIF reads `[text](target)` in a message as a link.
fn message(text: &str) -> Value {
    json!({"text": text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]")})
}

/// What a URI's path cannot hold as it is.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b'/');

fn uri(file: &str) -> String {
    utf8_percent_encode(&file.replace(std::path::MAIN_SEPARATOR, "/"), ESCAPED).to_string()
}

fn location(field: &ResolvedField) -> Value {
    let mut value = json!({"logicalLocations": [{"fullyQualifiedName": format!("{}#{}", field.object, field.pointer)}], "message": message(&field.label)});
    if let Some(at) = &field.location {
        let width = at.excerpt[at.marked.clone()].chars().count() as u32;
        value["physicalLocation"] = json!({"artifactLocation": {"uri": uri(&at.file)}, "region": {"startLine": at.line, "startColumn": at.column, "endColumn": at.column + width}});
    }
    value
}

fn result(entry: &Entry, rules: &RuleSet) -> Value {
    let related = entry.related.iter().enumerate().map(|(id, field)| {
        let mut related = location(field);
        related["id"] = id.into();
        related
    });
    let mut value = json!({
        "ruleId": entry.rule,
        "ruleIndex": rules.position(&entry.rule).unwrap_or_default(),
        "level": entry.severity,
        "message": message(&entry.in_a_line()),
        "locations": [location(&entry.at)],
        "relatedLocations": related.collect::<Vec<_>>(),
        "partialFingerprints": {"scaleguard/v1": entry.fingerprint},
    });
    if let Some(reason) = &entry.reason {
        value["suppressions"] = json!([{"kind": "inSource", "justification": reason}]);
    }
    value
}

pub fn log(report: &Report) -> Value {
    let rules = report.rules.iter().map(|rule| json!({"id": rule.id, "shortDescription": {"text": rule.summary}, "help": {"text": page::page(rule), "markdown": page::page(rule)}}));
    let errors = report.errors.iter().map(
        |error| json!({"level": "error", "message": message(&format!("cannot read {error}"))}),
    );
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "scaleguard", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Vec<_>>()}},
            "columnKind": "unicodeCodePoints",
            "invocations": [{"executionSuccessful": report.errors.is_empty(), "toolExecutionNotifications": errors.collect::<Vec<_>>()}],
            "results": report.findings.iter().chain(&report.exempted).map(|entry| result(entry, &report.rules)).collect::<Vec<_>>(),
        }],
    })
}
