//! GitHub Actions workflow commands, which become annotations on a pull request.

use std::io::{self, Write};

use super::resolve::Report;
use super::terminal;
use crate::text::one_line;

fn data(text: &str) -> String {
    one_line(text).replace('%', "%25")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for entry in &report.findings {
        let place = entry
            .at
            .location
            .as_ref()
            .map(|at| {
                format!(
                    "file={},line={},col={},",
                    property(&at.file),
                    at.line,
                    at.column
                )
            })
            .unwrap_or_default();
        writeln!(
            out,
            "::{} {place}title={}::{}",
            entry.severity.word(),
            entry.rule,
            data(&entry.in_a_line())
        )?;
    }
    for error in &report.errors {
        writeln!(
            out,
            "::error file={},line={},title=cannot read::{}",
            property(&error.file),
            error.line.unwrap_or(1),
            data(&error.message)
        )?;
    }
    writeln!(out, "{}", terminal::summary(&report.summary))
}
