//! The severities, parameters and cluster facts that rules run with.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::finding::Severity;
use super::params::{Param, ParamType, ParamValue};
use crate::model::Seconds;
use crate::model::version::MinorVersion;
use crate::text::{self, Text};

#[derive(Clone, Debug)]
pub struct Settings {
    /// By rule id.
    pub rules: HashMap<Text, RuleSettings>,
    pub cluster: ClusterFacts,
    pub longest_exemptions: LongestExemptions,
}

/// How far away the end of an exemption may be.
#[derive(Clone, Copy, Debug, Default)]
pub struct LongestExemptions {
    pub from_anything: Option<Seconds>,
    /// From a limit on a DownstreamBudget or Namespace. It is never the longer of the two.
    pub from_shared_limits: Option<Seconds>,
}

#[derive(Clone, Debug)]
pub struct RuleSettings {
    pub severity: Severity,
    pub exemptable: bool,
    /// Those that the policy sets, by name.
    pub params: BTreeMap<&'static str, ParamValue>,
}

/// Facts that no manifest shows.
#[derive(Clone, Debug)]
pub struct ClusterFacts {
    pub tolerance: f64,
    pub default_window: Seconds,
    pub requests_injected: bool,
    pub version: Option<MinorVersion>,
}

/// An id that names no rule. It prints as advice on what to type instead.
#[derive(Debug, thiserror::Error)]
pub enum UnknownRule {
    #[error("did you mean \"{0}\"?")]
    Misspelt(Text),
    #[error("`scaleguard rules` lists them")]
    NothingAlike,
}

impl Settings {
    /// A rule that the policy does not have is off.
    pub fn rule(&self, id: &str) -> &RuleSettings {
        static OFF: RuleSettings = RuleSettings::with_severity(Severity::Off);
        self.rules.get(id).unwrap_or(&OFF)
    }

    pub fn check_rule_exists(&self, id: &str) -> Result<(), UnknownRule> {
        if self.rules.contains_key(id) {
            return Ok(());
        }
        Err(UnknownRule::among(id, self.rules.keys().map(Text::as_str)))
    }
}

impl RuleSettings {
    pub const fn with_severity(severity: Severity) -> RuleSettings {
        RuleSettings {
            severity,
            exemptable: true,
            params: BTreeMap::new(),
        }
    }

    pub fn param<T: ParamType>(&self, param: &Param<T>) -> T {
        let set = self.params.get(param.name).copied().and_then(T::from_value);
        set.unwrap_or(param.default)
    }
}

impl Default for ClusterFacts {
    fn default() -> ClusterFacts {
        ClusterFacts {
            tolerance: 0.1,
            default_window: 300,
            requests_injected: false,
            version: None,
        }
    }
}

impl UnknownRule {
    pub fn among<'a>(id: &str, known: impl Iterator<Item = &'a str>) -> UnknownRule {
        match text::nearest(id, known) {
            Some(nearest) => UnknownRule::Misspelt(nearest.into()),
            None => UnknownRule::NothingAlike,
        }
    }
}
