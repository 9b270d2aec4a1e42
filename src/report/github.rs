//! GitHub Actions workflow commands, which become annotations on a pull request.

use std::io::{self, Write};
use std::path::Path;

use super::terminal;
use super::types::Report;
use crate::repository::paths::shown_from_the_top;
use crate::text::one_line;

fn escape_message(text: &str) -> String {
    one_line(text).replace('%', "%25")
}

/// GitHub looks for it from the top of the checkout.
fn file_property(file: &str) -> String {
    escape_message(&shown_from_the_top(Path::new(file)))
        .replace(':', "%3A")
        .replace(',', "%2C")
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for entry in &report.findings {
        write!(out, "::{} ", entry.severity.word())?;
        if let Some(at) = &entry.at.location {
            let file = file_property(&at.file);
            write!(out, "file={file},line={},col={},", at.line, at.column)?;
        }
        let message = escape_message(&entry.in_a_line());
        writeln!(out, "title={}::{message}", entry.rule)?;
    }
    for error in &report.errors {
        let file = file_property(error.annotated_file());
        let line = error.line.unwrap_or(1);
        let message = escape_message(&error.without_annotated_file());
        writeln!(
            out,
            "::error file={file},line={line},title=not read::{message}"
        )?;
    }
    let level = if report.fails_on_unjudged {
        "error"
    } else {
        "notice"
    };
    let is_of_interest = report.changes.is_none() || report.fails_on_unjudged;
    for (entry, why_not) in report.unjudged().filter(|_| is_of_interest) {
        let file = file_property(&entry.file);
        let message = escape_message(&entry.in_a_line(why_not));
        writeln!(
            out,
            "::{level} file={file},line={},title=not read::{message}",
            entry.line
        )?;
    }
    if let Some(stale) = report.stale_text() {
        writeln!(
            out,
            "::notice title=stale baseline::{}",
            escape_message(&stale)
        )?;
    }
    writeln!(out, "{}", terminal::summary_line(report))
}
