//! Reads an autoscaler's fields while noting what is invalid, so that the rest can still be judged.

use std::ops::RangeInclusive;

use jsonptr::PointerBuf;

use crate::document::{Read, Value};
use crate::model::autoscaler::SpecError;
use crate::text;

pub const POSITIVE: RangeInclusive<i64> = 1..=i32::MAX as i64;
pub const NOT_NEGATIVE: RangeInclusive<i64> = 0..=i32::MAX as i64;

pub struct SpecReader<'a> {
    root: &'a Value,
    pub found: Vec<SpecError>,
}

impl<'a> SpecReader<'a> {
    pub fn new(root: &'a Value) -> Self {
        SpecReader {
            root,
            found: Vec::new(),
        }
    }

    pub fn pointer_to(&self, node: &Value) -> PointerBuf {
        self.root.pointer_to(node).unwrap_or_default()
    }

    pub fn note(&mut self, node: &Value, problem: impl Into<String>, help: impl Into<String>) {
        self.found.push(SpecError {
            at: self.pointer_to(node),
            problem: problem.into(),
            help: help.into(),
        });
    }

    /// The field `key` of `parent`, noting its absence.
    pub fn required<'n>(&mut self, parent: &'n Value, key: &str) -> &'n Value {
        let node = parent.get(key);
        if parent.is_map() && (node.is_null() || node.as_str() == Some("")) {
            self.found.push(SpecError {
                at: self.pointer_to(parent).with_trailing_token(key),
                problem: "is required".into(),
                help: format!("add {key}"),
            });
        }
        node
    }

    pub fn typed<T: Default>(&mut self, read: Read<'_, T>) -> T {
        read.unwrap_or_else(|mismatch| {
            let quoted = mismatch
                .node
                .as_str()
                .is_some_and(|text| text.parse::<i64>().is_ok());
            self.note(
                mismatch.node,
                mismatch.problem,
                if quoted {
                    "remove the quotes"
                } else {
                    "give it a value of that type"
                },
            );
            T::default()
        })
    }

    /// A whole number within `range`. One outside it is noted and not returned.
    pub fn int(&mut self, node: &Value, range: RangeInclusive<i64>) -> Option<i64> {
        let value = self.typed(node.int())?;
        if !range.contains(&value) {
            self.note(
                node,
                format!("is {value}, which is out of range"),
                format!("use a value from {} to {}", range.start(), range.end()),
            );
            return None;
        }
        Some(value)
    }

    pub fn choice(&mut self, node: &Value, choices: &[&'static str]) -> Option<&'static str> {
        let text = self.typed(node.text()).filter(|text| !text.is_empty())?;
        let chosen = choices.iter().copied().find(|choice| *choice == text);
        if chosen.is_none() {
            self.note(
                node,
                format!("cannot be \"{}\"", text::clip(text, 60)),
                text::suggest(text, choices),
            );
        }
        chosen
    }

    /// Notes each key of the map `node` that is not among `known`.
    pub fn keys<'n>(&mut self, node: &'n Value, known: &[&str]) -> &'n Value {
        self.typed(node.map().map(drop));
        for (key, value) in node
            .entries()
            .iter()
            .filter(|(key, _)| !known.contains(&key.as_str()))
        {
            self.note(value, "is not a known field", text::suggest(key, known));
        }
        node
    }
}
