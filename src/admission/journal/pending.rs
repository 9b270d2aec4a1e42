//! What the journal's pending writes may make of the cluster. Each may be stored or not, and a write must pass either way.
//!
//! The pending writes around the written object are tried in every combination. Those further away matter only to totals,
//! so each scale target there counts at the most that it can come to.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

use super::contents::Journal;
use crate::admission::panics::contained;
use crate::admission::request::write::Write;
use crate::index::reserved::{Growth, Reserved};
use crate::index::{Index, View};
use crate::model::budget::Demand;
use crate::model::id::Id;
use crate::model::kept::Names;
use crate::model::object::{Object, Typed};
use crate::model::workload::Workload;

/// The most combinations that are tried for one write: five pending neighbours.
const MOST_OUTCOMES: usize = 32;

#[derive(Default)]
pub struct Pending {
    /// The differing pending versions of each object, oldest first.
    versions: HashMap<Id, Vec<Arc<Object>>>,
    /// The cluster if each object's newest pending write is stored.
    newest: Index,
    /// The objects with pending writes that bear on each scale target.
    objects_of: HashMap<Id, BTreeSet<Id>>,
    /// The scale targets that each of those objects bears on.
    targets_of: HashMap<Id, BTreeSet<Id>>,
    growth: Arc<HashMap<Id, Growth>>,
    /// The stored objects that lack a number which a pending write needs, each with the names that it needs.
    pub lacking: Vec<(Id, Names)>,
}

/// The pending writes as one write must take them.
pub struct PendingNeighbours {
    /// The other objects around it that have pending writes.
    pub objects: BTreeSet<Id>,
    /// What may become of those, as layers over the cache. In the first, the newest write of each is stored.
    pub outcomes: Vec<Index>,
    /// Whether there are more combinations than `outcomes` holds.
    pub is_truncated: bool,
    /// What the pending writes further away hold.
    pub reserved: Reserved,
}

impl Pending {
    pub fn of(journal: &Journal, cache: &View) -> Pending {
        let mut pending = Pending::default();
        for write in &journal.pending {
            // A bug that one entry sets off must not fail every round until that lapses.
            contained(|| pending.add(cache, &write.object));
        }
        pending
    }

    pub fn add(&mut self, cache: &View, object: &Arc<Object>) {
        let id = &object.meta.id;
        let versions = self.versions.entry(id.clone()).or_default();
        versions.retain(|other| other != object);
        versions.push(object.clone());
        self.newest.insert(object.clone());

        let newest = cache.with(&self.newest);
        let targets = self.targets_of.entry(id.clone()).or_default();
        for version in std::iter::once(object).chain(cache.object(id)) {
            targets.extend(cache.targets_affected_by(version));
            targets.extend(newest.targets_affected_by(version));
        }
        self.lacking
            .extend(newest.lacking(targets.iter().cloned(), cache));
        for target in targets.clone() {
            let objects = self.objects_of.entry(target.clone()).or_default();
            objects.insert(id.clone());
            // The claims may come from a Rollout's Deployment or from a ConfigMap, which may be pending too.
            let mut sources = newest.scale_target(&target).config_maps();
            sources.extend(template_source(object).cloned());
            for source in sources
                .into_iter()
                .filter(|source| self.versions.contains_key(source))
            {
                objects.insert(source.clone());
                self.targets_of
                    .entry(source)
                    .or_default()
                    .insert(target.clone());
            }
            let mut growth = Growth::default();
            for outcome in self.outcomes(&self.objects_of[&target]) {
                growth.include(&target, cache, &cache.with(&outcome));
            }
            Arc::make_mut(&mut self.growth).insert(target, growth);
        }
    }

    pub fn around(&self, cache: &View, write: &Write) -> PendingNeighbours {
        let mut next = if self.versions.is_empty() {
            Vec::new()
        } else {
            self.targets_near(cache, write)
        };
        // A pending write that moves an autoscaler ties two scale targets together.
        let mut targets = BTreeSet::new();
        let mut objects = BTreeSet::new();
        while let Some(target) = next.pop() {
            for id in self.objects_of.get(&target).into_iter().flatten() {
                if objects.insert(id.clone()) {
                    next.extend(self.targets_of[id].iter().cloned());
                }
            }
            targets.insert(target);
        }
        objects.extend(
            write
                .new
                .config_maps()
                .into_iter()
                .filter(|id| self.versions.contains_key(id)),
        );
        // If this write is stored, another pending write of the same object is either replaced by it or lost.
        objects.remove(write.id());
        PendingNeighbours {
            outcomes: self.outcomes(&objects),
            is_truncated: self.count_outcomes(&objects) > MOST_OUTCOMES,
            objects,
            reserved: self.reserved_except(targets),
        }
    }

    /// What the pending writes of all other scale targets hold.
    pub fn reserved_except(&self, targets: BTreeSet<Id>) -> Reserved {
        Reserved {
            by_target: self.growth.clone(),
            except: targets,
            planned: Vec::new(),
        }
    }

    /// The cluster if each object's newest pending write is stored, as a layer over the cache.
    pub fn newest_layer(&self) -> &Index {
        &self.newest
    }

    /// The newest pending version of each object.
    pub fn newest(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.newest.objects()
    }

    /// Whether the pending writes of the object `id` have a part in raising a budget's total.
    pub fn raises_a_total(&self, id: &Id) -> bool {
        let targets = self.targets_of.get(id).into_iter().flatten();
        let mut growths = targets.filter_map(|target| self.growth.get(target));
        growths.any(|growth| {
            growth
                .budgets
                .values()
                .any(|added| *added != Demand::default())
        })
    }

    /// The objects whose pending writes would lower a consumer's demand on the budget of this name.
    pub fn making_room_in(&self, budget: &str, cache: &View) -> BTreeSet<Id> {
        let newest = cache.with(&self.newest);
        let lowered = self.objects_of.iter().filter(|(target, _)| {
            let freed = cache
                .demand(budget, target)
                .growth_from(newest.demand(budget, target));
            freed.most > 0 || freed.least > 0
        });
        lowered.flat_map(|(_, objects)| objects).cloned().collect()
    }

    /// The objects with pending writes that bear on `target`.
    pub fn objects_of(&self, target: &Id) -> impl Iterator<Item = &Id> {
        self.objects_of.get(target).into_iter().flatten()
    }

    fn targets_near(&self, cache: &View, write: &Write) -> Vec<Id> {
        let written = Index::with_only(write.id(), Some(&write.new));
        let mut targets = Vec::from_iter(cache.with(&written).targets_near(&write.new));
        targets.extend(
            cache
                .with(&self.newest)
                .with(&written)
                .targets_near(&write.new),
        );
        targets.extend(write.old.as_ref().map(|old| old.checked_under().clone()));
        targets.extend(template_source(&write.new).cloned());
        for config_map in write.new.config_maps() {
            targets.extend(
                self.targets_of
                    .get(&config_map)
                    .into_iter()
                    .flatten()
                    .cloned(),
            );
        }
        targets
    }

    fn count_outcomes(&self, objects: &BTreeSet<Id>) -> usize {
        objects
            .iter()
            .map(|id| self.versions[id].len() + 1)
            .fold(1, usize::saturating_mul)
    }

    /// Every way in which the pending writes of `objects` can end. If there are too many, only "all are stored" and "none is".
    fn outcomes(&self, objects: &BTreeSet<Id>) -> Vec<Index> {
        if self.count_outcomes(objects) > MOST_OUTCOMES {
            let all_stored = objects
                .iter()
                .filter_map(|id| self.newest.get(id))
                .cloned()
                .collect();
            return vec![all_stored, Index::default()];
        }
        let mut combinations = vec![Vec::new()];
        for id in objects {
            let mut longer = Vec::new();
            for combination in combinations {
                for version in self.versions[id].iter().rev() {
                    longer.push([&combination[..], &[version]].concat());
                }
                longer.push(combination);
            }
            combinations = longer;
        }
        combinations
            .into_iter()
            .map(|stored| stored.into_iter().cloned().collect())
            .collect()
    }
}

/// The workload that a Rollout's `workloadRef` names.
fn template_source(object: &Arc<Object>) -> Option<&Id> {
    Typed::<Workload>::of(object)?
        .spec()
        .template_from
        .as_deref()
}
