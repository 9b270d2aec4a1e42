//! Adds up what several clusters draw from one budget. Each is still checked alone, against a budget that carries the others' demand.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::budget_definitions::BudgetDefinitions;
use super::cluster::{BudgetReading, Cluster};
use super::groups::RootGroup;
use super::sums::{ConsumerKey, Sum, source_of};
use crate::index::{Index, ScaleTarget, View};
use crate::model::budget::{Draw, Elsewhere};
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::loaded::LoadedSource;
use crate::model::object::{Object, Spec, targets_of};
use crate::text::Text;

pub fn budgets_claimed(cluster: &Cluster, shared: &Index) -> BTreeSet<Text> {
    cluster.view(shared, &[], |view| {
        let targets = targets_of(&cluster.objects).into_iter();
        let names = targets.flat_map(|id| view.budgets_claimed(&view.scale_target(id)));
        names.cloned().collect()
    })
}

fn own_definition<'a>(cluster: &'a Cluster, name: &Text) -> Option<&'a Arc<Object>> {
    let id = kinds::BUDGET.id("", name);
    cluster.objects.iter().rfind(|object| object.meta.id == id)
}

pub struct AddingUp<'a> {
    pub clusters: &'a [Cluster],
    pub shared: &'a Index,
    pub definitions: &'a BudgetDefinitions<'a>,
    pub sources: &'a [LoadedSource],
}

impl AddingUp<'_> {
    /// The readings that the sum at `position` gives, each with the position of its cluster.
    pub fn readings(&self, sums: &[Sum], position: usize) -> Vec<(usize, BudgetReading)> {
        let sum = &sums[position];
        let mut claimants = BTreeMap::<_, Vec<_>>::new();
        for member in &sum.members {
            for name in &self.clusters[*member].claimed {
                claimants.entry(name).or_default().push(*member);
            }
        }

        let mut replaced = BTreeMap::<usize, Vec<Arc<Object>>>::new();
        let mut rivals = Vec::new();
        for (name, claimants) in claimants {
            let candidates = self.definitions.candidates(name, &sum.members);
            let lent = candidates.first().map(|largest| largest.budget.object);
            let mut sharing = Vec::new();
            for member in claimants {
                match (own_definition(&self.clusters[member], name), lent) {
                    // A root with a definition of its own that differs means another database.
                    (Some(own), Some(lent)) if !sum.counts_copies && own.spec != lent.spec => {}
                    (Some(budget), _) | (None, Some(budget)) => sharing.push((member, budget)),
                    (None, None) => {}
                }
            }
            for ((member, budget), elsewhere) in sharing.iter().zip(self.elsewhere(sum, &sharing)) {
                let is_own = own_definition(&self.clusters[*member], name).is_some();
                let is_shared = self.shared.get(&budget.meta.id) == Some(*budget);
                if elsewhere.is_some() || !(is_own || is_shared) {
                    let budgets = replaced.entry(*member).or_default();
                    budgets.push(carrying(budget, &elsewhere));
                }
                if is_own {
                    continue;
                }
                for rival in candidates.iter().skip(1) {
                    let doubt = format!(
                        "this uses the definition of {name} in {}; {} has a larger one, and either may apply",
                        rival.place, candidates[0].place
                    );
                    let reading = BudgetReading {
                        sum: None,
                        budgets: vec![carrying(rival.budget.object, &elsewhere)],
                        doubt: Some(doubt),
                    };
                    rivals.push((*member, reading));
                }
            }
        }

        let reading_of = |member: &usize| {
            let reading = BudgetReading {
                sum: Some(position),
                budgets: replaced.remove(member).unwrap_or_default(),
                doubt: sum.doubt.map(String::from),
            };
            (*member, reading)
        };
        sum.members.iter().map(reading_of).chain(rivals).collect()
    }

    /// For each of the clusters in `sharing`, which has each with its definition of one budget, what the others draw from that.
    fn elsewhere(&self, sum: &Sum, sharing: &[(usize, &Arc<Object>)]) -> Vec<Option<Elsewhere>> {
        if sharing.len() < 2 {
            return vec![None; sharing.len()];
        }
        let mut largest = BTreeMap::<ConsumerKey, (Id, Draw)>::new();
        let mut seen_by_each = Vec::new();
        for (member, budget) in sharing {
            let cluster = &self.clusters[*member];
            let own = targets_of(&cluster.objects);
            let name = &budget.meta.id.name;
            let mut seen = Vec::new();
            cluster.view(self.shared, &[Arc::clone(budget)], |view: &View| {
                for id in view.consumers(name) {
                    let Some(draw) = view.draw(name, &id) else {
                        continue;
                    };
                    let consumer = view.scale_target(&id);
                    let key = sum.key_of(&consumer);
                    let is_larger = |(_, known): &(Id, Draw)| draw.demand.most > known.demand.most;
                    if own.contains(&id) && largest.get(&key).is_none_or(is_larger) {
                        largest.insert(key.clone(), (self.named_with_its_root(&consumer), draw));
                    }
                    seen.push(key);
                }
            });
            seen_by_each.push(seen);
        }
        // Two roots may have one name, and both must count.
        let mut counts = BTreeMap::<Id, usize>::new();
        for (id, _) in largest.values_mut() {
            let count = counts.entry(id.clone()).or_default();
            *count += 1;
            if *count > 1 {
                id.name = format!("{} ({count})", id.name).into();
            }
        }
        let all = Arc::new(BTreeMap::from_iter(largest.values().cloned()));
        let apart_from = |seen: Vec<ConsumerKey>| {
            let counted_here = seen.iter().filter_map(|key| largest.get(key));
            Some(Elsewhere {
                all: all.clone(),
                counted_here: counted_here.map(|(id, _)| id.clone()).collect(),
            })
        };
        seen_by_each.into_iter().map(apart_from).collect()
    }

    /// `api in overlays/us`, which no object can be called.
    fn named_with_its_root(&self, consumer: &ScaleTarget) -> Id {
        let source = source_of(consumer).map(|position| &self.sources[position as usize]);
        let root = source.and_then(|source| source.root_name());
        Id {
            name: format!(
                "{} in {}",
                consumer.id.name,
                root.as_deref().unwrap_or("a plain file")
            )
            .into(),
            ..consumer.id.clone()
        }
    }

    pub fn spread_budgets(&self, sums: &[Sum], groups: &[RootGroup]) -> BTreeMap<Text, usize> {
        let mut counts = BTreeMap::<Text, usize>::new();
        for sum in sums.iter().filter(|sum| !sum.is_part_of_another) {
            let mut names = BTreeSet::new();
            for member in &sum.members {
                // Where several roots define the budget, each of them means its own.
                let is_shared = |name: &&Text| {
                    self.definitions.count(name) == 1
                        || own_definition(&self.clusters[*member], name).is_none()
                };
                if groups.get(*member).is_some_and(RootGroup::lends) {
                    names.extend(self.clusters[*member].claimed.iter().filter(is_shared));
                }
            }
            for name in names {
                *counts.entry(name.clone()).or_default() += 1;
            }
        }
        counts.retain(|name, count| *count > 1 && self.definitions.count(name) > 0);
        counts
    }
}

fn carrying(budget: &Arc<Object>, elsewhere: &Option<Elsewhere>) -> Arc<Object> {
    let mut object = Object::clone(budget);
    if let Spec::Budget(budget) = &mut object.spec {
        budget.elsewhere = elsewhere.clone();
    }
    Arc::new(object)
}
