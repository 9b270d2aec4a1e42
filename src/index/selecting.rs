//! Finds objects by the pods that they select or make.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::keys::IndexKey;
use super::scale_target::ScaleTarget;
use super::view::View;
use crate::model::autoscaler::Autoscaler;
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::object::{Object, Spec};
use crate::model::selector::{Labels, Selector};
use crate::model::workload::{Surge, Workload};
use crate::text::Text;

/// Bounds the work where a whole namespace shares one selector or one quota.
const MOST_NEIGHBOURS: usize = 16;

impl<'a> View<'a> {
    /// The objects whose selector matches a pod with `labels`.
    pub fn selecting(&self, namespace: &Text, labels: &Labels) -> Vec<&'a Arc<Object>> {
        let anchors = labels.0.iter().cloned().chain([Default::default()]);
        let candidates = anchors.flat_map(|label| {
            self.objects(&IndexKey::Selecting {
                namespace: namespace.clone(),
                label,
            })
        });
        candidates
            .filter(|object| {
                object
                    .selector()
                    .is_some_and(|selector| selector.matches(labels))
            })
            .collect()
    }

    /// The workloads whose pods `selector` matches, and the Rollouts that borrow their templates.
    pub fn selected(&self, namespace: &Text, selector: &Selector) -> BTreeSet<Id> {
        let keys = selector
            .labels
            .0
            .iter()
            .cloned()
            .chain(selector.labels.0.is_empty().then(Default::default))
            .map(|label| IndexKey::Labelled {
                namespace: namespace.clone(),
                label,
            });
        let candidates = keys
            .min_by_key(|key| self.at_most(key))
            .map_or_else(Vec::new, |rarest| self.linked::<Workload>(&rarest));
        let matching = candidates.into_iter().filter(|workload| {
            workload
                .pod
                .as_ref()
                .is_some_and(|pod| selector.matches(&pod.labels))
        });
        matching
            .flat_map(|workload| self.targets_affected_by(workload.object))
            .collect()
    }

    /// The other scale targets whose pods the controller counts as those of `target`.
    pub fn counted_with(&self, target: &ScaleTarget) -> Vec<ScaleTarget<'a>> {
        // A blue-green Rollout's scale selects only its active ReplicaSet.
        let selector = target.selector().filter(|_| {
            target
                .workload
                .is_none_or(|workload| workload.surge != Surge::BlueGreen)
        });
        self.others(
            target,
            selector.map_or_else(BTreeSet::new, |(_, selector)| {
                self.selected(&target.id.namespace, selector)
            }),
        )
    }

    /// The other scale targets that count the pods of `target`, or whose pods it counts.
    pub fn overlapping(&self, target: &ScaleTarget) -> Vec<ScaleTarget<'a>> {
        let selecting = target.template().map_or_else(Vec::new, |(_, pod)| {
            self.selecting(&target.id.namespace, &pod.labels)
        });
        let mut others = self.others(
            target,
            selecting
                .into_iter()
                .flat_map(|object| self.targets_affected_by(object))
                .collect(),
        );
        others.retain(|other| {
            other
                .workload
                .is_some_and(|workload| workload.surge != Surge::BlueGreen)
        });
        for counted in self.counted_with(target) {
            if others.iter().all(|other| other.id != counted.id) {
                others.push(counted);
            }
        }
        others
    }

    /// Those of `ids` that run pods and are not `target` under another name.
    fn others(&self, target: &ScaleTarget, ids: BTreeSet<Id>) -> Vec<ScaleTarget<'a>> {
        let targets = ids
            .iter()
            .filter(|id| **id != target.id)
            .map(|id| self.scale_target(id));
        let borrows = |rollout: &ScaleTarget, from: &ScaleTarget| {
            rollout
                .template_source
                .is_some_and(|template_source| *template_source.id() == from.id)
                && from.autoscalers.is_empty()
        };
        targets
            .filter(|other| {
                other.workload.is_some()
                    && other.most_replicas() != Some(0)
                    && !borrows(target, other)
                    && !borrows(other, target)
            })
            .take(MOST_NEIGHBOURS)
            .collect()
    }

    /// The scale targets whose findings can name `object`.
    pub fn targets_near(&self, object: &Object) -> BTreeSet<Id> {
        let namespace = &object.meta.id.namespace;
        match &object.spec {
            Spec::DisruptionBudget(budget) => budget
                .selector
                .iter()
                .flat_map(|selector| self.selected(namespace, selector))
                .take(MOST_NEIGHBOURS)
                .collect(),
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
                let own = self.targets_affected_by(object);
                let overlapping: Vec<_> = own
                    .iter()
                    .flat_map(|id| self.overlapping(&self.scale_target(id)))
                    .map(|other| other.id)
                    .collect();
                own.into_iter().chain(overlapping).collect()
            }
        }
    }
}
