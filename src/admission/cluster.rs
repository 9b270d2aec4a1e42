//! All that admission needs of a cluster.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::journal::contents::Journal;
use super::journal::stored::Packed;
use super::state::ClusterState;
use crate::model::id::Id;
use crate::model::kept::Names;
use crate::model::kinds::{self, Kind};
use crate::model::raw::{RawObject, Version};
use crate::text::Text;

pub trait Cluster: Sync {
    fn now(&self) -> Timestamp;

    /// Runs `read` on the cluster as it is known. That may hold up the watches, so it must not wait for anything.
    fn with_state<T>(&self, read: impl FnOnce(&ClusterState) -> T) -> T;
}

/// A cluster that never changes.
impl Cluster for ClusterState {
    fn now(&self) -> Timestamp {
        self.updated_at
    }

    fn with_state<T>(&self, read: impl FnOnce(&ClusterState) -> T) -> T {
        read(self)
    }
}

/// A cluster with an API server behind it, which other replicas share.
pub trait LiveCluster: Cluster {
    fn sleep(&self, duration: Duration) -> impl Future<Output = ()> + Send;

    fn update_state<T>(&self, update: impl FnOnce(&mut ClusterState) -> T) -> T;

    /// Has the watch of `kind` replaced unless it soon reaches `version`.
    fn expect_version(&self, kind: &'static Kind, version: Version);

    /// Whether the watches keep the state current.
    fn is_fresh(&self) -> bool;

    /// The version that the API server has reached for `kind`. `None` if it does not say.
    fn current_version(&self, kind: &'static Kind) -> impl Future<Output = Option<Version>> + Send;

    fn read_journal(&self) -> impl Future<Output = Result<Arc<Journal>, ClusterError>> + Send;

    /// The journal as a watch has reported it, if that is later than the one last read or stored. It then counts as read, but may be outdated.
    fn take_reported_journal(&self) -> Option<Arc<Journal>>;

    /// The latest that was read, stored or reported.
    fn known_journal(&self) -> Arc<Journal>;

    /// Stores the journal, unless another replica has changed it since this one last read or stored it. Says whether it did.
    fn swap_journal(
        &self,
        packed: &Packed,
    ) -> impl Future<Output = Result<bool, ClusterError>> + Send;

    /// What the API server holds now. An object or a kind that does not exist is no error.
    fn read(
        &self,
        lookup: &Lookup,
    ) -> impl Future<Output = Result<Vec<RawObject>, ClusterError>> + Send;
}

/// One small read from the API server.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lookup {
    pub kind: &'static Kind,
    pub namespace: Text,
    pub which: Which,
    /// The variables or keys whose numbers the cache is to keep, although no stored claim reads them.
    pub variables: Names,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Which {
    Named(Text),
    /// Those that carry these labels, which are all if there are none.
    Labelled(Vec<(Text, Text)>),
}

impl Lookup {
    /// `None` for an object that no API server could hold.
    pub fn of(id: &Id) -> Option<Lookup> {
        let kind = kinds::of(id)?;
        // A reference is its author's text, and only a valid name may become part of a URL.
        let is_valid = |name: &str| {
            !name.starts_with('.')
                && name
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '.')
        };
        let is_complete = !id.name.is_empty() && kind.namespaced != id.namespace.is_empty();
        if !is_complete || !is_valid(&id.name) || !is_valid(&id.namespace) {
            return None;
        }
        Some(Lookup {
            kind,
            namespace: id.namespace.clone(),
            which: Which::Named(id.name.clone()),
            variables: Names::new(),
        })
    }
}

type Cause = Arc<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum ClusterError {
    #[error("cannot read {}: {}", .0.plural, .1)]
    Read(&'static Kind, #[source] Cause),
    #[error("cannot read the journal of pending writes: {0}")]
    ReadJournal(#[source] Cause),
    #[error("cannot update the journal of pending writes: {0}")]
    WriteJournal(#[source] Cause),
}
