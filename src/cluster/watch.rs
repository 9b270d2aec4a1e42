//! Keeps the cache current, one watch a kind.

use std::sync::Arc;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use futures::StreamExt;
use kube::Client;
use kube::runtime::watcher::{self, DefaultBackoff, Event};
use tokio::task::AbortHandle;

use super::cache::Cache;
use super::connection::{self, is_status};
use crate::admission::cluster::Cluster;
use crate::model::kinds::Kind;

/// How often to look for a kind whose CRD is not installed.
const ABSENT_POLL: Duration = Duration::from_secs(2);

/// Small pages keep the first sync's memory low.
pub const PAGE: u32 = 200;

pub struct Watches {
    client: Client,
    cache: Arc<Cache>,
    running: HashMap<&'static Kind, AbortHandle>,
}

impl Watches {
    /// The cache is ready once all of `kinds` are listed.
    pub fn start(client: &Client, cache: &Arc<Cache>, kinds: &[&'static Kind]) -> Watches {
        cache.await_kinds(kinds);
        let mut watches = Watches {
            client: client.clone(),
            cache: cache.clone(),
            running: HashMap::default(),
        };
        watches.keep_to(kinds);
        watches
    }

    /// Starts and stops watches so that exactly `kinds` are watched.
    pub fn keep_to(&mut self, kinds: &[&'static Kind]) {
        for (kind, task) in self.running.extract_if(|kind, _| !kinds.contains(kind)) {
            task.abort();
            self.cache.forget(kind);
        }
        for kind in kinds {
            self.running.entry(kind).or_insert_with(|| {
                tokio::spawn(watch(self.client.clone(), kind, self.cache.clone())).abort_handle()
            });
        }
    }
}

async fn watch(client: Client, kind: &'static Kind, cache: Arc<Cache>) {
    let mut reported_absent = false;
    let mut backoff = DefaultBackoff::default();
    loop {
        match follow(&client, kind, &cache).await {
            Some(
                watcher::Error::InitialListFailed(error) | watcher::Error::WatchStartFailed(error),
            ) if is_status(&error, 404) => {
                if !reported_absent || cache.with_state(|state| state.serves(kind)) {
                    tracing::info!(kind = kind.name, "not installed; waiting for it");
                    cache.listed(kind, None);
                }
                reported_absent = true;
                tokio::time::sleep(ABSENT_POLL).await;
            }
            error => {
                tracing::warn!(
                    kind = kind.name,
                    error = error.map(|error| error.to_string()),
                    "the watch broke; listing again"
                );
                cache.broke(kind);
                reported_absent = false;
                tokio::time::sleep(backoff.next().unwrap_or_default()).await;
            }
        }
    }
}

/// Lists `kind`, then follows its changes until the first error.
async fn follow(client: &Client, kind: &'static Kind, cache: &Cache) -> Option<watcher::Error> {
    let mut events = std::pin::pin!(watcher::watcher(
        connection::api(client, kind, ""),
        watcher::Config {
            field_selector: kind.field_selector(),
            ..watcher::Config::default().page_size(PAGE)
        }
    ));
    let mut present = HashSet::default();
    loop {
        match events.next().await? {
            Ok(Event::Init) => present.clear(),
            Ok(Event::InitApply(raw)) => {
                present.insert(raw.id(kind));
                cache.apply(kind, &raw);
            }
            Ok(Event::InitDone) => {
                tracing::info!(kind = kind.name, objects = present.len(), "watching");
                cache.listed(kind, Some(&std::mem::take(&mut present)));
            }
            Ok(Event::Apply(raw)) => cache.apply(kind, &raw),
            Ok(Event::Delete(raw)) => cache.delete(&raw.id(kind)),
            Err(error) => return Some(error),
        }
    }
}
