//! The text of a denial: every error, and the way through in an emergency.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::emergency;
use crate::admission::decide::verdict::Verdict;
use crate::admission::helm::release::Release;
use crate::admission::request::write::Write;
use crate::index::reserved::PENDING_FOR;
use crate::rules::finding::{FieldRef, Finding};
use crate::text;

pub fn of_write(verdict: &Verdict, write: &Write, now: Timestamp) -> String {
    let errors: Vec<_> = verdict.errors().collect();
    let mut lines = vec![format!(
        "this change to {} adds {}:",
        write.id(),
        text::count(errors.len(), "error")
    )];
    for finding in &errors {
        lines.extend(describe(finding));
        lines.extend(note_on_others(finding, write));
    }
    if errors
        .iter()
        .any(|finding| write.depends_on_others(finding))
    {
        lines.extend(setting_for_order(verdict, write).map(String::from));
    }
    lines.extend(reasons_to_retry(verdict));
    lines.extend(emergency::lines(
        verdict,
        Some(write),
        &write.user.name,
        now,
    ));
    joined(&lines)
}

pub fn of_release(verdict: &Verdict, release: &Release, now: Timestamp) -> String {
    let errors: Vec<_> = verdict.errors().collect();
    let mut lines = vec![format!(
        "release {} adds {}, so nothing was changed:",
        release.id.name,
        text::count(errors.len(), "error")
    )];
    lines.extend(errors.iter().flat_map(|finding| describe(finding)));
    lines.extend(reasons_to_retry(verdict));
    lines.extend(emergency::lines(verdict, None, &release.user.name, now));
    joined(&lines)
}

fn reasons_to_retry(verdict: &Verdict) -> Vec<String> {
    let mut lines = Vec::new();
    for id in &verdict.pending_neighbours {
        lines.push(format!(
            "A write of {id} was admitted just now, and may not be stored yet. \
             Retry once it is, or in {PENDING_FOR} s if it failed."
        ));
    }
    for (release, seconds) in &verdict.releases_in_progress {
        lines.push(format!(
            "The Helm release {}/{} is in progress, and its remaining changes count too. \
             Retry when it has finished, or in {seconds} s.",
            release.namespace, release.name
        ));
    }
    if let Some(why) = &verdict.denied_without_journal {
        lines.push(format!(
            "scaleguard may have missed a change that was made just now ({why}). If you made one that allows this write, retry."
        ));
    }
    lines
}

fn joined(lines: &[String]) -> String {
    let lines: Vec<_> = lines.iter().map(|line| text::one_line(line)).collect();
    lines.join("\n")
}

/// A tool that writes a whole commit or release cannot be told which object to change first.
fn setting_for_order(verdict: &Verdict, write: &Write) -> Option<&'static str> {
    if write.release().is_some() {
        Some(
            "Helm writes one object at a time. If this release also changes the other object, have the release checked as a whole: that needs scaleguard's chart value webhook.helmReleases, and Helm's Secret storage.",
        )
    } else if verdict.is_by_git_ops && (write.new.is_scalable() || write.new.is_config_map()) {
        Some(
            "If this commit also changes the other object, the policy setting gitOps.workloadEdits: warn lets the workload go first.",
        )
    } else {
        None
    }
}

fn describe(finding: &Finding) -> [String; 3] {
    let at = &finding.at;
    [
        format!("[{}] {}", finding.rule, finding.message),
        format!(
            "  at: {}, {} ({})",
            at.id(),
            text::path(&at.pointer),
            at.label
        ),
        format!("  help: {}", finding.help),
    ]
}

fn note_on_others(finding: &Finding, write: &Write) -> Option<String> {
    let others = finding
        .fields()
        .map(FieldRef::id)
        .filter(|id| *id != write.id());
    let others: BTreeSet<_> = others
        .map(|id| format!("{} {}", id.kind, id.name))
        .collect();
    if others.is_empty() {
        return None;
    }
    let others = Vec::from_iter(others).join(" and ");
    Some(format!(
        "  note: this also depends on {others}; you can change that instead"
    ))
}
