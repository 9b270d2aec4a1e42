//! A Flagger Canary. Flagger runs a `-primary` copy of its target and autoscaler, and the original only during a release.

use super::field::FieldPath;
use super::id::Id;
use super::units::Replicas;

pub const PRIMARY: &str = "-primary";

#[derive(Clone, Debug, PartialEq)]
pub struct Canary {
    pub target: Id,
    /// Replaces the original's maximum in the copy.
    pub primary_max: Option<Replicas>,
    pub primary_max_at: FieldPath,
}

impl Id {
    /// The id of Flagger's primary copy of this workload.
    pub fn primary_copy(&self) -> Id {
        Id {
            name: format!("{}{PRIMARY}", self.name).into(),
            ..self.clone()
        }
    }
}
