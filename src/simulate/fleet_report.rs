//! The table of a fleet, for a terminal and as one HTML file.

use serde::Serialize;

use super::fleet::Row;
use super::html::STYLE;
use crate::budgets::table;
use crate::text::{self, count, one_line};

const HEADINGS: [&str; 9] = [
    "AUTOSCALER",
    "TROUBLE",
    "REPLICAS",
    "AT MAX",
    "AT MIN",
    "DIRECTION CHANGES",
    "CPU-HOURS",
    "CPU-HOURS AFTER",
    "CHANGE",
];
/// The last columns, which come with `--suggest`.
const OF_A_SUGGESTION: usize = 2;

const ROW_STYLE: &str = "body{max-width:1400px}table{border-collapse:collapse}td{border-top:1px solid #e3e7ee;padding:.3em 1em .3em 0}\
svg{width:200px;height:40px;display:block}svg path{vector-effect:non-scaling-stroke}.demand,.ceiling{stroke-width:1}";

#[derive(Serialize)]
pub struct FleetReport {
    pub version: u32,
    /// Such as `the last 7d`.
    pub load: String,
    pub autoscalers: Vec<Row>,
    /// The thresholds that were passed.
    pub failures: Vec<String>,
    #[serde(skip)]
    pub suggests: bool,
}

impl FleetReport {
    fn columns(&self) -> usize {
        HEADINGS.len() - if self.suggests { 0 } else { OF_A_SUGGESTION }
    }

    fn cells(&self, row: &Row) -> Vec<String> {
        let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".into());
        let percent =
            |share: Option<f64>| or_dash(share.map(|share| format!("{:.0}%", 100.0 * share)));
        let hours = |hours: Option<f64>| or_dash(hours.map(|hours| format!("{hours:.0}")));
        let mut cells = vec![
            row.id.path(),
            or_dash(Some(row.troubles.join(", ")).filter(|it| !it.is_empty())),
            format!("{}-{}", row.min_replicas, row.max_replicas),
            percent(row.share_at_maximum),
            percent(row.share_at_minimum),
            or_dash(row.direction_changes.map(|changes| changes.to_string())),
            hours(row.cpu_hours),
            hours(row.suggested.as_ref().and_then(|it| it.cpu_hours)),
            or_dash(row.suggested.as_ref().map(|it| it.in_words.clone())),
        ];
        cells.truncate(self.columns());
        cells
    }

    /// What stands below the table.
    fn notes(&self) -> Vec<String> {
        let rows = &self.autoscalers;
        let mut lines: Vec<_> = rows
            .iter()
            .filter_map(|row| Some(format!("{}: {}", row.id.path(), row.note.as_ref()?)))
            .collect();
        lines.extend(
            self.failures
                .iter()
                .map(|failure| format!("Failed: {failure}")),
        );
        let replayed = rows
            .iter()
            .filter(|row| row.direction_changes.is_some())
            .count();
        let troubled = rows.iter().filter(|row| !row.troubles.is_empty()).count();
        let mut summary = format!(
            "Replayed {replayed} of {} on {}; {troubled} with trouble.",
            count(rows.len(), "autoscaler"),
            self.load
        );
        let changes = rows.iter().filter(|row| row.suggested.is_some()).count();
        if changes > 0 {
            let now: f64 = rows.iter().filter_map(|row| row.cpu_hours).sum();
            let then: f64 = rows
                .iter()
                .filter_map(|row| {
                    row.suggested
                        .as_ref()
                        .map_or(row.cpu_hours, |it| it.cpu_hours)
                })
                .sum();
            summary += &format!(
                " With {}: {then:.0} CPU-hours, from {now:.0}.",
                count(changes, "change")
            );
        } else if self.suggests {
            summary += " No change is suggested.";
        } else if troubled > 0 {
            summary += " Add --suggest for the changes.";
        }
        lines.push(summary);
        lines
    }

    pub fn text(&self) -> String {
        let mut rows = vec![
            HEADINGS[..self.columns()]
                .iter()
                .map(|it| it.to_string())
                .collect(),
        ];
        rows.extend(self.autoscalers.iter().map(|row| self.cells(row)));
        let lines = table::lines(&rows).into_iter().chain([String::new()]);
        lines
            .chain(self.notes().iter().map(|line| one_line(line)))
            .map(|line| line + "\n")
            .collect()
    }

    pub fn html(&self) -> String {
        let title = text::html(&format!("Autoscalers on {}", self.load));
        let mut html = format!(
            "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\"><title>{title}</title><style>{STYLE}{ROW_STYLE}</style>\n\
             <h1>{title}</h1><p><span class=\"key warm\"></span>fewest replicas<span class=\"key replicas\"></span>most replicas<span class=\"key demand\"></span>demand, in replicas at the target<span class=\"key ceiling\"></span>the maximum</p>\n\
             <table><tr><th>{}<th>\n",
            HEADINGS[..self.columns()].join("<th>")
        );
        for row in &self.autoscalers {
            let cells: Vec<_> = self
                .cells(row)
                .iter()
                .map(|cell| text::html(cell))
                .collect();
            html += &format!("<tr><td>{}<td>{}\n", cells.join("<td>"), row.svg);
        }
        html += "</table>\n";
        for line in self.notes() {
            html += &format!("<p>{}</p>\n", text::html(&line));
        }
        html + "</html>\n"
    }
}
