//! The cluster as the watches last saw it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use parking_lot::RwLock;

use crate::index::Index;
use crate::model::budget::RESERVATION_LASTS;
use crate::model::id::Id;
use crate::model::kinds::Kind;
use crate::model::raw::RawObject;
use crate::rules::context::Environment;
use crate::text::Text;

#[derive(Default)]
pub struct State {
    pub index: Index,
    pub undecodable: HashMap<Id, Undecodable>,
    /// The watched kinds that have been listed. `None` when the objects came from files.
    synced: Option<Arc<[&'static Kind]>>,
    /// The kinds that readiness still waits for.
    awaited: Vec<&'static Kind>,
    /// The kinds whose CRD is not installed.
    absent: HashSet<&'static Kind>,
    /// The kinds whose watch is broken, and since when.
    broken: HashMap<&'static Kind, Instant>,
    /// The uids of objects deleted for as long as a reservation could name them.
    deleted: VecDeque<(Instant, Text)>,
}

pub struct Undecodable {
    pub problem: String,
    /// The name of the workload that it is or acts on.
    pub target: Text,
}

#[derive(Default)]
pub struct Cache(pub RwLock<State>);

impl State {
    pub fn environment(&self) -> Environment {
        Environment { visible: self.synced.clone(), ..Environment::offline() }
    }

    pub fn serves(&self, kind: &Kind) -> bool {
        self.synced.as_ref().is_some_and(|synced| synced.contains(&kind)) && !self.absent.contains(kind)
    }

    pub fn saw_deleted(&self, uid: &str) -> bool {
        self.deleted.iter().any(|(_, other)| other == uid)
    }

    /// How long the cache may have been behind: zero while every watch is healthy.
    pub fn age(&self) -> Duration {
        self.broken.values().map(Instant::elapsed).max().unwrap_or_default()
    }

    pub fn is_ready(&self) -> bool {
        self.awaited.is_empty()
    }

    fn set_synced(&mut self, kind: &'static Kind, synced: bool) {
        let others = self.synced.iter().flat_map(|kinds| kinds.iter().copied()).filter(|other| *other != kind);
        self.synced = Some(others.chain(synced.then_some(kind)).collect());
        self.awaited.retain(|other| *other != kind);
    }
}

impl Cache {
    pub fn of_files(index: Index) -> Cache {
        Cache(RwLock::new(State { index, ..State::default() }))
    }

    pub async fn wait_until_ready(&self) {
        while !self.0.read().is_ready() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    pub fn apply(&self, kind: &Kind, raw: &RawObject) {
        let (id, decoded) = (raw.id(kind), raw.decode(kind));
        match decoded {
            // Most events change only a status.
            Ok(Some(object))
                if self
                    .0
                    .read()
                    .index
                    .get(&id)
                    .is_some_and(|known| *known == object && known.meta.uid.0 == object.meta.uid.0) => {}
            Ok(Some(object)) => {
                let mut state = self.0.write();
                state.undecodable.remove(&id);
                state.index.insert(object);
            }
            Ok(None) => self.delete(&id),
            Err(problem) => {
                tracing::warn!(object = %id, namespace = %id.namespace, problem, "cannot decode an object");
                let target = raw.node.at(&["spec", "scaleTargetRef", "name"]).as_str().map_or(id.name.clone(), Text::from);
                let mut state = self.0.write();
                state.index.remove(&id);
                state.undecodable.insert(id, Undecodable { problem, target });
            }
        }
    }

    pub fn delete(&self, id: &Id) {
        let mut state = self.0.write();
        while state.deleted.front().is_some_and(|(at, _)| at.elapsed().as_secs() > RESERVATION_LASTS as u64) {
            state.deleted.pop_front();
        }
        let uid = state.index.get(id).map(|object| object.meta.uid.0.clone()).filter(|uid| !uid.is_empty());
        state.deleted.extend(uid.map(|uid| (Instant::now(), uid)));
        state.index.remove(id);
        state.undecodable.remove(id);
    }

    pub fn await_kinds(&self, kinds: &[&'static Kind]) {
        let mut state = self.0.write();
        (state.synced, state.awaited) = (Some(Arc::default()), kinds.to_vec());
    }

    /// Drops a kind that is no longer watched.
    pub fn forget(&self, kind: &'static Kind) {
        self.listed(kind, None);
        self.0.write().set_synced(kind, false);
    }

    pub fn broke(&self, kind: &'static Kind) {
        self.0.write().broken.entry(kind).or_insert_with(Instant::now);
    }

    /// Ends a list of `kind`, which is `None` if it is not installed. What it did not hold was deleted while nobody watched.
    pub fn listed(&self, kind: &'static Kind, present: Option<&HashSet<Id>>) {
        let gone: Vec<_> = {
            let state = self.0.read();
            let known = state.index.objects().map(|object| &object.meta.id).chain(state.undecodable.keys());
            known.filter(|id| kind.is(id) && !present.is_some_and(|present| present.contains(*id))).cloned().collect()
        };
        gone.iter().for_each(|id| self.delete(id));
        let mut state = self.0.write();
        state.set_synced(kind, true);
        state.broken.remove(kind);
        if present.is_some() {
            state.absent.remove(kind)
        } else {
            state.absent.insert(kind)
        };
    }
}
