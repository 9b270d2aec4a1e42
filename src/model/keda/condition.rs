//! A condition that a scaler puts on its keys, such as `sasl=plaintext needs username`.

use serde::Deserialize;

use crate::text::Text;

/// Stands for the provider in a TriggerAuthentication, as if that were a key.
pub const POD_IDENTITY: &str = "podIdentity";

/// It is broken if all of `given` hold, and none of `needs_one_of`.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub struct Condition {
    pub given: Vec<Term>,
    pub needs_one_of: Vec<Term>,
    pub help: Option<String>,
}

#[derive(Debug)]
pub struct Term {
    pub key: Text,
    /// Empty if any value will do.
    pub values: Vec<Text>,
}

impl From<String> for Condition {
    fn from(line: String) -> Condition {
        let (rule, help) = match line.split_once("; ") {
            Some((rule, help)) => (rule, Some(help.into())),
            None => (line.as_str(), None),
        };
        let terms = |text: &str, joiner| text.split(joiner).map(Term::parse).collect();
        let (given, needs_one_of) = match rule.split_once(" needs ") {
            Some((given, needed)) => (terms(given, " and "), terms(needed, " or ")),
            None if rule.contains(" excludes ") => (terms(rule, " excludes "), Vec::new()),
            None => (Vec::new(), terms(rule, " or ")),
        };
        Condition {
            given,
            needs_one_of,
            help,
        }
    }
}

impl Term {
    pub fn parse(text: &str) -> Term {
        let (key, values) = text.split_once('=').unwrap_or((text, ""));
        Term {
            key: key.into(),
            values: values.split_terminator('|').map(Text::from).collect(),
        }
    }
}
