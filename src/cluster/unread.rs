//! Reads the ConfigMaps and the variables that have come into use, and drops those that nothing uses any more.

use std::time::{Duration, Instant};

use crate::admission::cluster::{LiveCluster, Lookup};
use crate::admission::decide::lookups;

const TICK: Duration = Duration::from_millis(250);
const DROP_EVERY: Duration = Duration::from_secs(60);

pub async fn keep_current(cluster: impl LiveCluster) {
    let mut dropped_at = Instant::now();
    loop {
        cluster.sleep(TICK).await;
        if !read_unread(&cluster).await {
            cluster.sleep(10 * TICK).await;
        }
        if dropped_at.elapsed() > DROP_EVERY {
            cluster.update_state(|state| state.drop_unwanted());
            dropped_at = Instant::now();
        }
    }
}

/// Says whether all were read.
async fn read_unread(cluster: &impl LiveCluster) -> bool {
    let mut wanted = Vec::new();
    for (id, _) in cluster.with_state(|state| Vec::from_iter(state.unread())) {
        match Lookup::of(&id) {
            Some(lookup) => wanted.push(lookup),
            // No object can have such a name.
            None => {
                cluster.update_state(|state| state.wanted.unread.remove(&id));
            }
        }
    }
    // The answers are let go a few at a time, since there can be thousands.
    for some in wanted.chunks(8) {
        let answers = lookups::refresh_all(cluster, some.to_vec()).await;
        if let Some(error) = answers.into_values().find_map(Result::err) {
            tracing::warn!(%error, "cannot read an object, so the claims that use its variables are unchecked");
            return false;
        }
    }
    true
}
