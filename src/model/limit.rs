//! A limit of a DownstreamBudget: a sum over its consumers that must fit in a capacity. The budget's invariant holds for each alike.

use super::budget::{Budget, Demand, is_among};
use super::id::Id;
use crate::text::Text;

#[derive(Clone, Debug, PartialEq)]
pub struct Limit {
    pub budget: Text,
    pub kind: LimitKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum LimitKind {
    /// All the maximums, in what is available times the overcommit.
    Whole,
    /// The maximums in the namespaces with these patterns, in their share.
    Share(Vec<Text>),
    /// This consumer's maximum and the minimums of all others, in what is available.
    Peak(Id),
}

impl Limit {
    /// What findings, baselines and the journal call it.
    pub fn subject(&self) -> Text {
        let budget = &self.budget;
        match &self.kind {
            LimitKind::Whole => budget.clone(),
            LimitKind::Share(namespaces) => {
                format!("{budget}/share/{}", namespaces.join(",")).into()
            }
            LimitKind::Peak(id) => format!("{budget}/peak/{}/{}", id.kind, id.path()).into(),
        }
    }

    pub fn capacity(&self, budget: &Budget) -> i128 {
        match &self.kind {
            LimitKind::Whole => budget.claimable(),
            LimitKind::Share(namespaces) => budget
                .share(namespaces)
                .map_or(i128::MAX, |(_, share)| share.capacity.into()),
            LimitKind::Peak(_) => budget.available().into(),
        }
    }

    pub fn counts_the_maximum_of(&self, consumer: &Id) -> bool {
        match &self.kind {
            LimitKind::Whole => true,
            LimitKind::Share(namespaces) => is_among(namespaces, &consumer.namespace),
            LimitKind::Peak(id) => id == consumer,
        }
    }

    /// What a consumer with this demand adds to the sum.
    pub fn counts(&self, consumer: &Id, demand: Demand) -> i128 {
        match self.kind {
            _ if self.counts_the_maximum_of(consumer) => demand.most,
            LimitKind::Peak(_) => demand.least,
            _ => 0,
        }
    }
}
