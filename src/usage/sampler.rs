//! Builds a history from the metrics API, which knows only the present.

use std::collections::BTreeMap;

use foldhash::HashMap;
use jiff::Timestamp;

use super::metrics_api::PodMetrics;
use super::sample::PodSample;
use super::summary::Summary;
use crate::index::View;
use crate::model::Seconds;
use crate::model::id::Id;
use crate::model::object::Typed;
use crate::model::usage::{Source, Usage};
use crate::model::workload::Workload;
use crate::text::Text;

/// A new pod is starting for this many samples: five minutes at the default interval, as for the controller.
const STARTING_SAMPLES: u8 = 5;

/// Keeps two generations of half a window each, so that old samples leave without being stored one by one.
pub struct Sampler {
    generation_length: Seconds,
    generation_began: Timestamp,
    workloads: BTreeMap<Id, Generations>,
    /// For each pod last seen, by namespace and name: the samples that it is still starting for.
    starting_for: HashMap<(Text, Text), u8>,
}

#[derive(Default)]
struct Generations {
    older: Summary,
    newer: Summary,
}

impl Sampler {
    pub fn new(window: Seconds) -> Sampler {
        Sampler {
            generation_length: window / 2,
            generation_began: Timestamp::now(),
            workloads: BTreeMap::new(),
            starting_for: HashMap::default(),
        }
    }

    pub fn add(&mut self, view: &View, pods: &[PodMetrics], now: Timestamp) {
        if now.as_second() - self.generation_began.as_second() >= self.generation_length {
            self.begin_generation(now);
        }
        self.workloads.retain(|id, _| view.object(id).is_some());

        let fresh: Vec<_> = pods.iter().filter(|pod| pod.is_fresh(now)).collect();
        let samples = self.take_samples(&fresh);
        let mut by_workload = HashMap::<&Id, Vec<&PodSample>>::default();
        for (pod, sample) in fresh.iter().zip(&samples) {
            for object in view.selecting(&pod.metadata.namespace, &pod.labels()) {
                if let Some(workload) = Typed::<Workload>::of(object) {
                    by_workload.entry(workload.id()).or_default().push(sample);
                }
            }
        }
        for (id, samples) in by_workload {
            let generations = self.workloads.entry(id.clone()).or_default();
            generations.newer.add(now, &samples);
        }
    }

    fn begin_generation(&mut self, now: Timestamp) {
        self.generation_began = now;
        for generations in self.workloads.values_mut() {
            generations.older = std::mem::take(&mut generations.newer);
        }
    }

    /// One for each pod. The metrics API gives no start time, so a pod is taken to start when it first appears.
    fn take_samples(&mut self, pods: &[&PodMetrics]) -> Vec<PodSample> {
        // An empty answer must not make every pod look new in the next.
        if pods.is_empty() {
            return Vec::new();
        }
        let previous = std::mem::take(&mut self.starting_for);
        let mut samples = Vec::new();
        for pod in pods {
            let key = (pod.metadata.namespace.clone(), pod.metadata.name.clone());
            let samples_left = match previous.get(&key) {
                Some(left) => left.saturating_sub(1),
                // The pods of the very first answer were there before.
                None if previous.is_empty() => 0,
                None => STARTING_SAMPLES,
            };
            self.starting_for.insert(key, samples_left);
            let mut sample = pod.sample();
            sample.starting = samples_left > 0;
            samples.push(sample);
        }
        samples
    }

    pub fn usage(&self) -> Vec<Usage> {
        let mut usage = Vec::new();
        for (id, generations) in &self.workloads {
            let summary = generations.older.clone().followed_by(&generations.newer);
            usage.extend(summary.usage(id, Source::MetricsApi));
        }
        usage
    }
}
