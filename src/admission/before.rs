//! The states that a write is compared with. A fault that one of them has is not the write's doing.

use std::sync::Arc;

use super::write::Write;
use crate::index::{Index, View};
use crate::model::object::{Object, Spec};

/// The old object with the limits and first claims that the write declares. They describe what already runs,
/// so the faults that they bring to light are old ones. `None` for a create.
pub fn with_new_declarations(cluster: &View, write: &Write) -> Option<Arc<Object>> {
    let old = write.old.as_ref()?;
    let layer = Index::with_only(write.id(), Some(old));
    let before = cluster.with(&layer);
    let target = before.scale_target(old.checked_under());
    let new = &write.new.meta.declared;

    let mut object = Object::clone(old);
    let declared = &mut object.meta.declared;
    declared.max_replicas = [new.max_replicas, declared.max_replicas]
        .into_iter()
        .flatten()
        .min();
    declared.warm_up = new.warm_up.max(declared.warm_up);
    let first_claims = new
        .uses
        .iter()
        .filter(|(budget, _)| before.claim(&target, budget).is_none());
    declared.uses.extend(first_claims.cloned());
    Some(Arc::new(object))
}

/// What a rollback to `replica_set` alone would make of the Deployment `old`, without whatever else the write changes.
pub fn rolled_back(old: &Object, write: &Write, replica_set: &Object) -> Arc<Object> {
    let mut object = old.clone();
    if let (Spec::Workload(workload), Spec::Workload(new)) = (&mut object.spec, &write.new.spec) {
        workload.pod = new.pod.clone();
    }
    // `kubectl rollout undo` also restores the annotations that the ReplicaSet kept, such as the claim of those pods.
    if replica_set.meta.declared == write.new.meta.declared {
        object.meta.declared = replica_set.meta.declared.clone();
    }
    Arc::new(object)
}
