//! What the consumers of a Helm release will have of each budget at its end.

use std::collections::{BTreeMap, BTreeSet};

use crate::admission::journal::waivers::Waiver;
use crate::index::View;
use crate::index::limits::LimitUse;
use crate::index::reserved::Reserved;
use crate::model::budget::Demand;
use crate::model::id::Id;
use crate::model::limit::Limit;
use crate::rules::finding::Finding;
use crate::text::Text;

#[derive(Clone, Debug, Default)]
pub struct PlannedDemands {
    pub demands: Vec<PlannedDemand>,
    /// By a limit's subject, the total with which the release was admitted.
    pub totals: BTreeMap<Text, i128>,
}

#[derive(Clone, Debug)]
pub struct PlannedDemand {
    pub consumer: Id,
    pub budget: Text,
    /// Its use is left out, since the autoscalers go on meanwhile.
    pub demand: Demand,
}

impl PlannedDemand {
    /// What is still to be added to `limit`, or if negative to be given back.
    fn change(&self, limit: &Limit, stored: &View) -> i128 {
        if self.budget != limit.budget {
            return 0;
        }
        limit.counts(&self.consumer, self.demand) - stored.demand_on(limit, &self.consumer)
    }

    fn limits(&self, view: &View, reserved: &Reserved) -> Vec<LimitUse> {
        let budget = view.budget(&self.budget);
        budget
            .map(|budget| view.limits_for(budget, &self.consumer, reserved))
            .unwrap_or_default()
    }
}

impl PlannedDemands {
    pub fn of(
        consumers: &BTreeSet<Id>,
        before: &View,
        after: &View,
        reserved: &Reserved,
    ) -> PlannedDemands {
        let mut end = PlannedDemands::default();
        for consumer in consumers {
            let mut budgets = before.budgets_claimed(&before.scale_target(consumer));
            budgets.extend(after.budgets_claimed(&after.scale_target(consumer)));
            for budget in budgets {
                let planned = PlannedDemand {
                    consumer: consumer.clone(),
                    budget: budget.clone(),
                    demand: Demand {
                        in_use: 0,
                        ..after.demand(budget, consumer)
                    },
                };
                let limits = planned.limits(after, reserved).into_iter();
                end.totals
                    .extend(limits.map(|on| (on.limit.subject(), on.total())));
                end.demands.push(planned);
            }
        }
        end
    }

    /// Whether they take no limit past its capacity, or further than it was to be when the release was admitted.
    pub fn fit(&self, stored: &View, reserved: &Reserved) -> bool {
        let mut limits = self
            .demands
            .iter()
            .flat_map(|planned| planned.limits(stored, reserved));
        limits.all(|on| {
            let changes = self
                .demands
                .iter()
                .map(|planned| planned.change(&on.limit, stored));
            let growth = changes.fold(0, i128::saturating_add);
            let admitted = self.totals.get(&on.limit.subject()).copied().unwrap_or(0);
            growth <= 0 || on.total().saturating_add(growth) <= admitted.max(on.capacity)
        })
    }

    pub fn change(&self, limit: &Limit, stored: &View) -> bool {
        self.demands
            .iter()
            .any(|planned| planned.change(limit, stored) != 0)
    }

    /// What each consumer has yet to take of each budget.
    pub fn growths(&self, stored: &View) -> impl Iterator<Item = (Id, Text, Demand)> {
        self.demands.iter().filter_map(
            |PlannedDemand {
                 consumer,
                 budget,
                 demand,
             }| {
                let growth = demand.growth_from(stored.demand(budget, consumer));
                (growth != Demand::default()).then(|| (consumer.clone(), budget.clone(), growth))
            },
        )
    }

    /// For an overspent budget, what the finding's consumer has of its limit at the end.
    pub fn behind(&self, finding: &Finding) -> Option<i128> {
        let limit = finding.limit()?;
        let mut demands = self.demands.iter();
        let planned = demands
            .find(|planned| planned.consumer == finding.owner && planned.budget == limit.budget)?;
        Some(limit.counts(&planned.consumer, planned.demand))
    }

    /// The demands that one write raises above what they will be at the end. Even one that fits is only a step.
    pub fn passed_by(&self, before: &View, after: &View) -> Vec<Waiver> {
        let mut waivers = Vec::new();
        for planned in &self.demands {
            let consumer = &planned.consumer;
            for LimitUse { limit, own, .. } in planned.limits(after, &Reserved::default()) {
                let lasting = before
                    .demand_on(&limit, consumer)
                    .max(limit.counts(consumer, planned.demand));
                if own > lasting {
                    waivers.push(Waiver::of_demand(consumer, &limit, lasting));
                }
            }
        }
        waivers
    }
}
