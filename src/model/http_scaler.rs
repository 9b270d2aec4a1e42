//! An HTTPScaledObject, from which KEDA's HTTP add-on generates a ScaledObject.

use super::field::FieldPath;
use super::id::Id;
use super::units::Replicas;

#[derive(Clone, Debug, PartialEq)]
pub struct HttpScaler {
    pub target: Id,
    pub min: Replicas,
    pub min_at: FieldPath,
    pub max: Replicas,
    pub max_at: FieldPath,
    /// With `skip-scaledobject-creation` it only routes requests, and another ScaledObject does the scaling.
    pub scales: bool,
}

/// Whether the add-on calls a ScaledObject `generated` when it makes one for the HTTPScaledObject `name`. Early versions added `-app`.
pub fn names_its_scaled_object(name: &str, generated: &str) -> bool {
    matches!(generated.strip_prefix(name), Some("" | "-app"))
}
