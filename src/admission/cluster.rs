//! All that admission needs of a cluster.

use std::sync::Arc;

use super::state::ClusterState;
use crate::index::View;
use crate::model::budget::Ledger;
use crate::model::id::Id;
use crate::model::kinds::{self, Kind, Watched};
use crate::model::object::Object;
use crate::model::selector::Labels;
use crate::model::workload::Workload;
use crate::text::Text;

pub trait Cluster: Sync {
    /// Runs `read` on the cluster as it was last seen. That may hold up the watches, so it must not wait for anything.
    fn with_state<T>(&self, read: impl FnOnce(&ClusterState) -> T) -> T;

    /// Whether an API server is behind it. If not, the state is all there is, and nothing is read or reserved.
    fn is_live(&self) -> bool {
        false
    }

    /// The ReplicaSets of a namespace, or at least those that carry `labels`.
    fn replica_sets(
        &self,
        namespace: &Text,
        _labels: &Labels,
    ) -> impl Future<Output = Result<Vec<Arc<Object>>, ClusterError>> + Send {
        let sets = self.with_state(|state| {
            let sets = View::of(&state.index).all::<Workload>(&kinds::REPLICA_SET, namespace);
            sets.iter().map(|set| set.object.clone()).collect()
        });
        std::future::ready(Ok(sets))
    }

    /// An answer whose read began after this call.
    fn read(
        &self,
        _query: &Query,
    ) -> impl Future<Output = Result<Arc<Answer>, ClusterError>> + Send {
        std::future::ready(Ok(Arc::default()))
    }

    /// Waits until no other request of this replica is reserving on the budget. The turn ends when the result is dropped.
    fn turn_on(&self, _budget: &Text) -> impl Future<Output = impl Send> + Send {
        std::future::ready(())
    }

    /// Stores the reservations if the budget is still at the ledger's version. `false` if it is not.
    fn swap(&self, _ledger: &Ledger) -> impl Future<Output = Result<bool, ClusterError>> + Send {
        std::future::ready(Ok(true))
    }
}

/// A cluster that never changes.
impl Cluster for ClusterState {
    fn with_state<T>(&self, read: impl FnOnce(&ClusterState) -> T) -> T {
        read(self)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    #[error("cannot read {}: {}", .0.plural, .1)]
    Read(
        &'static Kind,
        #[source] Box<dyn std::error::Error + Send + Sync>,
    ),
    #[error("cannot reserve capacity on {0}: {1}")]
    Reserve(Text, #[source] Box<dyn std::error::Error + Send + Sync>),
}

/// One object, or with no name all of its kind in the namespace.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    pub kind: &'static Kind,
    pub namespace: Text,
    pub name: Option<Text>,
}

impl Query {
    pub fn all(kind: &'static Kind, namespace: &Text) -> Query {
        Query {
            kind,
            namespace: if kind.namespaced {
                namespace.clone()
            } else {
                Text::default()
            },
            name: None,
        }
    }

    /// `None` for a kind that is not read from clusters.
    pub fn one(id: &Id) -> Option<Query> {
        let kind = kinds::of(id).filter(|kind| kind.watched != Watched::Never)?;
        // A reference is its author's text, and only a valid name may become part of a URL.
        let is_name = |text: &str| {
            !text.starts_with('.')
                && text
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '.')
        };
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
