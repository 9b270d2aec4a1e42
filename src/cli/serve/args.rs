//! The flags of `scaleguard serve`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use tokio::net::TcpListener;

use super::certificates;
use crate::cli::cluster_args::Connection;
use crate::cli::duration::duration;
use crate::cli::prometheus_args::PrometheusArgs;
use crate::index::Index;
use crate::model::kinds::{self, Kind};
use crate::policy::{Mode, Policy};
use crate::repository::Repository;
use crate::repository::clusters::choice;
use crate::repository::options::Options;
use crate::server::listener;

#[derive(Clone, Copy)]
pub enum Address {
    One(SocketAddr),
    Every { port: u16 },
}

impl std::str::FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Address, Self::Err> {
        let address = match text.strip_prefix(':') {
            Some(port) => port.parse().ok().map(|port| Address::Every { port }),
            None => text.parse().ok().map(Address::One),
        };
        address.ok_or("write it as 127.0.0.1:8443, [::1]:8443 or :8443")
    }
}

#[derive(clap::Args)]
pub struct Args {
    /// Where to serve POST /validate over HTTPS: IP:PORT, or :PORT for all of IPv4 and IPv6 [default: 0.0.0.0:8443, or 127.0.0.1:8443 with --dev]
    #[arg(long, value_name = "ADDRESS")]
    pub(super) listen: Option<Address>,
    /// Where to serve /healthz, /readyz and /metrics over HTTP [default: 0.0.0.0:8080, or 127.0.0.1:8080 with --dev]
    #[arg(long, value_name = "ADDRESS")]
    pub(super) health_listen: Option<Address>,
    /// A policy file, reloaded when it changes, or one of: default, recommended, strict, warn-only
    #[arg(long, value_name = "FILE|NAME", default_value = "default")]
    pub(super) policy: PathBuf,
    /// Only warn about the findings in this baseline, even if the object is created again
    #[arg(long, value_name = "FILE")]
    pub(super) baseline: Option<PathBuf>,
    /// With warn or audit, nothing is denied, whatever the policy says
    #[arg(long, value_enum)]
    pub(super) mode: Option<Mode>,
    #[command(flatten)]
    pub(super) connection: Connection,
    /// Take the cluster's state from these files or folders
    #[arg(long, value_name = "PATH", conflicts_with_all = ["kubeconfig", "context"])]
    pub(super) objects: Vec<PathBuf>,
    /// The cluster to use, if the repository has several: an overlay or chart, a name under the policy's clusters, or an Argo CD destination
    #[arg(long, value_name = "NAME", requires = "objects")]
    cluster: Option<String>,
    /// Write a CA and certificate into certs-dev/, listen on loopback, and use no cluster unless one is named
    #[arg(long)]
    pub(super) dev: bool,
    /// The namespace of the Secret and the Leases [default: the pod's own]
    #[arg(long, value_name = "NAME")]
    pub(super) namespace: Option<String>,
    /// The Lease that elects the replica that audits. Pending writes are kept in the Lease NAME-journal [default: this one audits, and scaleguard-journal]
    #[arg(long, value_name = "NAME")]
    pub(super) lease: Option<String>,
    /// Read no ConfigMaps. A claim that follows a variable from one is then unchecked
    #[arg(long)]
    pub(super) no_config_maps: bool,
    /// Write no PolicyReports, even where their CRD is installed
    #[arg(long)]
    pub(super) no_policy_reports: bool,
    /// How often to audit the cluster in the background
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "5m")]
    pub(super) audit_interval: Duration,
    /// How long to keep serving after SIGTERM, while the Service stops sending requests here
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "5s")]
    pub(super) shutdown_delay: Duration,
    /// How often to refresh observed usage [default: 60s for the metrics API, 1h for Prometheus]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub(super) usage_interval: Option<Duration>,
    #[command(flatten)]
    pub(super) certificates: certificates::Certificates,
    #[command(flatten)]
    pub(super) prometheus: PrometheusArgs,
}

impl Args {
    pub(super) fn kinds_to_watch(&self, policy: &Policy) -> Vec<&'static Kind> {
        let mut kinds = policy.kinds_needed();
        kinds.retain(|kind| !self.no_config_maps || **kind != kinds::CONFIG_MAP);
        kinds
    }

    pub(super) fn read_objects(&self, policy: &Policy) -> anyhow::Result<Index> {
        let options = Options {
            drops_text: true,
            ..Options::under(policy, &self.policy)?.for_a_cluster(None)
        };
        let sources = Repository::read(&self.objects, &options)
            .whole()?
            .loaded_sources;
        Ok(choice::one(&sources, self.cluster.as_deref(), None)?)
    }

    pub(super) fn bind(&self, address: Option<Address>, port: u16) -> anyhow::Result<TcpListener> {
        let default = Address::One((if self.dev { [127, 0, 0, 1] } else { [0; 4] }, port).into());
        match address.unwrap_or(default) {
            Address::One(address) => {
                listener::on(address).with_context(|| format!("cannot listen on {address}"))
            }
            Address::Every { port } => listener::on_every_address(port)
                .with_context(|| format!("cannot listen on port {port}")),
        }
    }
}
