//! The most pods that a scale target runs outside a rollout, and the field that says so.

use std::sync::Arc;

use jsonptr::PointerBuf;

use crate::model::Replicas;
use crate::model::autoscaler::PAUSED_REPLICAS;
use crate::model::field::{self, FieldPath};
use crate::model::object::Object;

#[derive(Clone, Copy, Debug)]
pub struct Bound<'a> {
    pub replicas: Replicas,
    /// How many pods each of the field's count stands for: a ScaledJob's parallelism, and otherwise 1.
    pub pods_each: Replicas,
    pub object: &'a Arc<Object>,
    /// `None` for KEDA's `paused-replicas` annotation.
    pub field: Option<&'a FieldPath>,
}

impl<'a> Bound<'a> {
    pub fn at(replicas: Replicas, object: &'a Arc<Object>, field: &'a FieldPath) -> Bound<'a> {
        Bound {
            replicas,
            pods_each: 1,
            object,
            field: Some(field),
        }
    }

    pub fn pointer(&self) -> PointerBuf {
        self.field
            .map_or_else(|| field::annotation(PAUSED_REPLICAS), FieldPath::pointer)
    }

    /// Such as `maxReplicas`.
    pub fn field_name(&self) -> &'a str {
        self.field.map_or(PAUSED_REPLICAS, FieldPath::name)
    }
}
