//! `scaleguard usage`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use jiff::Timestamp;
use kube::Client;

use super::cluster_args::{Connection, NamespaceArgs};
use super::duration::duration;
use super::output::{print_text, progress};
use super::prometheus_args::PrometheusArgs;
use super::status::Status;
use crate::cluster::list;
use crate::index::{Index, View};
use crate::input::repository;
use crate::model::id::Id;
use crate::model::usage::Usage;
use crate::model::{Seconds, kinds};
use crate::text::Text;
use crate::usage::metrics_api::{self, Sampler};
use crate::usage::prometheus::{DEFAULT_WINDOW, Prometheus};
use crate::usage::{export, refresh};

#[derive(clap::Args)]
pub struct Args {
    /// How far back to read Prometheus [default: 7d], or how long to sample the metrics API [default: 1h]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    window: Option<Duration>,
    /// How often to sample the metrics API
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "60s")]
    usage_interval: Duration,
    /// Report on the workloads in these files or folders [default: those of a named cluster, or as pod names tell]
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
        Some(prometheus) => args.query(&prometheus).await?,
        None => args.sample(&args.connection.client().await?).await?,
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
    Ok(list::objects(
        client,
        &[&kinds::DEPLOYMENT, &kinds::STATEFUL_SET, &kinds::ROLLOUT],
        namespace,
    )
    .await?
    .into_iter()
    .collect())
}

impl Args {
    /// The workloads by namespace. An empty list leaves them to be inferred.
    async fn workloads(&self, prometheus: &Prometheus) -> anyhow::Result<BTreeMap<Text, Vec<Id>>> {
        let only = self.scope.namespace.as_deref();
        if !self.objects.is_empty() {
            let mut workloads = refresh::workloads(&repository::as_cluster(&self.objects, only)?);
            workloads.retain(|namespace, _| only.is_none_or(|only| only == namespace));
            return Ok(workloads);
        }
        if self.connection.is_named() {
            let client = self.connection.client().await?;
            return Ok(refresh::workloads(
                &cluster_workloads(&client, &self.scope.resolve(&client)?).await?,
            ));
        }
        let namespaces = if let Some(only) = only {
            vec![only.into()]
        } else {
            prometheus.namespaces().await?
        };
        Ok(namespaces
            .into_iter()
            .map(|namespace| (namespace, Vec::new()))
            .collect())
    }

    async fn query(&self, prometheus: &Prometheus) -> anyhow::Result<Vec<Usage>> {
        let (by_namespace, mut usage) = (self.workloads(prometheus).await?, Vec::new());
        let window = self
            .window
            .map_or(DEFAULT_WINDOW, |window| window.as_secs() as Seconds);
        for (namespace, workloads) in
            progress(by_namespace.len(), "namespaces").wrap_iter(by_namespace.iter())
        {
            usage.extend(
                prometheus
                    .usage(namespace, workloads, window)
                    .await
                    .with_context(|| format!("cannot read the usage of namespace {namespace}"))?,
            );
        }
        Ok(usage)
    }

    async fn sample(&self, client: &Client) -> anyhow::Result<Vec<Usage>> {
        let namespace = self.scope.resolve(client)?;
        let index = cluster_workloads(client, &namespace).await?;
        let samples = self
            .window
            .map_or(3600, |window| window.as_secs())
            .div_ceil(self.usage_interval.as_secs()) as usize
            + 1;
        let (mut sampler, mut ticks) = (
            Sampler::new(Seconds::MAX),
            tokio::time::interval(self.usage_interval),
        );
        for _ in progress(samples, "samples").wrap_iter(0..samples) {
            ticks.tick().await;
            let now = Timestamp::now();
            sampler.add(
                &View::of(&index),
                &metrics_api::read(client, &namespace).await?,
                now,
            );
        }
        Ok(sampler.usage())
    }
}
