//! The most pods that a scale target runs outside a rollout, and the field that says so.

use std::sync::Arc;

use jsonptr::PointerBuf;

use crate::model::Replicas;
use crate::model::autoscaler::{PAUSED_REPLICAS, RESTORES_ORIGINAL};
use crate::model::field::{self, FieldPath};
use crate::model::object::Object;

#[derive(Clone, Copy, Debug)]
pub struct Bound<'a> {
    pub replicas: Replicas,
    /// How many pods each of the field's count stands for: a ScaledJob's parallelism, and otherwise 1.
    pub pods_each: Replicas,
    pub object: &'a Arc<Object>,
    pub set_by: SetBy<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum SetBy<'a> {
    Field(&'a FieldPath),
    /// The maximum of an autoscaler that KEDA generated, and has not yet brought into line.
    Generated(&'a FieldPath),
    /// KEDA's `paused-replicas` annotation.
    PausedReplicas,
    /// KEDA's `restoreToOriginalReplicaCount`.
    OriginalCount,
}

impl<'a> Bound<'a> {
    pub(super) fn new(replicas: Replicas, object: &'a Arc<Object>, set_by: SetBy<'a>) -> Bound<'a> {
        Bound {
            replicas,
            pods_each: 1,
            object,
            set_by,
        }
    }

    pub fn pointer(&self) -> PointerBuf {
        match self.set_by {
            SetBy::Field(field) | SetBy::Generated(field) => field.pointer(),
            SetBy::PausedReplicas => field::annotation(PAUSED_REPLICAS),
            SetBy::OriginalCount => field::pointer(RESTORES_ORIGINAL),
        }
    }

    /// What to do for there to be at most `pods`, such as `set maxReplicas to 4 or less`.
    pub fn remedy(&self, pods: Replicas) -> String {
        let count = pods / self.pods_each;
        match self.set_by {
            SetBy::Field(field) => format!("set {} to {count} or less", field.name()),
            SetBy::Generated(field) => format!(
                "have KEDA lower {} to {count} or less, which it does only while the ScaledObject is Ready",
                field.name()
            ),
            SetBy::PausedReplicas => format!("set {PAUSED_REPLICAS} to {count} or less"),
            SetBy::OriginalCount => format!(
                "switch off restoreToOriginalReplicaCount, which would bring back {} replicas",
                self.replicas
            ),
        }
    }
}
