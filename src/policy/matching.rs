//! Whether an override's `match` holds.

use super::file::Match;
use crate::model::selector::{Labels, fits};

/// Who makes a request. There is none offline.
#[derive(Clone, Debug, Default)]
pub struct User {
    pub name: String,
    pub groups: Vec<String>,
}

/// What a policy is asked about.
pub struct Subject<'a> {
    pub namespace: &'a str,
    /// `None` where the Namespace is not known.
    pub namespace_labels: Option<&'a Labels>,
    /// Those of the workload and its autoscalers.
    pub kinds: Vec<&'a str>,
    /// Theirs together.
    pub labels: Labels,
    pub user: Option<&'a User>,
}

impl Match {
    pub fn holds_for(&self, subject: &Subject) -> bool {
        let has_a_kind =
            |patterns: &Vec<String>| subject.kinds.iter().any(|kind| any_fits(patterns, kind));
        matches_namespace(self, subject.namespace, subject.namespace_labels)
            && matches_user(self, subject.user)
            && self.kinds.as_ref().is_none_or(has_a_kind)
            && self
                .object_selector
                .as_ref()
                .is_none_or(|selector| selector.matches(&subject.labels))
    }
}

fn any_fits(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| fits(pattern, name))
}

fn matches_namespace(matches: &Match, namespace: &str, labels: Option<&Labels>) -> bool {
    if matches
        .namespaces
        .as_ref()
        .is_some_and(|patterns| !any_fits(patterns, namespace))
    {
        return false;
    }
    let Some(selector) = &matches.namespace_selector else {
        return true;
    };
    match labels {
        Some(labels) => selector.matches(labels),
        // The API server gives every Namespace this label.
        None => selector.matches(&Labels(vec![(
            "kubernetes.io/metadata.name".into(),
            namespace.into(),
        )])),
    }
}

fn matches_user(matches: &Match, user: Option<&User>) -> bool {
    let Some(user) = user else {
        return matches.users.is_none() && matches.groups.is_none();
    };
    let in_a_group =
        |patterns: &Vec<String>| user.groups.iter().any(|group| any_fits(patterns, group));
    matches
        .users
        .as_ref()
        .is_none_or(|patterns| any_fits(patterns, &user.name))
        && matches.groups.as_ref().is_none_or(in_a_group)
}
