//! The budgets whose totals or capacities a change moves, and who moves them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::budgets::in_clusters;
use crate::budgets::summary::{Clock, Summary};
use crate::model::reference::Reference;
use crate::repository::clusters::Clusters;
use crate::text::Text;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BudgetChange {
    pub name: Text,
    pub cluster: Option<Text>,
    pub unit: Text,
    /// 0 for a budget that the change removes.
    pub available: i128,
    /// What the maximums may come to, which with an overcommit is more than is available.
    pub claimable: i128,
    pub claimable_before: i128,
    pub before: i128,
    pub after: i128,
    /// Whether `after` leaves out pods or a claim that no manifest tells.
    pub is_partial: bool,
    /// Those whose demand changes, the one that grows most first.
    pub consumers: Vec<ConsumerChange>,
}

#[derive(Debug, Serialize)]
pub struct ConsumerChange {
    pub object: Reference,
    pub before: i128,
    pub after: i128,
}

/// Those that grow most come first.
pub fn that_move(before: &Clusters, after: &Clusters, clock: Clock) -> Vec<BudgetChange> {
    let by_key = |clusters| -> BTreeMap<_, _> {
        let all = in_clusters::budgets(clusters, clock).into_iter();
        all.map(|it| ((it.name.clone(), it.cluster.clone()), it))
            .collect()
    };
    let (mut old, mut new) = (by_key(before), by_key(after));
    let keys = BTreeSet::from_iter(old.keys().chain(new.keys()).cloned());
    let mut changes = Vec::new();
    for key @ (name, cluster) in &keys {
        let old = old
            .remove(key)
            .or_else(|| in_clusters::budget(before, name, cluster, clock));
        let new = new
            .remove(key)
            .or_else(|| in_clusters::budget(after, name, cluster, clock));
        let number = |side: &Option<Summary>, of: fn(&Summary) -> i128| side.as_ref().map_or(0, of);
        changes.push(BudgetChange {
            name: name.clone(),
            cluster: cluster.clone(),
            unit: new
                .as_ref()
                .or(old.as_ref())
                .map(|it| it.unit.clone())
                .unwrap_or_default(),
            available: number(&new, |it| it.available),
            claimable: number(&new, |it| it.claimable),
            claimable_before: number(&old, |it| it.claimable),
            before: number(&old, |it| it.claimed),
            after: number(&new, |it| it.claimed),
            is_partial: new.as_ref().is_some_and(|it| it.is_partial),
            consumers: consumers([&old, &new]),
        });
    }
    changes.retain(|it| it.claimable != it.claimable_before || !it.consumers.is_empty());
    changes.sort_by_key(|it| Reverse(it.after.saturating_sub(it.before)));
    changes
}

/// A workload that runs in two regions is one consumer here.
fn consumers(sides: [&Option<Summary>; 2]) -> Vec<ConsumerChange> {
    let mut by_id = BTreeMap::new();
    for (side, summary) in sides.into_iter().enumerate() {
        for consumer in summary.iter().flat_map(|it| &it.consumers) {
            let (_, demands) = by_id
                .entry(&consumer.id)
                .or_insert((&consumer.object, [0i128; 2]));
            demands[side] = demands[side].saturating_add(consumer.demand.unwrap_or(0));
        }
    }
    let change = |(object, [before, after]): (&Reference, [i128; 2])| ConsumerChange {
        object: object.clone(),
        before,
        after,
    };
    let mut changes: Vec<_> = by_id
        .into_values()
        .map(change)
        .filter(|it| it.before != it.after)
        .collect();
    changes.sort_by_key(|it| Reverse(it.after.saturating_sub(it.before)));
    changes
}
