//! The flags that name a Prometheus.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};

use crate::usage::prometheus::{Endpoint, Prometheus, matcher};

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Prometheus")]
#[group(skip)]
pub struct PrometheusArgs {
    /// Read from this Prometheus, Thanos, Mimir or VictoriaMetrics
    #[arg(long, value_name = "URL")]
    prometheus_url: Option<Url>,
    /// A file that holds a bearer token. It is read again for each query
    #[arg(long, value_name = "FILE", requires = "prometheus_url")]
    prometheus_token_file: Option<PathBuf>,
    /// The CA that signs its certificate, in PEM
    #[arg(long, value_name = "FILE", requires = "prometheus_url")]
    prometheus_ca_file: Option<PathBuf>,
    /// An extra header, such as 'X-Scope-OrgID: prod'. Repeatable
    #[arg(long, value_name = "NAME: VALUE", value_parser = header, requires = "prometheus_url")]
    prometheus_header: Vec<(HeaderName, HeaderValue)>,
    /// A label that picks this cluster's series, such as cluster=prod. Repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = label, requires = "prometheus_url")]
    prometheus_label: Vec<String>,
}

fn header(text: &str) -> anyhow::Result<(HeaderName, HeaderValue)> {
    let (name, value) = text.split_once(':').context("write it as 'Name: value'")?;
    Ok((name.trim().parse()?, value.trim().parse()?))
}

impl PrometheusArgs {
    /// `None` if no URL was given.
    pub fn connect(&self) -> anyhow::Result<Option<Prometheus>> {
        let Some(url) = &self.prometheus_url else {
            return Ok(None);
        };
        ensure!(
            ["http", "https"].contains(&url.scheme()),
            "--prometheus-url must start with http:// or https://"
        );
        let endpoint = Endpoint {
            url: url.clone(),
            token_file: self.prometheus_token_file.clone(),
            ca_file: self.prometheus_ca_file.clone(),
            headers: self.prometheus_header.iter().cloned().collect(),
            matchers: self.prometheus_label.clone(),
        };
        Prometheus::new(endpoint).map(Some)
    }
}

fn label(text: &str) -> anyhow::Result<String> {
    let (name, value) = text.split_once('=').context("write it as name=value")?;
    matcher(name, value)
}
