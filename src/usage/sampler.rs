//! Builds a history from the metrics API, which knows only the present.

use std::collections::BTreeMap;

use foldhash::HashMap;
use jiff::Timestamp;

use super::metrics_api::PodMetrics;
use super::sample::PodSample;
use super::summary::Summary;
use crate::index::{SelectorOf, View};
use crate::model::Seconds;
use crate::model::id::Id;
use crate::model::usage::{Source, Usage};
use crate::text::Text;

/// A new pod is starting for this many intervals: five minutes by default, as for the controller.
const STARTING_INTERVALS: u8 = 5;

/// Keeps two generations of half a window each, so that old samples leave without being stored one by one.
pub struct Sampler {
    generation_length: Seconds,
    generation_began: Timestamp,
    workloads: BTreeMap<Id, Generations>,
    /// For each pod last seen, by namespace and name: the intervals that it is still starting for.
    starting_for: HashMap<(Text, Text), u8>,
}

#[derive(Default)]
struct Generations {
    older: Summary,
    newer: Summary,
}

/// One pod's usage, and the workloads that select it.
pub struct OwnedSample {
    /// The pod's namespace and name.
    pod: (Text, Text),
    sample: PodSample,
    workloads: Vec<Id>,
}

impl OwnedSample {
    pub fn of(view: &View, pod: &PodMetrics) -> OwnedSample {
        let labels = pod.labels();
        let workloads = view.selecting(SelectorOf::Workload, &pod.metadata.namespace, &labels);
        OwnedSample {
            pod: (pod.metadata.namespace.clone(), pod.metadata.name.clone()),
            sample: pod.sample(),
            workloads: workloads.map(|workload| workload.meta.id.clone()).collect(),
        }
    }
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

    pub fn forget_deleted_workloads(&mut self, view: &View) {
        self.workloads.retain(|id, _| view.object(id).is_some());
    }

    /// `intervals` have passed since the last samples.
    pub fn add(&mut self, mut pods: Vec<OwnedSample>, intervals: u8, now: Timestamp) {
        if now.as_second() - self.generation_began.as_second() >= self.generation_length {
            self.begin_generation(now);
        }
        self.mark_starting(&mut pods, intervals);
        let mut by_workload = HashMap::<&Id, Vec<&PodSample>>::default();
        for pod in &pods {
            for workload in &pod.workloads {
                by_workload.entry(workload).or_default().push(&pod.sample);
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

    /// The metrics API gives no start time, so a pod is taken to start when it first appears.
    fn mark_starting(&mut self, pods: &mut [OwnedSample], intervals: u8) {
        // An empty answer must not make every pod look new in the next.
        if pods.is_empty() {
            return;
        }
        let previous = std::mem::take(&mut self.starting_for);
        for OwnedSample { pod, sample, .. } in pods {
            let intervals_left = match previous.get(pod) {
                Some(left) => left.saturating_sub(intervals),
                // The pods of the very first answer were there before.
                None if previous.is_empty() => 0,
                None => STARTING_INTERVALS,
            };
            self.starting_for.insert(pod.clone(), intervals_left);
            sample.starting = intervals_left > 0;
        }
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
