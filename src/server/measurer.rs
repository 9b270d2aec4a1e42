//! Measures the budgets in the background, for the audit of the replica that leads.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::reviewer::Reviewer;
use crate::admission::cluster::Cluster;
use crate::budgets::measure;
use crate::budgets::summary::{Clock, Summary};
use crate::index::{Index, View};
use crate::model::budget::Budget;
use crate::model::kinds;
use crate::usage::prometheus::{DEFAULT_WINDOW, Prometheus};

const TICK: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_secs(60);

/// A budget that changes is measured at once, and otherwise every `interval`.
pub async fn run(reviewer: Arc<Reviewer>, prometheus: Prometheus, interval: Duration) {
    reviewer.cache.wait_until_ready().await;
    let mut measured = Vec::new();
    let mut due = Instant::now();
    loop {
        let mut wanted: Vec<_> = reviewer.cache.with_state(|state| {
            let budgets = View::of(&state.index)
                .all::<Budget>(&kinds::BUDGET, "")
                .into_iter();
            budgets
                .filter(|it| it.measure.is_some())
                .map(|it| it.object.clone())
                .collect()
        });
        wanted.retain(|_| reviewer.metrics.leader.get() == 1);
        if wanted != measured || (!wanted.is_empty() && Instant::now() >= due) {
            let budgets = if wanted.is_empty() {
                Vec::new()
            } else {
                summaries(&reviewer).await
            };
            let measurements = measure::all(&prometheus, &budgets, DEFAULT_WINDOW).await;
            let mut pause = interval;
            for (budget, measurement) in &measurements {
                if let Err(reason) = &measurement.server {
                    tracing::warn!(%budget, reason, "cannot measure a budget");
                    pause = interval.min(RETRY);
                }
            }
            *reviewer.measurements.lock() = Arc::new(measurements);
            (measured, due) = (wanted, Instant::now() + pause);
        }
        tokio::time::sleep(TICK).await;
    }
}

/// From a copy of the cache, so that no watch or review waits.
async fn summaries(reviewer: &Reviewer) -> Vec<Summary> {
    let objects: Vec<_> = reviewer
        .cache
        .with_state(|state| state.index.objects().cloned().collect());
    let clock = Clock {
        now: reviewer.cache.now(),
        longest_exemptions: reviewer.policy().exemptions.longest(),
    };
    let summarise =
        move || crate::budgets::in_clusters::of_view(&View::of(&Index::from_iter(objects)), clock);
    tokio::task::spawn_blocking(summarise)
        .await
        .unwrap_or_default()
}
