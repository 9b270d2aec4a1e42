//! From the evidence to the one thing to do.

use serde::Serialize;

use super::bundle::time;
use super::contradiction::{Contradiction, SUPPORTED};
use super::pods::RunningPod;
use super::sum::Sum;
use super::{Case, status};
use crate::hpa::controller::reversals;
use crate::report::Entry;
use crate::rules::support::replica_limits::most_allowed;
use crate::text::count;

/// More than up, down and up again within what Events keep, which is about an hour.
const FLAPPING_FROM: usize = 3;
const CONTROLLERS: [&str; 3] = ["kube-controller-manager", "keda", "flagger"];

#[derive(Serialize)]
pub struct Decision {
    pub action: &'static str,
    pub advice: String,
    pub evidence: Vec<String>,
}

/// Each list holds the evidence of one kind of trouble.
pub struct Signs {
    writers: Vec<String>,
    bad_rollout: Vec<String>,
    no_request: Vec<String>,
    unschedulable: Vec<String>,
    pending: Vec<String>,
    flapping: Vec<String>,
    wrong_size: Vec<String>,
    wrong_signal: Vec<String>,
}

/// The first container that lacks a request which a metric needs.
fn lacks_request(case: &Case, pod: &RunningPod) -> Option<String> {
    let effective_pod = pod.effective_pod();
    let metric = case.hpa.resource_metrics().find(|metric| {
        metric.percent().is_some()
            && effective_pod
                .metric_request(metric.resource, metric.container)
                .is_none()
    })?;
    let lacking = pod.spec.counted().find(|container| {
        effective_pod
            .request(&container.resources, metric.resource)
            .is_none()
    });
    let name = metric
        .container
        .or(lacking.map(|container| container.name.as_str()))?;
    let injected = case
        .resolved
        .target
        .template()
        .is_some_and(|(_, template)| template.container(name).is_none());
    Some(format!(
        "container {name}{} of pod {} has no {} request",
        if injected {
            " (not in the template)"
        } else {
            ""
        },
        pod.name,
        metric.resource
    ))
}

/// A newest revision whose every pod is broken, beside an older one that works.
fn bad_rollout(case: &Case) -> Option<String> {
    let revision = |pod: &RunningPod| {
        [
            "pod-template-hash",
            "controller-revision-hash",
            "rollouts-pod-template-hash",
        ]
        .iter()
        .find_map(|key| pod.spec.labels.get(key))
        .map(String::from)
    };
    let born = |pod: &RunningPod| {
        time(pod.document.at(&["metadata", "creationTimestamp"]))
            .or(time(pod.document.at(&["status", "startTime"])))
    };
    let first_born = |own: &Option<String>| {
        case.pods
            .iter()
            .filter(|pod| revision(pod) == *own)
            .filter_map(born)
            .min()
    };
    let newest = case
        .pods
        .iter()
        .map(revision)
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .max_by_key(first_born)??;
    let fault = |pod: &RunningPod| {
        let waiting = pod
            .document
            .at(&["status", "containerStatuses"])
            .items()
            .iter()
            .filter_map(|container| container.at(&["state", "waiting", "reason"]).as_str());
        let failing = waiting
            .into_iter()
            .find(|reason| reason.contains("BackOff") || reason.contains("Err"))
            .map(|reason| format!("pod {} is in {reason}", pod.name));
        let stuck = pod.phase() == "Running"
            && !pod.is_ready()
            && born(pod).is_some_and(|born| case.bundle.now() - born > 600);
        lacks_request(case, pod)
            .or(failing)
            .or(stuck.then(|| format!("pod {} has not been ready for over 10 minutes", pod.name)))
    };
    let (new, old): (Vec<_>, Vec<_>) = case
        .pods
        .iter()
        .partition(|pod| revision(pod).as_ref() == Some(&newest));
    let faults: Vec<_> = new.into_iter().map(fault).collect::<Option<_>>()?;
    old.iter()
        .any(|pod| pod.is_ready() && fault(pod).is_none())
        .then(|| {
            format!(
                "every pod of the newest revision ({newest}) is broken while older ones work: {}",
                faults[0]
            )
        })
}

/// Whoever owns `spec.replicas` although the HPA has scaled, or took it through `/scale`.
fn writers(case: &Case) -> Vec<String> {
    let has_scaled =
        !case.rescales.is_empty() || !case.document.at(&["status", "lastScaleTime"]).is_null();
    let owners = case
        .workload
        .at(&["metadata", "managedFields"])
        .items()
        .iter()
        .filter(|entry| entry.at(&["fieldsV1", "f:spec", "f:replicas"]).is_map());
    let others = owners.filter(|entry| {
        (has_scaled || !entry.get("subresource").is_null())
            && !CONTROLLERS
                .iter()
                .any(|name| entry.get("manager").to_text().contains(name))
    });
    others
        .map(|entry| {
            format!(
                "{} wrote spec.replicas of {}",
                entry.get("manager").to_text(),
                case.hpa.target
            )
        })
        .collect()
}

impl Signs {
    pub fn gather(case: &Case, findings: &[Entry]) -> Signs {
        let found = |rules: &[&str]| {
            findings
                .iter()
                .filter(|entry| rules.contains(&entry.rule.as_str()))
                .map(|entry| format!("{}: {}", entry.rule, entry.message))
                .collect::<Vec<_>>()
        };
        let pending = case.pods.iter().filter(|pod| pod.phase() == "Pending");
        let (unschedulable, pending): (Vec<_>, Vec<_>) = pending
            .partition(|pod| pod.condition("PodScheduled").get("status").as_str() == Some("False"));
        let describe = |pods: &[&RunningPod]| {
            let why = |pod: &RunningPod| {
                pod.condition("PodScheduled")
                    .get("message")
                    .as_str()
                    .map(|message| format!(": {message}"))
                    .unwrap_or_default()
            };
            Vec::from_iter(pods.first().map(|first| {
                format!(
                    "{} Pending, such as {}{}",
                    count(pods.len(), "pod"),
                    first.name,
                    why(first)
                )
            }))
        };
        let changes = reversals(case.rescales.iter().map(|rescale| rescale.replicas));
        let sizes: Vec<_> = case
            .rescales
            .iter()
            .map(|rescale| rescale.replicas.to_string())
            .collect();
        // The count before the first event is not known, so that step's direction shows only in its reason.
        let first_turns = case.rescales.windows(2).next().is_some_and(|pair| {
            pair[0].reason.contains("above") == (pair[1].replicas < pair[0].replicas)
        });
        let changes = changes + usize::from(first_turns);
        Signs {
            writers: [
                writers(case),
                found(&["autoscaler-conflict", "replicas-pinned"]),
            ]
            .concat(),
            bad_rollout: Vec::from_iter(bad_rollout(case)),
            no_request: case
                .pods
                .iter()
                .filter_map(|pod| lacks_request(case, pod))
                .take(5)
                .collect(),
            unschedulable: describe(&unschedulable),
            pending: describe(&pending),
            flapping: Vec::from_iter((changes >= FLAPPING_FROM).then(|| {
                format!(
                    "the replicas changed direction at least {changes} times: {}",
                    sizes.join(", ")
                )
            })),
            wrong_size: found(&[
                "target-unreachable",
                "quantity-suspicious",
                "usage-above-target",
                "usage-far-below-target",
            ]),
            wrong_signal: found(&[
                "counter-as-metric",
                "memory-scaling-jvm",
                "selector-overlap",
                "vpa-conflict",
                "target-ref-invalid",
            ]),
        }
    }

    /// What was seen, beside the findings.
    pub fn all(&self) -> Vec<String> {
        [
            &self.writers,
            &self.bad_rollout,
            &self.no_request,
            &self.unschedulable,
            &self.pending,
            &self.flapping,
        ]
        .into_iter()
        .flatten()
        .cloned()
        .collect()
    }
}

/// Causes come before their symptoms: a second writer or a broken signal also looks like flapping or a bound.
pub fn decide(
    case: &Case,
    sum: &Sum,
    signs: &Signs,
    contradiction: Option<&Contradiction>,
) -> Decision {
    let failed = sum
        .metrics
        .iter()
        .filter(|metric| metric.proposal.is_none() && case.current > 0 && !metric.unchecked)
        .map(|metric| format!("{} {}", metric.name, metric.arithmetic));
    let stopped = status::conditions(case.document)
        .into_iter()
        .filter(|condition| condition.kind != "ScalingLimited" && condition.status == "False");
    let stopped = stopped
        .filter(|condition| condition.reason != "ScalingDisabled")
        .map(|condition| format!("{} is False: {}", condition.kind, condition.meaning));
    let broken = signs
        .no_request
        .iter()
        .cloned()
        .chain(failed)
        .chain(stopped)
        .chain(signs.wrong_signal.iter().cloned())
        .collect();
    let contradicted = contradiction.into_iter().flat_map(|own| {
        let supported = own
            .causes
            .iter()
            .filter(|cause| cause.state == SUPPORTED)
            .map(|cause| format!("{} ({})", cause.cause, cause.evidence));
        [own.summary.clone()].into_iter().chain(supported)
    });
    let switched_off = (case.current == 0
        && case.hpa.min > 0
        && case.resolved.target.object.is_some()
        && case.hpa.object.meta.owner.is_none())
    .then(|| "something set the replicas to 0, which switches the HPA off".into());
    let (max, allowed) = (case.hpa.max, most_allowed(case.cx, &case.resolved.target));
    let capped =
        Vec::from_iter(sum.wanted.filter(|wanted| *wanted > max).map(|wanted| {
            format!("the metrics ask for {wanted} replicas, and the maximum is {max}")
        }));
    let raise_to = sum
        .wanted
        .map(|wanted| wanted.min(allowed.unwrap_or(wanted)))
        .filter(|replicas| *replicas > max);
    let within = if allowed.is_some() {
        "which the declared budget has room for"
    } else {
        "if its dependencies can take it: no budget is declared"
    };

    let unchecked = sum
        .metrics
        .iter()
        .filter(|metric| case.current > 0 && metric.unchecked);
    let unchecked = unchecked.map(|metric| {
        format!(
            "the status has a reading of {}, but its pods or their samples are not at hand",
            metric.name
        )
    });

    let options = [
        (
            "remove-second-writer",
            "leave spec.replicas to this autoscaler alone".into(),
            signs.writers.iter().cloned().chain(switched_off).collect(),
        ),
        ("roll-back", "roll back the last change to the pod template".into(), signs.bad_rollout.clone()),
        ("fix-signal", "fix the signal: the controller cannot act on what it reads".into(), broken),
        ("add-node-capacity", "add node capacity: more replicas only add Pending pods".into(), signs.unschedulable.clone()),
        (
            "fix-signal",
            "fix the signal: check the causes that are supported or unknown before changing the HPA".into(),
            contradicted.collect(),
        ),
        ("recalibrate-requests", "recalibrate the requests, limits or target".into(), signs.wrong_size.clone()),
        ("damp-scale-down", "damp scale-down; `scaleguard simulate --suggest` finds a window".into(), signs.flapping.clone()),
        match raise_to {
            Some(replicas) => ("raise-bound", format!("raise the maximum to {replicas}, {within}"), capped),
            None => (
                "recalibrate-requests",
                "give each pod a larger request: the declared budget has no room for more replicas".into(),
                capped,
            ),
        },
        ("fix-signal", "check the selector, or export the pods and their PodMetrics too".into(), unchecked.collect()),
    ];
    let healthy = ("healthy", "nothing to do".into(), sum.steps.clone());
    let (action, advice, evidence) = options
        .into_iter()
        .find(|(_, _, evidence): &(_, String, Vec<String>)| !evidence.is_empty())
        .unwrap_or(healthy);
    Decision {
        action,
        advice,
        evidence,
    }
}
