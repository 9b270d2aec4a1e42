//! The flags of `scaleguard simulate`.

use std::path::PathBuf;

use crate::cli::chart_args::ChartArgs;
use crate::cli::cluster_args::Connection;
use crate::cli::policy_args::PolicyArgs;
use crate::cli::prometheus_args::PrometheusArgs;
use crate::hpa::rate::SYNC;
use crate::model::quantity::{Milli, NotAQuantity, Quantity};
use crate::model::{Replicas, Seconds};
use crate::simulate::csv::LONGEST;
use crate::simulate::gates::Gates;
use crate::simulate::tuning::Setting;
use crate::simulate::workload::{MOST_PODS, Options};
use crate::text;

const DAY: Seconds = 86_400;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Html,
}

#[derive(clap::Args)]
pub struct Args {
    /// The manifests: files, folders or -. Or hpa/NAME or so/NAME, to read them from the cluster
    #[arg(required_unless_present = "all", value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Replay every autoscaler on its history in Prometheus, worst first. Add --suggest to right-size them. With no PATH, read the cluster
    #[arg(long, requires = "prometheus_url", conflicts_with_all = ["name", "load", "against", "set", "query"])]
    pub all: bool,
    /// With --all, every namespace of the cluster
    #[arg(long, short = 'A', requires = "all", conflicts_with = "namespace")]
    pub all_namespaces: bool,
    /// The autoscaler, where there are several
    #[arg(long)]
    pub name: Option<String>,
    /// Its namespace
    #[arg(long, short)]
    pub namespace: Option<String>,
    /// The cluster to use, if the repository has several: an overlay or chart, a name under the policy's clusters, or an Argo CD destination
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
    #[command(flatten)]
    pub charts: ChartArgs,
    /// A CSV file of time and demand, or: ramp, plateau, spike, bursts, calm, outage. Repeatable [default: all six, unless Prometheus gives the load]
    #[arg(long, value_name = "FILE|NAME")]
    pub load: Vec<String>,
    /// Show another version of the manifests beside these, on the same load
    #[arg(long, value_name = "PATH")]
    pub against: Vec<PathBuf>,
    /// Try minReplicas, maxReplicas, target, window or request at another value. Repeatable
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',')]
    pub set: Vec<Setting>,
    /// Search for the mildest change that suits the demand and stops the flapping, within every budget, rule and threshold
    #[arg(long)]
    pub suggest: bool,
    /// Make that change in the manifests
    #[arg(long, requires = "suggest")]
    pub write: bool,
    /// The output format
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
    /// Write the report to this file
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub policy: PolicyArgs,
    #[command(flatten)]
    pub connection: Connection,
    #[command(flatten)]
    pub prometheus: PrometheusArgs,
    /// Replay this much of the past [default: 6h, or 7d with --all]
    #[arg(long, value_name = "DURATION", value_parser = since, requires = "prometheus_url")]
    pub since: Option<Seconds>,
    /// The demand on the first metric, for all pods together [default: from cAdvisor or kube-state-metrics]
    #[arg(long, value_name = "PROMQL", requires = "prometheus_url")]
    pub query: Option<String>,
    #[command(flatten)]
    pub assumptions: AssumptionArgs,
    #[command(flatten)]
    pub thresholds: ThresholdArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Assumptions")]
pub struct AssumptionArgs {
    /// The replicas at the start [default: what the first demand asks for]
    #[arg(long, value_name = "N", value_parser = 1..=MOST_PODS)]
    pub replicas: Option<Replicas>,
    /// Time until a new pod serves [default: the declared warm-up, else 60s for a JVM, else 10s]
    #[arg(long, value_name = "DURATION", value_parser = seconds)]
    pub warm_up: Option<Seconds>,
    /// CPU used while warming up [default: the request; for a JVM, the limit or twice the request]
    #[arg(long, value_name = "QUANTITY", value_parser = milli)]
    pub startup_cpu: Option<Milli>,
    /// How old a metric is when the controller reads it
    #[arg(long, value_name = "DURATION", value_parser = seconds, default_value = "15s")]
    pub metric_lag: Seconds,
    /// The time between two syncs [default: 15s]
    #[arg(long, value_name = "DURATION", value_parser = seconds)]
    pub sync_period: Option<Seconds>,
    /// The most pods that can be scheduled; the rest stay Pending
    #[arg(long, value_name = "N", value_parser = 0..)]
    pub max_pods: Option<Replicas>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Thresholds (past one, the exit status is 1)")]
pub struct ThresholdArgs {
    /// Fail if a load causes more changes of direction than this
    #[arg(long, value_name = "N")]
    pub max_reversals: Option<u32>,
    /// Fail if the pods are overloaded for longer than this
    #[arg(long, value_name = "DURATION", value_parser = seconds)]
    pub max_overloaded: Option<Seconds>,
    /// Fail if the replicas peak above this
    #[arg(long, value_name = "N")]
    pub max_replicas: Option<Replicas>,
    /// Fail if more pods than this are Pending at once
    #[arg(long, value_name = "N")]
    pub max_pending: Option<Replicas>,
    /// Fail if the pods use more of a budget than its other consumers leave
    #[arg(long)]
    pub within_budget: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("write a duration of at most a day, such as 0s, 90s or 5m")]
struct InvalidDuration;

fn seconds(text: &str) -> Result<Seconds, InvalidDuration> {
    if text == "0" {
        return Ok(0);
    }
    match text::parse_duration(text) {
        Some(seconds) if seconds <= DAY => Ok(seconds),
        _ => Err(InvalidDuration),
    }
}

fn milli(text: &str) -> Result<Milli, NotAQuantity> {
    text.parse().map(Quantity::milli)
}

impl AssumptionArgs {
    pub fn options(&self) -> Options {
        Options {
            initial_replicas: self.replicas,
            warm_up: self.warm_up,
            startup_cpu: self.startup_cpu,
            metric_lag: self.metric_lag,
            sync_period: self.sync_period.unwrap_or(SYNC).max(1),
            max_pods: self.max_pods,
        }
    }
}

fn since(text: &str) -> Result<Seconds, &'static str> {
    let seconds = text::parse_duration(text).filter(|seconds| (1..=LONGEST).contains(seconds));
    seconds.ok_or("write a duration of at most 31 days, such as 6h or 7d")
}

impl ThresholdArgs {
    pub fn gates(&self) -> Gates {
        Gates {
            max_reversals: self.max_reversals,
            max_overloaded: self.max_overloaded,
            max_replicas: self.max_replicas,
            max_pending: self.max_pending,
            within_budget: self.within_budget,
        }
    }
}
