//! The pods that an autoscaler's target selects, as each metric sees them.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::bundle::{Bundle, name_of, namespace_of, time};
use super::gaps::Gaps;
use super::samples;
use super::status::Condition;
use crate::document::Value;
use crate::hpa::proposal::{PodState, Readiness};
use crate::model::autoscaler::{Autoscaler, Source};
use crate::model::effective_pod::EffectivePod;
use crate::model::pod::Pod;
use crate::model::selector::Labels;
use crate::model::{Seconds, decode};
use crate::rules::context::ResolvedTarget;

/// The labels in which a Deployment, a StatefulSet and a Rollout record a pod's revision.
const REVISION_LABELS: [&str; 3] = [
    "pod-template-hash",
    "controller-revision-hash",
    "rollouts-pod-template-hash",
];

const LONGEST_START: Seconds = 600;

pub struct SelectedPod<'a> {
    pub name: &'a str,
    spec: Pod,
    status: &'a Value,
    /// Each with the time of its last change.
    conditions: Vec<(Condition, Option<Seconds>)>,
    created: Option<Seconds>,
    started: Option<Seconds>,
    is_deleted: bool,
    /// Its PodMetrics.
    metrics: Option<&'a Value>,
}

/// In the order of their names. Of two documents for one pod, the later counts.
pub fn selected<'a>(
    bundle: &'a Bundle,
    resolved: &ResolvedTarget,
    gaps: &mut Gaps,
) -> Vec<SelectedPod<'a>> {
    let Some((_, selector)) = resolved.target.selector() else {
        return Vec::new();
    };
    let namespace = &resolved.target.id.namespace;
    let metrics: HashMap<_, _> = bundle
        .pod_metrics()
        .filter(|document| namespace_of(document) == namespace)
        .map(|document| (name_of(document), document))
        .collect();

    let mut pods = BTreeMap::new();
    for document in bundle.of_kind("Pod", namespace) {
        let labels = document.at(&["metadata", "labels"]);
        if selector.matches(&Labels::read(labels)) {
            let name = name_of(document);
            pods.insert(
                name,
                SelectedPod::read(document, metrics.get(name).copied(), gaps),
            );
        } else {
            gaps.or_absent(document, labels.map().map(drop));
        }
    }
    pods.into_values().collect()
}

impl<'a> SelectedPod<'a> {
    fn read(document: &'a Value, metrics: Option<&'a Value>, gaps: &mut Gaps) -> SelectedPod<'a> {
        let spec = gaps.or_absent(document, decode::pod(document, ""));
        let (metadata, status) = (document.get("metadata"), document.get("status"));
        gaps.or_absent(document, status.map().map(drop));
        let conditions = gaps.maps(document, status.get("conditions")).into_iter();
        let conditions = conditions.map(|condition| {
            let since = gaps.time(document, condition.get("lastTransitionTime"));
            (Condition::read(condition), since)
        });
        SelectedPod {
            name: name_of(document),
            spec: *spec.unwrap_or_default(),
            status,
            conditions: conditions.collect(),
            created: gaps.time(document, metadata.get("creationTimestamp")),
            started: gaps.time(document, status.get("startTime")),
            is_deleted: !metadata.get("deletionTimestamp").is_null(),
            metrics,
        }
    }

    fn phase(&self) -> &str {
        self.status.get("phase").as_str().unwrap_or("Pending")
    }

    pub fn is_pending(&self) -> bool {
        self.phase() == "Pending"
    }

    pub fn is_running(&self) -> bool {
        self.phase() == "Running"
    }

    fn condition(&self, type_: &str) -> Option<&(Condition, Option<Seconds>)> {
        self.conditions.iter().find(|(each, _)| each.type_ == type_)
    }

    pub fn is_ready(&self) -> bool {
        let ready = self.condition("Ready");
        self.is_running() && ready.is_some_and(|(ready, _)| ready.is_true())
    }

    pub fn is_unschedulable(&self) -> bool {
        self.condition("PodScheduled")
            .is_some_and(|(scheduled, _)| scheduled.is_false())
    }

    pub fn scheduler_message(&self) -> Option<&str> {
        let (scheduled, _) = self.condition("PodScheduled")?;
        Some(&*scheduled.message).filter(|message| !message.is_empty())
    }

    /// Why a container does not run, such as `CrashLoopBackOff after OOMKilled`. Between two crashes it runs for a moment.
    pub fn crash(&self, now: Seconds) -> Option<String> {
        let lists = ["initContainerStatuses", "containerStatuses"];
        let mut containers = lists.iter().flat_map(|key| self.status.get(key).items());
        let crash = containers.find_map(|container| {
            let last = container.at_path("lastState/terminated");
            let after = last
                .get("reason")
                .as_str()
                .map(|reason| format!(" after {reason}"))
                .unwrap_or_default();
            let waiting = container.at_path("state/waiting/reason").to_text();
            if waiting.contains("BackOff") || waiting.contains("Err") {
                return Some(format!("is in {waiting}{after}"));
            }
            let restarts = container.get("restartCount").int().ok()??;
            let is_recent = now - time(last.get("finishedAt"))? < LONGEST_START;
            (restarts >= 3 && is_recent)
                .then(|| format!("has restarted {restarts} times, lately{after}"))
        });
        crash.filter(|_| !self.is_deleted)
    }

    /// Whether it is young enough not to be ready yet.
    pub fn may_be_starting(&self, now: Seconds) -> bool {
        self.created()
            .is_some_and(|created| now - created <= LONGEST_START)
    }

    /// Its CPU usage as a share of its request.
    pub fn cpu_share(&self) -> Option<f64> {
        let used = samples::of_resource(self.metrics?, "cpu", None)?.value;
        let request = self
            .effective_pod()
            .metric_request("cpu", None)
            .filter(|it| it.0 > 0)?;
        Some(used.0 as f64 / request.0 as f64)
    }

    pub fn revision(&self) -> Option<&str> {
        REVISION_LABELS
            .iter()
            .find_map(|key| self.spec.labels.get(key))
    }

    pub fn created(&self) -> Option<Seconds> {
        self.created.or(self.started)
    }

    /// No LimitRange is applied, because a real pod has had its defaults already.
    fn effective_pod(&self) -> EffectivePod<'_> {
        EffectivePod {
            pod: &self.spec,
            ranges: Vec::new(),
        }
    }

    /// Describes the first container that lacks a request which one of the HPA's metrics needs.
    pub fn missing_request(&self, hpa: &Autoscaler, resolved: &ResolvedTarget) -> Option<String> {
        let pod = self.effective_pod();
        let metric = hpa.resource_metrics().find(|metric| {
            metric.percent().is_some()
                && pod
                    .metric_request(metric.resource, metric.container)
                    .is_none()
        })?;
        let resource = metric.resource;
        let container = match metric.container {
            Some(name) => name,
            None => {
                let mut containers = self.spec.running_containers();
                &containers
                    .find(|container| pod.request(&container.resources, resource).is_none())?
                    .name
            }
        };
        let is_injected = resolved
            .target
            .template()
            .is_some_and(|(_, template)| template.container(container).is_none());
        let remark = if is_injected {
            " (not in the template)"
        } else {
            ""
        };
        Some(format!(
            "container {container}{remark} of pod {} has no {resource} request",
            self.name
        ))
    }

    /// The pod as the controller sees it for the metric from `source`.
    pub fn state(&self, source: &Source, bundle: &Bundle) -> PodState {
        let ready = self.condition("Ready").map(|(ready, since)| Readiness {
            is_false: ready.is_false(),
            since: since.unwrap_or(0),
        });
        let mut state = PodState {
            gone: self.phase() == "Failed" || self.is_deleted,
            pending: self.is_pending(),
            started: self.started,
            ready,
            request: None,
            sample: None,
        };
        match source {
            Source::Resource { name, container } => {
                let container = container.as_deref();
                state.request = self.effective_pod().metric_request(name, container);
                state.sample = self
                    .metrics
                    .and_then(|metrics| samples::of_resource(metrics, name, container));
            }
            Source::Pods { name } => {
                state.sample = samples::of_pods_metric(bundle, name, self.name)
            }
            Source::Object { .. } | Source::External { .. } | Source::Trigger { .. } => {}
        }
        state
    }
}
