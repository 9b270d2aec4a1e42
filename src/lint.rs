//! Checks every cluster of a repository.

use foldhash::HashSet;

use crate::engine::results::Results;
use crate::engine::scope::Scope;
use crate::engine::{Checker, certainty};
use crate::index::{Index, View};
use crate::model::loaded::LoadedSource;
use crate::model::object::{Object, Spec};
use crate::model::omitted_namespaces;
use crate::repository::clusters::sums::why_not_added_up;
use crate::repository::clusters::{self, Borrowed, Cluster, Clusters};
use crate::rules::checks::budget_exceeded;
use crate::rules::finding::{Finding, Unchecked};

fn is_budget(object: &Object) -> bool {
    matches!(object.spec, Spec::Budget(_))
}

pub fn check(checker: Checker, sources: &[LoadedSource]) -> Results {
    let mut results = match clusters::only_plain_files(sources) {
        Some(objects) => checker.check_scope(&Scope {
            sources,
            ..Scope::of(&objects)
        }),
        None => check_clusters(checker, &Clusters::of(sources), sources),
    };
    certainty::drop_less_certain_copies(&mut results, sources);
    if sources.iter().any(|source| source.context) {
        results.retain(|object| {
            LoadedSource::of(object, sources).is_some_and(|source| !source.context)
        });
    }
    results
}

fn check_clusters(checker: Checker, clusters: &Clusters, sources: &[LoadedSource]) -> Results {
    let shared = View::of(&clusters.shared);
    let mut results = Results::default();
    for cluster in &clusters.all {
        results = results.merge(check_cluster(checker, cluster, &shared, sources));
    }
    for (name, places) in &clusters.spread_budgets {
        results
            .unchecked
            .extend(shared.budget(name).map(|budget| Unchecked {
                rule: budget_exceeded::RULE.id.clone(),
                object: budget.object.clone(),
                reason: why_not_added_up(name, *places).into(),
                needs_cluster: false,
            }));
    }
    results.merge(check_budgets(checker, clusters, sources))
}

/// Checks everything but the budgets themselves. Each further reading of those adds only the faults that no earlier one shows.
fn check_cluster(
    checker: Checker,
    cluster: &Cluster,
    shared: &View,
    sources: &[LoadedSource],
) -> Results {
    let below = shared.with(&cluster.layer);
    let mut results = Results::default();
    for (position, reading) in cluster.readings.iter().enumerate() {
        if position > 0 && reading.budgets.is_empty() && cluster.readings[0].budgets.is_empty() {
            continue;
        }
        let mut found = checker.check_scope(&Scope {
            name: &cluster.name,
            below: Some(&below),
            objects: &cluster.objects_with(&reading.budgets),
            sources,
            skip: &|object| is_budget(object) || !cluster.checks(object),
        });
        if position > 0 {
            let exempted = results.exempted.iter().map(|(finding, _)| finding);
            let known = results.to_tolerate().chain(exempted);
            let known: HashSet<_> = known.map(Finding::identity).collect();
            found.retain_findings(|finding| !known.contains(&finding.identity()));
            found.unchecked.clear();
        }
        if let Some(doubt) = &reading.doubt {
            for finding in &mut found.findings {
                certainty::only_warn(finding, doubt);
            }
        }
        results = results.merge(found);
    }
    soften_guesses(&mut results.findings, &cluster.borrowed);
    results
}

/// A budget may name consumers in any root, so each is checked against all of them.
fn check_budgets(checker: Checker, clusters: &Clusters, sources: &[LoadedSource]) -> Results {
    let mut all = clusters.own_objects.concat();
    if !all.iter().any(|object| is_budget(object)) {
        return Results::default();
    }
    omitted_namespaces::pair(&mut all);
    let everything: Index = all.into_iter().collect();
    let everything = View::of(&everything);
    let mut results = Results::default();
    for objects in &clusters.own_objects {
        let budgets = objects.iter().filter(|object| is_budget(object));
        let budgets: Vec<_> = budgets.cloned().collect();
        let scope = Scope {
            below: Some(&everything),
            sources,
            ..Scope::of(&budgets)
        };
        results = results.merge(checker.check_scope(&scope));
    }
    results
}

/// What was borrowed from the nearest of several roots may not be what is deployed with this one.
fn soften_guesses(findings: &mut [Finding], borrowed: &[Borrowed]) {
    for finding in findings {
        let is_in_it = |each: &&Borrowed| {
            let mut origins = finding.fields().map(|field| field.object.meta.origin.0);
            !each.rivals.is_empty() && origins.any(|it| it == each.object.meta.origin.0)
        };
        if let Some(Borrowed { from, rivals, .. }) = borrowed.iter().find(is_in_it) {
            let reason = format!(
                "this uses the workload from {from}, the nearest root, but {} defines it too",
                rivals[0]
            );
            certainty::only_warn(finding, &reason);
        }
    }
}
