//! A DownstreamBudget: one database or API, shared by any number of workloads.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::amount::Amount;
use super::id::Id;
use super::measure::Measure;
use super::selector::fits;
use crate::text::Text;

/// The group of a consumer whose `apiGroup` is omitted and whose kind is not a known one.
pub const ANY_GROUP: &str = "*";
pub const DEFAULT_UNIT: &str = "units";

#[derive(Clone, Debug, PartialEq)]
pub struct Budget {
    pub capacity: i64,
    pub reserved: i64,
    pub unit: Text,
    /// Patterns for the namespaces that may claim. Empty admits all.
    pub namespaces: Vec<Text>,
    /// Patterns for the hosts and the Secrets by which its consumers name it.
    pub hosts: Vec<Text>,
    pub secrets: Vec<Text>,
    pub consumers: BTreeMap<Id, Declared>,
    /// At least 1.
    pub overcommit: f64,
    pub limit_scaling: bool,
    pub default_per_replica: Option<i64>,
    pub shares: Vec<Share>,
    pub measure: Option<Box<Measure>>,
    /// Only a repository has these. A cluster holds all the consumers of its budgets.
    pub elsewhere: Option<Elsewhere>,
}

/// The consumers in the other roots that draw from the same budget.
#[derive(Clone, Debug, PartialEq)]
pub struct Elsewhere {
    /// Those of all the roots, which share this map.
    pub all: Arc<BTreeMap<Id, Draw>>,
    pub counted_here: BTreeSet<Id>,
}

impl Elsewhere {
    pub fn get(&self, consumer: &Id) -> Option<Draw> {
        if self.counted_here.contains(consumer) {
            return None;
        }
        self.all.get(consumer).copied()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Draw {
    pub demand: Demand,
    /// Whether it may draw more, since no manifest tells how many pods it runs or how much each claims.
    pub is_partial: bool,
}

/// The most that the consumers in some namespaces may claim together.
#[derive(Clone, Debug, PartialEq)]
pub struct Share {
    pub namespaces: Vec<Text>,
    pub capacity: i64,
}

/// What a consumer draws from a budget, or several together.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Demand {
    /// At its maximum replicas.
    pub most: i128,
    /// At its minimum.
    pub least: i128,
    /// At its `spec.replicas`.
    pub in_use: i128,
}

impl Demand {
    pub fn spread(self) -> i128 {
        self.most - self.least
    }

    pub fn combine(self, other: Demand, operation: fn(i128, i128) -> i128) -> Demand {
        Demand {
            most: operation(self.most, other.most),
            least: operation(self.least, other.least),
            in_use: operation(self.in_use, other.in_use),
        }
    }

    /// By how much each amount is higher than `before`.
    pub fn growth_from(self, before: Demand) -> Demand {
        self.combine(before, |now, before| (now - before).max(0))
    }
}

/// What the budget's owner declares of one consumer.
#[derive(Clone, Debug, PartialEq)]
pub struct Declared {
    /// Its first position in `spec.consumers`.
    pub index: usize,
    /// A consumer that is listed twice has both claims, and the larger counts.
    pub claims: Vec<DeclaredClaim>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DeclaredClaim {
    /// Its field, such as `spec/consumers/0/perReplica`.
    pub at: Text,
    /// Or why the expression is malformed.
    pub amount: Result<Amount, String>,
}

/// A claim that is no longer declared, although the pods that made it may still run. Only admission counts it.
#[derive(Clone, Debug, PartialEq)]
pub struct RemovedClaim {
    pub consumer: Id,
    pub budget: Text,
    pub per_replica: i64,
}

impl Budget {
    /// What consumers may share.
    pub fn available(&self) -> i64 {
        self.capacity.saturating_sub(self.reserved).max(0)
    }

    /// What the maximums of all consumers may come to.
    pub fn claimable(&self) -> i128 {
        // In floating point, 100 times 1.15 is less than 115.
        const MILLION: i128 = 1_000_000;
        let millionths = (self.overcommit * MILLION as f64).round() as i128;
        i128::from(self.available()).saturating_mul(millionths) / MILLION
    }

    pub fn is_overcommitted(&self) -> bool {
        self.overcommit > 1.0
    }

    /// `400 less 20 reserved, overcommitted 2.5 times`, if either applies.
    pub fn arithmetic(&self) -> Option<String> {
        let Budget {
            capacity,
            reserved,
            overcommit,
            ..
        } = self;
        match (*reserved > 0, self.is_overcommitted()) {
            (false, false) => None,
            (true, false) => Some(format!("{capacity} less {reserved} reserved")),
            (false, true) => Some(format!("{capacity}, overcommitted {overcommit} times")),
            (true, true) => Some(format!(
                "{capacity} less {reserved} reserved, overcommitted {overcommit} times"
            )),
        }
    }

    pub fn has_match(&self) -> bool {
        !self.hosts.is_empty() || !self.secrets.is_empty()
    }

    /// The shares that take in `namespace`, each with its position.
    pub fn shares_of(&self, namespace: &str) -> impl Iterator<Item = (usize, &Share)> {
        let shares = self.shares.iter().enumerate();
        shares.filter(move |(_, share)| is_among(&share.namespaces, namespace))
    }

    /// The smallest share with exactly these patterns, and its position.
    pub fn share(&self, namespaces: &[Text]) -> Option<(usize, &Share)> {
        let shares = self.shares.iter().enumerate();
        shares
            .filter(|(_, share)| share.namespaces == namespaces)
            .min_by_key(|(_, share)| share.capacity)
    }

    /// Whether its unit is connections, or is not given.
    pub fn may_count_connections(&self) -> bool {
        self.unit == DEFAULT_UNIT || self.unit.to_lowercase().contains("conn")
    }

    /// A claim whose manifest omits its namespace may come from anywhere, so it is admitted.
    pub fn admits(&self, namespace: &str) -> bool {
        self.namespaces.is_empty() || namespace.is_empty() || is_among(&self.namespaces, namespace)
    }

    pub fn declared_for(&self, consumer: &Id) -> Option<&Declared> {
        self.consumers
            .get(consumer)
            .or_else(|| self.consumers.get(&in_any_group(consumer)))
    }
}

pub fn in_any_group(id: &Id) -> Id {
    Id {
        group: ANY_GROUP.into(),
        ..id.clone()
    }
}

pub fn is_among(patterns: &[Text], namespace: &str) -> bool {
    patterns.iter().any(|pattern| fits(pattern, namespace))
}
