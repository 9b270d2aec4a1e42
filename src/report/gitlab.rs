//! GitLab's Code Quality report.

use std::path::Path;

use serde_json::{Value, json};

use super::fingerprint;
use super::types::{Entry, Report};
use crate::document::ReadError;
use crate::repository::paths::shown_from_the_top;
use crate::rules::finding::Severity;

pub fn issues(report: &Report) -> Vec<Value> {
    let findings = report.findings.iter().map(finding);
    let errors = report.errors.iter().map(read_error);
    findings.chain(errors).chain(unjudged(report)).collect()
}

fn unjudged(report: &Report) -> Vec<Value> {
    let all: Vec<_> = report.unjudged().collect();
    let mut issues = Vec::new();
    for in_one_file in all.chunk_by(|(a, _), (b, _)| a.file == b.file) {
        for (position, (entry, why_not)) in in_one_file.iter().enumerate() {
            issues.push(json!({
                "check_name": "unjudged",
                "description": entry.in_a_line(why_not),
                "severity": if report.fails_on_unjudged { "major" } else { "info" },
                "fingerprint": fingerprint::of_unjudged(&entry.file, position),
                "location": location(&entry.file, entry.line),
            }));
        }
    }
    issues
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
        "description": error.without_annotated_file(),
        "severity": "blocker",
        "fingerprint": fingerprint::of_error(error),
        "location": location(error.annotated_file(), error.line.unwrap_or(1)),
    })
}

fn location(path: &str, line: u32) -> Value {
    json!({"path": shown_from_the_top(Path::new(path)), "lines": {"begin": line}})
}
