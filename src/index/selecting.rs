//! Finds objects by the pods that they select or make.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;

use super::budget_total::LARGEST_NEEDED;
use super::keys::{self, EMPTY_LABEL, IndexKey, SelectorOf};
use super::scale_target::ScaleTarget;
use super::view::View;
use crate::model::autoscaler::Autoscaler;
use crate::model::budget::is_among;
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::object::{Object, Spec, Typed};
use crate::model::selector::{Labels, Selector};
use crate::model::workload::{Surge, Workload};
use crate::text::Text;

/// Bounds the work where a whole namespace shares one selector or one quota.
const MOST_NEIGHBOURS: usize = 16;

impl<'a> View<'a> {
    /// The objects whose selector matches a pod with `labels`, by id.
    pub fn selecting<'l>(
        &self,
        by: SelectorOf,
        namespace: &Text,
        labels: &'l Labels,
    ) -> impl Iterator<Item = &'a Arc<Object>> + use<'a, 'l> {
        let keys = labels
            .0
            .iter()
            .cloned()
            .chain([EMPTY_LABEL])
            .map(|label| IndexKey::Selecting {
                by,
                namespace: namespace.clone(),
                label,
            });
        let used = keys.filter(|key| self.count_upper_bound(key) > 0);
        let candidates = used
            .map(|key| self.in_order(&key))
            .kmerge_by(by_id as fn(&_, &_) -> bool);
        candidates.filter(|object| {
            object
                .selector()
                .is_some_and(|selector| selector.matches(labels))
        })
    }

    /// The workloads whose pods `selector` matches, and the Rollouts that borrow their templates.
    pub fn selected(&self, namespace: &Text, selector: &Selector) -> BTreeSet<Id> {
        self.each_selected(namespace, selector).collect()
    }

    /// The same one at a time, for a caller that may stop early. An id may come twice.
    pub fn each_selected(&self, namespace: &Text, selector: &Selector) -> impl Iterator<Item = Id> {
        let keys = keys::needed_labels(selector)
            .iter()
            .map(|label| IndexKey::Labelled {
                namespace: namespace.clone(),
                label: label.clone(),
            });
        // A matching pod has every label, so the rarest gives the fewest candidates.
        let rarest = keys.min_by_key(|key| self.count_upper_bound(key));
        let candidates = rarest
            .into_iter()
            .flat_map(|key| self.in_order(&key))
            .filter_map(Typed::<Workload>::of);
        candidates
            .filter(|workload| {
                workload
                    .pod
                    .as_ref()
                    .is_some_and(|pod| selector.matches(&pod.labels))
            })
            .flat_map(|workload| self.targets_affected_by(workload.object))
    }

    /// The other scale targets whose pods the controller counts as those of `target`.
    pub fn counted_with(&self, target: &ScaleTarget) -> Vec<ScaleTarget<'a>> {
        if is_blue_green(target) {
            return Vec::new();
        }
        let Some((_, selector)) = target.selector() else {
            return Vec::new();
        };
        self.others(target, self.each_selected(&target.id.namespace, selector))
    }

    /// The other scale targets for which the controller counts the pods of `target`.
    fn counting(&self, target: &ScaleTarget) -> Vec<ScaleTarget<'a>> {
        let Some((_, pod)) = target.template() else {
            return Vec::new();
        };
        let selecting = self.selecting(SelectorOf::Workload, &target.id.namespace, &pod.labels);
        let mut others = self.others(
            target,
            selecting.flat_map(|object| self.targets_affected_by(object)),
        );
        others.retain(|other| !is_blue_green(other));
        others
    }

    /// The other scale targets that count the pods of `target`, or whose pods it counts.
    pub fn overlapping(&self, target: &ScaleTarget) -> Vec<ScaleTarget<'a>> {
        let mut others = self.counting(target);
        for counted in self.counted_with(target) {
            if others.iter().all(|other| other.id != counted.id) {
                others.push(counted);
            }
        }
        others
    }

    /// Those of `ids` that run pods and are not `target` under another name.
    fn others(&self, target: &ScaleTarget, ids: impl Iterator<Item = Id>) -> Vec<ScaleTarget<'a>> {
        ids.filter(|id| *id != target.id)
            .unique()
            .map(|id| self.scale_target(&id))
            .filter(|other| other.workload.is_some() && other.most_replicas() != Some(0))
            .filter(|other| {
                !only_lends_template(other, target) && !only_lends_template(target, other)
            })
            .take(MOST_NEIGHBOURS)
            .collect()
    }

    /// The scale targets whose findings can name `object`.
    pub fn targets_near(&self, object: &Object) -> BTreeSet<Id> {
        let namespace = &object.meta.id.namespace;
        match &object.spec {
            Spec::DisruptionBudget(budget) => {
                let Some(selector) = &budget.selector else {
                    return BTreeSet::new();
                };
                self.each_selected(namespace, selector)
                    .take(MOST_NEIGHBOURS)
                    .collect()
            }
            // An exceeded limit shows at the largest consumers that it counts.
            Spec::Budget(budget) => {
                let name = &object.meta.id.name;
                let total = self.budget_total(name);
                let mut near = BTreeSet::new();
                near.extend(
                    total
                        .largest
                        .0
                        .iter()
                        .take(LARGEST_NEEDED)
                        .map(|(id, _)| id.clone()),
                );
                near.extend(total.widest.0.first().map(|(id, _)| id.clone()));
                for share in &budget.shares {
                    let mut consumers = self.consumers(name);
                    consumers.retain(|id| is_among(&share.namespaces, &id.namespace));
                    near.extend(
                        consumers
                            .into_iter()
                            .max_by_key(|id| self.demand(name, id).most),
                    );
                }
                near
            }
            Spec::Quota(_) => {
                let autoscalers = [&kinds::HPA, &kinds::SCALED_OBJECT]
                    .into_iter()
                    .flat_map(|kind| self.all::<Autoscaler>(kind, namespace));
                autoscalers
                    .map(|autoscaler| autoscaler.target.clone())
                    .take(MOST_NEIGHBOURS)
                    .collect()
            }
            _ => {
                let mut near = BTreeSet::new();
                for id in self.targets_affected_by(object) {
                    for other in self.overlapping(&self.scale_target(&id)) {
                        near.insert(other.id);
                    }
                    near.insert(id);
                }
                near
            }
        }
    }
}

fn by_id(a: &&Arc<Object>, b: &&Arc<Object>) -> bool {
    a.meta.id < b.meta.id
}

/// A blue-green Rollout's scale selects only its active ReplicaSet, and so counts no other workload's pods.
fn is_blue_green(target: &ScaleTarget) -> bool {
    target
        .workload
        .is_some_and(|workload| workload.surge == Surge::BlueGreen)
}

/// Whether `lender` is the `workloadRef` of `rollout`, and has no autoscaler of its own.
fn only_lends_template(lender: &ScaleTarget, rollout: &ScaleTarget) -> bool {
    let source = rollout.template_source;
    source.is_some_and(|source| *source.id() == lender.id) && lender.autoscalers.is_empty()
}
