//! The report for a terminal: each finding with its source lines, then a one-line summary.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

use super::types::{Entry, Report, ResolvedField, Summary};
use crate::rules::finding::Severity;
use crate::text::{self, count, one_line};

pub fn write(report: &Report, explain_unchecked: bool, out: &mut dyn Write) -> io::Result<()> {
    let renderer = Renderer::styled();
    for entry in &report.findings {
        writeln!(out, "{}\n", renderer.render(&[finding(entry)]))?;
    }
    for error in &report.errors {
        let title = Level::ERROR.primary_title(format!("cannot read {error}"));
        writeln!(out, "{}\n", renderer.render(&[Group::with_title(title)]))?;
    }
    if explain_unchecked {
        for entry in &report.unchecked {
            let line = format!(
                "unchecked[{}]: {}: {}",
                entry.rule, entry.object, entry.reason
            );
            writeln!(out, "{}", one_line(&line))?;
        }
    }
    if report.summary.softened > 0 {
        writeln!(
            out,
            "note: the mode turned {} into warnings; --mode enforce undoes that",
            count(report.summary.softened, "error")
        )?;
    }
    writeln!(out, "{}", summary(&report.summary))
}

fn finding(entry: &Entry) -> Group<'_> {
    let level = if entry.severity == Severity::Error {
        Level::ERROR
    } else {
        Level::WARNING
    };
    let mut group = level
        .primary_title(one_line(&entry.message))
        .id(entry.rule.as_str())
        .element(field(&entry.at, AnnotationKind::Primary));
    for related in &entry.related {
        group = group.element(field(related, AnnotationKind::Context));
    }
    if let Some(roots) = entry.roots_text() {
        group = group.element(Level::NOTE.message(one_line(&roots)));
    }
    group.element(Level::HELP.message(one_line(&entry.help)))
}

fn field(field: &ResolvedField, kind: AnnotationKind) -> Element<'_> {
    let Some(location) = &field.location else {
        let path = text::path(&field.pointer);
        let line = format!("{}, {path}: {}", field.object, field.label);
        return Origin::path(one_line(&line)).into();
    };
    // Each part is cleaned alone, since cleaning can change its length in bytes.
    let before = one_line(&location.excerpt[..location.marked.start]);
    let marked = one_line(&location.excerpt[location.marked.clone()]);
    let after = one_line(&location.excerpt[location.marked.end..]);
    let annotation = kind
        .span(before.len()..before.len() + marked.len())
        .label(one_line(&field.label));
    Snippet::source([before, marked, after].concat())
        .path(one_line(&location.file))
        .line_start(location.line as usize)
        .annotation(annotation)
        .into()
}

pub fn summary(summary: &Summary) -> String {
    let mut parts = vec![
        count(summary.errors, "error"),
        count(summary.warnings, "warning"),
        format!("{} unchecked", summary.unchecked),
    ];
    let occasional = [
        (summary.exempted, "exempted"),
        (summary.baselined, "in the baseline"),
        (summary.read_errors, "unreadable"),
        (summary.skipped, "skipped as not Kubernetes"),
    ];
    for (number, what) in occasional {
        if number > 0 {
            parts.push(format!("{number} {what}"));
        }
    }
    let files = if summary.files > 0 {
        format!(" in {}", count(summary.files, "file"))
    } else {
        String::new()
    };
    format!(
        "Checked {}{files}: {}",
        count(summary.objects, "object"),
        parts.join(", ")
    )
}
