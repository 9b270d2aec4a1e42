//! Turns what Prometheus recorded into a load, and compares the model's replicas with the real ones.

use serde::Serialize;

use super::load::{Demand, Load, Row};
use super::replay::{Run, hundredths};
use crate::hpa::controller::reversals;
use crate::model::Replicas;
use crate::text::count;
use crate::usage::prometheus::Series;

/// `demand` has each metric's name and series, the main metric's first. `None` if that has fewer than two points.
pub fn of(
    name: String,
    demand: Vec<(String, Series)>,
    replicas: &Series,
    step: i64,
) -> Option<Load> {
    let (_, main) = demand.first()?;
    let (start, _) = main.first_key_value()?;
    let (end, _) = main.last_key_value().filter(|(end, _)| *end > start)?;
    let mut rows = Vec::<Row>::new();
    for at in (*start..=*end).step_by(step as usize) {
        let mut demands = Vec::new();
        for (column, (_, series)) in demand.iter().enumerate() {
            // Through a gap, the pods are taken to carry what they last did.
            let last = rows.last().map_or(0.0, |row| row.demands[column].amount);
            let value = series.get(&at);
            demands.push(Demand {
                amount: value.map_or(last, |value| value * 1000.0),
                is_readable: value.is_some(),
            });
        }
        rows.push(Row {
            at: at - start,
            demands,
        });
    }
    Some(Load {
        name,
        rows,
        real_replicas: replicas
            .range(*start..=*end)
            .map(|(at, count)| (at - start, *count as Replicas))
            .collect(),
        columns: demand.iter().map(|(name, _)| name.clone()).collect(),
    })
}

/// How far the model of the manifests as they are is from what really ran.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelError {
    /// In replicas, over all syncs.
    pub mean: f64,
    pub largest: Replicas,
    pub real_mean_replicas: f64,
    pub real_peak_replicas: Replicas,
    pub real_reversals: usize,
    #[serde(skip)]
    pub in_words: String,
}

impl ModelError {
    /// `None` if the real replicas are not known.
    pub fn of(run: &Run) -> Option<ModelError> {
        let pairs: Vec<_> = run
            .timeline
            .iter()
            .filter_map(|sync| Some((sync.replicas, sync.real_replicas?)))
            .collect();
        let real = || pairs.iter().map(|(_, real)| *real);
        let errors = || pairs.iter().map(|(model, real)| (model - real).abs());
        let mean = |sum: Replicas| hundredths(sum as f64 / pairs.len() as f64);
        let mut error = ModelError {
            largest: errors().max()?,
            mean: mean(errors().sum()),
            real_mean_replicas: mean(real().sum()),
            real_peak_replicas: real().max()?,
            real_reversals: reversals(real()),
            in_words: String::new(),
        };
        error.in_words = format!(
            "The model is off by {:.1} of {:.1} real replicas on average, and by {} at most. It peaks at {} with {}; the real ones peaked at {} with {}.",
            error.mean,
            error.real_mean_replicas,
            error.largest,
            run.peak_replicas,
            count(run.reversals, "direction change"),
            error.real_peak_replicas,
            error.real_reversals
        );
        if error.mean > error.real_mean_replicas / 4.0 {
            error.in_words += " That is a poor fit: check the assumptions, and whether the manifests changed in this time.";
        }
        Some(error)
    }
}
