//! Each cluster before and after a change, and the writes that would take it from one to the other.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;

use crate::admission::decide::states::States;
use crate::admission::request::write::Write;
use crate::engine::Checker;
use crate::index::View;
use crate::model::budget::RemovedClaim;
use crate::model::id::Id;
use crate::model::loaded::LoadedSource;
use crate::model::object::Object;
use crate::repository::clusters::{BudgetReading, Cluster, Clusters};

pub struct Pairs<'a> {
    pub before: &'a Clusters,
    pub after: &'a Clusters,
    /// For each later cluster, the earlier one. `None` for a new region of a group.
    pub counterparts: Vec<Option<&'a Cluster>>,
    /// What differs among the objects that every cluster can read.
    shared_changes: BTreeSet<&'a Id>,
}

/// One cluster's change, as the webhook would be given it in one release.
pub struct Release<'a> {
    pub before: &'a View<'a>,
    pub after: &'a View<'a>,
    pub writes: Vec<Write>,
    pub deleted: Vec<Arc<Object>>,
}

pub struct Removal {
    pub claim: RemovedClaim,
    /// The workload that had it, or the object that took it away.
    pub object: Arc<Object>,
    /// Whether the webhook would go on counting it for a while.
    pub still_counts: bool,
}

impl<'a> Pairs<'a> {
    /// The earlier clusters have the names of the later ones.
    pub fn of(before: &'a Clusters, after: &'a Clusters) -> Pairs<'a> {
        let mut by_name = before
            .all
            .iter()
            .rev()
            .into_group_map_by(|cluster| &cluster.name);
        let counterpart = |cluster: &Cluster| by_name.get_mut(&cluster.name)?.pop();
        let ids = before.shared.ids().chain(after.shared.ids());
        Pairs {
            before,
            after,
            counterparts: after.all.iter().map(counterpart).collect(),
            shared_changes: ids
                .filter(|id| before.shared.get(id) != after.shared.get(id))
                .collect(),
        }
    }

    /// Calls `judge` with the change of the later cluster at `position`, under one reading of its budgets.
    pub fn release<T>(
        &self,
        position: usize,
        reading: Option<&BudgetReading>,
        judge: impl FnOnce(&Release) -> T,
    ) -> T {
        let (new, old) = (&self.after.all[position], self.counterparts[position]);
        let new_budgets = reading.map_or(&[][..], |it| &it.budgets);
        let old_budgets = old
            .zip(reading)
            .map_or(&[][..], |(old, it)| self.same_reading(old, it));
        let mut ids = self.shared_changes.clone();
        for cluster in old.into_iter().chain([new]) {
            ids.extend(
                cluster
                    .objects
                    .iter()
                    .map(|it| &it.meta.id)
                    .chain(cluster.layer.ids()),
            );
        }
        ids.extend(new_budgets.iter().chain(old_budgets).map(|it| &it.meta.id));

        let from = |before: &View| {
            new.view(&self.after.shared, new_budgets, |after| {
                let (mut writes, mut deleted) = (Vec::new(), Vec::new());
                for id in ids {
                    match (before.object(id), after.object(id)) {
                        (old, new) if old == new => {}
                        (old, Some(new)) => writes.push(Write::proposed(old.cloned(), new.clone())),
                        (old, None) => deleted.extend(old.cloned()),
                    }
                }
                judge(&Release {
                    before,
                    after,
                    writes,
                    deleted,
                })
            })
        };
        match old {
            Some(old) => old.view(&self.before.shared, old_budgets, from),
            None => from(&View::of(&self.before.shared)),
        }
    }

    fn same_reading(&self, old: &'a Cluster, new: &BudgetReading) -> &'a [Arc<Object>] {
        let key = |reading: &BudgetReading, clusters: &'a Clusters| {
            (
                reading.sum.map(|sum| &clusters.sums[sum].name),
                reading.doubt.clone(),
            )
        };
        let same = old
            .readings
            .iter()
            .find(|it| key(it, self.before) == key(new, self.after));
        same.or(old.readings.first()).map_or(&[], |it| &it.budgets)
    }

    pub fn removed_claims(&self, checker: Checker) -> Vec<Removal> {
        let mut all = Vec::new();
        for (position, cluster) in self.after.all.iter().enumerate() {
            let is_the_same =
                self.counterparts[position].is_none_or(|old| old.objects == cluster.objects);
            if is_the_same && self.shared_changes.is_empty() {
                continue;
            }
            self.release(position, cluster.readings.first(), |release| {
                let states = States::of(checker, release.before, &release.writes, &release.deleted);
                for (claim, by) in &states.removed_claims {
                    let object = release.after.object(&claim.consumer).unwrap_or(by);
                    all.push(Removal {
                        still_counts: states.still_counted.iter().any(|(it, _)| it == claim)
                            && release.after.object(&claim.consumer).is_some(),
                        object: object.clone(),
                        claim: claim.clone(),
                    });
                }
            });
        }
        // Every cluster sees the plain files.
        let key = |it: &Removal| (it.object.meta.origin.0, it.claim.budget.clone());
        all.into_iter().unique_by(key).collect()
    }
}

impl Removal {
    pub fn source<'s>(&self, sources: &'s mut [LoadedSource]) -> Option<&'s mut LoadedSource> {
        sources.get_mut(self.object.meta.origin.0?.source as usize)
    }
}
