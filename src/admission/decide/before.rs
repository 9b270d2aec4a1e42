//! The other states that a change is compared with. A fault that one of them has is not the change's doing.

use std::sync::Arc;

use crate::admission::request::write::Write;
use crate::index::{Index, View};
use crate::model::amount::Amount;
use crate::model::autoscaler::{Autoscaler, Select};
use crate::model::object::{Object, Spec};
use crate::rules::context::Environment;

/// The part of a change that is never denied, as a layer over `before`: context such as a budget, a lower maximum, and what it
/// declares of a workload that already runs. The faults that this brings to light are old ones.
pub fn harmless_part(
    before: &View,
    environment: &Environment,
    writes: &[Write],
    deleted: &[Arc<Object>],
) -> Index {
    let mut layer = Index::default();
    for write in writes {
        if write.new.is_context_only() {
            layer.insert(write.new.clone());
        } else if let Some(old) = &write.old
            && only_lowers_the_demand(write)
        {
            // Other labels can bring other rules, so that part of the write is still judged.
            let mut lowered = Object::clone(&write.new);
            lowered.meta.labels = old.meta.labels.clone();
            layer.insert(Arc::new(lowered));
        } else if let Some(old) = &write.old {
            layer.insert(with_new_declarations(before, environment, old, &write.new));
        }
    }
    for object in deleted {
        if object.is_context_only() {
            layer.set(&object.meta.id, None);
        }
    }
    layer
}

fn only_lowers_the_demand(write: &Write) -> bool {
    let Some(old) = &write.old else {
        return false;
    };
    if !write.only_lowers_the_maximum() {
        return false;
    }
    let (old, new) = (&old.meta.declared, &write.new.meta.declared);
    let raises_no_claim = new.uses.iter().all(|(budget, amount)| {
        let is_no_lower = |old: &Amount| {
            old == amount || (amount.typed().is_some() && old.typed() >= amount.typed())
        };
        old.claims_on(budget).any(is_no_lower)
    });
    raises_no_claim && new.errors.len() <= old.errors.len()
}

/// `old` with the limits and the first claims that `new` declares.
fn with_new_declarations(
    before: &View,
    environment: &Environment,
    old: &Object,
    new: &Object,
) -> Arc<Object> {
    let target = before.scale_target(old.checked_under());
    let new = &new.meta.declared;
    let mut object = old.clone();
    let declared = Arc::make_mut(&mut object.meta.declared);
    declared.max_replicas = [new.max_replicas, declared.max_replicas]
        .into_iter()
        .flatten()
        .min();
    declared.warm_up = new.warm_up.max(declared.warm_up);

    let may_be_running = target.object.is_some() || !environment.reads_kind_of(&target.id);
    for (budget, amount) in &new.uses {
        let declares_nothing = before
            .evaluate(&target, amount)
            .is_err_and(|(_, reason)| reason.is_invalid());
        if may_be_running && !declares_nothing && !before.has_claim(&target, budget) {
            declared.uses.push((budget.clone(), amount.clone()));
        }
    }
    if let Spec::Autoscaler(autoscaler) = &mut object.spec {
        lift_paused_scale_in(autoscaler);
    }
    Arc::new(object)
}

/// The pause only hides a short window, which is therefore no new fault when the pause is lifted.
fn lift_paused_scale_in(autoscaler: &mut Autoscaler) {
    if autoscaler.keda().is_some_and(|keda| keda.scale_in_paused)
        && let Some(behavior) = &mut autoscaler.behavior
    {
        behavior.down.select = Select::Max;
    }
}

/// What a rollback to `replica_set` alone would make of the Deployment `old`, without whatever else is different in `new`.
pub fn rolled_back(old: &Object, new: &Object, replica_set: &Object) -> Arc<Object> {
    let mut object = old.clone();
    if let (Spec::Workload(workload), Spec::Workload(new)) = (&mut object.spec, &new.spec) {
        workload.pod = new.pod.clone();
    }
    // `kubectl rollout undo` also restores the annotations that the ReplicaSet kept.
    if replica_set.meta.declared == new.meta.declared {
        object.meta.declared = replica_set.meta.declared.clone();
    }
    Arc::new(object)
}
