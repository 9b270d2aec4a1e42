//! The step between zero and the minimum, which KEDA's operator takes and not the HPA.

use super::pods::SimulatedPods;
use super::workload::SimulatedWorkload;
use crate::model::{Replicas, Seconds};

pub struct Operator<'a> {
    workload: &'a SimulatedWorkload,
    polling_interval: Seconds,
    cooldown: Seconds,
    last_active: Seconds,
}

impl<'a> Operator<'a> {
    /// `None` unless the workload can reach zero.
    pub fn of(workload: &'a SimulatedWorkload) -> Option<Operator<'a>> {
        let keda = workload.keda_to_zero()?;
        Some(Operator {
            workload,
            polling_interval: keda.polling_interval,
            cooldown: keda.cooldown,
            last_active: 0,
        })
    }

    /// Whether a trigger is above its activation value. `None` if none is, and one cannot be read.
    pub fn is_active(&self, pods: &SimulatedPods) -> Option<bool> {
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

    pub fn next_poll(&self, now: Seconds) -> Seconds {
        (now / self.polling_interval + 1) * self.polling_interval
    }

    /// The replicas that it writes at this second, if any.
    pub fn step(&mut self, pods: &SimulatedPods, now: Seconds) -> Option<Replicas> {
        if now % self.polling_interval != 0 {
            return None;
        }
        if self.is_active(pods)? {
            self.last_active = now;
            return (pods.replicas() == 0).then_some(self.workload.autoscaler.min);
        }
        // Real polls lie a little more than an interval apart, so a cooldown that ends exactly at one is over.
        (now - self.last_active >= self.cooldown).then_some(0)
    }
}
