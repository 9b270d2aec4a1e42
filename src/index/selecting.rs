//! Finds objects by the pods that they select or make.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Link, Unit, View};
use crate::model::autoscaler::Autoscaler;
use crate::model::id::Id;
use crate::model::object::{Object, Spec};
use crate::model::selector::{Labels, Selector};
use crate::model::workload::{Surge, Workload};
use crate::model::{Text, kinds};

/// Bounds the work where a whole namespace shares one selector or one quota.
const MOST_NEIGHBOURS: usize = 16;

impl<'a> View<'a> {
    /// The objects whose selector matches a pod with `labels`.
    pub fn selecting(&self, namespace: &Text, labels: &Labels) -> Vec<&'a Arc<Object>> {
        let anchors = labels.0.iter().cloned().chain([Default::default()]);
        let candidates = anchors.flat_map(|label| self.objects(&Link::Selecting { namespace: namespace.clone(), label }));
        candidates.filter(|object| object.selector().is_some_and(|selector| selector.matches(labels))).collect()
    }

    /// The workloads whose pods `selector` matches, and the Rollouts that borrow their templates.
    pub fn selected(&self, namespace: &Text, selector: &Selector) -> BTreeSet<Id> {
        let links = selector
            .labels
            .0
            .iter()
            .cloned()
            .chain(selector.labels.0.is_empty().then(Default::default))
            .map(|label| Link::Labelled { namespace: namespace.clone(), label });
        let candidates =
            links.min_by_key(|link| self.at_most(link)).map_or_else(Vec::new, |rarest| self.linked::<Workload>(&rarest));
        let matching =
            candidates.into_iter().filter(|workload| workload.pod.as_ref().is_some_and(|pod| selector.matches(&pod.labels)));
        matching.flat_map(|workload| self.units_around(workload.object)).collect()
    }

    /// The other units whose pods the controller counts as those of `unit`.
    pub fn counted_with(&self, unit: &Unit) -> Vec<Unit<'a>> {
        // A blue-green Rollout's scale selects only its active ReplicaSet.
        let selector = unit.selector().filter(|_| unit.workload.is_none_or(|workload| workload.surge != Surge::BlueGreen));
        self.others(unit, selector.map_or_else(BTreeSet::new, |(_, selector)| self.selected(&unit.id.namespace, selector)))
    }

    /// The other units that count the pods of `unit`, or whose pods it counts.
    pub fn overlapping(&self, unit: &Unit) -> Vec<Unit<'a>> {
        let selecting = unit.template().map_or_else(Vec::new, |(_, pod)| self.selecting(&unit.id.namespace, &pod.labels));
        let mut others = self.others(unit, selecting.into_iter().flat_map(|object| self.units_around(object)).collect());
        others.retain(|other| other.workload.is_some_and(|workload| workload.surge != Surge::BlueGreen));
        for counted in self.counted_with(unit) {
            if others.iter().all(|other| other.id != counted.id) {
                others.push(counted);
            }
        }
        others
    }

    /// Those of `ids` that run pods and are not `unit` under another name.
    fn others(&self, unit: &Unit, ids: BTreeSet<Id>) -> Vec<Unit<'a>> {
        let units = ids.iter().filter(|id| **id != unit.id).map(|id| self.unit(id));
        let borrows = |rollout: &Unit, from: &Unit| {
            rollout.lender.is_some_and(|lender| *lender.id() == from.id) && from.autoscalers.is_empty()
        };
        units
            .filter(|other| {
                other.workload.is_some() && other.most_replicas() != Some(0) && !borrows(unit, other) && !borrows(other, unit)
            })
            .take(MOST_NEIGHBOURS)
            .collect()
    }

    /// The units whose findings can name `object`.
    pub fn neighbourhood(&self, object: &Object) -> BTreeSet<Id> {
        let namespace = &object.meta.id.namespace;
        match &object.spec {
            Spec::Disruption(budget) => {
                budget.selector.iter().flat_map(|selector| self.selected(namespace, selector)).take(MOST_NEIGHBOURS).collect()
            }
            Spec::Quota(_) => {
                let autoscalers =
                    [&kinds::HPA, &kinds::SCALED_OBJECT].into_iter().flat_map(|kind| self.all::<Autoscaler>(kind, namespace));
                autoscalers.map(|autoscaler| autoscaler.target.clone()).take(MOST_NEIGHBOURS).collect()
            }
            _ => {
                let own = self.units_around(object);
                let overlapping: Vec<_> =
                    own.iter().flat_map(|id| self.overlapping(&self.unit(id))).map(|other| other.id).collect();
                own.into_iter().chain(overlapping).collect()
            }
        }
    }
}
