//! The report for a terminal: each finding with its source lines, then what was not read, and the counts.

use std::cmp::Reverse;
use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

use super::repeats;
use super::style::Style;
use super::types::{EVERY_RULE, Entry, Report, ResolvedField, Summary};
use crate::budgets::table;
use crate::rules::finding::Severity;
use crate::text::{self, count, one_line};

const CAUSES_SHOWN: usize = 8;

pub fn write(report: &Report, style: Style, out: &mut dyn Write) -> io::Result<()> {
    if let Some(changes) = &report.changes {
        return changes.write_text(report, style, out);
    }
    let notes = write_findings(report, style, out)?;
    write_unchecked(report, style.explain_unchecked, out)?;
    write_notes(report, notes, out)?;
    write_coverage(report, out)?;
    writeln!(out, "{}", summary(&report.summary))
}

/// Returns a line for each kind of warning that it only counted.
pub fn write_findings(
    report: &Report,
    style: Style,
    out: &mut dyn Write,
) -> io::Result<Vec<String>> {
    let renderer = Renderer::styled();
    let listed = if style.group_by.is_some() {
        &[]
    } else {
        &report.findings[..]
    };
    for entry in listed
        .iter()
        .filter(|entry| entry.severity == Severity::Error)
    {
        writeln!(out, "{}\n", renderer.render(&[finding(entry)]))?;
    }
    let errors = report
        .errors
        .iter()
        .map(|error| (&error.message, error.place()));
    for (message, places) in repeats::by_cause(errors) {
        let title = one_line(&format!(
            "cannot read {}: {message}",
            text::first_few(&places)
        ));
        writeln!(
            out,
            "{}\n",
            renderer.render(&[Group::with_title(Level::ERROR.primary_title(title))])
        )?;
    }
    let (warnings, counted) = repeats::warnings(listed, &report.rules, style.all_warnings);
    for entry in warnings {
        writeln!(out, "{}\n", renderer.render(&[finding(entry)]))?;
    }
    if let Some((by, groups)) = style.group_by.zip(report.groups.as_ref()) {
        table::write(&by.rows(groups), out)?;
        writeln!(out)?;
    }
    Ok(counted)
}

pub fn write_notes(report: &Report, counted: Vec<String>, out: &mut dyn Write) -> io::Result<()> {
    for note in counted.into_iter().chain(report.stale_text()) {
        writeln!(out, "note: {}", one_line(&note))?;
    }
    if report.summary.softened > 0 {
        writeln!(
            out,
            "note: the mode turned {} into warnings; --mode enforce undoes that",
            count(report.summary.softened, "error")
        )?;
    }
    Ok(())
}

/// What no rule saw at all is always shown, if only in short.
pub fn write_unchecked(report: &Report, explain: bool, out: &mut dyn Write) -> io::Result<()> {
    if explain {
        for entry in &report.unchecked {
            let line = format!(
                "unchecked[{}]: {}: {}",
                entry.rule, entry.object, entry.reason
            );
            writeln!(out, "{}", one_line(&line))?;
        }
        return Ok(());
    }
    let not_read = report
        .unchecked
        .iter()
        .filter(|entry| entry.rule == EVERY_RULE);
    let mut causes =
        repeats::by_cause(not_read.map(|entry| (&entry.reason, entry.object.to_string())));
    causes.sort_by_key(|(_, names)| Reverse(names.len()));
    for (reason, names) in causes.iter().take(CAUSES_SHOWN) {
        writeln!(
            out,
            "{}",
            one_line(&format!("not read: {}: {reason}", text::first_few(names)))
        )?;
    }
    if causes.len() > CAUSES_SHOWN {
        let more = count(causes.len() - CAUSES_SHOWN, "more cause");
        writeln!(out, "not read: {more}; --explain-unchecked lists them")?;
    }
    Ok(())
}

pub fn write_coverage(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let Some(judged) = &report.coverage_text else {
        return Ok(());
    };
    let places = report
        .unjudged()
        .map(|(entry, why_not)| (why_not, format!("{}:{}", entry.file, entry.line)));
    let causes = repeats::by_cause(places);
    writeln!(out, "{}", one_line(judged))?;
    for (why_not, places) in causes {
        for place in places {
            writeln!(out, "  {}", one_line(&place))?;
        }
        writeln!(
            out,
            "    because {}\n    help: {}",
            one_line(&why_not.reason),
            why_not.help
        )?;
    }
    if !report.skipped_files.is_empty() {
        let files = one_line(&crate::text::first_few(&report.skipped_files));
        writeln!(
            out,
            "The autoscalers in {files} are skipped. To check such a folder, pass it as a path."
        )?;
    }
    Ok(())
}

/// The coverage and the counts, for the formats that have one line for them.
pub fn summary_line(report: &Report) -> String {
    if let Some(changes) = &report.changes {
        return changes.verdict(report);
    }
    match &report.coverage_text {
        Some(judged) => format!("{judged}. {}", summary(&report.summary)),
        None => summary(&report.summary),
    }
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
        .element(field(entry, &entry.at, AnnotationKind::Primary));
    for related in &entry.related {
        group = group.element(field(entry, related, AnnotationKind::Context));
    }
    if let Some(roots) = entry.roots_text() {
        group = group.element(Level::NOTE.message(one_line(&roots)));
    }
    group.element(Level::HELP.message(one_line(&entry.help)))
}

fn field<'a>(entry: &Entry, field: &'a ResolvedField, kind: AnnotationKind) -> Element<'a> {
    let Some(location) = &field.location else {
        let path = text::path(&field.pointer);
        let line = format!("{}, {path}: {}", field.object, field.label);
        return Origin::path(one_line(&line)).into();
    };
    let said = format!("{} {} {}", entry.message, entry.help, field.label);
    let parts = location
        .excerpt
        .shown(&field.pointer, location.approximate, &said);
    // Each part is cleaned alone, since cleaning can change its length in bytes.
    let [before, marked, after] = parts.map(|part| one_line(&part));
    let annotation = kind
        .span(before.len()..before.len() + marked.len())
        .label(one_line(&field.label));
    Snippet::source([before, marked, after].concat())
        .path(one_line(&location.file))
        .line_start(location.line as usize)
        .annotation(annotation)
        .into()
}

fn summary(summary: &Summary) -> String {
    let mut parts = vec![
        count(summary.errors, "error"),
        count(summary.warnings, "warning"),
        format!("{} unchecked", summary.unchecked),
    ];
    let occasional = [
        (summary.exempted, "exempted"),
        (summary.baselined, "in the baseline"),
        (summary.skipped, "skipped as not Kubernetes"),
    ];
    if summary.read_errors > 0 {
        parts.push(count(summary.read_errors, "read error"));
    }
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
