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
use crate::admission::journal::contents::Journal;
use crate::admission::journal::stored::{self, Annotations, Packed};
use crate::admission::state::{ClusterState, Observed};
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

/// The uid of the journal's Lease.
pub const LEASE: &str = "fe047a55-2a63-4b0e-be64-537daa7641b1";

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
    /// Those of the journal's Lease.
    pub annotations: Annotations,
    /// While set, no update of the journal gets an answer.
    pub is_journal_stuck: bool,
    /// While set, no read of an object succeeds.
    pub fails_reads: bool,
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

    pub fn journal(&self) -> Journal {
        stored::read(&self.annotations, LEASE)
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
    last_journal: Arc<Mutex<Arc<Journal>>>,
    reported_journal: Arc<Mutex<Option<Arc<Journal>>>>,
}

impl Replica {
    /// One that has just listed everything.
    pub fn start(api: &Arc<Mutex<ApiServer>>) -> Replica {
        let mut state = ClusterState::default();
        let mut watches = Watches::default();
        let server = api.lock();
        let began = state.moment();
        for object in server.objects.values() {
            state.observe(Observed::of(kind_of(object), &raw(object)));
        }
        for kind in KINDS {
            state.finish_list(kind, began, server.events.len() as Version);
            watches.passed.insert(kind, server.events.len());
        }
        Replica {
            api: api.clone(),
            state: Arc::new(state.into()),
            watches: Arc::new(watches.into()),
            last_journal: Arc::default(),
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
                    state.observe(Observed::of(kind, &raw(object)));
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
        *self.reported_journal.lock() = Some(self.api.lock().journal().into());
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
        let now = self.now();
        let mut state = self.state.lock();
        state.updated_at = now;
        update(&mut state)
    }

    fn expect_version(&self, kind: &'static Kind, _: Version) {
        self.watches.lock().silent.remove(kind);
    }

    fn is_fresh(&self) -> bool {
        self.watches.lock().silent.is_empty()
    }

    async fn current_version(&self, _: &'static Kind) -> Option<Version> {
        self.request(|api| api.events.len() as Version).await.ok()
    }

    async fn read_journal(&self) -> Result<Arc<Journal>, ClusterError> {
        let journal = Arc::new(self.request(|api| api.journal()).await?);
        *self.last_journal.lock() = journal.clone();
        Ok(journal)
    }

    fn take_reported_journal(&self) -> Option<Arc<Journal>> {
        let mut last = self.last_journal.lock();
        let reported = self.reported_journal.lock().take();
        *last = reported.filter(|journal| journal.revision > last.revision)?;
        Some(last.clone())
    }

    fn known_journal(&self) -> Arc<Journal> {
        let last = self.last_journal.lock().clone();
        let reported = self.reported_journal.lock().clone();
        reported
            .filter(|journal| journal.revision > last.revision)
            .unwrap_or(last)
    }

    async fn swap_journal(&self, packed: &Packed) -> Result<bool, ClusterError> {
        wait_for(|| !self.api.lock().is_journal_stuck).await;
        self.request(|api| {
            let mut last = self.last_journal.lock();
            if last.revision != api.journal().revision {
                return false;
            }
            packed.write_to(&mut api.annotations);
            api.journal_updates += 1;
            *last = packed.journal.clone();
            true
        })
        .await
    }

    async fn read(&self, lookup: &Lookup) -> Result<Vec<RawObject>, ClusterError> {
        if self.api.lock().fails_reads {
            return Err(ClusterError::Read(lookup.kind, Arc::new(std::fmt::Error)));
        }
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
