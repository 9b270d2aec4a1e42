//! Elects the one replica that audits. Two leaders for a moment do no harm, so this can stay simple.

use std::sync::Arc;
use std::time::{Duration, Instant};

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::Api;
use kube::api::{ObjectMeta, Patch, PatchParams};

use super::connection::{self, is_status};
use super::hedged::HedgedClient;
use super::permissions::Permissions;

const LASTS: Duration = Duration::from_secs(15);

/// How a permission on one Lease is named.
pub fn resource(name: &str) -> String {
    format!("leases.coordination.k8s.io/{name}")
}

pub struct Election {
    client: Arc<HedgedClient>,
    namespace: String,
    permissions: Permissions,
    name: String,
    identity: String,
    /// The Lease's resource version when it was last read.
    seen_version: Option<String>,
    /// Since when it has had that version. Going by our own clock makes skew between nodes harmless.
    seen_since: Instant,
}

impl Election {
    pub fn new(
        client: &Arc<HedgedClient>,
        namespace: &str,
        name: &str,
        permissions: Permissions,
    ) -> Election {
        let host = std::env::var("HOSTNAME").unwrap_or("scaleguard".into());
        Election {
            client: client.clone(),
            namespace: namespace.into(),
            permissions,
            name: name.into(),
            identity: format!("{host}-{}", std::process::id()),
            seen_version: None,
            seen_since: Instant::now(),
        }
    }

    fn note<T>(&self, verb: &str, result: kube::Result<T>) -> kube::Result<T> {
        self.permissions.note(verb, &resource(&self.name), result)
    }

    /// Takes or renews the Lease if that is allowed, and says whether this replica holds it.
    pub async fn hold(&mut self) -> kube::Result<bool> {
        let read = |client| async {
            Api::<Lease>::namespaced(client, &self.namespace)
                .get_opt(&self.name)
                .await
        };
        let found = self.note("get", self.client.request(read).await)?;
        // A renewal that was sent twice would conflict with itself. The read has just left a connection that works.
        let api = Api::<Lease>::namespaced(self.client.client(), &self.namespace);
        let lease = match found {
            Some(lease) => lease,
            None => self.note(
                "create",
                connection::create_if_absent(&api, &self.name).await,
            )?,
        };
        let resource_version = lease.metadata.resource_version;
        if resource_version != self.seen_version {
            self.seen_version = resource_version.clone();
            self.seen_since = Instant::now();
        }
        let holder = lease
            .spec
            .and_then(|spec| spec.holder_identity)
            .unwrap_or_default();
        if !holder.is_empty() && holder != self.identity && self.seen_since.elapsed() < LASTS {
            return Ok(false);
        }
        let renewed = Lease {
            metadata: ObjectMeta {
                resource_version,
                ..ObjectMeta::default()
            },
            spec: Some(LeaseSpec {
                holder_identity: Some(self.identity.clone()),
                lease_duration_seconds: Some(LASTS.as_secs() as i32),
                renew_time: Some(MicroTime(Timestamp::now())),
                ..LeaseSpec::default()
            }),
        };
        let patched = api
            .patch(&self.name, &PatchParams::default(), &Patch::Merge(renewed))
            .await;
        match self.note("patch", patched) {
            Ok(_) => Ok(true),
            Err(error) if is_status(&error, 409) => Ok(false),
            Err(error) => Err(error),
        }
    }
}
