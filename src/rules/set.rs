//! The rules that a policy runs, addressed by id.

use super::registry::BUILT_IN;
use super::rule::Rule;
use super::settings::{ClusterFacts, RuleSettings, Settings, UnknownRule};

#[derive(Clone, Debug)]
pub struct RuleSet(Vec<Rule>);

impl RuleSet {
    pub fn built_in() -> RuleSet {
        RuleSet(BUILT_IN.iter().copied().cloned().collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Rule> {
        self.0.iter()
    }

    pub fn get(&self, id: &str) -> Option<&Rule> {
        self.iter().find(|rule| rule.id == id)
    }

    /// As [`Self::get`], for an id that a user typed.
    pub fn find(&self, id: &str) -> Result<&Rule, UnknownRule> {
        self.get(id)
            .ok_or_else(|| UnknownRule::among(id, self.iter().map(|rule| rule.id.as_str())))
    }

    /// Where the rule comes in reports.
    pub fn position(&self, id: &str) -> Option<usize> {
        self.iter().position(|rule| rule.id == id)
    }

    /// What applies before a policy changes anything.
    pub fn default_settings(&self) -> Settings {
        let rules = self
            .iter()
            .map(|rule| (rule.id.clone(), RuleSettings::with_severity(rule.severity)));
        Settings {
            rules: rules.collect(),
            longest_exemption: None,
            cluster: ClusterFacts::default(),
        }
    }
}
