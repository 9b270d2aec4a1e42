//! Reads a policy's `customRules`, and compiles their expressions.

use serde_json::json;

use super::scalars::{choice, severity};
use crate::document::{Read, Value};
use crate::model::decode::only_keys;
use crate::rules::RuleSet;
use crate::rules::custom::{CustomRule, Expression, ViewField};
use crate::rules::finding::Severity;
use crate::text;

pub const KEY: &str = "customRules";
const KEYS: &[&str] = &["id", "severity", "when", "require", "message", "help", "at"];
const MOST_RULES: usize = 100;

pub fn read(root: &Value) -> Read<'_, Vec<CustomRule>> {
    let list = root.get(KEY);
    if list.list()?.len() > MOST_RULES {
        return Err(list.mismatch(format!("has more than the limit of {MOST_RULES} rules")));
    }
    let mut rules = Vec::<CustomRule>::new();
    for entry in list.items() {
        let rule = rule(entry)?;
        if RuleSet::built_in().get(&rule.id).is_some()
            || rules.iter().any(|other| other.id == rule.id)
        {
            return Err(entry
                .get("id")
                .mismatch(format!("is {}, which another rule has", rule.id)));
        }
        rules.push(rule);
    }
    Ok(rules)
}

fn rule(entry: &Value) -> Read<'_, CustomRule> {
    only_keys(entry, KEYS)?;
    let missing = |key| entry.mismatch(format!("has no {key}"));
    let text_at = |key| {
        Ok(entry
            .get(key)
            .text()?
            .map(str::trim)
            .filter(|text| !text.is_empty())
            .map(text::one_line))
    };
    let id = text_at("id")?.ok_or_else(|| missing("id"))?;
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    if id.len() > 63 || !id.chars().all(is_allowed) {
        return Err(entry
            .get("id")
            .mismatch("must be at most 63 lower-case letters, digits and hyphens"));
    }
    let names = field_names();
    let fields: Vec<_> = names
        .iter()
        .map(|(name, field)| (name.as_str(), *field))
        .collect();
    Ok(CustomRule {
        id: id.into(),
        severity: severity(entry.get("severity"))?.unwrap_or(Severity::Warning),
        when: expression(entry.get("when"))?,
        require: expression(entry.get("require"))?.ok_or_else(|| missing("require"))?,
        message: text_at("message")?.ok_or_else(|| missing("message"))?,
        help: text_at("help")?,
        at: choice(entry.get("at"), &fields)?.unwrap_or(ViewField::Name),
    })
}

fn expression(value: &Value) -> Read<'_, Option<Expression>> {
    // YAML has already made a boolean of an unquoted `true`.
    if value.bool().is_err() {
        value.text()?;
    }
    let compiled = value
        .present()
        .map(|source| Expression::compile(&source.to_text()));
    compiled
        .transpose()
        .map_err(|problem| value.mismatch(problem))
}

/// What `at` takes. A bare key is the autoscaler's, if that has one.
fn field_names() -> Vec<(String, ViewField)> {
    let mut names = Vec::<(String, ViewField)>::new();
    for field in ViewField::ALL {
        if names.iter().all(|(name, _)| name != field.key()) {
            names.push((field.key().into(), field));
        }
    }
    names.extend(ViewField::ALL.map(|field| (field.path(), field)));
    names
}

/// YAML 1.1 reads an unquoted `off` as false.
pub fn severity_schema() -> serde_json::Value {
    json!({"enum": ["error", "warning", "off", false]})
}

pub fn schema() -> serde_json::Value {
    let string = |description| json!({"type": "string", "description": description});
    let fields: Vec<_> = field_names().into_iter().map(|(name, _)| name).collect();
    json!({
        "description": "Rules of your own, in CEL, over the view that `scaleguard view` prints.",
        "type": "array",
        "maxItems": MOST_RULES,
        "items": {
            "type": "object",
            "additionalProperties": false,
            "required": ["id", "require", "message"],
            "properties": {
                "id": string("Lower-case letters, digits and hyphens."),
                "severity": severity_schema(),
                "when": string("The rule applies only where this is true."),
                "require": string("This must be true."),
                "message": string("What is wrong."),
                "help": string("What to do about it."),
                "at": {"enum": fields, "description": "The field that a finding points at."},
            },
        },
    })
}
