//! The PromQL queries that give the usage of a namespace's pods.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::answers::Answers;
use super::client::{Client, Endpoint, Range, matcher};
use crate::model::Seconds;
use crate::model::id::Id;
use crate::model::usage::{Source, Usage};
use crate::text::Text;
use crate::usage::pods::Owners;

pub const DEFAULT_WINDOW: Seconds = 7 * 86_400;
/// A week at this many instants has one every five minutes.
const INSTANTS: Seconds = 2016;
/// Far below the API's limit of 11,000, and small enough for a large namespace.
const INSTANTS_PER_QUERY: Seconds = 288;
const SHORTEST_STEP: Seconds = 60;
const RATE_WINDOW: Seconds = 300;
/// The controller's five minutes of CPU initialisation, and the rate window that still sees them.
const STARTING: Seconds = 300 + RATE_WINDOW;
pub(super) const CPU_METRIC: &str = "container_cpu_usage_seconds_total";
pub(super) const MEMORY_METRIC: &str = "container_memory_working_set_bytes";

#[derive(Clone)]
pub struct Prometheus {
    pub(super) client: Client,
    /// The label matchers that pick this cluster's series.
    pub(super) matchers: Vec<String>,
}

impl Prometheus {
    pub fn new(endpoint: Endpoint) -> anyhow::Result<Prometheus> {
        Ok(Prometheus {
            client: Client::new(&endpoint)?,
            matchers: endpoint.matchers,
        })
    }

    /// The namespaces that run containers now.
    pub async fn namespaces(&self) -> anyhow::Result<Vec<Text>> {
        let cpu = self.selector(CPU_METRIC, None)?;
        let query = format!("count by (namespace) (last_over_time({cpu}[1h]))");
        let now = Timestamp::now().as_second();
        let range = Range {
            start: now,
            end: now,
            step: 1,
        };
        let answer = self.client.query(&query, range).await?;
        Ok(answer
            .iter()
            .map(|series| series.label("namespace"))
            .collect())
    }

    /// The usage of a namespace's workloads over the last `window`. With no `workloads`, pod names tell them.
    pub async fn usage(
        &self,
        namespace: &str,
        workloads: &[Id],
        window: Seconds,
    ) -> anyhow::Result<Vec<Usage>> {
        let cpu = self.selector(CPU_METRIC, Some(namespace))?;
        let memory = self.selector(MEMORY_METRIC, Some(namespace))?;
        let cpu_query = by_live_container(&format!("rate({cpu}[{RATE_WINDOW}s])"), &cpu);
        let memory_query = by_live_container(&memory, &memory);
        // A pod is starting while one of its series is new, or was reset by a restart.
        let starting_query = format!(
            "count by (pod) (({cpu} unless {cpu} offset {STARTING}s) or (resets({cpu}[{STARTING}s]) > 0))"
        );

        let owners = Owners::new(namespace, workloads);
        let mut summaries = BTreeMap::new();
        for range in ranges(window, Timestamp::now().as_second()) {
            let answers = Answers {
                cpu: self.client.query(&cpu_query, range).await?,
                memory: self.client.query(&memory_query, range).await?,
                starting: self.client.query(&starting_query, range).await?,
            };
            answers.add_to(&mut summaries, &owners);
        }
        let usage = summaries
            .iter()
            .filter_map(|(id, summary)| summary.usage(id, Source::Prometheus));
        Ok(usage.collect())
    }

    /// Real containers only: not the pause container, nor the series of the pod as a whole.
    pub(super) fn selector(&self, metric: &str, namespace: Option<&str>) -> anyhow::Result<String> {
        let mut matchers = Vec::new();
        if let Some(namespace) = namespace {
            matchers.push(matcher("namespace", namespace)?);
        }
        matchers.extend_from_slice(&self.matchers);
        matchers.push(r#"container!="",container!="POD",pod!="""#.into());
        Ok(format!("{metric}{{{}}}", matchers.join(",")))
    }
}

/// `value` for each container whose `series` is still scraped. A dead container's series lingers for some minutes.
/// `max` takes one of two scrapes of the same container.
pub(super) fn by_live_container(value: &str, series: &str) -> String {
    let oldest = RATE_WINDOW / 2;
    format!("max by (pod, container) ({value} and (time() - timestamp({series}) <= {oldest}))")
}

/// Splits the last `window` into ranges of one query each, oldest first.
fn ranges(window: Seconds, now: Seconds) -> Vec<Range> {
    let step = (window / INSTANTS).max(SHORTEST_STEP);
    let instants = (window / step).max(1);
    let last = now / step * step;
    let first = last - (instants - 1) * step;
    let starts = (first..=last).step_by((step * INSTANTS_PER_QUERY) as usize);
    let ranges = starts.map(|start| Range {
        start,
        end: last.min(start + step * (INSTANTS_PER_QUERY - 1)),
        step,
    });
    ranges.collect()
}
