//! Holds a trigger to its scaler's required keys and conditions. What a TriggerAuthentication could settle is left for later.

use itertools::Itertools;

use super::keda_metadata::Written;
use super::keda_stray_keys::{meant_as_threshold, misspelling_of};
use super::spec_reader::SpecReader;
use crate::document::placeholders;
use crate::model::keda::authentication::Need;
use crate::model::keda::condition::{Condition, POD_IDENTITY, Term};
use crate::model::keda::scalers::Scaler;
use crate::model::selector::fits;
use crate::model::spec_error::MISSING_FIELD;
use crate::redact;
use crate::text::Text;

enum Holds {
    Yes,
    No,
    /// The value is a placeholder, or in a variable.
    Unknown,
    /// It does if the TriggerAuthentication gives this.
    IfGiven(Text),
}

enum Outcome {
    Met,
    Broken,
    DependsOn { given: Vec<Text>, one_of: Vec<Text> },
}

/// Notes what is broken, and returns what the trigger needs of its TriggerAuthentication.
pub fn check(trigger: Written, scaler: &Scaler, reader: &mut SpecReader) -> Vec<Need> {
    let needs_threshold = scaler.default_threshold.is_none()
        && !trigger.has_formula
        && trigger.first_of(&scaler.threshold).is_none();
    let threshold = scaler.threshold.first().filter(|_| needs_threshold);
    let required: Vec<_> = (scaler.required.iter().chain(threshold))
        .filter(|key| scaler.is_secret(key) || trigger.get(key).is_none())
        .map(|key| Condition::from(key.to_string()))
        .collect();

    let mut needs = Vec::new();
    let mut has_noted_a_condition = false;
    for (position, condition) in required.iter().chain(scaler.conditions()).enumerate() {
        match outcome(trigger, scaler, condition) {
            Outcome::Met => {}
            // Conditions build on each other, so the first that is broken may be the cause of the rest.
            Outcome::Broken if has_noted_a_condition => {}
            Outcome::Broken => {
                note(trigger, scaler, condition, reader);
                has_noted_a_condition = position >= required.len();
            }
            Outcome::DependsOn { given, one_of } => {
                needs.push(need(trigger, scaler, condition, given, one_of))
            }
        }
    }
    needs
}

fn outcome(trigger: Written, scaler: &Scaler, condition: &Condition) -> Outcome {
    let (mut given, mut one_of) = (Vec::new(), Vec::new());
    for term in &condition.given {
        match holds(trigger, scaler, term) {
            Holds::Yes => {}
            // Only the names of parameters are known, and not their values.
            Holds::IfGiven(name) if term.values.is_empty() || term.key == POD_IDENTITY => {
                given.push(name)
            }
            _ => return Outcome::Met,
        }
    }
    for term in &condition.needs_one_of {
        match holds(trigger, scaler, term) {
            Holds::No => {}
            Holds::IfGiven(name) => one_of.push(name),
            Holds::Yes | Holds::Unknown => return Outcome::Met,
        }
    }
    if given.is_empty() && one_of.is_empty() {
        Outcome::Broken
    } else {
        Outcome::DependsOn { given, one_of }
    }
}

fn holds(trigger: Written, scaler: &Scaler, term: &Term) -> Holds {
    let key = term.key.as_str();
    let text = trigger.text(key);
    // A scaler cannot tell a number that is 0 from one that is not set.
    let is_written = scaler.reads_from_metadata(key)
        && !text.is_empty()
        && !(text == "0" && scaler.form_of(key).is_some());
    let is_in_a_variable = scaler.reads_from_env(key) && trigger.has_variable_for(key);
    let matches = |value: &Text| match value.as_str() {
        "true" => trigger.is_on(key),
        pattern => text.split(',').any(|part| fits(pattern, part.trim())),
    };
    if is_written && placeholders::is_in(&text) {
        Holds::Unknown
    } else if is_written && !term.values.is_empty() {
        if term.values.iter().any(matches) {
            Holds::Yes
        } else {
            Holds::No
        }
    } else if is_written || is_in_a_variable {
        if term.values.is_empty() {
            Holds::Yes
        } else {
            Holds::Unknown
        }
    } else if !trigger.has_authentication {
        Holds::No
    } else if key == POD_IDENTITY {
        Holds::IfGiven([&term.key].into_iter().chain(&term.values).join("=").into())
    } else if scaler.reads_from_auth(key) {
        Holds::IfGiven(key.into())
    } else {
        Holds::No
    }
}

/// `sasl: plaintext`, or the key alone where its value does not matter or may hold a password.
fn shown(trigger: Written, term: &Term) -> String {
    let text = trigger.text(&term.key);
    match &term.values[..] {
        [] => term.key.to_string(),
        [first, ..] if first.contains('*') || text.is_empty() => format!("{}: {first}", term.key),
        _ => format!("{}: {}", term.key, redact::quoted(&text)),
    }
}

fn because(trigger: Written, condition: &Condition) -> String {
    match condition
        .given
        .iter()
        .map(|term| shown(trigger, term))
        .join(" and ")
    {
        given if given.is_empty() => given,
        given => format!(" with {given}"),
    }
}

fn note(trigger: Written, scaler: &Scaler, condition: &Condition, reader: &mut SpecReader) {
    let metadata = trigger.metadata;
    let help = help(trigger, scaler, condition);
    match (&condition.given[..], condition.needs_one_of.first()) {
        (_, Some(needed)) if needed.values.is_empty() || trigger.get(&needed.key).is_none() => {
            let problem = format!("{MISSING_FIELD}{}", because(trigger, condition));
            reader.note_absent(metadata, &needed.key, problem, help);
        }
        (_, Some(needed)) => {
            let problem = format!("must be {}", needed.values.iter().join(" or "));
            reader.note_absent(metadata, &needed.key, problem, help);
        }
        ([first, .., last], None) => {
            let problem = format!("cannot be used with {}", shown(trigger, last));
            reader.note_absent(metadata, &first.key, problem, help);
        }
        _ => {}
    }
}

fn need(
    trigger: Written,
    scaler: &Scaler,
    condition: &Condition,
    given: Vec<Text>,
    one_of: Vec<Text>,
) -> Need {
    let problem = match condition.needs_one_of.first() {
        Some(needed) => format!("needs {}{}", needed.key, because(trigger, condition)),
        None => format!(
            "cannot have both {}",
            condition.given.iter().map(|term| &term.key).join(" and ")
        ),
    };
    Need {
        given,
        one_of,
        problem: problem.into(),
        help: help(trigger, scaler, condition).into(),
    }
}

fn help(trigger: Written, scaler: &Scaler, condition: &Condition) -> String {
    if let Some(help) = &condition.help {
        return help.clone();
    }
    let Some(first) = condition.needs_one_of.first().map(|term| term.key.as_str()) else {
        return "remove one of the two".into();
    };
    if scaler.threshold.first().is_some_and(|key| key == first) {
        return match meant_as_threshold(trigger, scaler) {
            Some(written) => format!("rename {written} to {first}"),
            None => format!("add {first}, with the value that one pod should handle"),
        };
    }
    if let Some(written) =
        misspelling_of(first, trigger, scaler).filter(|_| !scaler.is_secret(first))
    {
        return format!("rename {written} to {first}");
    }
    let mut ways = Vec::new();
    for term in condition.needs_one_of.iter().take(2) {
        // Google's scalers declare `credentials`, and read only its variable.
        if term.key == "credentials" {
            ways.push("credentialsFromEnv".into());
        } else if scaler.reads_from_metadata(&term.key) {
            ways.push(match term.values.first() {
                Some(value) => format!("{}: {value}", term.key),
                None => term.key.to_string(),
            });
        }
        if scaler.reads_from_env(&term.key) && term.key == first {
            ways.push(format!("{first}FromEnv"));
        }
    }
    if scaler.reads_from_auth(first) {
        let has_identity = condition
            .needs_one_of
            .iter()
            .any(|term| term.key == POD_IDENTITY);
        let or_identity = if has_identity {
            " or a podIdentity"
        } else {
            ""
        };
        ways.push(if trigger.has_authentication {
            format!("the parameter {first}{or_identity} to its TriggerAuthentication")
        } else {
            format!("an authenticationRef that gives {first}{or_identity}")
        });
    }
    let advice = format!("add {}", ways.join(", or "));
    if trigger.has_variable_for(first) {
        format!("{advice}; this scaler does not read {first}FromEnv")
    } else {
        advice
    }
}
