//! How a report is to be written.

use crate::rules::finding::Severity;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Text,
    Json,
    Sarif,
    Github,
    Gitlab,
    Junit,
    Markdown,
}

#[derive(Clone, Copy)]
pub struct Style {
    pub format: Format,
    pub fail_on: Option<Severity>,
    pub explain_unchecked: bool,
    pub all_warnings: bool,
    pub include_exempted: bool,
}
