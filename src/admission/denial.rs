//! The text of a denial: every error, and the way through in an emergency.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::release::Release;
use super::verdict::Verdict;
use super::write::Write;
use crate::index::held::PENDING_FOR;
use crate::model::declarations::{IGNORE, IGNORE_REASON, IGNORE_UNTIL, Ignore};
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::object::Object;
use crate::rules::finding::{FieldRef, Finding};
use crate::text::{self, Text};

const OVERRIDE_LASTS: SignedDuration = SignedDuration::from_hours(4);
const NO_EXEMPTION: &str = "The policy allows no exemption here. In an emergency, ask someone whom it gives a break-glass override.";
const COMMIT_THEM: &str = "Where GitOps would revert the annotations, commit them too:";

pub fn of_write(verdict: &Verdict, write: &Write, now: Timestamp) -> String {
    let errors: Vec<_> = verdict.errors().collect();
    let mut lines = vec![format!(
        "this change to {} brings {}:",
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
    for id in &verdict.pending_neighbours {
        lines.push(format!(
            "A write of {id} was admitted just now, and counts whether or not it is stored. \
             If it failed, retry in {PENDING_FOR} s."
        ));
    }
    match no_way_out(verdict) {
        Some(line) => lines.push(line),
        None => lines.extend(emergency_override(&errors, write, Term::of(verdict, now))),
    }
    joined(&lines)
}

pub fn of_release(verdict: &Verdict, release: &Release, now: Timestamp) -> String {
    let errors: Vec<_> = verdict.errors().collect();
    let mut lines = vec![format!(
        "release {} brings {}, so nothing was changed:",
        release.id.name,
        text::count(errors.len(), "error")
    )];
    lines.extend(errors.iter().flat_map(|finding| describe(finding)));
    if let Some(line) = no_way_out(verdict) {
        lines.push(line);
    } else {
        let term = Term::of(verdict, now);
        lines.push(format!("In an emergency, put these annotations on each workload concerned, with kubectl annotate or in the chart, and retry; they last {term}:"));
        lines.push(annotations(&errors, None, &release.user.name, term));
    }
    joined(&lines)
}

/// Why the writer cannot exempt the change themselves.
fn no_way_out(verdict: &Verdict) -> Option<String> {
    if !verdict.exemptable {
        return Some(NO_EXEMPTION.into());
    }
    let grantors = verdict.way_out.grantors.as_ref()?;
    Some(format!("In an emergency, ask {grantors} for an exemption."))
}

/// When an emergency exemption starts, and how long it lasts.
#[derive(Clone, Copy)]
struct Term {
    now: Timestamp,
    lasts: SignedDuration,
}

impl Term {
    fn of(verdict: &Verdict, now: Timestamp) -> Term {
        let longest = verdict
            .way_out
            .longest
            .map_or(OVERRIDE_LASTS, SignedDuration::from_secs);
        Term {
            now,
            lasts: longest.min(OVERRIDE_LASTS),
        }
    }
}

impl std::fmt::Display for Term {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.lasts == OVERRIDE_LASTS {
            f.write_str("four hours")
        } else {
            f.write_str(&text::duration(self.lasts.as_secs()))
        }
    }
}

fn joined(lines: &[String]) -> String {
    let lines: Vec<_> = lines.iter().map(|line| text::one_line(line)).collect();
    lines.join("\n")
}

/// A tool that writes a whole commit or release cannot be told which object to change first.
fn setting_for_order(verdict: &Verdict, write: &Write) -> Option<&'static str> {
    if write.release().is_some() {
        Some(
            "Helm writes one object at a time. If this release also changes the other, have it checked whole: that needs the chart value webhook.helmReleases, and Helm's Secret storage.",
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
        "  note: this also rests on {others}; if the cure lies there, change that first"
    ))
}

fn active_exemption(object: &Object, now: Timestamp) -> Option<&Ignore> {
    object
        .meta
        .declared
        .ignore
        .as_deref()
        .filter(|ignore| !ignore.has_lapsed(now))
}

/// The stored object on which an exemption would cover every error. One with no exemption yet is best, since annotating it
/// changes the terms of none.
fn object_to_annotate<'a>(
    errors: &[&'a Finding],
    write: &Write,
    now: Timestamp,
) -> Option<&'a Arc<Object>> {
    let is_stored = |object: &&Arc<Object>| write.old.is_some() || object.meta.id != *write.id();
    let covers_all = |object: &&Arc<Object>| {
        errors.iter().all(|finding| {
            finding
                .exemptable_on
                .iter()
                .any(|other| other.meta.id == object.meta.id)
        })
    };
    let candidates = errors
        .first()?
        .exemptable_on
        .iter()
        .filter(is_stored)
        .filter(covers_all);
    candidates.min_by_key(|object| {
        (
            object.meta.declared.ignore.is_some(),
            active_exemption(object, now).is_some(),
            object.meta.id != *write.id(),
        )
    })
}

/// A sentence, and the command that it speaks of.
fn emergency_override(errors: &[&Finding], write: &Write, term: Term) -> [String; 2] {
    let now = term.now;
    let stored = object_to_annotate(errors, write, now);
    let annotations = annotations(
        errors,
        active_exemption(stored.unwrap_or(&write.new), now),
        &write.user.name,
        term,
    );
    let Some(stored) = stored else {
        let namespace = quoted(&write.id().namespace);
        return [
            format!(
                "In an emergency, run this with your file's path in $MANIFEST, since nothing is stored yet to annotate; \
                 it lasts {term}. {COMMIT_THEM}"
            ),
            format!(
                "kubectl annotate --overwrite --local -o yaml -f \"$MANIFEST\" {annotations} | kubectl apply -n {namespace} -f -"
            ),
        ];
    };
    let id = &stored.meta.id;
    [
        format!("In an emergency, run this and retry; it lasts {term}. {COMMIT_THEM}"),
        format!(
            "kubectl annotate --overwrite -n {} {} {annotations}",
            quoted(&id.namespace),
            quoted(&kubectl_name(id))
        ),
    ]
}

/// The arguments that set the exemption. They keep the rules and the reason of the one that the object has.
fn annotations(
    errors: &[&Finding],
    existing: Option<&Ignore>,
    user: &str,
    Term { now, lasts }: Term,
) -> String {
    let mut rules: BTreeSet<_> = errors.iter().map(|finding| finding.rule.as_str()).collect();
    let mut reason = format!("emergency override by {user}");
    if let Some(existing) = existing {
        rules.extend(existing.rules.iter().map(Text::as_str));
        reason = format!("{}; {reason}", existing.reason);
    }
    let rules = Vec::from_iter(rules).join(",");
    let until = now
        .checked_add(lasts)
        .unwrap_or(now)
        .strftime("%Y-%m-%dT%H:%M:%SZ");
    format!(
        "{IGNORE}={} {IGNORE_REASON}={} {IGNORE_UNTIL}={until}",
        quoted(&rules),
        quoted(&reason)
    )
}

/// `deployments.apps/api`.
fn kubectl_name(id: &Id) -> String {
    let resource = match kinds::of(id) {
        Some(kind) => kind.resource(),
        None => format!("{}.{}", id.kind.to_lowercase(), id.group),
    };
    format!("{resource}/{}", id.name)
}

/// One word for a POSIX shell. Only a NUL cannot be quoted, and `one_line` leaves none.
fn quoted(word: &str) -> String {
    shlex::try_quote(&text::one_line(word))
        .unwrap_or_default()
        .into_owned()
}
