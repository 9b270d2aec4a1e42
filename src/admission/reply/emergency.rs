//! The last lines of a denial: the command that lets the change through in an emergency, or whom to ask.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use crate::admission::decide::verdict::Verdict;
use crate::admission::request::write::Write;
use crate::model::declarations::{IGNORE, IGNORE_REASON, IGNORE_UNTIL, Ignore};
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::object::Object;
use crate::rules::finding::Finding;
use crate::text::{self, Text};

const OVERRIDE_LASTS: SignedDuration = SignedDuration::from_hours(4);
const NO_EXEMPTION: &str = "The policy allows no exemption here. In an emergency, ask someone for whom it has an override.";
const COMMIT_THEM: &str = "If you use GitOps, commit the annotations too:";

/// `write` is `None` for a Helm release.
pub fn lines(verdict: &Verdict, write: Option<&Write>, user: &str, now: Timestamp) -> Vec<String> {
    if !verdict.exemptable {
        return vec![NO_EXEMPTION.into()];
    }
    if let Some(grantors) = &verdict.exemption_limits.grantors {
        return vec![format!("In an emergency, ask {grantors} for an exemption.")];
    }
    let term = Term::of(verdict, now);
    let errors: Vec<_> = verdict.errors().collect();
    if let Some(commands) = commands(verdict, write.map(Write::id), user, term) {
        let sentence =
            format!("In an emergency, run this and retry; it lasts {term}. {COMMIT_THEM}");
        return vec![sentence, commands.join(" && ")];
    }
    let Some(write) = write else {
        return vec![
            format!(
                "In an emergency, put these annotations on each workload concerned in the chart, and retry; they last {term}:"
            ),
            annotations(&errors, None, user, term),
        ];
    };
    let annotations = annotations(&errors, active_exemption(&write.new, now), user, term);
    let namespace = quoted(&write.id().namespace);
    vec![
        format!(
            "In an emergency, put your file's path in $MANIFEST and run this; it lasts {term}. {COMMIT_THEM}"
        ),
        format!(
            "kubectl annotate --overwrite --local -o yaml -f \"$MANIFEST\" {annotations} | kubectl apply -n {namespace} -f -"
        ),
    ]
}

/// One `kubectl annotate` for each object that needs an exemption. `None` if some error has no stored object that could take one.
fn commands(
    verdict: &Verdict,
    written: Option<&Id>,
    user: &str,
    term: Term,
) -> Option<Vec<String>> {
    let mut commands = Vec::new();
    let mut errors: Vec<_> = verdict.errors().collect();
    while !errors.is_empty() {
        let object = object_to_annotate(&errors, verdict, written, term.now)?;
        let id = &object.meta.id;
        let covered: Vec<_> = errors
            .extract_if(.., |finding| is_exemptable_on(finding, id))
            .collect();
        let mut names = vec![quoted(&kubectl_name(id))];
        // `kubectl rollout undo` replaces the Deployment's annotations with those of the ReplicaSet.
        if Some(id) == written {
            names.extend(
                verdict
                    .rollback_to
                    .iter()
                    .map(|set| quoted(&kubectl_name(set))),
            );
        }
        commands.push(format!(
            "kubectl annotate --overwrite -n {} {} {}",
            quoted(&id.namespace),
            names.join(" "),
            annotations(&covered, active_exemption(object, term.now), user, term)
        ));
    }
    Some(commands)
}

/// The stored object on which an exemption would cover the first error, and most of the others. One with no exemption yet is best,
/// since annotating it changes the terms of none.
fn object_to_annotate<'a>(
    errors: &[&'a Finding],
    verdict: &Verdict,
    written: Option<&Id>,
    now: Timestamp,
) -> Option<&'a Arc<Object>> {
    let candidates = errors.first()?.exemptable_on.iter();
    let stored = candidates.filter(|object| !verdict.created.contains(&object.meta.id));
    stored.min_by_key(|object| {
        let id = &object.meta.id;
        (
            errors
                .iter()
                .filter(|finding| !is_exemptable_on(finding, id))
                .count(),
            object.meta.declared.ignore.is_some(),
            active_exemption(object, now).is_some(),
            Some(id) != written,
            !object.is_scalable(),
        )
    })
}

fn is_exemptable_on(finding: &Finding, id: &Id) -> bool {
    finding
        .exemptable_on
        .iter()
        .any(|object| object.meta.id == *id)
}

fn active_exemption(object: &Object, now: Timestamp) -> Option<&Ignore> {
    object
        .meta
        .declared
        .ignore
        .as_deref()
        .filter(|ignore| !ignore.has_lapsed(now))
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
            .exemption_limits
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
