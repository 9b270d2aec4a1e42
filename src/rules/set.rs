//! The rules that a policy runs, addressed by id.

use std::sync::Arc;

use super::custom::{CustomRule, CustomRules};
use super::registry::BUILT_IN;
use super::rule::{DEFAULTS, Rule};
use super::settings::{ClusterFacts, RuleSettings, Settings, UnknownRule};

#[derive(Clone, Debug)]
pub struct RuleSet {
    /// The built-in rules, then the custom ones. A custom rule's text and expressions are in `custom`.
    all: Vec<Rule>,
    custom: Arc<CustomRules>,
}

impl RuleSet {
    pub fn built_in() -> RuleSet {
        RuleSet::with_custom(Vec::new())
    }

    pub fn with_custom(custom: Vec<CustomRule>) -> RuleSet {
        let mut all: Vec<_> = BUILT_IN.iter().copied().cloned().collect();
        all.extend(custom.iter().map(|rule| Rule {
            id: rule.id.clone(),
            severity: rule.severity,
            ..DEFAULTS
        }));
        RuleSet {
            all,
            custom: Arc::new(CustomRules::new(custom)),
        }
    }

    #[cfg(test)]
    pub fn replace_checks(&mut self, id: &str, checks: &'static [super::rule::Check]) {
        self.all
            .iter_mut()
            .find(|rule| rule.id == id)
            .unwrap()
            .checks = checks;
    }

    pub fn iter(&self) -> impl Iterator<Item = &Rule> {
        self.all.iter()
    }

    pub fn custom(&self) -> &CustomRules {
        &self.custom
    }

    /// When the rule fires, in one line.
    pub fn summary(&self, rule: &Rule) -> &str {
        match self.custom.get(&rule.id) {
            Some(custom) => &custom.message,
            None => rule.summary,
        }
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
            longest_exemptions: Default::default(),
            cluster: ClusterFacts::default(),
        }
    }
}
