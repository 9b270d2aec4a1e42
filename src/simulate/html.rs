//! A simulation as one HTML file with no scripts and no outside resources.

use super::chart::{Chart, DIVISIONS};
use super::figures;
use super::replay::Run;
use super::simulation::{EXACT, LoadRuns, Simulation};
use crate::report::html_table;
use crate::text;

pub(super) const STYLE: &str = "body{font:15px/1.45 system-ui,sans-serif;color:#1d2433;background:#fff;max-width:1100px;margin:2em auto;padding:0 1em}\
h2{margin:1.6em 0 .3em}h3{margin:.3em 0;font-size:1em}.runs{display:flex;flex-wrap:wrap;gap:2em}.run{flex:1 1 420px;max-width:720px}\
svg{width:100%}text{font-size:11px;fill:#556}td{padding:0 1.5em 0 0}pre{background:#f3f5f9;padding:1em}.failed{color:#b3261e;margin:.2em 0}\
.grid{stroke:#e3e7ee}.replicas{fill:#c5d8f5;background:#c5d8f5}.warm{fill:#5b8fd9;background:#5b8fd9}\
.demand{fill:none;stroke:#d9480f;stroke-width:1.6;background:#d9480f}.key.demand{height:2px;vertical-align:middle}.key{display:inline-block;width:1.4em;height:.7em;margin:0 .4em 0 1em}\
.overload{fill:#e5383b40;background:#e5383b40}.real{fill:none;stroke:#1d2433;stroke-width:1.2}.key.real{height:0;border-top:2px solid #1d2433;vertical-align:middle}\
.ceiling{stroke:#7b2cbf;stroke-width:1.5;stroke-dasharray:6 3}.key.ceiling{height:0;border-top:2px dashed #7b2cbf;vertical-align:middle}.limit{fill:#7b2cbf;font-weight:700}\
th{text-align:left;padding-right:1.5em;font-size:.75em;color:#556;text-transform:uppercase}pre{white-space:pre-wrap;overflow-wrap:anywhere}";

pub fn render(simulation: &Simulation) -> String {
    let title = text::html(&simulation.autoscaler);
    let mut html = format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\"><title>{title}</title><style>{STYLE}</style>\n\
         <h1>{title}</h1>{}\n",
        html_table(&overview(simulation))
    );
    for failure in &simulation.failures {
        html += &format!("<p class=\"failed\">Failed: {}</p>\n", text::html(failure));
    }
    if let Some(error) = &simulation.model_error {
        html += &format!("<p>{}</p>\n", text::html(&error.in_words));
    }
    html += &suggestion_section(simulation);
    html += &legend(simulation);
    for load in &simulation.loads {
        html += &load_section(load);
    }
    html += &format!(
        "<h2>What is exact, and what is assumed</h2><p>{}</p><p>Assumed:</p><ul>",
        text::html(EXACT)
    );
    for assumption in &simulation.assumptions {
        html += &format!("<li>{}", text::html(assumption));
    }
    html + "</ul></html>\n"
}

/// One row for each run. The first row is the heading.
fn overview(simulation: &Simulation) -> Vec<Vec<String>> {
    let mut rows = vec![vec!["load".to_owned()]];
    for load in &simulation.loads {
        for run in load.runs() {
            let mut row = vec![if load.against.is_some() {
                format!("{}: {}", run.load, run.variant)
            } else {
                run.load.clone()
            }];
            for figure in figures::of(run) {
                if !rows[0].contains(&figure.name) {
                    rows[0].push(figure.name.clone());
                }
                row.resize(row.len().max(rows[0].len()), String::new());
                if let Some(column) = rows[0].iter().position(|name| *name == figure.name) {
                    row[column] = figure.value;
                }
            }
            rows.push(row);
        }
    }
    rows
}

fn legend(simulation: &Simulation) -> String {
    let has_a_budget = simulation
        .loads
        .iter()
        .flat_map(LoadRuns::runs)
        .any(|run| run.ceiling.is_some());
    let keys = [
        (true, "warm", "warm pods"),
        (true, "replicas", "starting or Pending"),
        (true, "demand", "demand, in replicas at the target"),
        (true, "overload", "overloaded"),
        (has_a_budget, "ceiling", "the budget's ceiling"),
        (simulation.model_error.is_some(), "real", "real replicas"),
    ];
    let shown = keys.iter().filter(|(is_shown, ..)| *is_shown);
    format!(
        "<p>{}</p>\n",
        shown
            .map(|(_, class, meaning)| format!("<span class=\"key {class}\"></span>{meaning}"))
            .collect::<String>()
    )
}

fn suggestion_section(simulation: &Simulation) -> String {
    let Some(suggestion) = &simulation.suggestion else {
        return String::new();
    };
    let mut html = format!(
        "<h2>Suggestion</h2>{}<p>{}</p>\n",
        html_table(&suggestion.rows()),
        text::html(&suggestion.summary)
    );
    for finding in &suggestion.remaining_findings {
        html += &format!("<p>It leaves {}</p>\n", text::html(finding));
    }
    let lines: Vec<_> = simulation
        .patch_lines()
        .iter()
        .map(|line| text::html(line))
        .collect();
    if !lines.is_empty() {
        html += &format!("<pre>{}</pre>\n", lines.join("\n"));
    }
    html
}

fn load_section(load: &LoadRuns) -> String {
    let highest = load
        .runs()
        .flat_map(|run| &run.timeline)
        .map(|sync| {
            sync.demand
                .max(sync.replicas.max(sync.real_replicas.unwrap_or(0)) as f64)
        })
        .fold(1.0, f64::max);
    // Rounded up so that every grid line is at a whole number.
    let top = (highest / f64::from(DIVISIONS)).ceil() * f64::from(DIVISIONS);

    let mut html = format!(
        "<h2>{}</h2><div class=\"runs\">\n",
        text::html(&load.main.load)
    );
    for run in load.runs() {
        html += &format!(
            "<div class=\"run\"><h3>{}</h3>{}<table>{}</table></div>\n",
            text::html(&run.variant),
            Chart::new(run, top).svg(),
            figure_rows(run)
        );
    }
    html + "</div>\n"
}

fn figure_rows(run: &Run) -> String {
    let mut html = String::new();
    for figure in figures::of(run) {
        let class = if figure.is_over_budget {
            " class=\"failed\""
        } else {
            ""
        };
        html += &format!(
            "<tr{class}><td>{}<td>{}",
            text::html(&figure.name),
            text::html(&figure.value)
        );
    }
    html
}
