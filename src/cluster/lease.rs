//! Elects the one replica that audits. Two leaders for a moment do no harm, so this can stay simple.

use std::time::{Duration, Instant};

use kube::Client;
use kube::api::{Patch, PatchParams};
use serde_json::json;

use super::connection::is_status;
use crate::model::kinds::Kind;
use crate::model::raw::RawObject;
use crate::text::Text;

const LEASE: Kind = Kind { group: "coordination.k8s.io", version: "v1", name: "Lease", plural: "leases", namespaced: true };
const LASTS: Duration = Duration::from_secs(15);

pub struct Lease {
    api: kube::Api<RawObject>,
    name: String,
    identity: String,
    /// The version last seen, and since when. Going by our own clock makes skew between nodes harmless.
    seen: (Text, Instant),
}

impl Lease {
    pub fn new(client: &Client, namespace: &str, name: &str) -> Lease {
        let identity = format!("{}-{}", std::env::var("HOSTNAME").unwrap_or("scaleguard".into()), std::process::id());
        Lease {
            api: RawObject::api(client, &LEASE, namespace),
            name: name.into(),
            identity,
            seen: (Text::default(), Instant::now()),
        }
    }

    /// Takes or renews the Lease if that is allowed, and says whether this replica holds it.
    pub async fn hold(&mut self) -> kube::Result<bool> {
        let lease = self.api.get(&self.name).await?;
        if lease.version() != self.seen.0 {
            self.seen = (lease.version(), Instant::now());
        }
        let holder = lease.node.at(&["spec", "holderIdentity"]).to_text();
        if !holder.is_empty() && holder != self.identity && self.seen.1.elapsed() < LASTS {
            return Ok(false);
        }
        let spec = json!({"holderIdentity": self.identity, "leaseDurationSeconds": LASTS.as_secs(), "renewTime": format!("{:.6}", jiff::Timestamp::now())});
        match self
            .api
            .patch(
                &self.name,
                &PatchParams::default(),
                &Patch::Merge(json!({"metadata": {"resourceVersion": lease.version()}, "spec": spec})),
            )
            .await
        {
            Err(error) if is_status(&error, 409) => Ok(false),
            renewed => renewed.map(|_| true),
        }
    }
}
