//! Sends range queries to the Prometheus HTTP API.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use reqwest::header::HeaderMap;
use reqwest::{Certificate, Url};
use serde::Deserialize;

use crate::model::Seconds;
use crate::text::{self, Text};

const TIMEOUT: Duration = Duration::from_secs(60);
/// The webhook parses an answer beside its cache, within the chart's memory limit.
const LARGEST_ANSWER: usize = 64 << 20;
const MOST_ERROR_BYTES: usize = 4096;

/// `name="value"`. JSON's string escapes are also PromQL's.
pub fn matcher(name: &str, value: &str) -> anyhow::Result<String> {
    ensure!(
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'),
        "{name:?} is not a label name"
    );
    Ok(format!("{name}={}", serde_json::to_string(value)?))
}

/// How to reach a Prometheus.
pub struct Endpoint {
    pub url: Url,
    /// Read again for each query, since the token in it may be renewed.
    pub token_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    pub headers: HeaderMap,
    /// Label matchers that pick this cluster's series, such as `cluster="prod"`.
    pub matchers: Vec<String>,
}

/// The instants at which a query is evaluated.
#[derive(Clone, Copy)]
pub struct Range {
    pub start: Seconds,
    pub end: Seconds,
    pub step: Seconds,
}

#[derive(Deserialize)]
struct Answer {
    data: Matrix,
    #[serde(default)]
    warnings: Vec<String>,
    /// VictoriaMetrics sets this where a storage node did not answer.
    #[serde(default, rename = "isPartial")]
    is_partial: bool,
}

#[derive(Deserialize)]
struct Matrix {
    result: Vec<TimeSeries>,
}

#[derive(Deserialize)]
pub struct TimeSeries {
    pub metric: BTreeMap<Text, Text>,
    /// Each is a time in seconds and a number as text.
    pub values: Vec<(f64, Text)>,
}

impl TimeSeries {
    pub fn label(&self, name: &str) -> Text {
        self.metric.get(name).cloned().unwrap_or_default()
    }
}

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    query_url: Url,
    token_file: Option<PathBuf>,
}

impl Client {
    pub fn new(endpoint: &Endpoint) -> anyhow::Result<Client> {
        let base_path = endpoint.url.path().trim_end_matches('/');
        let mut query_url = endpoint.url.clone();
        query_url.set_path(&format!("{base_path}/api/v1/query_range"));

        let builder = || {
            reqwest::Client::builder()
                .timeout(TIMEOUT)
                .default_headers(endpoint.headers.clone())
        };
        let http = match &endpoint.ca_file {
            Some(path) => builder().tls_certs_only(read_certificates(path)?).build(),
            // An image may have no roots, and plain HTTP needs them only to follow a redirect.
            None if endpoint.url.scheme() == "http" => builder()
                .build()
                .or_else(|_| builder().tls_certs_only([]).build()),
            None => builder().build(),
        };
        Ok(Client {
            http: http?,
            query_url,
            token_file: endpoint.token_file.clone(),
        })
    }

    pub async fn query(&self, query: &str, range: Range) -> anyhow::Result<Vec<TimeSeries>> {
        let mut request = self.http.post(self.query_url.clone()).form(&[
            ("query", query.into()),
            ("start", range.start.to_string()),
            ("end", range.end.to_string()),
            ("step", range.step.to_string()),
        ]);
        if let Some(path) = &self.token_file {
            let token = tokio::fs::read_to_string(path)
                .await
                .with_context(|| format!("cannot read {}", path.display()))?;
            request = request.bearer_auth(token.trim());
        }
        // Errors leave out the URL, which may hold a password.
        let response = request
            .send()
            .await
            .map_err(reqwest::Error::without_url)
            .context("cannot reach Prometheus")?;
        let status = response.status();
        if !status.is_success() {
            let body = start_of(response, MOST_ERROR_BYTES)
                .await
                .unwrap_or_default();
            bail!(
                "Prometheus answered {status}: {}",
                text::clip(String::from_utf8_lossy(&body).trim(), 300)
            );
        }
        let body = start_of(response, LARGEST_ANSWER)
            .await
            .map_err(reqwest::Error::without_url)
            .context("cannot read the answer of Prometheus")?;
        ensure!(
            body.len() <= LARGEST_ANSWER,
            "the answer of Prometheus is larger than the limit of {} MiB",
            LARGEST_ANSWER >> 20
        );
        let mut answer: Answer = serde_json::from_slice(&body)
            .context("the answer is not that of the Prometheus API")?;
        // Thanos and some releases of Prometheus put harmless notes among the warnings.
        answer
            .warnings
            .retain(|warning| !warning.contains("PromQL info"));
        // Thanos warns when a store did not answer, and half the pods would read as half the demand.
        ensure!(
            answer.warnings.is_empty(),
            "Prometheus may have answered only in part: {}",
            text::clip(&answer.warnings.join("; "), 300)
        );
        ensure!(
            !answer.is_partial,
            "Prometheus answered only in part: isPartial is true"
        );
        Ok(answer.data.result)
    }
}

/// Stops reading once it has more than `limit` bytes.
async fn start_of(mut response: reqwest::Response, limit: usize) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() <= limit
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

fn read_certificates(path: &Path) -> anyhow::Result<Vec<Certificate>> {
    let pem = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let certificates = Certificate::from_pem_bundle(&pem)?;
    ensure!(
        !certificates.is_empty(),
        "{} holds no PEM certificate",
        path.display()
    );
    Ok(certificates)
}
