//! Searches `behavior` for the mildest change that stops the flapping.

use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use super::load::Load;
use super::replay::{Run, replay};
use super::subject::Subject;
use crate::model::Seconds;
use crate::model::autoscaler::{Behavior, RatePolicy, Scaling, Select, Step};
use crate::text::count;

const DOWN_WINDOWS: [Seconds; 10] = [60, 120, 180, 300, 420, 600, 900, 1200, 1800, 3600];
const UP_WINDOWS: [Seconds; 2] = [60, 120];
const DOWN_STEPS: [Step; 2] = [Step::Percent(50), Step::Pods(1)];

#[derive(Debug, Serialize)]
pub struct Suggestion {
    pub summary: String,
    /// `None` where no change is needed, or none helps.
    pub behavior: Option<Value>,
}

/// Going up and coming down again is one change of direction, and no flapping.
fn flapping(runs: &[Run]) -> usize {
    runs.iter().map(|run| run.reversals.saturating_sub(1)).sum()
}

fn candidates(subject: &Subject) -> Vec<Behavior> {
    let own = subject
        .autoscaler
        .behavior
        .as_deref()
        .cloned()
        .unwrap_or_default();
    let window = own.down.window.unwrap_or(subject.cluster.default_window);
    let longer = |own: Seconds, windows: &[Seconds]| {
        [own]
            .into_iter()
            .chain(windows.iter().copied().filter(|window| *window > own))
            .collect::<Vec<_>>()
    };
    let throttled = DOWN_STEPS.map(|step| Scaling {
        policies: vec![RatePolicy { step, period: 60 }],
        select: Select::Max,
        ..own.down.clone()
    });
    let mut all = Vec::new();
    for up in longer(own.up.window.unwrap_or(0), &UP_WINDOWS) {
        for down in [&own.down].into_iter().chain(&throttled) {
            let with = |window| Behavior {
                up: Scaling {
                    window: Some(up),
                    ..own.up.clone()
                },
                down: Scaling {
                    window: Some(window),
                    ..down.clone()
                },
            };
            all.extend(longer(window, &DOWN_WINDOWS).into_iter().map(with));
        }
    }
    all
}

pub fn suggest(subject: &Subject, loads: &[Load]) -> Suggestion {
    let run_all = |subject: &Subject| {
        loads
            .iter()
            .map(|load| Run {
                timeline: Vec::new(),
                ..replay(subject, load, "")
            })
            .collect::<Vec<_>>()
    };
    let (now, pod_hours) = (run_all(subject), |runs: &[Run]| {
        runs.iter().map(|run| run.pod_hours).sum::<f64>()
    });
    if flapping(&now) == 0 {
        return Suggestion {
            summary: "It does not flap under this load, so no change is needed.".into(),
            behavior: None,
        };
    }
    let tried = candidates(subject).into_par_iter().map(|behavior| {
        let mut changed = subject.clone();
        changed.autoscaler.behavior = Some(Box::new(behavior.clone()));
        (run_all(&changed), behavior)
    });
    let helps = |runs: &[Run]| {
        flapping(runs) < flapping(&now)
            && runs
                .iter()
                .zip(&now)
                .all(|(new, old)| new.overloaded_seconds <= old.overloaded_seconds)
    };
    // The mildest leaves scale-up alone, then the rate policies, and then costs the fewest pod-hours.
    let own = subject
        .autoscaler
        .behavior
        .as_deref()
        .cloned()
        .unwrap_or_default();
    let touches = |new: &Behavior| {
        (
            new.up.window.unwrap_or(0) != own.up.window.unwrap_or(0),
            new.down.policies != own.down.policies,
        )
    };
    let best = tried
        .collect::<Vec<_>>()
        .into_iter()
        .filter(|(runs, _)| helps(runs))
        .min_by_key(|(runs, behavior)| {
            (
                flapping(runs),
                touches(behavior),
                (pod_hours(runs) * 100.0) as i64,
            )
        });
    let Some((runs, behavior)) = best else {
        return Suggestion {
            summary: "No behavior that was tried lessens the flapping without more overload; raise the minimum instead.".into(),
            behavior: None,
        };
    };
    let changes = |runs: &[Run]| runs.iter().map(|run| run.reversals).sum::<usize>();
    let effect = if flapping(&runs) == 0 {
        "stops"
    } else {
        "lessens"
    };
    let summary = format!(
        "This {effect} the flapping ({}, from {}) with no more overload, for {:+.1} pod-hours.",
        count(changes(&runs), "direction change"),
        changes(&now),
        pod_hours(&runs) - pod_hours(&now)
    );
    let default = Behavior::default();
    let directions = [
        ("scaleUp", &behavior.up, &default.up),
        ("scaleDown", &behavior.down, &default.down),
    ];
    Suggestion {
        summary,
        behavior: Some(
            directions
                .into_iter()
                .filter(|(_, own, default)| own != default)
                .map(|(key, own, default)| (key, written(own, default)))
                .collect(),
        ),
    }
}

/// A direction as a manifest writes it, without its defaults.
fn written(scaling: &Scaling, default: &Scaling) -> Value {
    let policies = scaling.policies.iter().map(|policy| match policy.step {
        Step::Pods(value) => {
            json!({"type": "Pods", "value": value, "periodSeconds": policy.period})
        }
        Step::Percent(value) => {
            json!({"type": "Percent", "value": value, "periodSeconds": policy.period})
        }
    });
    let fields = [
        (
            "stabilizationWindowSeconds",
            scaling.window.map(Value::from),
        ),
        (
            "selectPolicy",
            (scaling.select != default.select).then(|| format!("{:?}", scaling.select).into()),
        ),
        (
            "policies",
            (scaling.policies != default.policies).then(|| policies.collect()),
        ),
        ("tolerance", scaling.tolerance.map(Value::from)),
    ];
    fields
        .into_iter()
        .filter_map(|(key, value)| Some((key, value?)))
        .collect()
}

impl Suggestion {
    pub fn yaml(&self) -> String {
        self.behavior
            .as_ref()
            .and_then(|behavior| serde_saphyr::to_string(&json!({"behavior": behavior})).ok())
            .unwrap_or_default()
    }
}
