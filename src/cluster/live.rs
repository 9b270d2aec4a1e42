//! Reads from the API server on the admission path, bounded in concurrency and shared among waiting requests.

use std::sync::{Arc, Weak};
use std::time::Instant;

use foldhash::HashMap;
use kube::Client;
use kube::api::ListParams;
use prometheus_client::metrics::counter::Counter;
use tokio::sync::{Mutex, Semaphore};

use super::connection::is_status;
use super::ledger;
use crate::model::budget::Ledger;
use crate::model::id::Id;
use crate::model::kinds::{self, Kind};
use crate::model::object::Object;
use crate::model::raw::RawObject;
use crate::model::selector::Labels;
use crate::text::Text;

const MOST_AT_ONCE: usize = 16;

/// One object, or with no name all of its kind in the namespace.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    pub kind: &'static Kind,
    pub namespace: Text,
    pub name: Option<Text>,
}

impl Query {
    pub fn all(kind: &'static Kind, namespace: &Text) -> Query {
        Query { kind, namespace: if kind.namespaced { namespace.clone() } else { Text::default() }, name: None }
    }

    /// `None` for a kind that is not read from clusters.
    pub fn one(id: &Id) -> Option<Query> {
        let kind = kinds::of(id).filter(|kind| **kind != kinds::REPLICA_SET)?;
        // A reference is its author's text, and only a valid name may become part of a URL.
        let is_name =
            |text: &str| !text.starts_with('.') && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '.');
        let complete = !id.name.is_empty() && kind.namespaced != id.namespace.is_empty();
        (complete && is_name(&id.name) && is_name(&id.namespace)).then(|| Query {
            kind,
            namespace: id.namespace.clone(),
            name: Some(id.name.clone()),
        })
    }
}

#[derive(Debug, Default)]
pub struct Answer {
    /// With their resource versions.
    pub objects: Vec<(Arc<Object>, Text)>,
    pub ledgers: Vec<Ledger>,
}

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
    pub client: Client,
    /// One turn at a time on each budget, so that only other replicas cause conflicts.
    pub turns: InUse<Text, Mutex<()>>,
    reads: Counter,
    slots: Semaphore,
    shared: InUse<Query, Shared>,
}

impl Live {
    pub fn new(client: Client, reads: Counter) -> Live {
        Live { client, turns: InUse::new(), reads, slots: Semaphore::new(MOST_AT_ONCE), shared: InUse::new() }
    }

    /// An answer whose read began after this call. Calls that wait together share one read.
    pub async fn read(&self, query: &Query) -> Result<Arc<Answer>, String> {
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

    async fn fetch(&self, query: &Query, params: &ListParams) -> Result<Answer, String> {
        let _slot = self.slots.acquire().await;
        self.reads.inc();
        let api = RawObject::api(&self.client, query.kind, &query.namespace);
        let found = match &query.name {
            Some(name) => api.get(name).await.map(|raw| vec![raw]),
            None => api.list(params).await.map(|list| list.items),
        };
        let found = found.or_else(|error| {
            if is_status(&error, 404) { Ok(Vec::new()) } else { Err(format!("cannot read {}: {error}", query.kind.plural)) }
        })?;
        Ok(Answer {
            // The cache reports what cannot be decoded.
            objects: found.iter().filter_map(|raw| Some((raw.decode(query.kind).ok()??, raw.version()))).collect(),
            ledgers: found.iter().filter(|_| *query.kind == kinds::BUDGET).map(ledger::read).collect(),
        })
    }

    /// The ReplicaSets that carry `labels`.
    pub async fn replica_sets(&self, namespace: &Text, labels: &Labels) -> Result<Vec<Arc<Object>>, String> {
        let selector: Vec<_> = labels.0.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let answer =
            self.fetch(&Query::all(&kinds::REPLICA_SET, namespace), &ListParams::default().labels(&selector.join(","))).await?;
        Ok(answer.objects.into_iter().map(|(object, _)| object).collect())
    }
}
