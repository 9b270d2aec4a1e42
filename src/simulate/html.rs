//! A simulation as one HTML file with no scripts and no outside resources.

use super::figures;
use super::replay::{Run, SyncRecord};
use super::simulation::{EXACT, LoadRuns, Simulation};
use super::suggest::Suggestion;
use crate::model::Seconds;
use crate::text;

const STYLE: &str = "body{font:15px/1.45 system-ui,sans-serif;color:#1d2433;background:#fff;max-width:1100px;margin:2em auto;padding:0 1em}\
h2{margin:1.6em 0 .3em}h3{margin:.3em 0;font-size:1em}.runs{display:flex;flex-wrap:wrap;gap:2em}.run{flex:1 1 420px;max-width:720px}\
svg{width:100%}text{font-size:11px;fill:#556}td{padding:0 1.5em 0 0}pre{background:#f3f5f9;padding:1em}.failed{color:#b3261e;margin:.2em 0}\
.grid{stroke:#e3e7ee}.replicas{fill:#c5d8f5;background:#c5d8f5}.warm{fill:#5b8fd9;background:#5b8fd9}\
.demand{fill:none;stroke:#d9480f;stroke-width:1.6;background:#d9480f}.key.demand{height:2px;vertical-align:middle}.key{display:inline-block;width:1.4em;height:.7em;margin:0 .4em 0 1em}";
const PLOT_WIDTH: f64 = 480.0;
const PLOT_HEIGHT: f64 = 180.0;
/// The parts that each axis is divided into.
const DIVISIONS: i32 = 4;

pub fn render(simulation: &Simulation) -> String {
    let title = text::html(&simulation.autoscaler);
    let mut html = format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\"><title>{title}</title><style>{STYLE}</style>\n\
         <h1>{title}</h1><p>Replicas over time:<span class=\"key warm\"></span>warm pods<span class=\"key replicas\"></span>starting or Pending\
         <span class=\"key demand\"></span>demand, in replicas at the target</p>\n"
    );
    for failure in &simulation.failures {
        html += &format!("<p class=\"failed\">Failed: {}</p>\n", text::html(failure));
    }
    if let Some(suggestion) = &simulation.suggestion {
        html += &suggestion_section(suggestion);
    }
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

fn suggestion_section(suggestion: &Suggestion) -> String {
    let mut html = format!(
        "<h2>Suggestion</h2><p>{}</p>\n",
        text::html(&suggestion.summary)
    );
    let yaml: Vec<_> = suggestion.yaml().lines().map(text::html).collect();
    if !yaml.is_empty() {
        html += &format!("<pre>{}</pre>\n", yaml.join("\n"));
    }
    html
}

fn load_section(load: &LoadRuns) -> String {
    let highest = load
        .runs()
        .flat_map(|run| &run.timeline)
        .map(|sync| sync.demand.max(sync.replicas as f64))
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

struct Chart<'a> {
    timeline: &'a [SyncRecord],
    /// The time at the right edge.
    duration: Seconds,
    /// The replica count at the upper edge.
    top: f64,
}

impl Chart<'_> {
    fn new(run: &Run, top: f64) -> Chart<'_> {
        Chart {
            timeline: &run.timeline,
            duration: run.timeline.last().map_or(1, |sync| sync.seconds.max(1)),
            top,
        }
    }

    fn svg(&self) -> String {
        format!(
            "<svg viewBox=\"-36 -10 {} {}\" role=\"img\" aria-label=\"Replicas and demand over time\">{}\
             <path class=\"replicas\" d=\"{}V{PLOT_HEIGHT}H0\"/>\
             <path class=\"warm\" d=\"{}V{PLOT_HEIGHT}H0\"/>\
             <path class=\"demand\" d=\"{}\"/></svg>",
            PLOT_WIDTH + 56.0,
            PLOT_HEIGHT + 34.0,
            self.axes(),
            self.step_line(|sync| sync.replicas as f64),
            self.step_line(|sync| sync.warm as f64),
            self.step_line(|sync| sync.demand)
        )
    }

    /// The grid lines, and the labels of both axes.
    fn axes(&self) -> String {
        let mut svg = String::new();
        for tick in 0..=DIVISIONS {
            let share = f64::from(tick) / f64::from(DIVISIONS);
            let x = PLOT_WIDTH * share;
            let y = PLOT_HEIGHT * (1.0 - share);
            let replicas = self.top * share;
            let time = text::duration(self.duration * i64::from(tick) / i64::from(DIVISIONS));
            svg += &format!(
                "<path class=\"grid\" d=\"M0 {y}H{PLOT_WIDTH}\"/>\
                 <text x=\"-6\" y=\"{}\" text-anchor=\"end\">{replicas}</text>\
                 <text x=\"{x}\" y=\"{}\" text-anchor=\"middle\">{time}</text>",
                y + 4.0,
                PLOT_HEIGHT + 16.0
            );
        }
        svg
    }

    /// The path of a line that holds each value until the next.
    fn step_line(&self, value: fn(&SyncRecord) -> f64) -> String {
        let x = |sync: &SyncRecord| sync.seconds as f64 / self.duration as f64 * PLOT_WIDTH;
        let y = |sync: &SyncRecord| PLOT_HEIGHT * (1.0 - value(sync) / self.top);
        let mut changes = self.timeline.to_vec();
        changes.dedup_by(|a, b| value(a) == value(b));

        let mut path = format!("M0 {:.1}", changes.first().map_or(PLOT_HEIGHT, y));
        for sync in &changes {
            path += &format!("H{:.1}V{:.1}", x(sync), y(sync));
        }
        path + &format!("H{PLOT_WIDTH}")
    }
}
