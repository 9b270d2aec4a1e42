//! What a workload's pods were seen to use, as a distribution over time.

use jiff::Timestamp;

use super::id::Id;
use super::quantity::Milli;
use super::units::Seconds;
use crate::text::Text;

#[derive(Clone, Debug, PartialEq)]
pub struct Usage {
    pub target: Id,
    pub source: Source,
    pub from: Timestamp,
    pub to: Timestamp,
    pub samples: i64,
    pub cpu: Option<Observed>,
    pub memory: Option<Observed>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    /// A WorkloadUsage object.
    Object,
    Prometheus,
    /// Sampled by this process alone.
    MetricsApi,
}

/// One resource's usage.
#[derive(Clone, Debug, PartialEq)]
pub struct Observed {
    pub pod: Series,
    pub containers: Vec<(Text, Series)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Series {
    /// The mean of the pods at each instant.
    pub per_pod: Percentiles,
    /// Their sum at each instant.
    pub total: Percentiles,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Percentiles {
    pub p5: Milli,
    pub p50: Milli,
    pub p95: Milli,
    pub p99: Milli,
}

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Source::Object => "WorkloadUsage",
            Source::Prometheus => "Prometheus",
            Source::MetricsApi => "metrics API",
        }
    }
}

impl Usage {
    pub fn of(&self, resource: &str) -> Option<&Observed> {
        match resource {
            "cpu" => self.cpu.as_ref(),
            "memory" => self.memory.as_ref(),
            _ => None,
        }
    }

    pub fn window(&self) -> Seconds {
        self.to.as_second() - self.from.as_second()
    }
}

impl Observed {
    pub fn container(&self, name: &str) -> Option<Series> {
        self.containers
            .iter()
            .find(|(other, _)| other == name)
            .map(|(_, series)| *series)
    }
}

impl std::ops::Add for Series {
    type Output = Series;

    /// Exact only where the two rise and fall together.
    fn add(self, other: Series) -> Series {
        let add = |a: Percentiles, b: Percentiles| Percentiles {
            p5: a.p5 + b.p5,
            p50: a.p50 + b.p50,
            p95: a.p95 + b.p95,
            p99: a.p99 + b.p99,
        };
        Series {
            per_pod: add(self.per_pod, other.per_pod),
            total: add(self.total, other.total),
        }
    }
}
