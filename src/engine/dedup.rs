//! Thins what the rules reported to what is worth reading.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashSet;

use crate::rules::RuleSet;
use crate::rules::finding::Finding;
use crate::rules::reporter::Reported;

/// Drops what was reported more than once because an object was checked beside several definitions of a neighbour.
pub fn drop_copies(reported: &mut Reported) {
    let mut seen = HashSet::default();
    reported.findings.retain(|finding| {
        let definition = finding
            .at
            .object
            .meta
            .origin
            .0
            .map(|origin| (origin.source, origin.digest));
        seen.insert((finding.identity(), definition, finding.at.pointer.clone()))
    });
    let unchecked = &mut reported.unchecked;
    unchecked.sort_by(|a, b| (&a.rule, &a.object.meta.id).cmp(&(&b.rule, &b.object.meta.id)));
    unchecked.dedup_by(|a, b| {
        a.rule == b.rule && a.object.meta.id == b.object.meta.id && a.reason == b.reason
    });
}

/// Takes out each finding that repeats another, or that a cause of at least its severity explains. Errors are put first.
pub fn take_redundant(findings: &mut Vec<Finding>, rules: &RuleSet) -> Vec<Finding> {
    findings.sort_by_key(|finding| Reverse(finding.severity()));
    let mut is_redundant = Vec::new();
    for (position, finding) in findings.iter().enumerate() {
        let causes = rules
            .get(&finding.rule)
            .map_or(&[][..], |rule| rule.symptom_of);
        let is_repeat = findings[..position]
            .iter()
            .any(|earlier| repeats(finding, earlier));
        let is_symptom = findings
            .iter()
            .any(|other| causes.contains(&other.rule.as_str()) && explains(other, finding));
        is_redundant.push(is_repeat || is_symptom);
    }
    let mut is_redundant = is_redundant.into_iter();
    findings
        .extract_if(.., |_| is_redundant.next() == Some(true))
        .collect()
}

fn repeats(finding: &Finding, other: &Finding) -> bool {
    finding.rule == other.rule
        && finding.subject == other.subject
        && finding.at.pointer == other.at.pointer
        && Arc::ptr_eq(&finding.at.object, &other.at.object)
}

fn explains(cause: &Finding, symptom: &Finding) -> bool {
    let same_owner = cause.owner == symptom.owner
        || symptom
            .exemptable_on
            .iter()
            .any(|object| object.meta.id == cause.owner);
    let same_subject =
        cause.subject == symptom.subject || cause.subject.is_empty() || symptom.subject.is_empty();
    cause.severity() >= symptom.severity() && same_owner && same_subject
}
