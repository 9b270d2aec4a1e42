//! Turns a verdict into the API server's response.

use jiff::Timestamp;
use kube::core::Status;
use kube::core::admission::AdmissionResponse;

use super::denial;
use super::verdict::Verdict;
use super::write::{Request, Write};
use crate::policy::Mode;
use crate::rules::finding::{Finding, Severity};
use crate::text::{clip, one_line};

/// The API server cuts warnings past these lengths, and drops any that holds a control character.
const WARNING_CHARS: usize = 256;
const ALL_WARNINGS_CHARS: usize = 4096;
const ANNOTATION_CHARS: usize = 2048;

pub fn reply(request: &Request, write: Option<&Write>, verdict: &Verdict, now: Timestamp) -> AdmissionResponse {
    let mut response = AdmissionResponse::from(request);
    if let Some(write) = write.filter(|_| verdict.denies()) {
        response.allowed = false;
        response.result = Status::failure(&denial::text(verdict, write, now), "Forbidden").with_code(403);
    }
    if verdict.mode != Mode::Audit {
        response.warnings = Some(warnings(verdict)).filter(|warnings| !warnings.is_empty());
    }
    let describe = |finding: &Finding| format!("{}: {}", finding.rule.id, finding.message);
    let annotations = [
        (if verdict.denies() { "denied" } else { "would-deny" }, verdict.errors().map(describe).collect::<Vec<_>>()),
        ("warnings", verdict.findings.iter().filter(|finding| finding.severity != Severity::Error).map(describe).collect()),
        (
            "exempted",
            verdict.exempted.iter().map(|(finding, reason)| format!("{} (exempted: {reason})", describe(finding))).collect(),
        ),
        ("not-judged", verdict.not_judged.iter().cloned().collect()),
    ];
    for (key, lines) in annotations.into_iter().filter(|(_, lines)| !lines.is_empty()) {
        response.audit_annotations.insert(key.into(), clip(&lines.join("; "), ANNOTATION_CHARS).into());
    }
    response
}

fn warnings(verdict: &Verdict) -> Vec<String> {
    let shown = verdict.findings.iter().filter(|finding| !(verdict.denies() && finding.severity == Severity::Error));
    let findings = shown.map(|finding| {
        let dry_run = if finding.severity == Severity::Error { "(would be denied) " } else { "" };
        format!("{}: {dry_run}{}; {}", finding.rule.id, finding.message, finding.help)
    });
    let not_judged = verdict.not_judged.iter().map(|why| format!("scaleguard: admitted without a full check: {why}"));
    let mut lines: Vec<String> = not_judged
        .chain(verdict.notes.iter().cloned())
        .chain(findings)
        .map(|line| clip(&one_line(&line), WARNING_CHARS).into())
        .collect();
    let mut left = ALL_WARNINGS_CHARS - WARNING_CHARS;
    let fitting =
        lines.iter().take_while(|line| left.checked_sub(line.chars().count()).map(|rest| left = rest).is_some()).count();
    if let [first, rest @ ..] = &lines.split_off(fitting)[..] {
        let rule = first.split(':').next().unwrap_or_default();
        lines.push(if rest.is_empty() {
            first.clone()
        } else {
            format!("{rule}: and {} more warnings; `scaleguard lint` shows them all", rest.len() + 1)
        });
    }
    lines
}
