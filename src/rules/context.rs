//! What a rule reads: the objects, the settings, and the scale target with its pods.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::finding::FieldRef;
use super::settings::Settings;
use crate::hpa::ratio::Tolerance;
use crate::index::reserved::Reserved;
use crate::index::{ScaleTarget, View};
use crate::model::autoscaler::Autoscaler;
use crate::model::budget::RemovedClaim;
use crate::model::effective_pod::EffectivePod;
use crate::model::id::Id;
use crate::model::kinds::{Kind, Watched};
use crate::model::loaded::MissingTargetHint;
use crate::model::measure::Measurements;
use crate::model::mesh::Mesh;
use crate::model::object::{Object, Typed, Variant};
use crate::model::pod::Container;
use crate::model::version::MinorVersion;
use crate::model::{Seconds, declarations, field};
use crate::text::Text;

/// What is known about this run, apart from the objects.
#[derive(Clone, Debug)]
pub struct Environment {
    pub now: Timestamp,
    /// The kinds that are read from a cluster. `None` for files, which may hold any kind.
    pub live_kinds: Option<Arc<[&'static Kind]>>,
    /// The kinds that the cluster does not permit the webhook to read.
    pub forbidden_kinds: Vec<&'static Kind>,
    /// Whether only one namespace could be read, so that a budget may have more consumers than are known.
    pub lacks_other_namespaces: bool,
    /// Whether the autoscalers come with their present status, as in an audit and not at admission.
    pub has_statuses: bool,
    /// Only an audit has any, so none can deny.
    pub measurements: Arc<Measurements>,
    /// That of the live cluster.
    pub kubernetes_version: Option<MinorVersion>,
    /// Capacity that other admitted writes hold.
    pub reserved: Reserved,
    /// The workload whose replicas this request sets by hand.
    pub manually_scaled: Option<Id>,
    /// The claims that this request takes away, each with the object that is written.
    pub removed_claims: Vec<(RemovedClaim, Arc<Object>)>,
    /// Whether the values of environment variables were left out of the objects, as in a saved bundle.
    pub lacks_variables: bool,
    /// What `lint` knows of the targets that it did not find beside their autoscalers.
    pub missing_target_hints: Arc<BTreeMap<Id, MissingTargetHint>>,
}

impl Environment {
    pub fn offline(now: Timestamp) -> Environment {
        Environment {
            now,
            live_kinds: None,
            forbidden_kinds: Vec::new(),
            lacks_other_namespaces: false,
            has_statuses: false,
            measurements: Arc::default(),
            kubernetes_version: None,
            reserved: Reserved::default(),
            manually_scaled: None,
            removed_claims: Vec::new(),
            lacks_variables: false,
            missing_target_hints: Arc::default(),
        }
    }

    pub fn is_offline(&self) -> bool {
        self.live_kinds.is_none()
    }

    /// One of the kinds that a rule reads, if it cannot do without that and may not read it.
    pub fn forbidden_among(&self, kinds: &[&'static Kind]) -> Option<&'static Kind> {
        let mut needed = kinds.iter().copied();
        needed.find(|kind| kind.watched == Watched::ForRules && self.forbidden_kinds.contains(kind))
    }

    /// Whether objects of `id`'s kind are read. If not, one that is missing here may still exist.
    pub fn reads_kind_of(&self, id: &Id) -> bool {
        self.live_kinds
            .as_ref()
            .is_none_or(|kinds| kinds.iter().any(|kind| kind.is(id)))
    }
}

/// What every check is given.
pub struct Context<'a> {
    pub view: &'a View<'a>,
    pub environment: &'a Environment,
    pub settings: &'a Settings,
}

/// The pods of a scale target, as they will run.
pub struct Pods<'a> {
    /// The object that holds the template.
    pub workload: &'a Arc<Object>,
    pub effective_pod: EffectivePod<'a>,
    /// The service mesh that will inject a proxy.
    pub mesh: Option<Mesh>,
}

/// Why a scale target's pod template is not known.
#[derive(Clone, Debug, thiserror::Error)]
pub enum PodsUnknown {
    /// The workload that a Rollout's `workloadRef` names.
    #[error("the template of {0} was not found")]
    TemplateSourceNotFound(Id),
    #[error("{0} has no pod template")]
    NoTemplate(Id),
    #[error("{0} was not found")]
    TargetNotFound(Id),
    #[error("{0} objects are not read from the cluster")]
    KindNotRead(Text),
}

/// A scale target with its pods, or the reason that they are not known.
pub struct ResolvedTarget<'a> {
    pub target: ScaleTarget<'a>,
    pub pods: Result<Pods<'a>, PodsUnknown>,
    warm_up: Option<(Seconds, &'a Arc<Object>)>,
}

impl<'a> Context<'a> {
    pub fn resolve(&self, id: &Id) -> ResolvedTarget<'a> {
        let target = self.view.scale_target(id);
        let pods = self.pods_of(&target);
        let warm_up = target
            .annotated_objects()
            .filter_map(|object| Some((object.meta.declared.warm_up?, object)))
            .max_by_key(|(seconds, _)| *seconds);
        ResolvedTarget {
            target,
            pods,
            warm_up,
        }
    }

    fn pods_of(&self, target: &ScaleTarget<'a>) -> Result<Pods<'a>, PodsUnknown> {
        let Some((workload, pod)) = target.template() else {
            return Err(self.why_no_template(target));
        };
        let namespace = &target.id.namespace;
        Ok(Pods {
            workload,
            effective_pod: self.view.effective_pod(namespace, pod),
            mesh: Mesh::injecting(pod, self.view.namespace(namespace).map(Typed::spec)).next(),
        })
    }

    pub fn why_no_template(&self, target: &ScaleTarget) -> PodsUnknown {
        if let Some(workload) = target.workload
            && let Some(template_source) = workload.template_from.as_deref()
        {
            PodsUnknown::TemplateSourceNotFound(template_source.clone())
        } else if target.object.is_some() {
            PodsUnknown::NoTemplate(target.id.clone())
        } else if self.environment.reads_kind_of(&target.id) {
            PodsUnknown::TargetNotFound(target.id.clone())
        } else {
            PodsUnknown::KindNotRead(target.id.kind.clone())
        }
    }

    /// An object that something in `namespace` refers to by name. A manifest that omits its namespace may be applied there.
    pub fn referenced<T: Variant>(
        &self,
        kind: &Kind,
        namespace: &str,
        name: &str,
    ) -> Option<Typed<'a, T>> {
        let in_namespace = |namespace| self.view.get(&kind.id(namespace, name));
        in_namespace(namespace).or_else(|| in_namespace(""))
    }

    /// The reason that a rule is unchecked without such an object.
    pub fn why_not_found(&self, kind: &Kind, name: &str) -> String {
        if self.environment.reads_kind_of(&kind.id("", name)) {
            format!("{}/{name} was not found", kind.name)
        } else {
            PodsUnknown::KindNotRead(kind.name.into()).to_string()
        }
    }

    /// The autoscaler's own tolerance, or else the cluster's.
    pub fn tolerance(&self, autoscaler: &Autoscaler) -> Tolerance {
        Tolerance::of(autoscaler, self.settings.cluster.tolerance)
    }
}

impl<'a> Pods<'a> {
    /// The containers that a metric reads: the one that it names, or all but ordinary init containers.
    pub fn containers_read(&self, named: Option<&str>) -> impl Iterator<Item = &'a Container> {
        let running = self.effective_pod.pod.running_containers();
        running.filter(move |container| named.is_none_or(|name| container.name == name))
    }

    /// Whether `container` only customises the mesh's proxy, so that the injector fills in the rest.
    pub fn is_mesh_proxy(&self, container: &Container) -> bool {
        self.mesh.is_some_and(|mesh| mesh.is_proxy(container))
    }

    /// A field of the pod template, such as `spec/containers`.
    pub fn template_at(&self, path: &str, label: impl Into<String>) -> FieldRef {
        FieldRef::new(self.workload, self.effective_pod.pod.at(path), label)
    }

    /// A field of one of the template's containers, such as `resources/limits/cpu`.
    pub fn container_at(
        &self,
        container: &Container,
        path: &str,
        label: impl Into<String>,
    ) -> FieldRef {
        let pointer = self.effective_pod.pod.container_at(container, path);
        FieldRef::new(self.workload, pointer, label)
    }

    pub fn request_at(
        &self,
        container: &Container,
        resource: &str,
        label: impl Into<String>,
    ) -> FieldRef {
        self.container_at(container, &format!("resources/requests/{resource}"), label)
    }
}

impl ResolvedTarget<'_> {
    /// The longest warm-up that the workload or its autoscalers declare, and the annotation that declares it.
    pub fn warm_up(&self) -> Option<(Seconds, FieldRef)> {
        let (seconds, object) = self.warm_up?;
        let annotation = field::annotation(declarations::WARM_UP);
        let at = FieldRef::new(object, annotation, "the declared warm-up");
        Some((seconds, at))
    }
}
