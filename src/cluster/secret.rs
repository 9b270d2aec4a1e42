//! The certificate that the replicas agree on through a Secret, and the `caBundle` that trusts it.
//!
//! A renewal takes two steps, so that no connection ever meets a certificate that is not yet trusted:
//! first the next CA joins the bundle, and only after an overlap is its certificate served.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Context;
use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{ObjectMeta, Patch, PatchParams, PostParams};
use kube::{Api, Client};
use serde_json::json;

use super::certificate::{self, inspect};
use super::connection::is_status;

const KEYS: [&str; 5] = ["ca.crt", "tls.crt", "tls.key", "next.crt", "next.key"];
const LONGEST_OVERLAP: i64 = 600;

pub struct SharedCertificate {
    pub client: Client,
    pub namespace: String,
    pub secret: String,
    pub webhook_config: Option<String>,
    pub hosts: Vec<String>,
    pub lifetime: Duration,
}

/// The Secret's data, in PEM. What it lacks is empty.
#[derive(Clone, Debug, PartialEq)]
pub struct Stored {
    bundle: String,
    pub certificate: String,
    pub key: String,
    next: (String, String),
}

impl Stored {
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
            next: (next_certificate, next_key),
        }
    }

    /// As a merge patch, in which null removes a key.
    fn data(&self) -> BTreeMap<&str, Option<ByteString>> {
        let values = [
            &self.bundle,
            &self.certificate,
            &self.key,
            &self.next.0,
            &self.next.1,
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
        let (secrets, configs) = (
            Api::<Secret>::namespaced(self.client.clone(), &self.namespace),
            Api::<ValidatingWebhookConfiguration>::all(self.client.clone()),
        );
        // Read in this order, a bundle from an older Secret can never overwrite a newer one: its version would be stale.
        let config = match &self.webhook_config {
            Some(name) => configs
                .get_opt(name)
                .await
                .with_context(|| format!("cannot read the webhook configuration {name}"))?,
            None => None,
        };
        let secret = match secrets
            .get_opt(&self.secret)
            .await
            .with_context(|| format!("cannot read the Secret {}", self.secret))?
        {
            Some(secret) => secret,
            None => {
                let empty = Secret {
                    metadata: ObjectMeta {
                        name: Some(self.secret.clone()),
                        ..Default::default()
                    },
                    ..Default::default()
                };
                secrets
                    .create(&PostParams::default(), &empty)
                    .await
                    .with_context(|| {
                        format!(
                            "the Secret {} is missing: apply the manifests again",
                            self.secret
                        )
                    })?
            }
        };
        let webhooks = config
            .iter()
            .flat_map(|config| config.webhooks.iter().flatten());
        let trusts = |bundle: &str| {
            webhooks.clone().all(|webhook| {
                webhook
                    .client_config
                    .ca_bundle
                    .as_ref()
                    .is_some_and(|trusted| trusted.0 == bundle.as_bytes())
            })
        };

        let old = Stored::read(&secret);
        let new = self.advance(&old, trusts(&old.bundle))?;
        if new != old {
            let patch = json!({"metadata": {"resourceVersion": secret.metadata.resource_version}, "data": new.data()});
            secrets
                .patch(&self.secret, &PatchParams::default(), &Patch::Merge(patch))
                .await
                .context("cannot store the certificate")?;
        }
        if let (Some(config), Some(name)) = (
            config.as_ref().filter(|_| !trusts(&new.bundle)),
            &self.webhook_config,
        ) {
            let entries: Vec<_> = webhooks
                .clone()
                .map(|webhook| json!({"name": webhook.name, "clientConfig": {"caBundle": ByteString(new.bundle.clone().into())}}))
                .collect();
            let patch = json!({"metadata": {"resourceVersion": config.metadata.resource_version}, "webhooks": entries});
            configs
                .patch(name, &PatchParams::default(), &Patch::Strategic(patch))
                .await
                .context("cannot set the caBundle")?;
            tracing::info!(name, "set the caBundle");
        }
        Ok(new)
    }

    fn advance(&self, old: &Stored, bundle_is_trusted: bool) -> anyhow::Result<Stored> {
        let (now, lifetime) = (
            jiff::Timestamp::now().as_second(),
            self.lifetime.as_secs() as i64,
        );
        let usable = |pem: &str, key: &str| {
            inspect(pem.as_bytes()).filter(|facts| {
                facts.expires > now
                    && !old.bundle.is_empty()
                    && rcgen::KeyPair::from_pem(key).is_ok()
            })
        };
        let (current, next) = (
            usable(&old.certificate, &old.key),
            usable(&old.next.0, &old.next.1),
        );
        if let Some(next) = next {
            let overlapped =
                bundle_is_trusted && now - next.issued >= (lifetime / 10).clamp(1, LONGEST_OVERLAP);
            let promoted = Stored {
                bundle: old.bundle.clone(),
                certificate: old.next.0.clone(),
                key: old.next.1.clone(),
                next: Default::default(),
            };
            return Ok(if overlapped || current.is_none() {
                promoted
            } else {
                old.clone()
            });
        }
        let hosts = BTreeSet::from_iter(self.hosts.iter().cloned());
        if current.as_ref().is_some_and(|facts| {
            facts.expires - now > (facts.expires - facts.issued) / 3
                && facts.hosts.is_superset(&hosts)
        }) {
            return Ok(old.clone());
        }
        // Replicas of two releases may want different names at once, so a certificate keeps those that it had.
        let hosts: Vec<_> = current
            .iter()
            .flat_map(|facts| facts.hosts.clone())
            .chain(hosts)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect();
        let issued = certificate::issue(&hosts, self.lifetime)?;
        let bundle = certificate::unexpired(&old.bundle, now) + &issued.ca;
        Ok(match current {
            Some(_) => Stored {
                bundle,
                next: (issued.certificate, issued.key),
                ..old.clone()
            },
            None => Stored {
                bundle,
                certificate: issued.certificate,
                key: issued.key,
                next: Default::default(),
            },
        })
    }
}
