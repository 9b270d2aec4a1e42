//! The `caBundle` of a validating or mutating webhook configuration.

use anyhow::Context;
use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhookConfiguration, ValidatingWebhookConfiguration, WebhookClientConfig,
};
use kube::api::{ApiResource, DynamicObject, Patch, PatchParams};
use kube::{Api, Client};
use serde::Deserialize;
use serde_json::json;

use super::hedged::HedgedClient;
use super::permissions::Permissions;

pub struct WebhookConfig {
    resource: ApiResource,
    name: String,
}

/// A configuration as it was read.
pub struct StoredConfig<'a> {
    config: &'a WebhookConfig,
    version: Option<String>,
    webhooks: Vec<Webhook>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Webhook {
    name: String,
    client_config: WebhookClientConfig,
}

impl WebhookConfig {
    pub fn validating(name: String) -> WebhookConfig {
        let resource = ApiResource::erase::<ValidatingWebhookConfiguration>(&());
        WebhookConfig { resource, name }
    }

    pub fn mutating(name: String) -> WebhookConfig {
        let resource = ApiResource::erase::<MutatingWebhookConfiguration>(&());
        WebhookConfig { resource, name }
    }

    fn api(&self, client: Client) -> Api<DynamicObject> {
        Api::all_with(client, &self.resource)
    }

    fn in_rbac(&self) -> String {
        format!(
            "{}.{}/{}",
            self.resource.plural, self.resource.group, self.name
        )
    }

    /// `None` if it does not exist.
    pub async fn read(
        &self,
        client: &HedgedClient,
        permissions: &Permissions,
    ) -> anyhow::Result<Option<StoredConfig<'_>>> {
        let read = |client| async { self.api(client).get_opt(&self.name).await };
        let found = permissions
            .note("get", &self.in_rbac(), client.request(read).await)
            .with_context(|| format!("cannot read the webhook configuration {}", self.name))?;
        let Some(object) = found else {
            return Ok(None);
        };
        Ok(Some(StoredConfig {
            config: self,
            webhooks: Option::deserialize(&object.data["webhooks"])?.unwrap_or_default(),
            version: object.metadata.resource_version,
        }))
    }
}

impl StoredConfig<'_> {
    fn bundles(&self) -> impl Iterator<Item = Option<&ByteString>> {
        self.webhooks
            .iter()
            .map(|webhook| webhook.client_config.ca_bundle.as_ref())
    }

    pub fn bundle(&self) -> Option<String> {
        let bundle = self.bundles().flatten().next()?;
        Some(String::from_utf8_lossy(&bundle.0).into_owned())
    }

    pub fn trusts(&self, bundle: &str) -> bool {
        self.bundles()
            .all(|own| own.is_some_and(|own| own.0 == bundle.as_bytes()))
    }

    /// Fails with a conflict if the configuration has changed since it was read.
    pub async fn set_bundle(
        &self,
        client: &HedgedClient,
        permissions: &Permissions,
        bundle: &str,
    ) -> anyhow::Result<()> {
        let WebhookConfig { resource, name } = self.config;
        let client_config = json!({"caBundle": ByteString(bundle.into())});
        let webhooks: Vec<_> = self
            .webhooks
            .iter()
            .map(|webhook| json!({"name": webhook.name, "clientConfig": client_config}))
            .collect();
        let patch = Patch::Strategic(
            json!({"metadata": {"resourceVersion": self.version}, "webhooks": webhooks}),
        );
        let send = |client| async {
            self.config
                .api(client)
                .patch(name, &PatchParams::default(), &patch)
                .await
        };
        permissions
            .note("patch", &self.config.in_rbac(), client.request(send).await)
            .context("cannot set the caBundle")?;
        tracing::info!(kind = resource.kind, name, "set the caBundle");
        Ok(())
    }
}
