//! Names the documents and fields that could not be read.

use std::collections::BTreeSet;
use std::fmt::Display;

use jsonptr::Pointer;

use super::bundle::name_of;
use crate::document::{Mismatch, Value};
use crate::text;

/// A problem may quote the value, which may be of any length.
const LONGEST_PROBLEM: usize = 200;

/// A set, because some documents are read as more than one type.
#[derive(Default)]
pub struct Gaps(BTreeSet<String>);

impl Gaps {
    pub fn add(&mut self, document: &Value, problem: impl Display) {
        self.add_field(document, Pointer::root(), problem);
    }

    pub fn add_mismatch(&mut self, document: &Value, mismatch: &Mismatch) {
        self.add(document, mismatch.describe(document));
    }

    pub fn add_field(&mut self, document: &Value, field: &Pointer, problem: impl Display) {
        let mut what = format!("{} {}", document.get("kind").to_text(), name_of(document));
        if !field.is_root() {
            what = format!("{} of {what}", text::path(field));
        }
        let problem = problem.to_string();
        let problem = text::clip(&problem, LONGEST_PROBLEM);
        self.0
            .insert(format!("{what} could not be read: {problem}"));
    }

    pub fn merge(&mut self, other: Gaps) {
        self.0.extend(other.0);
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.0.iter().cloned()
    }
}
