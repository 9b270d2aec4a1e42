//! Counts findings and autoscalers by namespace, rule or label.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use super::fleet::Fleet;
use super::types::{Entry, Group};
use crate::model::id::Id;
use crate::model::object::Object;
use crate::rules::finding::Severity;
use crate::text::Text;

/// The key of what has no namespace, or lacks the label. No name or label can be this.
const NONE: &str = "(none)";

#[derive(Clone, Debug, PartialEq)]
pub enum GroupBy {
    Namespace,
    Rule,
    Label(String),
}

impl FromStr for GroupBy {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<GroupBy, Self::Err> {
        match (text, text.strip_prefix("label:")) {
            ("namespace", _) => Ok(GroupBy::Namespace),
            ("rule", _) => Ok(GroupBy::Rule),
            (_, Some(key)) if !key.is_empty() => Ok(GroupBy::Label(key.into())),
            _ => Err("use namespace, rule or label:KEY"),
        }
    }
}

impl fmt::Display for GroupBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            GroupBy::Namespace => "namespace",
            GroupBy::Rule => "rule",
            GroupBy::Label(key) => key,
        })
    }
}

impl GroupBy {
    /// By the label `team` if any autoscaler has it, else by namespace.
    pub fn teams_of(fleet: &Fleet) -> GroupBy {
        if fleet
            .autoscalers()
            .any(|autoscaler| fleet.label(autoscaler, "team").is_some())
        {
            GroupBy::Label("team".into())
        } else {
            GroupBy::Namespace
        }
    }

    /// The worst come first. A finding in a base counts once in each group that one of its overlays is in.
    pub fn groups(&self, findings: &[Entry], fleet: &Fleet) -> Vec<Group> {
        let mut autoscalers = BTreeMap::<Text, BTreeSet<&Id>>::new();
        for autoscaler in fleet.autoscalers().filter(|_| *self != GroupBy::Rule) {
            autoscalers
                .entry(self.key_of(autoscaler, fleet))
                .or_default()
                .insert(&autoscaler.meta.id);
        }
        let mut groups = BTreeMap::<Text, Group>::new();
        for (position, entry) in findings.iter().enumerate() {
            let keys: BTreeSet<_> = if *self == GroupBy::Rule {
                let affected = entry.about.iter().filter(|object| object.defines_scaling());
                autoscalers
                    .entry(entry.rule.clone())
                    .or_default()
                    .extend(affected.map(|object| &object.meta.id));
                [entry.rule.clone()].into()
            } else {
                entry
                    .about
                    .iter()
                    .map(|object| self.key_of(object, fleet))
                    .collect()
            };
            for key in keys {
                let group = groups.entry(key).or_default();
                group.findings.push(position);
                match entry.severity {
                    Severity::Error => group.errors += 1,
                    _ => group.warnings += 1,
                }
            }
        }
        for (key, ids) in autoscalers {
            groups.entry(key).or_default().autoscalers = ids.len();
        }
        let mut groups: Vec<_> = groups
            .into_iter()
            .map(|(key, group)| Group { key, ..group })
            .collect();
        groups.sort_by_key(|group| Reverse((group.errors, group.warnings)));
        groups
    }

    fn key_of(&self, object: &Object, fleet: &Fleet) -> Text {
        let key = match self {
            GroupBy::Label(key) => fleet.label(object, key),
            _ => Some(object.namespace().clone()),
        };
        key.filter(|key| !key.is_empty()).unwrap_or(NONE.into())
    }

    /// The first row is the heading.
    pub fn rows(&self, groups: &[Group]) -> Vec<Vec<String>> {
        let heading =
            [&self.to_string(), "errors", "warnings", "autoscalers"].map(str::to_uppercase);
        let row = |group: &Group| {
            let counts =
                [group.errors, group.warnings, group.autoscalers].map(|count| count.to_string());
            [&[group.key.to_string()][..], &counts].concat()
        };
        std::iter::once(heading.to_vec())
            .chain(groups.iter().map(row))
            .collect()
    }
}
