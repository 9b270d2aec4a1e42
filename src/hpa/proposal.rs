//! From pods and their samples to one metric's proposal.

use serde::Serialize;

use super::ratio::{Tolerance, utilization};
use crate::model::autoscaler::Target;
use crate::model::quantity::Milli;
use crate::model::{Replicas, Seconds};

pub const CPU_INITIALIZATION: Seconds = 300;
const INITIAL_READINESS_DELAY: Seconds = 30;

/// One selected pod, as one metric sees it.
#[derive(Clone, Copy, Debug, Default)]
pub struct PodState {
    /// Being deleted, or Failed.
    pub gone: bool,
    pub pending: bool,
    pub started: Option<Seconds>,
    pub ready: Option<Readiness>,
    pub request: Option<Milli>,
    pub sample: Option<Sample>,
}

#[derive(Clone, Copy, Debug)]
pub struct Readiness {
    /// `Unknown` is not false.
    pub is_false: bool,
    pub since: Seconds,
}

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub value: Milli,
    pub at: Seconds,
    pub window: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Counted,
    Unready,
    Missing,
    Ignored,
}

#[derive(Clone, Copy, Debug)]
pub struct Proposal {
    pub replicas: Replicas,
    /// Of the counted pods alone.
    pub ratio: f64,
    /// What the counted pods read: a percentage, or a value in milli-units.
    pub reading: i64,
    pub counted: usize,
    /// The ratio and the number of pods after those without a usable sample were filled in.
    pub filled: Option<(f64, usize)>,
    /// Why the proposal is the current count.
    pub held: Option<&'static str>,
}

const IN_TOLERANCE: &str = "it is within the tolerance";

impl PodState {
    /// The pod's class, and why.
    pub fn class(&self, is_cpu: bool, now: Seconds) -> (Class, &'static str) {
        let sample = match self.sample {
            _ if self.gone => return (Class::Ignored, "terminating or failed"),
            _ if self.pending => return (Class::Unready, "pending"),
            None => return (Class::Missing, "no sample"),
            Some(sample) => sample,
        };
        match self.started.zip(self.ready) {
            _ if !is_cpu => (Class::Counted, ""),
            None => (Class::Unready, "no start time or Ready condition"),
            Some((started, ready)) if now < started + CPU_INITIALIZATION => match ready {
                Readiness { is_false: true, .. } => (Class::Unready, "starting, and not ready"),
                _ if (sample.at as f64) < ready.since as f64 + sample.window => {
                    (Class::Unready, "sampled before it was ready")
                }
                _ => (Class::Counted, ""),
            },
            Some((started, ready))
                if ready.is_false && ready.since < started + INITIAL_READINESS_DELAY =>
            {
                (Class::Unready, "never became ready")
            }
            _ => (Class::Counted, ""),
        }
    }
}

/// What every metric's proposal starts from.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    /// `spec.replicas`.
    pub current: Replicas,
    pub tolerance: Tolerance,
    pub now: Seconds,
}

/// The sums over some pods.
#[derive(Clone, Copy, Default)]
struct Totals {
    pods: usize,
    usage: Milli,
    request: Milli,
}

impl Totals {
    /// Adds `count` pods that are alike.
    fn add(&mut self, count: usize, usage: Milli, request: Milli) {
        let times = |amount: Milli| Milli(amount.0.saturating_mul(count as i64));
        self.pods += count;
        self.usage = self.usage + times(usage);
        self.request = self.request + times(request);
    }

    /// The reading and the ratio. Utilization is a ratio of sums.
    fn measure(self, target: Target) -> Option<(i64, f64)> {
        let (reading, wanted) = match target {
            Target::Utilization(percent) => (utilization(self.usage, self.request)?, percent),
            Target::AverageValue(value) | Target::Value(value) => {
                (self.usage.0.checked_div(self.pods as i64)?, value.0)
            }
            Target::Threshold => return None,
        };
        Some((reading, reading as f64 / wanted as f64))
    }
}

impl Scale {
    /// For a Resource, ContainerResource or Pods metric.
    pub fn per_pod(
        self,
        target: Target,
        is_cpu: bool,
        pods: &[PodState],
    ) -> Result<Proposal, &'static str> {
        self.per_group(target, is_cpu, pods.iter().map(|pod| (*pod, 1)))
    }

    /// The same for groups of pods that are alike, each with its size.
    pub fn per_group(
        self,
        target: Target,
        is_cpu: bool,
        groups: impl Iterator<Item = (PodState, usize)> + Clone,
    ) -> Result<Proposal, &'static str> {
        let request = |pod: &PodState| pod.request.unwrap_or_default();
        let mut totals = Totals::default();
        let mut has_pods = false;
        let mut has_unready = false;
        let mut has_missing = false;
        for (pod, count) in groups.clone() {
            if matches!(target, Target::Utilization(_)) && pod.request.is_none() {
                return Err("a selected pod lacks the request");
            }
            has_pods = true;
            match (pod.class(is_cpu, self.now).0, pod.sample) {
                (Class::Counted, Some(sample)) => totals.add(count, sample.value, request(&pod)),
                (Class::Unready, _) => has_unready = true,
                (Class::Missing, _) => has_missing = true,
                _ => {}
            }
        }
        if !has_pods {
            return Err("the selector matches no pods");
        }
        let counted = totals.pods;
        let (reading, ratio) = totals.measure(target).ok_or(if counted == 0 {
            "no ready pod has a sample"
        } else {
            "the requests add up to zero"
        })?;
        let hold = |filled, why| Proposal {
            replicas: self.current,
            ratio,
            reading,
            counted,
            filled,
            held: Some(why),
        };

        let unready_count = ratio > 1.0 && has_unready;
        if !unready_count && !has_missing {
            let moved = Proposal {
                replicas: (ratio * counted as f64).ceil() as Replicas,
                held: None,
                ..hold(None, "")
            };
            return Ok(if self.tolerance.holds(ratio) {
                hold(None, IN_TOLERANCE)
            } else {
                moved
            });
        }
        // A pod without a usable sample is assumed to lean against the change.
        let assumed = |pod: &PodState| match target {
            _ if ratio > 1.0 => Milli(0),
            Target::Utilization(percent) => {
                Milli((i128::from(request(pod).0) * i128::from(percent.max(100)) / 100) as i64)
            }
            Target::AverageValue(value) | Target::Value(value) => value,
            Target::Threshold => Milli(0),
        };
        for (pod, count) in groups {
            let class = pod.class(is_cpu, self.now).0;
            if (class == Class::Missing && ratio != 1.0)
                || (class == Class::Unready && unready_count)
            {
                totals.add(count, assumed(&pod), request(&pod));
            }
        }
        let (_, second) = totals
            .measure(target)
            .ok_or("the requests add up to zero")?;
        let filled = Some((second, totals.pods));
        let replicas = (second * totals.pods as f64).ceil() as Replicas;
        Ok(if self.tolerance.holds(second) {
            hold(filled, IN_TOLERANCE)
        } else if (ratio < 1.0 && second > 1.0)
            || (ratio > 1.0 && second < 1.0)
            || (second < 1.0 && replicas > self.current)
            || (second > 1.0 && replicas < self.current)
        {
            hold(
                filled,
                "the pods without a usable sample would reverse the direction",
            )
        } else {
            Proposal {
                replicas,
                held: None,
                ..hold(filled, "")
            }
        })
    }

    /// For an Object or External metric. `running` is `status.replicas`, and `ready` the pods that are Running and Ready.
    pub fn whole(
        self,
        target: Target,
        value: Milli,
        running: Replicas,
        ready: Replicas,
    ) -> Result<Proposal, &'static str> {
        let (ratio, unchanged, moved, pods) = match target {
            Target::AverageValue(each) => (
                value.0 as f64 / (each.0 as f64 * running as f64),
                running,
                value.0 as f64 / each.0 as f64,
                running,
            ),
            Target::Value(wanted) => {
                let ratio = value.0 as f64 / wanted.0 as f64;
                (
                    ratio,
                    self.current,
                    if self.current == 0 {
                        ratio
                    } else {
                        ratio * ready as f64
                    },
                    ready,
                )
            }
            _ => return Err("the target is kept by KEDA's scaler"),
        };
        let held = (self.current > 0 && self.tolerance.holds(ratio)).then_some(IN_TOLERANCE);
        Ok(Proposal {
            replicas: if held.is_some() {
                unchanged
            } else {
                moved.ceil() as Replicas
            },
            ratio,
            reading: value.0,
            counted: pods as usize,
            filled: None,
            held,
        })
    }
}

/// The largest proposal. A failed metric (`None`) permits a scale-up and blocks a scale-down.
pub fn winner(proposals: &[Option<Replicas>], current: Replicas) -> Option<Replicas> {
    proposals
        .iter()
        .flatten()
        .copied()
        .max()
        .filter(|best| *best >= current || !proposals.contains(&None))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_round_as_the_controllers_do() {
        let pod = PodState {
            request: Some(Milli(100)),
            sample: Some(Sample {
                value: Milli(56),
                at: 0,
                window: 0.0,
            }),
            ..PodState::default()
        };
        let scale = Scale {
            current: 25,
            tolerance: Tolerance { down: 0.1, up: 0.1 },
            now: 0,
        };
        assert_eq!(
            scale
                .per_pod(Target::Utilization(50), false, &[pod; 25])
                .unwrap()
                .replicas,
            29
        );
    }
}
