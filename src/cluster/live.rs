//! Reads from the API server on the admission path.

use std::sync::Arc;

use kube::Client;
use kube::api::ListParams;

use super::raw::Raw;
use crate::model::kinds;
use crate::model::object::Object;
use crate::model::selector::Labels;

pub struct Live {
    pub client: Client,
}

impl Live {
    /// The ReplicaSets that carry `labels`.
    pub async fn replica_sets(&self, namespace: &str, labels: &Labels) -> Result<Vec<Arc<Object>>, String> {
        let selector: Vec<_> = labels.0.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let listed =
            Raw::api(&self.client, &kinds::REPLICA_SET, namespace).list(&ListParams::default().labels(&selector.join(","))).await;
        let listed = listed.map_err(|error| format!("cannot list ReplicaSets: {error}"))?;
        listed.items.iter().filter_map(|raw| raw.decode(&kinds::REPLICA_SET).transpose()).collect()
    }
}
