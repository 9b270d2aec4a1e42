//! Reads the ConfigMaps that workloads have started to use, and drops those that none uses any more.

use std::time::{Duration, Instant};

use futures::StreamExt;

use crate::admission::cluster::{LiveCluster, Lookup};
use crate::admission::decide::lookups;
use crate::model::id::Id;

const TICK: Duration = Duration::from_millis(250);
const DROP_EVERY: Duration = Duration::from_secs(60);
const READS_AT_ONCE: usize = 8;

pub async fn keep_current(cluster: impl LiveCluster) {
    let mut dropped_at = Instant::now();
    loop {
        cluster.sleep(TICK).await;
        let unread = cluster.with_state(|state| state.unread_config_maps());
        let reads = futures::stream::iter(unread).map(|id| read(&cluster, id));
        let all_were_read = reads
            .buffer_unordered(READS_AT_ONCE)
            .all(std::future::ready)
            .await;
        if !all_were_read {
            cluster.sleep(10 * TICK).await;
        }
        if dropped_at.elapsed() > DROP_EVERY {
            cluster.update_state(|state| state.drop_unwanted_config_maps());
            dropped_at = Instant::now();
        }
    }
}

async fn read(cluster: &impl LiveCluster, id: Id) -> bool {
    let Some(lookup) = Lookup::of(&id) else {
        // No ConfigMap can have such a name.
        cluster.update_state(|state| state.config_maps.unread.remove(&id));
        return true;
    };
    let result = lookups::refresh(cluster, &lookup).await;
    if let Err(error) = &result {
        tracing::warn!(%error, "claims that follow a ConfigMap are unchecked until it is read");
    }
    result.is_ok()
}
