//! Reads from the API server on the admission path, bounded in concurrency and shared among waiting requests.

use std::sync::{Arc, Weak};
use std::time::Instant;

use foldhash::HashMap;
use kube::Client;
use kube::api::ListParams;
use prometheus_client::metrics::counter::Counter;
use tokio::sync::{Mutex, Semaphore};

use super::cache::Cache;
use super::connection::{self, is_status};
use super::ledger;
use crate::admission::cluster::{Answer, Cluster, ClusterError, Query};
use crate::admission::state::ClusterState;
use crate::model::budget::Ledger;
use crate::model::kinds;
use crate::model::object::Object;
use crate::model::selector::{Labels, Selector};
use crate::text::Text;

const MOST_AT_ONCE: usize = 16;

/// The last answer to one query, with the time at which its read began.
type Shared = Mutex<Option<(Instant, Arc<Answer>)>>;

/// Values by key that last only while someone holds them.
pub struct InUse<K, V>(parking_lot::Mutex<HashMap<K, Weak<V>>>);

impl<K: Clone + Eq + std::hash::Hash, V: Default> InUse<K, V> {
    fn new() -> Self {
        InUse(parking_lot::Mutex::default())
    }

    pub fn get(&self, key: &K) -> Arc<V> {
        let mut values = self.0.lock();
        values.get(key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let value = Arc::default();
            values.retain(|_, value| value.strong_count() > 0);
            values.insert(key.clone(), Arc::downgrade(&value));
            value
        })
    }
}

pub struct Live {
    client: Client,
    cache: Arc<Cache>,
    /// One turn at a time on each budget, so that only other replicas cause conflicts.
    turns: InUse<Text, Mutex<()>>,
    reads: Counter,
    slots: Semaphore,
    shared: InUse<Query, Shared>,
}

impl Live {
    pub fn new(client: Client, cache: Arc<Cache>, reads: Counter) -> Live {
        Live {
            client,
            cache,
            turns: InUse::new(),
            reads,
            slots: Semaphore::new(MOST_AT_ONCE),
            shared: InUse::new(),
        }
    }

    async fn fetch(&self, query: &Query, params: &ListParams) -> Result<Answer, ClusterError> {
        let _slot = self.slots.acquire().await;
        self.reads.inc();
        let api = connection::api(&self.client, query.kind, &query.namespace);
        let found = match &query.name {
            Some(name) => api.get(name).await.map(|raw| vec![raw]),
            None => api.list(params).await.map(|list| list.items),
        };
        let found = found.or_else(|error| {
            if is_status(&error, 404) {
                Ok(Vec::new())
            } else {
                Err(ClusterError::Read(query.kind, error.into()))
            }
        })?;
        Ok(Answer {
            // The cache reports what cannot be decoded.
            objects: found
                .iter()
                .filter_map(|raw| Some((raw.decode(query.kind).ok()??, raw.version())))
                .collect(),
            ledgers: found
                .iter()
                .filter(|_| *query.kind == kinds::BUDGET)
                .map(ledger::read)
                .collect(),
        })
    }
}

impl Cluster for Live {
    fn with_state<T>(&self, read: impl FnOnce(&ClusterState) -> T) -> T {
        self.cache.with_state(read)
    }

    fn is_live(&self) -> bool {
        true
    }

    async fn replica_sets(
        &self,
        namespace: &Text,
        labels: &Labels,
    ) -> Result<Vec<Arc<Object>>, ClusterError> {
        let selector = Selector {
            labels: labels.clone(),
            expressions: Vec::new(),
        };
        let params = ListParams::default().labels_from(&(&selector).into());
        let answer = self
            .fetch(&Query::all(&kinds::REPLICA_SET, namespace), &params)
            .await?;
        Ok(answer
            .objects
            .into_iter()
            .map(|(object, _)| object)
            .collect())
    }

    /// An answer whose read began after this call. Calls that wait together share one read.
    async fn read(&self, query: &Query) -> Result<Arc<Answer>, ClusterError> {
        let asked = Instant::now();
        let shared = self.shared.get(query);
        let mut last = shared.lock().await;
        if let Some((_, answer)) = last.as_ref().filter(|(began, _)| *began > asked) {
            return Ok(answer.clone());
        }
        let began = Instant::now();
        let answer = Arc::new(self.fetch(query, &ListParams::default()).await?);
        *last = Some((began, answer.clone()));
        Ok(answer)
    }

    async fn turn_on(&self, budget: &Text) -> impl Send {
        self.turns.get(budget).lock_owned().await
    }

    async fn swap(&self, ledger: &Ledger) -> Result<bool, ClusterError> {
        ledger::swap(&self.client, ledger).await
    }
}
