//! Reads cAdvisor's series through the Prometheus HTTP API.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use foldhash::HashMap;
use jiff::Timestamp;
use reqwest::Url;
use reqwest::header::HeaderMap;
use serde::Deserialize;

use super::pods::Owners;
use super::summary::{CPU, MEMORY, PodSample, Summary};
use crate::model::Seconds;
use crate::model::id::Id;
use crate::model::usage::{Source, Usage};
use crate::text::{self, Text};

pub const DEFAULT_WINDOW: Seconds = 7 * 86_400;
/// A week at this many instants has one every five minutes.
const INSTANTS: Seconds = 2016;
/// The instants of one query: far below the API's limit of 11,000, and small enough for a large namespace.
const INSTANTS_A_QUERY: Seconds = 288;
const RATE_WINDOW: Seconds = 300;
/// The controller's five minutes of CPU initialisation, and the rate window that still sees them.
const STARTING: Seconds = 300 + RATE_WINDOW;
const TIMEOUT: Duration = Duration::from_secs(60);
const CPU_METRIC: &str = "container_cpu_usage_seconds_total";
const MEMORY_METRIC: &str = "container_memory_working_set_bytes";

/// `name="value"`. JSON's string escapes are also PromQL's.
pub fn matcher(text: &str) -> anyhow::Result<String> {
    let (name, value) = text.split_once('=').context("write it as name=value")?;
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

pub struct Prometheus {
    client: reqwest::Client,
    query_url: Url,
    endpoint: Endpoint,
}

#[derive(Deserialize)]
struct Answer {
    data: Matrix,
    #[serde(default)]
    warnings: Vec<String>,
}

#[derive(Deserialize)]
struct Matrix {
    result: Vec<Line>,
}

#[derive(Deserialize)]
struct Line {
    metric: BTreeMap<Text, Text>,
    values: Vec<(f64, Text)>,
}

impl Line {
    fn label(&self, name: &str) -> Text {
        self.metric.get(name).cloned().unwrap_or_default()
    }
}

impl Prometheus {
    pub fn new(endpoint: Endpoint) -> anyhow::Result<Prometheus> {
        let mut query_url = endpoint.url.clone();
        query_url.set_path(&format!(
            "{}/api/v1/query_range",
            endpoint.url.path().trim_end_matches('/')
        ));
        let mut builder = reqwest::Client::builder()
            .timeout(TIMEOUT)
            .default_headers(endpoint.headers.clone());
        if let Some(path) = &endpoint.ca_file {
            let pem =
                std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            let certificates = reqwest::Certificate::from_pem_bundle(&pem)?;
            ensure!(
                !certificates.is_empty(),
                "{} holds no PEM certificate",
                path.display()
            );
            builder = builder.tls_certs_only(certificates);
        }
        Ok(Prometheus {
            client: builder.build()?,
            query_url,
            endpoint,
        })
    }

    async fn query(
        &self,
        query: &str,
        start: Seconds,
        end: Seconds,
        step: Seconds,
    ) -> anyhow::Result<Vec<Line>> {
        let mut request = self.client.post(self.query_url.clone()).form(&[
            ("query", query.into()),
            ("start", start.to_string()),
            ("end", end.to_string()),
            ("step", step.to_string()),
        ]);
        if let Some(path) = &self.endpoint.token_file {
            request = request.bearer_auth(
                tokio::fs::read_to_string(path)
                    .await
                    .with_context(|| format!("cannot read {}", path.display()))?
                    .trim(),
            );
        }
        // The URL may hold a password.
        let response = request
            .send()
            .await
            .map_err(reqwest::Error::without_url)
            .context("cannot reach Prometheus")?;
        let status = response.status();
        if !status.is_success() {
            bail!(
                "Prometheus answered {status}: {}",
                text::clip(response.text().await.unwrap_or_default().trim(), 300)
            );
        }
        let answer: Answer = response
            .json()
            .await
            .map_err(reqwest::Error::without_url)
            .context("the answer is not that of the Prometheus API")?;
        // Thanos warns when a store did not answer, and half the pods would read as half the demand.
        ensure!(
            answer.warnings.is_empty(),
            "Prometheus may have answered only in part: {}",
            answer.warnings.join("; ")
        );
        Ok(answer.data.result)
    }

    /// Real containers only: not the pause container, nor the series of the pod as a whole.
    fn selector(&self, metric: &str, namespace: Option<&str>) -> anyhow::Result<String> {
        let namespace = namespace
            .map(|name| matcher(&format!("namespace={name}")))
            .transpose()?;
        let matchers: Vec<_> = namespace
            .into_iter()
            .chain(self.endpoint.matchers.iter().cloned())
            .chain([r#"container!="",container!="POD",pod!="""#.into()])
            .collect();
        Ok(format!("{metric}{{{}}}", matchers.join(",")))
    }

    /// The namespaces that run containers now.
    pub async fn namespaces(&self) -> anyhow::Result<Vec<Text>> {
        let (query, now) = (
            format!(
                "count by (namespace) (last_over_time({}[1h]))",
                self.selector(CPU_METRIC, None)?
            ),
            Timestamp::now().as_second(),
        );
        Ok(self
            .query(&query, now, now, 1)
            .await?
            .iter()
            .map(|line| line.label("namespace"))
            .collect())
    }

    /// The usage of a namespace's workloads over the last `window`. With no `workloads`, pod names tell them.
    pub async fn usage(
        &self,
        namespace: &str,
        workloads: &[Id],
        window: Seconds,
    ) -> anyhow::Result<Vec<Usage>> {
        let (cpu, memory) = (
            self.selector(CPU_METRIC, Some(namespace))?,
            self.selector(MEMORY_METRIC, Some(namespace))?,
        );
        // `max` takes one of two scrapes of a container. A dead container's series lingers, and must not.
        let alive = |value: &str, series: &str| {
            format!(
                "max by (pod, container) ({value} and (time() - timestamp({series}) <= {}))",
                RATE_WINDOW / 2
            )
        };
        let queries = [
            alive(&format!("rate({cpu}[{RATE_WINDOW}s])"), &cpu),
            alive(&memory, &memory),
            format!(
                "count by (pod) (({cpu} unless {cpu} offset {STARTING}s) or (resets({cpu}[{STARTING}s]) > 0))"
            ),
        ];
        let step = (window / INSTANTS).max(60);
        let end = Timestamp::now().as_second() / step * step;
        let (owners, mut summaries) = (Owners::new(namespace, workloads), BTreeMap::new());
        for start in (end - (window / step - 1).max(0) * step..=end)
            .step_by((step * INSTANTS_A_QUERY) as usize)
        {
            let mut answers = Vec::new();
            for query in &queries {
                answers.push(
                    self.query(
                        query,
                        start,
                        end.min(start + step * (INSTANTS_A_QUERY - 1)),
                        step,
                    )
                    .await?,
                );
            }
            fold(&answers, &owners, &mut summaries);
        }
        Ok(summaries
            .iter()
            .filter_map(|(id, summary)| summary.usage(id, Source::Prometheus))
            .collect())
    }
}

/// Adds the answers to the three queries (CPU, memory, starting pods) to each workload's summary.
fn fold(answers: &[Vec<Line>], owners: &Owners, summaries: &mut BTreeMap<Id, Summary>) {
    let mut by_workload = HashMap::<Id, Vec<(usize, &Line)>>::default();
    for (query, line) in answers
        .iter()
        .enumerate()
        .flat_map(|(query, lines)| lines.iter().map(move |line| (query, line)))
    {
        owners
            .of(&line.label("pod"))
            .into_iter()
            .for_each(|id| by_workload.entry(id).or_default().push((query, line)));
    }
    for (id, lines) in by_workload {
        let mut instants = BTreeMap::<Seconds, BTreeMap<Text, PodSample>>::new();
        for (query, line) in lines {
            let (pod, container) = (line.label("pod"), line.label("container"));
            for (at, value) in &line.values {
                let sample = instants
                    .entry(*at as Seconds)
                    .or_default()
                    .entry(pod.clone())
                    .or_default();
                match (query, value.parse::<f64>()) {
                    (CPU | MEMORY, Ok(value)) if value.is_finite() => {
                        sample.containers[query].push((container.clone(), value * 1000.0))
                    }
                    _ => sample.starting = true,
                }
            }
        }
        let summary = summaries.entry(id).or_default();
        for (at, pods) in instants
            .iter()
            .filter_map(|(at, pods)| Some((Timestamp::from_second(*at).ok()?, pods)))
        {
            summary.add(at, &pods.values().collect::<Vec<_>>());
        }
    }
}
