//! The step between zero and the minimum, which KEDA's operator takes and not the HPA.

use super::pods::SimulatedPods;
use super::workload::SimulatedWorkload;
use crate::model::{Replicas, Seconds};

pub struct Operator<'a> {
    workload: &'a SimulatedWorkload,
    polling_interval: Seconds,
    cooldown: Seconds,
    initial_cooldown: Seconds,
    may_wake: bool,
    /// `None` while no trigger has ever been active.
    last_active: Option<Seconds>,
}

impl<'a> Operator<'a> {
    /// `None` unless the workload can reach zero.
    pub fn of(workload: &'a SimulatedWorkload) -> Option<Operator<'a>> {
        let keda = workload.keda_to_zero()?;
        Some(Operator {
            workload,
            polling_interval: keda.polling_interval,
            cooldown: keda.cooldown,
            initial_cooldown: keda.initial_cooldown,
            may_wake: !keda.scale_out_paused,
            last_active: None,
        })
    }

    /// Whether a trigger is above its activation value. `None` if none is, and one cannot be read.
    fn is_active(&self, pods: &SimulatedPods) -> Option<bool> {
        let mut is_active = Some(false);
        for (position, metric) in self.workload.metrics.iter().enumerate() {
            let Some(activation) = metric.activation else {
                continue;
            };
            let demand = pods.demand(position);
            if !demand.is_readable {
                is_active = None;
            } else if demand.amount > activation {
                return Some(true);
            }
        }
        is_active
    }

    /// Whether a replay that starts now finds the workload at zero.
    pub fn starts_at_zero(&self, pods: &SimulatedPods) -> bool {
        self.initial_cooldown == 0 && self.is_active(pods) == Some(false)
    }

    pub fn was_active_at(&mut self, second: Seconds) {
        self.last_active = Some(second);
    }

    pub fn next_poll(&self, now: Seconds) -> Seconds {
        (now / self.polling_interval + 1) * self.polling_interval
    }

    /// The replicas that it writes at this second, if any.
    pub fn step(&mut self, pods: &SimulatedPods, now: Seconds) -> Option<Replicas> {
        if now % self.polling_interval != 0 {
            return None;
        }
        if self.is_active(pods)? {
            self.last_active = Some(now);
            return (pods.replicas() == 0 && self.may_wake).then_some(self.workload.autoscaler.min);
        }
        // Real polls lie a little more than an interval apart, so a cooldown that ends exactly at one is over.
        let is_over = match self.last_active {
            Some(last) => now - last >= self.cooldown,
            None => now >= self.initial_cooldown,
        };
        is_over.then_some(0)
    }
}
