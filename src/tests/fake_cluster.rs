//! An API server and the webhook's replicas in one thread, where a test decides what happens next.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;

use super::objects::Vary;
use crate::admission::cluster::{Cluster, ClusterError, LiveCluster, Lookup, Which};
use crate::admission::journal::contents::{Journal, MOST_WRITES};
use crate::admission::state::{ClusterState, Observed};
use crate::model::decode::OwnLabels;
use crate::model::id::Id;
use crate::model::kinds::{self, Kind};
use crate::model::raw::{RawObject, Version};

pub const KINDS: [&Kind; 7] = [
    &kinds::DEPLOYMENT,
    &kinds::HPA,
    &kinds::SCALED_OBJECT,
    &kinds::BUDGET,
    &kinds::QUOTA,
    &kinds::JOB,
    &kinds::CONFIG_MAP,
];

pub fn raw(object: &Value) -> RawObject {
    serde_json::from_value(object.clone()).unwrap()
}

pub fn kind_of(object: &Value) -> &'static Kind {
    kinds::named(object["kind"].as_str().unwrap()).unwrap()
}

pub fn id_of(object: &Value) -> Id {
    raw(object).id(kind_of(object))
}

enum Event {
    Stored(Value),
    Deleted(Value),
}

#[derive(Default)]
pub struct ApiServer {
    pub now: Timestamp,
    pub objects: BTreeMap<Id, Value>,
    /// The event at position N has version N + 1.
    events: Vec<Event>,
    /// As JSON, which is how it travels.
    journal: Option<String>,
    pub requests: usize,
    pub journal_updates: usize,
}

impl ApiServer {
    fn next_version(&self, object: &Value) -> Value {
        object.with(
            "/metadata/resourceVersion",
            (self.events.len() + 1).to_string(),
        )
    }

    pub fn store(&mut self, object: &Value) {
        let stored = self.next_version(object);
        self.objects.insert(id_of(object), stored.clone());
        self.events.push(Event::Stored(stored));
    }

    pub fn delete(&mut self, id: &Id) {
        if let Some(object) = self.objects.remove(id) {
            self.events.push(Event::Deleted(self.next_version(&object)));
        }
    }

    /// Repeats the journal's first write until there is room for no other.
    pub fn fill_journal(&mut self) {
        let mut journal = self.journal();
        journal.pending = vec![journal.pending[0].clone(); MOST_WRITES];
        journal.revision += 1;
        self.journal = Some(serde_json::to_string(&journal).unwrap());
    }

    pub fn journal(&self) -> Journal {
        self.journal
            .as_deref()
            .map(|json| serde_json::from_str(json).unwrap())
            .unwrap_or_default()
    }
}

#[derive(Default)]
struct Watches {
    /// How many events of all kinds each watch has passed.
    passed: HashMap<&'static Kind, usize>,
    silent: HashSet<&'static Kind>,
}

#[derive(Clone)]
pub struct Replica {
    api: Arc<Mutex<ApiServer>>,
    state: Arc<Mutex<ClusterState>>,
    watches: Arc<Mutex<Watches>>,
    journal_revision: Arc<Mutex<Option<u64>>>,
    reported_journal: Arc<Mutex<Option<Journal>>>,
}

impl Replica {
    /// One that has just listed everything.
    pub fn start(api: &Arc<Mutex<ApiServer>>) -> Replica {
        let mut state = ClusterState::default();
        let mut watches = Watches::default();
        let server = api.lock();
        let mut listed = HashSet::default();
        for (id, object) in &server.objects {
            state.observe(Observed::of(kind_of(object), &raw(object), OwnLabels::Keep));
            listed.insert(id.clone());
        }
        for kind in KINDS {
            state.finish_list(kind, &listed, server.events.len() as Version);
            watches.passed.insert(kind, server.events.len());
        }
        Replica {
            api: api.clone(),
            state: Arc::new(state.into()),
            watches: Arc::new(watches.into()),
            journal_revision: Arc::default(),
            reported_journal: Arc::default(),
        }
    }

    /// The watch reports nothing more until a review has it replaced.
    pub fn silence(&self, kind: &'static Kind) {
        self.watches.lock().silent.insert(kind);
    }

    pub fn replace_silent_watches(&self) {
        self.watches.lock().silent.clear();
    }

    /// Lets a watch report its next event. `false` if it has none, or is silent.
    pub fn deliver(&self, kind: &'static Kind) -> bool {
        let mut watches = self.watches.lock();
        if watches.silent.contains(kind) {
            return false;
        }
        let passed = watches.passed.get_mut(kind).unwrap();
        let api = self.api.lock();
        let mut state = self.state.lock();
        for event in &api.events[*passed..] {
            *passed += 1;
            let version = *passed as Version;
            match event {
                Event::Stored(object) if object["kind"] == kind.name => {
                    state.observe(Observed::of(kind, &raw(object), OwnLabels::Keep));
                }
                Event::Deleted(object) if object["kind"] == kind.name => {
                    state.observe_deletion(&id_of(object), &raw(object).uid(), Some(version));
                }
                _ => continue,
            }
            state.advance(kind, version);
            return true;
        }
        false
    }

    /// Lets the watch of the journal report it as it is now.
    pub fn deliver_journal(&self) {
        *self.reported_journal.lock() = Some(self.api.lock().journal());
    }

    pub fn deliver_all(&self) {
        for kind in KINDS {
            while self.deliver(kind) {}
        }
    }

    /// Anything else may happen both before the API server acts and before its answer arrives.
    async fn request<T>(&self, act: impl FnOnce(&mut ApiServer) -> T) -> Result<T, ClusterError> {
        let_others_run().await;
        self.api.lock().requests += 1;
        let answer = act(&mut self.api.lock());
        let_others_run().await;
        Ok(answer)
    }
}

async fn let_others_run() {
    let mut has_yielded = false;
    wait_for(move || std::mem::replace(&mut has_yielded, true)).await;
}

async fn wait_for(mut is_done: impl FnMut() -> bool) {
    poll_fn(|context| {
        if is_done() {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

impl Cluster for Replica {
    fn now(&self) -> Timestamp {
        self.api.lock().now
    }

    fn with_state<T>(&self, read: impl FnOnce(&ClusterState) -> T) -> T {
        read(&self.state.lock())
    }
}

impl LiveCluster for Replica {
    async fn sleep(&self, duration: Duration) {
        let until = self.now() + duration;
        wait_for(|| self.now() >= until).await;
    }

    fn update_state<T>(&self, update: impl FnOnce(&mut ClusterState) -> T) -> T {
        update(&mut self.state.lock())
    }

    fn expect_version(&self, kind: &'static Kind, _: Version) {
        self.watches.lock().silent.remove(kind);
    }

    async fn read_journal(&self) -> Result<Journal, ClusterError> {
        let journal = self.request(|api| api.journal()).await?;
        *self.journal_revision.lock() = Some(journal.revision);
        Ok(journal)
    }

    fn take_reported_journal(&self) -> Option<Journal> {
        let mut known = self.journal_revision.lock();
        let journal = self
            .reported_journal
            .lock()
            .take()
            .filter(|journal| Some(journal.revision) > *known)?;
        *known = Some(journal.revision);
        Some(journal)
    }

    async fn swap_journal(&self, journal: &Journal) -> Result<bool, ClusterError> {
        self.request(|api| {
            let mut known = self.journal_revision.lock();
            if *known != Some(api.journal().revision) {
                return false;
            }
            api.journal = Some(serde_json::to_string(journal).unwrap());
            api.journal_updates += 1;
            *known = Some(journal.revision);
            true
        })
        .await
    }

    async fn read(&self, lookup: &Lookup) -> Result<Vec<RawObject>, ClusterError> {
        self.request(|api| match &lookup.which {
            Which::Named(name) => api
                .objects
                .get(&lookup.kind.id(&lookup.namespace, name))
                .map(raw)
                .into_iter()
                .collect(),
            // It holds no LimitRanges and no ReplicaSets.
            Which::Labelled(_) => Vec::new(),
        })
        .await
    }
}
