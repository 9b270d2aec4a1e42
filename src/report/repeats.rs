//! Shortens what repeats, for the formats that people read.

use std::collections::BTreeMap;

use super::types::Entry;
use crate::rules::finding::Severity;
use crate::text::{self, Text};

/// How many warnings of a rule are shown before the rest are only counted.
const SHOWN: usize = 3;

/// The warnings to show, and a line for each rule that has more.
pub fn warnings(findings: &[Entry], show_all: bool) -> (Vec<&Entry>, Vec<String>) {
    let mut counts = BTreeMap::<&Text, usize>::new();
    let mut shown = Vec::new();
    for entry in findings
        .iter()
        .filter(|entry| entry.severity == Severity::Warning)
    {
        let count = counts.entry(&entry.rule).or_default();
        *count += 1;
        if show_all || *count <= SHOWN {
            shown.push(entry);
        }
    }
    counts.retain(|_, count| !show_all && *count > SHOWN);
    let line = |(rule, count): (&Text, usize)| {
        let more = text::count(count - SHOWN, &format!("more {rule} warning"));
        format!("{more}; --all-warnings shows them")
    };
    (shown, counts.into_iter().map(line).collect())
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
