//! How far `behavior`'s policies let the replicas move.

use crate::model::autoscaler::{Scaling, Select, Step};
use crate::model::{Replicas, Seconds};

/// The time between two syncs of the controller.
pub const SYNC: Seconds = 15;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Up,
    Down,
}

/// The furthest count that the policies allow. `at_start_of` gives the replicas at the start of a period of that length.
pub fn limit(
    scaling: &Scaling,
    direction: Direction,
    current: Replicas,
    at_start_of: impl Fn(Seconds) -> Replicas,
) -> Replicas {
    let limits = scaling.policies.iter().map(|policy| {
        let base = at_start_of(policy.period);
        match (direction, policy.step) {
            (Direction::Up, Step::Pods(pods)) => base.saturating_add(pods),
            (Direction::Up, Step::Percent(percent)) => {
                (base as f64 * (1.0 + percent as f64 / 100.0)).ceil() as Replicas
            }
            (Direction::Down, Step::Pods(pods)) => base.saturating_sub(pods),
            (Direction::Down, Step::Percent(percent)) => {
                (base as f64 * (1.0 - percent as f64 / 100.0)) as Replicas
            }
        }
    });
    let chosen = match (scaling.select, direction) {
        (Select::Disabled, _) => None,
        (Select::Max, Direction::Up) | (Select::Min, Direction::Down) => limits.max(),
        _ => limits.min(),
    };
    chosen.map_or(current, |limit| {
        if direction == Direction::Up {
            limit.max(current)
        } else {
            limit.clamp(0, current)
        }
    })
}

/// Where `from` replicas can be after a minute of moving as fast as the policies allow.
pub fn after_a_minute(scaling: &Scaling, direction: Direction, from: Replicas) -> Replicas {
    let mut history = Vec::new();
    for sync in 0..60 / SYNC {
        let at_start_of = |period: Seconds| {
            usize::try_from(sync - (period + SYNC - 1) / SYNC).map_or(from, |then| history[then])
        };
        history.push(limit(
            scaling,
            direction,
            history.last().copied().unwrap_or(from),
            at_start_of,
        ));
    }
    history.last().copied().unwrap_or(from)
}
