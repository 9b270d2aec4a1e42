//! The report for a terminal: each finding with its source lines, then a one-line summary.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

use super::resolve::{Entry, Report, ResolvedField, Summary};
use crate::rules::finding::Severity;
use crate::text::{self, count, one_line};

pub fn write(report: &Report, explain_unchecked: bool, out: &mut dyn Write) -> io::Result<()> {
    let renderer = Renderer::styled();
    for entry in &report.findings {
        writeln!(out, "{}\n", renderer.render(&[finding(entry)]))?;
    }
    for error in &report.errors {
        writeln!(
            out,
            "{}\n",
            renderer.render(&[Group::with_title(
                Level::ERROR.primary_title(format!("cannot read {error}"))
            )])
        )?;
    }
    for entry in report.unchecked.iter().filter(|_| explain_unchecked) {
        writeln!(
            out,
            "{}",
            one_line(&format!(
                "unchecked[{}]: {}: {}",
                entry.rule, entry.object, entry.reason
            ))
        )?;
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
    let fields = std::iter::once(field(&entry.at, AnnotationKind::Primary)).chain(
        entry
            .related
            .iter()
            .map(|related| field(related, AnnotationKind::Context)),
    );
    level
        .primary_title(one_line(&entry.message))
        .id(entry.rule.as_str())
        .elements(fields)
        .elements(
            entry
                .roots_text()
                .map(|roots| Level::NOTE.message(one_line(&roots))),
        )
        .element(Level::HELP.message(one_line(&entry.help)))
}

fn field(field: &ResolvedField, kind: AnnotationKind) -> Element<'_> {
    let Some(location) = &field.location else {
        return Origin::path(one_line(&format!(
            "{}, {}: {}",
            field.object,
            text::path(&field.pointer),
            field.label
        )))
        .into();
    };
    // Each part is cleaned alone, since cleaning can change its length in bytes.
    let [before, marked, after] = [
        0..location.marked.start,
        location.marked.clone(),
        location.marked.end..location.excerpt.len(),
    ]
    .map(|range| one_line(&location.excerpt[range]));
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
    parts.extend(
        occasional
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, what)| format!("{number} {what}")),
    );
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
