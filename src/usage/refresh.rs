//! Keeps the webhook's evidence current in the background. An admission never waits for any of it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kube::Client;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use super::metrics_api::{self, Sampler};
use super::prometheus::{DEFAULT_WINDOW, Prometheus};
use super::{GATHERED, as_object};
use crate::admission::cluster::Cluster;
use crate::cluster::cache::Cache;
use crate::index::{Index, IndexKey, View};
use crate::model::Seconds;
use crate::model::id::Id;
use crate::model::usage::Usage;
use crate::text::Text;

/// Evidence that Prometheus stopped adding to this long ago is stale.
const STALE_AFTER: Seconds = 3600;
const RETRY: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub struct Health {
    pub up: Family<[(&'static str, &'static str); 1], Gauge>,
    pub failures: Family<[(&'static str, &'static str); 2], Counter>,
}

/// Why a source gave nothing: a word for the metric, and a sentence for the log.
type Failure = (&'static str, String);

pub struct Refresher {
    pub cache: Arc<Cache>,
    pub health: Health,
}

/// The workloads that may have pods, by namespace.
pub fn workloads(index: &Index) -> BTreeMap<Text, Vec<Id>> {
    let mut by_namespace = BTreeMap::<_, Vec<_>>::new();
    for object in index.objects().filter(|object| object.is_scalable()) {
        by_namespace
            .entry(object.meta.id.namespace.clone())
            .or_default()
            .push(object.meta.id.clone());
    }
    by_namespace
}

pub fn is_current(usage: &Usage) -> bool {
    Timestamp::now().as_second() - usage.to.as_second() <= STALE_AFTER
}

impl Refresher {
    pub async fn poll_prometheus(self, prometheus: Prometheus, interval: Duration) {
        self.cache.wait_until_ready().await;
        loop {
            let by_namespace = self.cache.with_state(|state| workloads(&state.index));
            let mut all_answered = true;
            let mut any_fresh = false;
            for (namespace, workloads) in &by_namespace {
                let found = prometheus
                    .usage(namespace, workloads, DEFAULT_WINDOW)
                    .await
                    .map_err(|error| ("unavailable", format!("{error:#}")));
                all_answered &= found.is_ok();
                let fresh = found.and_then(|found| keep_fresh(found, is_current));
                let fresh = fresh
                    .unwrap_or_else(|failure| self.failed("prometheus", namespace, &failure, true));
                any_fresh |= !fresh.is_empty();
                self.publish(namespace, fresh);
            }
            self.forget(|namespace| !by_namespace.contains_key(namespace));
            self.health
                .up
                .get_or_create(&[("source", "prometheus")])
                .set((all_answered && any_fresh).into());
            tokio::time::sleep(if all_answered && any_fresh {
                interval
            } else {
                interval.min(RETRY)
            })
            .await;
        }
    }

    pub async fn sample_metrics_api(self, client: Client, interval: Duration) {
        self.cache.wait_until_ready().await;
        let (mut sampler, mut was_up) = (Sampler::new(DEFAULT_WINDOW), true);
        loop {
            let now = Timestamp::now();
            let pods = metrics_api::read(&client, "")
                .await
                .map_err(|error| ("unavailable", format!("{error:#}")));
            let pods = pods
                .and_then(|pods| keep_fresh(pods, |pod| pod.is_fresh(now)))
                .unwrap_or_else(|failure| self.failed("metrics-api", "", &failure, was_up));
            was_up = !pods.is_empty();
            let mut by_namespace = BTreeMap::<_, Vec<_>>::new();
            if was_up {
                self.cache
                    .with_state(|state| sampler.add(&View::of(&state.index), &pods, now));
                sampler.usage().into_iter().for_each(|usage| {
                    by_namespace
                        .entry(usage.target.namespace.clone())
                        .or_default()
                        .push(usage)
                });
            }
            drop(pods);
            self.forget(|namespace| !by_namespace.contains_key(namespace));
            by_namespace
                .into_iter()
                .for_each(|(namespace, usage)| self.publish(&namespace, usage));
            self.health
                .up
                .get_or_create(&[("source", "metrics-api")])
                .set(was_up.into());
            tokio::time::sleep(interval).await;
        }
    }

    fn failed<T>(
        &self,
        source: &'static str,
        namespace: &str,
        (reason, detail): &Failure,
        is_news: bool,
    ) -> Vec<T> {
        self.health
            .failures
            .get_or_create(&[("source", source), ("reason", reason)])
            .inc();
        if is_news {
            tracing::warn!(
                source,
                namespace,
                reason,
                detail,
                "no observed usage: the usage rules are unchecked"
            );
        }
        Vec::new()
    }

    /// Replaces a namespace's gathered evidence.
    fn publish(&self, namespace: &Text, usage: Vec<Usage>) {
        self.cache.replace(
            &IndexKey::All {
                kind: "Usage".into(),
                namespace: namespace.clone(),
            },
            usage.into_iter().map(as_object),
        );
    }

    fn forget(&self, is_gone: impl Fn(&Text) -> bool) {
        let ids: Vec<_> = self.cache.with_state(|state| {
            state
                .index
                .objects()
                .map(|object| &object.meta.id)
                .filter(|id| id.group == GATHERED && is_gone(&id.namespace))
                .cloned()
                .collect()
        });
        ids.iter().for_each(|id| self.cache.delete(id));
    }
}

fn keep_fresh<T>(mut found: Vec<T>, is_fresh: impl Fn(&T) -> bool) -> Result<Vec<T>, Failure> {
    if found.is_empty() {
        return Err(("empty", "the source has no samples".into()));
    }
    found.retain(is_fresh);
    if found.is_empty() {
        Err(("stale", "the source has no recent samples".into()))
    } else {
        Ok(found)
    }
}
