//! Evaluates expressions against the view of one autoscaler.

use std::collections::HashMap;
use std::sync::Arc;

use cel::extractors::This;
use cel::{Context, ExecutionError, Value};
use regex::Regex;
use serde_json::Value as Json;

use super::expression::{Expression, STANDARD};
use super::shortfall::shortfall;
use super::view::AutoscalerView;
use super::view_fields::{VARIABLES, ViewField};
use crate::document::placeholders;
use crate::model::quantity::Quantity;
use crate::text;

/// One view, ready for every rule's expressions.
pub struct Evaluation {
    view: AutoscalerView,
    context: Context<'static, 'static>,
    /// The length of the view's longest list or map.
    items: u64,
}

impl Evaluation {
    /// `patterns` are the compiled regular expressions, by their text.
    pub(super) fn of(view: AutoscalerView, patterns: Arc<HashMap<String, Regex>>) -> Evaluation {
        let mut context = Context::with_env(STANDARD.clone());
        for name in VARIABLES {
            context.add_variable_from_value(name, to_cel(&view.variables[name]));
        }
        // The crate's own `matches` would compile its pattern at every call.
        let matches = move |This(text): This<Arc<String>>, pattern: Arc<String>| {
            patterns
                .get(pattern.as_str())
                .is_some_and(|pattern| pattern.is_match(&text))
        };
        context
            .add_function("matches", matches)
            .expect("the crate is built without its own");
        context
            .add_function("quantity", quantity)
            .expect("CEL has no such function");
        Evaluation {
            items: longest(&view.variables) as u64,
            view,
            context,
        }
    }

    /// An error is the reason that there is no answer.
    pub(super) fn holds(&self, expression: &Expression) -> Result<bool, String> {
        let analysis = &expression.analysis;
        let mut unknown = self.view.unknown.iter();
        if let Some((_, reason)) = unknown
            .clone()
            .find(|(field, _)| analysis.tests_for.contains(field))
        {
            return Err(reason.clone());
        }
        if let Some(reason) = self.placeholder_in_a_label(expression) {
            return Err(reason);
        }
        if !expression.is_affordable_with(self.items) {
            return Err(format!(
                "the rule would cost too much for a list or map of {} items",
                self.items
            ));
        }
        match self.context.resolve(&expression.tree) {
            Ok(Value::Bool(holds)) => Ok(holds),
            Ok(_) => Err("the expression gave neither true nor false".into()),
            Err(error) => {
                let is_the_cause = |field: &ViewField| {
                    analysis.reads.contains(field)
                        && error == ExecutionError::no_such_key(field.key())
                };
                Err(match unknown.find(|(field, _)| is_the_cause(field)) {
                    Some((_, reason)) => reason.clone(),
                    None => format!(
                        "the expression failed: {}",
                        text::clip(&error.to_string(), 200)
                    ),
                })
            }
        }
    }

    pub(super) fn shortfall(&self, requirement: &Expression) -> i128 {
        shortfall(&requirement.tree, &self.context).min(i64::MAX.into())
    }

    /// Only a label that the expression names counts, since a version label often has a placeholder that no rule cares about.
    fn placeholder_in_a_label(&self, expression: &Expression) -> Option<String> {
        let fields = expression
            .analysis
            .reads
            .iter()
            .filter(|field| field.key() == "labels");
        let mut labels = fields
            .filter_map(|field| self.view.variables[field.variable()][field.key()].as_object())
            .flatten();
        let (key, _) = labels.find(|(key, value)| {
            value.as_str().is_some_and(placeholders::is_in)
                && expression.source.contains(key.as_str())
        })?;
        Some(format!("the label {key} is a placeholder"))
    }
}

/// `quantity("500m")` is 0.5, rounded as the view's amounts are.
fn quantity(written: Arc<String>) -> Result<f64, ExecutionError> {
    match written.parse::<Quantity>() {
        Ok(quantity) => Ok(quantity.milli().0 as f64 / 1000.0),
        Err(error) => Err(ExecutionError::function_error("quantity", error)),
    }
}

/// Through serde, a positive number would become a `uint`, which CEL does not add to an `int`.
fn to_cel(json: &Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(value) => Value::Bool(*value),
        Json::Number(number) => match number.as_i64() {
            Some(whole) => Value::Int(whole),
            None => Value::Float(number.as_f64().unwrap_or_default()),
        },
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => Value::List(Arc::new(items.iter().map(to_cel).collect())),
        Json::Object(entries) => {
            let entries = entries
                .iter()
                .map(|(key, value)| (key.clone(), to_cel(value)));
            entries.collect::<HashMap<_, _>>().into()
        }
    }
}

fn longest(json: &Json) -> usize {
    match json {
        Json::Array(items) => items.iter().map(longest).fold(items.len(), usize::max),
        Json::Object(entries) => entries
            .values()
            .map(longest)
            .fold(entries.len(), usize::max),
        _ => 0,
    }
}
