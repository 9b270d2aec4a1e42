//! The text of a denial: every error, and the way through in an emergency.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::verdict::Verdict;
use super::write::Write;
use crate::model::declarations::{IGNORE, IGNORE_REASON, IGNORE_UNTIL, Ignore};
use crate::model::kinds;
use crate::model::object::Object;
use crate::rules::finding::Finding;
use crate::text::{self, one_line};

const OVERRIDE_LASTS: SignedDuration = SignedDuration::from_hours(4);

pub fn text(verdict: &Verdict, write: &Write, now: Timestamp) -> String {
    let errors: Vec<_> = verdict.errors().collect();
    let mut lines = vec![format!("this change to {} brings {}:", write.id(), text::count(errors.len(), "error"))];
    for finding in &errors {
        lines.push(format!("[{}] {}", finding.rule.id, finding.message));
        lines.push(format!("  at: {}, {} ({})", finding.at.id(), text::path(&finding.at.pointer), finding.at.label));
        lines.push(format!("  help: {}", finding.help));
        let others: BTreeSet<_> = finding
            .fields()
            .filter(|field| field.id() != write.id())
            .map(|field| format!("{} {}", field.id().kind, field.id().name))
            .collect();
        if !others.is_empty() {
            lines.push(format!(
                "  note: this also rests on {}; if the cure lies there, change that first",
                Vec::from_iter(others).join(" and ")
            ));
        }
    }
    if verdict.exemptable {
        lines.extend(way_through(&errors, write, now));
    } else {
        lines.push(
            "The policy allows no exemption here. In an emergency, ask someone whom it gives a break-glass override.".into(),
        );
    }
    lines.iter().map(|line| one_line(line)).collect::<Vec<_>>().join("\n")
}

fn active_exemption(object: &Object, now: Timestamp) -> Option<&Ignore> {
    object.meta.declared.ignore.as_deref().filter(|ignore| !ignore.has_lapsed(now))
}

/// The stored object whose annotation would cover every error. One with no exemption yet is best: that one keeps its terms.
fn bearer<'a>(errors: &[&'a Finding], write: &Write, now: Timestamp) -> Option<&'a Arc<Object>> {
    let covers_all = |object: &&Arc<Object>| {
        errors.iter().all(|finding| finding.exemptable_on.iter().any(|other| other.meta.id == object.meta.id))
    };
    let stored = errors.first()?.exemptable_on.iter().filter(|object| write.old.is_some() || object.meta.id != *write.id());
    stored.filter(covers_all).min_by_key(|object| {
        (object.meta.declared.ignore.is_some(), active_exemption(object, now).is_some(), object.meta.id != *write.id())
    })
}

fn way_through(errors: &[&Finding], write: &Write, now: Timestamp) -> [String; 2] {
    let bearer = bearer(errors, write, now);
    let kept = active_exemption(bearer.unwrap_or(&write.new), now);
    let rules: BTreeSet<_> = errors
        .iter()
        .map(|finding| finding.rule.id)
        .chain(kept.iter().flat_map(|ignore| &ignore.rules).map(|rule| rule.as_str()))
        .collect();
    let reason = format!(
        "{}emergency override by {}",
        kept.map(|ignore| format!("{}; ", ignore.reason)).unwrap_or_default(),
        write.user.name
    );
    let until = now.checked_add(OVERRIDE_LASTS).unwrap_or(now).strftime("%Y-%m-%dT%H:%M:%SZ");
    let annotations = [
        format!("{IGNORE}={}", Vec::from_iter(rules).join(",")),
        format!("{IGNORE_REASON}={reason}"),
        format!("{IGNORE_UNTIL}={until}"),
    ]
    .map(|word| quoted(&word))
    .join(" ");
    let commit = "Where GitOps would revert the annotations, commit them too:";
    match bearer.map(|object| &object.meta.id) {
        Some(id) => {
            let resource = kinds::of(id).map_or(id.kind.to_lowercase(), |kind| kind.plural.into());
            let object = format!("{}/{}", format!("{resource}.{}", id.group).trim_end_matches('.'), id.name);
            [
                format!("In an emergency, run this and retry; it lasts four hours. {commit}"),
                format!("kubectl annotate --overwrite -n {} {} {annotations}", quoted(&id.namespace), quoted(&object)),
            ]
        }
        None => [
            format!(
                "In an emergency, run this with your file's path in $MANIFEST, since nothing is stored yet to annotate; it lasts four hours. {commit}"
            ),
            format!(
                "kubectl annotate --overwrite --local -o yaml -f \"$MANIFEST\" {annotations} | kubectl apply -n {} -f -",
                quoted(&write.id().namespace)
            ),
        ],
    }
}

/// One word for a POSIX shell.
fn quoted(word: &str) -> String {
    let plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=,:".contains(c));
    if plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
