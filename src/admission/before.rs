//! The states that a write is compared with. A fault that one of them has is not the write's doing.

use std::sync::Arc;

use super::write::Write;
use crate::index::{Index, View};
use crate::model::amount::Amount;
use crate::model::autoscaler::{Autoscaler, Select};
use crate::model::object::{Object, Spec};
use crate::text::Text;

/// The old object with the limits, first claims and corrected claims that the write declares. They describe what already runs,
/// so the faults that they bring to light are old ones. `None` for a create.
pub fn with_new_declarations(cluster: &View, write: &Write) -> Option<Arc<Object>> {
    let old = write.old.as_ref()?;
    let layer = Index::with_only(write.id(), Some(old));
    let before = cluster.with(&layer);
    let target = before.scale_target(old.checked_under());
    let new = &write.new.meta.declared;

    let mut object = Object::clone(old);
    let declared = Arc::make_mut(&mut object.meta.declared);
    declared.max_replicas = [new.max_replicas, declared.max_replicas]
        .into_iter()
        .flatten()
        .min();
    declared.warm_up = new.warm_up.max(declared.warm_up);
    // A claim that is raised no higher than the pool that the pods already have only corrects the record.
    let pool = || before.only_pool(&target).map(|pool| pool.size);
    let describes_what_runs = |(budget, amount): &&(Text, Amount)| {
        let is_the_first = target.amounts_claimed(&before, budget).next().is_none();
        let value = before.evaluate(&target, amount).ok();
        let has_a_bound_claim = target
            .amounts_claimed(&before, budget)
            .any(|(old, _)| old.typed().is_none());
        is_the_first
            || value.is_some_and(|value| Some(value) <= pool())
            || (matches!(amount, Amount::Variable(_)) && !has_a_bound_claim)
    };
    declared
        .uses
        .extend(new.uses.iter().filter(describes_what_runs).cloned());
    if let Spec::Autoscaler(autoscaler) = &mut object.spec {
        lift_paused_scale_in(autoscaler);
    }
    Some(Arc::new(object))
}

/// The pause only hides a short window, which is therefore no new fault when the pause is lifted.
fn lift_paused_scale_in(autoscaler: &mut Autoscaler) {
    if autoscaler.keda().is_some_and(|keda| keda.scale_in_paused)
        && let Some(behavior) = &mut autoscaler.behavior
    {
        behavior.down.select = Select::Max;
    }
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
