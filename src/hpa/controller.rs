//! One autoscaler's memory, and what windows, rate policies and bounds make of a proposal.

use super::rate::{self, Direction};
use crate::model::autoscaler::{Autoscaler, Behavior};
use crate::model::{Replicas, Seconds};

pub struct Controller<'a> {
    behavior: Option<&'a Behavior>,
    min: Replicas,
    max: Replicas,
    default_window: Seconds,
    /// Each count that was proposed, with the last time that it was.
    recommendations: Vec<(Seconds, Replicas)>,
    /// For up and for down: when, by how many, and whether the slot may be used again.
    events: [Vec<(Seconds, Replicas, bool)>; 2],
}

/// One sync's way from the proposal to the count that is written.
#[derive(Clone, Copy, Debug)]
pub struct Decision {
    /// After the windows.
    pub stabilized: Replicas,
    pub replicas: Replicas,
    /// The controller's reason for `ScalingLimited`.
    pub limited_by: Option<&'static str>,
}

impl<'a> Controller<'a> {
    /// KEDA gives its HPA a minimum of at least 1.
    pub fn new(autoscaler: &'a Autoscaler, default_window: Seconds) -> Self {
        let min = if autoscaler.keda().is_some() {
            autoscaler.min.max(1)
        } else {
            autoscaler.min
        };
        Controller {
            behavior: autoscaler.behavior.as_deref(),
            min,
            max: autoscaler.max.max(min),
            default_window,
            recommendations: Vec::new(),
            events: Default::default(),
        }
    }

    /// Records a count that was proposed before the first sync.
    pub fn remember(&mut self, at: Seconds, replicas: Replicas) {
        match self
            .recommendations
            .iter_mut()
            .find(|(_, earlier)| *earlier == replicas)
        {
            Some((last, _)) => *last = at.max(*last),
            None => self.recommendations.push((at, replicas)),
        }
    }

    /// Records an earlier scale, for the rate policies.
    pub fn remember_scale(&mut self, at: Seconds, from: Replicas, to: Replicas) {
        let Some(behavior) = self.behavior.filter(|_| from != to) else {
            return;
        };
        let (scaling, events) = if to > from {
            (&behavior.up, &mut self.events[0])
        } else {
            (&behavior.down, &mut self.events[1])
        };
        let longest = scaling
            .policies
            .iter()
            .map(|policy| policy.period)
            .max()
            .unwrap_or(0);
        events
            .iter_mut()
            .for_each(|(then, _, outdated)| *outdated |= *then < at - longest);
        let event = (at, (to - from).abs(), false);
        match events.iter_mut().rfind(|(.., outdated)| *outdated) {
            Some(slot) => *slot = event,
            None => events.push(event),
        }
    }

    /// The count that bounds alone force, whatever the metrics say.
    pub fn forced(&self, current: Replicas) -> Option<Replicas> {
        if current == 0 && self.min != 0 {
            Some(0)
        } else {
            Some(self.bounded(current)).filter(|bounded| *bounded != current)
        }
    }

    pub fn bounded(&self, replicas: Replicas) -> Replicas {
        replicas.clamp(self.min, self.max)
    }

    /// `proposal` is `None` where the metrics allow no decision.
    pub fn sync(
        &mut self,
        now: Seconds,
        current: Replicas,
        proposal: Option<Replicas>,
    ) -> Decision {
        if self.recommendations.is_empty() {
            self.remember(now, current);
        }
        let decision = match (self.forced(current), proposal) {
            (None, Some(proposal)) => {
                let decision = self.behavior.map_or_else(
                    || self.without_behavior(now, current, proposal),
                    |behavior| self.with_behavior(behavior, now, current, proposal),
                );
                let windows = self
                    .behavior
                    .iter()
                    .flat_map(|behavior| [behavior.up.window, behavior.down.window])
                    .flatten();
                let longest = windows.fold(self.default_window, Seconds::max);
                self.recommendations.retain(|(at, _)| now - at <= longest);
                self.remember(now, proposal);
                decision
            }
            (forced, _) => Decision {
                stabilized: forced.unwrap_or(current),
                replicas: forced.unwrap_or(current),
                limited_by: None,
            },
        };
        self.remember_scale(now, current, decision.replicas);
        decision
    }

    /// Real syncs lie a little more than a period apart, so a record that is exactly a window old has left it.
    fn within(&self, now: Seconds, window: Seconds) -> impl Iterator<Item = Replicas> {
        self.recommendations
            .iter()
            .filter(move |(at, _)| now - at < window)
            .map(|(_, replicas)| *replicas)
    }

    fn without_behavior(&self, now: Seconds, current: Replicas, proposal: Replicas) -> Decision {
        let stabilized = self
            .within(now, self.default_window)
            .fold(proposal, Replicas::max);
        self.limit(stabilized, self.min, (2 * current).max(4))
    }

    fn with_behavior(
        &self,
        behavior: &Behavior,
        now: Seconds,
        current: Replicas,
        proposal: Replicas,
    ) -> Decision {
        let lowest = self
            .within(now, behavior.up.window.unwrap_or(0))
            .fold(proposal, Replicas::min);
        let highest = self
            .within(now, behavior.down.window.unwrap_or(self.default_window))
            .fold(proposal, Replicas::max);
        let stabilized = current.clamp(lowest, highest);
        if stabilized == current {
            return self.limit(current, current, current);
        }
        let moved = |direction: usize, period: Seconds| {
            self.events[direction]
                .iter()
                .filter(|(at, ..)| now - at < period)
                .map(|(_, by, _)| by)
                .sum::<Replicas>()
        };
        let at_start_of = |period| current - moved(0, period) + moved(1, period);
        let (floor, ceiling) = (
            rate::limit(&behavior.down, Direction::Down, current, at_start_of),
            rate::limit(&behavior.up, Direction::Up, current, at_start_of),
        );
        self.limit(stabilized, floor, ceiling)
    }

    /// A bound that equals the rate limit is reported as the bound.
    fn limit(&self, stabilized: Replicas, floor: Replicas, ceiling: Replicas) -> Decision {
        let floor = if floor > self.min {
            (floor, "ScaleDownLimit")
        } else {
            (self.min, "TooFewReplicas")
        };
        let ceiling = if ceiling < self.max {
            (ceiling, "ScaleUpLimit")
        } else {
            (self.max, "TooManyReplicas")
        };
        let hit = Some(floor)
            .filter(|(floor, _)| stabilized < *floor)
            .or(Some(ceiling).filter(|(ceiling, _)| stabilized > *ceiling));
        Decision {
            stabilized,
            replicas: hit.map_or(stabilized, |(replicas, _)| replicas),
            limited_by: hit.map(|(_, reason)| reason),
        }
    }
}

/// How often a series of replica counts changes direction.
pub fn reversals(counts: impl IntoIterator<Item = Replicas>) -> usize {
    let counts: Vec<_> = counts.into_iter().collect();
    let mut directions: Vec<_> = counts
        .windows(2)
        .map(|pair| (pair[1] - pair[0]).signum())
        .filter(|direction| *direction != 0)
        .collect();
    directions.dedup();
    directions.len().saturating_sub(1)
}
