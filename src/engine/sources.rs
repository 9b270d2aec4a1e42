//! Checks every cluster of a repository.

use foldhash::HashSet;

use super::certainty;
use super::checker::Checker;
use super::results::Results;
use super::scope::Scope;
use crate::clusters::sums::why_not_added_up;
use crate::clusters::{self, Cluster, Clusters};
use crate::index::{Index, View};
use crate::model::loaded::LoadedSource;
use crate::model::object::{Object, Spec};
use crate::model::omitted_namespaces;
use crate::rules::checks::budget_exceeded;
use crate::rules::finding::{Finding, Unchecked};

fn is_budget(object: &Object) -> bool {
    matches!(object.spec, Spec::Budget(_))
}

impl Checker<'_> {
    pub fn check_sources(&self, sources: &[LoadedSource]) -> Results {
        let mut results = match clusters::only_plain_files(sources) {
            Some(objects) => self.check_scope(&Scope {
                sources,
                ..Scope::of(&objects)
            }),
            None => self.check_clusters(&Clusters::of(sources), sources),
        };
        certainty::drop_less_certain_copies(&mut results, sources);
        if sources.iter().any(|source| source.context) {
            results.retain(|object| {
                LoadedSource::of(object, sources).is_some_and(|source| !source.context)
            });
        }
        results
    }

    fn check_clusters(&self, clusters: &Clusters, sources: &[LoadedSource]) -> Results {
        let shared = View::of(&clusters.shared);
        let mut results = Results::default();
        for cluster in &clusters.all {
            results = results.merge(self.check_cluster(cluster, &shared, sources));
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
        results.merge(self.check_budgets(clusters, sources))
    }

    /// Checks everything but the budgets themselves. Each further reading of those adds only the faults that no earlier one shows.
    fn check_cluster(&self, cluster: &Cluster, shared: &View, sources: &[LoadedSource]) -> Results {
        let below = shared.with(&cluster.layer);
        let mut results = Results::default();
        for (position, reading) in cluster.readings.iter().enumerate() {
            if position > 0 && reading.budgets.is_empty() && cluster.readings[0].budgets.is_empty()
            {
                continue;
            }
            let mut found = self.check_scope(&Scope {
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
        certainty::soften_guesses(&mut results.findings, &cluster.guessed);
        results
    }

    /// A budget may name consumers in any root, so each is checked against all of them.
    fn check_budgets(&self, clusters: &Clusters, sources: &[LoadedSource]) -> Results {
        let mut all = clusters.own_objects.concat();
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
            results = results.merge(self.check_scope(&scope));
        }
        results
    }
}
