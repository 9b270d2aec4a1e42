//! What a test expects kubectl to show. It names rules and facts, never whole sentences.

use super::kubectl::Outcome;

#[derive(Clone, Copy, Debug)]
pub enum Verdict<'a> {
    /// Admitted, with no word from any rule.
    Clean,
    /// Admitted, whatever the warnings.
    Admitted,
    /// Admitted, with a warning from this rule that holds each of these words or numbers.
    Warned(&'a str, &'a [&'a str]),
    /// Forbidden by this rule, with an explanation that holds each of these words or numbers.
    Denied(&'a str, &'a [&'a str]),
}

impl Verdict<'_> {
    #[track_caller]
    pub fn assert(self, outcome: &Outcome) {
        let admitted = outcome.status.success();
        let holds = match self {
            Self::Clean => admitted && findings_warned(outcome).next().is_none(),
            Self::Admitted => admitted,
            Self::Warned(rule, facts) => {
                admitted
                    && findings_warned(outcome).any(|(id, text)| id == rule && states(text, facts))
            }
            Self::Denied(rule, facts) => {
                let explained = denial(outcome)
                    .is_some_and(|(why, _)| states(why, &[rule]) && states(why, facts));
                !admitted && outcome.stderr.contains("(Forbidden)") && explained
            }
        };
        assert!(holds, "expected {self:?}, but {outcome}");
    }
}

/// A denial's explanation, and its last line: the command that overrides it.
pub fn denial(outcome: &Outcome) -> Option<(&str, &str)> {
    outcome
        .stderr
        .split_once("denied the request:")?
        .1
        .trim_end()
        .rsplit_once('\n')
}

/// Each warning as its rule id and text. Those of kubectl and the API server start with no single word and colon.
fn findings_warned(outcome: &Outcome) -> impl Iterator<Item = (&str, &str)> {
    let warnings = outcome
        .stderr
        .lines()
        .filter_map(|line| line.strip_prefix("Warning: ")?.split_once(": "));
    warnings.filter(|(id, _)| id.chars().all(|c| c.is_ascii_lowercase() || c == '-'))
}

/// Compares whole words, so that 12 is not found in 120.
fn states(text: &str, facts: &[&str]) -> bool {
    facts.iter().all(|fact| {
        text.split(|c: char| !c.is_alphanumeric() && c != '-')
            .any(|word| word == *fact)
    })
}
