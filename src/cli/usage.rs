//! `scaleguard usage`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use jiff::Timestamp;
use kube::Client;

use super::cluster_args::{Connection, NamespaceArgs};
use super::duration::duration;
use super::output::print_text;
use super::policy_args::PolicyChoice;
use super::prometheus_args::PrometheusArgs;
use super::status::Status;
use crate::cluster::list;
use crate::index::{Index, View};
use crate::model::id::Id;
use crate::model::usage::Usage;
use crate::model::{Seconds, kinds};
use crate::progress::progress;
use crate::repository::Repository;
use crate::repository::clusters::choice;
use crate::repository::options::Options;
use crate::text::Text;
use crate::usage::prometheus::{DEFAULT_WINDOW, Prometheus};
use crate::usage::sampler::{OwnedSample, Sampler};
use crate::usage::{export, metrics_api, refresh};

const DEFAULT_SAMPLING_WINDOW: Duration = Duration::from_secs(3600);

#[derive(clap::Args)]
pub struct Args {
    /// How far back to read Prometheus [default: 7d], or how long to sample the metrics API [default: 1h]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    window: Option<Duration>,
    /// How often to sample the metrics API
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "60s")]
    usage_interval: Duration,
    /// Report on the workloads in these files or folders [default: those in --context or --kubeconfig, else guessed from pod names]
    #[arg(long, value_name = "PATH", requires = "prometheus_url")]
    objects: Vec<PathBuf>,
    #[command(flatten)]
    scope: NamespaceArgs,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    prometheus: PrometheusArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Status> {
    let mut usage = match args.prometheus.connect()? {
        Some(prometheus) => args.query_prometheus(&prometheus).await?,
        None => {
            args.sample_metrics_api(&args.connection.client().await?)
                .await?
        }
    };
    // Printing nothing would let a scheduled job commit an empty file over good evidence.
    ensure!(
        !usage.is_empty(),
        "the source has no usage for any workload: check the namespace and the labels"
    );
    usage.sort_by(|a, b| a.target.cmp(&b.target));
    print_text(&export::yaml(&usage)?)
}

async fn cluster_workloads(client: &Client, namespace: &str) -> anyhow::Result<Index> {
    let kinds = [&kinds::DEPLOYMENT, &kinds::STATEFUL_SET, &kinds::ROLLOUT];
    let objects = list::objects(client, &kinds, namespace).await?;
    Ok(objects.into_iter().collect())
}

impl Args {
    /// The workloads by namespace. An empty list leaves them to be inferred.
    async fn workloads(&self, prometheus: &Prometheus) -> anyhow::Result<BTreeMap<Text, Vec<Id>>> {
        let only_namespace = self.scope.namespace.as_deref();
        if !self.objects.is_empty() {
            let policy = PolicyChoice::default();
            let options =
                Options::under(&policy.load()?, &policy.path())?.for_a_cluster(only_namespace);
            let loaded = Repository::read(&self.objects, &options).whole()?;
            let index = choice::everything(&loaded.loaded_sources);
            let mut workloads = refresh::workloads(&index);
            if let Some(only) = only_namespace {
                workloads.retain(|namespace, _| namespace == only);
            }
            return Ok(workloads);
        }
        if self.connection.is_named() {
            let client = self.connection.client().await?;
            let index = cluster_workloads(&client, &self.scope.resolve(&client)?).await?;
            return Ok(refresh::workloads(&index));
        }
        let namespaces = match only_namespace {
            Some(only) => vec![only.into()],
            None => prometheus.namespaces().await?,
        };
        Ok(namespaces
            .into_iter()
            .map(|namespace| (namespace, Vec::new()))
            .collect())
    }

    async fn query_prometheus(&self, prometheus: &Prometheus) -> anyhow::Result<Vec<Usage>> {
        let by_namespace = self.workloads(prometheus).await?;
        let window = match self.window {
            Some(window) => window.as_secs() as Seconds,
            None => DEFAULT_WINDOW,
        };
        let bar = progress(by_namespace.len(), "namespaces");
        let mut usage = Vec::new();
        for (namespace, workloads) in bar.wrap_iter(by_namespace.iter()) {
            let found = prometheus
                .usage(namespace, workloads, window)
                .await
                .with_context(|| format!("cannot read the usage of namespace {namespace}"))?;
            usage.extend(found);
        }
        Ok(usage)
    }

    async fn sample_metrics_api(&self, client: &Client) -> anyhow::Result<Vec<Usage>> {
        let namespace = self.scope.resolve(client)?;
        let index = cluster_workloads(client, &namespace).await?;
        let window = self.window.unwrap_or(DEFAULT_SAMPLING_WINDOW);
        let intervals = window.as_secs().div_ceil(self.usage_interval.as_secs());
        // There is a sample at both ends of the window.
        let samples = intervals as usize + 1;

        // Its window has no end, so that it forgets no sample.
        let mut sampler = Sampler::new(Seconds::MAX);
        let mut ticks = tokio::time::interval(self.usage_interval);
        for _ in progress(samples, "samples").wrap_iter(0..samples) {
            ticks.tick().await;
            let now = Timestamp::now();
            let pods = metrics_api::read(client, &namespace).await?;
            let fresh = pods.iter().filter(|pod| pod.is_fresh(now));
            sampler.add(
                fresh
                    .map(|pod| OwnedSample::of(&View::of(&index), pod))
                    .collect(),
                1,
                now,
            );
        }
        Ok(sampler.usage())
    }
}
