//! A status that reports high usage while the HPA adds nothing, and the evidence for each way that can come about.

use serde::Serialize;

use super::sum::{MetricSum, Sum};
use super::{Case, status};
use crate::hpa::proposal::Class;
use crate::model::Replicas;
use crate::model::autoscaler::Target;
use crate::text::count;

#[derive(Serialize)]
pub struct Contradiction {
    pub summary: String,
    pub causes: Vec<Cause>,
}

#[derive(Serialize)]
pub struct Cause {
    pub cause: &'static str,
    pub state: &'static str,
    pub evidence: String,
}

pub const SUPPORTED: &str = "supported";

fn cause(cause: &'static str, finding: Option<(bool, String)>, lacking: &str) -> Cause {
    match finding {
        Some((holds, evidence)) => Cause {
            cause,
            state: if holds { SUPPORTED } else { "ruled-out" },
            evidence,
        },
        None => Cause {
            cause,
            state: "unknown",
            evidence: format!("needs {lacking}"),
        },
    }
}

pub fn find(case: &Case, sum: &Sum) -> Option<Contradiction> {
    let ratio = |own: &MetricSum| {
        Some(own.reported? as f64 / own.metric.wanted() as f64)
            .filter(|ratio| case.cx.tolerance(&case.hpa).scales_up(*ratio))
    };
    let (own, ratio) = sum
        .metrics
        .iter()
        .filter(|own| own.metric.is_per_pod())
        .find_map(|own| Some((own, ratio(own)?)))?;
    let conditions = status::conditions(case.document);
    let says = |reason: &str| {
        conditions
            .iter()
            .any(|condition| condition.reason == reason && condition.status != "False")
    };
    let desired = case
        .document
        .at(&["status", "desiredReplicas"])
        .int()
        .ok()??;
    if desired > case.current
        || case.current >= case.hpa.max
        || says("ScaleUpStabilized")
        || says("ScaleUpLimit")
    {
        return None;
    }
    let value = status::current(case.document, &own.metric)
        .filter(|_| matches!(own.metric.target, Target::Utilization(_)))
        .and_then(|current| current.get("averageValue").present());
    let summary = format!(
        "the status reports {}{} against a target of {}, so {} would give {}; yet it wants {desired}{}{}",
        own.metric.show(own.reported?),
        value
            .map(|value| format!(" ({})", value.to_text()))
            .unwrap_or_default(),
        own.metric.show(own.metric.wanted()),
        count(case.current, "counted pod"),
        (ratio * case.current as f64).ceil() as Replicas,
        if says("TooFewReplicas") {
            ", and TooFewReplicas means that it computed less than the minimum"
        } else {
            ""
        },
        case.rescales
            .last()
            .filter(|last| last.reason.contains("below target"))
            .map(|last| format!("; its last event, at {}, says \"{}\"", last.at, last.reason))
            .unwrap_or_default(),
    );
    Some(Contradiction {
        summary,
        causes: causes(case, sum, own),
    })
}

fn causes(case: &Case, sum: &Sum, own: &MetricSum) -> Vec<Cause> {
    let of = |classes: &[Class]| {
        sum.pods
            .iter()
            .filter(|pod| pod.metric == own.name && classes.contains(&pod.class))
            .count() as Replicas
    };
    let (live, counted, worked) = (
        of(&[Class::Counted, Class::Unready, Class::Missing]),
        of(&[Class::Counted]),
        own.worked.ok(),
    );
    let holds_back = worked.is_none_or(|proposal| proposal.replicas <= case.current);
    let reading = worked.zip(own.reported).map(|(proposal, reported)| {
        (
            status::differ(proposal.reading, reported),
            format!(
                "the metrics API gives {}",
                own.metric.show(proposal.reading)
            ),
        )
    });
    let conditions = status::conditions(case.document);
    let stopped = conditions
        .iter()
        .find(|condition| condition.kind != "ScalingLimited" && condition.status == "False");
    let generations = [["metadata", "generation"], ["status", "observedGeneration"]]
        .map(|path| case.document.at(&path).int().ok().flatten());
    vec![
        cause(
            "fewer pods exist than replicas, and the ratio multiplies only those",
            (!case.pods.is_empty()).then(|| {
                (
                    live < case.current && holds_back,
                    format!(
                        "{} for {}",
                        count(live, "pod"),
                        count(case.current, "replica")
                    ),
                )
            }),
            "the pods",
        ),
        cause(
            "pods that are unready or have no sample count as idle",
            worked.map(|_| {
                (
                    counted < live && holds_back,
                    format!("{counted} of {} are counted", count(live, "pod")),
                )
            }),
            "the pods and their PodMetrics",
        ),
        cause(
            "the reading in the status is not the present one",
            reading,
            "the pods and their PodMetrics",
        ),
        cause(
            "the controller stopped early, and left the older conditions standing",
            (!conditions
                .iter()
                .all(|condition| condition.kind == "ScalingLimited"))
            .then(|| {
                stopped.map_or(
                    (false, "AbleToScale and ScalingActive are not False".into()),
                    |condition| {
                        (
                            true,
                            format!("{} is False: {}", condition.kind, condition.reason),
                        )
                    },
                )
            }),
            "all three conditions",
        ),
        cause(
            "the status belongs to an earlier spec",
            generations[0]
                .zip(generations[1])
                .map(|(spec, seen)| (seen < spec, format!("generation {spec}, observed {seen}"))),
            "metadata.generation and status.observedGeneration",
        ),
        cause(
            "the controller is not syncing this HPA",
            None,
            "a second look a minute later, or kube-controller-manager's log",
        ),
    ]
}
