//! Comments that are put into a copy of a template, to tell which of its autoscalers Helm rendered.

use std::hash::BuildHasher;
use std::path::Path;

use foldhash::quality::FixedState;

use crate::repository::find::scan::definitions::{self, Definition};

pub fn of(template: &Path, definition: &Definition) -> String {
    let hash = FixedState::default().hash_one((template, definition.line));
    format!(" # scaleguard {hash:016x}")
}

/// `None` if the template has nothing to mark.
pub fn add_to(template: &Path, text: &str) -> Option<String> {
    let mut definitions = definitions::find(text);
    // A comment would swallow whatever else is on the line.
    definitions.retain(|definition| {
        let rest = text[definition.bytes.end..].lines().next();
        rest.is_none_or(|rest| rest.trim().is_empty())
    });
    if definitions.is_empty() {
        return None;
    }
    let mut marked = text.to_owned();
    for definition in definitions.iter().rev() {
        marked.insert_str(definition.bytes.end, &of(template, definition));
    }
    Some(marked)
}
