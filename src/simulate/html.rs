//! A simulation as one HTML file with no scripts and no outside resources.

use super::replay::{Point, Run};
use super::{EXACT, OVER_BUDGET, Simulation};
use crate::text;

const STYLE: &str = "body{font:15px/1.45 system-ui,sans-serif;color:#1d2433;background:#fff;max-width:1100px;margin:2em auto;padding:0 1em}\
h2{margin:1.6em 0 .3em}h3{margin:.3em 0;font-size:1em}.runs{display:flex;flex-wrap:wrap;gap:2em}.run{flex:1 1 420px;max-width:720px}\
svg{width:100%}text{font-size:11px;fill:#556}td{padding:0 1.5em 0 0}pre{background:#f3f5f9;padding:1em}.failed{color:#b3261e;margin:.2em 0}\
.grid{stroke:#e3e7ee}.replicas{fill:#c5d8f5;background:#c5d8f5}.warm{fill:#5b8fd9;background:#5b8fd9}\
.demand{fill:none;stroke:#d9480f;stroke-width:1.6;background:#d9480f}.key.demand{height:2px;vertical-align:middle}.key{display:inline-block;width:1.4em;height:.7em;margin:0 .4em 0 1em}";
const PLOT: (f64, f64) = (480.0, 180.0);

fn escaped(text: &str) -> String {
    text::one_line(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

pub fn render(simulation: &Simulation) -> String {
    let title = escaped(&simulation.autoscaler);
    let mut html = format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\"><title>{title}</title><style>{STYLE}</style>\n\
         <h1>{title}</h1><p>Replicas over time:<span class=\"key warm\"></span>warm pods<span class=\"key replicas\"></span>starting or Pending\
         <span class=\"key demand\"></span>demand, in replicas at the target</p>\n"
    );
    html.extend(
        simulation
            .failures
            .iter()
            .map(|failure| format!("<p class=\"failed\">Failed: {}</p>\n", escaped(failure))),
    );
    if let Some(suggestion) = &simulation.suggestion {
        let yaml: Vec<_> = suggestion.yaml().lines().map(escaped).collect();
        html += &format!(
            "<h2>Suggestion</h2><p>{}</p>\n",
            escaped(&suggestion.summary)
        );
        html.extend((!yaml.is_empty()).then(|| format!("<pre>{}</pre>\n", yaml.join("\n"))));
    }
    for runs in simulation.by_load() {
        let top = runs
            .iter()
            .flat_map(|run| &run.timeline)
            .map(|point| point.demand.max(point.replicas as f64))
            .fold(1.0, f64::max);
        html += &format!("<h2>{}</h2><div class=\"runs\">\n", escaped(&runs[0].load));
        for run in runs {
            let figures: String = run
                .figures()
                .iter()
                .map(|(name, value)| {
                    let class = if value.ends_with(OVER_BUDGET) {
                        " class=\"failed\""
                    } else {
                        ""
                    };
                    format!("<tr{class}><td>{}<td>{}", escaped(name), escaped(value))
                })
                .collect();
            html += &format!(
                "<div class=\"run\"><h3>{}</h3>{}<table>{figures}</table></div>\n",
                escaped(&run.variant),
                chart(run, (top / 4.0).ceil() * 4.0)
            );
        }
        html += "</div>\n";
    }
    let assumptions: String = simulation
        .assumptions
        .iter()
        .map(|line| format!("<li>{}", escaped(line)))
        .collect();
    html + &format!(
        "<h2>What is exact, and what is assumed</h2><p>{}</p><p>Assumed:</p><ul>{assumptions}</ul></html>\n",
        escaped(EXACT)
    )
}

fn chart(run: &Run, top: f64) -> String {
    let ((width, height), lasts) = (
        PLOT,
        run.timeline.last().map_or(1, |point| point.seconds.max(1)),
    );
    let steps = |value: fn(&Point) -> f64| {
        let mut changes = run.timeline.clone();
        changes.dedup_by(|a, b| value(a) == value(b));
        let moves = changes.iter().map(|point| {
            format!(
                "H{:.1}V{:.1}",
                point.seconds as f64 / lasts as f64 * width,
                height * (1.0 - value(point) / top)
            )
        });
        let start = changes
            .first()
            .map_or(height, |point| height * (1.0 - value(point) / top));
        format!("M0 {start:.1}{}H{width}", moves.collect::<String>())
    };
    let axes = (0..=4).map(|tick| {
        let share = f64::from(tick) / 4.0;
        let (x, y, time) = (width * share, height * (1.0 - share), text::duration(lasts * i64::from(tick) / 4));
        format!(
            "<path class=\"grid\" d=\"M0 {y}H{width}\"/><text x=\"-6\" y=\"{}\" text-anchor=\"end\">{}</text><text x=\"{x}\" y=\"{}\" text-anchor=\"middle\">{time}</text>",
            y + 4.0,
            top * share,
            height + 16.0
        )
    });
    format!(
        "<svg viewBox=\"-36 -10 {} {}\" role=\"img\" aria-label=\"Replicas and demand over time\">{}<path class=\"replicas\" d=\"{}V{height}H0\"/><path class=\"warm\" d=\"{}V{height}H0\"/><path class=\"demand\" d=\"{}\"/></svg>",
        width + 56.0,
        height + 34.0,
        axes.collect::<String>(),
        steps(|point| point.replicas as f64),
        steps(|point| point.ready as f64),
        steps(|point| point.demand)
    )
}
