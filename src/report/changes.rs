//! What a change does, for its reviewer: as text, and as Markdown that fits in a comment on a pull request.

use std::io::{self, Write};

use itertools::Itertools;
use serde::Serialize;
use serde_json::Value as Json;

use super::markdown::{self, escape};
use super::style::Style;
use super::types::{Entry, Report};
use super::{repeats, terminal};
use crate::budgets::table;
use crate::change::Changes;
use crate::change::autoscalers::{AutoscalerChange, Change, FieldChange};
use crate::change::budgets::BudgetChange;
use crate::change::unread::NotRead;
use crate::text::{self, count, one_line};

/// GitHub refuses a longer comment. This counts bytes, of which a character has at least one.
const LONGEST_COMMENT: usize = 65_536;
/// For the headings, and the lines that say what was left out.
const RESERVED: usize = 2_000;
const LONGEST_CELL: usize = 1_000;
const BAR_WIDTH: i128 = 20;
/// In the table of budgets. JSON has all.
const CONSUMERS_SHOWN: usize = 3;

#[derive(Debug, Serialize)]
pub struct ChangeReport {
    /// The commit that the working tree is compared with.
    pub base: String,
    #[serde(flatten)]
    pub changes: Changes,
    pub fixed: Vec<Entry>,
}

/// A cell is users' text, except for `->`.
struct Section {
    title: &'static str,
    headings: &'static [&'static str],
    rows: Vec<Vec<String>>,
}

impl ChangeReport {
    /// Those that come before the new findings, and those that come after.
    fn sections(&self) -> [Vec<Section>; 2] {
        let Changes {
            budgets,
            autoscalers,
            waivers,
            not_read,
        } = &self.changes;
        let section = |title, headings, rows| Section {
            title,
            headings,
            rows,
        };
        let fixed = |it: &Entry| {
            vec![
                it.rule.to_string(),
                it.message.clone() + &roots(it.roots.iter()),
            ]
        };
        let first = vec![
            section(
                "Budgets",
                &["Budget", "Claimed", "Moved by"],
                budgets.iter().map(budget_row).collect(),
            ),
            section(
                "Autoscalers",
                &["Autoscaler", "Change"],
                autoscalers.iter().map(autoscaler_row).collect(),
            ),
        ];
        let last = vec![
            section(
                "Fixed",
                &["Rule", "Finding"],
                self.fixed.iter().map(fixed).unique().collect(),
            ),
            section(
                "Loosens the checks",
                &["What"],
                waivers.iter().map(|it| vec![it.message.clone()]).collect(),
            ),
            section(
                "Not read",
                &["What"],
                not_read.iter().map(not_read_row).collect(),
            ),
        ];
        [first, last].map(|all| all.into_iter().filter(|it| !it.rows.is_empty()).collect())
    }

    /// The last line of the text, and the first of the Markdown.
    pub(super) fn verdict(&self, report: &Report) -> String {
        let base = &self.base[..self.base.len().min(7)];
        let summary = &report.summary;
        let mut parts = vec![
            count(summary.errors, "new error"),
            count(summary.warnings, "new warning"),
        ];
        if !self.fixed.is_empty() {
            parts.push(format!("{} fixed", self.fixed.len()));
        }
        if summary.read_errors > 0 {
            parts.push(count(summary.read_errors, "read error"));
        }
        if report.fails_on_unjudged {
            parts.push(format!(
                "{} not read",
                count(report.unjudged().count(), "autoscaler")
            ));
        }
        let is_quiet =
            report.findings.is_empty() && report.errors.is_empty() && !report.fails_on_unjudged;
        if is_quiet && self.changes.is_empty() && self.fixed.is_empty() {
            return format!("No change to scaling since {base}.");
        }
        format!("Since {base}: {}.", parts.join(", "))
    }

    pub(super) fn write_text(
        &self,
        report: &Report,
        style: Style,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let write = |sections: &[Section], out: &mut dyn Write| {
            sections.iter().try_for_each(|section| {
                let lines = table::lines(&section.rows).join("\n  ");
                writeln!(out, "{}\n  {lines}\n", section.title)
            })
        };
        let [first, last] = self.sections();
        write(&first, out)?;
        let notes = terminal::write_findings(report, style, out)?;
        write(&last, out)?;
        if style.explain_unchecked {
            terminal::write_unchecked(report, true, out)?;
        }
        terminal::write_notes(report, notes, out)?;
        if report.fails_on_unjudged {
            terminal::write_coverage(report, out)?;
        }
        writeln!(out, "{}", self.verdict(report))
    }

    pub(super) fn write_markdown(
        &self,
        report: &Report,
        style: Style,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let (warnings, notes) =
            repeats::warnings(&report.findings, &report.rules, style.all_warnings);
        let findings = markdown::rows(report, &report.findings, &warnings, style.explain_unchecked);
        let findings = findings.into_iter().filter(|row| row.severity != "note");
        let findings = Section {
            title: "New findings",
            headings: &["Severity", "Rule", "Where", "Finding"],
            rows: findings
                .map(|row| vec![row.severity.into(), row.rule.into(), row.location, row.text])
                .collect(),
        };
        let notes = Section {
            title: "Notes",
            headings: &["What"],
            rows: notes.into_iter().map(|note| vec![note]).collect(),
        };
        let [first, last] = self.sections();
        let all = first
            .into_iter()
            .chain([findings])
            .chain(last)
            .chain([notes]);
        let sections: Vec<_> = all.filter(|it| !it.rows.is_empty()).collect();
        let lines: Vec<Vec<_>> = sections
            .iter()
            .map(|it| it.rows.iter().map(|row| markdown_row(row)).collect())
            .collect();

        writeln!(out, "**scaleguard:** {}", self.verdict(report))?;
        let room = room_for_each(
            lines
                .iter()
                .map(|it| it.iter().map(String::len).sum())
                .collect(),
        );
        for (section, lines) in sections.iter().zip(&lines) {
            writeln!(out, "\n### {}\n", section.title)?;
            if section.headings.len() > 1 {
                writeln!(
                    out,
                    "| {} |\n{}|",
                    section.headings.join(" | "),
                    "|---".repeat(section.headings.len())
                )?;
            }
            let mut used = 0;
            let fits = |line: &&String| {
                used += line.len();
                used <= room
            };
            let shown: Vec<_> = lines.iter().take_while(fits).collect();
            write!(out, "{}", shown.iter().join(""))?;
            if shown.len() < lines.len() {
                let more = lines.len() - shown.len();
                writeln!(
                    out,
                    "\n{more} more left out, to fit in a comment. `--format text` shows all."
                )?;
            }
        }
        Ok(())
    }
}

/// The bytes that any one section may take, so that a long one leaves the short ones whole.
fn room_for_each(mut sizes: Vec<usize>) -> usize {
    sizes.sort_unstable();
    let mut left = LONGEST_COMMENT - RESERVED;
    for (position, size) in sizes.iter().enumerate() {
        let share = left / (sizes.len() - position);
        if *size > share {
            return share;
        }
        left -= size;
    }
    usize::MAX
}

fn markdown_row(cells: &[String]) -> String {
    let cell = |text: &String| {
        text::clip(text, LONGEST_CELL)
            .split(" -> ")
            .map(escape)
            .join(" -> ")
    };
    match cells {
        [only] => format!("- {}\n", cell(only)),
        _ => format!("| {} |\n", cells.iter().map(cell).join(" | ")),
    }
}

fn roots(names: impl Iterator<Item = impl ToString>) -> String {
    let names: Vec<_> = names.map(|name| name.to_string()).collect();
    match &names[..] {
        [] => String::new(),
        [only] => format!(" (in {only})"),
        [first, rest @ ..] => format!(" (in {first} and {} more)", rest.len()),
    }
}

/// `orders-db, prod-eu: 270 -> 370 of 427 connections`, a bar, and who moved it.
fn budget_row(budget: &BudgetChange) -> Vec<String> {
    let BudgetChange {
        name,
        unit,
        before,
        after,
        claimable,
        ..
    } = budget;
    let place = budget
        .cluster
        .as_ref()
        .map_or(String::new(), |it| format!(", {it}"));
    let at_least = if budget.is_partial { "at least " } else { "" };
    let mut amounts = format!("{name}{place}: {before} -> {at_least}{after} of {claimable} {unit}");
    if after > claimable {
        amounts += &format!(", {} over", after - claimable);
    }
    let consumers = budget.consumers.iter().take(CONSUMERS_SHOWN);
    let mut causes: Vec<_> = consumers
        .map(|it| format!("{} {} -> {}", it.object, it.before, it.after))
        .collect();
    if budget.consumers.len() > CONSUMERS_SHOWN {
        causes.push(format!("{} more", budget.consumers.len() - CONSUMERS_SHOWN));
    }
    if budget.claimable_before != *claimable {
        causes.push(format!(
            "its limit {} -> {claimable}",
            budget.claimable_before
        ));
    }
    vec![amounts, bar(budget), causes.join(", ")]
}

/// What was claimed and still is, what the change adds, and what is free.
fn bar(budget: &BudgetChange) -> String {
    let width = |amount: i128| {
        let share = amount
            .saturating_mul(BAR_WIDTH)
            .checked_div(budget.claimable);
        share.unwrap_or(0).clamp(0, BAR_WIDTH) as usize
    };
    let (kept, all) = (width(budget.before.min(budget.after)), width(budget.after));
    "█".repeat(kept) + &"▓".repeat(all - kept) + &"░".repeat(BAR_WIDTH as usize - all)
}

fn autoscaler_row(autoscaler: &AutoscalerChange) -> Vec<String> {
    let shown = |value: &Json| match value {
        Json::Null => "unset".into(),
        Json::String(text) => one_line(text),
        other => other.to_string(),
    };
    let field = |FieldChange {
                     name,
                     before,
                     after,
                 }: &FieldChange| match autoscaler.change {
        Change::Added => format!("{name} {}", shown(after)),
        Change::Removed => format!("{name} {}", shown(before)),
        Change::Changed => format!("{name} {} -> {}", shown(before), shown(after)),
    };
    let word = match autoscaler.change {
        Change::Added => Some("added".into()),
        Change::Removed => Some("removed".into()),
        Change::Changed => None,
    };
    let change = word
        .into_iter()
        .chain(autoscaler.fields.iter().map(field))
        .join(", ");
    vec![
        autoscaler.object.to_string() + &roots(autoscaler.roots.iter()),
        change,
    ]
}

fn not_read_row(
    NotRead {
        name,
        reason,
        is_in_base,
    }: &NotRead,
) -> Vec<String> {
    vec![match is_in_base {
        true => {
            format!(
                "{name} could not be read in the base, so everything in it counts as new: {reason}"
            )
        }
        false => format!("{name} changed, but could not be checked: {reason}"),
    }]
}
