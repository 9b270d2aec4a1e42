//! The severities, parameters and cluster facts that rules run with.

use super::finding::Severity;
use super::{ALL, Rule};
use crate::model::Seconds;

/// A rule's parameter. Every value is a whole number: a switch is 0 or 1, and a duration is in seconds.
#[derive(Debug)]
pub struct Param {
    pub name: &'static str,
    pub kind: ParamKind,
    pub default: Option<i64>,
    pub doc: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ParamKind {
    Switch,
    Number,
    Duration,
}

#[derive(Clone, Debug)]
pub struct RuleSettings {
    pub severity: Severity,
    pub exemptable: bool,
    /// Those that a policy sets. Later entries win.
    pub params: Vec<(&'static str, i64)>,
}

impl RuleSettings {
    pub fn param(&self, param: &Param) -> Option<i64> {
        self.params.iter().rev().find(|(name, _)| *name == param.name).map(|(_, value)| *value).or(param.default)
    }
}

/// Facts that no manifest shows.
#[derive(Clone, Debug)]
pub struct Cluster {
    pub tolerance: f64,
    pub default_window: Seconds,
    pub requests_injected: bool,
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// In the order of [`ALL`].
    pub rules: Vec<RuleSettings>,
    pub cluster: Cluster,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            rules: ALL
                .iter()
                .map(|rule| RuleSettings { severity: rule.severity, exemptable: true, params: Vec::new() })
                .collect(),
            cluster: Cluster { tolerance: 0.1, default_window: 300, requests_injected: false },
        }
    }
}

impl Settings {
    pub fn rule(&self, rule: &Rule) -> &RuleSettings {
        &self.rules[rule.position()]
    }
}
