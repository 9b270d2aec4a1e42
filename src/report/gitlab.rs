//! GitLab's Code Quality report.

use serde_json::{Value, json};

use super::resolve::{Report, fingerprint};
use crate::rules::finding::Severity;

pub fn issues(report: &Report) -> Vec<Value> {
    let issue = |check: &str,
                 description: String,
                 severity: &str,
                 fingerprint: &str,
                 path: &str,
                 line: u32| json!({"check_name": check, "description": description, "severity": severity, "fingerprint": fingerprint, "location": {"path": path, "lines": {"begin": line}}});
    let findings = report.findings.iter().map(|entry| {
        let (path, line) = entry
            .at
            .location
            .as_ref()
            .map_or((entry.at.object.to_string(), 1), |at| {
                (at.file.clone(), at.line)
            });
        issue(
            entry.rule.as_str(),
            entry.in_a_line(),
            if entry.severity == Severity::Error {
                "major"
            } else {
                "minor"
            },
            &entry.fingerprint,
            &path,
            line,
        )
    });
    let errors = report.errors.iter().map(|error| {
        issue(
            "unreadable",
            error.message.clone(),
            "blocker",
            &fingerprint(&[&error.to_string()]),
            &error.file,
            error.line.unwrap_or(1),
        )
    });
    findings.chain(errors).collect()
}
