//! The cluster before and after a change, as two layers over it.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::admission::request::write::Write;
use crate::engine::Checker;
use crate::index::budgets::Claim;
use crate::index::{Index, View};
use crate::model::autoscaler::Autoscaler;
use crate::model::budget::RemovedClaim;
use crate::model::id::Id;
use crate::model::object::{Object, Spec, Typed};
use crate::text::Text;

#[derive(Default)]
pub struct States {
    pub before: Index,
    pub after: Index,
    pub created: Vec<Id>,
    /// The stored objects that it changes or deletes.
    pub replaced: Vec<Arc<Object>>,
    /// The scale targets whose size or claims it can change. It is their own write.
    pub affected: BTreeSet<Id>,
    /// The claims that it takes away, each with the object that does so.
    pub removed_claims: Vec<(RemovedClaim, Arc<Object>)>,
    /// Those of them that go on counting, each with the uid of its workload. That is empty for a kind that is not read.
    pub still_counted: Vec<(RemovedClaim, Text)>,
}

impl States {
    pub fn of(
        checker: Checker,
        cluster: &View,
        writes: &[Write],
        deleted: &[Arc<Object>],
    ) -> States {
        let mut states = States::default();
        let mut changed = Vec::new();
        for write in writes {
            put(&mut states.before, cluster, write.id(), write.old.as_ref());
            put(&mut states.after, cluster, write.id(), Some(&write.new));
            if write.changes_anything() {
                changed.push(&write.new);
                match &write.old {
                    Some(old) => states.replaced.push(old.clone()),
                    None => states.created.push(write.id().clone()),
                }
            }
        }
        for object in deleted {
            let id = &object.meta.id;
            put(&mut states.before, cluster, id, Some(object));
            states.after.set(id, None);
            for generated in cluster.with(&states.before).generated_by(id) {
                states.after.set(&generated.meta.id, None);
            }
            states.replaced.push(object.clone());
        }

        let (before, after) = (cluster.with(&states.before), cluster.with(&states.after));
        for object in &states.replaced {
            states.affected.extend(before.targets_affected_by(object));
        }
        for object in &changed {
            states.affected.extend(after.targets_affected_by(object));
        }
        // Whoever writes one of KEDA's own autoscalers answers for its maximum as it stands.
        if !changed.iter().any(|object| is_generated(&after, object)) {
            states.let_keda_catch_up(cluster, &changed);
        }
        changed.extend(deleted);
        states.count_removed_claims(checker, cluster, &changed);
        states
    }

    /// KEDA follows a moment later, so what it has generated is not held against the consumer's own write.
    fn let_keda_catch_up(&mut self, cluster: &View, changed: &[&Arc<Object>]) {
        let (before, after) = (cluster.with(&self.before), cluster.with(&self.after));
        let mut renamed = Vec::new();
        for id in &self.affected {
            for generated in before.scale_target(id).generated {
                let is_written = changed
                    .iter()
                    .any(|object| object.meta.id == *generated.id());
                if generated.object.meta.owner.is_some()
                    && !is_written
                    && !is_generated(&after, generated.object)
                {
                    renamed.push(generated.id().clone());
                }
            }
        }
        for id in &renamed {
            self.after.set(id, None);
        }
        for layer in [&mut self.before, &mut self.after] {
            let view = cluster.with(layer);
            let mut lowered = Vec::new();
            for id in &self.affected {
                lowered.extend(view.scale_target(id).lagging().map(without_maximum));
            }
            for object in lowered {
                layer.insert(object);
            }
        }
    }

    /// The pods go on running whatever becomes of the annotation, so a claim that is taken away stays on their workload.
    fn count_removed_claims(&mut self, checker: Checker, cluster: &View, changed: &[&Arc<Object>]) {
        let (before, after) = (cluster.with(&self.before), cluster.with(&self.after));
        for consumer in &self.affected {
            let (then, now) = (before.scale_target(consumer), after.scale_target(consumer));
            for budget in before.budgets_claimed(&then) {
                let Some(claim) = before.claim(&then, budget) else {
                    continue;
                };
                // A budget's default does not make up for a larger claim that was written down.
                let is_replaced_by = |other: Claim| {
                    !other.is_removed()
                        && (claim.amount().is_none() || other.per_replica >= claim.per_replica)
                };
                let is_declared_now = after.written_claim(&now, budget).is_some()
                    || after.claim(&now, budget).is_some_and(is_replaced_by);
                if claim.is_removed() || is_declared_now || now.members().next().is_none() {
                    continue;
                }
                let removed = RemovedClaim {
                    consumer: consumer.clone(),
                    budget: budget.clone(),
                    per_replica: claim.per_replica,
                };
                let is_its_carrier =
                    |object: &&&Arc<Object>| object.meta.id == claim.declared_by.meta.id;
                let by = changed.iter().find(is_its_carrier).unwrap_or(&changed[0]);
                self.removed_claims.push((removed.clone(), Arc::clone(by)));

                let is_known_to_be_absent =
                    now.object.is_none() && checker.environment.reads_kind_of(consumer);
                // A claim on a misspelt budget, or from a namespace that it does not admit, held no room.
                let was_counted = before
                    .budget(budget)
                    .is_some_and(|budget| budget.admits(&consumer.namespace));
                if checker.policy.revert_window > 0 && was_counted && !is_known_to_be_absent {
                    let uid = now.object.map(|workload| workload.meta.uid.0.clone());
                    self.still_counted.push((removed, uid.unwrap_or_default()));
                }
            }
        }
        for (removed, _) in &self.still_counted {
            self.after.insert(removed.to_object());
        }
    }
}

/// The layer stays empty if the cluster has the object already. That holds for most old objects, and for a new one with no judged
/// field changed.
fn put(layer: &mut Index, cluster: &View, id: &Id, object: Option<&Arc<Object>>) {
    if cluster.object(id) != object {
        layer.set(id, object.cloned());
    }
}

pub(super) fn is_generated(view: &View, object: &Arc<Object>) -> bool {
    Typed::of(object).is_some_and(|autoscaler| view.generated_from(autoscaler).is_some())
}

fn without_maximum(autoscaler: Typed<Autoscaler>) -> Arc<Object> {
    let mut object = Object::clone(autoscaler.object);
    if let Spec::Autoscaler(spec) = &mut object.spec {
        spec.max = 0;
    }
    Arc::new(object)
}
