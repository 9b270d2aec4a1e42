//! Keeps the webhook's observed usage current in the background. An admission never waits for any of it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kube::Client;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use super::metrics_api;
use super::object::{self, as_object};
use super::prometheus::{DEFAULT_WINDOW, Prometheus};
use super::sampler::{OwnedSample, Sampler};
use crate::admission::cluster::Cluster;
use crate::cluster::cache::Cache;
use crate::cluster::hedged::HedgedClient;
use crate::cluster::permissions::Permissions;
use crate::index::{Index, IndexKey, View};
use crate::model::Seconds;
use crate::model::id::Id;
use crate::model::object::Spec;
use crate::model::usage::Usage;
use crate::text::Text;

/// Usage that Prometheus stopped adding to this long ago is stale.
const STALE_AFTER: Seconds = 3600;
const RETRY: Duration = Duration::from_secs(60);
/// A replica that does not lead lets this many intervals pass between two samples. That is enough for its own warnings.
const FOLLOWER_INTERVALS: u8 = 5;
/// How many pods are matched with their workloads each time that the cache is locked.
const PODS_PER_LOCK: usize = 200;

/// The webhook's own metrics about its source of usage.
#[derive(Clone, Default)]
pub struct Health {
    /// By source.
    pub up: Family<[(&'static str, &'static str); 1], Gauge>,
    /// By source and reason.
    pub failures: Family<[(&'static str, &'static str); 2], Counter>,
}

impl Health {
    fn set_up(&self, source: Source, is_up: bool) {
        let labels = [("source", source.label())];
        self.up.get_or_create(&labels).set(is_up.into());
    }

    fn count_failure(&self, source: Source, failure: &Failure) {
        let labels = [("source", source.label()), ("reason", failure.label())];
        self.failures.get_or_create(&labels).inc();
    }
}

#[derive(Clone, Copy)]
enum Source {
    Prometheus,
    MetricsApi,
}

impl Source {
    fn label(self) -> &'static str {
        match self {
            Source::Prometheus => "prometheus",
            Source::MetricsApi => "metrics-api",
        }
    }
}

/// Why a source gave nothing.
#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("{0:#}")]
    Unavailable(anyhow::Error),
    #[error("the source has no samples")]
    Empty,
    #[error("the source has no recent samples")]
    Stale,
}

impl Failure {
    fn label(&self) -> &'static str {
        match self {
            Failure::Unavailable(_) => "unavailable",
            Failure::Empty => "empty",
            Failure::Stale => "stale",
        }
    }

    fn log(&self, source: Source, namespace: &str) {
        tracing::warn!(
            source = source.label(),
            namespace,
            reason = self.label(),
            detail = self.to_string(),
            "no observed usage: the usage rules are unchecked"
        );
    }
}

pub struct Refresher {
    pub cache: Arc<Cache>,
    pub health: Health,
    /// Whether the policy has any rule on that reads usage.
    pub is_wanted: Box<dyn Fn() -> bool + Send + Sync>,
    pub is_leader: Box<dyn Fn() -> bool + Send + Sync>,
}

/// The workloads that may have pods, by namespace.
pub fn workloads(index: &Index) -> BTreeMap<Text, Vec<Id>> {
    let mut by_namespace = BTreeMap::<_, Vec<_>>::new();
    for object in index.objects() {
        let id = match &object.spec {
            // Manifests do not hold the copy that Flagger makes.
            Spec::Canary(canary) if index.get(&canary.target.primary_copy()).is_none() => {
                canary.target.primary_copy()
            }
            _ if object.is_scalable() => object.meta.id.clone(),
            _ => continue,
        };
        by_namespace
            .entry(id.namespace.clone())
            .or_default()
            .push(id);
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
            self.wait_until_wanted(interval).await;
            let is_up = self.refresh_from_prometheus(&prometheus).await;
            self.health.set_up(Source::Prometheus, is_up);
            let pause = if is_up { interval } else { interval.min(RETRY) };
            tokio::time::sleep(pause).await;
        }
    }

    async fn wait_until_wanted(&self, interval: Duration) {
        while !(self.is_wanted)() {
            self.forget_namespaces(|_| true);
            tokio::time::sleep(interval.min(RETRY)).await;
        }
    }

    /// Returns whether every query was answered, and some namespace has current usage.
    async fn refresh_from_prometheus(&self, prometheus: &Prometheus) -> bool {
        let by_namespace = self.cache.with_state(|state| workloads(&state.index));
        let mut all_answered = true;
        let mut any_fresh = false;
        for (namespace, workloads) in &by_namespace {
            let answer = prometheus.usage(namespace, workloads, DEFAULT_WINDOW).await;
            all_answered &= answer.is_ok();
            match keep_current(answer) {
                Ok(usage) => {
                    any_fresh = true;
                    self.publish(namespace, usage);
                }
                Err(failure) => {
                    self.health.count_failure(Source::Prometheus, &failure);
                    failure.log(Source::Prometheus, namespace);
                    self.publish(namespace, Vec::new());
                }
            }
        }
        self.forget_namespaces(|namespace| !by_namespace.contains_key(namespace));
        all_answered && any_fresh
    }

    pub async fn sample_metrics_api(
        self,
        client: Arc<HedgedClient>,
        permissions: Permissions,
        interval: Duration,
    ) {
        self.cache.wait_until_ready().await;
        let mut sampler = Sampler::new(DEFAULT_WINDOW);
        let mut is_up = true;
        let mut intervals = 1;
        loop {
            self.wait_until_wanted(interval).await;
            let now = Timestamp::now();
            let answer = self.read_pods(&client.client(), now).await;
            let refusal = match &answer {
                Err(Failure::Unavailable(error)) => error.downcast_ref(),
                _ => None,
            };
            permissions.note_outcome("list", "pods.metrics.k8s.io", refusal);
            match answer {
                Ok(pods) => {
                    self.cache.with_state(|state| {
                        sampler.forget_deleted_workloads(&View::of(&state.index))
                    });
                    sampler.add(pods, intervals, now);
                    self.publish_all(&sampler);
                    is_up = true;
                }
                Err(failure) => {
                    self.health.count_failure(Source::MetricsApi, &failure);
                    // A cluster with no metrics server would otherwise log this at every interval.
                    if is_up {
                        failure.log(Source::MetricsApi, "");
                    }
                    self.forget_namespaces(|_| true);
                    is_up = false;
                }
            }
            self.health.set_up(Source::MetricsApi, is_up);
            intervals = wait_for_next_sample(interval, &self.is_leader).await;
        }
    }

    /// metrics-server ignores a list's `limit`, so one namespace at a time is what keeps its answers small.
    async fn read_pods(
        &self,
        client: &Client,
        now: Timestamp,
    ) -> Result<Vec<OwnedSample>, Failure> {
        let namespaces: BTreeSet<_> = self.cache.with_state(|state| {
            let workloads = state.index.objects().filter(|object| object.is_scalable());
            workloads
                .map(|workload| workload.namespace().clone())
                .collect()
        });
        let mut samples = Vec::new();
        let mut has_any = false;
        for namespace in namespaces {
            let pods = metrics_api::read(client, &namespace)
                .await
                .map_err(Failure::Unavailable)?;
            has_any |= !pods.is_empty();
            for some in pods.chunks(PODS_PER_LOCK) {
                let fresh = some.iter().filter(|pod| pod.is_fresh(now));
                self.cache.with_state(|state| {
                    samples.extend(fresh.map(|pod| OwnedSample::of(&View::of(&state.index), pod)))
                });
            }
        }
        match (has_any, samples.is_empty()) {
            (false, _) => Err(Failure::Empty),
            (true, true) => Err(Failure::Stale),
            (true, false) => Ok(samples),
        }
    }

    fn publish_all(&self, sampler: &Sampler) {
        let mut by_namespace = BTreeMap::<_, Vec<_>>::new();
        for usage in sampler.usage() {
            let namespace = usage.target.namespace.clone();
            by_namespace.entry(namespace).or_default().push(usage);
        }
        self.forget_namespaces(|namespace| !by_namespace.contains_key(namespace));
        for (namespace, usage) in by_namespace {
            self.publish(&namespace, usage);
        }
    }

    /// Replaces a namespace's gathered usage.
    fn publish(&self, namespace: &Text, usage: Vec<Usage>) {
        let key = IndexKey::All {
            kind: object::KIND.into(),
            namespace: namespace.clone(),
        };
        self.cache
            .update(|state| state.index.replace(&key, usage.into_iter().map(as_object)));
    }

    /// Deletes the gathered usage of the namespaces that `is_gone` picks.
    fn forget_namespaces(&self, is_gone: impl Fn(&Text) -> bool) {
        let ids: Vec<_> = self.cache.with_state(|state| {
            let ids = state.index.objects().map(|object| &object.meta.id);
            ids.filter(|id| id.group == object::GROUP && is_gone(&id.namespace))
                .cloned()
                .collect()
        });
        for id in &ids {
            self.cache.update(|state| state.index.remove(id));
        }
    }
}

/// Returns how many intervals passed.
async fn wait_for_next_sample(interval: Duration, is_leader: impl Fn() -> bool) -> u8 {
    let mut intervals = 0;
    while intervals == 0 || (intervals < FOLLOWER_INTERVALS && !is_leader()) {
        tokio::time::sleep(interval).await;
        intervals += 1;
    }
    intervals
}

/// It is a failure if none is.
fn keep_current(answer: anyhow::Result<Vec<Usage>>) -> Result<Vec<Usage>, Failure> {
    let mut items = answer.map_err(Failure::Unavailable)?;
    if items.is_empty() {
        return Err(Failure::Empty);
    }
    items.retain(is_current);
    if items.is_empty() {
        return Err(Failure::Stale);
    }
    Ok(items)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[tokio::test]
    async fn a_follower_samples_at_every_fifth_interval_until_it_leads() {
        assert_eq!(wait_for_next_sample(Duration::ZERO, || true).await, 1);
        assert_eq!(wait_for_next_sample(Duration::ZERO, || false).await, 5);
        let leads = Cell::new(false);
        let from_the_second_look = || leads.replace(true);
        let waited = wait_for_next_sample(Duration::ZERO, from_the_second_look).await;
        assert_eq!(waited, 2);
    }
}
