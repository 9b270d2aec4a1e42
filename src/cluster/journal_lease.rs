//! Keeps the journal of pending writes in an annotation of a Lease. Few controllers watch Leases, and GitOps tools leave them alone.

use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::TryStreamExt;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ManagedFieldsEntry;
use kube::api::PostParams;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, ResourceExt};
use parking_lot::Mutex;

use super::cache::WATCH_LASTS;
use super::connection::{self, is_status};
use super::hedged::HedgedClient;
use super::lease;
use super::permissions::Permissions;
use crate::admission::cluster::ClusterError;
use crate::admission::journal::contents::Journal;
use crate::admission::journal::stored::{self, Packed};
use crate::model::raw::{Version, parse_version};

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(5);

/// One version of the Lease. Its journal is decoded when it is first needed.
#[derive(Default)]
pub struct Snapshot {
    lease: Lease,
    journal: OnceLock<Arc<Journal>>,
}

impl Snapshot {
    fn of(lease: Lease) -> Arc<Snapshot> {
        Arc::new(Snapshot {
            lease,
            journal: OnceLock::new(),
        })
    }

    fn version(&self) -> Version {
        parse_version(self.lease.metadata.resource_version.as_deref())
    }

    fn journal(&self) -> Arc<Journal> {
        let decode = || {
            stored::read(
                self.lease.annotations(),
                &self.lease.uid().unwrap_or_default(),
            )
            .into()
        };
        self.journal.get_or_init(decode).clone()
    }
}

pub struct JournalLease {
    pub client: Arc<HedgedClient>,
    pub permissions: Permissions,
    pub namespace: String,
    pub name: String,
    /// As last read or stored. Its version makes the next update a compare-and-swap.
    pub last: Mutex<Arc<Snapshot>>,
    /// As the watch last reported it.
    pub reported: Mutex<Option<Arc<Snapshot>>>,
}

impl JournalLease {
    fn api(&self, client: Client) -> Api<Lease> {
        Api::namespaced(client, &self.namespace)
    }

    fn note<T>(&self, verb: &str, result: kube::Result<T>) -> kube::Result<T> {
        self.permissions
            .note(verb, &lease::resource(&self.name), result)
    }

    pub async fn read(&self) -> Result<Arc<Journal>, ClusterError> {
        let lease = self
            .read_or_create()
            .await
            .map_err(|error| ClusterError::ReadJournal(Arc::new(error)))?;
        Ok(self.adopt(Snapshot::of(lease)))
    }

    pub fn take_reported(&self) -> Option<Arc<Journal>> {
        let reported = self.reported.lock().take()?;
        let is_later = reported.version() > self.last.lock().version();
        is_later.then(|| self.adopt(reported))
    }

    pub fn known(&self) -> Arc<Journal> {
        let reported = self.reported.lock().clone();
        let last = self.last.lock().clone();
        match reported {
            Some(reported) if reported.version() > last.version() => reported.journal(),
            _ => last.journal(),
        }
    }

    fn adopt(&self, snapshot: Arc<Snapshot>) -> Arc<Journal> {
        *self.last.lock() = snapshot.clone();
        snapshot.journal()
    }

    /// Follows the other replicas' updates. That saves reads, and no round relies on it.
    pub async fn watch(self: Arc<Self>) {
        let resource = lease::resource(&self.name);
        loop {
            // Each failure ends this watcher, which would otherwise resume at a version from before a restore of etcd.
            match self.follow(&resource).await {
                Err(watcher::Error::InitialListFailed(error)) => {
                    self.permissions
                        .note_outcome("list", &resource, Some(&error))
                }
                Err(watcher::Error::WatchStartFailed(error)) => {
                    self.permissions
                        .note_outcome("watch", &resource, Some(&error))
                }
                _ => {}
            }
            tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
        }
    }

    async fn follow(&self, resource: &str) -> watcher::Result<()> {
        let only_this = watcher::Config::default()
            .fields(&format!("metadata.name={}", self.name))
            .timeout(WATCH_LASTS.as_secs() as u32);
        let events = watcher(self.api(self.client.client()), only_this);
        let mut leases = pin!(events.applied_objects());
        while let Some(lease) = leases.try_next().await? {
            *self.reported.lock() = Some(Snapshot::of(lease));
            for verb in ["list", "watch"] {
                self.permissions.note_outcome(verb, resource, None);
            }
        }
        Ok(())
    }

    async fn read_or_create(&self) -> kube::Result<Lease> {
        let read = self
            .client
            .request(|client| async { self.api(client).get_opt(&self.name).await });
        if let Some(lease) = self.note("get", read.await)? {
            return Ok(lease);
        }
        let create = self.client.request(|client| async {
            connection::create_if_absent(&self.api(client), &self.name).await
        });
        self.note("create", create.await)
    }

    pub async fn swap(&self, packed: &Packed) -> Result<bool, ClusterError> {
        let mut lease = self.last.lock().lease.clone();
        packed.write_to(lease.annotations_mut());
        // One empty entry clears them, which spares the API server from comparing fields on every update.
        lease.metadata.managed_fields = Some(vec![ManagedFieldsEntry::default()]);
        let update = self.client.request(|client| async {
            self.api(client)
                .replace(&self.name, &PostParams::default(), &lease)
                .await
        });
        match self.note("update", update.await) {
            Ok(lease) => {
                let journal = packed.journal.clone().into();
                *self.last.lock() = Arc::new(Snapshot { lease, journal });
                Ok(true)
            }
            Err(error) if is_status(&error, 409) || is_status(&error, 404) => Ok(false),
            Err(error) => Err(ClusterError::WriteJournal(Arc::new(error))),
        }
    }
}
