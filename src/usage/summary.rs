//! Folds the samples of a workload's pods into distributions over time.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::histogram::Histogram;
use super::sample::{PodSample, Resource};
use crate::model::id::Id;
use crate::model::usage::{Observed, Series, Source, Usage};
use crate::text::Text;

/// Containers past this many count in the pod's figures only.
const MOST_CONTAINERS: usize = 16;
/// Each resource has a series for each container, and one for the whole pod.
const MOST_SERIES: usize = Resource::ALL.len() * (MOST_CONTAINERS + 1);

#[derive(Clone, Debug, Default)]
pub struct Summary {
    period: Option<Period>,
    samples: i64,
    series: BTreeMap<SeriesKey, Histograms>,
}

#[derive(Clone, Copy, Debug)]
struct Period {
    from: Timestamp,
    to: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct SeriesKey {
    resource: Resource,
    /// `None` for the whole pod.
    container: Option<Text>,
}

#[derive(Clone, Debug, Default)]
struct Histograms {
    /// The mean of the pods at each instant.
    per_pod: Histogram,
    /// Their sum at each instant.
    total: Histogram,
}

/// One pod's part in one series at one instant.
struct Reading {
    amount: f64,
    starting: bool,
}

impl Histograms {
    /// At least one of the pods must have finished starting.
    fn add(&mut self, readings: &[Reading]) {
        let settled: Vec<_> = readings
            .iter()
            .filter(|reading| !reading.starting)
            .map(|reading| reading.amount)
            .collect();
        let mean = settled.iter().sum::<f64>() / settled.len() as f64;
        let mut total = 0.0;
        for reading in readings {
            // A starting pod carries real load too, but what it uses beyond its neighbours is start-up work.
            if reading.starting {
                total += reading.amount.min(mean);
            } else {
                total += reading.amount;
            }
        }
        self.per_pod.add(mean);
        self.total.add(total);
    }

    fn percentiles(&self) -> Series {
        Series {
            per_pod: self.per_pod.percentiles(),
            total: self.total.percentiles(),
        }
    }
}

fn readings_by_series(pods: &[&PodSample]) -> BTreeMap<SeriesKey, Vec<Reading>> {
    let mut readings = BTreeMap::<_, Vec<_>>::new();
    for pod in pods {
        for resource in Resource::ALL {
            let containers = pod.containers(resource);
            if containers.is_empty() {
                continue;
            }
            let mut add = |container, amount| {
                let key = SeriesKey {
                    resource,
                    container,
                };
                let starting = pod.starting;
                readings
                    .entry(key)
                    .or_default()
                    .push(Reading { amount, starting });
            };
            add(
                None,
                containers.iter().map(|container| container.amount).sum(),
            );
            for container in containers {
                add(Some(container.name.clone()), container.amount);
            }
        }
    }
    readings
}

impl Summary {
    /// Adds one instant. One at which every pod is starting shows nothing.
    pub fn add(&mut self, at: Timestamp, pods: &[&PodSample]) {
        let mut by_series = readings_by_series(pods);
        by_series.retain(|_, readings| readings.iter().any(|reading| !reading.starting));
        if by_series.is_empty() {
            return;
        }
        self.extend_period(Period { from: at, to: at });
        self.samples += 1;
        for (key, readings) in by_series {
            let has_room = self.series.len() < MOST_SERIES || self.series.contains_key(&key);
            if has_room || key.container.is_none() {
                self.series.entry(key).or_default().add(&readings);
            }
        }
    }

    /// This summary followed by a later one.
    pub fn followed_by(mut self, later: &Summary) -> Summary {
        if let Some(period) = later.period {
            self.extend_period(period);
        }
        self.samples += later.samples;
        for (key, added) in &later.series {
            let histograms = self.series.entry(key.clone()).or_default();
            histograms.per_pod.merge(&added.per_pod);
            histograms.total.merge(&added.total);
        }
        self
    }

    fn extend_period(&mut self, later: Period) {
        self.period.get_or_insert(later).to = later.to;
    }

    /// `None` if no instant showed anything.
    pub fn usage(&self, target: &Id, source: Source) -> Option<Usage> {
        let Period { from, to } = self.period?;
        Some(Usage {
            target: target.clone(),
            source,
            from,
            to,
            samples: self.samples,
            cpu: self.observed(Resource::Cpu),
            memory: self.observed(Resource::Memory),
        })
    }

    fn observed(&self, resource: Resource) -> Option<Observed> {
        let mut pod = None;
        let mut containers = Vec::new();
        for (key, histograms) in &self.series {
            if key.resource != resource {
                continue;
            }
            match &key.container {
                Some(name) => containers.push((name.clone(), histograms.percentiles())),
                None => pod = Some(histograms.percentiles()),
            }
        }
        Some(Observed {
            pod: pod?,
            containers,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::quantity::Milli;

    fn pod(starting: bool, cpu: f64) -> PodSample {
        let mut pod = PodSample::default();
        pod.starting = starting;
        pod.add(Resource::Cpu, "app".into(), cpu);
        pod
    }

    #[test]
    fn a_start_up_spike_counts_as_an_ordinary_pod() {
        let mut summary = Summary::default();
        summary.add(
            Timestamp::UNIX_EPOCH,
            &[&pod(false, 80.0), &pod(true, 2000.0)],
        );
        summary.add(Timestamp::UNIX_EPOCH, &[&pod(true, 2000.0)]);
        let usage = summary.usage(&Id::default(), Source::MetricsApi).unwrap();
        let series = usage.cpu.unwrap().pod;
        assert_eq!(usage.samples, 1);
        assert_eq!(series.per_pod.p99, Milli(80));
        assert_eq!(series.total.p99, Milli(160));
    }
}
