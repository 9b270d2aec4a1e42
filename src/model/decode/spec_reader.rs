//! Reads an autoscaler's fields while noting what is invalid, so that the rest can still be checked.

use std::ops::RangeInclusive;

use jsonptr::PointerBuf;

use crate::document::{Data, Read, Value};
use crate::model::edit::Edit;
use crate::model::ignored_in_eq::IgnoredInEq;
use crate::model::spec_error::{MISSING_FIELD, SpecError, UNKNOWN_FIELD};
use crate::redact;
use crate::text;

pub const POSITIVE: RangeInclusive<i64> = 1..=i32::MAX as i64;
pub const NOT_NEGATIVE: RangeInclusive<i64> = 0..=i32::MAX as i64;

#[derive(Clone, Copy, PartialEq)]
pub enum UnknownFields {
    Note,
    Ignore,
}

/// What to do about an unknown key.
pub struct KeyAdvice {
    pub help: String,
    /// The key to rename it to, if that is all that it takes.
    pub meant: Option<String>,
}

impl KeyAdvice {
    pub fn nearest(key: &str, known: &[&str]) -> KeyAdvice {
        // A key that merely contains a known one, as `targetValue` does `target`, is no slip of the finger.
        let is_a_slip = |meant: &&str| text::is_a_typo_of(key, meant);
        KeyAdvice {
            help: text::suggest(key, known),
            meant: text::nearest(key, known.iter().copied())
                .filter(is_a_slip)
                .map(String::from),
        }
    }
}

pub struct SpecReader<'a> {
    root: &'a Value,
    unknown_fields: UnknownFields,
    pub errors: Vec<SpecError>,
}

impl<'a> SpecReader<'a> {
    pub fn new(root: &'a Value, unknown_fields: UnknownFields) -> Self {
        SpecReader {
            root,
            unknown_fields,
            errors: Vec::new(),
        }
    }

    fn pointer_to(&self, value: &Value) -> PointerBuf {
        self.root.pointer_to(value).unwrap_or_default()
    }

    pub fn note(&mut self, value: &Value, problem: impl Into<String>, help: impl Into<String>) {
        self.errors.push(SpecError {
            at: self.pointer_to(value),
            problem: problem.into(),
            help: help.into(),
            fix: IgnoredInEq(None),
        });
    }

    /// Gives the error that was just noted a fix. `edit` is given its pointer.
    fn fix_last(&mut self, edit: impl FnOnce(PointerBuf) -> Option<Edit>) {
        if let Some(error) = self.errors.last_mut() {
            error.fix = IgnoredInEq(edit(error.at.clone()));
        }
    }

    /// The field `key` of `parent`, noting its absence.
    pub fn required<'v>(&mut self, parent: &'v Value, key: &str) -> &'v Value {
        let value = parent.get(key);
        if value.is_null() || value.as_str() == Some("") {
            self.note_absent(parent, key, MISSING_FIELD, format!("add {key}"));
        }
        value
    }

    /// Notes something about a field that `parent` lacks. If `parent` is no map, that is its own error.
    pub fn note_absent(
        &mut self,
        parent: &Value,
        key: &str,
        problem: impl Into<String>,
        help: impl Into<String>,
    ) {
        if parent.is_map() {
            self.errors.push(SpecError {
                at: self.pointer_to(parent).with_trailing_token(key),
                problem: problem.into(),
                help: help.into(),
                fix: IgnoredInEq(None),
            });
        }
    }

    /// Any other value is noted, but not quoted, since it may be a password.
    pub fn string<'v>(&mut self, value: &'v Value) -> Option<&'v str> {
        match &value.data {
            Data::Null | Data::Text(_) => {}
            Data::List(_) | Data::Map(_) => {
                self.note(value, "must be a string", "write it as one string")
            }
            _ => {
                self.note(value, "must be a string", "put the value in quotes");
                self.fix_last(|at| {
                    (!may_be_secret(&at)).then(|| Edit::replace(at, value.to_text().as_str()))
                });
            }
        }
        value.as_str().filter(|text| !text.is_empty())
    }

    /// A number that is written as a string, as KEDA wants its thresholds.
    pub fn number_in_string(&mut self, value: &Value) -> Option<f64> {
        let number = self.string(value)?.trim().parse::<f64>().ok();
        let number = number.filter(|number| number.is_finite());
        if number.is_none() {
            self.note(
                value,
                format!("must be a number, not {value}"),
                "write a plain number, with no unit",
            );
        }
        number
    }

    /// What was read. A value of the wrong type is noted, and gives the default.
    pub fn or_default<T: Default>(&mut self, read: Read<'_, T>) -> T {
        let mismatch = match read {
            Ok(value) => return value,
            Err(mismatch) => mismatch,
        };
        let quoted_number = mismatch
            .value
            .as_str()
            .and_then(|text| text.parse::<i64>().ok());
        let help = match quoted_number {
            Some(_) => "remove the quotes",
            None => "give it a value of that type",
        };
        let wants_a_number = mismatch.problem.starts_with("must be a whole number");
        self.note(mismatch.value, mismatch.problem, help);
        self.fix_last(|at| Some(Edit::replace(at, quoted_number.filter(|_| wants_a_number)?)));
        T::default()
    }

    /// The items of a list that may be absent but not empty. `help` is for an empty one.
    pub fn non_empty_list<'v>(&mut self, list: &'v Value, help: &str) -> &'v [Value] {
        if matches!(&list.data, Data::List(items) if items.is_empty()) {
            self.note(list, "is empty", help);
        }
        self.or_default(list.list())
    }

    /// A whole number within `range`. One outside it is noted and not returned.
    pub fn int(&mut self, value: &Value, range: RangeInclusive<i64>) -> Option<i64> {
        let number = self.or_default(value.int())?;
        if !range.contains(&number) {
            self.note(
                value,
                format!("is {number}, which is out of range"),
                format!("use a value from {} to {}", range.start(), range.end()),
            );
            return None;
        }
        Some(number)
    }

    /// The choice that `value` names. Any other name is noted.
    pub fn choice<T: Copy>(&mut self, value: &Value, choices: &[(&str, T)]) -> Option<T> {
        let written = self.or_default(value.text())?;
        if written.is_empty() {
            return None;
        }
        if let Some((_, choice)) = choices.iter().find(|(name, _)| *name == written) {
            return Some(*choice);
        }
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        self.note(
            value,
            format!("cannot be \"{}\"", redact::quoted(written)),
            text::suggest(written, &names),
        );
        let in_another_case = names.iter().find(|name| name.eq_ignore_ascii_case(written));
        self.fix_last(|at| Some(Edit::replace(at, *in_another_case?)));
        None
    }

    /// Notes a value that is no map, and each of its keys that is not among `known`.
    pub fn check_keys(&mut self, value: &Value, known: &[&str]) {
        self.check_keys_advising(value, known, |key| KeyAdvice::nearest(key, known));
    }

    /// As [`Self::check_keys`], with the help that `advise` gives for an unknown key.
    pub fn check_keys_advising(
        &mut self,
        value: &Value,
        known: &[&str],
        advise: impl Fn(&str) -> KeyAdvice,
    ) {
        self.or_default(value.map().map(drop));
        if self.unknown_fields == UnknownFields::Ignore {
            return;
        }
        for (key, child) in value.entries() {
            if !known.contains(&key.as_str()) {
                let KeyAdvice { help, meant } = advise(key);
                self.note(child, UNKNOWN_FIELD, help);
                let free = meant.filter(|meant| value.child(meant).is_none());
                self.fix_last(|at| Some(Edit::rename(at, &free?)));
            }
        }
    }
}

/// A fix holds the value, and is printed in reports.
fn may_be_secret(at: &PointerBuf) -> bool {
    at.last()
        .is_some_and(|key| redact::names_a_secret(&key.decoded()))
}
