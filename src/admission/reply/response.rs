//! Turns a verdict into the API server's response.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::ByteString;
use kube::core::Status;
use serde::Serialize;
use serde_json::json;

use super::denial;
use crate::admission::decide::verdict::{NotJudged, Verdict};
use crate::admission::request::change::Change;
use crate::admission::request::parse::Request;
use crate::policy::Mode;
use crate::rules::checks::autoscaler_conflict;
use crate::rules::finding::{Downgrade, Finding, Severity};
use crate::text::{clip, one_line};

/// The API server cuts warnings past these lengths, and drops any that holds a control character.
const WARNING_CHARS: usize = 256;
const ALL_WARNINGS_CHARS: usize = 4096;
/// Enough for the rule's id and the name of the object.
const LEAST_TEXT_CHARS: usize = 80;
const ANNOTATION_CHARS: usize = 2048;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Response {
    pub uid: String,
    pub allowed: bool,
    pub status: Status,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub audit_annotations: BTreeMap<&'static str, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(flatten)]
    pub patch: Option<Patch>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Patch {
    patch_type: &'static str,
    pub patch: ByteString,
}

pub fn reply(
    request: &Request,
    change: Option<&Change>,
    verdict: &Verdict,
    now: Timestamp,
) -> Response {
    let mut response = Response {
        uid: request.uid.clone(),
        allowed: true,
        ..Response::default()
    };
    let denial = match change.filter(|_| verdict.denies()) {
        Some(Change::Write(review)) => Some(denial::of_write(verdict, &review.write, now)),
        Some(Change::Release(review)) => Some(denial::of_release(verdict, &review.release, now)),
        _ => None,
    };
    if let Some(denial) = denial {
        response.allowed = false;
        response.status = Status::failure(&denial, "Forbidden").with_code(403);
    }
    response.patch = verdict.enforced_cut().map(|cut| {
        let patch = json!([{"op": "replace", "path": "/spec/replicas", "value": cut.replicas}]);
        Patch {
            patch_type: "JSONPatch",
            patch: ByteString(patch.to_string().into()),
        }
    });
    if verdict.mode != Mode::Audit {
        response.warnings = within_limits(warnings(change, verdict));
    }
    for (key, lines) in audit_annotations(verdict) {
        if !lines.is_empty() {
            response
                .audit_annotations
                .insert(key, clip(&lines.join("; "), ANNOTATION_CHARS).into());
        }
    }
    response
}

fn audit_annotations(verdict: &Verdict) -> [(&'static str, Vec<String>); 4] {
    let describe = |finding: &Finding| format!("{}: {}", finding.rule, finding.message);
    let exempted = verdict
        .results
        .exempted
        .iter()
        .map(|(finding, reason)| format!("{} (exempted: {reason})", describe(finding)));
    let errors_key = if verdict.denies() {
        "denied"
    } else {
        "would-deny"
    };
    [
        (errors_key, verdict.errors().map(describe).collect()),
        ("warnings", verdict.warnings().map(describe).collect()),
        ("exempted", exempted.collect()),
        (
            "not-judged",
            verdict
                .not_judged
                .iter()
                .map(NotJudged::to_string)
                .collect(),
        ),
    ]
}

struct Warning<'a> {
    /// What the line starts with: a rule's id, or our own name.
    prefix: &'a str,
    text: String,
    /// What to do about it. Empty if the text says so.
    remedy: &'a str,
}

impl Warning<'_> {
    /// A line that is too long loses the end of its text, and keeps the remedy.
    fn line(&self) -> String {
        let mut line = one_line(&format!("{}: {}", self.prefix, self.text));
        if !self.remedy.is_empty() {
            let remedy = format!("; {}", one_line(self.remedy));
            let room = WARNING_CHARS.saturating_sub(remedy.chars().count());
            line = clip(&line, room.max(LEAST_TEXT_CHARS)).into_owned() + &remedy;
        }
        clip(&line, WARNING_CHARS).into()
    }
}

fn warnings<'a>(change: Option<&Change>, verdict: &'a Verdict) -> Vec<Warning<'a>> {
    let mut warnings = Vec::new();
    if let Some(why) = &verdict.not_judged {
        warnings.push(Warning {
            prefix: "scaleguard",
            text: format!("admitted without a full check: {why}"),
            remedy: "",
        });
    }
    if let Some(cut) = &verdict.cut {
        let would_be = if verdict.enforced_cut().is_some() {
            ""
        } else {
            "(would be cut) "
        };
        warnings.push(Warning {
            prefix: "scaleguard",
            text: format!("{would_be}{}", cut.message),
            remedy: "",
        });
    }
    if let (Some(Change::Write(review)), Some(generator)) = (change, &verdict.reverted_by) {
        warnings.push(Warning {
            prefix: &autoscaler_conflict::RULE.id,
            text: format!(
                "{} belongs to {generator}, and KEDA will revert this edit",
                review.write.id()
            ),
            remedy: "change that instead",
        });
    }
    for finding in &verdict.results.findings {
        // An error is in the denial itself.
        if finding.severity() == Severity::Error {
            continue;
        }
        let would_be_denied = if finding.downgraded == Some(Downgrade::Mode) {
            "(would be denied) "
        } else {
            ""
        };
        warnings.push(Warning {
            prefix: &finding.rule,
            text: format!("{would_be_denied}{}", finding.message),
            remedy: &finding.help,
        });
    }
    for unchecked in &verdict.unchecked_limits {
        warnings.push(Warning {
            prefix: &unchecked.rule,
            text: format!(
                "not fully checked for {}: {}",
                unchecked.object.checked_under(),
                unchecked.reason
            ),
            remedy: "",
        });
    }
    warnings
}

/// As many lines as fit, and then one that counts the rest.
fn within_limits(warnings: Vec<Warning>) -> Vec<String> {
    let mut lines = Vec::new();
    let mut used = 0;
    for (position, warning) in warnings.iter().enumerate() {
        let line = warning.line();
        used += line.chars().count();
        let left = warnings.len() - position;
        if used > ALL_WARNINGS_CHARS - WARNING_CHARS && left > 1 {
            lines.push(format!(
                "{}: and {left} more warnings; `scaleguard lint` shows them all",
                warning.prefix
            ));
            break;
        }
        lines.push(line);
    }
    lines
}
