//! SARIF 2.1.0, for code scanning.

use serde_json::{Value, json};

use super::{Entry, Report, ResolvedField};
use crate::rules::{self, ALL, page};

/// SARIF reads `[text](target)` in a message as a link.
fn message(text: &str) -> Value {
    json!({"text": text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]")})
}

fn uri(file: &str) -> String {
    let encode = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"-._~/".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    file.replace(std::path::MAIN_SEPARATOR, "/").bytes().map(encode).collect()
}

fn location(field: &ResolvedField) -> Value {
    let mut value = json!({"logicalLocations": [{"fullyQualifiedName": format!("{}#{}", field.object, field.pointer)}], "message": message(&field.label)});
    if let Some(at) = &field.location {
        let width = at.excerpt[at.marked.clone()].chars().count() as u32;
        value["physicalLocation"] = json!({"artifactLocation": {"uri": uri(&at.file)}, "region": {"startLine": at.line, "startColumn": at.column, "endColumn": at.column + width}});
    }
    value
}

fn result(entry: &Entry) -> Value {
    let related = entry.related.iter().enumerate().map(|(id, field)| {
        let mut related = location(field);
        related["id"] = id.into();
        related
    });
    let mut value = json!({
        "ruleId": entry.rule,
        "ruleIndex": rules::find(entry.rule).map_or(0, rules::Rule::position),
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
    let rules = ALL.iter().map(|rule| json!({"id": rule.id, "shortDescription": {"text": rule.summary}, "help": {"text": page::page(rule), "markdown": page::page(rule)}}));
    let errors = report.errors.iter().map(|error| json!({"level": "error", "message": message(&format!("cannot read {error}"))}));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "scaleguard", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Vec<_>>()}},
            "columnKind": "unicodeCodePoints",
            "invocations": [{"executionSuccessful": report.errors.is_empty(), "toolExecutionNotifications": errors.collect::<Vec<_>>()}],
            "results": report.findings.iter().chain(&report.exempted).map(result).collect::<Vec<_>>(),
        }],
    })
}
