//! A DownstreamBudget: one database or API, shared by any number of workloads.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::id::Id;
use super::selector::fits;
use crate::text::Text;

/// The group of a consumer whose `apiGroup` is omitted and whose kind is not a known one.
pub const ANY_GROUP: &str = "*";

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Budget {
    pub capacity: i64,
    pub reserved: i64,
    pub unit: Text,
    /// Patterns for the namespaces that may claim. Empty admits all.
    pub namespaces: Vec<Text>,
    #[serde(
        serialize_with = "serialize_pairs",
        deserialize_with = "deserialize_pairs"
    )]
    pub consumers: BTreeMap<Id, Declared>,
}

/// A claim that the budget's owner declares.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub struct Declared {
    pub per_replica: i64,
    /// Its position in `spec.consumers`.
    pub index: usize,
}

impl Budget {
    /// What consumers may share.
    pub fn available(&self) -> i64 {
        self.capacity.saturating_sub(self.reserved).max(0)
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

    pub fn declared_for(&self, consumer: &Id) -> Option<Declared> {
        self.consumers
            .get(consumer)
            .or_else(|| self.consumers.get(&in_any_group(consumer)))
            .copied()
    }
}

pub fn in_any_group(id: &Id) -> Id {
    Id {
        group: ANY_GROUP.into(),
        ..id.clone()
    }
}

/// A JSON key can only be a string, which an id is not.
fn serialize_pairs<S: Serializer>(
    consumers: &BTreeMap<Id, Declared>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(consumers)
}

fn deserialize_pairs<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<Id, Declared>, D::Error> {
    Vec::<(Id, Declared)>::deserialize(deserializer).map(BTreeMap::from_iter)
}
