//! A DownstreamBudget: one database or API, shared by any number of workloads.

use std::collections::BTreeMap;

use super::amount::Amount;
use super::id::Id;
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

    /// Whether its unit is connections, or is not given.
    pub fn may_count_connections(&self) -> bool {
        self.unit == DEFAULT_UNIT || self.unit.to_lowercase().contains("conn")
    }

    /// A claim whose manifest omits its namespace may come from anywhere, so it is admitted.
    pub fn admits(&self, namespace: &str) -> bool {
        self.namespaces.is_empty()
            || namespace.is_empty()
            || self
                .namespaces
                .iter()
                .any(|pattern| fits(pattern, namespace))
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
