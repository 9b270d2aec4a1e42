//! Names the documents and fields that could not be read.

use std::collections::BTreeSet;
use std::fmt::Display;

use super::bundle::{name_of, time};
use crate::document::{Read, Value};
use crate::model::Seconds;
use crate::text;

/// A problem may quote the value, which may be of any length.
const LONGEST_PROBLEM: usize = 200;

#[derive(Default)]
pub struct Gaps(BTreeSet<String>);

impl Gaps {
    /// `field` is `document` itself, or a value in it.
    pub fn add(&mut self, document: &Value, field: &Value, problem: impl Display) {
        let mut what = format!("{} {}", document.get("kind").to_text(), name_of(document));
        if let Some(pointer) = document.pointer_to(field).filter(|at| !at.is_root()) {
            what = format!("{} of {what}", text::path(&pointer));
        }
        let problem = problem.to_string();
        let problem = text::clip(&problem, LONGEST_PROBLEM);
        self.0
            .insert(format!("{what} could not be read: {problem}"));
    }

    /// A field that does not fit is named and taken as absent, so that the rest of its document is not lost with it.
    pub fn or_absent<T: Default>(&mut self, document: &Value, read: Read<T>) -> T {
        read.unwrap_or_else(|mismatch| {
            self.add(document, mismatch.value, mismatch.problem);
            T::default()
        })
    }

    pub fn time(&mut self, document: &Value, field: &Value) -> Option<Seconds> {
        let seconds = time(field);
        if seconds.is_none() && !field.is_null() {
            self.add(document, field, "must be a time");
        }
        seconds
    }

    /// The maps in a list, such as the conditions.
    pub fn maps<'a>(&mut self, document: &Value, list: &'a Value) -> Vec<&'a Value> {
        let items = self.or_absent(document, list.list()).iter();
        let maps = items.filter_map(|item| self.or_absent(document, item.map().map(Some)));
        maps.collect()
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.0.iter().cloned()
    }
}
