//! The pods that an autoscaler's target selects, as each metric sees them.

use super::bundle::{Bundle, name_of, namespace_of, time};
use crate::document::{ABSENT, Value};
use crate::hpa::proposal::{PodState, Readiness, Sample};
use crate::model::autoscaler::Source;
use crate::model::decode;
use crate::model::effective_pod::EffectivePod;
use crate::model::pod::Pod;
use crate::model::quantity::Milli;
use crate::model::selector::Labels;
use crate::rules::context::ResolvedTarget;

pub struct RunningPod<'a> {
    pub name: &'a str,
    pub document: &'a Value,
    pub spec: Pod,
    metrics: Option<&'a Value>,
}

pub fn selected<'a>(bundle: &'a Bundle, resolved: &ResolvedTarget) -> Vec<RunningPod<'a>> {
    let here = |document: &&Value| namespace_of(document) == resolved.target.id.namespace;
    let metrics: foldhash::HashMap<_, _> = bundle
        .pod_metrics()
        .filter(here)
        .map(|document| (name_of(document), document))
        .collect();
    let matches = |document: &&Value| {
        resolved.target.selector().is_some_and(|(_, selector)| {
            selector.matches(&Labels::read(document.at(&["metadata", "labels"])))
        })
    };
    let pod = |document: &'a Value| {
        let (name, spec) = (
            name_of(document),
            decode::pod(document, "")
                .ok()
                .flatten()
                .map(|pod| *pod)
                .unwrap_or_default(),
        );
        (
            name,
            RunningPod {
                name,
                document,
                spec,
                metrics: metrics.get(name).copied(),
            },
        )
    };
    bundle
        .of_kind("Pod")
        .filter(here)
        .filter(matches)
        .map(pod)
        .collect::<std::collections::BTreeMap<_, _>>()
        .into_values()
        .collect()
}

impl<'a> RunningPod<'a> {
    pub fn phase(&self) -> &str {
        self.document
            .at(&["status", "phase"])
            .as_str()
            .unwrap_or("Pending")
    }

    pub fn condition(&self, kind: &str) -> &'a Value {
        self.document
            .at(&["status", "conditions"])
            .items()
            .iter()
            .find(|condition| condition.get("type").as_str() == Some(kind))
            .unwrap_or(&ABSENT)
    }

    pub fn is_ready(&self) -> bool {
        self.phase() == "Running"
            && self
                .condition("Ready")
                .get("status")
                .to_text()
                .eq_ignore_ascii_case("true")
    }

    /// A real pod has had its defaults already.
    pub fn effective_pod(&self) -> EffectivePod<'_> {
        EffectivePod {
            pod: &self.spec,
            ranges: Vec::new(),
        }
    }

    pub fn state(&self, source: &Source, bundle: &Bundle) -> PodState {
        let (request, sample) = match source {
            Source::Resource { name, container } => (
                self.effective_pod()
                    .metric_request(name, container.as_deref()),
                self.resource_sample(name, container.as_deref()),
            ),
            Source::Pods { name } => {
                let own = bundle.values(name).find(|value| {
                    value.at(&["describedObject", "name"]).as_str() == Some(self.name)
                });
                (
                    None,
                    own.and_then(|own| {
                        Some(Sample {
                            value: Milli::read(own.get("value")).ok()??,
                            at: 0,
                            window: 0.0,
                        })
                    }),
                )
            }
            _ => (None, None),
        };
        let readiness = |ready: &Value| Readiness {
            is_false: ready.get("status").to_text().eq_ignore_ascii_case("false"),
            since: time(ready.get("lastTransitionTime")).unwrap_or(0),
        };
        PodState {
            gone: self.phase() == "Failed"
                || !self
                    .document
                    .at(&["metadata", "deletionTimestamp"])
                    .is_null(),
            pending: self.phase() == "Pending",
            started: time(self.document.at(&["status", "startTime"])),
            ready: self.condition("Ready").present().map(readiness),
            request,
            sample,
        }
    }

    /// Each container is rounded up alone, and one without the resource voids the pod's sample.
    fn resource_sample(&self, resource: &str, container: Option<&str>) -> Option<Sample> {
        let metrics = self.metrics?;
        let read = metrics
            .get("containers")
            .items()
            .iter()
            .filter(|own| container.is_none_or(|name| own.get("name").as_str() == Some(name)));
        let usage: Vec<_> = read
            .map(|own| Milli::read(own.at(&["usage", resource])).ok()?)
            .collect::<Option<_>>()?;
        let window = metrics
            .get("window")
            .to_text()
            .parse::<jiff::SignedDuration>()
            .map_or(0.0, |window| window.as_secs_f64());
        Some(Sample {
            value: usage.into_iter().reduce(|a, b| a + b)?,
            at: time(metrics.get("timestamp"))?,
            window,
        })
    }
}
