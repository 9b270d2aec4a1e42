//! Markdown, for a job summary or a comment on a pull request.

use std::io::{self, Write};

use super::style::Style;
use super::types::{Entry, Report};
use super::{repeats, terminal};
use crate::rules::finding::Severity;
use crate::text::one_line;

pub struct Row<'a> {
    pub severity: &'a str,
    pub rule: &'a str,
    pub location: String,
    pub text: String,
}

pub fn write(report: &Report, style: Style, out: &mut dyn Write) -> io::Result<()> {
    if let Some(changes) = &report.changes {
        return changes.write_markdown(report, style, out);
    }
    let summary = terminal::summary_line(report);
    writeln!(out, "## scaleguard\n\n{summary}")?;
    let mut listed = &report.findings[..];
    if let Some((by, groups)) = style.group_by.zip(report.groups.as_ref()) {
        listed = &[];
        let line = |row: &Vec<String>| {
            format!(
                "| {} |",
                row.iter()
                    .map(|cell| escape(cell))
                    .collect::<Vec<_>>()
                    .join(" | ")
            )
        };
        let mut lines: Vec<_> = by.rows(groups).iter().map(line).collect();
        lines.insert(1, "|---|--:|--:|--:|".into());
        writeln!(out, "\n{}", lines.join("\n"))?;
    }
    let (warnings, counted) = repeats::warnings(listed, &report.rules, style.all_warnings);
    for note in counted.into_iter().chain(report.stale_text()) {
        writeln!(out, "\nNote: {}", escape(&note))?;
    }
    let rows = rows(report, listed, &warnings, style.explain_unchecked);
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

fn finding(entry: &Entry) -> Row<'_> {
    Row {
        severity: entry.severity.word(),
        rule: &entry.rule,
        location: entry.at.file_or_object(),
        text: entry.in_a_line(),
    }
}

pub fn rows<'a>(
    report: &'a Report,
    listed: &'a [Entry],
    warnings: &[&'a Entry],
    explain_unchecked: bool,
) -> Vec<Row<'a>> {
    let errors = listed
        .iter()
        .filter(|entry| entry.severity == Severity::Error);
    let mut rows: Vec<_> = errors.map(finding).collect();
    for error in &report.errors {
        rows.push(Row {
            severity: "error",
            rule: "not read",
            location: error.file.clone(),
            text: error.to_string(),
        });
    }
    rows.extend(warnings.iter().copied().map(finding));
    for (entry, why_not) in report.unjudged() {
        rows.push(Row {
            severity: if report.fails_on_unjudged {
                "error"
            } else {
                "note"
            },
            rule: "not read",
            location: format!("{}:{}", entry.file, entry.line),
            text: entry.in_a_line(why_not),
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
pub fn escape(text: &str) -> String {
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
