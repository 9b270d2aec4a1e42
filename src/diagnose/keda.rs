//! What keeps a ScaledObject from scaling although its HPA is sound.

use super::calculation::Calculation;
use super::decision::{Action, Decision};
use super::samples;
use super::state::AutoscalerState;
use crate::model::autoscaler::{Keda, Source};
use crate::model::keda::trigger::{Detail, Trigger};

/// With a smaller threshold, a lag is too often a multiple of it by chance.
const LEAST_TELLING_THRESHOLD: f64 = 5.0;

fn keda<'a>(state: &AutoscalerState<'a>) -> Option<&'a Keda> {
    state.scaled_object?.spec().keda()
}

pub fn pause(state: &AutoscalerState, calculation: &Calculation) -> Option<String> {
    let keda = keda(state)?;
    let (wanted, current) = (calculation.wanted, state.current_replicas);
    let annotation = if keda.paused_replicas.is_some() {
        "paused-replicas"
    } else if keda.paused || state.keda_condition("Paused") == Some(true) {
        "paused"
    } else if keda.scale_out_paused && (current == 0 || wanted > Some(current)) {
        "paused-scale-out"
    } else if keda.scale_in_paused
        && wanted.is_some_and(|wanted| wanted.max(state.hpa.min) < current)
    {
        "paused-scale-in"
    } else {
        return None;
    };
    Some(format!(
        "the annotation autoscaling.keda.sh/{annotation} holds it at {current}"
    ))
}

/// The position of the HPA's metric for a trigger. KEDA names that after the trigger's index.
fn position_of(state: &AutoscalerState, trigger: &Trigger) -> Option<usize> {
    let prefix = format!("s{}-", trigger.index);
    let mut metrics = state.hpa.metrics.iter();
    metrics.position(
        |metric| matches!(&metric.source, Source::External { name } if name.starts_with(&prefix)),
    )
}

/// At zero the HPA is off, and only KEDA's operator can wake the workload.
pub fn at_zero(state: &AutoscalerState) -> Option<Decision> {
    let keda = keda(state)?;
    match state.keda_condition("Active") {
        Some(false) => {}
        Some(true) => {
            let line = "a trigger is active, yet the workload is at 0".into();
            return Some(Decision::new(
                Action::CannotTell,
                "look again after the next poll, and then read the log of KEDA's operator",
                &[line],
            ));
        }
        None => {
            let line = "it is at 0, and its status does not say whether a trigger is active".into();
            return Some(Decision::new(
                Action::CannotTell,
                "check that KEDA's operator runs, and export the ScaledObject with its status",
                &[line],
            ));
        }
    }
    keda.triggers
        .that_activate()
        .filter(|it| it.activation > 0.0)
        .find_map(|trigger| {
            let (scaler, activation) = (&trigger.scaler, trigger.activation);
            let total = position_of(state, trigger).and_then(|position| {
                let metric = &state.hpa.metrics[position];
                samples::total(state.bundle, metric.source.name(), position)
                    .map(|it| it.0)
                    .or(state.status.reading(metric).filter(|it| *it > 0))
            });
            let wakes = format!(
                "the {scaler} trigger wakes it only above its activation value of {activation}"
            );
            match total {
                Some(..=0) => None,
                Some(total) => {
                    let line = format!("work is waiting ({}), but {wakes}", total as f64 / 1000.0);
                    Some(Decision::new(
                        Action::FixSignal,
                        "lower the activation value, or keep one replica",
                        &[line],
                    ))
                }
                None => {
                    let line = format!("it is at 0 and its reading is not available; {wakes}");
                    Some(Decision::new(
                        Action::CannotTell,
                        "check whether less work than the activation value is waiting",
                        &[line],
                    ))
                }
            }
        })
}

/// KEDA reports no more lag than partitions x threshold. Exactly that, with a pod for nearly each partition, hides any backlog.
pub fn kafka_at_its_cap(state: &AutoscalerState, calculation: &Calculation) -> Option<Decision> {
    let triggers = &keda(state)?.triggers;
    let mut capped = triggers.list.iter().filter(|it| {
        matches!(
            it.detail,
            Detail::Kafka {
                allows_idle_consumers: false,
                ..
            }
        )
    });
    let current = state.current_replicas;
    capped.find_map(|trigger| {
        let threshold = trigger.threshold.filter(|it| *it >= LEAST_TELLING_THRESHOLD)?;
        let proposal = calculation.metrics[position_of(state, trigger)?].details?;
        let lag = proposal.reading as f64 / 1000.0;
        let partitions = (lag / threshold).round();
        // The status rounds the average of each pod to a thousandth.
        let is_exact = (lag - partitions * threshold).abs() <= current as f64 / 1000.0;
        let is_held = proposal.replicas == current && partitions >= current.max(2) as f64;
        (is_exact && is_held).then(|| {
            let line = format!(
                "the lag reads exactly {partitions} x {threshold}, which is KEDA's cap for {partitions} partitions, so the real lag may be far higher"
            );
            let advice = if partitions > current as f64 {
                "check the real lag: the cap is within the tolerance, so the last pods never start; lower behavior.scaleUp.tolerance, or add partitions"
            } else {
                "check the real lag: each partition has its pod, so add partitions or make the consumers faster"
            };
            Decision::new(Action::FixSignal, advice, &[line])
        })
    })
}
