//! One scale target, with the autoscalers that really own it.

use std::sync::Arc;

use jiff::Timestamp;

use super::bound::Bound;
use super::keys::IndexKey;
use super::view::{View, of_type};
use crate::model::autoscaler::Autoscaler;
use crate::model::budget::{Budget, RemovedClaim};
use crate::model::canary::{Canary, PRIMARY};
use crate::model::effective_pod::{EffectivePod, LimitRange};
use crate::model::http_scaler::{HttpScaler, names_its_scaled_object};
use crate::model::id::Id;
use crate::model::object::{Object, Spec, Typed, Variant};
use crate::model::pod::Pod;
use crate::model::reference::Reference;
use crate::model::selector::{Labels, Selector};
use crate::model::usage::{Source, Usage};
use crate::model::vpa::Vpa;
use crate::model::workload::Workload;
use crate::model::{Replicas, Seconds, kinds};
use crate::text::Text;

#[derive(Debug)]
pub struct ScaleTarget<'a> {
    pub id: Id,
    /// The target itself, if it was found.
    pub object: Option<&'a Arc<Object>>,
    /// The same object, unless it is a custom resource with no pod template.
    pub workload: Option<Typed<'a, Workload>>,
    /// The workload that a Rollout's `workloadRef` takes the pod template from.
    pub template_source: Option<Typed<'a, Workload>>,
    /// Sorted by id. Leaves out those being deleted, and those that KEDA generates.
    pub autoscalers: Vec<Typed<'a, Autoscaler>>,
    /// Those that scale.
    pub http_scalers: Vec<Typed<'a, HttpScaler>>,
    /// The HPA of a ScaledObject, and the ScaledObject of an HTTPScaledObject. No rule checks these on their own.
    pub generated: Vec<Typed<'a, Autoscaler>>,
    pub(super) canary: Option<Typed<'a, Canary>>,
    /// What else names it, such as VPAs. Rules look these up once for each autoscaler, and so must not pass over all of those again.
    named_by: Vec<&'a Arc<Object>>,
    /// The bound of Flagger's primary copy, where that exists.
    pub(super) primary: Option<Bound<'a>>,
    /// The `spec.replicas` of that copy.
    pub(super) primary_replicas: Replicas,
    /// Whether a Rollout that borrows its template takes it to zero replicas.
    pub(super) is_scaled_down: bool,
}

impl<'a> View<'a> {
    /// Flagger's primary copy has an empty scale target: it is checked and counted as its original.
    pub fn scale_target(&self, id: &Id) -> ScaleTarget<'a> {
        let mut target = self.target_ignoring_flagger(id);
        if self.is_primary_copy(&target) {
            return ScaleTarget {
                object: None,
                workload: None,
                autoscalers: Vec::new(),
                http_scalers: Vec::new(),
                generated: Vec::new(),
                ..target
            };
        }
        if target.canary.is_some() {
            let copy = self.target_ignoring_flagger(&id.primary_copy());
            if self.is_primary_copy(&copy) {
                target.primary = copy.bound();
                target.primary_replicas = copy.spec_replicas().unwrap_or(0);
            }
        }
        target
    }

    /// The scale target as which the workload `id` counts in a budget.
    pub fn counted_as(&self, id: &Id) -> ScaleTarget<'a> {
        match self.canary_behind(id) {
            Some(canary) if self.is_primary_copy(&self.target_ignoring_flagger(id)) => {
                self.scale_target(&canary.target)
            }
            _ => self.scale_target(id),
        }
    }

    fn target_ignoring_flagger(&self, id: &Id) -> ScaleTarget<'a> {
        let mut naming = self.objects(&IndexKey::Naming(id.clone()));
        let mut autoscalers = of_type::<Autoscaler>(naming.iter().copied());
        autoscalers.retain(|autoscaler| !autoscaler.object.meta.deleting);
        let generated = autoscalers
            .extract_if(.., |autoscaler| self.generated_from(*autoscaler).is_some())
            .collect();
        naming.retain(|object| !matches!(object.spec, Spec::Autoscaler(_)));
        let mut http_scalers = of_type::<HttpScaler>(naming.iter().copied());
        http_scalers.retain(|scaler| scaler.scales && !scaler.object.meta.deleting);
        let is_scaled_down = naming
            .iter()
            .copied()
            .filter_map(Typed::<Workload>::of)
            .any(|rollout| rollout.scales_source_down);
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
            http_scalers,
            generated,
            canary: naming.iter().copied().find_map(Typed::of),
            named_by: naming,
            primary: None,
            primary_replicas: 0,
            is_scaled_down,
        }
    }

    /// The ScaledObject or HTTPScaledObject from which KEDA generates this autoscaler.
    pub fn generated_from(&self, autoscaler: Typed<'_, Autoscaler>) -> Option<&'a Id> {
        if autoscaler.keda().is_none() {
            return self.generator(autoscaler).map(Typed::id);
        }
        let owner = self.get::<HttpScaler>(autoscaler.object.meta.owner.as_deref()?)?;
        let is_its_own =
            owner.scales && names_its_scaled_object(&owner.id().name, &autoscaler.id().name);
        is_its_own.then(|| owner.id())
    }

    /// The ScaledObject that this HPA belongs to, or that takes it over.
    pub fn generator(&self, hpa: Typed<'_, Autoscaler>) -> Option<Typed<'a, Autoscaler>> {
        if hpa.keda().is_some() {
            return None;
        }
        // A copy keeps the owner, so the name must fit too. The target need not, since KEDA moves its HPA only afterwards.
        if let Some(owner) = &hpa.object.meta.owner
            && let Some(scaled_object) = self.get::<Autoscaler>(owner)
            && let Some(keda) = scaled_object.keda()
            && keda.may_name_its_hpa(&owner.name, &hpa.id().name)
        {
            return Some(scaled_object);
        }
        let mut others = self
            .objects(&IndexKey::Generating(hpa.id().clone()))
            .into_iter()
            .filter_map(Typed::<Autoscaler>::of);
        others.find(|other| {
            other.target == hpa.target && other.keda().is_some_and(|keda| keda.takes_over.is_some())
        })
    }

    /// Whether another workload runs its pods through this one, as a Deployment does through a ReplicaSet.
    fn is_part_of_its_owner(&self, workload: &Object) -> bool {
        let Some(owner) = &workload.meta.owner else {
            return false;
        };
        if **owner == workload.meta.id {
            return false;
        }
        let Some(owner) = self.get::<Workload>(owner) else {
            return false;
        };
        let runs_pods = owner.pod.is_some() || kinds::of(owner.id()).is_some();
        runs_pods && !self.is_job_with_own_claim(workload, owner.object)
    }

    /// Whether it claims a budget that its owner does not, as when the annotation is in a CronJob's `jobTemplate`.
    fn is_job_with_own_claim(&self, workload: &Object, owner: &Object) -> bool {
        let is_the_owners_too = |name: &Text| {
            let lists_it = |budget: Typed<Budget>| budget.declared_for(&owner.meta.id).is_some();
            let removed = || self.linked::<RemovedClaim>(&IndexKey::Naming(owner.meta.id.clone()));
            owner.meta.declared.claims_on(name).next().is_some()
                || removed().iter().any(|claim| claim.budget == *name)
                || self.budget(name).is_some_and(lists_it)
        };
        let mut claims = workload.meta.declared.uses.iter();
        kinds::JOB.is(&workload.meta.id) && claims.any(|(name, _)| !is_the_owners_too(name))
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
        let Some(canary) = self.canary_behind(&target.id) else {
            return false;
        };
        let is_owned = |member: &Arc<Object>| member.meta.owner.as_deref() == Some(canary.id());
        target.autoscalers.len() <= 1 && target.members().all(is_owned)
    }

    /// The scale targets whose size or claims can change with `object`.
    pub fn targets_affected_by(&self, object: &Object) -> Vec<Id> {
        if object.is_config_map() {
            return self.claimants_reading(&object.meta.id);
        }
        let Some(target) = object.target() else {
            return Vec::new();
        };
        let mut affected = vec![target.clone()];
        if let Some(canary) = self.canary_behind(target) {
            affected.push(canary.target.clone());
        }
        // These are the Rollouts that borrow its template.
        let naming = self.objects(&IndexKey::Naming(object.meta.id.clone()));
        for rollout in naming.into_iter().filter_map(Typed::<Workload>::of) {
            affected.push(rollout.id().clone());
        }
        if object.is_scalable() {
            for owned in self.objects(&IndexKey::OwnedBy(object.meta.id.clone())) {
                if self.is_job_with_own_claim(owned, object) {
                    affected.push(owned.meta.id.clone());
                }
            }
        }
        match &object.spec {
            Spec::Workload(rollout) if rollout.scales_source_down => {
                affected.extend(rollout.template_from.as_deref().cloned())
            }
            Spec::Autoscaler(_) | Spec::HttpScaler(_) if !kinds::HPA.is(&object.meta.id) => {
                let generated =
                    self.linked::<Autoscaler>(&IndexKey::GeneratedBy(object.meta.id.clone()));
                affected.extend(generated.iter().map(|hpa| hpa.target.clone()));
            }
            _ => {}
        }
        affected
    }

    /// What KEDA has generated from the object `id`, and goes when that is deleted.
    pub fn generated_by(&self, id: &Id) -> Vec<&'a Arc<Object>> {
        let mut all = Vec::new();
        for owned in self.linked::<Autoscaler>(&IndexKey::GeneratedBy(id.clone())) {
            if self.generated_from(owned) == Some(id) {
                all.push(owned.object);
                all.extend(self.generated_by(owned.id()));
            }
        }
        all
    }

    /// The scale targets that claim a budget, and whose pods take variables from this ConfigMap.
    fn claimants_reading(&self, config_map: &Id) -> Vec<Id> {
        let readers = self.objects(&IndexKey::Reading(config_map.clone()));
        let mut targets: Vec<_> = readers
            .into_iter()
            .flat_map(|reader| self.targets_affected_by(reader))
            .collect();
        targets.retain(|id| !self.budgets_claimed(&self.scale_target(id)).is_empty());
        targets
    }

    /// The VPAs that size the pods of `target`, or of Flagger's primary copy of it.
    pub fn vpas(&self, target: &ScaleTarget<'a>) -> Vec<Typed<'a, Vpa>> {
        let mut vpas = target.named_by::<Vpa>();
        if target.canary.is_some() {
            vpas.extend(self.linked(&IndexKey::Naming(target.id.primary_copy())));
        }
        vpas.retain(|vpa| !vpa.object.meta.deleting);
        vpas
    }

    /// The records of what the pods of `target` used. Under Flagger, the traffic runs on the primary copy, and the original has
    /// pods only during a release.
    pub fn usage_of(&self, target: &ScaleTarget<'a>) -> Vec<Typed<'a, Usage>> {
        let own = || target.named_by::<Usage>();
        if target.canary.is_none() {
            return own();
        }
        let mut records = self.linked(&IndexKey::Naming(target.id.primary_copy()));
        if records.is_empty() {
            // Someone may have written the primary's usage down under the original's name.
            records = own();
            records.retain(|usage| usage.source == Source::Object);
        }
        records
    }

    /// A pod template with the defaults of `namespace`.
    pub fn effective_pod(&self, namespace: &str, pod: &'a Pod) -> EffectivePod<'a> {
        let ranges = self.all::<LimitRange>(&kinds::LIMIT_RANGE, namespace);
        EffectivePod {
            pod,
            ranges: ranges.into_iter().map(Typed::spec).collect(),
        }
    }
}

impl<'a> ScaleTarget<'a> {
    /// The workload itself may be missing, and its API version is then that of its kind.
    pub fn reference(&self) -> Reference {
        let id = self.id.clone();
        let usual = Reference {
            api_version: kinds::of(&id)
                .map(|kind| kind.api_version().into())
                .unwrap_or_default(),
            kind: id.kind,
            namespace: id.namespace,
            name: id.name,
        };
        self.object.map_or(usual, |object| Reference::to(object))
    }

    /// The autoscalers, then the workload.
    pub fn members(&self) -> impl Iterator<Item = &'a Arc<Object>> {
        self.autoscalers
            .iter()
            .map(|autoscaler| autoscaler.object)
            .chain(self.http_scalers.iter().map(|scaler| scaler.object))
            .chain(self.object)
    }

    /// Sorted by id.
    pub(super) fn named_by<T: Variant>(&self) -> Vec<Typed<'a, T>> {
        of_type(self.named_by.iter().copied())
    }

    /// The labels of the workload and its autoscalers together. Where both have a key, the autoscaler's value counts.
    pub fn labels(&self) -> Labels {
        let mut together = Labels::default();
        for labels in self
            .members()
            .filter_map(|member| member.meta.labels.as_deref())
        {
            for (key, value) in &labels.0 {
                if together.get(key).is_none() {
                    together.0.push((key.clone(), value.clone()));
                }
            }
        }
        together
    }

    /// Whether it is the original of a Flagger Canary.
    pub fn has_canary(&self) -> bool {
        self.canary.is_some()
    }

    pub fn is_autoscaled(&self) -> bool {
        !self.autoscalers.is_empty() || !self.http_scalers.is_empty()
    }

    /// When the exemption from `rule` ends, if it has one that holds and that has an expiry. `longest` is the policy's limit.
    pub fn exemption_from(
        &self,
        rule: &Text,
        now: Timestamp,
        longest: Option<Seconds>,
    ) -> Option<Timestamp> {
        let exemptions = self
            .annotated_objects()
            .filter_map(|object| object.meta.declared.ignore.as_deref());
        exemptions
            .filter(|ignore| {
                ignore.rules.contains(rule)
                    && !ignore.has_lapsed(now)
                    && !ignore.lasts_longer_than(longest, now)
            })
            .filter_map(|ignore| ignore.until)
            .max()
    }

    /// The objects whose annotations speak for this scale target.
    pub fn annotated_objects(&self) -> impl Iterator<Item = &'a Arc<Object>> {
        let template_source = self.template_source.map(|source| source.object);
        self.members().chain(template_source)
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
}
