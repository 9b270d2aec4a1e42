//! Holds the cluster's state for many readers, and applies what the watches report.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use parking_lot::{Mutex, RwLock};

use crate::admission::cluster::Cluster;
use crate::admission::state::{ClusterState, Undecodable};
use crate::index::{Index, IndexKey};
use crate::model::budget::RESERVATION_LASTS;
use crate::model::id::Id;
use crate::model::kinds::Kind;
use crate::model::object::Object;
use crate::model::raw::RawObject;
use crate::text::Text;

#[derive(Default)]
pub struct Cache {
    state: RwLock<ClusterState>,
    /// The kinds whose watch is broken, and since when.
    broken: Mutex<HashMap<&'static Kind, Instant>>,
}

/// On its own, the cache stands for a cluster that was read from files.
impl Cluster for Cache {
    fn with_state<T>(&self, read: impl FnOnce(&ClusterState) -> T) -> T {
        read(&self.state.read())
    }
}

impl Cache {
    pub fn of_files(index: Index) -> Cache {
        Cache {
            state: RwLock::new(ClusterState::of_files(index)),
            ..Cache::default()
        }
    }

    pub fn is_ready(&self) -> bool {
        self.state.read().is_ready()
    }

    pub async fn wait_until_ready(&self) {
        while !self.is_ready() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    /// How long the cache may have been behind: zero while every watch is healthy.
    pub fn age(&self) -> Duration {
        self.broken
            .lock()
            .values()
            .map(Instant::elapsed)
            .max()
            .unwrap_or_default()
    }

    pub fn apply(&self, kind: &Kind, raw: &RawObject) {
        let id = raw.id(kind);
        match raw.decode(kind) {
            Ok(Some(object)) => self.insert(object),
            Ok(None) => self.delete(&id),
            Err(problem) => {
                tracing::warn!(object = %id, namespace = %id.namespace, %problem, "cannot decode an object");
                let target = raw
                    .document
                    .at(&["spec", "scaleTargetRef", "name"])
                    .as_str()
                    .map_or(id.name.clone(), Text::from);
                let mut state = self.state.write();
                state.index.remove(&id);
                state
                    .undecodable
                    .insert(id, Undecodable { problem, target });
            }
        }
    }

    fn insert(&self, object: Arc<Object>) {
        // Most events change only a status, and then no review need wait for the lock.
        let is_same =
            |known: &Arc<Object>| *known == object && known.meta.uid.0 == object.meta.uid.0;
        if self
            .state
            .read()
            .index
            .get(&object.meta.id)
            .is_some_and(is_same)
        {
            return;
        }
        let mut state = self.state.write();
        state.undecodable.remove(&object.meta.id);
        state.index.insert(object);
    }

    /// Puts `objects` in the place of all those under `key`.
    pub fn replace(&self, key: &IndexKey, objects: impl Iterator<Item = Arc<Object>>) {
        self.state.write().index.replace(key, objects);
    }

    pub fn delete(&self, id: &Id) {
        let mut state = self.state.write();
        while state
            .deleted
            .front()
            .is_some_and(|(at, _)| at.elapsed().as_secs() > RESERVATION_LASTS as u64)
        {
            state.deleted.pop_front();
        }
        let uid = state
            .index
            .get(id)
            .map(|object| object.meta.uid.0.clone())
            .filter(|uid| !uid.is_empty());
        state.deleted.extend(uid.map(|uid| (Instant::now(), uid)));
        state.index.remove(id);
        state.undecodable.remove(id);
    }

    pub fn await_kinds(&self, kinds: &[&'static Kind]) {
        let mut state = self.state.write();
        state.synced = Some(Arc::default());
        state.awaited = kinds.to_vec();
    }

    /// Drops a kind that is no longer watched.
    pub fn forget(&self, kind: &'static Kind) {
        self.listed(kind, None);
        set_synced(&mut self.state.write(), kind, false);
    }

    pub fn broke(&self, kind: &'static Kind) {
        self.broken.lock().entry(kind).or_insert_with(Instant::now);
    }

    /// Ends a list of `kind`, which is `None` if it is not installed. What it did not hold was deleted while nobody watched.
    pub fn listed(&self, kind: &'static Kind, present: Option<&HashSet<Id>>) {
        let is_gone =
            |id: &&Id| kind.is(id) && !present.is_some_and(|present| present.contains(*id));
        let gone: Vec<_> = self.with_state(|state| {
            let known = state
                .index
                .objects()
                .map(|object| &object.meta.id)
                .chain(state.undecodable.keys());
            known.filter(is_gone).cloned().collect()
        });
        for id in &gone {
            self.delete(id);
        }
        self.broken.lock().remove(kind);
        let mut state = self.state.write();
        set_synced(&mut state, kind, true);
        if present.is_some() {
            state.absent.remove(kind);
        } else {
            state.absent.insert(kind);
        }
    }
}

fn set_synced(state: &mut ClusterState, kind: &'static Kind, synced: bool) {
    let mut kinds = state.synced.as_deref().unwrap_or_default().to_vec();
    kinds.retain(|other| *other != kind);
    if synced {
        kinds.push(kind);
    }
    state.synced = Some(kinds.into());
    state.awaited.retain(|other| *other != kind);
}
