//! Finds a replica count that keeps changing direction.

use super::rescales::{Direction, Rescale};
use crate::hpa::controller::reversals;

/// More than up, down and up again within what Events keep, which is about an hour.
const FEWEST_REVERSALS: usize = 3;

pub fn find(rescales: &[Rescale]) -> Option<String> {
    let mut rescales: Vec<_> = rescales
        .iter()
        .filter(|rescale| rescale.direction != Direction::ToABound)
        .collect();
    rescales.dedup_by_key(|rescale| rescale.replicas);
    let mut changes = reversals(rescales.iter().map(|rescale| rescale.replicas));
    // The count before the first event is not known, so that step's direction shows only in its reason.
    if let [first, second, ..] = rescales[..] {
        let first_went_up = first.direction == Direction::Up;
        let second_went_down = second.replicas < first.replicas;
        if first_went_up == second_went_down {
            changes += 1;
        }
    }
    if changes < FEWEST_REVERSALS {
        return None;
    }
    let sizes: Vec<_> = rescales
        .iter()
        .map(|rescale| rescale.replicas.to_string())
        .collect();
    Some(format!(
        "the replicas changed direction at least {changes} times: {}",
        sizes.join(", ")
    ))
}
