//! A scaled thing: one target with the autoscalers that really own it.

use std::sync::Arc;

use super::keys::IndexKey;
use super::view::View;
use crate::model::autoscaler::Autoscaler;
use crate::model::canary::{Canary, PRIMARY};
use crate::model::effective_pod::{EffectivePod, LimitRange};
use crate::model::field::FieldPath;
use crate::model::id::Id;
use crate::model::object::{Object, Typed};
use crate::model::pod::Pod;
use crate::model::selector::Selector;
use crate::model::vpa::Vpa;
use crate::model::workload::Workload;
use crate::model::{Replicas, kinds};

#[derive(Debug)]
pub struct ScaleTarget<'a> {
    pub id: Id,
    /// The target itself, if it was found.
    pub object: Option<&'a Arc<Object>>,
    /// The same object, unless it is a custom resource with no pod template.
    pub workload: Option<Typed<'a, Workload>>,
    /// The workload that a Rollout's `workloadRef` takes the pod template from.
    pub template_source: Option<Typed<'a, Workload>>,
    /// By id. Leaves out those being deleted, and the HPA that a ScaledObject generates.
    pub autoscalers: Vec<Typed<'a, Autoscaler>>,
    canary: Option<Typed<'a, Canary>>,
    /// The bound of Flagger's primary copy, where that exists.
    primary: Option<Bound<'a>>,
}

/// The most replicas outside a rollout, and the field that says so.
#[derive(Clone, Copy, Debug)]
pub struct Bound<'a> {
    pub replicas: Replicas,
    pub object: &'a Arc<Object>,
    pub field: &'a FieldPath,
}

impl<'a> View<'a> {
    /// Flagger's primary copy has an empty scale target: it is judged and counted as its original.
    pub fn scale_target(&self, id: &Id) -> ScaleTarget<'a> {
        let mut target = self.target_ignoring_flagger(id);
        if self.is_primary_copy(&target) {
            return ScaleTarget {
                object: None,
                workload: None,
                autoscalers: Vec::new(),
                ..target
            };
        }
        if target.canary.is_some() {
            let copy = self.target_ignoring_flagger(&primary_of(id));
            target.primary = copy.bound().filter(|_| self.is_primary_copy(&copy));
        }
        target
    }

    fn target_ignoring_flagger(&self, id: &Id) -> ScaleTarget<'a> {
        let naming = self.objects(&IndexKey::Naming(id.clone()));
        let mut autoscalers: Vec<Typed<Autoscaler>> =
            naming.iter().copied().filter_map(Typed::of).collect();
        let all = autoscalers.clone();
        autoscalers.retain(|autoscaler| {
            !autoscaler.object.meta.deleting
                && !all.iter().any(|other| generates(*other, *autoscaler))
        });
        autoscalers.sort_unstable_by_key(|autoscaler| autoscaler.id());
        let object = self.object(id).filter(|object| {
            object.is_scalable() && (!autoscalers.is_empty() || !self.is_part_of_its_owner(object))
        });
        let workload = object.and_then(Typed::<Workload>::of);
        let template_source =
            workload.and_then(|workload| self.get(workload.template_from.as_deref()?));
        ScaleTarget {
            id: id.clone(),
            object,
            workload,
            template_source,
            autoscalers,
            canary: naming.into_iter().find_map(Typed::of),
            primary: None,
        }
    }

    /// The ScaledObject that this HPA belongs to, or that takes it over.
    pub fn generator(&self, hpa: Typed<'_, Autoscaler>) -> Option<Typed<'a, Autoscaler>> {
        self.objects(&IndexKey::Naming(hpa.target.clone()))
            .into_iter()
            .filter_map(Typed::of)
            .find(|other| generates(*other, hpa))
    }

    fn is_part_of_its_owner(&self, workload: &Object) -> bool {
        let owner = workload
            .meta
            .owner
            .as_ref()
            .filter(|owner| **owner != workload.meta.id);
        owner
            .and_then(|owner| self.get::<Workload>(owner))
            .is_some_and(|owner| owner.pod.is_some() || kinds::of(owner.id()).is_some())
    }

    /// The Canary whose primary copy has the name of `id`.
    fn canary_behind(&self, id: &Id) -> Option<Typed<'a, Canary>> {
        let original = Id {
            name: id.name.strip_suffix(PRIMARY)?.into(),
            ..id.clone()
        };
        self.object(&original)?;
        self.linked(&IndexKey::Naming(original)).pop()
    }

    fn is_primary_copy(&self, target: &ScaleTarget) -> bool {
        self.canary_behind(&target.id).is_some_and(|canary| {
            target.autoscalers.len() <= 1
                && target
                    .members()
                    .all(|member| member.meta.owner.as_ref() == Some(canary.id()))
        })
    }

    /// The consumer that the workload `id` counts as.
    pub fn consumer_of(&self, id: &Id) -> Id {
        self.canary_behind(id)
            .filter(|_| self.is_primary_copy(&self.target_ignoring_flagger(id)))
            .map_or_else(|| id.clone(), |canary| canary.target.clone())
    }

    /// The scale targets whose size or claims can change with `object`.
    pub fn targets_affected_by(&self, object: &Object) -> Vec<Id> {
        let Some(target) = object.target() else {
            return Vec::new();
        };
        let borrowers = self
            .linked::<Workload>(&IndexKey::Naming(object.meta.id.clone()))
            .into_iter()
            .map(|rollout| rollout.id().clone());
        [target.clone()]
            .into_iter()
            .chain(
                self.canary_behind(target)
                    .map(|canary| canary.target.clone()),
            )
            .chain(borrowers)
            .collect()
    }

    /// The VPAs that size the pods of `target`, or of Flagger's primary copy of it.
    pub fn vpas(&self, target: &ScaleTarget) -> Vec<Typed<'a, Vpa>> {
        let targets = [target.id.clone()]
            .into_iter()
            .chain(target.canary.map(|_| primary_of(&target.id)));
        targets
            .flat_map(|id| self.linked::<Vpa>(&IndexKey::Naming(id)))
            .filter(|vpa| !vpa.object.meta.deleting)
            .collect()
    }

    /// A pod template with the defaults of `namespace`.
    pub fn effective_pod(&self, namespace: &str, pod: &'a Pod) -> EffectivePod<'a> {
        EffectivePod {
            pod,
            ranges: self
                .all::<LimitRange>(&kinds::LIMIT_RANGE, namespace)
                .into_iter()
                .map(Typed::spec)
                .collect(),
        }
    }
}

fn primary_of(original: &Id) -> Id {
    Id {
        name: format!("{}{PRIMARY}", original.name).into(),
        ..original.clone()
    }
}

fn generates(scaled_object: Typed<Autoscaler>, hpa: Typed<Autoscaler>) -> bool {
    let owns = || hpa.object.meta.owner.as_ref() == Some(scaled_object.id());
    hpa.keda().is_none()
        && scaled_object
            .keda()
            .is_some_and(|keda| owns() || keda.takes_over.as_ref() == Some(&hpa.id().name))
}

impl<'a> ScaleTarget<'a> {
    /// The autoscalers, then the workload.
    pub fn members(&self) -> impl Iterator<Item = &'a Arc<Object>> {
        self.autoscalers
            .iter()
            .map(|autoscaler| autoscaler.object)
            .chain(self.object)
    }

    /// The objects whose annotations speak for this scale target.
    pub fn declarers(&self) -> impl Iterator<Item = &'a Arc<Object>> {
        self.members().chain(
            self.template_source
                .map(|template_source| template_source.object),
        )
    }

    /// The pod template, with the object that holds it.
    pub fn template(&self) -> Option<(&'a Arc<Object>, &'a Pod)> {
        let workload = self.template_source.or(self.workload)?;
        Some((workload.object, workload.spec().pod.as_deref()?))
    }

    /// The selector, with the object that holds it.
    pub fn selector(&self) -> Option<(&'a Arc<Object>, &'a Selector)> {
        [self.workload, self.template_source]
            .into_iter()
            .flatten()
            .find_map(|workload| Some((workload.object, workload.spec().selector.as_ref()?)))
    }

    /// The autoscaler that can scale furthest.
    pub fn largest_autoscaler(&self) -> Option<Typed<'a, Autoscaler>> {
        self.autoscalers
            .iter()
            .copied()
            .max_by_key(|autoscaler| autoscaler.max)
    }

    fn own_bound(&self) -> Option<Bound<'a>> {
        match self.largest_autoscaler() {
            Some(autoscaler) => Some(Bound {
                replicas: autoscaler.max,
                object: autoscaler.object,
                field: &autoscaler.spec().max_at,
            }),
            None => {
                let object = self.object?;
                let (replicas, field) = object.replicas()?;
                Some(Bound {
                    replicas,
                    object,
                    field,
                })
            }
        }
    }

    /// `None` where no manifest tells.
    pub fn bound(&self) -> Option<Bound<'a>> {
        let replaced = self.canary.and_then(|canary| {
            Some(Bound {
                replicas: canary.primary_max?,
                object: canary.object,
                field: &canary.spec().primary_max_at,
            })
        });
        [self.primary, replaced.or_else(|| self.own_bound())]
            .into_iter()
            .flatten()
            .max_by_key(|bound| bound.replicas)
    }

    pub fn most_replicas(&self) -> Option<Replicas> {
        self.bound().map(|bound| bound.replicas)
    }

    /// The fewest replicas while it runs at all.
    pub fn fewest_replicas(&self) -> Option<Replicas> {
        self.largest_autoscaler()
            .map(|autoscaler| autoscaler.min.max(1))
            .or_else(|| self.most_replicas())
    }

    /// The most pods during a rollout of `replicas`.
    pub fn peak(&self, replicas: Replicas) -> Replicas {
        match self.canary {
            // During a release, the original runs beside the primary.
            Some(canary) => replicas.saturating_add(
                canary
                    .primary_max
                    .and(self.largest_autoscaler())
                    .map_or(replicas, |original| original.max),
            ),
            None => self
                .workload
                .map_or(replicas, |workload| workload.surge.peak(replicas)),
        }
    }
}
