//! Fills a generator's parameters into an ApplicationSet's template, string by string, so that a value stays text.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value as Json;

use super::go_template;
use crate::document::{Data, Value};
use crate::redact;
use crate::repository::deployers::deployer::NotRendered;
use crate::text::Text;

static PARAMETER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{([^{}]*)\}\}").expect("the pattern is valid"));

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
        self.fill_in_place(&mut filled, parameters)?;
        Ok(filled)
    }

    /// The keys of maps are templates too.
    fn fill_in_place(self, value: &mut Value, parameters: &Json) -> Result<(), NotRendered> {
        match &mut value.data {
            Data::Text(text) => *text = self.fill_text(text, parameters)?.into(),
            Data::List(items) => {
                for item in items {
                    self.fill_in_place(item, parameters)?;
                }
            }
            Data::Map(entries) => {
                for (key, child) in entries {
                    *key = self.fill_text(key, parameters)?.into();
                    self.fill_in_place(child, parameters)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub fn fill_text(self, text: &str, parameters: &Json) -> Result<String, NotRendered> {
        if !text.contains("{{") {
            return Ok(text.into());
        }
        match self {
            Dialect::Plain => Ok(fill_plain(text, parameters)),
            Dialect::Go => go_template::render(text, parameters)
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
