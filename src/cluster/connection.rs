//! Connects to the Kubernetes API.

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow};
use kube::api::{Patch, PatchParams};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Api, Client, Config};
use serde_json::json;

use crate::model::kinds::Kind;
use crate::model::raw::RawObject;

/// Finds the cluster as kubectl does.
pub async fn config(kubeconfig: Option<&Path>, context: Option<&str>) -> anyhow::Result<Config> {
    let options = KubeConfigOptions {
        context: context.map(String::from),
        ..Default::default()
    };
    let mut config = match kubeconfig {
        Some(path) => {
            let file = Kubeconfig::read_from(path)
                .with_context(|| format!("cannot read {}", path.display()))?;
            Config::from_custom_kubeconfig(file, &options).await?
        }
        None if context.is_some() => Config::from_kubeconfig(&options).await?,
        // Each level of this error repeats those below it.
        None => Config::infer().await.map_err(|error| {
            let why = error.source().unwrap_or(&error);
            anyhow!("found no cluster: pass --kubeconfig ({why})")
        })?,
    };
    // Callers have deadlines and retries of their own.
    config.default_retry = false;
    config.connect_timeout = Some(Duration::from_secs(10));
    Ok(config)
}

pub fn is_status(error: &kube::Error, code: u16) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == code)
}

/// Whether the kind is installed. Anyone may ask that, whereas a list is forbidden even for a kind that does not exist.
pub async fn is_served(client: &Client, kind: &Kind) -> kube::Result<bool> {
    if kind.group.is_empty() {
        return Ok(true);
    }
    match client.list_api_group_resources(&kind.api_version()).await {
        Ok(list) => Ok(list
            .resources
            .iter()
            .any(|resource| resource.name == kind.plural)),
        Err(error) if is_status(&error, 404) => Ok(false),
        Err(error) => Err(error),
    }
}

/// The API for objects of `kind` in `namespace`, or in all namespaces if that is empty.
pub fn api(client: &Client, kind: &'static Kind, namespace: &str) -> Api<RawObject> {
    if namespace.is_empty() || !kind.namespaced {
        Api::all_with(client.clone(), &kind)
    } else {
        Api::namespaced_with(client.clone(), namespace, &kind)
    }
}

/// Creates an object with only a name, and leaves an existing one as it is. Unlike a plain create, a server-side apply can be
/// permitted for one name alone.
pub async fn create_if_absent<K>(api: &Api<K>, name: &str) -> kube::Result<K>
where
    K: k8s_openapi::Resource + Clone + serde::de::DeserializeOwned + std::fmt::Debug,
{
    let object = json!({"apiVersion": K::API_VERSION, "kind": K::KIND, "metadata": {"name": name}});
    api.patch(
        name,
        &PatchParams::apply("scaleguard"),
        &Patch::Apply(object),
    )
    .await
}
