//! What the consumers of one budget add up to.

use super::total::Total;
use crate::model::budget::{Demand, Draw};
use crate::model::id::Id;

/// A message names a few of the largest consumers. More are kept, so that one can be taken out without a recount.
const LARGEST_KEPT: usize = 16;
pub const LARGEST_NEEDED: usize = 4;

/// One consumer's part of a total.
#[derive(Clone, Debug, Default)]
pub struct Counted {
    pub draw: Draw,
    /// The positions of the budget's shares that its namespace is in.
    pub shares: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct BudgetTotal {
    pub sum: Demand,
    /// By the share's position, what its consumers can draw at their maximums.
    of_shares: Vec<i128>,
    pub consumers: usize,
    /// How many of the consumers may draw more than the sum counts for them.
    pub unknown: usize,
    /// By what they can draw at their maximums.
    pub largest: Ranking,
    /// By how much more that is than at their minimums.
    pub widest: Ranking,
    /// By what they use now.
    pub busiest: Ranking,
}

/// The few consumers with the most of something, the largest first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ranking(pub Vec<(Id, i128)>);

impl Ranking {
    /// `others` is the number of consumers without this one.
    fn add(&mut self, consumer: &Id, amount: i128, others: usize) {
        // Among equal amounts, the ids decide the order.
        let rank = self
            .0
            .partition_point(|(other, larger)| (*larger, consumer) > (amount, other));
        // Past the end of the list, a consumer that is not listed may be larger.
        if rank < self.0.len() || self.0.len() == others {
            self.0.insert(rank, (consumer.clone(), amount));
            self.0.truncate(LARGEST_KEPT);
        }
    }

    pub fn apart_from<'r>(&'r self, consumer: &Id) -> impl Iterator<Item = &'r (Id, i128)> {
        self.0.iter().filter(move |(other, _)| other != consumer)
    }
}

impl BudgetTotal {
    pub fn of_share(&self, position: usize) -> i128 {
        self.of_shares.get(position).copied().unwrap_or(0)
    }

    fn add_to_shares(&mut self, positions: &[usize], amount: i128) {
        for &position in positions {
            if self.of_shares.len() <= position {
                self.of_shares.resize(position + 1, 0);
            }
            self.of_shares[position] = self.of_shares[position].saturating_add(amount);
        }
    }
}

impl Total for BudgetTotal {
    type Share = Counted;

    fn add(&mut self, target: &Id, counted: Counted) {
        let demand = counted.draw.demand;
        self.sum = self.sum.combine(demand, i128::saturating_add);
        self.add_to_shares(&counted.shares, demand.most);
        self.largest.add(target, demand.most, self.consumers);
        self.widest.add(target, demand.spread(), self.consumers);
        self.busiest.add(target, demand.in_use, self.consumers);
        self.consumers += 1;
        self.unknown += usize::from(counted.draw.is_partial);
    }

    fn subtract(&mut self, target: &Id, counted: Counted) {
        self.sum = self.sum.combine(counted.draw.demand, i128::saturating_sub);
        self.add_to_shares(&counted.shares, -counted.draw.demand.most);
        for ranking in [&mut self.largest, &mut self.widest, &mut self.busiest] {
            ranking.0.retain(|(other, _)| other != target);
        }
        self.consumers = self.consumers.saturating_sub(1);
        self.unknown = self.unknown.saturating_sub(counted.draw.is_partial.into());
    }

    fn needs_recount(&self) -> bool {
        [&self.largest, &self.widest, &self.busiest]
            .iter()
            .any(|ranking| ranking.0.len() < self.consumers.min(LARGEST_NEEDED))
    }
}
