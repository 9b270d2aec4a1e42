//! GitLab's Code Quality report.

use serde_json::{Value, json};

use super::fingerprint;
use super::types::{Entry, Report};
use crate::document::ReadError;
use crate::rules::finding::Severity;

pub fn issues(report: &Report) -> Vec<Value> {
    let findings = report.findings.iter().map(finding);
    let errors = report.errors.iter().map(read_error);
    findings.chain(errors).collect()
}

fn finding(entry: &Entry) -> Value {
    let severity = match entry.severity {
        Severity::Error => "major",
        Severity::Warning | Severity::Off => "minor",
    };
    let location = match &entry.at.location {
        Some(at) => location(&at.file, at.line),
        None => location(&entry.at.object.to_string(), 1),
    };
    json!({
        "check_name": entry.rule,
        "description": entry.in_a_line(),
        "severity": severity,
        "fingerprint": entry.fingerprint,
        "location": location,
    })
}

fn read_error(error: &ReadError) -> Value {
    json!({
        "check_name": "unreadable",
        "description": error.message,
        "severity": "blocker",
        "fingerprint": fingerprint::of_error(error),
        "location": location(&error.file, error.line.unwrap_or(1)),
    })
}

fn location(path: &str, line: u32) -> Value {
    json!({"path": path, "lines": {"begin": line}})
}
