//! Says why an autoscaler does what it does.

pub mod bundle;
mod contradiction;
mod decision;
pub mod fetch;
mod history;
mod pods;
mod status;
mod sum;
pub mod terminal;

use serde::Serialize;

use self::bundle::Bundle;
use crate::document::Value;
use crate::index::{IndexKey, View};
use crate::model::Replicas;
use crate::model::autoscaler::Autoscaler;
use crate::model::object::Typed;
use crate::report::Entry;
use crate::rules::context::{Context, ResolvedTarget};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diagnosis {
    version: u32,
    autoscaler: String,
    target: String,
    current_replicas: Replicas,
    /// The winning proposal within the bounds, before windows and rate limits.
    expected_replicas: Replicas,
    metrics: Vec<sum::MetricSum>,
    pods: Vec<sum::PodLine>,
    steps: Vec<String>,
    conditions: Vec<status::Condition>,
    cycles: Vec<history::Rescale>,
    observations: Vec<String>,
    contradiction: Option<contradiction::Contradiction>,
    findings: Vec<Entry>,
    decision: decision::Decision,
}

/// Everything that is known of one autoscaler.
struct Case<'a> {
    cx: &'a Context<'a>,
    bundle: &'a Bundle,
    resolved: ResolvedTarget<'a>,
    /// The HPA that acts, which for a ScaledObject is the one that it generates.
    hpa: Typed<'a, Autoscaler>,
    /// That HPA's document, with its status.
    document: &'a Value,
    workload: &'a Value,
    pods: Vec<pods::RunningPod<'a>>,
    current: Replicas,
    rescales: Vec<history::Rescale>,
}

/// The HPA that acts for `autoscaler`.
pub fn acting<'a>(view: &View<'a>, autoscaler: Typed<'a, Autoscaler>) -> Typed<'a, Autoscaler> {
    let others = view.linked::<Autoscaler>(&IndexKey::Naming(autoscaler.target.clone()));
    others
        .into_iter()
        .find(|hpa| {
            view.generator(*hpa)
                .is_some_and(|owner| owner.id() == autoscaler.id())
        })
        .unwrap_or(autoscaler)
}

pub fn diagnose<'a>(
    cx: &'a Context<'a>,
    bundle: &'a Bundle,
    autoscaler: Typed<'a, Autoscaler>,
    findings: Vec<Entry>,
) -> Diagnosis {
    let (hpa, resolved) = (acting(cx.view, autoscaler), cx.resolve(&autoscaler.target));
    let (document, workload) = (bundle.document(hpa.id()), bundle.document(&hpa.target));
    let current = resolved
        .target
        .object
        .and_then(|object| Some(object.replicas()?.0))
        .or(document
            .at(&["status", "currentReplicas"])
            .int()
            .ok()
            .flatten())
        .unwrap_or(0);
    let case = Case {
        pods: pods::selected(bundle, &resolved),
        rescales: history::rescales(bundle, hpa.id()),
        cx,
        bundle,
        resolved,
        hpa,
        document,
        workload,
        current,
    };
    let sum = sum::work_out(&case);
    let contradiction = contradiction::find(&case, &sum);
    let signs = decision::Signs::gather(&case, &findings);
    Diagnosis {
        version: 1,
        autoscaler: format!("{} {}", autoscaler.id().kind, autoscaler.id().path()),
        target: hpa.target.to_string(),
        current_replicas: current,
        expected_replicas: sum.expected,
        conditions: status::conditions(document),
        observations: bundle
            .gaps
            .iter()
            .cloned()
            .chain(status::disagreements(&sum))
            .chain(signs.all())
            .collect(),
        decision: decision::decide(&case, &sum, &signs, contradiction.as_ref()),
        contradiction,
        findings,
        cycles: case.rescales,
        metrics: sum.metrics,
        pods: sum.pods,
        steps: sum.steps,
    }
}
