//! The cluster as the watches last saw it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use foldhash::{HashMap, HashSet};

use crate::index::Index;
use crate::model::id::Id;
use crate::model::kinds::Kind;
use crate::model::raw::DecodeError;
use crate::rules::context::Environment;
use crate::text::Text;

#[derive(Default)]
pub struct ClusterState {
    pub index: Index,
    pub undecodable: HashMap<Id, Undecodable>,
    /// The watched kinds that have been listed. `None` when the objects came from files.
    pub synced: Option<Arc<[&'static Kind]>>,
    /// The kinds that readiness still waits for.
    pub awaited: Vec<&'static Kind>,
    /// The kinds whose CRD is not installed.
    pub absent: HashSet<&'static Kind>,
    /// The uids of objects deleted for as long as a reservation could name them.
    pub deleted: VecDeque<(Instant, Text)>,
}

pub struct Undecodable {
    pub problem: DecodeError,
    /// The name of the workload that it is or acts on.
    pub target: Text,
}

impl ClusterState {
    pub fn of_files(index: Index) -> ClusterState {
        ClusterState {
            index,
            ..ClusterState::default()
        }
    }

    pub fn environment(&self) -> Environment {
        Environment {
            live_kinds: self.synced.clone(),
            ..Environment::offline()
        }
    }

    pub fn serves(&self, kind: &Kind) -> bool {
        self.synced
            .as_ref()
            .is_some_and(|synced| synced.contains(&kind))
            && !self.absent.contains(kind)
    }

    pub fn saw_deleted(&self, uid: &str) -> bool {
        self.deleted.iter().any(|(_, other)| other == uid)
    }

    pub fn is_ready(&self) -> bool {
        self.awaited.is_empty()
    }
}
