//! Samples `metrics.k8s.io`, which knows only the present, into a history.

use std::collections::BTreeMap;

use anyhow::Context;
use foldhash::HashMap;
use jiff::Timestamp;
use kube::Client;
use serde::Deserialize;

use super::summary::{PodSample, Summary};
use crate::index::View;
use crate::model::Seconds;
use crate::model::id::Id;
use crate::model::object::Typed;
use crate::model::quantity::Quantity;
use crate::model::selector::Labels;
use crate::model::usage::{Source, Usage};
use crate::model::workload::Workload;
use crate::text::Text;

/// A new pod is starting for this many samples: five minutes at the default interval, as for the controller.
const STARTING_SAMPLES: u8 = 5;
/// A sample older than this shows a metrics server that has stopped scraping.
const STALE_AFTER: Seconds = 600;

#[derive(Deserialize)]
struct PodMetricsList {
    items: Vec<PodMetrics>,
}

#[derive(Deserialize)]
pub struct PodMetrics {
    metadata: Metadata,
    timestamp: Timestamp,
    containers: Option<Vec<ContainerMetrics>>,
}

#[derive(Deserialize)]
struct Metadata {
    name: Text,
    namespace: Text,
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

    fn usage(&self, resource: &str) -> Vec<(Text, f64)> {
        let amount = |container: &ContainerMetrics| {
            Some(
                container
                    .usage
                    .get(resource)?
                    .parse::<Quantity>()
                    .ok()?
                    .milli()
                    .0 as f64,
            )
        };
        self.containers
            .iter()
            .flatten()
            .filter_map(|container| Some((container.name.clone(), amount(container)?)))
            .collect()
    }
}

/// The present usage of every pod in `namespace`, or in all if it is empty.
pub async fn read(client: &Client, namespace: &str) -> anyhow::Result<Vec<PodMetrics>> {
    let scope = if namespace.is_empty() {
        String::new()
    } else {
        format!("/namespaces/{namespace}")
    };
    let request = kube::core::Request::new(format!("/apis/metrics.k8s.io/v1beta1{scope}/pods"))
        .list(&Default::default())?;
    let answer = tokio::time::timeout(
        std::time::Duration::from_secs(30),
        client.request::<PodMetricsList>(request),
    )
    .await;
    Ok(answer
        .context("the metrics API did not answer within 30 s")?
        .context("the metrics API is not available")?
        .items)
}

/// Keeps two generations of half a window each, so that old samples leave without being stored one by one.
pub struct Sampler {
    generation_lasts: Seconds,
    generation_began: Timestamp,
    summaries: BTreeMap<Id, [Summary; 2]>,
    /// For each pod of the last sample, the samples that it is still starting for. `None` before the first.
    starting: Option<HashMap<(Text, Text), u8>>,
}

impl Sampler {
    pub fn new(window: Seconds) -> Sampler {
        Sampler {
            generation_lasts: window / 2,
            generation_began: Timestamp::now(),
            summaries: BTreeMap::new(),
            starting: None,
        }
    }

    pub fn add(&mut self, view: &View, pods: &[PodMetrics], now: Timestamp) {
        if now.as_second() - self.generation_began.as_second() >= self.generation_lasts {
            self.generation_began = now;
            self.summaries
                .values_mut()
                .for_each(|[older, newer]| *older = std::mem::take(newer));
        }
        self.summaries.retain(|id, _| view.object(id).is_some());
        let (known, mut starting) = (self.starting.take(), HashMap::default());
        let samples = pods.iter().filter(|pod| pod.is_fresh(now)).map(|pod| {
            let key = (pod.metadata.namespace.clone(), pod.metadata.name.clone());
            let left = known.as_ref().map_or(0, |known| {
                known
                    .get(&key)
                    .map_or(STARTING_SAMPLES, |left| left.saturating_sub(1))
            });
            starting.insert(key, left);
            (
                &pod.metadata,
                PodSample {
                    starting: left > 0,
                    containers: [pod.usage("cpu"), pod.usage("memory")],
                },
            )
        });
        let samples: Vec<_> = samples.collect();
        let mut by_workload = HashMap::<&Id, Vec<&PodSample>>::default();
        for (metadata, sample) in &samples {
            let labels = Labels(metadata.labels.clone().into_iter().flatten().collect());
            let workloads = view
                .selecting(&metadata.namespace, &labels)
                .into_iter()
                .filter_map(Typed::<Workload>::of);
            workloads
                .for_each(|workload| by_workload.entry(workload.id()).or_default().push(sample));
        }
        for (id, pods) in by_workload {
            self.summaries.entry(id.clone()).or_default()[1].add(now, &pods);
        }
        self.starting = if starting.is_empty() {
            known
        } else {
            Some(starting)
        };
    }

    pub fn usage(&self) -> Vec<Usage> {
        self.summaries
            .iter()
            .filter_map(|(id, [older, newer])| {
                older
                    .clone()
                    .followed_by(newer)
                    .usage(id, Source::MetricsApi)
            })
            .collect()
    }
}
