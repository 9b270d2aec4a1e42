//! Reads the pods' present usage from `metrics.k8s.io`.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Context;
use jiff::Timestamp;
use kube::Client;
use kube::api::ListParams;
use kube::core::{ListMeta, Request};
use serde::Deserialize;

use super::sample::{PodSample, Resource};
use crate::model::quantity::Quantity;
use crate::model::selector::Labels;
use crate::model::{Seconds, kinds};
use crate::text::Text;

/// A sample older than this shows a metrics server that has stopped scraping.
const STALE_AFTER: Seconds = 600;

#[derive(Deserialize)]
struct PodMetricsList {
    #[serde(default)]
    metadata: ListMeta,
    items: Vec<PodMetrics>,
}

#[derive(Deserialize)]
pub struct PodMetrics {
    pub metadata: Metadata,
    timestamp: Timestamp,
    containers: Option<Vec<ContainerMetrics>>,
}

#[derive(Deserialize)]
pub struct Metadata {
    pub name: Text,
    pub namespace: Text,
    labels: Option<BTreeMap<Text, Text>>,
}

#[derive(Deserialize)]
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
    let path = format!("/apis/metrics.k8s.io/v1beta1{scope}/pods");
    let mut params = ListParams::default().limit(kinds::PAGE);
    let mut pods = Vec::new();
    loop {
        let request = Request::new(&path).list(&params)?;
        let page: PodMetricsList =
            tokio::time::timeout(Duration::from_secs(30), client.request(request))
                .await
                .context("the metrics API did not answer within 30 s")?
                .context("the metrics API is not available")?;
        pods.extend(page.items);
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(pods);
        }
    }
}
