//! Markdown, for a job summary or a comment on a pull request.

use std::io::{self, Write};

use super::terminal;
use super::types::Report;
use crate::text::one_line;

struct Row<'a> {
    severity: &'a str,
    rule: &'a str,
    location: String,
    text: String,
}

pub fn write(report: &Report, explain_unchecked: bool, out: &mut dyn Write) -> io::Result<()> {
    let summary = terminal::summary(&report.summary);
    writeln!(out, "## scaleguard\n\n{summary}")?;
    let rows = rows(report, explain_unchecked);
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n| Severity | Rule | Where | Finding |")?;
    writeln!(out, "|---|---|---|---|")?;
    for row in rows {
        let location = escape(&row.location);
        let text = escape(&row.text);
        writeln!(
            out,
            "| {} | `{}` | {location} | {text} |",
            row.severity, row.rule
        )?;
    }
    Ok(())
}

fn rows(report: &Report, explain_unchecked: bool) -> Vec<Row<'_>> {
    let mut rows = Vec::new();
    for entry in &report.findings {
        rows.push(Row {
            severity: entry.severity.word(),
            rule: &entry.rule,
            location: entry.at.file_or_object(),
            text: entry.in_a_line(),
        });
    }
    for error in &report.errors {
        rows.push(Row {
            severity: "error",
            rule: "unreadable",
            location: error.file.clone(),
            text: error.to_string(),
        });
    }
    if explain_unchecked {
        for entry in &report.unchecked {
            rows.push(Row {
                severity: "unchecked",
                rule: &entry.rule,
                location: entry.object.to_string(),
                text: entry.reason.to_string(),
            });
        }
    }
    rows
}

/// Entities keep markup, links and mentions from taking effect.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in one_line(text).chars() {
        if r"\`*_[]<>|&!#~$@".contains(c) {
            escaped += &format!("&#{};", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped.replace("://", "&#58;//")
}
