//! Shortens what repeats, for the formats that people read.

use jsonptr::Pointer;

use std::collections::BTreeMap;

use super::types::Entry;
use crate::rules::finding::Severity;
use crate::rules::{About, RuleSet};
use crate::text::{self, Text};

/// How many warnings of a rule are shown before the rest are only counted.
const SHOWN: usize = 3;

/// The warnings to show, and a line for each kind of those that are left out.
pub fn warnings<'a>(
    findings: &'a [Entry],
    rules: &RuleSet,
    show_all: bool,
) -> (Vec<&'a Entry>, Vec<String>) {
    let all = findings
        .iter()
        .filter(|it| it.severity == Severity::Warning);
    if show_all {
        return (all.collect(), Vec::new());
    }
    let (off, deployed): (Vec<_>, Vec<_>) = all.partition(|entry| entry.switched_off);
    let mut by_rule = BTreeMap::<&Text, Vec<&Entry>>::new();
    let mut shown = Vec::<&Entry>::new();
    for entry in deployed {
        let of_its_rule = by_rule.entry(&entry.rule).or_default();
        of_its_rule.push(entry);
        let is_told = shown
            .iter()
            .any(|other| have_one_cause(entry, other, rules));
        if of_its_rule.len() <= SHOWN && !is_told && !is_said_once(entry, rules) {
            shown.push(entry);
        }
    }
    let mut lines = Vec::new();
    for (rule, all) in by_rule {
        let left_out = all.len() - shown.iter().filter(|it| it.rule == *rule).count();
        if is_said_once(all[0], rules) {
            let (place, summary) = (
                all[0].at.file_or_object(),
                rules.get(rule).map_or("", |it| it.summary),
            );
            let autoscalers = text::count(left_out, "autoscaler");
            lines.push(format!(
                "{summary} on {autoscalers}, first at {place} ({rule})"
            ));
        } else if left_out > 0 {
            lines.push(text::count(left_out, &format!("more {rule} warning")));
        }
    }
    if !off.is_empty() {
        let warnings = text::count(off.len(), "warning");
        lines.push(format!(
            "{warnings} about autoscalers that are switched off"
        ));
    }
    let with_flag = |line| format!("{line}; --all-warnings shows them");
    (shown, lines.into_iter().map(with_flag).collect())
}

fn is_said_once(entry: &Entry, rules: &RuleSet) -> bool {
    rules.get(&entry.rule).is_some_and(|rule| rule.is_said_once)
}

/// A container with no requests at all lacks both that for CPU and that for memory.
fn have_one_cause(a: &Entry, b: &Entry, rules: &RuleSet) -> bool {
    let is_of_a_request = |it: &Entry| {
        rules
            .get(&it.rule)
            .is_some_and(|rule| rule.about == About::MissingRequest)
    };
    let map = |it: &Entry| {
        (
            it.at.object.clone(),
            it.at.pointer.parent().map(Pointer::to_buf),
            it.roots.clone(),
        )
    };
    a.rule != b.rule && is_of_a_request(a) && is_of_a_request(b) && map(a) == map(b)
}

/// The names under each cause, in the order in which the causes first appear.
pub fn by_cause<C: Ord + Clone>(pairs: impl Iterator<Item = (C, String)>) -> Vec<(C, Vec<String>)> {
    let mut positions = BTreeMap::new();
    let mut groups: Vec<(C, Vec<String>)> = Vec::new();
    for (cause, name) in pairs {
        let position = *positions.entry(cause.clone()).or_insert(groups.len());
        if position == groups.len() {
            groups.push((cause, Vec::new()));
        }
        groups[position].1.push(name);
    }
    groups
}
