//! Reads the fields of a policy that take one of a few words.

use crate::document::{Read, Value};
use crate::rules::finding::Severity;
use crate::text;

/// The meaning of one of a few words. `None` if the field is absent.
pub fn choice<'a, T: Copy>(value: &'a Value, choices: &[(&str, T)]) -> Read<'a, Option<T>> {
    if value.is_null() {
        return Ok(None);
    }
    let written = value.to_text();
    if let Some((_, meaning)) = choices.iter().find(|(word, _)| *word == written) {
        return Ok(Some(*meaning));
    }
    let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
    Err(value.mismatch(format!(
        "cannot be {value}; {}",
        text::suggest(&written, &words)
    )))
}

pub fn severity(value: &Value) -> Read<'_, Option<Severity>> {
    // YAML 1.1 reads an unquoted `off` as false.
    if let Ok(Some(false)) = value.bool() {
        return Ok(Some(Severity::Off));
    }
    let all = [Severity::Error, Severity::Warning, Severity::Off];
    choice(value, &all.map(|severity| (severity.word(), severity)))
}
