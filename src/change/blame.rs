//! Sorts the findings of two revisions into those that the change answers for, and those that it fixed. The webhook's comparison decides.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use rayon::prelude::*;

use super::pairs::{Pairs, Release, Removal};
use crate::admission::decide::blame::{Blame, Comparison, Proposal};
use crate::admission::decide::states::States;
use crate::engine::results::Results;
use crate::engine::{Checker, dedup};
use crate::lint;
use crate::model::id::Id;
use crate::model::loaded::LoadedSource;
use crate::policy::Mode;
use crate::policy::baseline::KnownFindings;
use crate::repository::clusters::Cluster;
use crate::rules::finding::{Downgrade, Finding};
use crate::text::Text;

/// The webhook gives a removed claim's room to nobody at first, so neither does this. `None` if there is no such claim.
pub fn with_claims_that_still_count(
    sources: &[LoadedSource],
    removals: &[Removal],
) -> Option<Vec<LoadedSource>> {
    let mut counting = removals.iter().filter(|it| it.still_counts).peekable();
    counting.peek()?;
    let mut sources = sources.to_vec();
    for removal in counting {
        removal
            .source(&mut sources)?
            .objects
            .push(removal.claim.to_object());
    }
    Some(sources)
}

fn all_of(results: &Results) -> impl Iterator<Item = &Finding> {
    results
        .to_tolerate()
        .chain(results.exempted.iter().map(|(it, _)| it))
}

/// Returns the later revision's results with only the new findings, and those of `old` that are gone.
pub fn split(
    checker: Checker,
    later: &[LoadedSource],
    pairs: &Pairs,
    mut old: Results,
) -> (Results, Results) {
    let mut results = lint::check(checker, later);
    let known = Known::of(&old, &pairs.after.all);
    let still_there: HashSet<_> = all_of(&results)
        .map(|it| (&it.root, it.identity()))
        .collect();
    let anywhere: HashSet<_> = still_there.iter().map(|(_, identity)| identity).collect();
    old.findings.retain(|finding| {
        let has_moved = known.has_left(finding) && anywhere.contains(&finding.identity());
        !has_moved && !still_there.contains(&(&finding.root, finding.identity()))
    });
    let fixed = Results {
        findings: old.findings,
        ..Results::default()
    };

    // A finding that an old one explains may itself be new.
    let mut findings = std::mem::take(&mut results.findings);
    findings.append(&mut results.redundant);
    findings.retain(|finding| finding.overspent.is_some() || !known.covers(finding));
    let by_name = pairs
        .after
        .all
        .iter()
        .enumerate()
        .into_group_map_by(|(_, it)| &it.name);
    let mut by_cluster = BTreeMap::<_, Vec<_>>::new();
    for finding in findings {
        let has_it = |cluster: &Cluster| {
            cluster
                .objects
                .iter()
                .any(|it| Arc::ptr_eq(it, &finding.at.object))
        };
        let named = by_name.get(&finding.root).map_or(&[][..], Vec::as_slice);
        let own = named
            .iter()
            .find(|(_, it)| named.len() == 1 || has_it(it))
            .or(named.first());
        by_cluster
            .entry(own.map(|(position, _)| *position))
            .or_default()
            .push(finding);
    }
    let each = by_cluster
        .into_par_iter()
        .flat_map_iter(|(position, findings)| {
            let Some(position) = position else {
                return findings;
            };
            let mut new = in_cluster(checker, pairs, position, findings);
            dedup::take_redundant(&mut new, &checker.policy.rules);
            new
        });
    results.findings = each.collect();
    (results, fixed)
}

/// The faults of the earlier revision.
struct Known {
    by_cluster: HashMap<Text, KnownFindings>,
    /// Those whose owners have left their cluster, and may have come to another.
    of_those_that_left: KnownFindings,
    owners: HashSet<(Text, Id)>,
}

impl Known {
    fn of(old: &Results, later: &[Cluster]) -> Known {
        let owners = later.iter().flat_map(|cluster| {
            let ids = cluster
                .objects
                .iter()
                .flat_map(|it| [&it.meta.id, it.checked_under()]);
            ids.map(|id| (cluster.name.clone(), id.clone()))
        });
        let mut known = Known {
            by_cluster: HashMap::default(),
            of_those_that_left: KnownFindings::default(),
            owners: owners.collect(),
        };
        for finding in all_of(old) {
            let (identity, magnitude) = finding.fault();
            if known.has_left(finding) && finding.downgraded != Some(Downgrade::Uncertain) {
                known.of_those_that_left.add(identity.clone(), magnitude);
            }
            known
                .by_cluster
                .entry(finding.root.clone())
                .or_default()
                .add(identity, magnitude);
        }
        known
    }

    fn has_left(&self, finding: &Finding) -> bool {
        !self
            .owners
            .contains(&(finding.root.clone(), finding.owner.clone()))
    }

    fn covers(&self, finding: &Finding) -> bool {
        let own = self.by_cluster.get(&finding.root);
        own.is_some_and(|it| it.covers(finding)) || self.of_those_that_left.covers(finding)
    }
}

/// A budget's breach is compared under the reading that gave it, which is the one with its total.
fn in_cluster(
    checker: Checker,
    pairs: &Pairs,
    position: usize,
    mut findings: Vec<Finding>,
) -> Vec<Finding> {
    let mut new = Vec::new();
    let readings = &pairs.after.all[position].readings;
    for reading in readings.iter().skip(1) {
        if findings.iter().any(|it| it.overspent.is_some()) {
            pairs.release(position, Some(reading), |release| {
                let is_its_own = |finding: &mut Finding| {
                    let breach = finding.overspent.as_deref();
                    !finding.is_error()
                        && breach
                            .is_some_and(|(limit, total)| release.after.total_on(limit) == *total)
                };
                new.extend(blame(
                    checker,
                    release,
                    findings.extract_if(.., is_its_own).collect(),
                ));
            });
        }
    }
    new.extend(pairs.release(position, readings.first(), |it| {
        blame(checker, it, findings)
    }));
    new
}

/// Of a budget's breach, only the findings of those who grew are kept. Any other finding here is one that the earlier revision
/// lacked. Where the webhook would not deny the change for it, as for a new LimitRange, it stays as a warning.
fn blame(checker: Checker, release: &Release, findings: Vec<Finding>) -> Vec<Finding> {
    let Release {
        before,
        after,
        writes,
        deleted,
    } = release;
    let states = States::of(checker, before, writes, deleted);
    let target = |finding: &Finding| {
        let object = finding.exemptable_on.first().unwrap_or(&finding.at.object);
        object.checked_under().clone()
    };
    let mut by_target = findings.into_iter().into_group_map_by(target);
    let targets = BTreeSet::from_iter(by_target.keys().cloned());
    let mut kept = Vec::new();
    for (effective, targets) in checker.by_policy(after, targets) {
        let mut findings = Vec::from_iter(
            targets
                .iter()
                .filter_map(|id| by_target.remove(id))
                .flatten(),
        );
        // Of an object that is defined twice, the definition that changed may not be the one that is seen here.
        if writes.is_empty() && deleted.is_empty() {
            kept.extend(findings.extract_if(.., |it| it.overspent.is_none()));
        }
        let ids = BTreeSet::from_iter(
            findings
                .iter()
                .flat_map(Finding::fields)
                .map(|it| it.id().clone()),
        );
        let proposal = Proposal {
            writes,
            deleted,
            own: ids.iter().collect(),
            rollback: None,
            manually_scaled: None,
        };
        let comparison = Comparison {
            checker,
            cluster: before,
            proposal: &proposal,
            states: &states,
            settings: &effective.settings,
            targets: &targets,
        };
        for (mut finding, blame) in comparison.blame(findings) {
            if effective.mode != Mode::Enforce {
                finding.downgrade(Downgrade::Mode);
            }
            if blame == Blame::ThisChange || finding.overspent.is_none() {
                kept.push(finding);
            }
        }
    }
    kept
}
