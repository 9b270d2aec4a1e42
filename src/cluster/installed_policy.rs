//! Finds the policy that the webhook in a cluster runs with.

use k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::ListParams;
use kube::{Api, Client};

use super::connection::is_status;

/// The namespace and the name that the chart's documentation and the plain manifests use.
const USUAL: &str = "scaleguard";

pub enum InstalledPolicy {
    /// `place` is its ConfigMap, as `NAMESPACE/NAME`.
    Found {
        place: String,
        text: String,
    },
    Forbidden {
        place: String,
    },
    NotFound,
}

pub async fn read(client: &Client) -> kube::Result<InstalledPolicy> {
    let (namespace, name) = release(client)
        .await?
        .unwrap_or((USUAL.into(), USUAL.into()));
    let place = format!("{namespace}/{name}");
    let config_map = match Api::<ConfigMap>::namespaced(client.clone(), &namespace)
        .get_opt(&name)
        .await
    {
        Err(error) if is_status(&error, 403) => return Ok(InstalledPolicy::Forbidden { place }),
        found => found?,
    };
    Ok(
        match config_map.and_then(|config_map| config_map.data?.remove("policy.yaml")) {
            Some(text) => InstalledPolicy::Found { place, text },
            None => InstalledPolicy::NotFound,
        },
    )
}

/// The namespace and name of the Service that the webhook configuration calls, which its ConfigMap has too.
/// A search for the ConfigMap by its label would let anyone with a namespace choose the auditor's policy.
async fn release(client: &Client) -> kube::Result<Option<(String, String)>> {
    let labelled = ListParams::default().labels("app.kubernetes.io/name=scaleguard");
    let configurations = match Api::<ValidatingWebhookConfiguration>::all(client.clone())
        .list(&labelled)
        .await
    {
        Err(error) if is_status(&error, 403) => return Ok(None),
        listed => listed?,
    };
    let mut webhooks = configurations
        .into_iter()
        .flat_map(|configuration| configuration.webhooks)
        .flatten();
    let service = webhooks.find_map(|webhook| webhook.client_config.service);
    Ok(service.map(|service| (service.namespace, service.name)))
}
