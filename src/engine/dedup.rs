//! Thins what the rules reported to what is worth reading.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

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
    if findings.len() < 2 {
        return Vec::new();
    }
    let mut by_rule_and_owner = HashMap::<_, Vec<_>>::default();
    for finding in findings.iter() {
        by_rule_and_owner
            .entry((finding.rule.as_str(), &finding.owner))
            .or_default()
            .push(finding);
    }
    let is_symptom = |finding: &Finding| {
        let causes = rules
            .get(&finding.rule)
            .map_or(&[][..], |rule| rule.symptom_of);
        let owners = finding
            .exemptable_on
            .iter()
            .map(|object| &object.meta.id)
            .chain([&finding.owner]);
        let keys = causes.iter().copied().cartesian_product(owners);
        keys.filter_map(|key| by_rule_and_owner.get(&key))
            .flatten()
            .any(|cause| explains(cause, finding))
    };
    let mut seen = HashSet::default();
    let mut is_redundant = Vec::new();
    for finding in findings.iter() {
        let at = (Arc::as_ptr(&finding.at.object), &finding.at.pointer);
        let is_repeat = !seen.insert((&finding.rule, &finding.subject, at));
        is_redundant.push(is_repeat || is_symptom(finding));
    }
    let mut is_redundant = is_redundant.into_iter();
    findings
        .extract_if(.., |_| is_redundant.next() == Some(true))
        .collect()
}

fn explains(cause: &Finding, symptom: &Finding) -> bool {
    let same_subject =
        cause.subject == symptom.subject || cause.subject.is_empty() || symptom.subject.is_empty();
    cause.severity() >= symptom.severity() && same_subject
}
