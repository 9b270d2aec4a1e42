//! Reads the pods' present usage from `metrics.k8s.io`.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Context;
use jiff::Timestamp;
use kube::Client;
use kube::api::ListParams;
use kube::core::Request;
use serde::Deserialize;

use super::sample::{PodSample, Resource};
use crate::cluster::list::each_page;
use crate::model::quantity::Quantity;
use crate::model::selector::Labels;
use crate::model::{Seconds, kinds};
use crate::text::Text;

/// A sample older than this shows a metrics server that has stopped scraping.
const STALE_AFTER: Seconds = 600;

#[derive(Clone, Deserialize)]
pub struct PodMetrics {
    pub metadata: Metadata,
    timestamp: Timestamp,
    containers: Option<Vec<ContainerMetrics>>,
}

#[derive(Clone, Deserialize)]
pub struct Metadata {
    pub name: Text,
    pub namespace: Text,
    labels: Option<BTreeMap<Text, Text>>,
}

#[derive(Clone, Deserialize)]
struct ContainerMetrics {
    name: Text,
    usage: BTreeMap<Text, Text>,
}

impl PodMetrics {
    pub fn is_fresh(&self, now: Timestamp) -> bool {
        now.as_second() - self.timestamp.as_second() <= STALE_AFTER
    }

    pub fn labels(&self) -> Labels {
        Labels(self.metadata.labels.clone().into_iter().flatten().collect())
    }

    pub fn sample(&self) -> PodSample {
        let mut sample = PodSample::default();
        for container in self.containers.iter().flatten() {
            for resource in Resource::ALL {
                if let Some(text) = container.usage.get(resource.name())
                    && let Ok(quantity) = text.parse::<Quantity>()
                {
                    sample.add(resource, container.name.clone(), quantity.milli().0 as f64);
                }
            }
        }
        sample
    }
}

/// The present usage of every pod in `namespace`, or in all if it is empty.
pub async fn read(client: &Client, namespace: &str) -> anyhow::Result<Vec<PodMetrics>> {
    let scope = if namespace.is_empty() {
        String::new()
    } else {
        format!("/namespaces/{namespace}")
    };
    let endpoint = &Request::new(format!("/apis/metrics.k8s.io/v1beta1{scope}/pods"));
    let fetch = |params| async move {
        let page = client.request(endpoint.list(&params)?);
        tokio::time::timeout(Duration::from_secs(30), page)
            .await
            .context("the metrics API did not answer within 30 s")?
            .context("the metrics API is not available")
    };
    let mut pods = Vec::new();
    let params = ListParams::default().limit(kinds::PAGE);
    each_page(params, fetch, |pod| pods.push(pod)).await?;
    Ok(pods)
}
