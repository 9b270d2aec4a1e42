//! Keeps the journal of pending writes in an annotation of a Lease. Few controllers watch Leases, and GitOps tools leave them alone.

use std::io::{self, Read};
use std::pin::pin;
use std::sync::Arc;

use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};
use futures::StreamExt;
use k8s_openapi::ByteString;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ManagedFieldsEntry;
use kube::api::PostParams;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::cache::WATCH_LASTS;
use super::connection::{self, is_status};
use super::hedged::HedgedClient;
use super::lease;
use super::permissions::Permissions;
use crate::admission::cluster::ClusterError;
use crate::admission::journal::contents::Journal;
use crate::model::raw::parse_version;

/// Gzipped JSON, in base64. A release that changes the model must change the number.
const ANNOTATION: &str = "scaleguard.dev/journal-3";
/// The API server allows an object 256 KiB of annotations.
const MOST_BYTES: usize = 200 << 10;
const MOST_JSON_BYTES: u64 = 8 << 20;

#[derive(Deserialize, Serialize)]
struct Stored<J> {
    /// The Lease's uid. A copy that a backup restores has another, and its versions mean nothing in this cluster.
    lease: Option<String>,
    journal: J,
}

pub struct JournalLease {
    pub client: Arc<HedgedClient>,
    pub permissions: Permissions,
    pub namespace: String,
    pub name: String,
    /// As last read or stored. Its version makes the next update a compare-and-swap.
    pub last: Mutex<Lease>,
    /// As the watch last reported it.
    pub reported: Mutex<Option<Lease>>,
}

impl JournalLease {
    fn api(&self, client: Client) -> Api<Lease> {
        Api::namespaced(client, &self.namespace)
    }

    fn note<T>(&self, verb: &str, result: kube::Result<T>) -> kube::Result<T> {
        self.permissions
            .note(verb, &lease::resource(&self.name), result)
    }

    pub async fn read(&self) -> Result<Journal, ClusterError> {
        let lease = self
            .read_or_create()
            .await
            .map_err(|error| ClusterError::ReadJournal(Arc::new(error)))?;
        Ok(self.adopt(lease))
    }

    pub fn take_reported(&self) -> Option<Journal> {
        let version = |lease: &Lease| parse_version(lease.metadata.resource_version.as_deref());
        let lease = self.reported.lock().take()?;
        if version(&lease) <= version(&self.last.lock()) {
            return None;
        }
        Some(self.adopt(lease))
    }

    fn adopt(&self, lease: Lease) -> Journal {
        let journal = decode(&lease).unwrap_or_else(|error| {
            tracing::warn!(lease = self.name, %error, "the journal cannot be decoded, so it starts anew");
            Journal::default()
        });
        *self.last.lock() = lease;
        journal
    }

    /// Follows the other replicas' updates. That only saves reads, so nothing goes wrong while this watch fails or is silent.
    pub async fn watch(self: Arc<Self>) {
        let only_this = watcher::Config::default()
            .fields(&format!("metadata.name={}", self.name))
            .timeout(WATCH_LASTS.as_secs() as u32);
        let events = watcher(self.api(self.client.client()), only_this).default_backoff();
        let mut leases = pin!(events.applied_objects());
        let resource = lease::resource(&self.name);
        while let Some(next) = leases.next().await {
            let (verb, error) = match next {
                Ok(lease) => {
                    *self.reported.lock() = Some(lease);
                    self.permissions.note_outcome("list", &resource, None);
                    ("watch", None)
                }
                Err(watcher::Error::InitialListFailed(error)) => ("list", Some(error)),
                Err(watcher::Error::WatchStartFailed(error)) => ("watch", Some(error)),
                Err(_) => continue,
            };
            self.permissions
                .note_outcome(verb, &resource, error.as_ref());
        }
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

    pub async fn swap(&self, journal: &Journal) -> Result<bool, ClusterError> {
        let mut lease = self.last.lock().clone();
        let text = encode(journal, &lease)?;
        lease
            .metadata
            .annotations
            .get_or_insert_default()
            .insert(ANNOTATION.into(), text);
        // One empty entry clears them, which spares the API server from comparing fields on every update.
        lease.metadata.managed_fields = Some(vec![ManagedFieldsEntry::default()]);
        let update = self.client.request(|client| async {
            self.api(client)
                .replace(&self.name, &PostParams::default(), &lease)
                .await
        });
        match self.note("update", update.await) {
            Ok(stored) => {
                *self.last.lock() = stored;
                Ok(true)
            }
            Err(error) if is_status(&error, 409) || is_status(&error, 404) => Ok(false),
            Err(error) => Err(ClusterError::WriteJournal(Arc::new(error))),
        }
    }
}

fn encode(journal: &Journal, lease: &Lease) -> Result<String, ClusterError> {
    let failed = |error: io::Error| ClusterError::WriteJournal(Arc::new(error));
    let stored = Stored {
        lease: lease.metadata.uid.clone(),
        journal,
    };
    let json = serde_json::to_vec(&stored).map_err(|error| failed(error.into()))?;
    let mut gzipped = Vec::new();
    GzEncoder::new(&json[..], Compression::fast())
        .read_to_end(&mut gzipped)
        .map_err(failed)?;
    let base64 = json!(ByteString(gzipped));
    let text = base64.as_str().unwrap_or_default();
    if text.len() > MOST_BYTES || json.len() as u64 > MOST_JSON_BYTES {
        return Err(ClusterError::JournalFull);
    }
    Ok(text.into())
}

fn decode(lease: &Lease) -> io::Result<Journal> {
    let Some(text) = lease
        .metadata
        .annotations
        .as_ref()
        .and_then(|annotations| annotations.get(ANNOTATION))
    else {
        return Ok(Journal::default());
    };
    let ByteString(gzipped) = serde_json::from_value(json!(text))?;
    let mut json = Vec::new();
    GzDecoder::new(&gzipped[..])
        .take(MOST_JSON_BYTES)
        .read_to_end(&mut json)?;
    let stored: Stored<Journal> = serde_json::from_slice(&json)?;
    if stored.lease != lease.metadata.uid {
        return Err(io::Error::other("it was written for another Lease"));
    }
    Ok(stored.journal)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_journal_of_0_1_0_keeps_its_fixed_errors_and_its_pending_writes() {
        let sample = include_str!("../../tests/data/released/journal-3.json");
        let journal = json!(decode(&serde_json::from_str(sample).unwrap()).unwrap());
        let fixed = &journal["mended"][0]["identity"];
        assert_eq!(fixed["rule"], "scale-down-stabilization-short");
        assert_eq!(
            fixed["owner"],
            journal["pending"][0]["object"]["meta"]["id"]
        );
    }
}
