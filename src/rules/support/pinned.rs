//! The fix for a manifest that sets the replicas of an autoscaled workload.

use crate::model::workload::Workload;
use crate::rules::prelude::*;

/// `None` for a live object, which the same patch would scale to one replica.
pub fn unpin(cx: &Context, workload: Typed<Workload>) -> Option<Edit> {
    let is_in_a_manifest = cx.environment.is_offline() && workload.object.meta.uid.0.is_empty();
    is_in_a_manifest.then(|| Edit::Remove {
        path: workload.replicas_at.pointer(),
    })
}
