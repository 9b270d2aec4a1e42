//! What one request has read live, laid over the cache so that the watches' lag cannot change its verdict.

use std::sync::Arc;

use foldhash::HashSet;
use futures::future::try_join_all;

use super::cluster::{Answer, Cluster, ClusterError, Query};
use super::state::ClusterState;
use super::write::Write;
use crate::index::{Index, IndexKey, View};
use crate::model::budget::{Ledger, Reservation};
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::object::Object;
use crate::text::Text;

#[derive(Default)]
pub struct LiveSnapshot {
    /// In the order read, so that later answers win.
    answers: Vec<(Query, Arc<Answer>)>,
    /// Reservations whose writes are known to be stored, or never to be.
    pub settled: Vec<Reservation>,
}

impl Query {
    fn covers(&self, id: &Id) -> bool {
        self.kind.is(id)
            && self.namespace == id.namespace
            && self.name.as_ref().is_none_or(|name| *name == id.name)
    }
}

impl LiveSnapshot {
    pub async fn read(
        &mut self,
        live: &impl Cluster,
        queries: impl IntoIterator<Item = Query>,
    ) -> Result<(), ClusterError> {
        let queries: HashSet<_> = queries.into_iter().collect();
        self.answers.extend(
            try_join_all(
                queries
                    .into_iter()
                    .map(async |query| live.read(&query).await.map(|answer| (query, answer))),
            )
            .await?,
        );
        Ok(())
    }

    pub fn has_read(&self, query: &Query) -> bool {
        self.answers.iter().any(|(read, _)| {
            read == query
                || (read.name.is_none()
                    && (read.kind, &read.namespace) == (query.kind, &query.namespace))
        })
    }

    /// The object as last read, with its version. The outer `None` means that it was not read.
    pub fn find(&self, id: &Id) -> Option<Option<&(Arc<Object>, Text)>> {
        let (_, answer) = self.answers.iter().rfind(|(query, _)| query.covers(id))?;
        Some(
            answer
                .objects
                .iter()
                .find(|(object, _)| object.meta.id == *id),
        )
    }

    pub fn ledger(&self, budget: &str) -> Option<&Ledger> {
        let id = kinds::BUDGET.id("", budget);
        self.answers
            .iter()
            .rfind(|(query, _)| query.covers(&id))?
            .1
            .ledgers
            .iter()
            .find(|ledger| ledger.budget == budget)
    }

    /// The layer that makes `cache` agree with the answers. It holds only the differences.
    pub fn layer(&self, cache: &Index) -> Index {
        let mut layer = Index::default();
        for (query, answer) in &self.answers {
            let known: Vec<Id> = match &query.name {
                Some(name) => vec![query.kind.id(&query.namespace, name)],
                None => {
                    let key = IndexKey::All {
                        kind: query.kind.name.into(),
                        namespace: query.namespace.clone(),
                    };
                    View::of(cache)
                        .with(&layer)
                        .objects(&key)
                        .iter()
                        .map(|object| object.meta.id.clone())
                        .filter(|id| query.kind.is(id))
                        .collect()
                }
            };
            let present: HashSet<_> = answer
                .objects
                .iter()
                .map(|(object, _)| &object.meta.id)
                .collect();
            let gone = known
                .iter()
                .filter(|id| !present.contains(id))
                .map(|id| (id, None));
            for (id, object) in gone.chain(
                answer
                    .objects
                    .iter()
                    .map(|(object, _)| (&object.meta.id, Some(object))),
            ) {
                if cache.get(id) == object {
                    layer.remove(id)
                } else {
                    layer.set(id, object.cloned())
                }
            }
        }
        layer
    }

    /// The reads that `write` still needs. Each round of answers can name more neighbours.
    pub fn missing(&self, state: &ClusterState, write: &Write) -> Vec<Query> {
        let (cache, layer, written) = (
            View::of(&state.index),
            self.layer(&state.index),
            Index::with_only(write.id(), Some(&write.new)),
        );
        let cluster = cache.with(&layer);
        let after = cluster.with(&written);
        let namespace = &write.id().namespace;
        // These two are asked for even before a watch has noticed their CRDs.
        let lists = [&kinds::SCALED_OBJECT, &kinds::BUDGET].into_iter().chain(
            [
                &kinds::HPA,
                &kinds::LIMIT_RANGE,
                &kinds::USAGE,
                &kinds::VPA,
                &kinds::CANARY,
            ]
            .into_iter()
            .filter(|kind| state.serves(kind)),
        );
        let newly_scaled = layer
            .objects()
            .filter_map(|object| object.target())
            .filter(|id| cluster.object(id).is_none())
            .cloned();
        let singles = after
            .targets_near(&write.new)
            .into_iter()
            .chain(
                after
                    .scale_target(write.new.checked_under())
                    .workload
                    .and_then(|workload| workload.template_from.as_deref().cloned()),
            )
            .chain(newly_scaled)
            .chain([kinds::NAMESPACE.id("", namespace)]);
        let singles = singles
            .filter(|id| id != write.id())
            .filter_map(|id| Query::one(&id));
        lists
            .map(|kind| Query::all(kind, namespace))
            .chain(singles)
            .filter(|query| !self.has_read(query))
            .collect()
    }
}
