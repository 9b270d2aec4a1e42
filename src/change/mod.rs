//! What a change to a repository does to its autoscalers, its budgets and its findings.

mod align;
pub mod autoscalers;
mod blame;
pub mod budgets;
mod pairs;
pub mod unread;
pub mod waivers;

use serde::Serialize;

use self::autoscalers::AutoscalerChange;
use self::budgets::BudgetChange;
use self::pairs::Pairs;
use self::unread::NotRead;
use self::waivers::Waiver;
use crate::budgets::summary::Clock;
use crate::engine::Checker;
use crate::engine::results::Results;
use crate::lint;
use crate::model::loaded::LoadedSource;
use crate::repository::Repository;
use crate::repository::clusters::Clusters;

/// One revision, with the checker that knows what it left unread.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub repository: &'a Repository,
    pub checker: Checker<'a>,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Changes {
    pub budgets: Vec<BudgetChange>,
    pub autoscalers: Vec<AutoscalerChange>,
    pub waivers: Vec<Waiver>,
    /// What the change touches, and that could not be read on one side.
    pub not_read: Vec<NotRead>,
}

pub struct Outcome {
    pub changes: Changes,
    /// Of the later revision, with only the findings that the change answers for.
    pub results: Results,
    /// The findings of the earlier one that went away.
    pub fixed: Results,
}

pub fn compare(before: Side, after: Side) -> Outcome {
    let later = &after.repository.loaded_sources;
    let earlier = align::with(&before.repository.loaded_sources, later);
    let later_clusters = Clusters::of(later);
    let earlier_clusters = Clusters::before(&earlier.sources, &later_clusters.all);
    let pairs = Pairs::of(&earlier_clusters, &later_clusters);
    let removed_claims = pairs.removed_claims(after.checker);
    let mut changes = Changes {
        budgets: budgets::that_move(&earlier_clusters, &later_clusters, Clock::of(after.checker)),
        autoscalers: autoscalers::that_change(&earlier, before.repository, after.repository),
        waivers: waivers::between(&earlier, later, &removed_claims),
        not_read: Vec::new(),
    };

    let old = lint::check(before.checker, &earlier.sources);
    let (results, mut fixed) = match blame::with_claims_that_still_count(later, &removed_claims) {
        None => blame::split(after.checker, later, &pairs, old),
        Some(later) => {
            let clusters = Clusters::of(&later);
            blame::split(
                after.checker,
                &later,
                &Pairs::of(&earlier_clusters, &clusters),
                old,
            )
        }
    };
    let is_hidden = |source: &LoadedSource| unread::is_hidden_in(after.repository, source);
    fixed
        .findings
        .retain(|it| !LoadedSource::of(&it.at.object, &earlier.sources).is_some_and(is_hidden));
    for budget in changes.budgets.iter_mut().filter(|it| it.after < it.before) {
        budget.is_partial |= earlier
            .sources
            .iter()
            .any(|it| !it.objects.is_empty() && is_hidden(it));
    }
    Outcome {
        changes,
        results,
        fixed,
    }
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.budgets.is_empty()
            && self.autoscalers.is_empty()
            && self.waivers.is_empty()
            && self.not_read.is_empty()
    }
}
