//! How a report is to be written.

use super::groups::GroupBy;
use crate::rules::finding::Severity;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
    Github,
    Gitlab,
    Junit,
    Markdown,
    Html,
    PolicyReport,
}

#[derive(Clone, Copy)]
pub struct Style<'a> {
    pub format: Format,
    pub fail_on: Option<Severity>,
    pub explain_unchecked: bool,
    pub all_warnings: bool,
    pub include_exempted: bool,
    pub group_by: Option<&'a GroupBy>,
}
