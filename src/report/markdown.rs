//! Markdown, for a job summary or a comment on a pull request.

use std::io::{self, Write};

use super::resolve::Report;
use super::terminal;
use crate::text::one_line;

/// Entities keep markup, links and mentions from taking effect.
fn plain(text: &str) -> String {
    let escaped: String = one_line(text)
        .chars()
        .map(|c| {
            if r"\`*_[]<>|&!#~$@".contains(c) {
                format!("&#{};", u32::from(c))
            } else {
                c.into()
            }
        })
        .collect();
    escaped.replace("://", "&#58;//")
}

pub fn write(report: &Report, explain_unchecked: bool, out: &mut dyn Write) -> io::Result<()> {
    writeln!(
        out,
        "## scaleguard\n\n{}",
        terminal::summary(&report.summary)
    )?;
    let findings = report.findings.iter().map(|entry| {
        (
            entry.severity.word(),
            entry.rule.as_str(),
            entry.at.place(),
            entry.in_a_line(),
        )
    });
    let errors = report
        .errors
        .iter()
        .map(|error| ("error", "unreadable", error.file.clone(), error.to_string()));
    let unchecked = report
        .unchecked
        .iter()
        .filter(|_| explain_unchecked)
        .map(|entry| {
            (
                "unchecked",
                entry.rule.as_str(),
                entry.object.to_string(),
                entry.reason.to_string(),
            )
        });
    for (row, (severity, rule, place, text)) in findings.chain(errors).chain(unchecked).enumerate()
    {
        if row == 0 {
            writeln!(
                out,
                "\n| Severity | Rule | Where | Finding |\n|---|---|---|---|"
            )?;
        }
        writeln!(
            out,
            "| {severity} | `{rule}` | {} | {} |",
            plain(&place),
            plain(&text)
        )?;
    }
    Ok(())
}
