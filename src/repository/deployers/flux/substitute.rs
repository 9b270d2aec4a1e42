//! Flux's `postBuild` substitution. A variable whose value is not known stays a placeholder.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::document::stream;
use crate::repository::root::AfterRendering;
use crate::text::Text;

/// A longer value is a file's content, which no rule reads. Leaving it out keeps the output from growing without bound.
const LONGEST_VALUE: usize = 1024;

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\$|\$\{([A-Za-z_]\w*)((?:[^{}]|\$\{[^{}]*\})*)\}").expect("the pattern is valid")
});
static DISABLED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^    kustomize\.toolkit\.fluxcd\.io/substitute: disabled$")
        .expect("the pattern is valid")
});

#[derive(Clone, Debug, Default)]
pub struct Variables {
    pub known: BTreeMap<Text, Text>,
    /// Whether a Secret or a ConfigMap that is not here may set any other, so that its default may not apply.
    pub may_be_more: bool,
}

impl AfterRendering for Variables {
    fn apply(&self, output: &str) -> String {
        let mut result = String::new();
        for document in stream::split(output) {
            let document = &output[document.range];
            if DISABLED.is_match(document) {
                result += document;
            } else {
                result += &in_text(document, self);
            }
        }
        result
    }
}

fn in_text(text: &str, variables: &Variables) -> String {
    let replace = |found: &Captures| {
        let Some(name) = found.get(1) else {
            return "$".into();
        };
        expand(name.as_str(), &found[2], variables).unwrap_or_else(|| found[0].into())
    };
    VARIABLE.replace_all(text, replace).into_owned()
}

/// `operation` is what follows the name, such as `:=2` or `/-/_`.
fn expand(name: &str, operation: &str, variables: &Variables) -> Option<String> {
    let value = variables
        .known
        .get(name)
        .filter(|value| value.len() <= LONGEST_VALUE);
    let value = value.map(|value| value.replace('\n', ""));
    if let Some(default) = [":=", ":-", "="]
        .iter()
        .find_map(|sign| operation.strip_prefix(sign))
    {
        if value.is_none() && variables.may_be_more {
            return Some(format!("${{{name}}}"));
        }
        let value = value.filter(|value| !value.is_empty());
        return Some(value.unwrap_or_else(|| in_text(default, variables)));
    }
    let value = value?;
    if let Some(range) = operation.strip_prefix(':') {
        let (start, length) = match range.split_once(':') {
            Some((start, length)) => (start, length.parse().ok()?),
            None => (range, usize::MAX),
        };
        return Some(
            value
                .chars()
                .skip(start.parse().ok()?)
                .take(length)
                .collect(),
        );
    }
    if let Some(rest) = operation.strip_prefix("//") {
        let (from, to) = rest.split_once('/')?;
        return Some(value.replace(from, to));
    }
    if let Some(rest) = operation
        .strip_prefix('/')
        .filter(|rest| !rest.starts_with(['#', '%']))
    {
        let (from, to) = rest.split_once('/')?;
        return Some(value.replacen(from, to, 1));
    }
    match operation {
        "" => Some(value),
        "^^" => Some(value.to_uppercase()),
        ",," => Some(value.to_lowercase()),
        _ => None,
    }
}
