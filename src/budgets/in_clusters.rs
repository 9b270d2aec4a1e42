//! The budgets and the exemptions of each cluster, for `budgets`, `exemptions` and the HTML page alike.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::exemptions::{self, Exemption};
use super::summary::{Clock, Consumer, Summary};
use crate::index::{Index, View};
use crate::model::budget::Budget;
use crate::model::kinds;
use crate::model::loaded::{Certainty, LoadedSource};
use crate::model::object::Object;
use crate::repository::clusters::Clusters;
use crate::repository::clusters::sums::{ConsumerKey, Sum};
use crate::text::Text;

/// In the order of their names. One budget is here once for each cluster that uses it, or once if none does.
pub fn budgets(clusters: &Clusters, clock: Clock) -> Vec<Summary> {
    let mut by_name = BTreeMap::<Text, Vec<Summary>>::new();
    for (position, sum) in clusters.sums.iter().enumerate() {
        for mut summary in of_sum(clusters, position, clock) {
            let known = by_name.entry(summary.name.clone()).or_default();
            // The plain files come first, and a root that adds nothing to them has the same summary.
            let is_the_plain_files = known.first().is_some_and(|first| *first == summary);
            let is_of_interest = !sum.is_part_of_another || summary.is_overspent();
            if sum.is_deployed && is_of_interest && !is_the_plain_files {
                summary.cluster = Some(sum.name.clone()).filter(|name| !name.is_empty());
                known.push(summary);
            }
        }
    }
    for all in by_name.values_mut() {
        let is_used = |summary: &Summary| !summary.consumers.is_empty();
        if all.iter().any(is_used) {
            all.retain(is_used);
        }
    }
    by_name.into_values().flatten().collect()
}

/// Those of one live cluster.
pub fn of_objects(objects: &[Arc<Object>], clock: Clock) -> Vec<Summary> {
    // Many clusters have no budget, and need no index then.
    if !objects
        .iter()
        .any(|object| kinds::BUDGET.is(&object.meta.id))
    {
        return Vec::new();
    }
    let index = Index::from_iter(objects.iter().cloned());
    let view = View::of(&index);
    let budgets = view.all::<Budget>(&kinds::BUDGET, "").into_iter();
    budgets
        .map(|budget| Summary::of(&view, budget, clock))
        .collect()
}

/// The budget as the cluster of this name has it, also where [`budgets`] leaves that out for having nothing to add.
pub fn budget(
    clusters: &Clusters,
    name: &str,
    cluster: &Option<Text>,
    clock: Clock,
) -> Option<Summary> {
    let mut sums = clusters.sums.iter();
    let position = sums.rposition(|sum| Some(&sum.name) == cluster.as_ref());
    // The first sum is that of the plain files.
    let mut all = of_sum(clusters, position.unwrap_or(0), clock).into_iter();
    all.find(|summary| summary.name == name)
}

/// Each member knows the total and its own consumers, so their lists are joined.
fn of_sum(clusters: &Clusters, position: usize, clock: Clock) -> Vec<Summary> {
    let sum = &clusters.sums[position];
    let mut joined = Vec::<(Budget, Summary, BTreeSet<_>)>::new();
    for cluster in sum.members.iter().map(|member| &clusters.all[*member]) {
        let mut readings = cluster.readings.iter();
        let reading = readings.find(|reading| reading.sum == Some(position));
        let budgets = reading.map_or(&[][..], |reading| &reading.budgets);
        cluster.view(&clusters.shared, budgets, |view| {
            for budget in view.all::<Budget>(&kinds::BUDGET, "") {
                let definition = Budget {
                    elsewhere: None,
                    ..budget.spec().clone()
                };
                let summary = Summary::of(view, budget, clock);
                let is_the_same = |(other, known, _): &&mut (Budget, Summary, _)| {
                    known.name == summary.name && *other == definition
                };
                match joined.iter_mut().find(is_the_same) {
                    Some((_, known, listed)) => join(known, summary, listed, sum, view),
                    None => {
                        let consumers = summary.consumers.iter();
                        let listed = consumers.map(|each| sum.key_of(&view.scale_target(&each.id)));
                        let listed = listed.collect();
                        joined.push((definition, summary, listed));
                    }
                }
            }
        });
    }
    joined.into_iter().map(|(_, summary, _)| summary).collect()
}

fn join(
    known: &mut Summary,
    mut other: Summary,
    listed: &mut BTreeSet<ConsumerKey>,
    sum: &Sum,
    view: &View,
) {
    let mut consumers = std::mem::take(&mut known.consumers);
    let is_new = |each: &Consumer| listed.insert(sum.key_of(&view.scale_target(&each.id)));
    consumers.extend(
        std::mem::take(&mut other.consumers)
            .into_iter()
            .filter(is_new),
    );
    consumers.sort_by_key(|consumer| Reverse(consumer.demand));
    let mut uncounted = [
        std::mem::take(&mut known.uncounted),
        std::mem::take(&mut other.uncounted),
    ]
    .concat();
    uncounted.sort();
    uncounted.dedup();
    // A member that claims nothing carries no total.
    if other.claimed > known.claimed {
        *known = other;
    }
    (known.consumers, known.uncounted) = (consumers, uncounted);
}

/// Those that end first come first.
pub fn exemptions(sources: &[LoadedSource], clock: Clock) -> Vec<Exemption> {
    let mut by_cluster = BTreeMap::<_, Vec<_>>::new();
    for source in sources {
        if !source.context && source.certainty != Certainty::SwitchedOn {
            let objects = by_cluster
                .entry((source.cluster.clone(), source.root_name()))
                .or_default();
            objects.extend(source.objects.iter().cloned());
        }
    }
    let mut all = Vec::new();
    for ((group, root), objects) in by_cluster {
        if objects
            .iter()
            .any(|object| object.meta.declared.ignore.is_some())
        {
            all.extend(exemptions::all(
                &Index::from_iter(objects),
                group.or(root).as_ref(),
                clock,
            ));
        }
    }
    all.sort_by_key(Exemption::order);
    all
}
