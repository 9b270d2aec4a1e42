//! Whether the pods run, and how busy they are.

use super::state::AutoscalerState;
use crate::model::Replicas;
use crate::model::autoscaler::Target;
use crate::text::count;

/// Shares of the CPU request.
const IDLE_BELOW: f64 = 0.25;
const BUSY_FROM: f64 = 0.6;

pub fn crashing(state: &AutoscalerState) -> Option<String> {
    let crashes: Vec<_> = state
        .pods
        .iter()
        .filter_map(|pod| Some((pod.name, pod.crash(state.now)?)))
        .collect();
    let (name, crash) = crashes.first()?;
    Some(format!(
        "{} of {} cannot run: {name} {crash}",
        crashes.len(),
        count(state.pods.len(), "pod")
    ))
}

/// How many are ready or still starting. Without the pods, the workload's status may say. `None` if nothing does.
pub fn running(state: &AutoscalerState) -> Option<Replicas> {
    if state.pods.is_empty() {
        let workload = state.bundle.document(&state.hpa.target);
        return workload.at(&["status", "readyReplicas"]).int().ok()?;
    }
    let pods = state.pods.iter();
    Some(
        pods.filter(|pod| pod.is_ready() || pod.may_be_starting(state.now))
            .count() as Replicas,
    )
}

/// The mean CPU usage of the pods, as a share of their requests.
#[derive(Clone, Copy)]
pub struct CpuShare(f64);

impl CpuShare {
    pub fn of(state: &AutoscalerState) -> Option<CpuShare> {
        let shares: Vec<_> = state
            .pods
            .iter()
            .filter_map(|pod| pod.cpu_share())
            .collect();
        if !shares.is_empty() {
            return Some(CpuShare(shares.iter().sum::<f64>() / shares.len() as f64));
        }
        let mut metrics = state.hpa.metrics.iter();
        let cpu = metrics
            .find(|it| it.source.name() == "cpu" && matches!(it.target, Target::Utilization(_)))?;
        Some(CpuShare(state.status.reading(cpu)? as f64 / 100.0))
    }

    pub fn is_idle(self) -> bool {
        self.0 < IDLE_BELOW
    }

    pub fn is_busy(self) -> bool {
        self.0 >= BUSY_FROM
    }
}

impl std::fmt::Display for CpuShare {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            f,
            "the pods use {:.0}% of their CPU request",
            100.0 * self.0
        )
    }
}
