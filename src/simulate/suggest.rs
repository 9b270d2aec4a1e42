//! Searches `behavior` for the mildest change that stops the flapping.

use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use super::load::Load;
use super::replay::replay;
use super::workload::SimulatedWorkload;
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

impl Suggestion {
    pub fn yaml(&self) -> String {
        let Some(behavior) = &self.behavior else {
            return String::new();
        };
        serde_saphyr::to_string(&json!({"behavior": behavior})).unwrap_or_default()
    }
}

/// How one behavior fares under all the loads.
#[derive(Default)]
struct Outcome {
    reversals: usize,
    /// The reversals after each load's first. Going up and coming down again is no flapping.
    flaps: usize,
    pod_hours: f64,
    /// One for each load.
    overloaded_seconds: Vec<Seconds>,
}

impl Outcome {
    fn of(workload: &SimulatedWorkload, loads: &[Load]) -> Outcome {
        let mut outcome = Outcome::default();
        for load in loads {
            let run = replay(workload, load, "");
            outcome.reversals += run.reversals;
            outcome.flaps += run.reversals.saturating_sub(1);
            outcome.pod_hours += run.pod_hours;
            outcome.overloaded_seconds.push(run.overloaded_seconds);
        }
        outcome
    }

    fn improves_on(&self, before: &Outcome) -> bool {
        let mut overload = self
            .overloaded_seconds
            .iter()
            .zip(&before.overloaded_seconds);
        self.flaps < before.flaps && overload.all(|(new, old)| new <= old)
    }
}

/// The least is the best. The fields are compared in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    flaps: usize,
    changes_scale_up: bool,
    changes_policies: bool,
    hundredths_of_pod_hours: i64,
}

impl Rank {
    fn of(behavior: &Behavior, outcome: &Outcome, current: &Behavior) -> Rank {
        Rank {
            flaps: outcome.flaps,
            changes_scale_up: behavior.up.window.unwrap_or(0) != current.up.window.unwrap_or(0),
            changes_policies: behavior.down.policies != current.down.policies,
            hundredths_of_pod_hours: (outcome.pod_hours * 100.0) as i64,
        }
    }
}

pub fn suggest(workload: &SimulatedWorkload, loads: &[Load]) -> Suggestion {
    let before = Outcome::of(workload, loads);
    if before.flaps == 0 {
        return Suggestion {
            summary: "It does not flap under this load, so no change is needed.".into(),
            behavior: None,
        };
    }

    let current = workload
        .autoscaler
        .behavior
        .as_deref()
        .cloned()
        .unwrap_or_default();
    let tried: Vec<_> = candidates(&current, workload.cluster.default_window)
        .into_par_iter()
        .map(|behavior| {
            let mut changed = workload.clone();
            changed.autoscaler.behavior = Some(Box::new(behavior.clone()));
            (behavior, Outcome::of(&changed, loads))
        })
        .collect();
    let best = tried
        .into_iter()
        .filter(|(_, outcome)| outcome.improves_on(&before))
        .min_by_key(|(behavior, outcome)| Rank::of(behavior, outcome, &current));
    let Some((behavior, after)) = best else {
        return Suggestion {
            summary: "No behavior that was tried lessens the flapping without more overload; raise the minimum instead.".into(),
            behavior: None,
        };
    };

    let effect = if after.flaps == 0 { "stops" } else { "lessens" };
    Suggestion {
        summary: format!(
            "This {effect} the flapping ({}, from {}) with no more overload, for {:+.1} pod-hours.",
            count(after.reversals, "direction change"),
            before.reversals,
            after.pod_hours - before.pod_hours
        ),
        behavior: Some(behavior_json(&behavior)),
    }
}

/// Every combination of a scale-up window, scale-down policies and a scale-down window. No window gets shorter.
fn candidates(current: &Behavior, default_window: Seconds) -> Vec<Behavior> {
    let up_windows = same_and_longer(current.up.window.unwrap_or(0), &UP_WINDOWS);
    let down_windows =
        same_and_longer(current.down.window.unwrap_or(default_window), &DOWN_WINDOWS);
    let mut scale_downs = vec![current.down.clone()];
    for step in DOWN_STEPS {
        scale_downs.push(Scaling {
            policies: vec![RatePolicy { step, period: 60 }],
            select: Select::Max,
            ..current.down.clone()
        });
    }

    let with_window = |scaling: &Scaling, window| Scaling {
        window: Some(window),
        ..scaling.clone()
    };
    let mut candidates = Vec::new();
    for &up_window in &up_windows {
        for scale_down in &scale_downs {
            for &down_window in &down_windows {
                candidates.push(Behavior {
                    up: with_window(&current.up, up_window),
                    down: with_window(scale_down, down_window),
                });
            }
        }
    }
    candidates
}

fn same_and_longer(current: Seconds, choices: &[Seconds]) -> Vec<Seconds> {
    let mut windows = vec![current];
    windows.extend(choices.iter().filter(|window| **window > current));
    windows
}

/// A behavior as a manifest writes it, without its defaults.
fn behavior_json(behavior: &Behavior) -> Value {
    let default = Behavior::default();
    let mut json = json!({});
    if behavior.up != default.up {
        json["scaleUp"] = scaling_json(&behavior.up, &default.up);
    }
    if behavior.down != default.down {
        json["scaleDown"] = scaling_json(&behavior.down, &default.down);
    }
    json
}

fn scaling_json(scaling: &Scaling, default: &Scaling) -> Value {
    let mut json = json!({});
    if let Some(window) = scaling.window {
        json["stabilizationWindowSeconds"] = window.into();
    }
    if scaling.select != default.select {
        json["selectPolicy"] = format!("{:?}", scaling.select).into();
    }
    if scaling.policies != default.policies {
        json["policies"] = scaling.policies.iter().map(policy_json).collect();
    }
    if let Some(tolerance) = scaling.tolerance {
        json["tolerance"] = tolerance.into();
    }
    json
}

fn policy_json(policy: &RatePolicy) -> Value {
    let (type_, value) = match policy.step {
        Step::Pods(value) => ("Pods", value),
        Step::Percent(value) => ("Percent", value),
    };
    json!({"type": type_, "value": value, "periodSeconds": policy.period})
}
