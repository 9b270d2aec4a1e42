//! The certificate that the replicas agree on through a Secret, and the `caBundle` that trusts it.
//!
//! A renewal takes two steps, so that no connection ever meets a certificate that is not yet trusted:
//! first the next CA joins the bundle, and only after an overlap is its certificate served.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{Patch, PatchParams};
use kube::{Api, Client};
use serde_json::json;

use super::certificate::{self, has_key, inspect, is_signed_by};
use super::connection::{self, is_status};
use super::hedged::HedgedClient;
use super::permissions::Permissions;
use super::webhook_configs::{StoredConfig, WebhookConfig};

const KEYS: [&str; 5] = ["ca.crt", "tls.crt", "tls.key", "next.crt", "next.key"];
const LONGEST_OVERLAP: i64 = 600;

pub struct SharedCertificate {
    pub client: Arc<HedgedClient>,
    pub permissions: Permissions,
    pub namespace: String,
    pub secret: String,
    pub webhook_configs: Vec<WebhookConfig>,
    pub hosts: Vec<String>,
    pub lifetime: Duration,
}

/// The Secret's data, in PEM. What it lacks is empty.
#[derive(Clone, Debug, PartialEq)]
pub struct Stored {
    bundle: String,
    pub certificate: String,
    pub key: String,
    /// The certificate and key that are served once their CA is trusted.
    next_certificate: String,
    next_key: String,
}

impl Stored {
    /// With no renewal under way.
    fn serving(bundle: String, certificate: String, key: String) -> Stored {
        Stored {
            bundle,
            certificate,
            key,
            next_certificate: String::new(),
            next_key: String::new(),
        }
    }

    fn read(secret: &Secret) -> Stored {
        let text = |key| {
            secret
                .data
                .as_ref()
                .and_then(|data| data.get(key))
                .map(|bytes| String::from_utf8_lossy(&bytes.0).into_owned())
                .unwrap_or_default()
        };
        let [bundle, certificate, key, next_certificate, next_key] = KEYS.map(text);
        Stored {
            bundle,
            certificate,
            key,
            next_certificate,
            next_key,
        }
    }

    /// A `ca.crt` that did not sign the certificate must never reach the webhook configuration, so this takes that one's `caBundle` instead.
    fn with_working_bundle(&self, configs: &[StoredConfig]) -> Stored {
        let mut stored = self.clone();
        if self.certificate.is_empty() || is_signed_by(&self.certificate, &self.bundle) {
            return stored;
        }
        tracing::warn!(
            "the Secret's certificate has expired, or its ca.crt did not sign it: repairing the Secret"
        );
        stored.bundle = configs
            .iter()
            .find_map(StoredConfig::bundle)
            .unwrap_or_default();
        stored
    }

    /// As a merge patch, in which null removes a key.
    fn data(&self) -> BTreeMap<&str, Option<ByteString>> {
        let values = [
            &self.bundle,
            &self.certificate,
            &self.key,
            &self.next_certificate,
            &self.next_key,
        ];
        KEYS.into_iter()
            .zip(values.map(|pem| (!pem.is_empty()).then(|| ByteString(pem.clone().into()))))
            .collect()
    }
}

impl SharedCertificate {
    /// How often to call [`Self::reconcile`].
    pub fn period(&self) -> Duration {
        (self.lifetime / 60).min(Duration::from_secs(2))
    }

    /// Moves the Secret and the `caBundle` one step on, and returns what to serve. `None` if another replica got there first.
    pub async fn reconcile(&self) -> anyhow::Result<Option<Stored>> {
        match self.step().await {
            Err(error)
                if error
                    .downcast_ref()
                    .is_some_and(|error| is_status(error, 409)) =>
            {
                Ok(None)
            }
            stored => stored.map(Some),
        }
    }

    async fn step(&self) -> anyhow::Result<Stored> {
        // Read in this order, a bundle from an older Secret can never overwrite a newer one: its version would be stale.
        let mut configs = Vec::new();
        for config in &self.webhook_configs {
            configs.extend(config.read(&self.client, &self.permissions).await?);
        }
        let secret = self.read_or_create_secret().await?;

        let stored = Stored::read(&secret);
        let old = stored.with_working_bundle(&configs);
        let is_trusted = configs.iter().all(|config| config.trusts(&old.bundle));
        let new = self.advance(&old, is_trusted)?;
        if new != stored {
            let patch = json!({"metadata": {"resourceVersion": secret.metadata.resource_version}, "data": new.data()});
            let patch = Patch::Merge(patch);
            let send = |client| async {
                self.secrets(client)
                    .patch(&self.secret, &PatchParams::default(), &patch)
                    .await
            };
            let patched = self.client.request(send).await;
            self.note_secret("patch", patched)
                .context("cannot store the certificate")?;
        }
        for config in configs.iter().filter(|config| !config.trusts(&new.bundle)) {
            config
                .set_bundle(&self.client, &self.permissions, &new.bundle)
                .await?;
        }
        Ok(new)
    }

    fn secrets(&self, client: Client) -> Api<Secret> {
        Api::namespaced(client, &self.namespace)
    }

    fn note_secret<T>(&self, verb: &str, result: kube::Result<T>) -> kube::Result<T> {
        self.permissions
            .note(verb, &format!("secrets/{}", self.secret), result)
    }

    async fn read_or_create_secret(&self) -> anyhow::Result<Secret> {
        let name = &self.secret;
        let read = |client| async { self.secrets(client).get_opt(name).await };
        let existing = self.note_secret("get", self.client.request(read).await);
        if let Some(secret) = existing.with_context(|| format!("cannot read the Secret {name}"))? {
            return Ok(secret);
        }
        let create =
            |client| async { connection::create_if_absent(&self.secrets(client), name).await };
        let created = self.client.request(create).await;
        self.note_secret("create", created)
            .with_context(|| format!("cannot create the Secret {name}"))
    }

    /// What the Secret should hold after this step.
    fn advance(&self, old: &Stored, bundle_is_trusted: bool) -> anyhow::Result<Stored> {
        let now = jiff::Timestamp::now().as_second();
        let usable = |pem: &str, key: &str| {
            if !is_signed_by(pem, &old.bundle) || !has_key(pem, key) {
                return None;
            }
            inspect(pem.as_bytes()).filter(|facts| facts.expires > now)
        };
        let current = usable(&old.certificate, &old.key);

        if let Some(next) = usable(&old.next_certificate, &old.next_key) {
            let overlap = (self.lifetime.as_secs() as i64 / 10).clamp(1, LONGEST_OVERLAP);
            let has_overlapped = bundle_is_trusted && now - next.issued >= overlap;
            if current.is_some() && !has_overlapped {
                return Ok(old.clone());
            }
            return Ok(Stored::serving(
                old.bundle.clone(),
                old.next_certificate.clone(),
                old.next_key.clone(),
            ));
        }

        let mut hosts = BTreeSet::from_iter(self.hosts.iter().cloned());
        if let Some(current) = &current {
            let is_young = current.expires - now > (current.expires - current.issued) / 3;
            if is_young && current.hosts.is_superset(&hosts) {
                return Ok(old.clone());
            }
            // Replicas of two releases may want different names at once, so a certificate keeps those that it had.
            hosts.extend(current.hosts.iter().cloned());
        }
        let issued = certificate::issue(&Vec::from_iter(hosts), self.lifetime)?;
        let bundle = certificate::unexpired(&old.bundle, now) + &issued.ca;
        if current.is_none() {
            tracing::info!("the Secret has no usable certificate and key: issuing new ones");
            return Ok(Stored::serving(bundle, issued.certificate, issued.key));
        }
        Ok(Stored {
            bundle,
            next_certificate: issued.certificate,
            next_key: issued.key,
            ..old.clone()
        })
    }
}
