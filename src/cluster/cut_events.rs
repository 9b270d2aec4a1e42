//! Tells a workload's owner through an Event that a budget holds it back. Its autoscaler asks again at every sync, and gets no Event for each.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use tokio::sync::mpsc;

use super::events::{self, News};
use super::hedged::HedgedClient;
use super::permissions::Permissions;
use crate::admission::decide::verdict::Cut;
use crate::rules::scaling_limit::EVENT_REASON;

/// A replica tells of one workload no more often than this.
const QUIET_FOR: Duration = Duration::from_secs(60);

pub async fn announce(
    client: Arc<HedgedClient>,
    permissions: Permissions,
    mut cuts: mpsc::Receiver<Cut>,
) {
    let mut told_at = HashMap::default();
    while let Some(cut) = cuts.recv().await {
        let meta = &cut.workload.meta;
        told_at.retain(|_, at: &mut Instant| at.elapsed() < QUIET_FOR);
        if told_at.contains_key(&meta.id) {
            continue;
        }
        told_at.insert(meta.id.clone(), Instant::now());
        // While the workload stays at one count, every replica comes to the same Event, which is created once.
        let news = News {
            about: meta,
            content: (&cut.budget, cut.replicas),
            event_type: "Warning",
            reason: EVENT_REASON,
            message: cut.message.clone(),
        };
        let created = events::create(&client, news.event(), true).await;
        if let Err(error) = permissions.note("create", "events", created) {
            tracing::warn!(%error, "cannot create an Event");
        }
    }
}
