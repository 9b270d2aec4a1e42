//! The PromQL queries that give one workload's demand and replicas over time.

use std::collections::BTreeMap;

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
/// Kubernetes cuts a long name, but never to less than this.
const SAFE_PREFIX: usize = 52;

pub struct History<'a> {
    prometheus: &'a Prometheus,
    pub range: Range,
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

fn points(series: &TimeSeries) -> impl Iterator<Item = (Seconds, f64)> {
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
    ) -> History<'a> {
        let step = shortest_step
            * (since / shortest_step)
                .unsigned_abs()
                .div_ceil(MOST_POINTS as u64)
                .max(1) as Seconds;
        History {
            prometheus,
            range: Range {
                start: now - since / step * step,
                end: now,
                step,
            },
        }
    }

    /// Each series under its `pod` label. Times are `delay` earlier than those at which the query was evaluated.
    async fn query(&self, query: &str, delay: Seconds) -> anyhow::Result<BTreeMap<Text, Series>> {
        let Range { start, end, step } = self.range;
        let mut by_pod = BTreeMap::<Text, Series>::new();
        for first in (start + delay..=end).step_by((step * POINTS_PER_QUERY) as usize) {
            let range = Range {
                start: first,
                end: end.min(first + step * (POINTS_PER_QUERY - 1)),
                step,
            };
            for series in self.prometheus.client.query(query, range).await? {
                by_pod
                    .entry(series.label("pod"))
                    .or_default()
                    .extend(points(&series).map(|(at, value)| (at - delay, value)));
            }
        }
        Ok(by_pod)
    }

    /// The sum of all the series that a query gives.
    pub async fn total(&self, query: &str) -> anyhow::Result<Series> {
        Ok(self
            .query(&format!("sum({query}\n)"), 0)
            .await?
            .into_values()
            .next()
            .unwrap_or_default())
    }

    /// What all the pods used of `cpu` or `memory`.
    pub async fn usage(&self, resource: &str, pods: &PodsOf<'_>) -> anyhow::Result<Series> {
        let workload = &pods.ids[0];
        let prefix = &workload.name[..workload.name.floor_char_boundary(SAFE_PREFIX)];
        let mut matchers = vec![format!(
            "pod=~{}",
            serde_json::to_string(&format!("{}.*", regex::escape(prefix)))?
        )];
        matchers.extend(
            pods.container
                .map(|name| matcher(&format!("container={name}")))
                .transpose()?,
        );
        let metric = if resource == "cpu" {
            CPU_METRIC
        } else {
            MEMORY_METRIC
        };
        let series = self
            .prometheus
            .selector(metric, Some(&workload.namespace))?
            .replacen('{', &format!("{{{},", matchers.join(",")), 1);

        let by_pod = if resource == "cpu" {
            // A rate is the mean over its window, and so belongs to the middle of that.
            let window = self
                .range
                .step
                .max(4 * self.scrape_interval(&series).await?);
            self.query(
                &format!("sum by (pod) (max by (pod, container) (rate({series}[{window}s])))"),
                window / 2,
            )
            .await?
        } else {
            self.query(
                &format!("sum by (pod) ({})", by_live_container(&series, &series)),
                0,
            )
            .await?
        };

        let owners = Owners::new(&workload.namespace, pods.neighbours);
        let own: Vec<_> = by_pod
            .iter()
            .filter(|(pod, _)| owners.of(pod).iter().any(|id| pods.ids.contains(id)))
            .map(|(_, series)| series)
            .collect();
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
        let answer = self.prometheus.client.query(&query, range).await?;
        let mut intervals: Vec<_> = answer
            .iter()
            .flat_map(points)
            .map(|(_, seconds)| seconds.round() as Seconds)
            .collect();
        intervals.sort_unstable();
        Ok(intervals
            .get(intervals.len() / 2)
            .map_or(USUAL_SCRAPE_INTERVAL, |median| (*median).max(1)))
    }

    /// A series of kube-state-metrics about one object.
    fn about(&self, metric: &str, label: &str, id: &Id, more: &str) -> anyhow::Result<String> {
        let mut matchers = vec![
            matcher(&format!("namespace={}", id.namespace))?,
            matcher(&format!("{label}={}", id.name))?,
        ];
        matchers.extend_from_slice(&self.prometheus.matchers);
        Ok(format!("max({metric}{{{}{more}}})", matchers.join(",")))
    }

    /// Empty without kube-state-metrics.
    pub async fn replicas(&self, hpa: &Id, workload: &Id) -> anyhow::Result<Series> {
        let of_workload: &[(&str, &str)] = match workload.kind.as_str() {
            "Deployment" => &[
                ("kube_deployment_spec_replicas", "deployment"),
                ("kube_deployment_status_replicas", "deployment"),
            ],
            "StatefulSet" => &[("kube_statefulset_replicas", "statefulset")],
            _ => &[],
        };
        // The workload's own count comes first, since it also shows what KEDA or a person set.
        let mut choices = Vec::new();
        for (metric, label) in of_workload {
            choices.push(self.about(metric, label, workload, "")?);
        }
        for metric in [
            "kube_horizontalpodautoscaler_status_desired_replicas",
            "kube_horizontalpodautoscaler_status_current_replicas",
        ] {
            choices.push(self.about(metric, "horizontalpodautoscaler", hpa, "")?);
        }
        self.total(&choices.join(" or ")).await
    }

    /// The demand behind a custom or external metric: the reading in the HPA's status, which is for each pod, times its replicas.
    /// `name_pattern` is a regular expression for the metric's name.
    pub async fn demand_in_status(&self, hpa: &Id, name_pattern: &str) -> anyhow::Result<Series> {
        let named = format!(",metric_name=~{}", serde_json::to_string(name_pattern)?);
        let reading = self.about(
            "kube_horizontalpodautoscaler_status_target_metric",
            "horizontalpodautoscaler",
            hpa,
            &named,
        )?;
        let replicas = self.about(
            "kube_horizontalpodautoscaler_status_current_replicas",
            "horizontalpodautoscaler",
            hpa,
            "",
        )?;
        self.total(&format!("{reading} * {replicas}")).await
    }
}
