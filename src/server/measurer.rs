//! Measures the budgets in the background, for the audit of the replica that leads.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::reviewer::Reviewer;
use crate::admission::cluster::Cluster;
use crate::budgets::summary::{Clock, Summary};
use crate::budgets::{in_clusters, measure};
use crate::index::View;
use crate::model::budget::Budget;
use crate::model::kinds;
use crate::model::object::Object;
use crate::usage::prometheus::{DEFAULT_WINDOW, Prometheus};

const TICK: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_secs(60);

/// A budget that changes is measured at once, and otherwise every `interval`.
pub async fn run(reviewer: Arc<Reviewer>, prometheus: Prometheus, interval: Duration) {
    reviewer.cache.wait_until_ready().await;
    let mut measured = Vec::new();
    let mut due = Instant::now();
    loop {
        let wanted = to_measure(&reviewer);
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

/// A replica that does not lead has none, and leaves the cache alone.
fn to_measure(reviewer: &Reviewer) -> Vec<Arc<Object>> {
    if reviewer.metrics.leader.get() != 1 {
        return Vec::new();
    }
    reviewer.cache.with_state(|state| {
        let budgets = View::of(&state.index).all::<Budget>(&kinds::BUDGET, "");
        let asking = budgets.into_iter().filter(|it| it.measure.is_some());
        asking.map(|it| it.object.clone()).collect()
    })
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
    tokio::task::spawn_blocking(move || in_clusters::of_objects(&objects, clock))
        .await
        .unwrap_or_default()
}
