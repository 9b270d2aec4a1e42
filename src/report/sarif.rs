//! SARIF 2.1.0, for code scanning.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::types::{Entry, Report, ResolvedField};
use crate::fix::Replacement;
use crate::repository::paths;
use crate::rules::{Rule, RuleSet, page};

/// SARIF reads `[text](target)` in a message as a link.
fn message(text: &str) -> Value {
    let escaped = text
        .replace('\\', r"\\")
        .replace('[', r"\[")
        .replace(']', r"\]");
    json!({"text": escaped})
}

/// What a URI's path cannot hold as it is.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b'/');

/// Code scanning looks a file up from the top of the repository, wherever in it the run was started.
fn uri(file: &str) -> String {
    let file = paths::shown_from_the_top(Path::new(file));
    utf8_percent_encode(&file.replace(std::path::MAIN_SEPARATOR, "/"), ESCAPED).to_string()
}

fn location(field: &ResolvedField) -> Value {
    let name = format!("{}#{}", field.object, field.pointer);
    let mut value = json!({
        "logicalLocations": [{"fullyQualifiedName": name}],
        "message": message(&field.label),
    });
    if let Some(at) = &field.location {
        let width = at.excerpt.width() as u32;
        value["physicalLocation"] = json!({
            "artifactLocation": {"uri": uri(&at.file)},
            "region": {
                "startLine": at.line,
                "startColumn": at.column,
                "endColumn": at.column + width,
            },
        });
    }
    value
}

fn fix(entry: &Entry, replacement: &Replacement) -> Value {
    let Replacement { start, end, .. } = replacement;
    let region =
        json!({"startLine": start.0, "startColumn": start.1, "endLine": end.0, "endColumn": end.1});
    json!({
        "description": message(&entry.help),
        "properties": {"fixSafety": entry.fix_safety},
        "artifactChanges": [{
            "artifactLocation": {"uri": uri(&replacement.file)},
            "replacements": [{"deletedRegion": region, "insertedContent": {"text": replacement.text}}],
        }],
    })
}

fn result(entry: &Entry, rules: &RuleSet) -> Value {
    let mut related = Vec::new();
    for (id, field) in entry.related.iter().enumerate() {
        let mut location = location(field);
        location["id"] = id.into();
        related.push(location);
    }
    let mut value = json!({
        "ruleId": entry.rule,
        "ruleIndex": rules.position(&entry.rule).unwrap_or_default(),
        "level": entry.severity,
        "message": message(&entry.in_a_line()),
        "locations": [location(&entry.at)],
        "relatedLocations": related,
        "partialFingerprints": {"scaleguard/v1": entry.fingerprint},
    });
    if let Some(safety) = entry.fix_safety {
        value["properties"] = json!({"fix": entry.fix, "fixSafety": safety});
    }
    if let Some(replacement) = &entry.replacement {
        value["fixes"] = json!([fix(entry, replacement)]);
    }
    if let Some(reason) = &entry.reason {
        value["suppressions"] = json!([{"kind": "inSource", "justification": reason}]);
    }
    value
}

fn descriptor(rules: &RuleSet, rule: &Rule) -> Value {
    let page = page::page(rules, rule);
    json!({
        "id": rule.id,
        "shortDescription": {"text": rules.summary(rule)},
        "help": {"text": page, "markdown": page},
    })
}

fn notification(level: &str, text: &str, file: &str, line: u32) -> Value {
    json!({
        "level": level,
        "message": message(text),
        "locations": [{
            "physicalLocation": {"artifactLocation": {"uri": uri(file)}, "region": {"startLine": line}},
        }],
    })
}

fn notifications(report: &Report) -> Vec<Value> {
    let mut all = Vec::new();
    for error in &report.errors {
        let text = format!("cannot read {error}");
        all.push(notification(
            "error",
            &text,
            error.annotated_file(),
            error.line.unwrap_or(1),
        ));
    }
    let level = if report.fails_on_unjudged {
        "error"
    } else {
        "warning"
    };
    for (entry, why_not) in report.unjudged() {
        all.push(notification(
            level,
            &entry.in_a_line(why_not),
            &entry.file,
            entry.line,
        ));
    }
    all
}

/// GitHub ignores `suppressions`, and would open an alert for each exempted finding.
pub fn log(report: &Report, include_exempted: bool) -> Value {
    let rules: Vec<_> = report
        .rules
        .iter()
        .map(|rule| descriptor(&report.rules, rule))
        .collect();
    let entries = report
        .findings
        .iter()
        .chain(report.exempted.iter().filter(|_| include_exempted));
    let results: Vec<_> = entries.map(|entry| result(entry, &report.rules)).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {
                "driver": {
                    "name": "scaleguard",
                    "version": env!("CARGO_PKG_VERSION"),
                    "rules": rules,
                },
            },
            "columnKind": "unicodeCodePoints",
            "invocations": [{
                // GitHub would reject the whole log, and with it the findings in the files that could be read.
                "executionSuccessful": true,
                "toolExecutionNotifications": notifications(report),
            }],
            "results": results,
        }],
    })
}
