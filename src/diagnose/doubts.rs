//! The last checks before "healthy": the metrics make sense, and the pods run.

use super::calculation::Calculation;
use super::decision::{Action, Decision};
use super::keda;
use super::pod_health::{self, CpuShare};
use super::state::AutoscalerState;
use crate::model::autoscaler::Source;

pub fn first(state: &AutoscalerState, calculation: &Calculation) -> Option<Decision> {
    if state.current_replicas == 0 {
        return keda::at_zero(state);
    }
    keda::kafka_at_its_cap(state, calculation)
        .or_else(|| zero_beside_busy_pods(state, calculation))
        .or_else(|| samples_not_at_hand(state, calculation))
        .or_else(|| pods_do_not_run(state))
}

/// Many sources answer 0 when they have no data.
fn zero_beside_busy_pods(state: &AutoscalerState, calculation: &Calculation) -> Option<Decision> {
    let mut metrics = calculation.metrics.iter();
    let all_read_zero = metrics.all(|it| {
        !matches!(it.metric.source, Source::Resource { .. })
            && it.details.is_some_and(|it| it.reading == 0)
    });
    let share = CpuShare::of(state).filter(|share| all_read_zero && share.is_busy())?;
    let line = format!(
        "{} reads 0 while {share}",
        calculation.metrics.first()?.name
    );
    let advice = "check the metric's source, which may answer 0 when it has no data, and add a CPU metric beside it";
    Some(Decision::new(Action::FixSignal, advice, &[line]))
}

fn samples_not_at_hand(state: &AutoscalerState, calculation: &Calculation) -> Option<Decision> {
    let metric = calculation.metrics.iter().find(|metric| metric.unchecked)?;
    let line = format!(
        "the status has a reading of {}, but its pods or their samples are not available",
        metric.name
    );
    let bundle = state.bundle;
    let were_looked_for = bundle.fetched_at.is_some()
        || bundle
            .of_kind("Pod", &state.hpa.id().namespace)
            .next()
            .is_some();
    if state.pods.is_empty() && were_looked_for {
        return Some(Decision::new(
            Action::FixSignal,
            "check the selector, which finds no pods",
            &[line],
        ));
    }
    (!state.status.has_reason("ValidMetricFound")).then(|| {
        Decision::new(
            Action::CannotTell,
            "export the pods and their PodMetrics too",
            &[line],
        )
    })
}

fn pods_do_not_run(state: &AutoscalerState) -> Option<Decision> {
    let current = state.current_replicas;
    let Some(running) = pod_health::running(state) else {
        let line = "neither the pods nor the workload's status show that they run".into();
        return Some(Decision::new(
            Action::CannotTell,
            "export the pods too",
            &[line],
        ));
    };
    let line = [format!(
        "only {running} of {current} replicas are ready or starting"
    )];
    (running < current).then(|| match state.pods.is_empty() {
        true => Decision::new(Action::CannotTell, "export the pods too, to see why", &line),
        false => Decision::new(
            Action::FixPods,
            "find out why: see the Events of the pods and their ReplicaSet",
            &line,
        ),
    })
}
