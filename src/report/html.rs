//! One HTML page for a repository or a cluster, with no scripts and no outside resources.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::fleet::Fleet;
use super::groups::GroupBy;
use super::types::{Entry, Group, Report};
use super::{html_budget, repeats, terminal};
use crate::budgets::exemptions;
use crate::rules::finding::Severity;
use crate::text::{self, count, html};

pub fn write(
    report: &Report,
    fleet: &Fleet,
    group_by: Option<&GroupBy>,
    out: &mut dyn Write,
) -> io::Result<()> {
    // The page always has a table by rule.
    let by_team = group_by
        .filter(|by| **by != GroupBy::Rule)
        .cloned()
        .unwrap_or_else(|| GroupBy::teams_of(fleet));
    let teams = by_team.groups(&report.findings, fleet);
    let rules = GroupBy::Rule.groups(&report.findings, fleet);
    let sections = [
        (
            "budgets",
            "Budgets",
            or_none(
                fleet.budgets().iter().map(html_budget::bar).collect(),
                "No budget is declared.",
            ),
        ),
        (
            "findings",
            "Findings",
            or_none(findings(report, &teams), "There are none."),
        ),
        ("exemptions", "Exemptions", exemptions_table(fleet)),
        ("coverage", "Coverage", coverage(report)),
    ];
    writeln!(
        out,
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>scaleguard report</title><style>\n{}</style>\n<h1>scaleguard report</h1>\n<p class=\"soft\">{}</p>",
        include_str!("html.css"),
        html(&terminal::summary_line(report))
    )?;
    if let Some(policy) = &report.policy {
        writeln!(out, "<p class=\"soft\">Policy: {}</p>", html(policy))?;
    }
    let links: String = sections
        .iter()
        .map(|(id, title, _)| format!("<a href=\"#{id}\">{title}</a>"))
        .collect();
    writeln!(out, "<nav>{links}</nav>\n{}", tiles(report, fleet))?;
    writeln!(
        out,
        "<div class=\"columns\">{}{}</div>",
        counts(&by_team, &teams),
        counts(&GroupBy::Rule, &rules)
    )?;
    for (id, title, body) in sections {
        writeln!(out, "<h2 id=\"{id}\">{title}</h2>\n{body}")?;
    }
    writeln!(out, "</html>")
}

fn or_none(body: String, none: &str) -> String {
    if body.is_empty() {
        format!("<p class=\"soft\">{none}</p>")
    } else {
        body
    }
}

/// `class` colours a number that is not 0.
fn number(number: usize, class: &str) -> String {
    format!(
        "<b class=\"{}\">{number}</b>",
        if number == 0 { "soft" } else { class }
    )
}

fn tiles(report: &Report, fleet: &Fleet) -> String {
    let summary = &report.summary;
    let tiles = [
        (fleet.autoscalers().count(), "", "Autoscalers checked"),
        (summary.errors, "error", "Errors"),
        (summary.warnings, "warning", "Warnings"),
        (summary.exempted, "", "Exempted"),
        (summary.unchecked, "", "Unchecked"),
        (
            report.unjudged().count() + summary.read_errors,
            "error",
            "Not read",
        ),
    ];
    let tiles: String = tiles
        .iter()
        .map(|(count, class, what)| format!("<div>{}{what}</div>", number(*count, class)))
        .collect();
    format!("<div class=\"tiles\">{tiles}</div>")
}

fn counts(by: &GroupBy, groups: &[Group]) -> String {
    let mut rows = String::new();
    for (position, group) in groups.iter().enumerate() {
        let mut key = html(&group.key);
        if *by != GroupBy::Rule && !group.findings.is_empty() {
            key = format!("<a href=\"#group-{position}\">{key}</a>");
        }
        rows += &format!(
            "<tr><td>{key}<td>{}<td>{}<td>{}\n",
            number(group.errors, "error"),
            number(group.warnings, "warning"),
            group.autoscalers
        );
    }
    let heading = heading(&by.rows(&[])[0]);
    format!(
        "<section><h2>By {}</h2><div class=\"scrolls\"><table class=\"counts\">{heading}{rows}</table></div></section>",
        html(&by.to_string())
    )
}

fn heading(cells: &[String]) -> String {
    format!(
        "<tr>{}\n",
        cells
            .iter()
            .map(|cell| format!("<th>{}", html(cell)))
            .collect::<String>()
    )
}

/// The first row is the heading.
pub fn table(rows: &[Vec<String>]) -> String {
    let [first, rest @ ..] = rows else {
        return String::new();
    };
    if rest.is_empty() {
        return String::new();
    }
    let row = |cells: &Vec<String>| {
        format!(
            "<tr>{}\n",
            cells
                .iter()
                .map(|cell| format!("<td>{}", html(cell)))
                .collect::<String>()
        )
    };
    format!(
        "<div class=\"scrolls\"><table>{}{}</table></div>",
        heading(first),
        rest.iter().map(row).collect::<String>()
    )
}

/// A small report is shown whole. In a large one, each group and rule opens on a click.
fn findings(report: &Report, groups: &[Group]) -> String {
    let open = if report.findings.len() <= 30 {
        " open"
    } else {
        ""
    };
    let mut page = String::new();
    for (position, group) in groups
        .iter()
        .enumerate()
        .filter(|(_, group)| !group.findings.is_empty())
    {
        let mut by_rule = BTreeMap::<_, Vec<&Entry>>::new();
        for entry in group
            .findings
            .iter()
            .map(|position| &report.findings[*position])
        {
            by_rule
                .entry((entry.severity != Severity::Error, &entry.rule))
                .or_default()
                .push(entry);
        }
        // A link to something inside a closed `details` opens it.
        page += &format!(
            "<details class=\"group\"{open}><summary><b>{}</b> <span class=\"soft\">{}, {}</span></summary><div id=\"group-{position}\">\n",
            html(&group.key),
            count(group.errors, "error"),
            count(group.warnings, "warning")
        );
        for ((_, rule), entries) in by_rule {
            let severity = entries[0].severity.word();
            let summary = report
                .rules
                .get(rule)
                .map_or("", |rule| report.rules.summary(rule));
            page += &format!(
                "<details{open}><summary><b class=\"{severity}\">{}</b> {} <small>{}</small></summary><table>\n{}</table></details>\n",
                count(entries.len(), severity),
                html(rule),
                html(&summary.replace('`', "")),
                entries
                    .iter()
                    .map(|entry| finding(entry))
                    .collect::<String>()
            );
        }
        page += "</div></details>\n";
    }
    page
}

fn finding(entry: &Entry) -> String {
    let roots = entry
        .roots_text()
        .map(|roots| format!("<br><small>{}</small>", html(&roots)));
    format!(
        "<tr><td>{}{}<td>{}<br><span class=\"soft\">Help: {}</span>\n",
        html(&entry.at.file_or_object()),
        roots.unwrap_or_default(),
        html(&entry.message),
        html(&entry.help)
    )
}

fn exemptions_table(fleet: &Fleet) -> String {
    or_none(
        table(&exemptions::rows(&fleet.exemptions())),
        "There are none.",
    )
}

fn coverage(report: &Report) -> String {
    let judged = report
        .coverage_text
        .clone()
        .unwrap_or("Checked every autoscaler that could be read from the cluster".into());
    let mut missed = vec![vec!["NOT READ".into(), "WHY".into()]];
    missed.extend(
        report
            .errors
            .iter()
            .map(|error| vec![error.place(), error.message.clone()]),
    );
    for (entry, why_not) in report.unjudged() {
        missed.push(vec![
            format!("{}:{}", entry.file, entry.line),
            entry.in_a_line(why_not),
        ]);
    }

    let mut unchecked = vec![
        ["UNCHECKED RULE", "OBJECTS", "WHY"]
            .map(String::from)
            .to_vec(),
    ];
    let reasons = report
        .unchecked
        .iter()
        .map(|entry| (&entry.rule, entry.reason.to_string()));
    for (rule, mut reasons) in repeats::by_cause(reasons) {
        let objects = reasons.len();
        reasons.sort();
        reasons.dedup();
        unchecked.push(vec![
            rule.to_string(),
            objects.to_string(),
            text::first_few(&reasons),
        ]);
    }
    format!(
        "<p>{judged}.</p>{}<p></p>{}",
        table(&missed),
        table(&unchecked)
    )
}
