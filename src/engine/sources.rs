//! Checks everything that `lint` has read: the plain files together, and each root with those as context.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashSet;

use super::certainty;
use super::checker::Checker;
use super::neighbours::Neighbours;
use super::results::Results;
use super::root_groups::{Grouped, RootGroup};
use super::scope::Scope;
use crate::index::{Index, View};
use crate::model::Replicas;
use crate::model::budget::Budget;
use crate::model::loaded::{Certainty, LoadedSource};
use crate::model::object::{Object, Spec, Typed};
use crate::model::omitted_namespaces;
use crate::model::referenced::KafkaTopic;
use crate::rules::checks::budget_exceeded;
use crate::rules::finding::Unchecked;
use crate::text::Text;

fn is_budget(object: &Object) -> bool {
    matches!(object.spec, Spec::Budget(_))
}

/// Visits each set of objects whose use of a budget is added up, with its name: the plain files, then each root or group with those.
pub fn for_each_cluster(sources: &[LoadedSource], mut visit: impl FnMut(&str, &View)) {
    let grouped = Grouped::of(sources);
    let shared: Index = budgets_of_roots(&grouped.groups)
        .into_iter()
        .chain(grouped.plain)
        .collect();
    let shared = View::of(&shared);
    visit("", &shared);
    for mut group in grouped.groups {
        omitted_namespaces::pair(&mut group.objects);
        visit(&group.name, &shared.with(&Index::from_iter(group.objects)));
    }
}

impl Checker<'_> {
    pub fn check_sources(&self, sources: &[LoadedSource]) -> Results {
        let grouped = Grouped::of(sources);
        let mut results = if grouped.groups.is_empty() {
            self.check_scope(&Scope {
                sources,
                ..Scope::of(&grouped.plain)
            })
        } else {
            self.check_groups(&grouped, sources)
                .merge(self.check_budgets(&grouped, sources))
        };
        certainty::drop_less_certain_copies(&mut results, sources);
        if sources.iter().any(|source| source.context) {
            results.retain(|object| {
                object
                    .meta
                    .origin
                    .0
                    .is_some_and(|origin| !sources[origin.source as usize].context)
            });
        }
        results
    }

    /// Checks everything but the budgets themselves.
    fn check_groups(&self, grouped: &Grouped, sources: &[LoadedSource]) -> Results {
        let budgets = budgets_of_roots(&grouped.groups);
        let topics = topics_of_roots(&grouped.groups);
        let shared: Index = budgets
            .iter()
            .chain(topics)
            .chain(&grouped.plain)
            .cloned()
            .collect();
        let shared = View::of(&shared);
        let neighbours = Neighbours::of(grouped);

        let mut results = Results::default();
        let mut borrowed = HashSet::default();
        let mut claiming_roots = BTreeMap::<&Text, BTreeSet<&Text>>::new();
        for (position, group) in grouped.groups.iter().enumerate() {
            let mut objects = neighbours.of_group(position);
            if group.certainty != Certainty::SwitchedOn {
                borrowed.extend(objects.iter().map(Arc::as_ptr).map(<*const _>::addr));
            }
            objects.extend(group.objects.iter().cloned());
            omitted_namespaces::pair(&mut objects);
            let hidden = neighbours.hidden_from(position);
            let below = shared.with(&hidden);
            let scope = Scope {
                name: &group.name,
                below: Some(&below),
                objects: &objects,
                sources,
                skip: &is_budget,
            };
            let mut found = self.check_scope(&scope);
            certainty::soften_guesses(&mut found.findings, &neighbours.guessed_for(position));
            results = results.merge(found);
            for budget in shared_budgets_claimed(group, &objects, &shared, &budgets) {
                claiming_roots
                    .entry(budget)
                    .or_default()
                    .insert(&group.name);
            }
        }

        // What a root has borrowed was checked there. All else is checked here, whatever the roots define.
        let lent: Index = neighbours.of_plain(&grouped.plain).into_iter().collect();
        let was_borrowed = |object: &Object| borrowed.contains(&std::ptr::from_ref(object).addr());
        results = results.merge(self.check_scope(&Scope {
            name: "",
            below: Some(&shared.with(&lent)),
            objects: &grouped.plain,
            sources,
            skip: &|object| is_budget(object) || was_borrowed(object),
        }));

        for (name, roots) in claiming_roots {
            if roots.len() > 1
                && let Some(budget) = shared.budget(name)
            {
                results.unchecked.push(spans_roots(budget, roots.len()));
            }
        }
        results
    }

    /// A budget may name consumers in any root, so each is checked against all of them.
    fn check_budgets(&self, grouped: &Grouped, sources: &[LoadedSource]) -> Results {
        let mut all: Vec<_> = grouped.sets().flatten().cloned().collect();
        omitted_namespaces::pair(&mut all);
        let everything: Index = all.into_iter().collect();
        let everything = View::of(&everything);
        let mut results = Results::default();
        for objects in grouped.sets() {
            let budgets: Vec<_> = objects
                .iter()
                .filter(|object| is_budget(object))
                .cloned()
                .collect();
            let scope = Scope {
                below: Some(&everything),
                sources,
                ..Scope::of(&budgets)
            };
            results = results.merge(self.check_scope(&scope));
        }
        results
    }
}

/// The budgets that the roots define, smallest first. Of several with one name, an index keeps the last, so a root that has
/// none of its own gets the largest. That cannot give a false error.
fn budgets_of_roots(groups: &[RootGroup]) -> Vec<Arc<Object>> {
    let objects = groups
        .iter()
        .filter(|group| group.lends())
        .flat_map(|group| &group.objects);
    let mut budgets: Vec<_> = objects.filter_map(Typed::<Budget>::of).collect();
    budgets.sort_by_key(|budget| (budget.claimable(), budget.available()));
    budgets.iter().map(|budget| budget.object.clone()).collect()
}

/// A topic is often deployed with its Kafka cluster, and not with its consumers. As with budgets, the largest comes last.
fn topics_of_roots<'a>(groups: &'a [RootGroup]) -> impl Iterator<Item = &'a Arc<Object>> {
    let lending = groups.iter().filter(|group| group.lends());
    let objects = lending.flat_map(|group| &group.objects);
    let mut topics: Vec<_> = objects.filter_map(Typed::<KafkaTopic>::of).collect();
    topics.sort_by_key(|topic| topic.partitions.unwrap_or(Replicas::MAX));
    topics.into_iter().map(|topic| topic.object)
}

/// The names of the budgets that a root's workloads claim, and that other roots may claim too.
/// `objects` are the root's own with its neighbours.
fn shared_budgets_claimed<'a>(
    root: &RootGroup,
    objects: &[Arc<Object>],
    shared: &View<'a>,
    budgets_of_roots: &[Arc<Object>],
) -> Vec<&'a Text> {
    if !root.lends() {
        return Vec::new();
    }
    let layer: Index = objects.iter().cloned().collect();
    let view = shared.with(&layer);
    let mut names = Vec::new();
    for workload in root.objects.iter().filter(|object| object.is_scalable()) {
        for name in view.budgets_claimed(&view.scale_target(&workload.meta.id)) {
            let Some(budget) = shared.budget(name) else {
                continue;
            };
            // Where several roots define the budget, each of them means its own.
            let definitions = budgets_of_roots
                .iter()
                .filter(|other| other.meta.id == *budget.id());
            if layer.get(budget.id()).is_none() || definitions.count() == 1 {
                names.push(&budget.id().name);
            }
        }
    }
    names
}

fn spans_roots(budget: Typed<Budget>, roots: usize) -> Unchecked {
    let reason = format!(
        "the consumers of {} span {roots} roots, so each root is checked alone; \
         to sum them, group the roots under `clusters` in the policy",
        budget.id().name
    );
    Unchecked {
        rule: budget_exceeded::RULE.id.clone(),
        object: budget.object.clone(),
        reason: reason.into(),
        needs_cluster: false,
    }
}
