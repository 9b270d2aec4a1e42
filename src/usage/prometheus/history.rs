//! The PromQL queries that give a workload's demand and replicas over time.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;

use super::client::{Range, TimeSeries, matcher};
use super::queries::{CPU_METRIC, MEMORY_METRIC, Prometheus, by_live_container};
use crate::model::Seconds;
use crate::model::id::Id;
use crate::text::Text;
use crate::usage::pods::Owners;

/// Values by time.
pub type Series = BTreeMap<Seconds, f64>;

/// A week has a point every minute.
const MOST_POINTS: Seconds = 10_080;
const POINTS_PER_QUERY: Seconds = 1440;
const USUAL_SCRAPE_INTERVAL: Seconds = 30;
const OF_AN_HPA: &str = "kube_horizontalpodautoscaler_";
const HPA_LABEL: &str = "horizontalpodautoscaler";
/// Kubernetes cuts a long name, but never to less than this.
const SAFE_PREFIX: usize = 52;

/// Prometheus works on each query with one core.
const QUERIES_AT_ONCE: usize = 2;

/// Series by their labels.
pub(super) type Answer = BTreeMap<BTreeMap<Text, Text>, Series>;

/// What one query asks about.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    OneWorkload,
    /// The workloads of a namespace then send the same query, and share its answer.
    Namespace,
}

pub struct History<'a> {
    pub(super) prometheus: &'a Prometheus,
    pub range: Range,
    extent: Extent,
    /// By query. It holds every answer, so use a new history for each namespace.
    answers: Mutex<BTreeMap<String, Arc<Answer>>>,
}

/// Which pods and containers are a workload's.
pub struct PodsOf<'a> {
    /// The workload, and Flagger's copy of it.
    pub ids: &'a [Id],
    /// Every workload of the namespace, so that a namesake's pods are told apart.
    pub neighbours: &'a [Id],
    pub container: Option<&'a str>,
    /// What a pod uses in its first seconds is its start-up, and no demand.
    pub start_up: Seconds,
}

pub(super) fn points(series: &TimeSeries) -> impl Iterator<Item = (Seconds, f64)> {
    let number = |(at, value): &(f64, Text)| {
        Some((
            *at as Seconds,
            value
                .parse()
                .ok()
                .filter(|value: &f64| value.is_finite() && *value >= 0.0)?,
        ))
    };
    series.values.iter().filter_map(number)
}

impl<'a> History<'a> {
    pub fn of_last(
        prometheus: &'a Prometheus,
        since: Seconds,
        shortest_step: Seconds,
        now: Seconds,
        extent: Extent,
    ) -> History<'a> {
        let step = shortest_step
            * (since / shortest_step)
                .unsigned_abs()
                .div_ceil(MOST_POINTS as u64)
                .max(1) as Seconds;
        // Thanos and VictoriaMetrics move a range onto multiples of its step. Unless it is there already, two series would not line up.
        let end = now / step * step;
        History {
            prometheus,
            range: Range {
                start: end - since / step * step,
                end,
                step,
            },
            extent,
            answers: Mutex::default(),
        }
    }

    /// Times are `delay` earlier than those at which the query was evaluated, to the nearest step below.
    pub(super) async fn query(&self, query: &str, delay: Seconds) -> anyhow::Result<Arc<Answer>> {
        let Range { start, end, step } = self.range;
        let delay = delay / step * step;
        let firsts = (start + delay..=end).step_by((step * POINTS_PER_QUERY) as usize);
        let ranges = firsts.map(|first| Range {
            start: first,
            end: end.min(first + step * (POINTS_PER_QUERY - 1)),
            step,
        });
        self.query_over(query, ranges.collect(), delay).await
    }

    pub(super) async fn query_over(
        &self,
        query: &str,
        ranges: Vec<Range>,
        delay: Seconds,
    ) -> anyhow::Result<Arc<Answer>> {
        if let Some(known) = self.answers.lock().get(query) {
            return Ok(known.clone());
        }
        let parts =
            futures::stream::iter(ranges).map(|range| self.prometheus.client.query(query, range));
        let mut parts = parts.buffered(QUERIES_AT_ONCE);
        let mut answer = Answer::new();
        while let Some(part) = parts.try_next().await? {
            for series in part {
                let shifted = points(&series).map(|(at, value)| (at - delay, value));
                answer
                    .entry(series.metric.clone())
                    .or_default()
                    .extend(shifted);
            }
        }
        let answer = Arc::new(answer);
        self.answers.lock().insert(query.into(), answer.clone());
        Ok(answer)
    }

    /// The sum of all the series that a query gives.
    pub async fn total(&self, query: &str) -> anyhow::Result<Series> {
        let answer = self.query(&format!("sum({query}\n)"), 0).await?;
        Ok(answer.values().next().cloned().unwrap_or_default())
    }

    /// cAdvisor's series of the workload's containers, and perhaps of others.
    fn containers(&self, metric: &str, pods: &PodsOf) -> anyhow::Result<String> {
        let workload = &pods.ids[0];
        let mut matchers = String::from("{");
        if self.extent == Extent::OneWorkload {
            let prefix = &workload.name[..workload.name.floor_char_boundary(SAFE_PREFIX)];
            let pattern = serde_json::to_string(&format!("{}.*", regex::escape(prefix)))?;
            matchers += &format!("pod=~{pattern},");
        }
        if let Some(name) = pods.container {
            matchers += &(matcher("container", name)? + ",");
        }
        let selector = self
            .prometheus
            .selector(metric, Some(&workload.namespace))?;
        Ok(selector.replacen('{', &matchers, 1))
    }

    /// What all the pods used of `cpu` or `memory`.
    pub async fn usage(&self, resource: &str, pods: &PodsOf<'_>) -> anyhow::Result<Series> {
        let metric = if resource == "cpu" {
            CPU_METRIC
        } else {
            MEMORY_METRIC
        };
        let series = self.containers(metric, pods)?;
        let (mut query, delay) = if resource == "cpu" {
            // A rate is the mean over its window, and so belongs to the middle of that.
            let window = self
                .range
                .step
                .max(4 * self.scrape_interval(&series).await?);
            (
                format!("sum by (pod) (max by (pod, container) (rate({series}[{window}s])))"),
                window / 2,
            )
        } else {
            (
                format!("sum by (pod) ({})", by_live_container(&series, &series)),
                0,
            )
        };
        if pods.start_up == 0 {
            query = by_replica_set(&query);
        }
        let answer = self.query(&query, delay).await?;
        let own = pods.series_in(&answer);
        let first_time = |series: &Series| series.keys().next().copied();
        let beginning = own.iter().filter_map(|series| first_time(series)).min();
        let mut total = Series::new();
        for series in own {
            let started = first_time(series).filter(|first| Some(*first) != beginning);
            for (at, value) in series {
                let is_starting = started.is_some_and(|started| at - started < pods.start_up);
                *total.entry(*at).or_default() += if is_starting { 0.0 } else { *value };
            }
        }
        Ok(total)
    }

    /// A rate needs a window of several scrapes, and a longer one than that would hide bursts.
    async fn scrape_interval(&self, series: &str) -> anyhow::Result<Seconds> {
        let Range { start, end, .. } = self.range;
        let range = Range {
            start,
            end,
            step: ((end - start) / 24).max(1),
        };
        // The rise between the last two samples, divided by its rate, is the time between them.
        let query = format!("quantile(0.5, idelta({series}[10m]) / irate({series}[10m]) > 0)");
        let answer = self.query_over(&query, vec![range], 0).await?;
        let mut intervals: Vec<_> = answer
            .values()
            .flatten()
            .map(|(_, seconds)| seconds.round() as Seconds)
            .collect();
        intervals.sort_unstable();
        Ok(intervals
            .get(intervals.len() / 2)
            .map_or(USUAL_SCRAPE_INTERVAL, |median| (*median).max(1)))
    }

    /// A series of kube-state-metrics about the object that `label` names. `is_wanted` is given its `metric_name`.
    async fn about(
        &self,
        metric: &str,
        label: &str,
        id: &Id,
        is_wanted: impl Fn(&str) -> bool,
    ) -> anyhow::Result<Series> {
        let mut matchers = vec![matcher("namespace", &id.namespace)?];
        if self.extent == Extent::OneWorkload {
            matchers.push(matcher(label, &id.name)?);
        }
        matchers.extend_from_slice(&self.prometheus.matchers);
        let query = format!(
            "max by ({label}, metric_name) ({metric}{{{}}})",
            matchers.join(",")
        );
        let answer = self.query(&query, 0).await?;
        let own = answer.iter().filter(|(labels, _)| {
            labels.get(label) == Some(&id.name)
                && is_wanted(labels.get("metric_name").map_or("", Text::as_str))
        });
        Ok(highest(own.map(|(_, series)| series)))
    }

    /// The first of these series that exists. Each is a metric of kube-state-metrics, with its label for the object's name.
    async fn first_of(&self, choices: &[(String, &str, &Id)]) -> anyhow::Result<Series> {
        for (metric, label, id) in choices {
            let series = self.about(metric, label, id, |_| true).await?;
            if !series.is_empty() {
                return Ok(series);
            }
        }
        Ok(Series::new())
    }

    /// The replicas that were asked for. Empty without kube-state-metrics.
    pub async fn replicas(&self, hpa: &Id, workload: &Id) -> anyhow::Result<Series> {
        // The workload's own count comes first, since it also shows what KEDA or a person set.
        let mut choices = counts_of(workload);
        choices.extend(["desired", "current"].map(|which| {
            (
                format!("{OF_AN_HPA}status_{which}_replicas"),
                HPA_LABEL,
                hpa,
            )
        }));
        self.first_of(&choices).await
    }

    /// The pods that ran, from kube-state-metrics or else from cAdvisor. Empty without either.
    pub async fn running(&self, hpa: Option<&Id>, pods: &PodsOf<'_>) -> anyhow::Result<Series> {
        let mut total = Series::new();
        for id in pods.ids {
            let mut choices = counts_of(id);
            choices.reverse();
            add(&mut total, &self.first_of(&choices).await?);
        }
        if let Some(hpa) = hpa.filter(|_| total.is_empty()) {
            total = self.current_replicas(hpa).await?;
        }
        if total.is_empty() {
            let series = self.containers(CPU_METRIC, pods)?;
            let query = by_replica_set(&format!(
                "group by (pod) ({})",
                by_live_container(&series, &series)
            ));
            for series in pods.series_in(&*self.query(&query, 0).await?) {
                add(&mut total, series);
            }
        }
        Ok(total)
    }

    async fn current_replicas(&self, hpa: &Id) -> anyhow::Result<Series> {
        let metric = format!("{OF_AN_HPA}status_current_replicas");
        self.about(&metric, HPA_LABEL, hpa, |_| true).await
    }

    /// The demand behind a custom or external metric: the reading in the HPA's status, which is for each pod, times its replicas.
    pub async fn demand_in_status(
        &self,
        hpa: &Id,
        is_its_name: impl Fn(&str) -> bool,
    ) -> anyhow::Result<Series> {
        let readings = self
            .about(
                &format!("{OF_AN_HPA}status_target_metric"),
                HPA_LABEL,
                hpa,
                is_its_name,
            )
            .await?;
        let replicas = self.current_replicas(hpa).await?;
        let demand = readings
            .iter()
            .filter_map(|(at, reading)| Some((*at, reading * replicas.get(at)?)));
        Ok(demand.collect())
    }
}

impl PodsOf<'_> {
    /// The series whose `pod` label is one of its pods.
    pub(super) fn series_in<'s>(&self, answer: &'s Answer) -> Vec<&'s Series> {
        let owners = Owners::new(&self.ids[0].namespace, self.neighbours);
        let is_own = |pod: &Text| owners.of(pod).iter().any(|id| self.ids.contains(id));
        let own = answer
            .iter()
            .filter(|(labels, _)| labels.get("pod").is_some_and(is_own));
        own.map(|(_, series)| series).collect()
    }
}

/// The workload's counts of replicas: that of its spec, and then that of its status.
fn counts_of(workload: &Id) -> Vec<(String, &'static str, &Id)> {
    let (label, metrics): (_, &[&str]) = match workload.kind.as_str() {
        "Deployment" => ("deployment", &["spec_replicas", "status_replicas"]),
        "StatefulSet" => ("statefulset", &["replicas", "status_replicas"]),
        _ => ("", &[]),
    };
    metrics
        .iter()
        .map(|metric| (format!("kube_{label}_{metric}"), label, workload))
        .collect()
}

/// Adds up the pods of each ReplicaSet under a name that one of them could have. A week of single pods would be many times as large.
fn by_replica_set(by_pod: &str) -> String {
    let named = format!(
        r#"label_replace(label_replace({by_pod}, "set", "$1", "pod", "(.*)"), "set", "${{1}}-xxxxx", "pod", "(.*)-[a-z0-9]{{5}}")"#
    );
    format!(r#"label_replace(sum by (set) ({named}), "pod", "$1", "set", "(.*)")"#)
}

fn add(total: &mut Series, series: &Series) {
    for (at, value) in series {
        *total.entry(*at).or_default() += value;
    }
}

/// At each instant, the highest of the values.
pub(super) fn highest<'s>(all: impl IntoIterator<Item = &'s Series>) -> Series {
    let mut highest = Series::new();
    for (at, value) in all.into_iter().flatten() {
        let known = highest.entry(*at).or_insert(*value);
        *known = known.max(*value);
    }
    highest
}
