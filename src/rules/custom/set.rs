//! A policy's custom rules.

use std::collections::HashMap;
use std::sync::Arc;

use regex::Regex;

use super::evaluation::Evaluation;
use super::rule::CustomRule;
use super::view::AutoscalerView;

#[derive(Debug, Default)]
pub struct CustomRules {
    pub rules: Vec<CustomRule>,
    /// The regular expressions of all the rules, by their text.
    patterns: Arc<HashMap<String, Regex>>,
}

impl CustomRules {
    pub fn new(rules: Vec<CustomRule>) -> CustomRules {
        let expressions = rules.iter().flat_map(CustomRule::expressions);
        let patterns = expressions
            .flat_map(|expression| &expression.patterns)
            .map(|pattern| (pattern.to_string(), pattern.clone()));
        CustomRules {
            patterns: Arc::new(patterns.collect()),
            rules,
        }
    }

    pub fn get(&self, id: &str) -> Option<&CustomRule> {
        self.rules.iter().find(|rule| rule.id == id)
    }

    pub fn evaluation(&self, view: AutoscalerView) -> Evaluation {
        Evaluation::of(view, self.patterns.clone())
    }
}
