//! The real API server, as admission uses it.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kube::Client;
use kube::api::ListParams;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;

use super::cache::Cache;
use super::connection::{self, is_status};
use super::hedged::HedgedClient;
use super::journal_lease::JournalLease;
use super::list;
use super::permissions::Permissions;
use super::tasks::Tasks;
use crate::admission::cluster::{Cluster, ClusterError, LiveCluster, Lookup, Which};
use crate::admission::journal::contents::Journal;
use crate::admission::journal::stored::Packed;
use crate::admission::state::ClusterState;
use crate::model::kinds::Kind;
use crate::model::raw::{RawObject, Version};

/// The requests that reviews have made.
#[derive(Clone, Default)]
pub struct RequestCounts {
    pub reads: Counter,
    pub journal_updates: Counter,
}

#[derive(Clone)]
pub struct Live {
    client: Arc<HedgedClient>,
    cache: Arc<Cache>,
    permissions: Permissions,
    journal: Arc<JournalLease>,
    counts: RequestCounts,
}

impl Live {
    /// `journal` is the name of the Lease, in `namespace`, that holds the journal. This starts to watch it.
    pub fn new(
        client: &Arc<HedgedClient>,
        cache: &Arc<Cache>,
        permissions: &Permissions,
        tasks: &Tasks,
        counts: RequestCounts,
        namespace: &str,
        journal: String,
    ) -> Live {
        let journal = Arc::new(JournalLease {
            client: client.clone(),
            permissions: permissions.clone(),
            namespace: namespace.into(),
            name: journal,
            last: Mutex::default(),
            reported: Mutex::default(),
        });
        tasks.spawn("the watch of the journal", journal.clone().watch());
        Live {
            client: client.clone(),
            cache: cache.clone(),
            permissions: permissions.clone(),
            journal,
            counts,
        }
    }
}

impl Cluster for Live {
    fn now(&self) -> Timestamp {
        self.cache.now()
    }

    fn with_state<T>(&self, read: impl FnOnce(&ClusterState) -> T) -> T {
        self.cache.with_state(read)
    }
}

impl LiveCluster for Live {
    async fn sleep(&self, duration: Duration) {
        tokio::time::sleep(duration).await;
    }

    fn update_state<T>(&self, update: impl FnOnce(&mut ClusterState) -> T) -> T {
        self.cache.update(update)
    }

    fn expect_version(&self, kind: &'static Kind, version: Version) {
        self.cache.expect_version(kind, version);
    }

    fn is_fresh(&self) -> bool {
        self.cache.is_fresh()
    }

    async fn current_version(&self, kind: &'static Kind) -> Option<Version> {
        self.counts.reads.inc();
        list::current_version(&self.client, kind).await
    }

    async fn read_journal(&self) -> Result<Arc<Journal>, ClusterError> {
        self.counts.reads.inc();
        self.journal.read().await
    }

    fn take_reported_journal(&self) -> Option<Arc<Journal>> {
        self.journal.take_reported()
    }

    fn known_journal(&self) -> Arc<Journal> {
        self.journal.known()
    }

    async fn swap_journal(&self, packed: &Packed) -> Result<bool, ClusterError> {
        self.counts.journal_updates.inc();
        self.journal.swap(packed).await
    }

    async fn read(&self, lookup: &Lookup) -> Result<Vec<RawObject>, ClusterError> {
        self.counts.reads.inc();
        let verb = match lookup.which {
            Which::Named(_) => "get",
            Which::Labelled(_) => "list",
        };
        let mut answer = self
            .client
            .request(|client| fetch(client, lookup.kind, lookup))
            .await;
        if let Some(older) = lookup.kind.older_version()
            && answer.as_ref().is_err_and(|error| is_status(error, 404))
        {
            answer = self
                .client
                .request(|client| fetch(client, older, lookup))
                .await;
        }
        match self.permissions.note(verb, &lookup.kind.resource(), answer) {
            Ok(found) => Ok(found),
            Err(error) if is_status(&error, 404) => Ok(Vec::new()),
            Err(error) => Err(ClusterError::Read(lookup.kind, Arc::new(error))),
        }
    }
}

async fn fetch(
    client: Client,
    kind: &'static Kind,
    lookup: &Lookup,
) -> kube::Result<Vec<RawObject>> {
    let api = connection::api(&client, kind, &lookup.namespace);
    match &lookup.which {
        Which::Named(name) => Ok(vec![api.get(name).await?]),
        Which::Labelled(labels) => {
            let selector = labels
                .iter()
                .map(|(key, value)| (key.to_string(), value.to_string()))
                .collect();
            Ok(api
                .list(&ListParams::default().labels_from(&selector))
                .await?
                .items)
        }
    }
}
