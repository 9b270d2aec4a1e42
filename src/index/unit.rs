//! A scaled thing: one target with the autoscalers that really own it.

use std::sync::Arc;

use super::{Link, View};
use crate::model::Replicas;
use crate::model::autoscaler::Autoscaler;
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::object::{Object, Typed};
use crate::model::pod::Pod;
use crate::model::workload::Workload;

#[derive(Debug)]
pub struct Unit<'a> {
    pub id: Id,
    pub workload: Option<Typed<'a, Workload>>,
    /// By id. Leaves out those being deleted, and the HPA that a ScaledObject generates.
    pub autoscalers: Vec<Typed<'a, Autoscaler>>,
}

impl<'a> View<'a> {
    pub fn unit(&self, id: &Id) -> Unit<'a> {
        let mut autoscalers = self.linked::<Autoscaler>(&Link::Naming(id.clone()));
        autoscalers.retain(|autoscaler| !autoscaler.object.meta.deleting && self.generator(*autoscaler).is_none());
        let workload =
            self.get::<Workload>(id).filter(|workload| !autoscalers.is_empty() || !self.is_part_of_its_owner(workload.object));
        Unit { id: id.clone(), workload, autoscalers }
    }

    /// The ScaledObject that this HPA belongs to, or that takes it over.
    pub fn generator(&self, hpa: Typed<'_, Autoscaler>) -> Option<Typed<'a, Autoscaler>> {
        if hpa.keda().is_some() {
            return None;
        }
        self.objects(&Link::Naming(hpa.target.clone())).into_iter().filter_map(Typed::<Autoscaler>::of).find(|other| {
            let owns = hpa.object.meta.owner.as_ref() == Some(other.id());
            other.keda().is_some_and(|keda| owns || keda.takes_over.as_ref() == Some(&hpa.id().name))
        })
    }

    fn is_part_of_its_owner(&self, workload: &Object) -> bool {
        let owner = workload.meta.owner.as_ref().filter(|owner| **owner != workload.meta.id);
        owner
            .and_then(|owner| self.get::<Workload>(owner))
            .is_some_and(|owner| owner.pod.is_some() || kinds::of(owner.id()).is_some())
    }

    /// The units whose findings can change with `object`.
    pub fn units_around(&self, object: &Object) -> Vec<Id> {
        object.target().cloned().into_iter().collect()
    }
}

impl<'a> Unit<'a> {
    /// The objects whose annotations speak for this unit, autoscalers first.
    pub fn members(&self) -> impl Iterator<Item = &'a Arc<Object>> {
        self.autoscalers.iter().map(|autoscaler| autoscaler.object).chain(self.workload.map(|workload| workload.object))
    }

    /// The pod template, with the object that holds it.
    pub fn template(&self) -> Option<(&'a Arc<Object>, &'a Pod)> {
        let workload = self.workload?;
        Some((workload.object, workload.spec().pod.as_deref()?))
    }

    /// The autoscaler that can scale furthest.
    pub fn widest(&self) -> Option<Typed<'a, Autoscaler>> {
        self.autoscalers.iter().copied().max_by_key(|autoscaler| autoscaler.max)
    }

    /// The most replicas outside a rollout. `None` where no manifest tells.
    pub fn most_replicas(&self) -> Option<Replicas> {
        self.widest().map(|autoscaler| autoscaler.max).or_else(|| self.workload?.replicas)
    }

    /// The most pods during a rollout at [`Self::most_replicas`].
    pub fn peak(&self, replicas: Replicas) -> Replicas {
        self.workload.map_or(replicas, |workload| workload.surge.peak(replicas))
    }
}
