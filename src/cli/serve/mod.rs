//! `scaleguard serve`.

mod certificates;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::Context;
use kube::Client;
use tokio::net::TcpListener;
use tracing_subscriber::EnvFilter;

use super::cluster_args::Connection;
use super::duration::duration;
use super::mode_arg::ModeArg;
use super::policy_file;
use super::prometheus_args::PrometheusArgs;
use super::status::Status;
use crate::admission::queue::Queue;
use crate::cluster::cache::Cache;
use crate::cluster::config_maps;
use crate::cluster::hedged::HedgedClient;
use crate::cluster::lease::Election;
use crate::cluster::live::Live;
use crate::cluster::version;
use crate::cluster::watch::Watches;
use crate::input::repository;
use crate::model::kinds::{self, Kind};
use crate::policy::Policy;
use crate::server::metrics::Metrics;
use crate::server::reload::{FILE_POLL, keep_current};
use crate::server::reviewer::Reviewer;
use crate::server::routes::{self, App};
use crate::server::{auditor, listener};
use crate::usage::refresh::Refresher;

#[derive(clap::Args)]
pub struct Args {
    /// Where to serve POST /validate over HTTPS [default: 0.0.0.0:8443, or 127.0.0.1:8443 with --dev]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<SocketAddr>,
    /// Where to serve /healthz, /readyz and /metrics over HTTP [default: 0.0.0.0:8080, or 127.0.0.1:8080 with --dev]
    #[arg(long, value_name = "ADDRESS")]
    health_listen: Option<SocketAddr>,
    /// A policy file, reloaded when it changes, or one of: default, strict, warn-only
    #[arg(long, value_name = "FILE|NAME", default_value = "default")]
    policy: PathBuf,
    /// Only warn of the faults in this baseline, even when an object is created anew
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// With warn or audit, nothing is denied, whatever the policy says
    #[arg(long, value_enum)]
    mode: Option<ModeArg>,
    #[command(flatten)]
    connection: Connection,
    /// Take the cluster's state from these files or folders
    #[arg(long, value_name = "PATH", conflicts_with_all = ["kubeconfig", "context"])]
    objects: Vec<PathBuf>,
    /// Write a CA and certificate into certs-dev/, listen on loopback, and use no cluster unless one is named
    #[arg(long)]
    dev: bool,
    /// The namespace of the Secret and the Leases [default: the pod's own]
    #[arg(long, value_name = "NAME")]
    namespace: Option<String>,
    /// The Lease that elects the replica that audits. Pending writes are kept in the Lease NAME-journal [default: this one audits, and scaleguard-journal]
    #[arg(long, value_name = "NAME")]
    lease: Option<String>,
    /// Read no ConfigMaps. A claim that follows a variable from one is then unchecked
    #[arg(long)]
    no_config_maps: bool,
    /// How often to audit the cluster in the background
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "5m")]
    audit_interval: Duration,
    /// How long to keep serving after SIGTERM, while the Service stops sending requests here
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "5s")]
    shutdown_delay: Duration,
    /// How often to refresh observed usage [default: 60s for the metrics API, 1h for Prometheus]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    usage_interval: Option<Duration>,
    #[command(flatten)]
    certificates: certificates::Certificates,
    #[command(flatten)]
    prometheus: PrometheusArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Status> {
    let filter = EnvFilter::try_from_default_env()
        .unwrap_or_else(|_| "info,kube=error,kube_client=off".into());
    tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .init();
    let args = Arc::new(args);
    let metrics = Metrics::new();
    let policy = args.load_policy()?;
    let uses_cluster = args.objects.is_empty() && (args.connection.is_named() || !args.dev);
    let hedged = if uses_cluster {
        Some(Arc::new(HedgedClient::new(
            args.connection.config().await?,
        )?))
    } else {
        None
    };
    let client = hedged.as_ref().map(|hedged| hedged.client());
    let cluster = client.as_ref().map(|client| {
        (
            client,
            args.namespace
                .as_deref()
                .unwrap_or(client.default_namespace()),
        )
    });
    let tls = args.certificates.start(cluster, &metrics)?;
    let cache = Arc::new(if uses_cluster {
        Cache::default()
    } else {
        Cache::of_files(repository::as_cluster(&args.objects, None)?)
    });

    let mut watches = None;
    let mut queue = None;
    if let (Some(hedged), Some((_, namespace))) = (&hedged, cluster) {
        let permissions = &metrics.permissions;
        watches = Some(Watches::start(
            hedged,
            &cache,
            permissions,
            &args.kinds_to_watch(&policy),
        ));
        let journal = format!("{}-journal", args.lease.as_deref().unwrap_or("scaleguard"));
        let live = Live::new(
            hedged,
            &cache,
            permissions,
            metrics.requests.clone(),
            namespace,
            journal,
        );
        tokio::spawn(config_maps::keep_current(live.clone()));
        let (submissions, task) = Queue::new(live);
        tokio::spawn(task);
        queue = Some(submissions);
    }
    let reviewer = Arc::new(Reviewer::new(policy, cache, queue, metrics));
    start_background_work(&args, &reviewer, cluster, watches)?;

    let app = Arc::new(App::new(reviewer, tls.clone()));
    let https = args.bind(args.listen, 8443).await?;
    let health = args.bind(args.health_listen, 8080).await?;
    let terminated = terminated()?;
    tracing::info!(https = %https.local_addr()?, health = %health.local_addr()?, "listening");
    tokio::spawn(listener::serve(
        health,
        None,
        routes::health(app.clone()),
        std::future::pending(),
    ));
    let stop = async {
        tokio::select! {
            () = terminated => {
                tracing::info!("stopping: unready, and serving a little longer");
                app.draining.store(true, Ordering::Relaxed);
                tokio::time::sleep(args.shutdown_delay).await;
            }
            _ = tokio::signal::ctrl_c() => {}
        }
    };
    listener::serve(https, Some(tls), routes::admission(app.clone()), stop).await;
    Ok(Status::Clean)
}

fn start_background_work(
    args: &Arc<Args>,
    reviewer: &Arc<Reviewer>,
    cluster: Option<(&Client, &str)>,
    mut watches: Option<Watches>,
) -> anyhow::Result<()> {
    if let Some((client, namespace)) = cluster {
        tokio::spawn(version::keep_current(
            client.clone(),
            reviewer.cache.clone(),
        ));
        let lease = args.lease.as_ref().map(|name| {
            Election::new(
                client,
                namespace,
                name,
                reviewer.metrics.permissions.clone(),
            )
        });
        tokio::spawn(auditor::run(
            reviewer.clone(),
            client.clone(),
            lease,
            args.audit_interval,
        ));
    }
    let refresher = Refresher {
        cache: reviewer.cache.clone(),
        health: reviewer.metrics.usage.clone(),
    };
    if let Some(prometheus) = args.prometheus.connect()? {
        tokio::spawn(refresher.poll_prometheus(
            prometheus,
            args.usage_interval.unwrap_or(Duration::from_secs(3600)),
        ));
    } else if let Some((client, _)) = cluster {
        tokio::spawn(refresher.sample_metrics_api(
            client.clone(),
            reviewer.metrics.permissions.clone(),
            args.usage_interval.unwrap_or(Duration::from_secs(60)),
        ));
    }
    let args = args.clone();
    let reviewer = reviewer.clone();
    let failed = reviewer.metrics.reload_failed("policy");
    let mut reload = move || {
        let policy = args.load_policy()?;
        if let Some(watches) = &mut watches {
            watches.keep_to(&args.kinds_to_watch(&policy));
        }
        reviewer.set_policy(policy);
        Ok(())
    };
    tokio::spawn(keep_current("policy", FILE_POLL, failed, move || {
        std::future::ready(reload())
    }));
    Ok(())
}

#[cfg(unix)]
fn terminated() -> std::io::Result<impl Future<Output = ()>> {
    let mut signal = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    Ok(async move { signal.recv().await.unwrap_or_default() })
}

#[cfg(not(unix))]
fn terminated() -> std::io::Result<impl Future<Output = ()>> {
    Ok(std::future::pending())
}

impl Args {
    fn kinds_to_watch(&self, policy: &Policy) -> Vec<&'static Kind> {
        let mut kinds = policy.kinds_needed();
        kinds.retain(|kind| !self.no_config_maps || **kind != kinds::CONFIG_MAP);
        kinds
    }

    fn load_policy(&self) -> anyhow::Result<Policy> {
        let mut policy = policy_file::load(&self.policy)?;
        if let Some(path) = &self.baseline {
            policy.baseline = policy_file::load_baseline(path)?;
        }
        if let Some(mode) = self.mode {
            policy.set_mode(mode.into());
        }
        Ok(policy)
    }

    async fn bind(&self, address: Option<SocketAddr>, port: u16) -> anyhow::Result<TcpListener> {
        let address =
            address.unwrap_or((if self.dev { [127, 0, 0, 1] } else { [0; 4] }, port).into());
        TcpListener::bind(address)
            .await
            .with_context(|| format!("cannot listen on {address}"))
    }
}
