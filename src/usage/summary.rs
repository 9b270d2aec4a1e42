//! Folds samples into distributions whose size does not grow with time.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::model::id::Id;
use crate::model::quantity::Milli;
use crate::model::usage::{Observed, Percentiles, Series, Source, Usage};
use crate::text::Text;

/// Each bucket is 2% wider than the last, which bounds a percentile's error.
const GROWTH: f64 = 1.02;
/// Containers past this many count in the pod's figures only.
const MOST_CONTAINERS: usize = 16;

pub const CPU: usize = 0;
pub const MEMORY: usize = 1;

/// One pod at one instant.
#[derive(Debug, Default)]
pub struct PodSample {
    pub starting: bool,
    /// For each resource, the containers' usage in milli-units.
    pub containers: [Vec<(Text, f64)>; 2],
}

/// Counts and sums by bucket, in the buckets' order.
#[derive(Clone, Debug, Default)]
struct Histogram(Vec<(i16, u32, f64)>);

impl Histogram {
    fn add(&mut self, count: u32, sum: f64) {
        let bucket = (sum / f64::from(count)).max(1.0).log(GROWTH) as i16;
        match self.0.binary_search_by_key(&bucket, |(bucket, ..)| *bucket) {
            Ok(at) => self.0[at] = (bucket, self.0[at].1 + count, self.0[at].2 + sum),
            Err(at) => self.0.insert(at, (bucket, count, sum)),
        }
    }

    /// Each is the mean of the bucket that holds its rank, so steady usage comes out exact.
    fn percentiles(&self) -> Percentiles {
        let samples: u32 = self.0.iter().map(|(_, count, _)| count).sum();
        let at = |percent: u64| {
            let (rank, mut seen) = ((u64::from(samples) * percent).div_ceil(100), 0);
            let bucket = self.0.iter().find(|(_, count, _)| {
                seen += u64::from(*count);
                seen >= rank
            });
            Milli(
                bucket
                    .map_or(0.0, |(_, count, sum)| sum / f64::from(*count))
                    .round() as i64,
            )
        };
        Percentiles {
            p5: at(5),
            p50: at(50),
            p95: at(95),
            p99: at(99),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    span: Option<(Timestamp, Timestamp)>,
    samples: i64,
    /// By resource and container (`None` for the whole pod): the mean and the sum of the pods.
    series: BTreeMap<(usize, Option<Text>), [Histogram; 2]>,
}

impl Summary {
    /// Adds one instant. One at which every pod is starting shows nothing.
    pub fn add(&mut self, at: Timestamp, pods: &[&PodSample]) {
        let mut usage = BTreeMap::<_, Vec<(bool, f64)>>::new();
        for (pod, resource) in pods
            .iter()
            .flat_map(|pod| [(pod, CPU), (pod, MEMORY)])
            .filter(|(pod, resource)| !pod.containers[*resource].is_empty())
        {
            let containers = &pod.containers[resource];
            usage.entry((resource, None)).or_default().push((
                pod.starting,
                containers.iter().map(|(_, amount)| amount).sum(),
            ));
            containers.iter().for_each(|(name, amount)| {
                usage
                    .entry((resource, Some(name.clone())))
                    .or_default()
                    .push((pod.starting, *amount))
            });
        }
        usage.retain(|_, pods| pods.iter().any(|(starting, _)| !starting));
        if !usage.is_empty() {
            self.span = Some((self.span.map_or(at, |(from, _)| from), at));
            self.samples += 1;
        }
        for (key, pods) in usage {
            let settled: Vec<_> = pods
                .iter()
                .filter(|(starting, _)| !starting)
                .map(|(_, amount)| *amount)
                .collect();
            let mean = settled.iter().sum::<f64>() / settled.len() as f64;
            // A starting pod carries real load too, but what it uses beyond its neighbours is start-up work.
            let total = pods
                .iter()
                .map(|(starting, amount)| if *starting { amount.min(mean) } else { *amount })
                .sum();
            if key.1.is_none()
                || self.series.len() < 2 * (MOST_CONTAINERS + 1)
                || self.series.contains_key(&key)
            {
                let [per_pod, sum] = self.series.entry(key).or_default();
                per_pod.add(1, mean);
                sum.add(1, total);
            }
        }
    }

    /// This summary followed by a later one.
    pub fn followed_by(mut self, later: &Summary) -> Summary {
        self.span = [self.span, later.span]
            .into_iter()
            .flatten()
            .reduce(|(from, _), (_, to)| (from, to));
        self.samples += later.samples;
        for (key, histograms) in &later.series {
            for (own, other) in self
                .series
                .entry(key.clone())
                .or_default()
                .iter_mut()
                .zip(histograms)
            {
                other
                    .0
                    .iter()
                    .for_each(|(_, count, sum)| own.add(*count, *sum));
            }
        }
        self
    }

    pub fn usage(&self, target: &Id, source: Source) -> Option<Usage> {
        let series = |[per_pod, total]: &[Histogram; 2]| Series {
            per_pod: per_pod.percentiles(),
            total: total.percentiles(),
        };
        let observed = |resource| {
            let containers = self
                .series
                .iter()
                .filter(|((own, _), _)| *own == resource)
                .filter_map(|((_, name), histograms)| Some((name.clone()?, series(histograms))));
            Some(Observed {
                pod: series(self.series.get(&(resource, None))?),
                containers: containers.collect(),
            })
        };
        let (from, to) = self.span?;
        Some(Usage {
            target: target.clone(),
            source,
            from,
            to,
            samples: self.samples,
            cpu: observed(CPU),
            memory: observed(MEMORY),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pod(starting: bool, cpu: f64) -> PodSample {
        PodSample {
            starting,
            containers: [vec![("app".into(), cpu)], Vec::new()],
        }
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
        assert_eq!(
            (usage.samples, series.per_pod.p99, series.total.p99),
            (1, Milli(80), Milli(160))
        );
    }

    #[test]
    fn size_stays_bounded_and_percentiles_within_two_percent() {
        let mut histogram = Histogram::default();
        (1..=100_000).for_each(|value| histogram.add(1, f64::from(value)));
        let Percentiles { p5, p99, .. } = histogram.percentiles();
        assert!(histogram.0.len() < 600);
        assert!(
            (4_900..=5_100).contains(&p5.0) && (97_000..=101_000).contains(&p99.0),
            "{p5} {p99}"
        );
    }
}
