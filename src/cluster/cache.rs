//! The cluster as the watches last saw it.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use parking_lot::RwLock;

use super::raw::Raw;
use crate::index::Index;
use crate::model::Text;
use crate::model::id::Id;
use crate::model::kinds::Kind;

#[derive(Default)]
pub struct State {
    pub index: Index,
    pub undecodable: HashMap<Id, Undecodable>,
    /// The kinds being watched. `None` when the objects came from files.
    pub watched: Option<Arc<[&'static Kind]>>,
    /// The watched kinds that have been listed once.
    synced: HashSet<&'static Kind>,
}

pub struct Undecodable {
    pub problem: String,
    /// The name of the workload that it is or acts on.
    pub target: Text,
}

#[derive(Default)]
pub struct Cache(pub RwLock<State>);

impl State {
    pub fn is_ready(&self) -> bool {
        self.watched.iter().flat_map(|kinds| kinds.iter()).all(|kind| self.synced.contains(kind))
    }
}

impl Cache {
    pub fn of_files(index: Index) -> Cache {
        Cache(RwLock::new(State { index, ..State::default() }))
    }

    pub async fn wait_until_ready(&self) {
        while !self.0.read().is_ready() {
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
    }

    pub fn apply(&self, kind: &Kind, raw: &Raw) {
        let (id, decoded) = (raw.id(kind), raw.decode(kind));
        match decoded {
            // Most events change only a status.
            Ok(Some(object)) if self.0.read().index.get(&id) == Some(&object) => {}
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
        state.index.remove(id);
        state.undecodable.remove(id);
    }

    /// Ends a list of `kind`. What it did not hold was deleted while nobody watched.
    pub fn listed(&self, kind: &'static Kind, present: &HashSet<Id>) {
        let gone: Vec<_> = {
            let state = self.0.read();
            let known = state.index.objects().map(|object| &object.meta.id).chain(state.undecodable.keys());
            known.filter(|id| kind.is(id) && !present.contains(*id)).cloned().collect()
        };
        gone.iter().for_each(|id| self.delete(id));
        self.0.write().synced.insert(kind);
    }
}
