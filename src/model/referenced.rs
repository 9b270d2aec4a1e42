//! The objects that are read only because a pod or a trigger refers to them.

use super::selector::Selector;
use super::units::Replicas;
use crate::text::Text;

#[derive(Clone, Debug, PartialEq)]
pub struct Service {
    pub selector: Option<Selector>,
}

/// A PersistentVolumeClaim, by the widest of its access modes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum VolumeClaim {
    /// ReadWriteOncePod.
    ForOnePod,
    /// ReadWriteOnce.
    ForOneNode,
    Shared,
}

/// Strimzi's KafkaTopic.
#[derive(Clone, Debug, PartialEq)]
pub struct KafkaTopic {
    /// Its name in Kafka.
    pub name: Text,
    /// `None` leaves it to the broker's default.
    pub partitions: Option<Replicas>,
}
