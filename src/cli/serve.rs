//! `scaleguard serve`.

use std::io::Write;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use tracing_subscriber::EnvFilter;

use super::{Status, duration};
use crate::cluster::cache::Cache;
use crate::cluster::live::Live;
use crate::cluster::{Connection, watch};
use crate::manifest::{self, files};
use crate::policy::Mode;
use crate::usage::prometheus;
use crate::usage::refresh::Refresher;
use crate::webhook::metrics::Metrics;
use crate::webhook::reviewer::Reviewer;
use crate::webhook::{certificate, routes, server, tls};

const DEV_FOLDER: &str = "certs-dev";

#[derive(clap::Args)]
pub struct Args {
    /// Where to serve POST /validate over HTTPS [default: 0.0.0.0:8443, or 127.0.0.1:8443 with --dev]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<SocketAddr>,
    /// Where to serve /healthz, /readyz and /metrics over HTTP [default: 0.0.0.0:8080, or 127.0.0.1:8080 with --dev]
    #[arg(long, value_name = "ADDRESS")]
    health_listen: Option<SocketAddr>,
    /// The server's certificate chain, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key", required_unless_present = "dev")]
    tls_cert: Option<PathBuf>,
    /// The server's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// A policy file, or one of: default, strict, warn-only
    #[arg(long, value_name = "FILE|NAME", default_value = "default")]
    policy: PathBuf,
    /// With warn or audit, nothing is denied, whatever the policy says
    #[arg(long, value_enum)]
    mode: Option<Mode>,
    #[command(flatten)]
    connection: Connection,
    /// Take the cluster's state from these files or folders
    #[arg(long, value_name = "PATH", conflicts_with_all = ["kubeconfig", "context"])]
    objects: Vec<PathBuf>,
    /// Write a CA and certificate into certs-dev/, listen on loopback, and use no cluster unless one is named
    #[arg(long)]
    dev: bool,
    /// How often to refresh observed usage [default: 60s for the metrics API, 1h for Prometheus]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    usage_interval: Option<Duration>,
    #[command(flatten)]
    prometheus: prometheus::Options,
}

pub async fn run(args: Args) -> anyhow::Result<Status> {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "info,kube=error,kube_client=off".into());
    tracing_subscriber::fmt().json().flatten_event(true).with_env_filter(filter).with_writer(std::io::stderr).init();
    let mut policy = manifest::policy::load(&args.policy)?;
    if let Some(mode) = args.mode {
        policy.set_mode(mode);
    }
    let tls = args.tls()?;
    let (cache, live) = args.state().await?;
    let reviewer = Arc::new(Reviewer { policy, cache, live, metrics: Metrics::new() });

    let refresher = Refresher { cache: reviewer.cache.clone(), health: reviewer.metrics.usage.clone() };
    if let Some(prometheus) = args.prometheus.connect()? {
        tokio::spawn(refresher.poll_prometheus(prometheus, args.usage_interval.unwrap_or(Duration::from_secs(3600))));
    } else if let Some(live) = &reviewer.live {
        tokio::spawn(refresher.sample_metrics_api(live.client.clone(), args.usage_interval.unwrap_or(Duration::from_secs(60))));
    }

    let (https, health) = (args.bind(args.listen, 8443).await?, args.bind(args.health_listen, 8080).await?);
    tracing::info!(https = %https.local_addr()?, health = %health.local_addr()?, "listening");
    tokio::spawn(server::serve(health, None, routes::health(reviewer.clone()), std::future::pending()));
    server::serve(https, Some(tls), routes::admission(reviewer), async { drop(tokio::signal::ctrl_c().await) }).await;
    Ok(Status::Clean)
}

impl Args {
    async fn bind(&self, address: Option<SocketAddr>, port: u16) -> anyhow::Result<TcpListener> {
        let address = address.unwrap_or((if self.dev { [127, 0, 0, 1] } else { [0; 4] }, port).into());
        TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
    }

    fn tls(&self) -> anyhow::Result<TlsAcceptor> {
        let read = |path: &Path| std::fs::read(path).with_context(|| format!("cannot read {}", path.display()));
        if let (Some(certificate), Some(key)) = (&self.tls_cert, &self.tls_key) {
            return tls::acceptor(&read(certificate)?, &read(key)?)
                .with_context(|| format!("cannot use {} with {}", certificate.display(), key.display()));
        }
        let issued = certificate::issue(&["localhost", "127.0.0.1", "::1"].map(String::from), Duration::from_secs(30 * 86_400))?;
        for (name, pem) in [("ca.crt", &issued.ca), ("tls.crt", &issued.certificate), ("tls.key", &issued.key)] {
            write_private(name, pem).with_context(|| format!("cannot write {DEV_FOLDER}/{name}"))?;
        }
        tls::acceptor(issued.certificate.as_bytes(), issued.key.as_bytes())
    }

    async fn state(&self) -> anyhow::Result<(Arc<Cache>, Option<Live>)> {
        if self.objects.is_empty() && (self.connection.is_named() || !self.dev) {
            let (client, cache) = (self.connection.client().await?, Arc::default());
            watch::start(&client, &cache);
            return Ok((cache, Some(Live { client })));
        }
        Ok((Arc::new(Cache::of_files(files::as_cluster(&self.objects, None)?)), None))
    }
}

/// Writes a file that only its owner can read.
fn write_private(name: &str, text: &str) -> std::io::Result<()> {
    std::fs::create_dir_all(DEV_FOLDER)?;
    let mut file = tempfile::NamedTempFile::new_in(DEV_FOLDER)?;
    file.write_all(text.as_bytes())?;
    file.persist(Path::new(DEV_FOLDER).join(name))?;
    Ok(())
}
