//! The workloads that a budget's `match` finds, and the claim that its `defaultPerReplica` gives them.

use super::budgets::{Claim, ClaimedBy};
use super::keys::IndexKey;
use super::links::Link;
use super::pools::Pool;
use super::scale_target::ScaleTarget;
use super::view::View;
use crate::model::budget::Budget;
use crate::model::object::Typed;

impl<'a> View<'a> {
    /// The hosts and Secrets of `target` that the budget's `match` lists.
    fn links_to(&self, budget: &Budget, target: &ScaleTarget<'a>) -> Vec<Link<'a>> {
        let mut links = self.links(target);
        links.retain(|link| budget.matches(&link.name, &target.id.namespace));
        links
    }

    /// The first of those, if `target` runs pods and nothing counts them.
    pub fn link_without_claim(
        &self,
        budget: Typed<Budget>,
        target: &ScaleTarget<'a>,
    ) -> Option<Link<'a>> {
        let link = self.links_to(&budget, target).into_iter().next()?;
        // A Deployment that only lends its template to a Rollout runs no pods.
        let is_uncounted = target.most_replicas() != Some(0)
            && !self.budgets_declared(target).contains(&budget.id().name);
        is_uncounted.then_some(link)
    }

    /// Whether a workload can be a consumer by what its variables name, and so by what its ConfigMaps hold.
    pub fn has_default_claims(&self) -> bool {
        self.count_upper_bound(&IndexKey::Defaulting) > 0
    }

    /// What counts unless `target` has a claim above 0 of its own.
    pub(super) fn default_claim(
        &self,
        target: &ScaleTarget<'a>,
        budget: Typed<'a, Budget>,
    ) -> Option<Claim<'a>> {
        let default = budget.default_per_replica?;
        let links = self.links_to(&budget, target);
        if links.is_empty() || budget.declared_for(&target.id).is_some() {
            return None;
        }
        let (per_replica, by) = match self.pool_for(&budget, target, &links) {
            Some(pool) => (pool.size, ClaimedBy::Pool),
            None => (default, ClaimedBy::Default),
        };
        (per_replica > 0).then_some(Claim {
            per_replica,
            by,
            declared_by: budget.object,
        })
    }

    /// The recognised pool is a database's. It says nothing of a cache or an API that the workload calls too.
    fn pool_for(
        &self,
        budget: &Budget,
        target: &ScaleTarget<'a>,
        links: &[Link],
    ) -> Option<Pool<'a>> {
        if !budget.may_count_connections() || links.iter().all(|link| link.is_to_something_else) {
            return None;
        }
        let pool = self.only_pool(target)?;
        let is_for_another = !links.iter().any(|link| link.is_to_a_database)
            && self
                .database_link(pool.within)
                .is_some_and(|own| !budget.matches(&own.name, &target.id.namespace));
        (!is_for_another).then_some(pool)
    }
}
