//! Turns the series that Prometheus returns into samples of each workload's pods.

use std::collections::BTreeMap;

use foldhash::HashMap;
use jiff::Timestamp;

use super::client::TimeSeries;
use crate::model::Seconds;
use crate::model::id::Id;
use crate::text::Text;
use crate::usage::pods::Owners;
use crate::usage::sample::{PodSample, Resource};
use crate::usage::summary::Summary;

/// The answers to the three queries over one range.
pub struct Answers {
    pub cpu: Vec<TimeSeries>,
    pub memory: Vec<TimeSeries>,
    /// A series for each pod, with a value at the instants at which it was starting.
    pub starting: Vec<TimeSeries>,
}

#[derive(Clone, Copy)]
enum Query {
    Usage(Resource),
    Starting,
}

impl Answers {
    pub fn add_to(&self, summaries: &mut BTreeMap<Id, Summary>, owners: &Owners) {
        for (id, series) in self.by_workload(owners) {
            let summary = summaries.entry(id).or_default();
            for (seconds, pods) in samples_by_instant(&series) {
                if let Ok(at) = Timestamp::from_second(seconds) {
                    let pods: Vec<_> = pods.values().collect();
                    summary.add(at, &pods);
                }
            }
        }
    }

    fn by_workload(&self, owners: &Owners) -> HashMap<Id, Vec<(Query, &TimeSeries)>> {
        let answers = [
            (Query::Usage(Resource::Cpu), &self.cpu),
            (Query::Usage(Resource::Memory), &self.memory),
            (Query::Starting, &self.starting),
        ];
        let mut by_workload = HashMap::<_, Vec<_>>::default();
        for (query, answer) in answers {
            for series in answer {
                for id in owners.of(&series.label("pod")) {
                    by_workload.entry(id).or_default().push((query, series));
                }
            }
        }
        by_workload
    }
}

/// At each instant, the samples by pod name.
fn samples_by_instant(
    all_series: &[(Query, &TimeSeries)],
) -> BTreeMap<Seconds, BTreeMap<Text, PodSample>> {
    let mut instants = BTreeMap::<Seconds, BTreeMap<Text, PodSample>>::new();
    for (query, series) in all_series {
        let pod = series.label("pod");
        let container = series.label("container");
        for (at, value) in &series.values {
            let pods = instants.entry(*at as Seconds).or_default();
            let sample = pods.entry(pod.clone()).or_default();
            if let Query::Usage(resource) = query
                && let Ok(value) = value.parse::<f64>()
                && value.is_finite()
            {
                sample.add(*resource, container.clone(), value * 1000.0);
            } else {
                // A pod with a value that is no number is incomplete, and so stays out of the mean as a starting one does.
                sample.starting = true;
            }
        }
    }
    instants
}
