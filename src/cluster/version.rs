//! Asks the API server which version of Kubernetes it is.

use std::sync::Arc;
use std::time::Duration;

use kube::Client;

use super::cache::Cache;
use super::hedged::HedgedClient;
use crate::model::version::MinorVersion;

/// A control plane is upgraded under running pods.
const POLL: Duration = Duration::from_secs(600);
const RETRY: Duration = Duration::from_secs(10);

/// `None` if it does not say. The policy's version then stands in.
pub async fn read(client: &Client) -> Option<MinorVersion> {
    let answer = tokio::time::timeout(RETRY, client.apiserver_version()).await;
    MinorVersion::parse(&answer.ok()?.ok()?.git_version)
}

pub async fn keep_current(client: Arc<HedgedClient>, cache: Arc<Cache>) {
    loop {
        let version = read(&client.client()).await;
        if version.is_some() {
            cache.update(|state| state.kubernetes_version = version);
        }
        tokio::time::sleep(if version.is_some() { POLL } else { RETRY }).await;
    }
}
