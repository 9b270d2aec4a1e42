//! Fills a generator's parameters into an ApplicationSet's template, string by string, so that a value stays text.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value as Json;

use super::functions;
use crate::document::{Data, Value};
use crate::input::deployer::NotRendered;
use crate::redact;
use crate::text::Text;

/// The Go template engine recurses for each level of nesting, so a template's size is limited.
const MOST_ACTIONS: usize = 500;

static PARAMETER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{([^{}]*)\}\}").expect("the pattern is valid"));
static NAMED_TEMPLATE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{\{-?\s*(define|block|template)\b").expect("the pattern is valid")
});

#[derive(Clone, Copy)]
pub enum Dialect {
    /// `{{path.basename}}`
    Plain,
    /// `{{ .path.basename | lower }}`, with `goTemplate: true`.
    Go,
}

impl Dialect {
    pub fn fill(self, template: &Value, parameters: &Json) -> Result<Value, NotRendered> {
        let mut filled = template.clone();
        let mut first_error = None;
        filled.edit_texts(
            &mut |value| match self.fill_text(&value.to_text(), parameters) {
                Ok(text) => value.data = Data::Text(text.into()),
                Err(error) => drop(first_error.get_or_insert(error)),
            },
        );
        first_error.map_or(Ok(filled), Err)
    }

    pub fn fill_text(self, text: &str, parameters: &Json) -> Result<String, NotRendered> {
        if !text.contains("{{") {
            return Ok(text.into());
        }
        match self {
            Dialect::Plain => Ok(fill_plain(text, parameters)),
            Dialect::Go => fill_go(text, parameters)
                .map_err(|error| NotRendered::Template(redact::tool_error(&error, &[], ""))),
        }
    }
}

/// A parameter that no generator gives stays as it is written.
fn fill_plain(text: &str, parameters: &Json) -> String {
    let known = flattened(parameters);
    let replace = |found: &Captures| match known.iter().find(|(name, _)| name == found[1].trim()) {
        Some((_, value)) => value.to_string(),
        None => found[0].to_owned(),
    };
    PARAMETER.replace_all(text, replace).into_owned()
}

/// Each scalar under its keys joined by dots.
pub fn flattened(parameters: &Json) -> Vec<(Text, Text)> {
    let children: Vec<(String, &Json)> = match parameters {
        Json::Object(entries) => entries
            .iter()
            .map(|(key, child)| (key.clone(), child))
            .collect(),
        Json::Array(items) => items
            .iter()
            .enumerate()
            .map(|(at, item)| (at.to_string(), item))
            .collect(),
        _ => Vec::new(),
    };
    let mut pairs = Vec::new();
    for (key, child) in children {
        match child {
            Json::String(text) => pairs.push((key.into(), text.into())),
            Json::Object(_) | Json::Array(_) => {
                let below = flattened(child).into_iter();
                pairs.extend(below.map(|(name, value)| (format!("{key}.{name}").into(), value)));
            }
            scalar => pairs.push((key.into(), scalar.to_string().into())),
        }
    }
    pairs
}

fn fill_go(text: &str, parameters: &Json) -> Result<String, String> {
    if NAMED_TEMPLATE.is_match(text) {
        return Err("named templates are not supported".into());
    }
    if text.matches("{{").count() + text.matches('(').count() > MOST_ACTIONS {
        return Err(format!("a string has more than {MOST_ACTIONS} actions"));
    }
    let mut template = gtmpl::Template::default();
    template.add_funcs(functions::ALL);
    template.parse(text).map_err(|error| error.to_string())?;
    let context = gtmpl::Context::from(functions::from_json(parameters));
    template.render(&context).map_err(|error| error.to_string())
}
