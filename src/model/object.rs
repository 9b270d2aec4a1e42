//! One decoded object of any kind, and the metadata that all share.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::Arc;

use super::autoscaler::{Autoscaler, AutoscalerKind};
use super::budget::{Budget, RemovedClaim};
use super::canary::Canary;
use super::declarations::Declarations;
use super::effective_pod::LimitRange;
use super::env::ConfigMap;
use super::failure::Failure;
use super::field::FieldPath;
use super::http_scaler::HttpScaler;
use super::id::Id;
use super::ignored_in_eq::IgnoredInEq;
use super::keda::authentication::Authentication;
use super::keda::trigger::Triggers;
use super::kinds;
use super::metric_source::DatadogMetric;
use super::namespace::{DisruptionBudget, Quota};
use super::referenced::{KafkaTopic, Service, VolumeClaim};
use super::release::Membership;
use super::scheduling::Node;
use super::selector::{Labels, Selector};
use super::spec_error::SpecError;
use super::units::Replicas;
use super::unknown::Unknown;
use super::usage::Usage;
use super::vpa::Vpa;
use super::workload::{CustomResource, Workload};
use crate::text::Text;

/// Where an object was read: a document's byte range in a source, and its position among that document's objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin {
    pub source: u32,
    pub start: u32,
    pub end: u32,
    /// The line that the document starts on, counted from 1.
    pub line: u32,
    pub item: u32,
    /// Tells an identical copy from a different definition.
    pub digest: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Meta {
    pub id: Id,
    pub api_version: Text,
    /// The owner that controls this object.
    pub owner: Option<Box<Id>>,
    pub deleting: bool,
    pub declared: Arc<Declarations>,
    pub has_annotations: IgnoredInEq<bool>,
    /// Those of an autoscaler or workload, sorted by key. `None` where they are not known.
    pub labels: Option<Box<Labels>>,
    /// Only ever set on an object that an API server sent.
    pub helm: Option<Box<Membership>>,
    pub origin: IgnoredInEq<Option<Origin>>,
    /// Only ever set on an object that `lint` read.
    pub unknown: Unknown,
    pub uid: IgnoredInEq<Text>,
}

/// Each is boxed, so that a Service does not take the memory of an HPA.
#[derive(Clone, Debug, PartialEq)]
pub enum Spec {
    Autoscaler(Box<Autoscaler>),
    HttpScaler(Box<HttpScaler>),
    Workload(Box<Workload>),
    ConfigMap(Box<ConfigMap>),
    Service(Box<Service>),
    VolumeClaim(VolumeClaim),
    KafkaTopic(Box<KafkaTopic>),
    Authentication(Box<Authentication>),
    DatadogMetric(Box<DatadogMetric>),
    CustomResource(Box<CustomResource>),
    LimitRange(Box<LimitRange>),
    Namespace(Box<Namespace>),
    Budget(Box<Budget>),
    Usage(Box<Usage>),
    Vpa(Box<Vpa>),
    Canary(Box<Canary>),
    Quota(Box<Quota>),
    DisruptionBudget(Box<DisruptionBudget>),
    Node(Box<Node>),
    MetricsApi(MetricsApi),
    /// An object whose mere presence shows that something adds nodes.
    NodeAutoscaler,
    RemovedClaim(Box<RemovedClaim>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Namespace {
    pub labels: Labels,
    /// Only the annotations that a service mesh reads.
    pub annotations: Labels,
}

/// The APIService of one of the three metrics APIs.
#[derive(Clone, Debug, PartialEq)]
pub struct MetricsApi {
    pub available: bool,
    /// The Service that answers for it, as `NAMESPACE/NAME`.
    pub service: Text,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub meta: Meta,
    pub spec: Spec,
}

/// An object whose kind is known. It derefs to that kind's spec.
#[derive(Debug)]
pub struct Typed<'a, T> {
    pub object: &'a Arc<Object>,
    spec: &'a T,
}

impl<T> Clone for Typed<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Typed<'_, T> {}

impl<T> Deref for Typed<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.spec
    }
}

impl<'a, T: Variant> Typed<'a, T> {
    pub fn of(object: &'a Arc<Object>) -> Option<Self> {
        Some(Typed {
            object,
            spec: T::pick(&object.spec)?,
        })
    }

    pub fn spec(self) -> &'a T {
        self.spec
    }

    pub fn id(self) -> &'a Id {
        &self.object.meta.id
    }
}

/// One of the payloads of [`Spec`].
pub trait Variant: 'static {
    fn pick(spec: &Spec) -> Option<&Self>;
}

macro_rules! variants {
    ($($name:ident),*) => {$(
        impl Variant for $name {
            fn pick(spec: &Spec) -> Option<&Self> {
                if let Spec::$name(spec) = spec { Some(spec) } else { None }
            }
        }
    )*};
}

variants!(
    Autoscaler,
    HttpScaler,
    ConfigMap,
    Service,
    VolumeClaim,
    KafkaTopic,
    Authentication,
    DatadogMetric,
    Workload,
    CustomResource,
    LimitRange,
    Namespace,
    Budget,
    RemovedClaim,
    Usage,
    Vpa,
    Canary,
    Quota,
    DisruptionBudget,
    Node,
    MetricsApi
);

impl Object {
    /// The workload that this object is, or acts on.
    pub fn target(&self) -> Option<&Id> {
        match &self.spec {
            Spec::Autoscaler(autoscaler) => Some(&autoscaler.target),
            Spec::HttpScaler(scaler) => Some(&scaler.target),
            Spec::Workload(_) | Spec::CustomResource(_) => Some(&self.meta.id),
            Spec::Usage(usage) => Some(&usage.target),
            Spec::Vpa(vpa) => Some(&vpa.target),
            Spec::Canary(canary) => Some(&canary.target),
            Spec::RemovedClaim(claim) => Some(&claim.consumer),
            _ => None,
        }
    }

    /// The id under which this object is checked: that of its target if it has one, else its own.
    pub fn checked_under(&self) -> &Id {
        self.target().unwrap_or(&self.meta.id)
    }

    /// Whether the object only describes the cluster, as a budget, a Namespace or observed usage does.
    pub fn is_context_only(&self) -> bool {
        (self.target().is_none() && !self.is_config_map()) || matches!(self.spec, Spec::Usage(_))
    }

    /// Whether an autoscaler could target this object.
    pub fn is_scalable(&self) -> bool {
        matches!(self.spec, Spec::Workload(_) | Spec::CustomResource(_))
    }

    /// Whether this object bears on every workload of a namespace or cluster, as a LimitRange or a budget does.
    pub fn applies_to_many(&self) -> bool {
        self.target().is_none() && !self.is_only_referenced()
    }

    /// Whether it is read only for the sake of a pod or a trigger that refers to it. No rule checks it.
    pub fn is_only_referenced(&self) -> bool {
        matches!(
            self.spec,
            Spec::ConfigMap(_)
                | Spec::Service(_)
                | Spec::VolumeClaim(_)
                | Spec::KafkaTopic(_)
                | Spec::Authentication(_)
                | Spec::DatadogMetric(_)
        )
    }

    /// Those of a ScaledObject or ScaledJob.
    pub fn triggers(&self) -> Option<&Triggers> {
        match &self.spec {
            Spec::Autoscaler(autoscaler) => Some(&autoscaler.keda()?.triggers),
            Spec::Workload(workload) => workload.triggers.as_deref(),
            _ => None,
        }
    }

    pub fn failure(&self) -> Option<&Failure> {
        Autoscaler::pick(&self.spec)?.failure.0.as_deref()
    }

    /// What the API server or KEDA would refuse in it.
    pub fn spec_errors(&self) -> impl Iterator<Item = &SpecError> {
        let of_autoscaler = match &self.spec {
            Spec::Autoscaler(autoscaler) => &autoscaler.errors[..],
            _ => &[],
        };
        let of_triggers = self
            .triggers()
            .into_iter()
            .flat_map(|triggers| &triggers.faults);
        of_autoscaler.iter().chain(of_triggers)
    }

    pub fn triggers_mut(&mut self) -> Option<&mut Triggers> {
        match &mut self.spec {
            Spec::Autoscaler(autoscaler) => match &mut autoscaler.kind {
                AutoscalerKind::ScaledObject(keda) => Some(&mut keda.triggers),
                AutoscalerKind::Hpa { .. } => None,
            },
            Spec::Workload(workload) => workload.triggers.as_deref_mut(),
            _ => None,
        }
    }

    pub fn retain_spec_errors(&mut self, keep: impl Fn(&SpecError) -> bool) {
        if let Spec::Autoscaler(autoscaler) = &mut self.spec {
            autoscaler.errors.retain(&keep);
        }
        if let Some(triggers) = self.triggers_mut() {
            triggers.faults.retain(&keep);
            triggers.possible_faults.retain(&keep);
        }
    }

    /// The namespace that it is in or, for a Namespace, that it is.
    pub fn namespace(&self) -> &Text {
        let id = &self.meta.id;
        if kinds::NAMESPACE.is(id) {
            &id.name
        } else {
            &id.namespace
        }
    }

    pub fn is_config_map(&self) -> bool {
        matches!(self.spec, Spec::ConfigMap(_))
    }

    /// Whether this is one of the four kinds whose coverage `lint` reports.
    pub fn defines_scaling(&self) -> bool {
        kinds::is_autoscaler(&self.meta.id)
    }

    /// Those that a workload's running containers take variables from.
    pub fn config_maps(&self) -> Vec<Id> {
        let Spec::Workload(workload) = &self.spec else {
            return Vec::new();
        };
        let containers = workload.pod.iter().flat_map(|pod| pod.running_containers());
        let names = containers
            .flat_map(|container| &container.env)
            .flat_map(|env| env.config_maps());
        let mut ids: Vec<_> = names
            .map(|name| kinds::CONFIG_MAP.id(&self.meta.id.namespace, name))
            .collect();
        ids.sort();
        ids.dedup();
        ids
    }

    /// The PersistentVolumeClaims that a workload's pods mount.
    pub fn volume_claims(&self) -> Vec<Id> {
        let Spec::Workload(workload) = &self.spec else {
            return Vec::new();
        };
        let claims = workload.pod.iter().flat_map(|pod| &pod.volume_claims);
        claims
            .map(|mounted| kinds::VOLUME_CLAIM.id(&self.meta.id.namespace, &mounted.claim))
            .collect()
    }

    /// The number of replicas that the object itself asks for, with the field that holds it.
    pub fn replicas(&self) -> Option<(Replicas, &FieldPath)> {
        match &self.spec {
            Spec::Workload(workload) => Some((workload.replicas?, &workload.replicas_at)),
            Spec::CustomResource(custom) => Some((custom.replicas?, &custom.replicas_at)),
            _ => None,
        }
    }

    /// The workload after a write to its `/scale`.
    pub fn with_replicas(&self, replicas: Replicas) -> Object {
        let mut object = self.clone();
        match &mut object.spec {
            Spec::Workload(workload) => workload.replicas = Some(replicas),
            Spec::CustomResource(custom) => custom.replicas = Some(replicas),
            _ => {}
        }
        object
    }

    /// What picks the pods that this object governs.
    pub fn selector(&self) -> Option<&Selector> {
        match &self.spec {
            Spec::Workload(workload) => workload.selector.as_ref(),
            Spec::DisruptionBudget(budget) => budget.selector.as_ref(),
            Spec::Service(service) => service.selector.as_ref(),
            _ => None,
        }
    }

    /// The same object as it would be when applied to `namespace`.
    pub fn moved_to(&self, namespace: &Text) -> Object {
        let mut moved = self.clone();
        moved.meta.id.namespace = namespace.clone();
        if let Some(owner) = &mut moved.meta.owner {
            owner.namespace = namespace.clone();
        }
        let reference = match &mut moved.spec {
            Spec::Autoscaler(autoscaler) => Some(&mut autoscaler.target),
            Spec::HttpScaler(scaler) => Some(&mut scaler.target),
            Spec::Usage(usage) => Some(&mut usage.target),
            Spec::Vpa(vpa) => Some(&mut vpa.target),
            Spec::Canary(canary) => Some(&mut canary.target),
            Spec::Workload(workload) => workload.template_from.as_deref_mut(),
            _ => None,
        };
        if let Some(reference) = reference {
            reference.namespace = namespace.clone();
        }
        moved
    }
}

/// Tells one definition from another that is merely equal.
pub fn address(object: &Arc<Object>) -> usize {
    Arc::as_ptr(object).addr()
}

/// The scale targets that `objects` are, or act on.
pub fn targets_of(objects: &[Arc<Object>]) -> BTreeSet<&Id> {
    objects
        .iter()
        .filter_map(|object| object.target())
        .collect()
}

impl RemovedClaim {
    /// As an object, so that an index can hold it and totals count it.
    pub fn to_object(&self) -> Arc<Object> {
        let consumer = &self.consumer;
        let name = format!(
            "{}/{}/{}/{}",
            consumer.group, consumer.kind, consumer.name, self.budget
        );
        Arc::new(Object {
            meta: Meta {
                id: Id::new("scaleguard.dev", "RemovedClaim", &consumer.namespace, &name),
                ..Meta::default()
            },
            spec: Spec::RemovedClaim(Box::new(self.clone())),
        })
    }
}
